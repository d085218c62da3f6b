"""A loaded prompt, and the messages that it makes of a document."""

import functools
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from grader.config.nodes import leaves
from grader.core import paths
from grader.core.errors import InputError, Problem
from grader.core.request import Message, ModelSpec, Role, Route
from grader.prompts.includes import only_instructions, split_messages
from grader.prompts.settings import (
    declared_defaults,
    declared_model,
    merged,
    response_format,
    tool_settings,
    unsent_settings,
)
from grader.prompts.syntax import Reading
from grader.prompts.tags import choices_in
from grader.prompts.template import (
    SEPARATE,
    Budget,
    Choices,
    Lines,
    Template,
    Values,
    choose_document_var,
    is_document_name,
    names_something_else,
    no_value,
    quoted_names,
    sounds_like_document,
    unfilled,
    with_value,
    words_of,
)
from grader.revisions.tree import Tree

_CHANCE_LENGTH = 40  # a shorter document may be among the template's own words
_OR_SEPARATE = f"or set `documentVar: {SEPARATE}` to send it as a user message of its own"


class Selected(NamedTuple):
    """A file, with the names within it at which a prompt stands."""

    path: str
    keys: tuple[str, ...] = ()
    is_request: bool = False  # in code, with all its messages and their roles
    expression: str = ""  # by which the selected code loads it

    @property
    def stem(self) -> str:
        return paths.stem(self.path)

    @property
    def names_in_code(self) -> list[str]:
        """Lists what only code that uses this file would say. One plain word could be anything."""
        words = (self.stem, *self.keys[-1:])
        return [posixpath.basename(self.path), *(word for word in words if " " in words_of(word))]

    @property
    def quoted_stems(self) -> list[str]:
        """Lists how a loader of the prompts in a folder is given its name."""
        return [f'"{self.stem}"', f"'{self.stem}'"] if posixpath.dirname(self.path) else []


class Shown(NamedTuple):
    """What one side's requests show of its code."""

    tree: Tree
    selected: Sequence[Selected] = ()
    places: frozenset[Any] = frozenset()  # of the literals and operations of its text
    carried: frozenset[Any] = frozenset()  # and of its settings
    given: Mapping[str, bool] = {}  # the holes that `vars` fills, and whether only this side does
    renamed: Mapping[str, str] = {}  # base's name for each variable of a template
    wording: str = ""  # its templates, and a request made of them
    settings: frozenset[str] = frozenset()  # the model's name, and the values of its parameters


class CodeCall(Protocol):
    """The call with which the application sends a prompt."""

    prefix: str  # of the model's name, which its library takes off
    stands_for: Mapping[str, object]  # its settings, schema and tools in Chat Completions

    @property
    def beyond(self) -> Mapping[str, object]:
        """Gives the parameters that the prompt's own settings leave out."""

    def body(self, messages: Sequence[Message], fill: Callable[[Template], str]) -> dict[str, Any]:
        """Gives the request's body, without its model."""


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """A loaded prompt. It reads no further file, and is safe to render from many threads."""

    path: str
    files: tuple[str, ...]  # itself, then its includes
    model: ModelSpec  # what the file declares
    response_format: Mapping[str, object] | None
    warnings: tuple[Problem, ...]
    readings: tuple[Reading, ...] = field(repr=False)
    defaults: Values = field(repr=False)
    samples: Values = field(repr=False, default_factory=dict)
    tool_settings: Mapping[str, object] | None = None
    unsent: Mapping[str, str] = field(repr=False, default_factory=dict)  # settings, by name
    # The places in source code, besides its text, that its requests show. A change to any other
    # argument of the call is untested.
    carried: frozenset[Any] = field(repr=False, default=frozenset())
    selected: tuple[Selected, ...] = ()
    route: Route = field(default_factory=Route)
    call: CodeCall | None = field(repr=False, default=None)
    opening_role: Role = "system"  # of text above the first role

    def render(
        self, document: str, variables: Values, document_var: str | None = None
    ) -> tuple[Message, ...]:
        """Makes the messages. Raises InputError if the document or a variable has no place."""
        reading, values = self._prepared(variables, document_var)
        name = self.document_hole(variables, document_var)
        if name is None and document_var == SEPARATE:
            return (*self._messages(reading, values, "system"), Message("user", document))
        if name is None:
            return (*self._instructions(reading, values), Message("user", document))
        messages = self._messages(reading, with_value(values, name, document), "user")
        if len(document) > _CHANCE_LENGTH and any(
            document in message.content for message in messages
        ):
            return messages
        # A filter may have changed it, so see whether another document changes the result.
        if messages == self._messages(reading, with_value(values, name, _other(document)), "user"):
            cause = f"the template never receives the document: it does not print '{name}'"
            raise InputError.at(self.path, f"{cause}; check `documentVar` and `vars`")
        return messages

    def document_hole(self, variables: Values, document_var: str | None = None) -> str | None:
        """Names the variable that takes the document, or None if it is a message of its own."""
        reading = self.reading(variables, document_var)
        given = _as_written(variables, reading)
        if document_var is not None:
            [name] = _as_written({document_var: None}, reading)
            if name in reading.uses or name.partition(".")[0] in reading.uses:
                return name
            if document_var == SEPARATE:
                return None
            # A renamed local is an ordinary edit, so long as its name leaves no doubt.
            left = unfilled(reading.uses.always, given)
            if reading.in_code and len(left) == 1 and sounds_like_document(left[0]):
                return left[0]
            has = f"it has {quoted_names(reading.uses)}" if reading.uses else "it has none"
            cause = f"`documentVar` is '{document_var}', but the template has no such variable"
            raise InputError.at(self.path, f"{cause}; {has}")
        chosen = choose_document_var(reading.uses, given, self.defaults, self.samples, self.path)
        if chosen and reading.in_code and names_something_else(chosen):
            cause = f"the only variable left for the document is '{chosen}', which seems meant"
            advice = "give it a value under `vars`, and name the document's with `documentVar`"
            raise InputError.at(self.path, f"{cause} for something else; {advice}, {_OR_SEPARATE}")
        return chosen

    @property
    def options(self) -> dict[str, object]:
        """Gives its response format and tools, as Chat Completions takes them."""
        form = {"response_format": self.response_format} if self.response_format else {}
        return {**(self.tool_settings or {}), **form}

    def filler(
        self, document: str, variables: Values, document_var: str | None
    ) -> Callable[[Template], str]:
        """Gives what renders a piece of its call. One that lacks a value is left empty."""
        _, values = self._prepared(variables, document_var, document)

        def fill(piece: Template) -> str:
            with suppress(InputError):
                return "".join(piece.render(values, Budget(self.path, len(document))))
            return ""

        return fill

    def needed(self, variables: Values, document_var: str | None = None) -> dict[str, object]:
        """Maps each variable that still needs a value to a suggestion, or to None."""
        is_named = document_var not in (None, SEPARATE)
        reading, values = self._prepared(variables, document_var, "text" if is_named else None)
        return merged(template.needed(values) for _, template in reading.templates)

    def lines(self, variables: Values, document_var: str | None = None) -> Lines:
        """Finds the lines of source code that hold the prompt. A prompt file has none."""
        reading, values = self._prepared(variables, document_var, "text")
        return Lines.joined([template.lines(values) for _, template in reading.templates])

    def choices(self, variables: Values, document_var: str | None = None) -> Choices:
        """Gives the variables that its conditions test, with values to try for each."""
        reading = self.reading(variables, document_var)
        own = (template.choices() for _, template in reading.templates)
        found = merged([choices_in(reading.sources, reading.uses), *own])
        hole = self.document_hole(variables, document_var)
        return {name: values for name, values in found.items() if name != hole}

    def _prepared(
        self, variables: Values, document_var: str | None, document: str | None = None
    ) -> tuple[Reading, Values]:
        """Gives the reading and its values, among which is any document that it has a place for."""
        reading = self.reading(variables, document_var)
        values = {**self.samples, **self.defaults, **_as_written(variables, reading)}
        if document is not None and (name := self.document_hole(variables, document_var)):
            return reading, with_value(values, name, document)
        return reading, values

    def reading(self, variables: Values, document_var: str | None) -> Reading:
        """Chooses, of the placeholder styles in the text, the one with a place for the document."""
        if len(self.readings) == 1:
            return self.readings[0]
        values = {**self.defaults, **variables}

        def fit(reading: Reading) -> tuple[bool, ...]:
            left = unfilled(reading.uses, values)
            if document_var == SEPARATE:
                return (len(left) < len(reading.uses), not left)
            return (document_var in reading.uses, any(map(is_document_name, left)))

        return max(self.readings, key=fit)

    def _instructions(self, reading: Reading, values: Values) -> tuple[Message, ...]:
        """Renders a prompt that has no place for the document, which will follow it."""
        printed = reading.uses.printed
        messages = self._messages(reading, values, "user" if printed else "system")
        if only_instructions(messages):
            return messages
        advice = "name the document's variable with `documentVar`"
        if printed:
            cause = f"{quoted_names(printed)} already {'have' if printed[1:] else 'has'} a value"
        elif reading.uses:
            cause = f"it can do without {quoted_names(reading.uses)}"
        else:
            cause, advice = "it has no variable for it", "add one, such as {{document}}"
        problem = f"the template never receives the document: {cause}; {advice}, {_OR_SEPARATE}"
        raise InputError.at(self.path, problem)

    def _messages(self, reading: Reading, values: Values, lone: Role) -> tuple[Message, ...]:
        """`lone` is the role of a prompt that names none."""
        if missing := unfilled(reading.uses.always, values):
            several = f"the variables {quoted_names(missing)} have no value; set them under `vars`"
            raise InputError.at(self.path, several if missing[1:] else no_value(missing[0]))
        budget = Budget(
            self.path, sum(len(leaf) for leaf in leaves(values) if isinstance(leaf, str))
        )
        messages = []
        for given_role, template in reading.templates:
            sections = split_messages(template.render(values, budget))
            opening = given_role or (self.opening_role if sections[1:] else lone)
            messages += [Message(role or opening, text) for role, text in sections if text]
        return tuple(messages)


def _as_written(variables: Values, reading: Reading) -> Values:
    """Respells variables as the code writes them, which may differ in spaces, quotes or `$`."""
    if not reading.in_code:
        return variables
    holes = {_bare(name): name for name in reading.uses}
    return {holes.get(_bare(name), name): value for name, value in variables.items()}


def _bare(name: str) -> str:
    return re.sub(r"[\s$]", "", name).replace("'", '"')


def _other(document: str) -> str:
    """Makes a document of the same length and shape, with other words."""
    other = re.sub(r"[^\W_]", lambda letter: "y" if letter[0] in "xX" else "x", document)
    return other if other != document else f"{document}x"


def assemble(
    files: Sequence[str],
    readings: Iterable[Reading],
    headers: Sequence[object],
    warnings: Iterable[Problem],
) -> Prompt:
    """Builds the prompt of the first file. A later header overrides an earlier one."""
    path, model, output, found = files[0], ModelSpec(), None, list(warnings)
    for header in headers:
        model = declared_model(header, path, found).over(model)
        output = response_format(header, path, found) or output
    return Prompt(
        path=path,
        files=tuple(dict.fromkeys(files)),
        model=model,
        response_format=output,
        tool_settings=tool_settings(headers, path, found),
        warnings=tuple(dict.fromkeys(found)),
        readings=tuple(readings),
        unsent=merged(map(unsent_settings, headers)),
        defaults=merged(map(declared_defaults, headers)),
    )


@dataclass(frozen=True, kw_only=True)
class ComposedPrompt(Prompt):
    """A prompt whose parts share their variables, while each keeps its own placeholder style."""

    parts: tuple[tuple[Role, Prompt], ...] = field(repr=False)

    def reading(self, variables: Values, document_var: str | None) -> Reading:
        templates: list[tuple[Role | None, Template]] = []
        for role, part in self.parts:
            reading = part.reading(variables, document_var)
            is_chat = len(reading.templates) > 1  # whose messages keep their own roles
            templates += [((own if is_chat else None) or role, t) for own, t in reading.templates]
        return Reading("none", templates)


def compose(parts: Sequence[tuple[Role, Prompt]]) -> ComposedPrompt:
    """Where two parts declare the same setting, the later one counts."""
    prompts = [prompt for _, prompt in parts]
    models = (prompt.model for prompt in prompts)
    sender = max(prompts[::-1], key=lambda part: (bool(part.call), part.route != Route()))
    return ComposedPrompt(
        route=sender.route,
        call=sender.call,
        path=prompts[0].path,
        files=tuple(dict.fromkeys(path for prompt in prompts for path in prompt.files)),
        model=functools.reduce(lambda earlier, later: later.over(earlier), models, ModelSpec()),
        response_format=next(
            filter(None, (prompt.response_format for prompt in prompts[::-1])), None
        ),
        tool_settings=next(filter(None, (prompt.tool_settings for prompt in prompts[::-1])), None),
        warnings=tuple(dict.fromkeys(warning for prompt in prompts for warning in prompt.warnings)),
        readings=(),
        defaults=merged(prompt.defaults for prompt in prompts),
        samples=merged(prompt.samples for prompt in prompts),
        unsent=merged(prompt.unsent for prompt in prompts),
        carried=frozenset().union(*(prompt.carried for prompt in prompts)),
        selected=tuple(selected for prompt in prompts for selected in prompt.selected),
        parts=tuple(parts),
    )
