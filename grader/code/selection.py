"""The prompts of a source file, each with the selectors that name it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from grader.code.expressions import Class, Function, Names, Seen
from grader.code.naming import may_name_prompt, names_output, names_prompt
from grader.code.requests import CodeMessage, LiteralSettings, request_in, settings_in
from grader.code.source_file import SourceFile
from grader.code.values import (
    Data,
    Hole,
    LiteralPlace,
    Value,
    guessed,
    is_text,
    origins_of,
    plain_text,
    resolved,
    words_in,
)
from grader.prompts.template import has_placeholder

_TOOL_KEYS = ("description", "examples", "parameters", "inputSchema", "input_schema")
_FEWEST_WORDS = 3
_MANY_WORDS = 12
_DEEPEST_KEY = 6


@dataclass(frozen=True)
class CodePrompt:
    """A text or a request of a source file, under one of its selectors."""

    names: Names
    parts: tuple[CodeMessage, ...]
    settings: LiteralSettings = field(default_factory=dict)
    is_request: bool = False
    passed_to: str = ""  # the function that the text is given to
    is_defined: bool = False  # as a constant or a field, outside any function
    call: Data | None = field(default=None, compare=False)  # the request that sends it
    forms: tuple[Data, ...] = field(default=(), compare=False)  # that, and the calls that hold it

    @property
    def selector(self) -> str:
        return ".".join(self.names)

    @cached_property
    def origins(self) -> frozenset[LiteralPlace]:
        return frozenset().union(*(origins_of(part.content) for part in self.parts))

    @cached_property
    def wording(self) -> frozenset[LiteralPlace]:
        """The literals that hold words, by which two prompts are the same or part of each other."""
        return frozenset(origin for origin in self.origins if origin.words)

    @property
    def words(self) -> int:
        return sum(origin.words for origin in self.origins)

    @property
    def is_output(self) -> bool:
        """Whether it is plainly a log line or an error message."""
        return names_output(self.passed_to)

    @property
    def is_named_as_prompt(self) -> bool:
        return names_prompt(self.names[-1])


def prompts_in(
    file: SourceFile,
    mentioning: Sequence[str] = (),
    is_telling: Callable[[str], bool] = bool,
) -> list[CodePrompt]:
    """Lists the file's prompts, each first under the selector that best survives edits.

    A named function is read only if it mentions one of the names, and its code `is_telling`.
    """
    found = list(_definitions(file))
    defined = [prompt.wording for prompt in found]
    nameless = [file.top.seen]
    walked: set[int] = set()
    keys = [name for name in mentioning if not name.isdigit()]
    kinds = {names[-1]: type(value) for names, value in file.definitions.items() if names}
    known = [key for key in keys if key in kinds]
    keys = [key for key in known if kinds[key] is not Class] or known or keys
    for function in file.functions:  # which grows as nested functions are met
        written = f"{function.names[-1:]} {function.node.text}"
        is_wanted = not keys or any(key in written or key in function.names[:-1] for key in keys)
        is_wanted = is_wanted and (not function.names or is_telling(written))
        if is_wanted and function.node.raw.id not in walked:
            walked.add(function.node.raw.id)
            if function.names:
                found += _in_function(function.names, [file.seen_in(function)], file, [])
            else:
                nameless.append(file.seen_in(function))
    found += _in_function((), nameless, file, defined)
    by_names: dict[Names, CodePrompt] = {}
    for prompt in found:
        by_names.setdefault(prompt.names, prompt)
    return [prompt for prompt in by_names.values() if prompt.names]


def distinct_prompts(
    file: SourceFile, is_telling: Callable[[str], bool]
) -> Iterator[tuple[list[CodePrompt], Names]]:
    """Yields each prompt under all its selectors, with those of the larger ones that hold it."""
    alike: dict[tuple[frozenset[LiteralPlace], bool], list[CodePrompt]] = {}
    holders: dict[LiteralPlace, list[CodePrompt]] = {}
    for prompt in prompts_in(file, (), is_telling):
        if prompt.words >= _FEWEST_WORDS:
            alike.setdefault((prompt.wording, prompt.is_request), []).append(prompt)
    for same in alike.values():
        # Of a template and the chain that sends it, the chain has the model.
        same.sort(key=lambda prompt: ("model" not in prompt.settings, prompt.names[0].isdigit()))
        first = same[0]
        for origin in first.wording:
            holders.setdefault(origin, []).append(first)
    for (wording, is_request), same in alike.items():
        larger = (
            other.selector
            for other in holders[min(wording)]
            if wording < other.wording
            or (wording == other.wording and other.is_request and not is_request)
        )
        yield same, tuple(larger)


def known_as(file: SourceFile, names: Names) -> Names:
    """Cuts a selector after the function or constant by which other code reaches its text."""
    for length in range(len(names), 0, -1):
        if (found := file.definitions.get(names[:length])) and not isinstance(found, Class):
            return names[:length]
    return names


def _definitions(file: SourceFile) -> Iterator[CodePrompt]:
    for names, value in list(file.definitions.items()):
        if not isinstance(value, Function):
            yield from (replace(prompt, is_defined=True) for prompt in _within(names, value))


def _within(names: Names, value: Value, depth: int = 0) -> Iterator[CodePrompt]:
    """Yields the text or request that a variable holds, and those under its keys."""
    guess = guessed(value)
    is_telling = may_name_prompt(".".join(names))
    if not is_telling and isinstance(guess, Hole) and not (guess.fallback or guess.unread):
        return  # most likely no text, and finding out would take other files
    data = resolved(value) if is_telling or not isinstance(guess, Data) else guess
    if not isinstance(data, Data):
        if is_text(data):
            yield CodePrompt(names, (CodeMessage(None, data),))
        return
    if parts := request_in(data):
        yield from _with_roles(
            CodePrompt(names, tuple(parts), settings_in(data), is_request=True, call=data)
        )
    if depth < _DEEPEST_KEY and (data.callee is None or not parts):
        listed = enumerate(data.items) if data.callee is None and not parts else ()
        for key, item in (*data.entries, *listed):
            yield from _within((*names, str(key)), item, depth + 1)


def _with_roles(request: CodePrompt) -> Iterator[CodePrompt]:
    yield request
    roles = [part.role for part in request.parts]
    for position, part in enumerate(request.parts):
        names = (*request.names, str(part.role))
        if roles.count(part.role) > 1:
            names = (*names, str(roles[: position + 1].count(part.role)))
        yield CodePrompt(names, (part,), request.settings, call=request.call, forms=request.forms)


def _in_function(
    names: Names, seen: Sequence[Seen], file: SourceFile, taken: list[frozenset[LiteralPlace]]
) -> Iterator[CodePrompt]:
    """Yields a function's prompts: its main one under its own name, and all under numbers."""
    of_tools = frozenset().union(
        *(_describing_tool(data) for walked in seen for data in walked.data)
    )
    requests = [
        request
        for walked in seen
        for request in _requests(walked, file)
        if request.wording not in taken and not request.wording <= of_tools
    ]
    variables = [
        prompt
        for walked in seen
        for own, value in walked.variables.items()
        for prompt in _within(_variable_names(names, own), value)
    ]
    texts = _largest([*(text for walked in seen for text in _texts(walked)), *variables])
    covering = [*(request.wording for request in requests), *taken, of_tools]
    texts = [text for text in texts if not any(text.wording <= other for other in covering)]
    returned = [value for walked in seen for value in walked.returned]
    results = [origins_of(value) for value in returned if _may_be_text(value)]
    named = [variable.wording for variable in variables if variable.is_named_as_prompt]
    plain = [text for text in texts if not text.is_output]
    plain = [
        text for text in plain if text.words >= _FEWEST_WORDS or text.wording in named
    ] or plain
    likely = [text for text in plain if text.wording in named] or [
        text for text in plain if any(text.wording & result for result in results)
    ]
    first = requests or likely or plain
    if len(first) == 1:
        yield from _renamed(first[0], names)
    elif pair := _system_and_user(first, variables):
        yield from _renamed(pair, names)
    yield from variables
    ordered = [*first, *(text for text in plain if text not in first)]
    for number, prompt in enumerate([*ordered, *(text for text in texts if text.is_output)], 1):
        yield from _renamed(prompt, (*names, str(number)))
    for value in returned:
        if isinstance(guessed(value), Data):
            yield from (prompt for prompt in _within(names, value) if prompt.names != names)


def _describing_tool(data: Data) -> frozenset[LiteralPlace]:
    """Gives the literals that describe a tool to an agent. They are orders, but no prompt."""
    own = {key: value for key, value in data.entries if key in _TOOL_KEYS}
    if "description" not in own or len(own) < 2:
        return frozenset()
    return frozenset().union(*(origins_of(value, guessed) for value in own.values()))


def _variable_names(function: Names, own: Names) -> Names:
    """Names a function's variable. A field that a method sets belongs to the class."""
    is_field = own[0] in ("self", "this") and own[1:]
    return (*function[:-1], *own[1:]) if is_field else (*function, *own)


def _renamed(found: CodePrompt, names: Names) -> Iterator[CodePrompt]:
    renamed = replace(found, names=names)
    return _with_roles(renamed) if found.is_request else iter([renamed])


def _system_and_user(
    texts: Sequence[CodePrompt], variables: Sequence[CodePrompt]
) -> CodePrompt | None:
    """Two texts that are named for their roles are one request, however they are sent."""
    named = [variable.wording for variable in variables if "system" in variable.names[-1].lower()]
    is_system = [text.wording in named for text in texts]
    if sorted(is_system) != [False, True] or any(text.is_request for text in texts):
        return None
    system, user = texts if is_system[0] else texts[::-1]
    parts = (
        CodeMessage("system", system.parts[0].content),
        CodeMessage("user", user.parts[0].content),
    )
    return CodePrompt((), parts, is_request=True)


def _requests(seen: Seen, file: SourceFile) -> list[CodePrompt]:
    """The function's requests, also those that a helper makes with its text."""
    data = list(seen.data)
    for function, call in seen.helpers:
        if not names_output(call.callee or "") and (helper := function()):
            data += file.seen_in(helper, call).data
    found = [
        CodePrompt((), tuple(parts), settings_in(call), is_request=True, call=call)
        for call in data
        if (parts := request_in(call))
    ]
    # A request is met many times as it is built up and passed on. Its fullest form stands.
    found.sort(key=lambda request: (-len(request.parts), -len(request.settings)))
    whole = [replace(request, forms=_forms(request, found)) for request in _largest(found)]
    return sorted(whole, key=lambda request: min(request.wording))


def _forms(request: CodePrompt, found: Sequence[CodePrompt]) -> tuple[Data, ...]:
    alike = (other for other in found if other.wording == request.wording)
    return tuple(
        other.call for other in alike if other.call and len(other.parts) == len(request.parts)
    )


def _texts(seen: Seen) -> Iterator[CodePrompt]:
    """The function's texts, the latest first. Only a result is worth opening other files for."""
    results = [value for value in seen.returned if _may_be_text(value)]
    for value in reversed([*(text for text in seen.texts if words_in(text, guessed)), *results]):
        if is_text(value):
            yield CodePrompt(
                (), (CodeMessage(None, value),), passed_to=seen.passed_to.get(value, "")
            )


def _may_be_text(value: Value) -> bool:
    return not isinstance(guess := guessed(value), Data) or names_prompt(guess.callee or "")


def _largest(found: Sequence[CodePrompt]) -> list[CodePrompt]:
    """Keeps the prompts that are part of no other, in the order of the source."""
    kept: dict[LiteralPlace, list[CodePrompt]] = {}
    result = []
    for prompt in sorted(found, key=lambda prompt: -len(prompt.wording)):
        if prompt.words:
            rivals = kept.get(min(prompt.wording), [])
            if not any(prompt.wording <= other.wording for other in rivals):
                result.append(prompt)
                for origin in prompt.wording:
                    kept.setdefault(origin, []).append(prompt)
    return sorted(result, key=lambda prompt: max(prompt.wording))


def likely_prompts(found: Sequence[CodePrompt]) -> list[CodePrompt]:
    """What a user may mean by a file's prompt: requests and long or aptly named texts."""
    texts = _largest([prompt for prompt in found if not prompt.is_output])
    named = [
        prompt.wording for prompt in found if prompt.is_named_as_prompt or _is_template(prompt)
    ]
    likely = [
        text
        for text in texts
        if text.is_request or text.wording in named or text.words >= _MANY_WORDS
    ]
    others = [text for text in texts if text.words > 1]
    return likely or [text for text in others if not text.names[-1].isdigit()] or others


def _is_template(prompt: CodePrompt) -> bool:
    """Whether it is a constant with placeholders for other code to fill."""
    return prompt.is_defined and has_placeholder(plain_text(prompt.parts[0].content) or "")


def with_context(chosen: CodePrompt, found: Sequence[CodePrompt]) -> CodePrompt:
    """Gives a text the role and the settings of the one request in its file that sends it."""
    users = [prompt for prompt in found if prompt.is_request and chosen.wording <= prompt.wording]
    users = _largest(users)
    if chosen.is_request or len(users) != 1 or not chosen.wording:
        return chosen
    part = chosen.parts[0]
    roles = {
        message.role for message in users[0].parts if chosen.wording <= origins_of(message.content)
    }
    role = part.role or ("system" if roles == {"system"} else None)
    return replace(
        chosen,
        parts=(replace(part, role=role),),
        settings=users[0].settings,
        call=users[0].call,
        forms=users[0].forms,
    )
