"""Format strings, with `{}` or with `%s`, turned into text with holes."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence

from grader.prompts.code.values import Hole, Text, Value, built, map_texts

Arguments = Callable[[str | int], Value]  # by name, or by position from 0

BRACES = (
    r"\{\{|\}\}|\{(?P<key>[^\W\d]\w*(?:\.\w+|\[\w+\])*|\d*)"
    r"(?P<format>(?:![rsa])?(?:,-?\d+)?(?::[^{}\n]*)?)\}"
)
PERCENT = (
    r"%%|%n|%\{(?P<bare>\w+)\}|%(?:[(<](?P<key>\w+)[)>]|(?P<position>\d+)\$|\[(?P<index>\d+)\])?"
    r"(?P<format>[-+0#,]*\d*(?:\.\d+)?l{0,2}[sdifvqrgxeu@])"
)
_LITERAL = {"{{": "{", "}}": "}", "%%": "%", "%n": "\n"}
_CONVERSIONS: dict[str, Callable[[str], str]] = {"!r": repr, "!a": ascii}


def unknown_argument(key: str | int) -> Value:
    return Hole(key if isinstance(key, str) else f"argument{key + 1}")


def filled(template: Value, pattern: str, argument: Arguments = unknown_argument) -> Value:
    """The template with each of its fields replaced by an argument."""
    positions = itertools.count()

    def pieces(known: Text) -> Iterator[Value]:
        start = 0
        for found in re.finditer(pattern, known.text):
            yield Text(known.text[start : found.start()] + _LITERAL.get(found[0], ""))
            start = found.end()
            if found[0] not in _LITERAL:
                yield formatted(argument(_key(found, positions)), found["format"] or "")
        yield Text(known.text[start:], known.origins)

    return map_texts(template, lambda known: built(pieces(known)))


def _key(found: re.Match[str], positions: Iterator[int]) -> str | int:
    groups = found.groupdict()
    if from_one := groups.get("position") or groups.get("index"):
        return int(from_one[:9]) - 1
    key: str = groups.get("bare") or groups["key"] or str(next(positions))
    return int(key[:9]) if key.isdigit() else key


def formatted(value: Value, written: str) -> Value:
    """The value as a format such as `!r`, `:,` or `.2f` prints it."""
    if written in ("", "s", "v", "@", "d", "!s"):
        return value
    return built([value], lambda texts: _printed(texts, written))


def _printed(texts: Sequence[str], written: str) -> str:
    text = texts[0]
    if written in ("q", ":?"):
        return json.dumps(text, ensure_ascii=False)
    if written[0] in "!:":
        conversion, _, specification = written.partition(":")
        text = _CONVERSIONS.get(conversion, str)(text)
    else:
        align = "<" if "-" in written else "" if written[0] == "0" else ">"
        specification = align + re.sub(r"[-l]|[sv@]$", "", re.sub("[iu]$", "d", written))
    if written == "r":
        return repr(text)
    if re.search(r"\d{7}", specification):
        return text
    # A value that the user wrote as it should appear need not fit the format.
    for read in (int, float, str) if not written.endswith("s") else (str,):
        try:
            return format(read(text), specification)
        except (ValueError, OverflowError):
            continue
    return text
