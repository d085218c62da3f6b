"""The value of a run of digits or number words, before any scale or unit."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from grader.matching.language import Language
from grader.matching.mentions import FRACTION_SIGNS, ONE
from grader.matching.tokens import Tokens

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
    if tokens.is_digits(end) and (groups := tokens.match(_SPACED_GROUPS, index)):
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
    return tokens.words[index - 1] == "." and bool(tokens.match(_LEADING_POINT, index - 1))


def read_slashed(tokens: Tokens, index: int) -> Read | None:
    """Reads a proper fraction such as 3/4."""
    found = tokens.words[index + 1] == "/" and tokens.match(_FRACTION, index)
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
