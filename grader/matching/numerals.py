"""The value of a run of digits or number words, before any scale or unit."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from grader.matching.language import Language
from grader.matching.mentions import FRACTION_SIGNS
from grader.matching.tokens import Tokens

Read = tuple[Decimal, int]  # a value, and the token after it

HALF = Decimal("0.5")

_MOST_DIGITS = 28  # what Decimal's arithmetic keeps exact
_MOST_WORDS = 9  # of a number below a thousand, with its hyphens
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,'])\d{3}(?:\1\d{3})*|(?:,\d\d)+,\d{3})")
_SPACED_GROUP = re.compile(r"\d{3}(?:[.,]\d+)?")
_EXPONENT = re.compile(r"(?:[eE]| ?[x×*] ?10\^)([-+]?\d\d?)(?!\w)| ?[x×] ?10(⁻?[⁰¹²³⁴-⁹]{1,2})")
_POWER = re.compile(r"\^(-?\d\d?)(?!\d)|(⁻[¹²³⁴-⁹]|[⁴-⁹])(?![⁰¹²³⁴-⁹])")  # "10²" may be a footnote


class Amount(NamedTuple):
    value: Decimal
    end: int
    scale: Decimal = Decimal(1)  # the largest that was written


@lru_cache(maxsize=4096)
def digits_value(digits: str, decimal_mark: str) -> Decimal | None:
    """Reads digits. The decimal mark decides only what their shape leaves open, as in 4,200."""
    if len(digits) > 2 * _MOST_DIGITS or sum(map(str.isdecimal, digits)) > _MOST_DIGITS:
        return None
    if digits.isdecimal():
        return Decimal(digits)
    last = max(digits.rfind("."), digits.rfind(","))
    whole, mark, fraction = digits[:last], digits[last], digits[last + 1 :]
    if _GROUPED.fullmatch(digits) and not (mark == decimal_mark and whole.isdecimal()):
        return Decimal(re.sub(r"\D", "", digits))
    if last > 0 and mark != decimal_mark and _GROUPED.fullmatch(digits.replace("'", mark)):
        return Decimal(re.sub(r"\D", "", digits))  # Colombia's 1'500.000
    if last < 0 or mark in whole or not fraction.isdecimal():
        return None
    if whole.isdecimal() or _GROUPED.fullmatch(whole):
        return Decimal(re.sub(r"\D", "", whole) + "." + fraction)
    return None


def read_digits(tokens: Tokens, index: int, language: Language) -> Read | None:
    """Reads digits, with their groups, a fraction or an exponent."""
    words = tokens.words
    if words[index] in FRACTION_SIGNS:
        return _sign_value(words[index]), index + 1
    end = _end_of_groups(tokens, index, language)
    digits = "'".join(words[index:end])
    if has_leading_point(tokens, index):
        digits = f"0.{digits}"
    value = digits_value(digits, language.decimal_mark)
    if value is None:
        return None
    if words[end] in FRACTION_SIGNS:
        return value + _sign_value(words[end]), end + 1
    if digits.isdecimal() and (fraction := read_slashed(tokens, end)) and len(words[end + 2]) < 3:
        return value + fraction[0], fraction[1]
    power = _EXPONENT.match(tokens.text, tokens.ends[end - 1])
    if digits == "10" and not power and (power := _POWER.match(tokens.text, tokens.ends[index])):
        value = Decimal(1)
    if power:
        exponent = int(unicodedata.normalize("NFKC", power[1] or power[2]).replace("−", "-"))
        return value.scaleb(exponent), tokens.touched(power.span()).stop
    return value, end


def has_leading_point(tokens: Tokens, index: int) -> bool:
    """Says whether a point opens the number, as in ".5%" and "$.45" but not "rose.5 more"."""
    if tokens.words[index - 1] != "." or not tokens.joined(index):
        return False
    return not tokens.joined(index - 1) or tokens.words[index - 2] in "$£€(-\n"


def read_slashed(tokens: Tokens, index: int) -> Read | None:
    """Reads a proper fraction such as 3/4."""
    above, slash, below, after = tokens.words[index : index + 4]
    if slash != "/" or after == "/" or not (above + below).isdecimal():
        return None
    if not (0 < len(above) <= len(below) <= 3 and 0 < int(above) < int(below)):
        return None
    return Decimal(above) / Decimal(below), index + 3


def _sign_value(sign: str) -> Decimal:
    above, below = unicodedata.normalize("NFKC", sign).split("⁄")
    return Decimal(above) / Decimal(below)


def _end_of_groups(tokens: Tokens, index: int, language: Language) -> int:
    """Finds where a number that is grouped by spaces ends."""
    words, end = tokens.words, index + 1
    if len(words[index]) > 3 or words[index][0] == "0":
        return end
    follows_month = language.month_first and words[index - 1] in language.months
    if follows_month and len(words[index]) < 3 and not words[end].startswith("0"):
        return end  # "On June 30 450 staff left"
    while end - index < 9 and words[end - 1].isdecimal() and _SPACED_GROUP.fullmatch(words[end]):
        end += 1
    return end


def is_number_word(word: str, language: Language) -> bool:
    if word in language.number_words or word in language.respellings:
        return True
    if not language.compounds or word in language.number_joiners or word in language.lone_scales:
        return False
    return bool(language.compound_number.fullmatch(word))


def read_words(tokens: Tokens, index: int, language: Language) -> Read | None:
    """Reads number words up to the next scale word, with any decimals."""
    word = tokens.words[index]
    if word in language.named_numbers:
        return _read_named(tokens, index, language)
    if language.compounds and not language.number_words:
        is_joined = word not in language.articles and is_number_word(word, language)
        value = _joined_value(word, language) if is_joined else None
        return (value, index + 1) if value else None
    whole = _read_cardinal(tokens, index, language)
    if not whole or tokens.words[whole[1]] not in language.decimal_words:
        return whole
    decimals, end = "", whole[1] + 1
    while len(decimals) < 12 and (group := _read_cardinal(tokens, end, language)):
        decimals, end = decimals + str(int(group[0])), group[1]
    return (Decimal(f"{int(whole[0])}.{decimals}"), end) if decimals else whole


def _read_named(tokens: Tokens, index: int, language: Language) -> Read:
    """Reads a word, or tens and ones in either order: "on beş", "خمسة وعشرون"."""
    value, following = (
        language.named_numbers.get(word, 0) for word in tokens.words[index : index + 2]
    )
    ones, tens = sorted((value, following))
    if 0 < ones < 10 <= tens and tens % 10 == 0:
        return Decimal(ones + tens), index + 2
    return Decimal(value), index + 1


def _joined_value(word: str, language: Language) -> Decimal | None:
    """Adds up named numbers and scales that are one word, as in "tvåtusentrehundrafem"."""
    terms: list[Decimal] = []
    for part in language.compound_part.findall(word):
        if scale := language.scales.get(part):
            count = sum(term for term in terms if term < scale) or 1
            terms = [*(term for term in terms if term >= scale), count * scale]
        elif terms and terms[-1] < 20:
            return None
        else:
            terms.append(language.named_numbers.get(part, Decimal(1)))  # an article is one
    return sum(terms, Decimal(0))


def _read_cardinal(tokens: Tokens, index: int, language: Language) -> Read | None:
    words = tokens.words
    if not is_number_word(words[index], language):
        return None
    for suffix in language.half_suffixes:
        if words[index].endswith(suffix):
            whole = _spelled_value(words[index].removesuffix(suffix), language.code)
            return None if whole is None else (whole + HALF, index + 1)
    run: list[int] = []
    for place in range(index, index + _MOST_WORDS):
        if is_number_word(words[place], language) or words[place] in language.number_joiners:
            run.append(place)
        elif words[place] != "-":
            break
    while run:
        spelled = [language.respellings.get(words[place], words[place]) for place in run]
        value = _spelled_value(" ".join(spelled), language.code)
        if value is not None and not _takes_too_much(tokens, run, language):
            return value, run[-1] + 1
        run.pop()
    return None


def _takes_too_much(tokens: Tokens, run: list[int], language: Language) -> bool:
    """Says whether a run reaches into the next number, as in "one hundred and two hundred"."""
    words = tokens.words
    if len(run) > 1 and _spelled_value(words[run[0]], language.code) == 0:
        return True
    joins = any(words[place] in language.number_joiners for place in run)
    return joins and words[run[-1] + 1] in language.number_words


@lru_cache(maxsize=4096)
def _spelled_value(words: str, language: str) -> Decimal | None:
    from text_to_num import text2num  # type: ignore[import-untyped]

    try:
        return Decimal(text2num(words, language))
    except ValueError:
        return None
