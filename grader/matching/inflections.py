"""Scales and months in a case that CLDR does not list: "milyonluk", "в марте"."""

import re
from collections.abc import Collection
from itertools import takewhile

from grader.matching.mentions import is_year
from grader.matching.tokens import Tokens

_SHORTEST_SCALE = 5  # letters: a shorter one opens too many other words
_LONGEST_ENDING = 4
_MILLIONAIRE = re.compile("[aeiouáäéеиа]{1,2}[rр]|ير")  # the ending of "milyoner" or "miljonär"


def restore_listed_forms(tokens: Tokens, scales: Collection[str], months: Collection[str]) -> None:
    """Gives its listed form to a scale after digits, and to a month before a year."""
    words = tokens.words
    for index in filter(tokens.is_digits, range(tokens.count)):
        if words[index + 1] not in scales:
            words[index + 1] = _scale(words[index + 1], scales)
        if is_year(words[index]) and words[index - 1] not in months:
            words[index - 1] = _month(words[index - 1], months)


def drop_clitics(tokens: Tokens, clitics: tuple[str, ...], known: Collection[str]) -> None:
    """Takes a joined "and" or "with" off a known word, as Arabic needs for "وخمسة"."""
    for index, word in enumerate(tokens.words):
        if word.startswith(clitics) and word not in known:
            stems = (word.removeprefix(clitic) for clitic in clitics)
            tokens.words[index] = next((stem for stem in stems if stem in known), word)


def _scale(word: str, scales: Collection[str]) -> str:
    shortest = max(_SHORTEST_SCALE, len(word) - _LONGEST_ENDING)
    for length in range(len(word) - 1, shortest - 1, -1):
        if word[:length] in scales and not _MILLIONAIRE.match(word, length):
            return word[:length]
    return word


def _month(word: str, months: Collection[str]) -> str:
    """Finds the month that differs from a word only in a vowel at its end, or in a short ending."""
    for month in months:
        shared = sum(takewhile(bool, map(str.__eq__, word, month)))
        changes_vowel = shared == len(word) - 1 == len(month) - 1 >= 2 and month[-1] in "aeiаяй"
        changes_ending = shared >= max(5, len(month) - 3, len(word) - 3)
        if changes_vowel or changes_ending:
            return month
    return word
