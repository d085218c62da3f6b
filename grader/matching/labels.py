"""Digits that name something and count nothing: "B2B", "10-K", a list's "1.", "09:30"."""

import re

from grader.matching.clock import read_clock
from grader.matching.tokens import Tokens

_CITATION = r"""(?xi)(?=[\[(【<^\ue200])(?:
      【[^【】\n]{0,40}†[^【】\n]{0,200}】 | 【\d{1,3}】 | \ue200[^\ue201\n]{1,200}\ue201
    | \[\^?(?:\d{1,3}|\d\d?(?:[ ]?[-,;:][ ]?\^?\d\d?){1,20})\] | \[\^[\w-]{1,40}\]
    | (?<!\d)\^\d{1,3}\^ | \[oaicite:\d+\](?:\{index=\d+\})?
    | [\[(][^\[\]()\n]{1,60},[ ]pp?\.[ ]?\d[-\d]{0,9}[\])]
    | <sup>[^<\n]{1,40}</sup>
    )"""
_BRACKETED = r"[\[(【][^\[\]()【】\n\d]{0,30}\d[^\[\]()【】\n]{0,50}[\])】]"
_OPENING = re.compile(r"[\[(【<^\ue200]")
_IN_REFERENCE = frozenset(".,:;#_-)]】")
_UNIT_LETTERS = "XCFVWL"  # times, degrees, volts, watts, litres
_MARKER = re.compile(r"\d\d? ?(?:\)|\.(?!\d))(?! ?(?:\n|$))")  # "1." or "1)"
_INLINE_MARKER = re.compile(r"(?<=[ (])\d\)")


def citations(tokens: Tokens) -> set[int]:
    """Returns the tokens of marks such as "[2, 5]", "【6:1†source】" and "(p. 12)"."""
    if not _OPENING.search(tokens.text):
        return set()
    bracketed = (place for place in tokens.find_all(_BRACKETED) if _is_reference(tokens, place))
    return set().union(*tokens.find_all(_CITATION), *bracketed)


def _is_reference(tokens: Tokens, place: range) -> bool:
    """Says whether brackets hold only places in a source. "(12 pages)" is a count."""
    language, index, is_named = tokens.language, place.start + 1, False
    small = _IN_REFERENCE | language.reference_links | language.conjunctions
    while index < place.stop:
        if (name := language.references.at(tokens, index)) and not tokens.is_digits(index - 1):
            index, is_named = name[1], True
        elif tokens.is_digits(index) or tokens.words[index] in small:
            index += 1
        else:
            return False
    return is_named


def label_end(tokens: Tokens, index: int, earliest: int) -> int | None:
    """Finds where the label ends that these digits are part of. It starts from `earliest` on."""
    if name := tokens.language.names.at(tokens, index) or read_clock(tokens, index):
        return name[1]
    if (
        _ends_name(tokens, index, earliest)
        or _opens_name(tokens, index)
        or _is_marker(tokens, index)
    ):
        return index + 1
    return None


def _ends_name(tokens: Tokens, index: int, earliest: int) -> bool:
    """Says whether the digits end a name, as in "A320" and "COVID-19"."""
    hyphenated = tokens.is_hyphen(index - 1)
    before = index - 1 - hyphenated
    word = tokens.words[before]
    if not tokens.joined(index) or before < earliest or word in tokens.language.number_prefixes:
        return False
    # A script without capitals puts no space before a number.
    is_name = tokens.is_capitalised(before) if hyphenated else word.islower() or word == "_"
    return is_name or word in tokens.language.rank_prefixes


def _opens_name(tokens: Tokens, index: int) -> bool:
    """Says whether the digits open a name, as in "5G" and "10-K"."""
    language, hyphenated = tokens.language, tokens.is_hyphen(index + 1)
    after = index + 1 + hyphenated
    letter = tokens.written[after]
    if len(letter) != 1 or not letter.isupper() or not tokens.joined(after):
        return False
    if hyphenated or (tokens.joined(after + 1) and tokens.is_digits(after + 1)):
        return True
    is_money = language.symbols.at(tokens, after) or language.symbols.at(tokens, after + 1)
    is_scale = letter.lower() in language.scale_letters and letter != "G"
    return not (is_money or is_scale or letter in _UNIT_LETTERS)


def _is_marker(tokens: Tokens, index: int) -> bool:
    """Says whether the digits number a list's item."""
    if not tokens.match(_MARKER, index):
        return False
    if tokens.match(_INLINE_MARKER, index):
        near = tokens.text[max(0, tokens.starts[index] - 1000) : tokens.starts[index] + 1000]
        if re.search(r"\b1\) ", near) and re.search(r"\b2\) ", near):
            return True
    return tokens.words[tokens.skip(index - 1, ("#", "(", ">"), 6, step=-1)] in ("", "\n")
