"""What the words around a number say about it."""

import re
from functools import lru_cache

from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.scan import Scan
from grader.matching.tokens import Tokens, without_accents
from grader.matching.units import is_money, is_plural, named_unit, read_unit

_WORDS_AFTER = 4  # "450 new full-time jobs"
_WORDS_BEFORE = 6  # "jobs at the plant fell to 450"
_DOSED_BY = ("kg", "m²", "l", "dl", "ml")
_MILLI_OR_MEGA = re.compile("[mM][A-Z][a-z]{0,2}")  # "mSv" is not "MSv"
_SIGNS = frozenset({"%", "pp", "bp", "‰"})


@lru_cache(maxsize=1024)
def wanted_units(unit: str, language: Language) -> frozenset[str]:
    """Turns a fact's unit into codes, or leaves it as written. `|` parts alternatives."""
    names = [name.strip() for name in unit.split("|")]
    return frozenset(code for name in names for code in _codes(name, language))


def _codes(name: str, language: Language) -> tuple[str, ...]:
    if name in language.currency_codes or name in _SIGNS:
        return (name,)
    return (*named_unit(name, language), name)


def has_unit(scanned: Scan, number: Number, unit: str | None, wanted: str) -> bool:
    """Says whether a number, read in `unit`, is in the unit of a fact."""
    units = wanted_units(wanted, scanned.language)
    if unit:
        return unit in units
    language = scanned.language
    nouns = units - _SIGNS - language.currency_codes
    if number.units:  # "5 m²" has the word "m", and is not in metres
        nouns = frozenset(noun for noun in nouns if not named_unit(noun, language))
    for heading in map(language.tokens, number.headings if nouns else ()):
        places = (index for index in range(heading.count) if not heading.is_digits(index - 1))
        if any(_is_noun(heading, index, nouns) for index in places):
            return not number.prefixed and _SIGNS.isdisjoint(number.units)
    if is_money(number.units, language) or _SIGNS.intersection(number.units):
        return False
    return any(_names(scanned, index, nouns) for index in _noun_places(scanned, number))


def _noun_places(scanned: Scan, number: Number) -> list[int]:
    """Finds where the thing counted may stand: after the number, or else before it."""
    tokens, language = scanned.tokens, scanned.language
    if number.units:
        # "20 foot soldiers" counts soldiers, and "a 14-day workers' strike" no workers.
        last = number.tail - 1
        is_adjective = tokens.words[last] in language.weak_units and not tokens.joined(last)
        return list(
            range(number.numeral + 1, number.tail + (is_adjective and tokens.is_word(last)))
        )
    stops = language.prepositions | language.conjunctions | language.auxiliaries
    index = tokens.skip(number.tail + (tokens.words[number.tail] == "."), language.links, 2)
    if tokens.words[number.tail] == "." and number.scale == 1:
        index = number.tail
    whole = tokens.skip(index, language.definite, 1)
    if index > number.tail and tokens.is_digits(whole):
        index = whole + 1  # "60 of its 400 engineers"
    places: list[int] = []
    while len(places) < _WORDS_AFTER and tokens.words[index] not in stops:
        if tokens.is_word(index):
            places.append(index)
            if len(places) > 1 and is_plural(tokens.words[places[-2]], language):
                break  # "450 sales jobs" goes on by one word; "9 branches threaten jobs" stops
        elif tokens.words[index] not in ("-", "+") or index > number.tail + 8:
            break
        index += 1
    if places and not language.myriads:  # these put the noun first too: "従業員450人"
        return places
    index, after = number.first - 1, list(places)
    while number.first - index <= _WORDS_BEFORE and not tokens.is_digits(index):
        if tokens.words[index] in ("", "\n", ".", ";", ","):
            break
        places.append(index)
        index -= 1
    is_taken = tokens.is_digits(index) and language.counters.at(tokens, index + 1)
    return after if is_taken else places


def _names(scanned: Scan, index: int, nouns: frozenset[str]) -> bool:
    unit = read_unit(scanned.tokens, index, scanned.language)
    if unit and not nouns.isdisjoint(unit.codes):
        return True
    tokens = scanned.tokens
    below = (
        read_unit(tokens, index + 2, scanned.language) if tokens.words[index + 1] == "/" else None
    )
    if below and below.codes[0] in _DOSED_BY and not any("/" in noun for noun in nouns):
        return False  # "10 units/kg"
    return _is_noun(tokens, index, nouns)


def _is_noun(tokens: Tokens, index: int, nouns: frozenset[str]) -> bool:
    for noun in nouns:
        wanted = _noun_words(noun)
        written = tokens.words[index : index + len(wanted)]
        if len(written) == len(wanted) and all(map(_same_noun, written, wanted)):
            is_prefixed = bool(
                _MILLI_OR_MEGA.fullmatch(noun) and _MILLI_OR_MEGA.fullmatch(tokens.written[index])
            )
            return not is_prefixed or noun[0] == tokens.written[index][0]
    return False


@lru_cache(maxsize=1024)
def _noun_words(noun: str) -> list[str]:
    tokens = Tokens(noun)
    return tokens.words[: tokens.count]


def _same_noun(one: str, other: str) -> bool:
    """Says whether two nouns are the same but for a plural ending."""
    short, long = sorted(map(without_accents, (one, other)), key=len)
    if len(short) < 3:
        return short == long
    plurals = [short + ending for ending in ("", "s", "es", "e", "n", "en", "er", "ern", "x")]
    return long in plurals or long == short.removesuffix("y") + "ies"
