"""Numerals with their scale: "4.2bn", "dos mil millones", "half a million", "1.5 lakh"."""

import re
from decimal import Decimal
from functools import cache

from grader.matching.mentions import FRACTION_SIGNS, ONE, Codes
from grader.matching.myriads import read_myriads
from grader.matching.numerals import Amount, Read, read_digits, read_slashed, read_words
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import is_money, read_unit, unit_codes
from grader.matching.vocabulary import word_file

_MOST_SCALES = 6
_LAKH = 100_000  # the "L" of "₹7.5L", which is otherwise litres
# The letter of "$5 T-shirts" and "12 M&A deals" opens a word.
_OPENS_WORD = re.compile(r"[A-Za-z]++[^\W_]|(?<= )\w[-&'][^\W\d]")


def read_amount(tokens: Tokens, index: int, money: Codes) -> Amount | None:
    """Returns the amount that starts at a token. `money` is the currency that stands before it."""
    words, language = tokens.words, tokens.language
    if language.myriads:
        amount = read_myriads(tokens, index)
        if not tokens.is_digits(index):
            return amount
        if amount and (amount[2] > 1 or any(map(is_unspaced, words[index : amount[1] + 1]))):
            return amount
    numeral = _read_numeral(tokens, index)
    if not numeral:
        return None
    value, end = numeral
    value += language.leading_fractions.get(words[index - 1], 0)
    if part := language.added_fractions.at(tokens, end + tokens.is_hyphen(end)):
        value, end = value + part[0], part[1]
    if not (found := read_scale(tokens, end) or _read_letter(tokens, end, money)):
        return value, end, ONE
    scale, end = found
    is_one_of_two = money or words[index - 1] in language.range_openers
    if is_one_of_two and words[end] in language.group_joiners and tokens.is_digits(end + 1):
        return value * scale, end, scale  # "€ 45 milhões e 12 mil cotistas"
    return _with_further_groups(tokens, value * scale, end, scale, tokens.is_digits(index))


@cache
def _every_scale_word() -> frozenset[str]:
    """Returns the words that are a scale in some language, and hardly anything else in any."""
    return frozenset(word_file("cldr/_scales")["words"].split(", "))


def is_unread_scale(tokens: Tokens, index: int) -> bool:
    """Says whether a scale of another language stands here, so that the digits before it are not
    the number.
    """
    word = tokens.words[index]
    if word in tokens.language.scales or not tokens.is_word(index):
        return False
    if word in _every_scale_word() or word.endswith(("illion", "illions")):
        return True
    if not is_unspaced(word) or tokens.language.is_generated:
        return False
    return any(tokens.between(index, index + size) in _every_scale_word() for size in range(2, 9))


def _read_numeral(tokens: Tokens, index: int) -> Read | None:
    words, language = tokens.words, tokens.language
    word = words[index]
    if tokens.is_digits(index) or word in FRACTION_SIGNS:
        slashed = read_slashed(tokens, index)
        return slashed if slashed and read_scale(tokens, slashed[1]) else read_digits(tokens, index)
    if words[index - 1] in language.vague:
        return None
    if word in language.lone_scales:
        return ONE, index
    if word in language.fractions:
        is_period = language.ordinals.before(tokens, index, 1)  # "the first half year"
        return None if is_period else _read_fraction(tokens, index)
    spelled, end = read_words(tokens, index), index + 1
    if word in language.articles and (not spelled or spelled[1] == end):
        # An article is 1 before a scale, and one that counts, as "un" does, before a unit too.
        is_scaled = words[end] in language.scales and words[end] not in language.number_words
        counts = spelled and words[end] not in language.weak_units and read_unit(tokens, end)
        return (ONE, end) if is_scaled or counts else _read_fraction(tokens, end)
    if not spelled:
        return None
    value, end = spelled
    ordinal = language.ordinals.at(tokens, index)
    if ordinal and ordinal[1] > end:
        return None  # "twenty-first"
    return _read_fraction(tokens, end + tokens.is_hyphen(end), value) or spelled


def _read_fraction(tokens: Tokens, index: int, above: Decimal | None = None) -> Read | None:
    """Reads a fraction from its denominator on. "Half" and "a quarter" need a scale or a unit."""
    language = tokens.language
    below = language.fractions.get(tokens.words[index])
    if not below or (above or 0) >= below:
        return None
    value = (above or ONE) / below
    end = tokens.skip(index + 1, {*language.links, *language.articles, "-"}, 3)
    units = unit_codes(tokens, end)
    if tokens.words[end] in language.scales or (units and (below == 2 or units[0] in ("%", "pp"))):
        return value, end
    # "Three quarters" alone is more often nine months.
    return (value, index + 1) if above and (below != 4 or tokens.is_hyphen(index - 1)) else None


def read_scale(tokens: Tokens, index: int) -> Read | None:
    """Reads scale words, each larger than the last: "thousand million", "lakh crore"."""
    language, scale, last, end = tokens.language, ONE, ONE, index
    place = index + (tokens.words[index] in ("-", "+"))
    while (step := language.scales.get(tokens.words[place], ONE)) > last:
        scale, last, end = scale * step, step, place + 1
        place = tokens.skip(end, language.links)  # "un millier de milliards"
    return (scale, end) if end > index else None


def _read_letter(tokens: Tokens, index: int, money: Codes) -> Read | None:
    """Reads a letter such as "m" as a scale, where the words around it allow that."""
    language, written, end = tokens.language, tokens.written[index], index + 1
    scale = language.scale_letters.get(tokens.words[index])
    if written in ("l", "L") and "INR" in (money or unit_codes(tokens, end)):
        crore, end = read_scale(tokens, end) or (ONE, end)  # "₹1.1L Cr"
        return _LAKH * crore, end
    if not scale or not tokens.is_digits(index - 1) or tokens.match(_OPENS_WORD, index):
        return None
    if (
        money
        or written in ("k", "K", "M", "MM", "B")
        or is_money(unit_codes(tokens, end), language)
    ):
        return scale, end
    if written == "m":
        is_length = language.lengths.at(tokens, end + tokens.is_hyphen(end))
        is_scale = language.m_is_million and (not is_length or language.not_lengths.at(tokens, end))
    else:
        is_scale = written in ("b", "T") and not tokens.words[index - 1].isdecimal()
    return (scale, end) if is_scale and tokens.joined(index) else None


def _with_further_groups(
    tokens: Tokens, total: Decimal, end: int, largest: Decimal, in_digits: bool
) -> Amount:
    """Adds the rest of "two million three hundred thousand" or "un millón y medio"."""
    words, language, last = tokens.words, tokens.language, largest
    joiners = language.group_joiners if in_digits else {*language.number_joiners, ",", "-"}
    for _ in range(_MOST_SCALES):
        part = language.added_fractions.at(tokens, end)
        if part and words[part[1]] not in language.scales:
            return total + last * part[0], part[1], largest
        start = tokens.skip(end, joiners, 2)
        if tokens.is_digits(start) != in_digits:
            break  # "$5 million two years ago"
        read = read_digits if in_digits else read_words
        group = (ONE, start) if words[start] in language.lone_scales else read(tokens, start)
        if not group:
            break
        scale, after = read_scale(tokens, group[1]) or (ONE, group[1])
        value = group[0] * scale
        # A bare number may count something else: "five million, two years later".
        if not 0 < group[0] < last or (
            scale == 1 and (in_digits or (words[end] == "," and value < 100))
        ):
            break
        if value < last:
            total += value
        elif scale > largest and start == end and not in_digits:
            total, largest = (
                total * scale + value,
                largest * scale,
            )  # "dos mil trescientos millones"
        else:
            break
        end, last = after, scale
    return total, end, largest
