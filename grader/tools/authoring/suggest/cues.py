"""The words that show a document's language, its weighty sentences and what a value is."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from grader.matching.language import load_language
from grader.matching.vocabulary import words
from grader.tools.authoring.wording import small_words

_SCRIPTS = {
    "ja": "[\u3040-\u30ff]",
    "ko": "[\uac00-\ud7af]",
    "zh": "[\u4e00-\u9fff]",
    "uk": "[іїєґ]",
    "ru": "[\u0400-\u04ff]",
    "el": "[\u0370-\u03ff]",
    "ar": "[\u0600-\u06ff]",
    "he": "[\u0590-\u05ff]",
    "hi": "[\u0900-\u097f]",
    "th": "[\u0e00-\u0e7f]",
}
# Languages with no word list, which must not be taken for a neighbour that has one.
_OTHER_SMALL_WORDS = {
    "it": "il lo la le gli di del della dei che è e per con non un una nel nella sono ha da al in",
    "nl": "de het een van en in is dat op te voor met niet zijn aan wordt door bij ook naar zal",
    "pt": "o a os as de do da dos das que e em no na um uma para com não por ao foi é será pela",
    "sv": "och att det som en ett på är av för med till den har inte om i ska från",
    "pl": "i w na z do się nie że jest to o od po przez dla oraz który roku",
}
_SAMPLE_CHARS = 5_000


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))


def detect_language(text: str) -> str | None:
    """Guesses the language, or returns None where the text is too short or too strange to tell."""
    sample = text[:_SAMPLE_CHARS].lower()
    letters = [letter for letter in sample if letter.isalpha()]
    if sum(letter > "\u036f" for letter in letters) > len(letters) / 2:
        return next((code for code, marks in _SCRIPTS.items() if re.search(marks, sample)), None)
    lists = {code: small_words(load_language(code)) for code in _file()}
    lists |= {code: frozenset(listed.split()) for code, listed in _OTHER_SMALL_WORDS.items()}
    said = words(sample)
    counts = {code: sum(word in listed for word in said) for code, listed in lists.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= 2 else None


class Cues:
    """Looks up a language's cue words, and falls back on the English ones."""

    def __init__(self, language: str) -> None:
        self._entries: dict[str, Any] = _file()["en"] | _file().get(
            load_language(language).code, {}
        )

    def word(self, name: str) -> str:
        return str(self._entries[name])

    def holds(self, name: str, text: str) -> bool:
        return _at_word_start(self._entries[name]).search(text) is not None

    def is_one_of(self, name: str, word: str) -> bool:
        return _at_word_start(self._entries[name]).fullmatch(word) is not None

    def ends_with(self, name: str, text: str) -> bool:
        return _at_word_start(rf"(?:{self._entries[name]})\s*$").search(text) is not None

    def labels(self, table: str, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        """Yields each label that a word of the text suggests, with that word."""
        for label, pattern in self._entries[table].items():
            yield from ((label, found) for found in _at_word_start(pattern).finditer(text))

    def inventions(self, document: str) -> Iterator[tuple[str, str]]:
        """Yields labels and patterns to forbid, the most fitting first."""
        for entry in self._entries["forbidden"]:
            fits = _at_word_start(entry.get("about", "")).search(document)
            if fits and not _at_word_start(entry.get("unless", "(?!)")).search(document):
                yield entry["label"], entry["pattern"]
        yield "unfilled placeholder", r"\{\{\s*\w+\s*\}\}|\[insert\b"
        yield "special token", r"<\|\w+\|>"


@cache
def _at_word_start(pattern: str) -> re.Pattern[str]:
    joined = re.sub(r"\n *", "", pattern)
    return re.compile(rf"\b(?:{joined})", re.IGNORECASE)
