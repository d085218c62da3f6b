"""Numerals with their scale: "4.2bn", "dos mil millones", "half a million", "1.5 lakh"."""

from decimal import Decimal

from grader.matching.language import Language, every_scale_word
from grader.matching.mentions import FRACTION_SIGNS
from grader.matching.myriads import read_myriads
from grader.matching.numerals import Amount, Read, read_digits, read_slashed
from grader.matching.numerals import read_words as read_number_words
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import is_money, read_unit

ONE = Decimal(1)

_MOST_SCALES = 6
_LAKH = Decimal(100_000)  # the "L" of "₹7.5L", which is otherwise litres


def read_amount(
    tokens: Tokens, index: int, language: Language, money: tuple[str, ...]
) -> Amount | None:
    """Returns the amount that starts at a token. `money` is the currency that stands before it."""
    if language.myriads:
        amount = read_myriads(tokens, index, language)
        if not tokens.is_digits(index) or (amount and is_unspaced(tokens.words[amount.end - 1])):
            return amount
        if amount and (amount.scale > 1 or is_unspaced(tokens.words[amount.end])):
            return amount
    numeral = _read_numeral(tokens, index, language)
    if not numeral:
        return None
    value, end = numeral
    value += language.leading_fractions.get(tokens.words[index - 1], 0)
    if part := language.added_fractions.at(tokens, end + tokens.is_hyphen(end)):
        value, end = value + part[0], part[1]
    scale = _read_scale(tokens, end, language) or _read_letter(tokens, end, language, money)
    if not scale:
        return Amount(value, end)
    amount = Amount(value * scale[0], scale[1], scale[0])
    is_one_of_two = money or tokens.words[index - 1] in language.range_openers
    is_joined = tokens.words[amount.end] in language.group_joiners
    if is_one_of_two and is_joined and tokens.is_digits(amount.end + 1):
        return amount  # "€ 45 milhões e 12 mil cotistas"
    return _with_further_groups(tokens, amount, language, in_digits=tokens.is_digits(index))


def is_unread_scale(tokens: Tokens, index: int, language: Language) -> bool:
    """Says whether a scale of another language stands here, so that the digits before it are not
    the number.
    """
    word = tokens.words[index]
    if word in language.scales or not tokens.is_word(index):
        return False
    if word in every_scale_word() or word.removesuffix("s").endswith("illion"):
        return True
    if not is_unspaced(word) or language.is_generated:
        return False
    start = tokens.starts[index]
    return any(tokens.text[start : start + size] in every_scale_word() for size in range(2, 9))


def _read_numeral(tokens: Tokens, index: int, language: Language) -> Read | None:
    word = tokens.words[index]
    if tokens.is_digits(index) or word in FRACTION_SIGNS:
        slashed = read_slashed(tokens, index)
        if slashed and _read_scale(tokens, slashed[1], language):
            return slashed
        return read_digits(tokens, index, language)
    if tokens.words[index - 1] in language.vague:
        return None
    if word in language.lone_scales:
        return ONE, index
    if word in language.fractions:
        is_period = language.ordinals.before(tokens, index, 1)  # "the first half year"
        return None if is_period else _read_fraction(tokens, index, None, language)
    spelled = read_number_words(tokens, index, language)
    if word in language.articles and (not spelled or spelled[1] == index + 1):
        return _read_article(tokens, index + 1, language, counts=bool(spelled))
    if not spelled:
        return None
    ordinal = language.ordinals.at(tokens, index)
    if ordinal and ordinal[1] > spelled[1] and not read_unit(tokens, ordinal[1] - 1, language):
        return None  # "twenty-first"
    below = spelled[1] + tokens.is_hyphen(spelled[1])
    return _read_fraction(tokens, below, spelled[0], language) or spelled


def _read_article(tokens: Tokens, end: int, language: Language, *, counts: bool) -> Read | None:
    """Reads an article as 1 before a scale, and one that `counts`, as "un" does, before
    a unit too.
    """
    word = tokens.words[end]
    if word in language.fractions:
        return _read_fraction(tokens, end, None, language)
    if word in language.scales and word not in language.number_words:
        return ONE, end
    if counts and word not in language.weak_units and read_unit(tokens, end, language):
        return ONE, end
    return (ONE, end) if counts and not word else None


def _read_fraction(
    tokens: Tokens, index: int, above: Decimal | None, language: Language
) -> Read | None:
    """Reads a fraction from its denominator on. "Half" and "a quarter" need a scale or a unit."""
    below = language.fractions.get(tokens.words[index])
    if not below or (above and above >= below):
        return None
    value = (above or ONE) / below
    end = tokens.skip(index + 1, language.links | language.articles | {"-"}, 3)
    if tokens.words[end] in language.scales:
        return value, end
    unit = read_unit(tokens, end, language)
    if unit and (below == 2 or unit.codes[0] in ("%", "pp")):
        return value, end
    # "Three quarters" alone is more often nine months.
    stands_alone = below != 4 or tokens.is_hyphen(index - 1)
    return (value, index + 1) if above and stands_alone else None


def _read_scale(tokens: Tokens, index: int, language: Language) -> Read | None:
    """Reads scale words, each larger than the last: "thousand million", "lakh crore"."""
    words, scale, last, end = tokens.words, ONE, ONE, index
    place = index + (words[index] in ("-", "+"))
    while (step := language.scales.get(words[place], ONE)) > last:
        scale, last, end = scale * step, step, place + 1
        place = tokens.skip(end, language.links, 1)  # "un millier de milliards"
    return (scale, end) if end > index else None


def _read_letter(
    tokens: Tokens, index: int, language: Language, money: tuple[str, ...]
) -> Read | None:
    """Reads a letter such as "m" as a scale, where the words around it allow that."""
    word, written, end = tokens.words[index], tokens.written[index], index + 1
    if not tokens.is_digits(index - 1):
        return None
    scale = language.scale_letters.get(word)
    if word == "l" and "INR" in (money or _unit_codes(tokens, end, language)):
        crore = _read_scale(tokens, end, language) or (ONE, end)  # "₹1.1L Cr"
        return _LAKH * crore[0], crore[1]
    if not scale or (tokens.joined(end) and tokens.words[end][:1].isalnum()):
        return None
    joined = tokens.joined(index)
    if not joined and tokens.words[end] in ("-", "&", "'") and tokens.is_word(end + 1):
        return None  # "$5 T-shirts", "12 M&A deals"
    is_amount = money or is_money(_unit_codes(tokens, end, language), language)
    if is_amount or written in ("k", "K", "M", "MM", "B"):
        return scale, end
    if written == "m":
        length = language.lengths.at(tokens, end + tokens.is_hyphen(end))
        is_length = length and not language.not_lengths.at(tokens, end)
        return (scale, end) if joined and language.m_is_million and not is_length else None
    has_decimals = not tokens.words[index - 1].isdecimal()
    return (scale, end) if joined and written in ("b", "T") and has_decimals else None


def _unit_codes(tokens: Tokens, index: int, language: Language) -> tuple[str, ...]:
    unit = read_unit(tokens, index, language)
    return unit.codes if unit else ()


def _with_further_groups(
    tokens: Tokens, amount: Amount, language: Language, *, in_digits: bool
) -> Amount:
    """Adds the rest of "two million three hundred thousand" or "un millón y medio"."""
    total, end, largest = amount
    last = largest
    for _ in range(_MOST_SCALES):
        if part := language.added_fractions.at(tokens, end):
            if tokens.words[part[1]] not in language.scales:
                return Amount(total + last * part[0], part[1], largest)
            break
        joiners = language.group_joiners if in_digits else language.number_joiners | {",", "-"}
        start = tokens.skip(end, joiners, 2)
        if tokens.is_digits(start) != in_digits:
            break  # "$5 million two years ago"
        group = _read_group(tokens, start, language)
        if not group or not 0 < group.value / group.scale < last:
            break
        if tokens.words[end] == "," and group.value < 100:
            break  # "five million, two years later"
        if group.value < last:
            total += group.value
        elif group.scale > largest and start == end and not in_digits:
            total = total * group.scale + group.value  # "dos mil trescientos millones"
            largest *= group.scale
        else:
            break
        end, last = group.end, group.scale
    return Amount(total, end, largest)


def _read_group(tokens: Tokens, index: int, language: Language) -> Amount | None:
    in_digits = tokens.is_digits(index)
    if tokens.words[index] in language.lone_scales:
        numeral: Read | None = ONE, index
    else:
        numeral = (read_digits if in_digits else read_number_words)(tokens, index, language)
    if not numeral:
        return None
    if scale := _read_scale(tokens, numeral[1], language):
        return Amount(numeral[0] * scale[0], scale[1], scale[0])
    return None if in_digits else Amount(*numeral)
