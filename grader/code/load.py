"""Loads the prompt or the constant that a selector names, and fills its holes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from zlib import crc32

from grader.code import formatting
from grader.code.calls import read_call
from grader.code.expressions import Function, Names
from grader.code.naming import may_name_prompt
from grader.code.requests import CodeMessage
from grader.code.selection import CodePrompt, likely_prompts, prompts_in, with_context
from grader.code.source_file import Codebase, SourceFile
from grader.code.syntax import LanguageTable
from grader.code.values import (
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    LiteralPlace,
    Scalar,
    Value,
    as_node,
    as_plain,
    bounded,
    is_open,
    known_text,
    name_of,
    origins_of,
    own_origins,
    parts_of,
    printed_parts,
    resolved,
    walk,
    words_in,
)
from grader.config.formats import parse_data
from grader.config.nodes import Builder, Node, quoted
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError, Problem
from grader.core.text import suggestion
from grader.prompts.data_files import (
    Turn,
    find_entry,
    holds_prompt,
    is_lines,
    list_selectors,
    read_turns,
)
from grader.prompts.includes import Includes
from grader.prompts.prompt import Prompt, Selected, assemble
from grader.prompts.syntax import Hints, Reading, Syntax, readings
from grader.prompts.template import (
    MISSING,
    Budget,
    Choices,
    Lines,
    LineSpan,
    Template,
    TemplateText,
    Use,
    Uses,
    Values,
    has_placeholder,
    is_document_name,
    no_value,
    quoted_names,
    value_of,
)
from grader.revisions.tree import Tree

_LONGEST_CHOICE = 4  # words


class CodeTemplate(Template):
    """Renders one message. Where its text is itself a template, `engine` fills that."""

    in_code = True

    def __init__(
        self,
        content: Value,
        language: LanguageTable,
        settings: Iterable[LineSpan],
        engine: Template | None,
    ) -> None:
        self._content, self._language, self._engine = content, language, engine
        self._settings = set(settings)
        # Walking works out every value that waited, so that rendering reads no file.
        list(walk(content, _with_tests))
        self._wording = {o for value in walk(content) for o in own_origins(value) if o.words > 1}
        self.uses = engine.uses if engine else _uses(content)
        self.sources = engine.sources if engine else ()

    def render(self, values: Values, budget: Budget) -> list[str]:
        # Plain `str`, since the program does not trim white space either.
        if self._engine:
            return ["".join(self._engine.render(values, budget))]
        filling = _Filling(values, self._language, budget)
        try:
            return [self._language.printed(filling.of(self._content))]
        except _NoValueError as error:
            raise InputError.at(budget.path, no_value(str(error))) from None
        except TimeoutError:
            raise InputError.at(budget.path, "a pattern in the prompt runs too long") from None

    def needed(self, values: Values) -> dict[str, object]:
        if self._engine:
            return {name: None for name in self.uses.always if name not in values}
        needed: dict[str, object] = {}
        for value in self._reached(values, needed):
            if is_open(value) and value_of(name_of(value), values) is MISSING:
                needed[name_of(value)] = None
        return needed

    def choices(self) -> Choices:
        found: dict[str, list[object]] = {}
        for branching in walk(self._content, _printed_or_tested):
            test = branching.test if isinstance(branching, Conditional) else None
            within = list(walk(test, _compared)) if test else []
            texts = [value.text for value in within if isinstance(value, KnownText) and value.text]
            for value in within:
                is_worked_out = isinstance(value, Hole) and isinstance(
                    value.fallback and resolved(value.fallback), Built | Conditional
                )
                if (name := name_of(value)) and not is_worked_out:
                    holds = f"[{name}]" if name in self.uses.printed else True
                    found.setdefault(name, []).extend([*texts, holds, False])
        return found

    def lines(self, values: Values) -> Lines:
        reached = list(self._reached(values, {}))
        sent = {origin for value in reached for origin in own_origins(value)}
        sent.update(step for value in reached if isinstance(value, Hole) for step in value.steps)
        covered = {origin.span for origin in sent} | self._settings
        uncovered = {origin.span for origin in self._wording - sent}
        return Lines(tuple(sorted(covered)), tuple(sorted(uncovered)), frozenset(sent))

    def _reached(self, values: Values, tests: dict[str, object]) -> Iterator[Value]:
        """Yields what goes into the text.

        A test with no value is put into `tests`, with the value that sends the most words.
        """
        filling = _Filling(values, self._language, Budget("", 0))

        def within(value: Value) -> Iterable[Value | None]:
            if isinstance(value, Conditional):
                if side := filling.side(value):
                    return (side,)
                is_longer = words_in(value.then) >= words_in(value.otherwise)
                holds = tests.setdefault(name_of(resolved(value.test)), is_longer)
                return (value.otherwise if holds is False else value.then,)
            if isinstance(value, Hole):
                return (value.fallback,) if value_of(value.name, values) is MISSING else ()
            return value.parts if isinstance(value, Built) else ()

        return walk(self._content, within)


class _NoValueError(Exception):
    pass


class _Filling:
    def __init__(self, values: Values, language: LanguageTable, budget: Budget) -> None:
        self._values, self._language, self._budget = values, language, budget
        self._done: dict[Value, object] = {}

    def of(self, value: Value) -> object:
        if (value := resolved(value)) not in self._done:
            self._done[value] = self._filled(value)
        return self._done[value]

    def side(self, options: Conditional) -> Value | None:
        try:
            return options.then if self.of(options.test) else options.otherwise
        except _NoValueError:
            return options.certain

    def _filled(self, value: Value) -> object:
        match value:
            case KnownText():
                return value.text
            case Scalar():
                return value.value
            case Built():
                texts: Sequence[str] = [
                    self._language.printed(self.of(part)) for part in value.parts
                ]
                self._budget.allow(sum(map(len, texts)))
                return value.make(texts)
            case Conditional():
                if side := self.side(value):
                    return self.of(side)
                raise _NoValueError(name_of(resolved(value.test)))
        name = name_of(value)
        if (given := value_of(name, self._values)) is not MISSING:
            if isinstance(value, Hole) and isinstance(given, str):
                return value.finish(given)
            return given
        if isinstance(value, Hole) and value.fallback:
            return self.of(value.fallback)
        raise _NoValueError(name)


def _compared(value: Value) -> Iterable[Value | None]:
    """A test of whether some text is empty compares none of its words."""
    return () if words_in(value) > _LONGEST_CHOICE else _printed_or_tested(value)


def _with_tests(value: Value) -> Iterable[Value | None]:
    return (value.test, *parts_of(value)) if isinstance(value, Conditional) else parts_of(value)


def _printed_or_tested(value: Value) -> Iterable[Value | None]:
    return (*printed_parts(value), value.test if isinstance(value, Conditional) else None)


def _uses(content: Value) -> Uses:
    always = set(walk(content, lambda value: value.parts if isinstance(value, Built) else ()))
    printed = set(walk(content, printed_parts))
    uses = Uses()
    for value in walk(content, _printed_or_tested):
        if isinstance(value, Hole | Data) and not _is_the_prompt(value, content):
            use = Use.CONTROL
            if value in printed and is_open(value):
                use = Use.ALWAYS if value in always else Use.SOMETIMES
            if {use, uses.get(value.name)} == {Use.SOMETIMES, Use.CONTROL}:
                uses[value.name] = Use.SOMETIMES
            else:
                uses.add(value.name, use)
    return uses


def _is_the_prompt(hole: Hole | Data, content: Value) -> bool:
    """Whether a variable such as `text` holds the prompt, which the document must not replace."""
    is_built = isinstance(hole, Hole) and isinstance(hole.fallback, Conditional | Built)
    return is_built and is_document_name(hole.name) and 2 * words_in(hole) > words_in(content)


def outline(content: Value) -> str:
    """The text for a reader, with its holes as {name} and both sides of each condition."""

    def shown(value: Value) -> str:
        if isinstance(value, KnownText):
            return value.text
        return f"{{{name_of(value)}}}" if is_open(value) else ""

    return "".join(map(shown, walk(content, printed_parts)))


def python_default(file: SourceFile) -> str | None:
    """A module's one prompt constant needs no selector, whatever its functions hold."""
    constants = {
        name: as_plain(value) if isinstance(value, KnownText | Built | Data) else None
        for (name, *keys), value in file.top.variables.items()
        if not keys and file.language.name == "python"
    }
    held = [
        name
        for name, value in constants.items()
        if holds_prompt(value) or (value is None and "prompt" in name.lower())
    ]
    if len(held) != 1 or (value := constants[held[0]]) is None:
        return None
    return held[0] if may_name_prompt(held[0]) or has_placeholder(str(value)) else None


def python_data(
    file: SourceFile, names: Names, includes: Includes
) -> tuple[CodePrompt | None, list[object]]:
    """The prompt in such a constant, and the dicts that may hold its settings."""
    found = file.defined(names) if file.language.name == "python" else None
    if found is None or isinstance(found, Function):
        return None, []
    if not (isinstance(value := as_plain(found), dict) or is_lines(value)):
        return None, []
    entry = find_entry(value, None, file.path, ".".join(names))
    origins = tuple(origins_of(found))
    turns = read_turns(entry.value, file.path, includes)
    parts = tuple(CodeMessage(turn.role, KnownText(turn.source.text, origins)) for turn in turns)
    return CodePrompt(names, parts, is_request=True), list(entry.headers)


_ENGINES: dict[str, Syntax] = {"jinja2": "jinja", "mustache": "handlebars"}
# Fields that only a program fills in, and no prompt file has.
_BARE_FIELDS = {
    formatting.PERCENT: r"(?<![\d%])%(?:\(\w+\)|<\w+>|\d\$|\[\d\])?[sv@]|%\{\w+\}",
    formatting.BRACES: r"""(?<!["']: )(?<!["']:)(?<!\{)\{\d?\}""",
}


def load_from_source(
    tree: Tree, path: str, selector: str | None, loaded: Mapping[str, str]
) -> Prompt:
    """`loaded` has the place of the text that each of these expressions gives when it is run."""
    with bounded(path):
        includes = Includes(tree, path)
        texts = {name: text_at(tree, place) for name, place in loaded.items()}
        file = Codebase(tree, loaded=texts).file(path)
        selector = selector or python_default(file)
        names = _names(selector)
        found = prompts_in(file, names)
        chosen, headers = python_data(file, tuple(names), includes)
        chosen = with_context(chosen or _selected(file, found, names), found)
        for name, text in texts.items():
            if chosen.origins.isdisjoint(text.origins):
                raise InputError.at(path, f"#{selector} sends no {quoted(name)}")
        headers.append({key: value for key, (value, _) in chosen.settings.items()})
        warnings = _syntax_warnings(file, chosen)
        forms = chosen.forms or ([chosen.call] if chosen.call else [])
        call = read_call(forms, file, lambda text: CodeTemplate(text, file.language, (), None))
        carried = frozenset().union(*(origins for _, origins in chosen.settings.values()))
        if call:
            carried = frozenset(call.sent)
            headers.append(call.header())
        settings = {origin.span for origin in carried}
        ways = _readings(chosen, file, settings, includes)
        files = {origin.span.path for origin in chosen.origins} | {span.path for span in settings}
        prompt = assemble([path, *sorted(files), *includes.files], ways, headers, warnings)
        selected = Selected(path, chosen.names, chosen.is_request)
        prompt = replace(prompt, carried=carried, selected=(selected,))
        if call is None:
            return prompt
        call.stands_for = prompt.model.settings() | prompt.options
        if call.unsent:
            cause = f"is sent without {quoted_names(dict.fromkeys(call.unsent))}"
            warnings.append(Problem(path, f"{cause}, which mustkeep cannot work out"))
        return replace(
            prompt,
            call=call,
            route=call.route,
            carried=carried | call.idle,
            warnings=tuple(warnings),
            unsent={},
        )


def _names(selector: str | None) -> list[str]:
    return re.findall(r"[^.\[\]'\"$@/:]+", selector or "")


def text_at(tree: Tree, place: str) -> KnownText:
    """Gives the text of a file, or the one that a #selector names in it, as it is written."""
    path, selector = paths.split_selector(place)
    if paths.is_source_file(path):
        file, names = Codebase(tree).file(path), _names(selector)
        if known := known_text(_selected(file, prompts_in(file, names), names).parts[0].content):
            return known
        raise InputError.at(path, f"has no plain text at #{selector}")
    text = source = read_text(tree, path)
    if selector:
        entry = find_entry(parse_data(source, path), selector, path)
        turns = read_turns(entry.value, path, Includes(tree, path))
        text = "\n".join(turn.source.text for turn in turns)
    span = LineSpan(path, 1, source.rstrip("\n").count("\n") + 1)
    # A file's texts differ in their column, as their lines are not known.
    return KnownText(text, (LiteralPlace(span, crc32(place.encode()), len(text.split()) + 1),))


def read_constant(tree: Tree, builder: Builder, name: str) -> Node:
    """Gives the value that a name, or `Class.NAME`, has once its module is loaded."""
    with bounded(builder.path, 10 * limits.MAX_SOURCE_STEPS):
        file = Codebase(tree, is_data=True).file(builder.path)
        for line in file.syntax_errors():
            raise builder.error("has a syntax error", line)
        found = file.defined(tuple(name.split(".")))
        if found is None or isinstance(found, Function):
            hint = suggestion(name, map(".".join, file.definitions))
            raise builder.error(f"has no constant {quoted(name)}{hint}", None)
        return as_node(found, builder)


def _selected(file: SourceFile, found: Sequence[CodePrompt], names: list[str]) -> CodePrompt:
    """A selector may leave out the classes and modules around its name."""
    wanted, size = ".".join(names), len(names)
    exact = [prompt for prompt in found if prompt.selector == wanted]
    exact = exact or [
        prompt for prompt in found if size and f".{prompt.selector}".endswith(f".{wanted}")
    ]
    if len({prompt.wording for prompt in exact}) == 1:
        return exact[0]
    below = exact or [
        prompt for prompt in found if not size or f".{wanted}." in f".{prompt.selector}."
    ]
    if len(choices := likely_prompts(below)) == 1:
        return choices[0]
    place = f" at #{wanted}" if size else ""
    if choices:
        cause = f"holds several prompts{place}"
    elif errors := file.syntax_errors():
        raise InputError.at(file.path, f"has a syntax error, and no prompt{place}", errors[0])
    elif any(f".{'.'.join(defined)}".endswith(f".{wanted}") for defined in file.definitions):
        cause = f"has no text{place} that can be read, as the file is never run"
    else:
        found = prompts_in(file)
        close = suggestion(wanted, (prompt.selector for prompt in found))
        cause = f"has nothing{place}" if size else "holds no prompt text"
        if close:
            raise InputError.at(file.path, cause + close)
    selectors = [prompt.selector for prompt in choices or likely_prompts(found)]
    raise InputError.at(file.path, cause + list_selectors(file.path, selectors))


def _syntax_warnings(file: SourceFile, chosen: CodePrompt) -> list[Problem]:
    """A grammar may lag behind its language, so only an error within the prompt refuses it."""
    errors = file.syntax_errors()
    spans = [origin.span for origin in chosen.origins if origin.span.path == file.path]
    for line in errors:
        if any(line in span.numbers for span in spans):
            raise InputError.at(file.path, "has a syntax error within the prompt", line)
    cause = "the code here cannot be parsed, so any text that it adds to the prompt is not seen"
    return [Problem(file.path, cause, line) for line in errors[:1]]


def _readings(
    chosen: CodePrompt, file: SourceFile, settings: set[LineSpan], includes: Includes
) -> list[Reading]:
    """A text with no holes of its language may still be a template that other code fills."""

    def reading(
        syntax: Syntax, parts: Sequence[CodeMessage], engines: Sequence[Template | None]
    ) -> Reading:
        templates = [
            (part.role, CodeTemplate(part.content, file.language, settings, engine))
            for part, engine in zip(parts, engines, strict=True)
        ]
        return Reading(syntax, templates)

    parts, no_engines = chosen.parts, [None] * len(chosen.parts)
    texts = [known.text for part in parts if (known := known_text(part.content))]
    syntax = next(filter(None, (part.syntax for part in parts)), None)
    if len(texts) < len(parts) or (syntax and syntax not in _ENGINES):
        return [reading("none", parts, no_engines)]
    turns = [Turn("user", TemplateText(text, file.path, None)) for text in texts]
    found = readings(turns, Hints(_ENGINES.get(syntax or ""), roles="none"), includes)
    for pattern, sign in _BARE_FIELDS.items():
        if not found[0].uses and any(re.search(sign, text) for text in texts):
            filled = [
                CodeMessage(part.role, formatting.filled(part.content, pattern)) for part in parts
            ]
            return [reading("none", filled, no_engines)]
    return [reading(way.syntax, parts, [engine for _, engine in way.templates]) for way in found]
