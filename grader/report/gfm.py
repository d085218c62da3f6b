"""GitHub's Markdown, built so that text stays text and ordinary words stay as they are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from grader.core.escaping import for_log, one_line, printable, shorten
from grader.report.phrases import split_names

# GitHub finds mentions, references and links after parsing, so a backslash does not stop them.
# This invisible character does.
JOINER = "\u2060"

_MAX_NAME = 150
_MAX_TEXT = 2_000
_ROWS_AT_ONCE = 250

_LINK_TRIGGER = re.compile(
    r"@(?=\S) | \#(?=\d) | GH-(?=\d) | :(?=//) | www(?=\.) | :(?=[a-z][\w+-]*:)",
    re.IGNORECASE | re.VERBOSE,
)
_PUNCTUATION = re.compile(
    r"[\\`*\[\]|~] | (?<![^\W_])_ | _(?![^\W_]) | &(?=\#?\w+;)",  # snake_case is no emphasis
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>=]|[-+](?![\w$€£])))")
_COMMIT = re.compile(r"(?<![\w\\-])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}(?![\w-])")
_MATHS_END = re.compile(r"\$(?!\d)")
_URL = re.compile(r"https?://\S*[\w/]")
_BACKTICKS = re.compile(r"`+")


def text(value: str, length: int = _MAX_TEXT) -> str:
    """One line that is safe in a paragraph, a list item or a table cell."""
    return _BLOCK_START.sub(r"\g<0>\\", _inline(_flatten(value, length)))


def name(value: str) -> str:
    return text(value, _MAX_NAME)


def prose(value: str) -> str:
    """A message, whose `quoted names` are set as code. Not for table cells."""
    flat = _flatten(value, _MAX_TEXT)
    # As code, an endpoint in an error can be copied, which it cannot with a joiner in it.
    parts = split_names(flat if "`" in flat else _URL.sub(r"`\g<0>`", flat))
    line = "".join(_span(part) if i % 2 else _inline(part) for i, part in enumerate(parts))
    return _BLOCK_START.sub(r"\g<0>\\", line)


def code(value: str) -> str:
    """A name set as code. Not for table cells."""
    line = _flatten(value, _MAX_NAME)
    return f"<code>{_inline(line)}</code>" if "`" in line or not line else _span(line)


def fence(value: str, language: str = "") -> str:
    body = verbatim(value).rstrip("\n")
    longest = max(map(len, _BACKTICKS.findall(body)), default=0)
    ticks = "`" * max(3, longest + 1)
    return f"{ticks}{language}\n{body}\n{ticks}"


def verbatim(value: str) -> str:
    """What code shows of a text: all of it as it is, but for commands and comment markers."""
    # Parsers stop counting a fence's length at some point, so no run may be very long.
    return for_log(value).replace("<!--", f"<{JOINER}!--").replace("`" * 50, "`" * 50 + JOINER)


def lines(value: str) -> str:
    """A text of several lines, kept within one paragraph."""
    kept = printable(shorten(value, _MAX_TEXT)).split("\n")
    return "<br>".join(text(line) for line in kept if line.strip())


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Each row as it is asked for, the first under the header. Cells are already escaped."""
    remaining = iter(rows)
    first = True
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        from tabulate import tabulate

        # No padding: one long cell would widen every row, and a comment's size is limited.
        drawn = tabulate(batch, headers, "github", disable_numparse=True, stralign=None).split("\n")
        if first:
            drawn[2] = "\n".join([drawn[0], "|---" * len(headers) + "|", drawn[2]])
        first = False
        yield from drawn[2:]


def _flatten(value: str, length: int) -> str:
    return for_log(shorten(one_line(value), length))


def _span(line: str) -> str:
    return f"`{verbatim(line)}`"


def _inline(line: str) -> str:
    line = _LINK_TRIGGER.sub(rf"\g<0>{JOINER}", line)
    line = _PUNCTUATION.sub(r"\\\g<0>", line).replace("<", "&lt;")
    if line.count("$") > 1:
        line = _MATHS_END.sub("<span>$</span>", line)
    return _COMMIT.sub(r"<code>\g<0></code>", line)
