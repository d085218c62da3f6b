"""Numbers that count in ten thousands: "1億2,500万", "3만 5천", "三百二十亿"."""

from decimal import Decimal

from grader.matching.language import Language
from grader.matching.numerals import Amount, Read, read_digits
from grader.matching.tokens import Tokens
from grader.matching.units import read_unit

_MYRIAD = 10_000
_MOST_PARTS = 32


def read_myriads(tokens: Tokens, index: int, language: Language) -> Amount | None:
    """Returns the amount that starts at a token, in digits, in characters or in both."""
    if language.not_numbers.at(tokens, index) or language.not_numbers.before(tokens, index + 1):
        return None
    total = group = Decimal(0)  # the finished myriads, and what is gathered below the next
    largest, last, end = Decimal(1), Decimal("Infinity"), index
    for _ in range(_MOST_PARTS):
        count = _count(tokens, end, language)
        scale = _scale(tokens, count[1] if count else end, language)
        if end > index and not _goes_on(tokens, end, count, scale, language):
            break
        if not scale:
            if count and count[0] < last:
                group, end = group + count[0], count[1]
            break
        if scale[0] < _MYRIAD:
            group += (count[0] if count else 1) * scale[0]
        elif count or group or total:
            group += count[0] if count else 0
            if scale[0] > largest >= _MYRIAD:  # "一万亿"
                total, group = Decimal(0), total + group
            total, group = total + group * scale[0], Decimal(0)
        else:
            break
        largest, last, end = max(largest, scale[0]), scale[0], scale[1]
    if end == index or not (tokens.is_digits(index) or _is_a_number(tokens, index, end, language)):
        return None
    return Amount(total + group, end, largest if largest >= 1000 else Decimal(1))


def _count(tokens: Tokens, index: int, language: Language) -> Read | None:
    if tokens.is_digits(index):
        return read_digits(tokens, index, language)
    digits, end = "", index
    while end - index < 12:
        word = tokens.words[end]
        if word in language.named_numbers:
            digits += str(language.named_numbers[word])
        elif word in language.decimal_words and digits.isdecimal():
            if tokens.words[end + 1] not in language.named_numbers:
                break
            digits += "."
        else:
            break
        end += 1
    return (Decimal(digits), end) if digits else None


def _scale(tokens: Tokens, index: int, language: Language) -> Read | None:
    """Reads a scale, unless it opens a unit, as in "千克", or another word."""
    index = tokens.skip(index, language.links, 1)
    scale = language.scales.get(tokens.words[index])
    if not scale or language.not_numbers.at(tokens, index) or read_unit(tokens, index, language):
        return None
    return scale, index + 1


def _goes_on(
    tokens: Tokens, index: int, count: Read | None, scale: Read | None, language: Language
) -> bool:
    """Says whether more of the number follows. After a space, digits need a scale or a unit."""
    if tokens.joined(index):
        return True
    if not count or not tokens.is_digits(index):
        return False
    last = language.scales.get(tokens.words[index - 1], 0)
    if scale:
        return scale[0] < last
    unit = read_unit(tokens, count[1], language)
    return bool(language.counters.at(tokens, count[1]) or (unit and unit.codes[0].isupper()))


def _is_a_number(tokens: Tokens, first: int, end: int, language: Language) -> bool:
    """Says whether characters count something: one alone is more often part of a word or name."""
    if end > first + 1 or language.leading_units.before(tokens, first):
        return True
    return bool(language.counters.at(tokens, end) or read_unit(tokens, end, language))
