"""Digits that name something and count nothing: "B2B", "10-K", a list's "1.", "09:30"."""

import re

from grader.matching.language import Language
from grader.matching.tokens import Tokens

_CLOCK = re.compile(r"[0-2]?\d(?::[0-5]\d){1,2}(?![\d,])")
_BEFORE_MARKER = frozenset("#(>")
_UNIT_LETTERS = "XCFVWL"  # times, degrees, volts, watts, litres


def label_end(tokens: Tokens, index: int, earliest: int, language: Language) -> int | None:
    """Finds where the label ends that these digits are part of. It cannot start before
    `earliest`.
    """
    if name := language.names.at(tokens, index):
        return name[1]
    if tokens.words[index + 1] == ":" and (
        clock := _CLOCK.match(tokens.text, tokens.starts[index])
    ):
        return tokens.touched(clock.span()).stop
    if _ends_name(tokens, index, earliest, language) or _opens_name(tokens, index, language):
        return index + 1
    return index + 1 if _is_marker(tokens, index) else None


def _ends_name(tokens: Tokens, index: int, earliest: int, language: Language) -> bool:
    """Says whether the digits end a name, as in "A320" and "COVID-19"."""
    if not tokens.joined(index):
        return False
    hyphenated = tokens.is_hyphen(index - 1)
    before = index - 1 - hyphenated
    word = tokens.words[before]
    if before < earliest or word in language.number_prefixes:
        return False
    has_case = word != word.upper()  # scripts without it put no space before a number
    return tokens.is_capitalised(before) if hyphenated else has_case or word == "_"


def _opens_name(tokens: Tokens, index: int, language: Language) -> bool:
    """Says whether the digits open a name, as in "5G" and "10-K"."""
    hyphenated = tokens.is_hyphen(index + 1)
    after = index + 1 + hyphenated
    letter = tokens.written[after]
    if len(letter) != 1 or not letter.isupper() or not tokens.joined(after):
        return False
    if hyphenated or (tokens.joined(after + 1) and tokens.is_digits(after + 1)):
        return True
    if language.symbols.at(tokens, after) or language.symbols.at(tokens, after + 1):
        return False
    is_scale = letter.lower() in language.scale_letters and letter != "G"
    return not is_scale and letter not in _UNIT_LETTERS


def _is_marker(tokens: Tokens, index: int) -> bool:
    """Says whether the digits number a list's item or a footnote."""
    words = tokens.words
    before, after = words[index - 1], words[index + 1]
    if len(words[index]) > 2 or after not in (".", ")", "]"):
        return False
    if (before, after) == ("[", "]"):
        return True
    if (before, after) == ("(", ")"):
        near = tokens.text[max(0, tokens.starts[index] - 300) : tokens.starts[index] + 300]
        if "(1) " in near and "(2) " in near:
            return True
    first = tokens.skip(index - 1, _BEFORE_MARKER, 6, step=-1) + 1
    return after != "]" and tokens.opens_line(first) and words[index + 2] not in ("", "\n")
