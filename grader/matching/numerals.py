"""The value of digits and number words, with their scale."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

from grader.matching.language import FRACTION_SIGNS, ONE, Codes, Language, Tokens, is_unspaced
from grader.matching.units import is_money, read_unit, unit_codes
from grader.matching.vocabulary import word_file

Read = tuple[Decimal, int]  # a value, and the token after it
Amount = tuple[Decimal, int, Decimal]  # the same, and the largest scale that was written
Terms = dict[Decimal, Decimal]  # the parts of a sum, by their scale

_LONGEST_DIGITS = 28  # what Decimal's arithmetic keeps exact
_MOST_WORDS = 9  # of a number below a thousand, with its hyphens
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,'])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})")
_LEADING_POINT = re.compile(r"(?<![^\s$£€(-])\.\d")
_SPACED_GROUPS = re.compile(r"[1-9]\d{0,2}(?: \d{3}){1,8}(?:[.,]\d+)?(?![.,']?\d)")
_FRACTION = re.compile(r"(\d{1,3}) ?/ ?(\d{1,3})(?![.,']?\d| ?/)")
# 4.2e9 and 4.2 × 10^9, or 10^9 by itself. "10²" may have a footnote.
_POWER = re.compile(
    r"""[\d.,]++(?:(?:[eE]|[ ]?[x×*][ ]?10\^)([-+]?\d\d?)(?!\w)|[ ]?[x×][ ]?10(⁻?[⁰¹²³⁴-⁹]{1,2}))
    | (10)(?:\^(-?\d\d?)(?!\d)|(⁻[¹²³⁴-⁹]|[⁴-⁹])(?![⁰¹²³⁴-⁹]))""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def digits_value(digits: str, decimal_mark: str) -> Decimal | None:
    """Reads digits. The decimal mark decides only what their shape leaves open, as in 4,200."""
    whole, mark, fraction = digits.rpartition(max(".,", key=digits.rfind))
    is_grouped = _GROUPED.fullmatch(digits.replace("'", mark or ","))  # also Colombia's 1'500.000
    if digits.isdecimal() or (is_grouped and (mark != decimal_mark or mark in whole)):
        whole, fraction = digits, ""
    elif mark in whole or "'" in fraction or not (whole.isdecimal() or _GROUPED.fullmatch(whole)):
        return None
    plain = re.sub(r"\D", "", whole) + "." + fraction
    return Decimal(plain) if len(plain) <= _LONGEST_DIGITS else None


def read_digits(tokens: Tokens, index: int) -> Read | None:
    """Reads digits, with their groups, a fraction or an exponent."""
    words, language, end = tokens.words, tokens.language, index + 1
    if words[index] in FRACTION_SIGNS:
        return _sign_value(words[index]), end
    if groups := tokens.match(_SPACED_GROUPS, index):
        is_day = language.month_first and words[index - 1] in language.months
        if not is_day or len(words[index]) > 2 or words[end][0] == "0":  # "On June 30 450 left"
            end = tokens.after(groups.end())
    digits = "'".join(words[index:end])
    if has_leading_point(tokens, index):
        digits = f"0.{digits}"
    value = digits_value(digits, language.decimal_mark)
    if value is None:
        return None
    if words[end] in FRACTION_SIGNS:
        return value + _sign_value(words[end]), end + 1
    if (fraction := read_slashed(tokens, end)) and digits.isdecimal():
        return value + fraction[0], fraction[1]
    if power := tokens.match(_POWER, index):
        exponent = unicodedata.normalize("NFKC", power[power.lastindex or 0]).replace("−", "-")
        return (ONE if power[3] else value).scaleb(int(exponent)), tokens.after(power.end())
    return value, end


def has_leading_point(tokens: Tokens, index: int) -> bool:
    """Says whether a point opens the number, as in ".5%" and "$.45" but not "rose.5 more"."""
    return bool(tokens.match(_LEADING_POINT, index - 1))


def read_slashed(tokens: Tokens, index: int) -> Read | None:
    """Reads a proper fraction such as 3/4."""
    found = tokens.match(_FRACTION, index)
    if found and 0 < int(found[1]) < int(found[2]):
        return Decimal(found[1]) / Decimal(found[2]), index + 3
    return None


def _sign_value(sign: str) -> Decimal:
    above, below = map(Decimal, unicodedata.normalize("NFKC", sign).split("⁄"))
    return above / below


def with_scale(terms: Terms, count: Decimal | int, scale: Decimal) -> Terms:
    """Adds a count of a scale to a sum. The scale takes in the terms of smaller scales too."""
    count += sum(term for size, term in terms.items() if size < scale)
    larger = {size: term for size, term in terms.items() if size > scale}
    return larger | {scale: (count or 1) * scale}


def _is_number_word(word: str, language: Language) -> bool:
    if word in language.number_words or word in language.respellings:
        return True
    is_compound = language.compounds and language.compound_number.fullmatch(word)
    return bool(is_compound) and word not in language.lone_scales


def read_words(tokens: Tokens, index: int) -> Read | None:
    """Reads number words up to the next scale word, with any decimals."""
    words, language = tokens.words, tokens.language
    if (value := language.named_numbers.get(words[index])) is not None:
        # Tens and ones stand in either order: "on beş", "خمسة وعشرون".
        ones, tens = sorted((value, language.named_numbers.get(words[index + 1], 0)))
        is_pair = 0 < ones < 10 <= tens and tens % 10 == 0
        return (Decimal(ones + tens), index + 2) if is_pair else (value, index + 1)
    if not language.number_words and _is_number_word(words[index], language):
        value = _joined_value(words[index], language)
        return (value, index + 1) if value and words[index] not in language.articles else None
    whole = _read_cardinal(tokens, index)
    if not whole or words[whole[1]] not in language.decimal_words:
        return whole
    decimals, end = "", whole[1] + 1
    while len(decimals) < 12 and (group := _read_cardinal(tokens, end)):
        decimals, end = decimals + str(int(group[0])), group[1]
    return (Decimal(f"{int(whole[0])}.{decimals}"), end) if decimals else whole


def _joined_value(word: str, language: Language) -> Decimal | None:
    """Adds up named numbers and scales that are one word, as in "tvåtusentrehundrafem"."""
    terms: Terms = {}
    for part in re.findall(language.compound_part, word):
        if scale := language.scales.get(part):
            terms = with_scale(terms, 0, scale)
        elif terms.get(ONE, 20) < 20:
            return None
        else:
            terms[ONE] = terms.get(ONE, 0) + language.named_numbers.get(part, ONE)  # or an article
    return Decimal(sum(terms.values()))


def _read_cardinal(tokens: Tokens, index: int) -> Read | None:
    words, language = tokens.words, tokens.language
    if not _is_number_word(words[index], language):
        return None
    for suffix in filter(words[index].endswith, language.half_suffixes):
        whole = _spelled_value(words[index].removesuffix(suffix), language.code)
        return None if whole is None else (whole + ONE / 2, index + 1)
    if _spelled_value(words[index], language.code) == 0:
        return Decimal(0), index + 1  # "point zero five" is not "point five"
    run: dict[int, str] = {}
    for place, word in enumerate(words[index : index + _MOST_WORDS], index):
        if _is_number_word(word, language) or word in language.number_joiners:
            run[place + 1] = language.respellings.get(word, word)
        elif word != "-":
            break
    while run:
        end = max(run)
        value = _spelled_value(" ".join(run.values()), language.code)
        # A run may reach into the next number: "between one hundred and two hundred".
        is_joined = not language.number_joiners.isdisjoint(run.values())
        if value is not None and not (is_joined and words[end] in language.number_words):
            return value, end
        del run[end]
    return None


@lru_cache(maxsize=4096)
def _spelled_value(words: str, language: str) -> Decimal | None:
    from text_to_num import text2num  # type: ignore[import-untyped]

    try:
        return Decimal(text2num(words, language))
    except ValueError:
        return None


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
