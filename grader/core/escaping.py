"""Text from a pull request or a model, made harmless for a terminal or a workflow's log."""

import re

# Control characters, marks that reorder what is shown, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LINE_BREAK = re.compile(r"\r\n?|[\x85\u2028\u2029]")

# The runner's comparison of strings may skip invisible characters. So they cannot hide a
# command from these patterns, and commands are broken with a real space.
_INVISIBLE = r"\xad\u034f\u180e\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff"
_BLANK = rf" \t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000{_INVISIBLE}"
_COMMAND = re.compile(rf"^[{_BLANK}]*:(?=[{_INVISIBLE}]*:)", re.MULTILINE)
_OLD_COMMAND = re.compile(rf"#[{_INVISIBLE}]*#[{_INVISIBLE}]*(?=\[)")


def printable(text: str) -> str:
    """Keep line feeds and tabs, and spell out what a screen would obey or could not show."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _LINE_BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, length: int) -> str:
    """Fits a text into `length` characters, of which the ellipsis is one."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def for_log(text: str) -> str:
    """Removes control characters and workflow commands from the text, and keeps its lines."""
    return _OLD_COMMAND.sub("## ", _COMMAND.sub(r"\g<0> ", printable(text)))
