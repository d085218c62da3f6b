"""Numbers that count in ten thousands: "1億2,500万", "3만 5천", "三百二十亿"."""

from decimal import Decimal

from grader.matching.mentions import ONE
from grader.matching.numerals import Amount, Read, Terms, read_digits, with_scale
from grader.matching.tokens import Tokens
from grader.matching.units import is_money, read_unit, unit_codes

_MYRIAD = 10_000
_MOST_PARTS = 32


def read_myriads(tokens: Tokens, index: int) -> Amount | None:
    """Returns the amount that starts at a token, in digits, in characters or in both."""
    language = tokens.language
    if language.not_numbers.at(tokens, index) or language.not_numbers.before(tokens, index + 1):
        return None
    terms: Terms = {}
    end = index
    for _ in range(_MOST_PARTS):
        count, after = _count(tokens, end) or (Decimal(0), end)
        scale = _scale(tokens, after)
        # After a space, a number goes on only with a smaller scale, or with digits that count.
        if terms and not tokens.joined(end):
            is_counted = language.counters.at(tokens, after) or is_money(
                unit_codes(tokens, after), language
            )
            if not count or not (scale[0] < min(terms) if scale else is_counted):
                break
        if not scale:
            opens_word = tokens.is_digits(index) and tokens.is_word(end)  # "100万一年", "3만이"
            if opens_word or (terms and count >= min(terms)):
                break
            if terms and language.drops_last_scale and len(tokens.between(end, after)) == 1:
                count *= min(terms) / 10  # "3万5" is short for "3万5千"
            terms[ONE], end = count, after
            break
        if scale[0] >= _MYRIAD and not (count or terms):
            break
        terms, end = with_scale(terms, count, scale[0]), scale[1]
    if end == index or not (tokens.is_digits(index) or _is_a_number(tokens, index, end)):
        return None
    return Decimal(sum(terms.values())), end, max(terms) if max(terms) >= 1000 else ONE


def _count(tokens: Tokens, index: int) -> Read | None:
    if tokens.is_digits(index):
        return read_digits(tokens, index)
    language, digits, end = tokens.language, "", index
    named = language.named_numbers
    # A Korean syllable is a numeral only before a scale or a space.
    goes_on = tokens.joined(index + 1) and tokens.words[index + 1] not in language.scales
    if language.syllable_numerals and goes_on:
        return None
    for word in tokens.words[index : index + (1 if language.syllable_numerals else 12)]:
        if word in named:
            digits += str(named[word])
        elif (
            word in language.decimal_words and digits.isdecimal() and tokens.words[end + 1] in named
        ):
            digits += "."
        else:
            break
        end += 1
    return (Decimal(digits), end) if digits else None


def _scale(tokens: Tokens, index: int) -> Read | None:
    """Reads a scale, unless it opens a unit, as in "千克", or another word."""
    language = tokens.language
    index = tokens.skip(index, language.links)
    scale = language.scales.get(tokens.words[index])
    if not scale or read_unit(tokens, index):
        return None
    # "5万一个" has no "万一".
    is_amount = tokens.is_digits(index - 1) and tokens.words[index + 1] in language.named_numbers
    return (scale, index + 1) if is_amount or not language.not_numbers.at(tokens, index) else None


def _is_a_number(tokens: Tokens, first: int, end: int) -> bool:
    """Says whether characters count something: one alone is more often part of a word or name."""
    words, language = tokens.words, tokens.language
    unit = read_unit(tokens, end)
    counter = (unit.codes, unit.end) if unit else language.counters.at(tokens, end)
    if not language.syllable_numerals:
        return bool(end > first + 1 or counter or language.leading_units.before(tokens, first))
    # Korean numerals are the syllables of other words too: "오만 원", but not "오만한".
    if tokens.joined(first) and tokens.is_word(first - 1):
        return False
    if end > first + 2 or (end > first + 1 and not words[end]):
        return True
    if not counter or tokens.joined(end) or words[first - 1] in language.vague:
        return False
    if end == first + 1 and words[first] not in language.scales:
        return counter[0] == ("%",)  # "이 회사" is "this company"
    after = counter[1]
    return (
        not (tokens.joined(after) and tokens.is_word(after))
        or words[after] in language.noun_endings
    )
