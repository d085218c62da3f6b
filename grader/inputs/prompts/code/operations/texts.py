"""Operations that trim, cut, indent or otherwise change one text."""

import inspect
import re
import textwrap
from collections.abc import Callable

from grader.inputs.prompts.code.operations.operands import Operands, Operation, of_text
from grader.inputs.prompts.code.strings import strip_indent, unindented
from grader.inputs.prompts.code.values import Data, KnownText, Scalar, Value, built, is_text

_FEWEST_CHARACTERS = 500  # a lower limit on something unknown more likely counts a list's items


def _same(given: Operands) -> Value | None:
    value = given[0]
    is_literal = isinstance(value, Scalar) or (isinstance(value, Data) and not value.callee)
    return value if is_literal or is_text(value) else None


def _with_text(change: Callable[[str, str], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        other = given.text(1)
        return None if other is None else of_text(lambda text: change(text, other))(given)

    return operation


def _first(*start: str) -> Operation:
    """Cuts a text to a length. `start` is what must stand before the length."""

    def operation(given: Operands) -> Value | None:
        written = [given.text(position) or "" for position in range(1, len(given.items))]
        if written[:-1] != [*start] or not re.fullmatch(r"\d{1,9}", "".join(written[-1:])):
            return None
        length = int(written[-1])
        is_list = length < _FEWEST_CHARACTERS and not is_text(given[0])
        return None if is_list else of_text(lambda text: text[:length])(given)

    return operation


def _repeat(given: Operands) -> Value | None:
    times = given.text(1) or ""
    is_known = is_text(given[0]) and re.fullmatch(r"\d{1,4}", times)
    return built([KnownText(""), *[given[0]] * int(times)]) if is_known else None


def _strip(strip: Callable[[str, str | None], str]) -> Operation:
    def operation(given: Operands) -> Value | None:
        characters = given.text(1)
        if characters is None and len(given.items) > 1:
            return None
        return of_text(lambda text: strip(text, characters))(given)

    return operation


def _without_blank_ends(lines: list[str]) -> str:
    start = 0 if lines[0].strip() else 1
    return "\n".join(lines[start:] if lines[-1].strip() else lines[start:-1])


def _trim_margin(given: Operands) -> Value | None:
    margin = rf"(?m)^[ \t]*{re.escape(given.text(1, '|') or '|')}"
    return of_text(lambda t: re.sub(margin, "", _without_blank_ends(t.split("\n"))))(given)


def _npm_dedent(text: str) -> str:
    """The `dedent` package ignores lines with no indentation, and trims the result."""
    least = min(map(len, re.findall(r"(?m)^([ \t]+)\S", text)), default=0)
    lines = (line[least:] if line[:1] in " \t" else line for line in text.split("\n"))
    return "\n".join(lines).strip()


def _npm_dedent_tag(text: str) -> str:
    """As a tag it undoes escapes last, even those in the values."""
    escape = r"\\(?:[ntrvbf]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
    dedented = _npm_dedent(text)
    return re.sub(escape, lambda found: found[0].encode().decode("unicode_escape"), dedented)


def indoc(text: str) -> str:
    first, newline, rest = text.partition("\n")
    return (first and first + newline) + "\n".join(unindented(rest))


TEXT_OPERATIONS: dict[str, Operation] = {
    "same": _same,
    "strip": _strip(str.strip),
    "strip start": _strip(str.lstrip),
    "strip end": _strip(str.rstrip),
    "chomp": of_text(lambda text: text.removesuffix("\n")),
    "indent": _with_text(textwrap.indent),
    "remove prefix": _with_text(str.removeprefix),
    "remove suffix": _with_text(str.removesuffix),
    "first": _first(),
    "first from zero": _first("0"),
    "repeat": _repeat,
    "squish": of_text(lambda text: " ".join(text.split())),
    "upper": of_text(str.upper),
    "lower": of_text(str.lower),
    "dedent": of_text(textwrap.dedent),
    "cleandoc": of_text(inspect.cleandoc),
    "unindent": of_text(lambda text: "\n".join(unindented(text))),
    "unindent and strip": of_text(lambda text: "\n".join(unindented(text)).strip()),
    "trim indent": of_text(lambda text: _without_blank_ends(unindented(text))),
    "trim margin": _trim_margin,
    "npm dedent": of_text(_npm_dedent),
    "npm dedent tag": of_text(_npm_dedent_tag),
    "raw tag": _same,
    "strip indent": of_text(strip_indent),
    "indoc": of_text(indoc),
}
