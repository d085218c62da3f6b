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
            opens_word = tokens.is_digits(index) and tokens.is_word(end)  # "100万一年", "3만이"
            if count and count[0] < last and not opens_word:
                group, end = group + count[0] * _place(tokens, end, last, language), count[1]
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


def _place(tokens: Tokens, index: int, last: Decimal, language: Language) -> Decimal:
    """Returns what a last digit counts: in Chinese, "3万5" is short for "3万5千"."""
    word = tokens.words[index]
    is_one_digit = len(word) == 1 and tokens.words[index + 1] not in language.named_numbers
    is_short = language.drops_last_scale and is_one_digit and last.is_finite()
    return last / 10 if is_short else Decimal(1)


def _count(tokens: Tokens, index: int, language: Language) -> Read | None:
    if tokens.is_digits(index):
        return read_digits(tokens, index, language)
    if language.syllable_numerals:
        digit = language.named_numbers.get(tokens.words[index])
        is_scaled = tokens.joined(index + 1) and tokens.words[index + 1] in language.scales
        is_last = not tokens.joined(index + 1) and _is_counted(tokens, index + 1, language)
        return (digit, index + 1) if digit and (is_scaled or is_last) else None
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
    if not scale or read_unit(tokens, index, language):
        return None
    is_amount = tokens.is_digits(index - 1) and tokens.joined(index)  # so "5万一个" has no "万一"
    is_amount = is_amount and tokens.words[index + 1] in language.named_numbers
    if not is_amount and language.not_numbers.at(tokens, index):
        return None
    return scale, index + 1


def _goes_on(
    tokens: Tokens, index: int, count: Read | None, scale: Read | None, language: Language
) -> bool:
    """Says whether more of the number follows. After a space, digits need a scale or a unit."""
    if tokens.joined(index):
        return True
    if not count or not (scale or tokens.is_digits(index)):
        return False
    last = language.scales.get(tokens.words[index - 1], 0)
    if scale:
        return scale[0] < last
    unit = read_unit(tokens, count[1], language)
    return bool(language.counters.at(tokens, count[1]) or (unit and unit.codes[0].isupper()))


def _is_a_number(tokens: Tokens, first: int, end: int, language: Language) -> bool:
    """Says whether characters count something: one alone is more often part of a word or name."""
    if language.syllable_numerals:
        return _is_a_spelled_number(tokens, first, end, language)
    if end > first + 1 or language.leading_units.before(tokens, first):
        return True
    return _is_counted(tokens, end, language)


def _is_a_spelled_number(tokens: Tokens, first: int, end: int, language: Language) -> bool:
    """Tells Korean numerals from the words that have their syllables: "오만 원", not "오만한"."""
    if tokens.joined(first) and tokens.is_word(first - 1):
        return False
    if end > first + 2 or (end > first + 1 and not tokens.words[end]):
        return True
    unit = read_unit(tokens, end, language)
    counter = (unit.codes, unit.end) if unit else language.counters.at(tokens, end)
    if not counter or tokens.joined(end) or tokens.words[first - 1] in language.vague:
        return False
    if tokens.words[end - 1] not in language.scales and end == first + 1:
        return counter[0] == ("%",)  # "이 회사" is "this company"
    after = counter[1]
    goes_on = tokens.joined(after) and tokens.is_word(after)
    return not goes_on or tokens.words[after] in language.noun_endings


def _is_counted(tokens: Tokens, end: int, language: Language) -> bool:
    return bool(language.counters.at(tokens, end) or read_unit(tokens, end, language))
