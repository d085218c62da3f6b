"""Format strings, with `{}` or with `%s`, turned into text with holes."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grader.code.values import Data, Hole, KnownText, Value, as_plain, built, map_texts, origins_of
from grader.prompts.go_functions import quoted

Arguments = Callable[[str | int], Value]  # by name, or by position from 0

BRACES = (
    r"\{\{|\}\}|\{(?P<key>[^\W\d]\w*(?:\.\w+|\[\w+\])*|\d*)"
    r"(?P<format>(?:![rsa])?(?:,-?\d+)?(?::[^{}\n]*)?)\}"
)
PERCENT = (
    r"%%|%n|%\{(?P<bare>\w+)\}|%(?:[(<](?P<key>\w+)[)>]|(?P<position>\d+)\$|\[(?P<index>\d+)\])?"
    r"(?P<format>(?:[-+0#,]|'.)*\d*(?:\.\d+)?l{0,2}[sdifvqrgxeu@tbS])"
)
DOLLARS = r"\$\$|\$(?P<brace>\{)?(?P<key>[^\W\d]\w*)(?(brace)\})(?P<format>)"
_LITERAL = {"{{": "{", "}}": "}", "%%": "%", "%n": "\n", "$$": "$"}
_CONVERSIONS: dict[str, Callable[[str], str]] = {"!r": repr, "!a": ascii}
_VERBS: dict[str, Callable[[str], str]] = {"q": quoted, "r": repr, "S": str.upper}


def unknown_argument(key: str | int) -> Value:
    return Hole(key if isinstance(key, str) else f"argument{key + 1}")


def filled(template: Value, pattern: str, argument: Arguments = unknown_argument) -> Value:
    """The template with each of its fields replaced by an argument."""
    position = 0

    def pieces(known: KnownText) -> Iterator[Value]:
        nonlocal position
        start = 0
        for found in re.finditer(pattern, known.text):
            yield KnownText(known.text[start : found.start()] + _LITERAL.get(found[0], ""))
            start = found.end()
            if found[0] not in _LITERAL:
                key, position = _key(found, position)
                yield formatted(argument(key), found["format"] or "")
        yield KnownText(known.text[start:], known.origins)

    return map_texts(template, lambda known: built(pieces(known)))


def _key(found: re.Match[str], position: int) -> tuple[str | int, int]:
    """The argument that a field takes, and the position of the next one that names none."""
    groups = found.groupdict()
    if from_one := groups.get("position") or groups.get("index"):
        number = int(from_one[:9])
        return number - 1, number if groups.get("index") else position  # only Go moves on
    if key := groups.get("bare") or groups["key"]:
        return int(key[:9]) if key.isdigit() else key, position
    return position, position + 1


def formatted(value: Value, written: str) -> Value:
    """The value as a format such as `!r`, `:,` or `.2f` prints it."""
    if written in ("", "s", "v", "@", "d", "t", "b", "!s") or re.search(r"\d{7}", written):
        return value
    printer = _in_braces if re.match(r"[!:]|,-?\d+(?::|$)", written) else _after_percent
    return built([value], lambda texts: printer(texts[0], written))


def _in_braces(text: str, written: str) -> str:
    before, _, specification = written.partition(":")
    if specification in ("?", "#?"):  # Rust
        return re.sub(r"\\\\|\\[xuU]((?<=x)\w{2}|(?<=u)\w{4}|\w{8})", _rust_escape, quoted(text))
    if dotnet := re.fullmatch(r"([NF])(\d*)", specification):
        specification = f"{',' if dotnet[1] == 'N' else ''}.{dotnet[2] or 2}f"
    elif re.search(r"\.\d+$", specification) and re.fullmatch(r"-?[\d.]+", text):
        specification += "f"  # in Rust these are decimals
    text = _fitted(_CONVERSIONS.get(before, str)(text), specification)
    return f"%{before[1:]}s" % text if re.fullmatch(r",-?\d+", before) else text


def _rust_escape(found: re.Match[str]) -> str:
    return f"\\u{{{int(found[1], 16):x}}}" if found[1] else found[0]


def _after_percent(text: str, written: str) -> str:
    flags, verb = written[:-1].rstrip("l"), written[-1]
    text = _VERBS.get(verb, str)(text)
    fill = "".join(re.findall("'(.)", flags)[:1])  # PHP's
    flags = re.sub("'.", "", flags)
    align = "<" if "-" in flags else "" if flags.startswith("0") else ">"
    if verb not in "difgxeu":
        return _fitted(text, fill + align + re.sub("[-+#,]", "", flags) + "s")
    # Python wants the comma after the width.
    size = re.sub(r"(,)(\d*)", r"\2\1", flags.replace("-", ""))
    return _fitted(text, fill + align + size + re.sub("[iu]", "d", verb))


def _fitted(text: str, specification: str) -> str:
    """A value that the user wrote as it should appear need not fit the format."""
    for read in (int, float, str) if specification else ():
        with suppress(ValueError, OverflowError):
            return format(read(text), specification)
    return text


def as_json(value: Value, **options: Any) -> KnownText | None:
    """Prints a list or mapping that is wholly literal, such as an example of the answer."""
    if not isinstance(value, Data) or (plain := as_plain(value)) is None:
        return None
    return KnownText(json.dumps(plain, **options), tuple(origins_of(value)))
