"""Writes GitHub's Markdown so that text stays text and ordinary words stay as they are."""

import re
from collections.abc import Iterable, Iterator, Sequence

from grader.core.text import for_log, one_line, printable, shorten

# GitHub finds mentions, references and links after parsing, so a backslash does not stop them.
# This invisible character does.
JOINER = "\u2060"

_MAX_NAME = 150
_MAX_TEXT = 2_000

_LINK_TRIGGER = re.compile(
    r"@(?=\S) | \#(?=\d) | GH-(?=\d) | :(?=//) | www(?=\.) | :(?=[a-z][\w+-]*:)",
    re.IGNORECASE | re.VERBOSE,
)
_PUNCTUATION = re.compile(
    r"[\\`*\[\]|~] | (?<![^\W_])_ | _(?![^\W_]) | &(?=\#?\w+;)",  # snake_case is no emphasis
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>=]|[-+](?![\w$€£])))")
_COMMIT = re.compile(r"(?<![\w\\-])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,64}(?![\w-])")
_MATHS_END = re.compile(r"\$(?!\d)")
_URL = re.compile(r"https?://\S*[\w/]")
_QUOTED_NAME = re.compile(r"(?<!`)`([^`\s](?:[^`]*[^`\s])?)`(?!`)")


def text(value: str, length: int = _MAX_TEXT) -> str:
    """Escapes a text as one line that is safe in a paragraph, a list item or a table cell."""
    return _BLOCK_START.sub(r"\g<0>\\", _inline(_flatten(value, length)))


def name(value: str) -> str:
    return text(value, _MAX_NAME)


def prose(value: str) -> str:
    """Escapes a message and sets its `quoted names` as code. It is not safe in a table cell."""
    flat = _flatten(value, _MAX_TEXT)
    # As code, an endpoint in an error can be copied, which it cannot with a joiner in it.
    parts = split_names(flat if "`" in flat else _URL.sub(r"`\g<0>`", flat))
    line = "".join(
        f"`{verbatim(part)}`" if index % 2 else _inline(part) for index, part in enumerate(parts)
    )
    return _BLOCK_START.sub(r"\g<0>\\", line)


def split_names(message: str) -> list[str]:
    """Splits a message into words and `quoted names` in turn, unless it has a stray backtick."""
    parts = _QUOTED_NAME.split(message)
    return [message] if any("`" in part for part in parts) else parts


def fence(value: str, language: str = "") -> str:
    body = verbatim(value).rstrip("\n")
    longest = max(map(len, re.findall("`+", body)), default=0)
    ticks = "`" * max(3, longest + 1)
    return f"{ticks}{language}\n{body}\n{ticks}"


def verbatim(value: str) -> str:
    """Keeps a text as it is for a code block, but defuses commands and comment markers."""
    # Parsers stop counting a fence's length at some point, so no run may be very long.
    return for_log(value).replace("<!--", f"<{JOINER}!--").replace("`" * 50, "`" * 50 + JOINER)


def lines(value: str) -> str:
    """Escapes a text of several lines so that it stays within one paragraph."""
    kept = printable(shorten(value, _MAX_TEXT)).split("\n")
    return "<br>".join(text(line) for line in kept if line.strip())


def table(headers: Sequence[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """Draws rows of escaped cells one at a time. The first comes with the header."""
    # No padding: one long cell would widen every row, and a comment's size is limited.
    header = f"| {' | '.join(headers)} |\n{'|---' * len(headers)}|\n"
    for number, cells in enumerate(rows):
        yield f"{'' if number else header}| {' | '.join(cells)} |"


def folded(title: str, body: str) -> str:
    """Puts Markdown into a fold, if there is a title for one."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if title else body


def _flatten(value: str, length: int) -> str:
    return for_log(shorten(one_line(value), length))


def _inline(line: str) -> str:
    line = _LINK_TRIGGER.sub(rf"\g<0>{JOINER}", line)
    line = _PUNCTUATION.sub(r"\\\g<0>", line).replace("<", "&lt;")
    if line.count("$") > 1:
        line = _MATHS_END.sub("<span>$</span>", line)
    return _COMMIT.sub(r"<code>\g<0></code>", line)
