"""Currencies and other units, before or after a number."""

import re
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.tokens import Tokens, is_unspaced

# Of these names one currency is meant unless the text names another.
_USUAL = {"dollar": ("USD",), "pound": ("GBP", "lb")}
_LONGEST_SIGN = 4  # letters, as in "FCFA"
_TELLING_WORDS = 10
_HEAVIEST_LOSS = 200  # pounds
_POWERS = {"²": "²", "³": "³", "^2": "²", "^3": "³"}
_INVERSE = re.compile(r"[ ·⋅.×]{1,3}([^\W\d¹]{1,4})(?:⁻¹|\^?-1(?![\w.]\w|\d))")  # "mg·kg⁻¹"
_LENGTHS = ("mm", "cm", "m", "km", "feet", "miles")
_DOTTED = ("rs", "fr", "sfr", "kr", "रु", "रू")
_UNDIVIDED = ("%", "pp", "bp", "‰", "cent", "pence")
_PERIODS = {"days": "day", "weeks": "week", "months": "month", "years": "year"}
_TIMES = {**_PERIODS, "seconds": "s", "minutes": "min", "hours": "h"}


class UnitMention(NamedTuple):
    codes: tuple[str, ...]  # all that it may mean, the likeliest first
    first: int
    end: int
    scale: Decimal = Decimal(1)  # of "MUSD" or "TEUR"


def is_money(codes: tuple[str, ...], language: Language) -> bool:
    return bool(codes) and codes[0] in language.currency_codes


def is_plural(word: str, language: Language) -> bool:
    """Says whether a word is a plural noun, in a language whose adjectives have no plural."""
    has_ending = word.endswith("s") and not word.endswith(("ss", "us"))
    return word in language.plurals or (has_ending and bool(language.plurals))


def read_unit(tokens: Tokens, index: int, language: Language) -> UnitMention | None:
    """Returns the longest unit that starts at a token."""
    word = tokens.words[index]
    if word not in language.unit_openers and word[-3:].upper() not in language.currency_codes:
        return None
    found = [_read_sign(tokens, index, language), _read_currency_name(tokens, index, language)]
    if measure := _read_measure(tokens, index, language):
        found.append(_with_denominators(tokens, measure, language))
    return max(filter(None, found), key=lambda unit: unit.end, default=None)


def _read_measure(tokens: Tokens, index: int, language: Language) -> UnitMention | None:
    codes, end = language.units.at(tokens, index) or ((), index + 1)
    if end == index + 1:
        codes = language.cased_units.get(tokens.written[index], codes)
        if _is_initial(tokens, index) and tokens.written[index] not in language.cased_units:
            return None
    elif tokens.words[index : index + 2] == ["%", "p"] and not tokens.joined(index + 1):
        codes, end = ("%",), index + 1  # "5% p < 0.05" is not "5%p"
    if not codes:
        return None
    power = _POWERS.get(tokens.words[end]) or _POWERS.get("".join(tokens.words[end : end + 2]))
    if power and codes[0] in _LENGTHS:
        return UnitMention((codes[0] + power,), index, end + 1 + (tokens.words[end] == "^"))
    return UnitMention(codes, index, end)


def _with_denominators(tokens: Tokens, unit: UnitMention, language: Language) -> UnitMention:
    """Reads the rest of "mg/kg". "20 mg/day" is also 20 mg, but "2 mg/kg" is not 2 mg."""
    if unit.codes[0] in _UNDIVIDED or is_money(unit.codes, language):
        return unit
    for _ in range(2):
        word, end = tokens.words[unit.end], unit.end + 1
        if word == "once":
            word, end = tokens.words[end], end + 1
        code = language.denominators.get(word) if len(word) > 3 else None  # "daily"
        if inverse := _INVERSE.match(tokens.text, tokens.ends[unit.end - 1]):
            code = next(
                iter(named_unit(inverse[1], language)), language.denominators.get(inverse[1])
            )
            end = tokens.touched(inverse.span()).stop
        elif word in language.per_words or word in language.articles:
            below = _read_measure(tokens, end, language)
            code = below.codes[0] if below else language.denominators.get(tokens.words[end])
            end = below.end if below else end + 1
        if not code or (word in language.articles and code not in _TIMES):
            break
        name = f"{unit.codes[0]}/{_TIMES.get(code, code)}"
        codes = (name, *unit.codes) if code in _PERIODS else (name,)
        unit = UnitMention(codes, unit.first, end)
    return unit


def money_or_weight(tokens: Tokens, pounds: Number, language: Language) -> tuple[str, ...]:
    """Says which pounds are meant, by the nearest telling word in their sentence."""
    money = tuple(code for code in pounds.units if code != "lb")
    after = tokens.words[pounds.end : pounds.end + 4]
    before = tokens.words[max(0, pounds.first - _TELLING_WORDS) : pounds.first][::-1]
    for side in (after, before):
        for word in takewhile(lambda word: word not in (".", ";", "\n", "and"), side):
            if word in language.weight_words:
                return ("lb",)
            if word in language.money_words:
                return money
        if side is after and after[0] in language.links and pounds.scale == 1:
            return pounds.units if after[1] in language.definite else ("lb",)
    if pounds.scale > 1:
        return pounds.units
    # "A 40-pound dog", and "she lost 15 pounds".
    is_slimming = pounds.value < _HEAVIEST_LOSS and not language.slimming.isdisjoint(before[:3])
    return ("lb",) if is_slimming or tokens.is_hyphen(pounds.end - 2) else pounds.units


def _is_initial(tokens: Tokens, index: int) -> bool:
    """Says whether a letter is no unit, as in "5G", "2027-t1", "12 t-shirts" or "5 p.m."."""
    word = tokens.words[index]
    if len(word) > 1 or not tokens.is_word(index) or is_unspaced(word):
        return False
    if tokens.is_capitalised(index):
        return True
    after = index + 1 + (tokens.words[index + 1] in (".", "-") and not tokens.joined(index))
    return tokens.joined(index + 1) and tokens.joined(after) and tokens.words[after].isalnum()


def read_prefix(tokens: Tokens, end: int, earliest: int, language: Language) -> UnitMention | None:
    """Returns the currency sign or code that ends just before a token."""
    dotted = tokens.words[end - 1] == "." and tokens.words[end - 2] in _DOTTED
    end -= dotted
    last = tokens.words[end - 1]
    if len(last) > _LONGEST_SIGN and last[-3:].upper() not in language.currency_codes:
        return None
    is_compound = tokens.words[end - 1] in ("$", "£", "¥", "/") or tokens.words[end - 2] == "$"
    longest = 5 if is_compound or is_unspaced(tokens.words[end - 1]) else 1  # "U.S.$", "人民币"
    for first in range(max(earliest, end - longest), end):
        unit = _read_sign(tokens, first, language)
        if unit and unit.end == end:
            return unit
    return None


def _read_sign(tokens: Tokens, index: int, language: Language) -> UnitMention | None:
    """Reads a currency's symbol or ISO code."""
    word, written = tokens.words[index], tokens.written[index]
    if symbol := language.symbols.at(tokens, index):
        codes, end = symbol
        if len(word) == 1 and word.islower() and not _is_currency_letter(tokens, index, end):
            return None
        return UnitMention(_at_home(codes, language) if word == "$" else codes, index, end)
    if scaled := language.scaled_units.get(word):
        return UnitMention(scaled[1:], index, index + 1, Decimal(scaled[0]))
    code = word[-3:].upper()
    if code not in language.currency_codes:
        return None
    if len(word) == 3:
        is_code = written == code or word not in language.weak_units
        return UnitMention((code,), index, index + 1) if is_code else None
    scale = language.scale_letters.get(word[:-3]) or language.scales.get(word[:-3])
    if scale and written.endswith(code) and word[-3:] not in language.weak_units:
        return UnitMention((code,), index, index + 1, scale)
    return None


def _is_currency_letter(tokens: Tokens, index: int, end: int) -> bool:
    """Says whether a letter names a currency, as in "A$5" and "R500" but not "a $5 fee"."""
    if tokens.words[index - 1] == "'":
        return False
    if end == index + 1:
        return tokens.is_capitalised(index) and tokens.is_digits(end)
    return tokens.joined(index + 1) or tokens.written[index] in ("c", "r", "u")


def _read_currency_name(tokens: Tokens, index: int, language: Language) -> UnitMention | None:
    """Reads a name with or without its place: "Swiss francs", "dólares de Hong Kong", "pesos"."""
    place = language.places.at(tokens, index)
    start = place[1] + (tokens.words[place[1]] == "-") if place else index
    noun = language.currency_nouns.at(tokens, start)
    if not noun:
        return None
    name, end = noun
    family = language.currencies[name]
    if place:
        codes = tuple(code for code in place[0] if code in family)
        return UnitMention(codes, index, end) if codes else None
    place = language.places.at(tokens, tokens.skip(end, language.links, 2))
    if place and (codes := tuple(code for code in place[0] if code in family)):
        return UnitMention(codes, index, place[1])
    if tokens.written[end] in family:
        return UnitMention((tokens.written[end],), index, end + 1)
    usual = _USUAL.get(name, family)
    return UnitMention(_at_home(usual, language) if name == "dollar" else usual, index, end)


def _at_home(codes: tuple[str, ...], language: Language) -> tuple[str, ...]:
    """Puts the region's own currency first, as a dollar in `en-AU` is likely Australian."""
    home = language.home_currency
    return (home, *(code for code in codes if code != home)) if home else codes


def named_unit(text: str, language: Language) -> tuple[str, ...]:
    """Returns the codes of a text that is a known unit and nothing else."""
    tokens = language.tokens(text)
    unit = read_unit(tokens, 0, language)
    is_whole = unit and unit.scale == 1 and tokens.words[unit.end] in ("", ".")
    codes = unit.codes if unit and is_whole and unit.end + 1 >= tokens.count else ()
    return codes[:1] if codes and "/" in codes[0] else codes
