"""The functions that are built into Go's templates, and how Go prints a value."""

import functools
import itertools
import operator
import re
import urllib.parse
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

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


# `and` and `or` are given no more arguments than it takes to settle them.
FUNCTIONS: dict[str, Callable[..., object]] = {
    "and": lambda *values: values[-1],
    "or": lambda *values: values[-1],
    "not": operator.not_,
    "eq": lambda value, *others: value in others,
    **{name: getattr(operator, name) for name in ("ne", "lt", "le", "gt", "ge")},
    "len": lambda value: 0 if value is None else len(_as_go_holds(value)),
    "index": lambda value, *keys: functools.reduce(_index, keys, value),
    "slice": _slice,
    "print": _print,
    "printf": _printf,
    "println": lambda *values: " ".join(map(printed, values)) + "\n",
    "html": lambda *values: _print(*values).translate(_HTML),
    "urlquery": lambda *values: urllib.parse.quote_plus(_print(*values)),
}
