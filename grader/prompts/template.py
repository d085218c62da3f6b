"""What all templates share, plain placeholders, and the variable that takes the document."""

import enum
import re
import time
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
    """Limits the output and the CPU time of one rendering. Load does not inflate CPU time."""

    def __init__(self, path: str, given_chars: int) -> None:
        self.path = path
        # A template may repeat its document, or escape it.
        self.max_chars = limits.MAX_TEMPLATE_CHARS + 6 * given_chars
        self._printed = 0
        self._deadline = time.thread_time() + limits.MAX_TEMPLATE_SECONDS

    def check_time(self) -> float:
        """Returns the seconds that are left, and raises InputError if there are none."""
        if (left := self._deadline - time.thread_time()) <= 0:
            raise too_slow(self.path)
        return left

    def spend(self, seconds: float) -> None:
        """Counts time that another process spent on this rendering."""
        self._deadline -= seconds

    def allow(self, size: int) -> None:
        if size > self.max_chars:
            raise too_large(self.path)

    def collect(self, output: Iterable[str]) -> list[str]:
        """Gathers the output, and raises InputError once it passes a limit."""
        pieces = []
        try:
            for piece in output:
                self._printed += len(piece) + 1
                self.allow(self._printed)
                self.check_time()
                pieces.append(piece)
        except RecursionError:
            raise InputError.at(self.path, "is nested too deeply to render") from None
        return pieces


def too_slow(path: str) -> InputError:
    limit = f"{limits.MAX_TEMPLATE_SECONDS:g} seconds"
    return InputError.at(path, f"the template runs longer than the limit of {limit}")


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


def unfilled(names: Iterable[str], values: Values) -> list[str]:
    return [name for name in names if value_of(name, values) is MISSING]


def no_value(name: str) -> str:
    return f"the variable '{name}' has no value; set it under `vars`"


PlaceholderStyle = Literal["{{x}}", "{{$x}}", "${x}", "{x}", "none"]

NAME = r"[^\W\d]\w*+(?:[-.]\w++)*+"
DOUBLE = rf"\{{\{{\s*+\$?(?P<name>{NAME})\s*+\}}\}}"
_DOLLAR = rf"\$\{{\s*+(?P<name>{NAME})\s*+\}}"
_SINGLE = (
    r"\{(?P<name>[^\W\d]\w*+(?:\.\w++|\[\w++\])*+)(?:!(?P<conversion>[rsa]))?"
    r"(?::(?P<format>(?:[^{}]?[<>^])?\+?\d{0,3},?(?:\.\d{1,6})?[sdfeg%]?))?\}"
)
_KERNEL = (
    rf"""{DOUBLE}|\{{\{{\s*+(?:(?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
    r"""|(?P<function>\w++\.\w++)\s++(?:\w++=)?[$"'][^{}]*+)\s*+\}\}"""
)
_LATEX = r"\\[a-zA-Z]{2,}+(?:\{\w{1,12}\})++"
_CONVERSIONS = {"r": repr, "s": str, "a": ascii}


@dataclass(frozen=True)
class _Field:
    name: str
    conversion: str | None = None
    format: str | None = None
    as_written: str | None = None  # what stays if there is no value


class Placeholders(Template):
    """Text in one placeholder style. All other braces are text."""

    def __init__(self, source: TemplateText, style: PlaceholderStyle) -> None:
        self._source = source
        self._parts = list(_parts(source, style))
        fields = (part for part in self._parts if isinstance(part, _Field))
        self.uses = Uses({field.name: Use.ALWAYS for field in fields if not field.as_written})

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        return budget.collect(
            self._filled(part, values) if isinstance(part, _Field) else part for part in self._parts
        )

    def _filled(self, field: _Field, values: Mapping[str, object]) -> str:
        value = value_of(field.name, values)
        if value is MISSING and field.as_written:
            return field.as_written
        if value is MISSING:
            raise self._source.error(no_value(field.name))
        if field.conversion:
            value = _CONVERSIONS[field.conversion](value)
        try:
            return format("" if value is None else value, field.format or "")
        except (TypeError, ValueError, OverflowError):
            cause = f"the value of '{field.name}' does not fit the format ':{field.format}'"
            raise self._source.error(cause) from None


def has_placeholder(text: str) -> bool:
    """Whether the text has a placeholder or a tag of any syntax."""
    return re.search(r"\{[{%]|\{[^\W\d][\w.]*+\}", text) is not None


def _parts(source: TemplateText, style: PlaceholderStyle) -> Iterator[Own | _Field]:
    text = source.text
    if style == "none":
        yield Own(text)
    elif style == "{x}":
        yield from _format_parts(text)
    elif style == "{{$x}}":
        yield from _kernel_parts(source)
    else:
        for position, part in enumerate(re.split(DOUBLE if style == "{{x}}" else _DOLLAR, text)):
            yield _Field(part) if position % 2 else Own(part)


def _kernel_parts(source: TemplateText) -> Iterator[Own | _Field]:
    """Semantic Kernel also has quoted text, as in `{{ "{{" }}`, and calls of its plugins."""
    text, position = source.text, 0
    for tag in re.finditer(_KERNEL, text):
        if tag["function"]:
            cause = f"calls the function '{tag['function']}'; test it with --target-command"
            raise source.error(cause, text.count("\n", 0, tag.start()) + 1)
        yield Own(text[position : tag.start()])
        yield _Field(tag["name"]) if tag["name"] else Own(tag["text"])
        position = tag.end()
    yield Own(text[position:])


def _format_parts(text: str) -> Iterator[Own | _Field]:
    """Reads the text as `str.format` does, but keeps braces that it refuses, as in bare JSON."""
    tokens = re.compile(rf"{_SINGLE}|{_LATEX}|\{{\{{|\}}\}}|[{{}}]")
    opened: list[str] = []
    literal: list[str] = []
    position = 0
    while found := tokens.search(text, position):
        literal.append(text[position : found.start()])
        token, position = found[0], found.end()
        if token == "}}" and opened[-1:] == ["{"]:  # the end of nested JSON, not an escape
            token, position = "}", position - 1
        if found["name"]:
            yield Own("".join(literal))
            name = found["name"].replace("[", ".").replace("]", "")
            # `${price}` is an amount of dollars if it has a value, and else the other style.
            as_written = token if text.endswith("$", 0, found.start()) else None
            yield _Field(name, found["conversion"], found["format"], as_written)
            literal.clear()
            continue
        if token in ("{", "{{"):
            opened.append(token)
        elif token in ("}", "}}"):
            del opened[-1:]
        literal.append(token[0] if token in ("{{", "}}") else token)
    yield Own("".join(literal) + text[position:])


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
