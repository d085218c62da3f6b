"""Text for messages: counts and lists, escaping, redaction and near names."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator

from grader.core.errors import MustkeepError


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Writes "a, b and c", or "a, b and 7 more" where there are more than `most`."""
    parts = list(names)
    if most is not None and len(parts) > most:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def some(names: Iterable[str]) -> str:
    """Names the first few that differ."""
    return listed(dict.fromkeys(names), most=3)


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


# Servers that need no key get a placeholder such as "none"; hiding that would mangle prose.
_SHORTEST_SECRET = 8
# So would hiding the value of a header such as "X-Stage: production".
_PLAIN_HEADER = r"(?i)(?![\w-]*(key|token|secret|auth|pass|sig))[\w-]+ *: *([a-z]{1,15}+( +|$))+"


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        for part in _parts(secret):
            if len(part) >= _SHORTEST_SECRET:
                text = text.replace(part, "***")
    return text


def _parts(secret: str) -> Iterator[str]:
    """Of a header such as "Authorization: Bearer abc", a server may echo the last word alone."""
    yield secret
    for line in map(str.strip, secret.splitlines()):
        if not re.fullmatch(_PLAIN_HEADER, line):
            yield from re.sub(r"^[\w-]+ *:", "", line).split()[-1:]


_MOST_CANDIDATES = 2_000


@functools.lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """Gives one form for `mustKeep`, `must_keep`, `must-keep` and `Must Keep`."""
    return re.sub(r"(?<=[^\W_])[\s_-](?=[^\W_])", "", name.strip()).casefold()


def suggestion(name: str, known: Iterable[str]) -> str:
    """Writes "; did you mean 'x'?" to end a message, or nothing where no name is close."""
    meant = closest(name, known)
    return "" if meant is None else f"; did you mean '{meant}'?"


def closest(name: str, known: Iterable[str]) -> str | None:
    """Returns the known name that this one may be a misspelling of."""
    return next(iter(nearest(name, known, most=1, cutoff=0.7)), None)


def nearest(name: str, known: Iterable[str], most: int = 3, cutoff: float = 0) -> list[str]:
    """Lists the known names that are most like this one, the likest first."""
    import difflib

    by_fold = {
        fold(candidate): candidate
        for candidate in sorted(known)[:_MOST_CANDIDATES]
        if len(candidate) < 200
    }
    close = difflib.get_close_matches(fold(name[:200]), by_fold, n=most, cutoff=cutoff)
    return [by_fold[key] for key in close]


def require_known(name: str | None, known: Collection[str], lacking: str) -> None:
    """Refuses a chosen name that is not known. `lacking` is such as "there is no suite"."""
    if name is not None and name not in known:
        choices = listed(dict.fromkeys(known), most=10)
        hint = suggestion(name, known) or (choices and f"; choose from {choices}")
        raise MustkeepError(f"{lacking} '{name}'{hint}")
