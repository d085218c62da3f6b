"""Scales and months in a form that CLDR does not list: "milyonluk", "в марте", "وخمسة"."""

import re
from collections.abc import Collection
from itertools import takewhile

from grader.matching.mentions import is_year
from grader.matching.tokens import Tokens

_SHORTEST_SCALE = 5  # letters: a shorter one opens too many other words
_LONGEST_ENDING = 4
_MILLIONAIRE = "[aeiouáäéеиа]{1,2}[rр]|ير"  # the ending of "milyoner" or "miljonär"


def restore_listed_forms(tokens: Tokens) -> None:
    """Gives its listed form to a scale after digits and to a month before a year, and takes a
    joined "and" or "with" off a word of a figure.
    """
    words, language = tokens.words, tokens.language
    for index in filter(tokens.is_digits, range(tokens.count)):
        words[index + 1] = _scale(words[index + 1], language.scales)
        if language.inflects_months and is_year(words[index]):
            words[index - 1] = _month(words[index - 1], language.months)
    if language.clitics:
        known = {*language.scales, *language.months, *language.named_numbers}
        for index, word in enumerate(words):
            stems = map(word.removeprefix, ("", *language.clitics))
            words[index] = next(filter(known.__contains__, stems), word)


def _scale(word: str, scales: Collection[str]) -> str:
    shortest = max(_SHORTEST_SCALE, len(word) - _LONGEST_ENDING)
    for length in range(len(word), shortest - 1, -1):
        if word[:length] in scales and not re.match(_MILLIONAIRE, word[length:]):
            return word[:length]
    return word


def _month(word: str, months: Collection[str]) -> str:
    """Finds the month that differs from a word only in a vowel at its end, or in a short ending."""
    for month in months if word not in months else ():
        shared = sum(takewhile(bool, map(str.__eq__, word, month)))
        changes_vowel = shared == len(word) - 1 == len(month) - 1 >= 2 and month[-1] in "aeiаяй"
        if changes_vowel or shared >= max(5, len(month) - 3, len(word) - 3):
            return month
    return word
