"""Text cut into words, numerals and marks, and the look-up of phrases among them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable
from itertools import accumulate, compress, count
from typing import Any, Generic, TypeVar

from grader.core.verdicts import Span

T = TypeVar("T")

# These scripts go by the character: they have no spaces or, as Korean, join words to numbers.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Python counts superscripts and fractions as letters, and not the vowel signs of these scripts.
_LETTER = rf"[^\W\d_¹²³¼-¾⁰-⁹⅓-⅞{UNSPACED}]"
_VOWEL_SIGN = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0dff]"
_TOKEN = re.compile(
    rf"(\d+(?:[.,']\d+)*|{_LETTER}++(?:{_VOWEL_SIGN}++{_LETTER}*+)*+(?:'[tT]\b)?|[^ ])"
)
_ASCII_TOKEN = re.compile(r"([A-Za-z]++(?:'[tT]\b)?|[0-9]+(?:[.,'][0-9]+)*|[^ ])")  # twice as fast
_MARGIN = 12


class Tokens:
    """Holds tokens in parallel lists, padded so that a scanner may look past either end."""

    def __init__(self, text: str, token: re.Pattern[str] = _TOKEN) -> None:
        parts = (_ASCII_TOKEN if token is _TOKEN and text.isascii() else token).split(text)
        offsets = list(accumulate(map(len, parts)))
        self.text = text
        self.count = len(parts) // 2
        self.written: list[str] = parts[1::2] + [""] * _MARGIN
        self.words = list(map(str.lower, self.written))
        if "İ" in text:  # Python lowers it to an "i" and a second dot
            self.words = [word.replace("i\u0307", "i") for word in self.words]
        self.starts = offsets[:-1:2] + [len(text) + 1] * _MARGIN
        self.ends = offsets[1::2] + [len(text) + 2] * _MARGIN

    def places_of(self, words: Container[str]) -> list[int]:
        """Returns the tokens that are among these words, in order."""
        return list(compress(count(), map(words.__contains__, self.words)))

    def joined(self, index: int) -> bool:
        """Says whether no space parts this token from the one before."""
        return self.starts[index] == self.ends[index - 1]

    def is_digits(self, index: int) -> bool:
        return "0" <= self.words[index] < ":"  # a reading has no other digits

    def is_word(self, index: int) -> bool:
        return self.words[index][:1].isalpha()

    def is_capitalised(self, index: int) -> bool:
        return self.written[index][:1].isupper()

    def is_hyphen(self, index: int) -> bool:
        """Says whether a token is a dash with no space on either side."""
        return self.words[index] == "-" and self.joined(index) and self.joined(index + 1)

    def opens_line(self, index: int) -> bool:
        return self.words[index - 1] in ("", "\n")

    def skip(self, index: int, words: frozenset[str], most: int, step: int = 1) -> int:
        """Returns the first index from here whose token is not one of `words`."""
        for _ in range(most):
            if self.words[index] not in words:
                break
            index += step
        return index

    def span(self, first: int, end: int) -> Span:
        return self.starts[first], self.ends[end - 1]

    def between(self, first: int, end: int) -> str:
        return self.text[self.starts[first] : self.ends[end - 1]]

    def touched(self, span: Span) -> range:
        """Returns the tokens that a span of the text touches."""
        first = bisect_right(self.ends, span[0], hi=self.count)
        return range(first, max(first + 1, bisect_left(self.starts, span[1], hi=self.count)))


class Phrases(Generic[T]):
    """Looks up what phrases mean. A hyphen in the text may stand for a space."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self.openers: dict[Any, Any] = {}  # a trie of words; the key None holds the meaning
        for phrase, meaning in entries:
            node = self.openers
            for word in [phrase] if phrase.isascii() and phrase.isalpha() else cut(phrase):
                node = node.setdefault(word, {})
            node.setdefault(None, meaning)

    def at(self, tokens: Tokens, index: int) -> tuple[T, int] | None:
        """Returns the meaning and the end of the longest phrase that starts at a token."""
        words, found = tokens.words, None
        node = self.openers.get(words[index])
        while node:
            index += 1
            if None in node:
                found = node[None], index
            if words[index] == "-" and "-" not in node:
                index += 1
            node = node.get(words[index])
        return found

    def before(self, tokens: Tokens, end: int, longest: int = 4) -> tuple[T, int] | None:
        """Returns the meaning and the start of the longest phrase that ends just before a token."""
        if not self.openers:
            return None
        for first in range(max(0, end - longest), end):
            found = self.at(tokens, first)
            if found and found[1] == end:
                return found[0], first
        return None


def cut(phrase: str) -> list[str]:
    return _TOKEN.findall(phrase)


def token_pattern(words: Iterable[str]) -> re.Pattern[str]:
    """Returns a pattern that keeps each of these words whole, as "tháng 3" and "ล้าน" need."""
    long = sorted((word for word in words if len(cut(word)) > 1), key=len, reverse=True)
    if not long:
        return _TOKEN
    whole = "|".join(re.escape(word) + _end_of(word) for word in long)
    return re.compile(f"((?i:{whole})|{_TOKEN.pattern[1:]}")


def _end_of(word: str) -> str:
    if word[-1].isdecimal():
        return r"(?!\d)"
    return "" if is_unspaced(word[-1]) else r"(?![^\W\d])"


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{UNSPACED}]", word))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
