"""Words as a rough measure of what two texts share."""

import re
import unicodedata
from collections.abc import Set
from functools import lru_cache

# Scripts without spaces, in which each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+"
_FILLERS = """a about also am an and are as at be been being but by d did do does for from had has
have having he her hers him his i in into is it its ll m me my of on or our re s she so such t than
that the their them then there these they this those to us ve was we were what when where which
while who whom whose with you your"""
FILLERS = frozenset(_FILLERS.split())
_FOREIGN = """auf avec che com con da dans das del della dem den der des di die du een ein eine el
en est et für het il ist la las le les los mit não nicht och para per por pour que se und un una
une uma von wird y zu"""
_FOREIGN_FILLERS = frozenset(_FOREIGN.split())
_LAST_LATIN = "\u024f"
_ENDINGS = ("ations", "ation", "ments", "ment", "ings", "ing", "ies", "ied", "ed", "es", "ly", "al")
_STEM_LETTERS = 6


def words(text: str) -> list[str]:
    """Returns the words and figures of a text, in lower case."""
    return re.findall(_WORD, unicodedata.normalize("NFKC", text).casefold())


def count_words(text: str) -> int:
    """Counts what stands between spaces, as an editor does, leaving out bullets and bare marks."""
    unnumbered = re.sub(r"(?m)^[ \t]*\d{1,2}[.)][ \t]", "", text)
    pieces = re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", unnumbered)
    return sum(piece[0].isalnum() or any(map(str.isalnum, piece)) for piece in pieces)


def stems(text: str) -> frozenset[str]:
    """Returns the words that carry a text's meaning, cut so that "agreed" and
    "agreement" are one.
    """
    return frozenset(stem(word) for word in words(text) if word not in FILLERS)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if word[0].isdigit():
        return word.replace(",", "")
    for ending in (*_ENDINGS, "s"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending)
            break
    return (word.rstrip("eyis") if len(word) > 3 else word)[:_STEM_LETTERS] or word


def share_found(sought: Set[str], source: Set[str]) -> float:
    """Returns the share of the sought words that the source has; 0 where none is sought."""
    return len(sought & source) / len(sought) if sought else 0.0


def looks_english(text: str) -> bool:
    """Takes a text for English unless it has mostly another script or another language's small
    words.
    """
    said = words(text[:2_000])
    if sum(word[0] > _LAST_LATIN for word in said) > len(said) / 2:
        return False
    foreign = sum(word in _FOREIGN_FILLERS for word in said)
    return foreign < 2 or foreign <= sum(word in FILLERS for word in said)
