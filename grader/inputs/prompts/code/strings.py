"""The text of a string literal: its quotes, indentation and escapes undone as its language does."""

import re
import unicodedata
from collections.abc import Callable

from grader.inputs.prompts.code.syntax import Quoting, SyntaxNode

_HOLE = "\0"  # no source text holds one
_LETTERS = dict(zip("abefnrstv", "\a\b\x1b\f\n\r \t\v", strict=True))
_ESCAPE = (
    r"(?s)\\(?:(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|x(?P<byte>%(x)s)|N\{(?P<name>[^}]+)\}"
    r"|[uU](?P<points>(?<=u)(?:\{[0-9a-fA-F_ ]+\}|%(u)s)|(?<=U)[0-9a-fA-F]{8})|\n(?P<indent>\s*)|.)"
)
_DIGITS = {"x": "[0-9a-fA-F]{1,2}", "u": "[0-9a-fA-F]{4}"}


def string_pieces(node: SyntaxNode, opening: str = "") -> list[str | SyntaxNode | tuple[str]]:
    """Splits a literal into text and holes. An unparsed hole is given as a tuple of its name."""
    source, start = node.raw.text or b"", node.raw.start_byte
    holes = [hole for hole in node.all("holes") if hole.kind not in ("", "skip")]
    written, position = opening, 0
    for hole in holes:
        first, last = _extent(hole)
        written += source[position : first - start].decode() + _HOLE
        position = last - start
    written += source[position:].decode()
    for quoting in node.language.strings:
        if found := re.fullmatch(quoting.written, written, re.DOTALL):
            break
    else:
        return [(node.written,)]
    body = _LAYOUTS[quoting.layout](found["body"])
    if mark := found.groupdict().get("mark"):  # only a backslash with this after it escapes
        body = re.sub(rf"(?s)\\(?:{mark}(.))?", lambda escape: "\\" + (escape[1] or "\\"), body)
    pieces: list[str | SyntaxNode | tuple[str]] = []
    for text, following in zip(body.split(_HOLE), [*holes, None], strict=False):
        parts = re.split(quoting.bare_holes, text) if quoting.bare_holes else [text]
        for number, part in enumerate(parts):
            pieces.append((part,) if number % 2 else _unescaped(part, quoting, node))
        if following:
            pieces.append(following)
    return pieces


def _extent(hole: SyntaxNode) -> tuple[int, int]:
    """Where a hole starts and ends. Some grammars leave its brackets outside its node."""
    before, after = hole.raw.prev_sibling, hole.raw.next_sibling
    if before and after and hole.beside(before).has_trait("hole_opening"):
        return before.start_byte, after.end_byte
    if hole.has_trait("unclosed_hole") and not hole.text.endswith(")"):
        return hole.raw.start_byte, hole.raw.end_byte + 1
    return hole.raw.start_byte, hole.raw.end_byte


def _unescaped(text: str, quoting: Quoting, node: SyntaxNode) -> str:
    for character in quoting.doubled:
        text = text.replace(2 * character, character)
    if not quoting.escapes or "\\" not in text:
        return text
    as_bytes = node.language.byte_escapes

    def meaning(escape: re.Match[str]) -> str:
        first = "0" if escape["octal"] else escape[0][1]
        if first not in quoting.escapes:
            return escape[0][1:] if quoting.drops_backslash else escape[0]
        if first == "\n":  # a space among the escapes: the next line's indentation goes too
            return "" if " " in quoting.escapes else escape["indent"]
        try:
            if escape["octal"] or escape["byte"]:
                number = int(escape["octal"], 8) if escape["octal"] else int(escape["byte"], 16)
                return chr(0xDC00 + number % 256 if as_bytes and number > 127 else number)
            if escape["points"]:
                return "".join(
                    chr(int(point, 16)) for point in escape["points"].strip("{}").split()
                )
            return unicodedata.lookup(escape["name"]) if escape["name"] else _letter(escape[0])
        except (KeyError, ValueError, OverflowError):
            return escape[0]

    text = re.sub(_ESCAPE % {**_DIGITS, **node.language.escape_digits}, meaning, text)
    if as_bytes and not re.search("[\ud800-\udc7f\udd00-\udfff]", text):
        return text.encode(errors="surrogateescape").decode(errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _letter(escape: str) -> str:
    return escape if escape[1] in "uUxN" else _LETTERS.get(escape[1], escape[1])


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _by_closing_line(body: str) -> str:
    """The lines between the quotes, less the indentation of the closing quote."""
    if "\n" not in body:
        return body
    _, *lines, closing = body.split("\n")
    return "\n".join(line[min(len(indentation(line)), len(closing)) :] for line in lines)


def unindented(text: str) -> list[str]:
    """The lines, less the indentation of the least indented one that is not blank."""
    lines = text.split("\n")
    least = min((len(indentation(line)) for line in lines if line.strip()), default=0)
    return [line[least:] for line in lines]


def strip_indent(text: str) -> str:
    """Java's rule: the last line counts even if it is blank, and trailing spaces go too."""
    return "\n".join(line.rstrip() for line in "\n".join(unindented(f"{text}."))[:-1].split("\n"))


_LAYOUTS: dict[str, Callable[[str], str]] = {
    "": lambda body: body,
    "closing line": _by_closing_line,
    "text block": lambda body: strip_indent(body.partition("\n")[2]),
    "squiggly": lambda body: "\n".join(unindented(body)),
}
