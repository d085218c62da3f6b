"""Digits that name something and count nothing: "B2B", "10-K", a list's "1.", "09:30"."""

import re

from grader.matching.clock import read_clock
from grader.matching.language import Language
from grader.matching.tokens import Tokens

_CITATION = re.compile(
    r"""(?=[\[(【<^\ue200])(?:
      【[^【】\n]{0,40}†[^【】\n]{0,200}】 | 【\d{1,3}】 | \ue200[^\ue201\n]{1,200}\ue201
    | \[\^?(?:\d{1,3}|\d\d?(?:[ ]?[-,;:][ ]?\^?\d\d?){1,20})\] | \[\^[\w-]{1,40}\]
    | (?<!\d)\^\d{1,3}\^ | \[oaicite:\d+\](?:\{index=\d+\})?
    | [\[(][^\[\]()\n]{1,60},[ ]pp?\.[ ]?\d[-\d]{0,9}[\])]
    | <sup>[^<\n]{1,40}</sup>
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_BRACKETED = re.compile(r"[\[(【][^\[\]()【】\n\d]{0,30}\d[^\[\]()【】\n]{0,50}[\])】]")
_OPENING = re.compile(r"[\[(【<^\ue200]")
_IN_REFERENCE = frozenset(".,:;#_-)]】")
_BEFORE_MARKER = frozenset("#(>")
_UNIT_LETTERS = "XCFVWL"  # times, degrees, volts, watts, litres


def citations(tokens: Tokens, language: Language) -> set[int]:
    """Returns the tokens of marks such as "[2, 5]", "【6:1†source】" and "(p. 12)"."""
    if not _OPENING.search(tokens.text):
        return set()
    marks = [tokens.touched(mark.span()) for mark in _CITATION.finditer(tokens.text)]
    bracketed = (tokens.touched(each.span()) for each in _BRACKETED.finditer(tokens.text))
    marks += (place for place in bracketed if _is_reference(tokens, place, language))
    return {index for mark in marks for index in mark}


def _is_reference(tokens: Tokens, place: range, language: Language) -> bool:
    """Says whether brackets hold only places in a source. "(12 pages)" is a count."""
    index, is_named = place.start + 1, False
    while index < place.stop:
        word = tokens.words[index]
        if (name := language.references.at(tokens, index)) and not tokens.is_digits(index - 1):
            index, is_named = name[1], True
            continue
        is_link = word in language.reference_links or word in language.conjunctions
        if not (is_link or tokens.is_digits(index) or word in _IN_REFERENCE):
            return False
        index += 1
    return is_named


def label_end(tokens: Tokens, index: int, earliest: int, language: Language) -> int | None:
    """Finds where the label ends that these digits are part of. It cannot start before
    `earliest`.
    """
    if name := language.names.at(tokens, index):
        return name[1]
    if clock := read_clock(tokens, index, language):
        return clock.end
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
    if word in language.rank_prefixes:
        return True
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
    """Says whether the digits number a list's item."""
    words = tokens.words
    before, after = words[index - 1], words[index + 1]
    if len(words[index]) > 2 or after not in (".", ")"):
        return False
    if after == ")" and len(words[index]) == 1 and (before == "(" or not tokens.joined(index)):
        near = tokens.text[max(0, tokens.starts[index] - 1000) : tokens.starts[index] + 1000]
        if re.search(r"\b1\) ", near) and re.search(r"\b2\) ", near):
            return True
    first = tokens.skip(index - 1, _BEFORE_MARKER, 6, step=-1) + 1
    return tokens.opens_line(first) and words[index + 2] not in ("", "\n")
