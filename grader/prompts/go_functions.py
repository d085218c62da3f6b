"""What a Go template calls while it runs: the built-in functions of `text/template`."""

import functools
import itertools
import operator
import re
import urllib.parse
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from grader.prompts.template import MISSING, look_up

_VERB = r"%([-+0]*)(\d{0,4})(\.\d{0,2})?(?:\[(\d{1,2})\])?([\s\S]?)"
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;"})


def printed(value: object) -> str:
    """Prints a value as `%v` does."""
    match value:
        case None:
            return "<nil>"
        case bool():
            return str(value).lower()
        case float():
            return _shortest(value)
        case list() | tuple():
            return f"[{' '.join(map(printed, value))}]"
        case Mapping():
            entries = (f"{key}:{printed(value[key])}" for key in sorted(value, key=str))
            return f"map[{' '.join(entries)}]"
    return str(value)


def quoted(text: str) -> str:
    """Quotes a text as `%q` does."""

    def escaped(character: str) -> str:
        if character in _ESCAPES:
            return f"\\{_ESCAPES[character]}"
        if character.isprintable():
            return character
        point = ord(character)
        return f"\\u{point:04x}" if 0x80 <= point <= 0xFF else ascii(character)[1:-1]

    return '"' + "".join(map(escaped, text)) + '"'


def _shortest(number: float) -> str:
    exact = Decimal(repr(number)).normalize()
    if -4 <= exact.adjusted() < 6:
        return f"{exact:f}"
    return f"{number:.{len(exact.as_tuple().digits) - 1}e}"


def _print(*values: object) -> str:
    """Prints the values, with a space between two of which neither is a string."""
    return "".join(
        printed(right) if isinstance(left, str) or isinstance(right, str) else f" {printed(right)}"
        for left, right in itertools.pairwise(("", *values))
    )


def _printf(template: str, *values: object) -> str:
    position = 0

    def filled(found: re.Match[str]) -> str:
        nonlocal position
        flags, width, precision, index, verb = found.groups("")
        if verb == "%":
            return "%"
        position = int(index) if index else position + 1
        value = values[position - 1]
        if verb in ("s", "v", "t", "q"):
            text = f"%{precision}s" % printed(value)
            return f"%{flags}{width}s" % (quoted(text) if verb == "q" else text)
        return f"%{flags}{width}{precision}{verb}" % (value,)

    return re.sub(_VERB, filled, template)


def _as_go_holds(value: Any) -> Any:
    """Go counts and cuts a string in bytes."""
    return value.encode(errors="replace") if isinstance(value, str) else value


def _index(value: Any, key: Any) -> object:
    return value.get(key) if isinstance(value, Mapping) else _as_go_holds(value)[key]


def _slice(value: Any, start: int = 0, stop: int | None = None) -> object:
    part = _as_go_holds(value)[start:stop]
    return part.decode(errors="replace") if isinstance(part, bytes) else part


def _equals(*values: object) -> bool:
    """A field of a struct that is left unset is the zero value of its type."""
    first, *others = (value or None for value in values)
    return first in others


FUNCTIONS: dict[str, Callable[..., object]] = {
    "not": operator.not_,
    "eq": _equals,
    "ne": lambda left, right: not _equals(left, right),
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "len": lambda value: len(_as_go_holds(value or "")),
    "index": lambda value, *keys: functools.reduce(_index, keys, value),
    "slice": _slice,
    "print": _print,
    "printf": _printf,
    "println": lambda *values: " ".join(map(printed, values)) + "\n",
    "html": lambda *values: _print(*values).translate(_HTML),
    "urlquery": lambda *values: urllib.parse.quote_plus(_print(*values)),
}


@dataclass(frozen=True)
class Runtime:
    """All that a template may do with its data."""

    variables: Container[str]  # as they were given, such as `Posts.Text`

    def call(self, function: str, *values: object) -> object:
        try:
            return FUNCTIONS[function](*values)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            raise ValueError(f"'{function}' does not work on {[*values]}") from None

    def field(self, start: object, keys: list[str], otherwise: object) -> object:
        return otherwise if (value := look_up(start, keys)) is MISSING else value

    def items(self, value: object, name: str | None) -> Iterable[tuple[object, object]]:
        """Gives what `range` goes over. A mapping made of dotted variables is a lone item."""
        start = f"{name}." if name else ""
        if isinstance(value, Mapping) and all(f"{start}{k}" not in self.variables for k in value):
            return sorted(value.items())
        if isinstance(value, int):
            return enumerate(range(value))
        return enumerate(value if isinstance(value, list) else [value])

    def output(self, value: object) -> str:
        return "<no value>" if value is None else printed(value)
