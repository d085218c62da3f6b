"""Templates that only fill in names: `{{x}}`, `{{ x }}`, `{{$x}}`, `${x}` and `{x}`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from grader.inputs.prompts.template import (
    MISSING,
    Budget,
    Own,
    Template,
    TemplateText,
    Use,
    Uses,
    no_value,
    value_of,
)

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
