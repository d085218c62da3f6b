"""Names as people type them, and what they may have meant."""

import functools
import re
from collections.abc import Iterable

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
