"""What all templates share, plain placeholders, and the variable that takes the document."""

import enum
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from grader.core import limits
from grader.core.errors import InputError
from grader.core.text import listed

Values = Mapping[str, object]
Choices = Mapping[str, Sequence[object]]  # values for each variable that a condition tests


@dataclass(frozen=True)
class TemplateText:
    """A template's text, with the file and line where it starts."""

    text: str
    path: str
    first_line: int | None = 1  # None for a string inside a data file
    entry: str | None = None  # the definition that is selected, where the text has several

    def error(self, message: str, number: int | None = None) -> InputError:
        """Makes an error at a line of the text."""
        line = self.first_line + number - 1 if self.first_line and number else None
        return InputError.at(self.path, message, line)


class Own(str):
    """Output that the template itself wrote. Any other output is a value, and is never trimmed."""

    def __str__(self) -> str:
        return self  # Jinja calls str() on what it prints


class Unset(str):
    """The value of a variable that the file declares optional."""


class Use(enum.IntEnum):
    """How a template uses a variable. Of several uses, the highest counts."""

    SOMETIMES = 1  # printed inside a condition or a loop
    CONTROL = 2  # tested, looped over or given a fallback: the document only by its name
    ALWAYS = 3


class Uses(dict[str, Use]):
    """A template's variables, in order of appearance."""

    def add(self, name: str, use: Use) -> None:
        self[name] = max(use, self.get(name, use))

    @property
    def always(self) -> list[str]:
        return [name for name, use in self.items() if use is Use.ALWAYS]

    @property
    def printed(self) -> list[str]:
        return [name for name, use in self.items() if use is not Use.CONTROL]


@dataclass(frozen=True)
class UseFinder:
    """Works out a template's variables. An engine tells it where it is, and what it meets."""

    uses: Uses = field(default_factory=Uses)
    use: Use = Use.ALWAYS  # of a name that is met here
    bound: set[str] = field(default_factory=set)  # the names that the template has set itself

    def note(self, name: str) -> None:
        if name not in self.bound:
            self.uses.add(name, self.use)

    def in_test(self) -> "UseFinder":
        return replace(self, use=Use.CONTROL)

    def in_branch(self) -> "UseFinder":
        return self if self.use is Use.CONTROL else replace(self, use=Use.SOMETIMES)

    def in_scope(self, *names: str) -> "UseFinder":
        return replace(self, bound={*self.bound, *names})


class Budget:
    """The output and the CPU time that one rendering has left."""

    def __init__(self, path: str, given_chars: int) -> None:
        self.path = path
        # A template may repeat its document, or escape it.
        self.chars = limits.MAX_TEMPLATE_CHARS + 6 * given_chars
        self.seconds = limits.MAX_TEMPLATE_SECONDS

    def allow(self, size: int) -> None:
        if size > self.chars:
            raise too_large(self.path)

    def collect(self, output: Iterable[str]) -> list[str]:
        """Gathers the output, and raises InputError once it is too large."""
        pieces = []
        for piece in output:
            self.allow(size := len(piece) + 1)
            self.chars -= size
            pieces.append(piece)
        return pieces


def too_large(path: str) -> InputError:
    limit = f"{limits.MAX_TEMPLATE_CHARS:,} characters"
    return InputError.at(path, f"the template builds more than the limit of {limit}")


class LineSpan(NamedTuple):
    """Names a run of lines in a file, counted from 1."""

    path: str
    first: int
    last: int

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)


class Lines(NamedTuple):
    """Where a prompt in source code is written."""

    covered: tuple[LineSpan, ...] = ()  # what is sent: its text and its settings
    uncovered: tuple[LineSpan, ...] = ()  # text in the branches that are not taken
    places: frozenset[Any] = frozenset()  # of the very literals and operations that are sent

    @staticmethod
    def joined(parts: "Sequence[Lines]") -> "Lines":
        covered = {span for part in parts for span in part.covered}
        uncovered = {span for part in parts for span in part.uncovered}
        places = frozenset().union(*(part.places for part in parts))
        return Lines(tuple(sorted(covered)), tuple(sorted(uncovered)), places)


class Template(ABC):
    """A parsed template, safe to render from many threads."""

    uses: Uses
    in_code = False
    sources: Sequence[TemplateText] = ()  # the texts of an engine that has branches

    @abstractmethod
    def render(self, values: Values, budget: Budget) -> list[str]:
        """Returns the output in pieces, with the template's own text as `Own`."""

    def needed(self, values: Values) -> dict[str, object]:
        """Maps each variable that still needs a value to a suggestion, or to None."""
        return dict.fromkeys(unfilled(self.uses.printed, values))

    def choices(self) -> Choices:
        """Gives the values that may lead into other branches, besides those of `sources`."""
        return {}

    def lines(self, values: Values) -> Lines:
        """Finds the lines of source code that hold it. A prompt file has none."""
        return Lines()


MISSING = object()


def look_up(value: object, keys: list[str]) -> object:
    """Follows keys and list positions, never attributes, and returns the value or MISSING."""
    for key in keys:
        if isinstance(value, Mapping):
            value = value.get(key, MISSING)
        elif isinstance(value, list | tuple) and key.isdecimal() and len(key) < 10:
            value = value[int(key)] if int(key) < len(value) else MISSING
        else:
            return MISSING
    return value


def value_of(name: str, values: Values) -> object:
    """`a.b` is a variable of that name, or else a key of `a`."""
    return values[name] if name in values else look_up(values, name.split("."))


def with_value(values: Values, name: str, value: object) -> Values:
    """Puts a value at `name`, which may be a path such as `article.body`."""
    key, _, rest = name.partition(".")
    if not rest:
        return {**values, name: value}
    inner = values.get(key)
    nested = with_value(inner if isinstance(inner, Mapping) else {}, rest, value)
    # In code, `text` and `text.slice(0, 99)` are two holes, and neither is within the other.
    is_own_hole = key in values and not isinstance(inner, Mapping) and "(" in rest
    return {**values, name: value} | ({} if is_own_hole else {key: nested})


def unfilled(names: Iterable[str], values: Values) -> list[str]:
    return [name for name in names if value_of(name, values) is MISSING]


def no_value(name: str) -> str:
    return f"the variable '{name}' has no value; set it under `vars`"


PlaceholderStyle = Literal["{{x}}", "{{$x}}", "${x}", "{x}", "none"]

NAME = r"[^\W\d]\w*+(?:[-.]\w++)*+"
DOUBLE = rf"\{{\{{\s*+\$?(?P<name>{NAME})\s*+\}}\}}"
_FORMAT_SPEC = r"(?:![rsa])?(?::(?:[^{}]?[<>^])?\+?\d{0,3},?(?:\.\d{1,6})?[sdfeg%]?)?"
# A field, a LaTeX command, or braces.
_FORMAT_TOKEN = (
    rf"\{{(?P<name>[^\W\d]\w*+(?:\.\w++|\[\w++\])*+)(?P<spec>{_FORMAT_SPEC})\}}"
    r"|\\[a-zA-Z]{2,}+(?:\{\w{1,12}\})++|\{\{?|\}\}?"
)
_TAGS = {
    "none": r"(?!)",
    "{{x}}": DOUBLE,
    "${x}": rf"\$\{{\s*+(?P<name>{NAME})\s*+\}}",
    # Semantic Kernel also has quoted text, as in `{{ "{{" }}`, and calls of its plugins.
    "{{$x}}": rf"""{DOUBLE}|\{{\{{\s*+(?:(["'])(?P<text>(?:\\.|(?!\2)[^\\])*+)\2"""
    r"""|(?P<function>\w++\.\w++)\s++(?:\w++=)?[$"'][^{}]*+)\s*+\}\}""",
}


class _Field(NamedTuple):
    name: str
    spec: str = ""  # its conversion and format, as in `!r:>8`
    as_written: str = ""  # what stays if there is no value


class Placeholders(Template):
    """Text in one placeholder style. All other braces are text."""

    def __init__(self, source: TemplateText, style: PlaceholderStyle) -> None:
        self._source = source
        self._parts = list(_format_parts(source.text) if style == "{x}" else _parts(source, style))
        fields = (part for part in self._parts if isinstance(part, _Field))
        self.uses = Uses({field.name: Use.ALWAYS for field in fields if not field.as_written})

    def render(self, values: Values, budget: Budget) -> list[str]:
        return budget.collect(
            self._filled(part, values) if isinstance(part, _Field) else part for part in self._parts
        )

    def _filled(self, field: _Field, values: Values) -> str:
        if (value := value_of(field.name, values)) is MISSING:
            if not field.as_written:
                raise self._source.error(no_value(field.name))
            return field.as_written
        try:
            return f"{{{field.spec}}}".format("" if value is None else value)
        except (TypeError, ValueError, OverflowError):
            cause = f"the value of '{field.name}' does not fit the format '{field.spec}'"
            raise self._source.error(cause) from None


def has_placeholder(text: str) -> bool:
    """Whether the text has a placeholder or a tag of any syntax."""
    return re.search(r"\{[{%]|\{[^\W\d][\w.]*+\}", text) is not None


def _parts(source: TemplateText, style: PlaceholderStyle) -> Iterator[Own | _Field]:
    text, position = source.text, 0
    for tag in re.finditer(_TAGS[style], text):
        if tag.lastgroup == "function":
            cause = f"calls the function '{tag['function']}'; test it with --target-command"
            raise source.error(cause, text.count("\n", 0, tag.start()) + 1)
        yield Own(text[position : tag.start()])
        yield _Field(tag["name"]) if tag["name"] else Own(tag["text"])
        position = tag.end()
    yield Own(text[position:])


def _format_parts(text: str) -> Iterator[Own | _Field]:
    """Reads the text as `str.format` does, but keeps braces that it refuses, as in bare JSON."""
    opened: list[str] = []
    position = 0
    while found := re.compile(_FORMAT_TOKEN).search(text, position):
        yield Own(before := text[position : found.start()])
        token, position = found[0], found.end()
        if name := found["name"]:
            # `${price}` is an amount of dollars if it has a value, and else the other style.
            as_written = token if before.endswith("$") else ""
            yield _Field(name.replace("[", ".").replace("]", ""), found["spec"], as_written)
            continue
        yield Own(token if token[0] == "\\" else token[0])
        if token[0] == "{":
            opened.append(token)
        elif token[0] == "}" and opened and opened.pop() == "{":
            position = found.start() + 1  # a "}}" here ends nested JSON, and is no escape
    yield Own(text[position:])


SEPARATE = "none"  # as `documentVar`: the document is a user message of its own

_SURE_NAMES = r"(?:(?:input|source|full|raw)_?)?(?:document|doc|text|transcript|article|corpus)"
_LIKELY_NAMES = rf"{_SURE_NAMES}|(?:user_?)?input|(?:page_?)?content|context|body|source"
_DOCUMENT_WORD = (
    r"(?:document|doc|text|transcript|transcription|article|input|content|context|body|chunk"
    r"|message|email|thread|conversation|history|diff|note|post|page|subtitle|passage)s?"
)
_OTHER_WORD = (
    r"(?:topic|language|lang|locale|audience|tone|style|format|length|len|count|limit|size|word"
    r"|sentence|bullet|number|num|max|min|n|date|time|today|year|name|title|subject|author|url"
    r"|id|type|kind|level|mode|model|persona|focus|instruction|rule|example|schema|index)s?"
)


def words_of(name: str) -> str:
    """Spells both `getUserPrompt` and `get_user_prompt` as `get user prompt`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)).lower()


def is_document_name(name: str) -> bool:
    return re.fullmatch(_LIKELY_NAMES, name.rpartition(".")[2], re.IGNORECASE) is not None


def sounds_like_document(name: str) -> bool:
    """Whether a hole of source code, such as `clip(email.body)`, is named as a document is."""
    words = words_of(name).split()
    return not names_something_else(name) and any(re.fullmatch(_DOCUMENT_WORD, w) for w in words)


def names_something_else(name: str) -> bool:
    """Whether a hole's last word says that it takes a setting or a detail, as `maxWords` does."""
    words = words_of(re.sub(r"\.\w+\(.*", "", name).partition(",")[0])
    return bool(re.fullmatch(_OTHER_WORD, words.rpartition(" ")[2]))


def choose_document_var(
    uses: Uses,
    given: Mapping[str, object],
    defaults: Mapping[str, object],
    samples: Mapping[str, object],
    path: str,
) -> str | None:
    """Chooses the variable that is left without a value, or None if none could be the document."""
    free = unfilled(uses, given)
    left = unfilled(free, defaults)
    for use in (Use.ALWAYS, Use.SOMETIMES):
        if not (needed := [name for name in left if uses[name] is use]):
            continue
        if len(needed) > 1 and samples:
            needed = unfilled(needed, samples) or [*filter(is_document_name, needed)] or needed
        if len(needed) > 1 and use is Use.SOMETIMES:
            needed = [*filter(is_document_name, needed)] or needed
        # `{{audience}}` is not the document just because `{{document}}` has a default.
        rivals = [name for name in free if re.fullmatch(_SURE_NAMES, name, re.IGNORECASE)]
        rivals = rivals or [n for n in left if uses[n] is Use.SOMETIMES and is_document_name(n)]
        if len(needed) == 1 and (is_document_name(needed[0]) or not rivals):
            return needed[0]
        if len(needed) == len(rivals) == 1 and not unfilled(needed, samples):
            return rivals[0]
        if use is Use.SOMETIMES and len(rivals) == 1:
            return rivals[0]
        raise _several(list(dict.fromkeys(needed + rivals)), path)
    named = [*filter(is_document_name, left)] or [*filter(is_document_name, free)]
    if len(named) > 1:
        raise _several(named, path)
    return named[0] if named else None


def quoted_names(names: Iterable[str]) -> str:
    return listed((f"'{name}'" for name in names), 10)


def _several(names: list[str], path: str) -> InputError:
    cause = (
        f"any of the variables {quoted_names(names)} could be the document; name it with"
        " `documentVar`, and give the others a value under `vars`"
    )
    return InputError.at(path, cause)
