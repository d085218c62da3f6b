"""Text cut into words, numerals and marks, and the look-up of phrases among them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, compress, count
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from grader.core.verdicts import Span
from grader.matching.reading import sentence_ends

if TYPE_CHECKING:
    from grader.matching.language import Language

T = TypeVar("T")

# These scripts go by the character: they have no spaces or, as Korean, join words to numbers.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Python counts superscripts and fractions as letters, and not the vowel signs of these scripts.
_LETTER = rf"[^\W\d_¹²³¼-¾⁰-⁹⅓-⅞{UNSPACED}]"
_VOWEL_SIGN = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0dff]"
_WORD = rf"{_LETTER}++(?:{_VOWEL_SIGN}++{_LETTER}*+)*+"
# For a text with no other script, this is twice as fast, and far quicker to compile.
_LATIN_WORD = "[A-Za-zªµºμÀ-ÖØ-öø-ɏ]++"
_OTHER_SCRIPT = re.compile(r"[^\W\x00-ɏμ]|[\u0300-\u036f]")
_MARGIN = 12


def _split(text: str, whole: str = "") -> list[str]:
    """Returns gaps and tokens by turns."""
    word = _WORD if not text.isascii() and _OTHER_SCRIPT.search(text) else _LATIN_WORD
    return re.split(rf"({whole}{word}(?:'[tT]\b)?|\d+(?:[.,']\d+)*|[^ ])", text)


def cut(phrase: str) -> list[str]:
    is_token = len(phrase) == 1 or (phrase.isascii() and phrase.isalpha())
    return [phrase] if is_token else _split(phrase)[1::2]


class Tokens:
    """A text's tokens in parallel lists, padded so that a scanner may look past either end."""

    def __init__(self, text: str, language: "Language") -> None:
        parts = _split(text, language.whole_words)
        offsets = list(accumulate(map(len, parts)))
        self.text, self.language = text, language
        self.count = len(parts) // 2
        self.written = parts[1::2] + [""] * _MARGIN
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

    def skip(self, index: int, words: Container[str], most: int = 1, step: int = 1) -> int:
        """Returns the first index from here whose token is not one of `words`."""
        for _ in range(most):
            if self.words[index] not in words:
                break
            index += step
        return index

    def match(self, pattern: re.Pattern[str], index: int) -> re.Match[str] | None:
        """Matches the text as it is written, from the start of a token."""
        return pattern.match(self.text, self.starts[index])

    def find_all(self, pattern: str) -> list[range]:
        """Returns the tokens of each match in the text."""
        return [self.touched(found.span()) for found in re.finditer(pattern, self.text)]

    def span(self, first: int, end: int) -> Span:
        return self.starts[first], self.ends[end - 1]

    def between(self, first: int, end: int) -> str:
        return self.text[self.starts[first] : self.ends[end - 1]]

    def touched(self, span: Span) -> range:
        """Returns the tokens that a span of the text touches."""
        first = bisect_right(self.ends, span[0], hi=self.count)
        return range(first, max(first + 1, self.after(span[1])))

    def after(self, offset: int) -> int:
        """Returns the first token that starts at or after an offset."""
        return bisect_left(self.starts, offset, hi=self.count)

    @cached_property
    def sentence_starts(self) -> list[int]:
        """The first token of each sentence, and the end of the last."""
        return [0, *map(self.after, sentence_ends(self.text)), self.count + 1]

    def sentence(self, index: int) -> range:
        """Returns the tokens of the sentence that holds this one."""
        place = bisect_right(self.sentence_starts, index)
        return range(*self.sentence_starts[place - 1 : place + 1])


class Phrases(Generic[T]):
    """Phrases with their meanings. A hyphen in the text may stand for a space."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self.openers: dict[Any, Any] = {}  # a trie of words; the key None holds the meaning
        for phrase, meaning in entries:
            node = self.openers
            for word in cut(phrase):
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

    def find_all(self, tokens: Tokens) -> Iterator[tuple[T, int, int]]:
        """Yields the meaning, the start and the end of each phrase in a text."""
        done = 0
        for index in tokens.places_of(self.openers):
            if index >= done and (found := self.at(tokens, index)):
                meaning, done = found
                yield meaning, index, done

    def before(self, tokens: Tokens, end: int, longest: int = 4) -> tuple[T, int] | None:
        """Returns the meaning and the start of the longest phrase that ends just before a token."""
        for first in range(max(0, end - longest), end) if self.openers else ():
            found = self.at(tokens, first)
            if found and found[1] == end:
                return found[0], first
        return None


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{UNSPACED}]", word))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
