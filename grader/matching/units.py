"""The currency, measure or noun that goes with a number."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from grader.matching.language import (
    ONE,
    Codes,
    Language,
    Number,
    Tokens,
    Words,
    cut,
    is_unspaced,
    without_accents,
)

SHARES = frozenset({"%", "pp", "bp", "‰"})

# Of these names one currency is meant unless the text names another.
_USUAL = {"dollar": ("USD",), "pound": ("GBP", "lb")}
_LONGEST_SIGN = 4  # letters, as in "FCFA"
_TELLING_WORDS = 10
_HEAVIEST_LOSS = 200  # pounds
_POWERS = {"²": "²", "³": "³", "^2": "²", "^3": "³"}
_INVERSE = re.compile(r"(?:[·⋅.×] ?)?([^\W\d¹]{1,4})(?:⁻¹|\^?-1(?![\w.]\w|\d))")  # "mg·kg⁻¹"
# A letter that is no unit, as in "5G", "2027-t1", "12 t-shirts" or "5 p.m.".
_INITIAL = re.compile(r"[A-Z]|[a-z]\d|(?<= )[a-z][.-]\w")
# A letter that names a currency, as in "A$5" and "R500" but not "a $5 fee" or "Halden's $5m".
_CURRENCY_LETTER = re.compile(r"(?<!')(?:R ?\d|[cru] \$|\w[$£./])")
_LENGTHS = ("mm", "cm", "m", "km", "feet", "miles")
_PERIODS = ("days", "weeks", "months", "years")
_TIMES = {"seconds": "s", "minutes": "min", "hours": "h"} | {name: name[:-1] for name in _PERIODS}


class UnitMention(NamedTuple):
    """A unit among the tokens."""

    codes: Codes
    first: int
    end: int
    scale: Decimal = ONE  # of "MUSD" or "TEUR"


def is_money(codes: Codes, language: Language) -> bool:
    return bool(codes) and codes[0] in language.currency_codes


def is_plural(word: str, language: Language) -> bool:
    """Says whether a word is a plural noun, in a language whose adjectives have no plural."""
    return word in language.plurals or bool(language.plurals and re.search("[^su]s$", word))


def read_unit(tokens: Tokens, index: int) -> UnitMention | None:
    """Returns the longest unit that starts at a token."""
    word, language = tokens.words[index], tokens.language
    if word not in language.unit_openers and word[-3:].upper() not in language.currency_codes:
        return None
    found = [_read_sign(tokens, index), _read_currency_name(tokens, index)]
    if measure := _read_measure(tokens, index):
        found.append(_with_denominators(tokens, measure))
    return max(filter(None, found), key=lambda unit: unit.end, default=None)


def unit_codes(tokens: Tokens, index: int) -> Codes:
    unit = read_unit(tokens, index)
    return unit.codes if unit else ()


def _read_measure(tokens: Tokens, index: int) -> UnitMention | None:
    words, language = tokens.words, tokens.language
    codes, end = language.units.at(tokens, index) or ((), index + 1)
    if end == index + 1:
        if len(words[index]) == 1 and tokens.match(_INITIAL, index):
            codes = ()
        codes = language.cased_units.get(tokens.written[index], codes)
    elif tokens.between(index, index + 2).lower() == "% p":
        codes, end = ("%",), index + 1  # "5% p < 0.05" is not "5%p"
    if not codes:
        return None
    last = end + (words[end] == "^")
    if codes[0] in _LENGTHS and (power := _POWERS.get(tokens.between(end, last + 1))):
        codes, end = (codes[0] + power,), last + 1
    return UnitMention(codes, index, end)


def _with_denominators(tokens: Tokens, unit: UnitMention) -> UnitMention:
    """Reads the rest of "mg/kg". "20 mg/day" is also 20 mg, but "2 mg/kg" is not 2 mg."""
    words, language = tokens.words, tokens.language
    if unit.codes[0] in (*SHARES, "cent", "pence") or is_money(unit.codes, language):
        return unit
    for _ in range(2):
        link = tokens.skip(unit.end, ["once"])
        word, end = words[link], link + 1
        code = language.denominators.get(word) if len(word) > 3 else None  # "daily"
        if inverse := tokens.match(_INVERSE, link):
            code = (*named_unit(inverse[1], language), language.denominators.get(inverse[1]))[0]
            end = tokens.after(inverse.end())
        elif word in language.per_words or word in language.articles:
            below = _read_measure(tokens, end)
            code = below.codes[0] if below else language.denominators.get(words[end])
            end = below.end if below else end + 1
        if not code or (word in language.articles and code not in _TIMES):
            break
        name = f"{unit.codes[0]}/{_TIMES.get(code, code)}"
        unit = UnitMention((name, *unit.codes) if code in _PERIODS else (name,), unit.first, end)
    return unit


def money_or_weight(tokens: Tokens, pounds: Number) -> Codes:
    """Says which pounds are meant, by the nearest telling word in their sentence."""
    language = tokens.language
    after = tokens.words[pounds.end : pounds.end + 4]
    before = tokens.words[max(0, pounds.first - _TELLING_WORDS) : pounds.first][::-1]
    for side in (after, before):
        for word in takewhile(lambda word: word not in (".", ";", "\n", "and"), side):
            if word in language.weight_words:
                return ("lb",)
            if word in language.money_words:
                return tuple(code for code in pounds.units if code != "lb")
        if after[0] in language.links and pounds.scale == 1:
            return pounds.units if after[1] in language.definite else ("lb",)
    # "A 40-pound dog", and "she lost 15 pounds".
    is_slimming = pounds.value < _HEAVIEST_LOSS and language.slimming.intersection(before[:3])
    is_weight = is_slimming or (pounds.scale == 1 and tokens.is_hyphen(pounds.end - 2))
    return ("lb",) if is_weight else pounds.units


def read_prefix(tokens: Tokens, end: int, earliest: int) -> UnitMention | None:
    """Returns the currency sign or code that ends just before a token."""
    words, language = tokens.words, tokens.language
    if words[end - 1] == "." and words[end - 2] in language.dotted_symbols:
        end -= 1
    last = words[end - 1]
    if len(last) > _LONGEST_SIGN and last[-3:].upper() not in language.currency_codes:
        return None
    is_compound = last in ("$", "£", "¥", "/") or words[end - 2] == "$" or is_unspaced(last)
    for first in range(max(earliest, end - (5 if is_compound else 1)), end):  # "U.S.$", "人民币"
        unit = _read_sign(tokens, first)
        if unit and unit.end == end:
            return unit
    return None


def _read_sign(tokens: Tokens, index: int) -> UnitMention | None:
    """Reads a currency's symbol or ISO code."""
    word, written, language = tokens.words[index], tokens.written[index], tokens.language
    if symbol := language.symbols.at(tokens, index):
        codes, end = symbol
        if len(word) == 1 and word.islower() and not tokens.match(_CURRENCY_LETTER, index):
            return None
        return UnitMention(_at_home(codes, language) if word == "$" else codes, index, end)
    if scaled := language.scaled_units.get(word):
        return UnitMention(scaled[1:], index, index + 1, Decimal(scaled[0]))
    lead, code = word[:-3], word[-3:].upper()
    if code not in language.currency_codes:
        return None
    is_capitals, is_weak = written.endswith(code), word[-3:] in language.weak_units
    if not lead:
        return UnitMention((code,), index, index + 1) if is_capitals or not is_weak else None
    scale = language.scale_letters.get(lead) or language.scales.get(lead)  # "MEUR", but not "KALL"
    return (
        UnitMention((code,), index, index + 1, scale)
        if scale and is_capitals and not is_weak
        else None
    )


def _read_currency_name(tokens: Tokens, index: int) -> UnitMention | None:
    """Reads a name with or without its place: "Swiss francs", "dólares de Hong Kong", "pesos"."""
    language = tokens.language
    before = language.places.at(tokens, index)
    noun = language.currency_nouns.at(tokens, tokens.skip(before[1], ["-"]) if before else index)
    if not noun:
        return None
    name, end = noun
    family = language.currencies[name]
    place = before or language.places.at(tokens, tokens.skip(end, language.links, 2))
    named, after = place or ((tokens.written[end],), end + 1)  # "dollars CAD"
    if codes := tuple(code for code in named if code in family):
        return UnitMention(codes, index, max(end, after))
    usual = _USUAL.get(name, family)
    return (
        None
        if before
        else UnitMention(_at_home(usual, language) if name == "dollar" else usual, index, end)
    )


def _at_home(codes: Codes, language: Language) -> Codes:
    """Puts the region's own currency first, as a dollar in `en-AU` is likely Australian."""
    home = language.home_currency
    return tuple(dict.fromkeys([home, *codes])) if home else codes


def named_unit(text: str, language: Language) -> Codes:
    """Returns the codes of a text that is a known unit and nothing else."""
    tokens = language.tokens(text)
    unit = read_unit(tokens, 0)
    if not unit or unit.scale != 1 or tokens.skip(unit.end, ["."]) < tokens.count:
        return ()
    return unit.codes[:1] if "/" in unit.codes[0] else unit.codes


_WORDS_AFTER = 4  # "450 new full-time jobs"
_WORDS_BEFORE = 6  # "jobs at the plant fell to 450"
_DOSED_BY = frozenset({"kg", "m²", "l", "dl", "ml"})
_MILLI_AND_MEGA = r"(?:m[A-Z][a-z]{0,2} M|M[A-Z][a-z]{0,2} m)[A-Z][a-z]{0,2}"  # "mSv MSv"
_PLURAL_ENDINGS = ("", "s", "es", "e", "n", "en", "er", "ern", "x")


@lru_cache(maxsize=1024)
def wanted_units(unit: str, language: Language) -> Words:
    """Gives a fact's unit as it is written, and its codes. `|` parts alternatives."""
    names = frozenset(map(str.strip, unit.split("|")))
    return names.union(*(named_unit(name, language) for name in names - language.currency_codes))


def counts(tokens: Tokens, number: Number, wanted: str) -> bool:
    """Says whether a number's heading, or a word near it, names the unit of a fact."""
    language = tokens.language
    nouns = wanted_units(wanted, language) - SHARES - language.currency_codes
    if number.units:  # "5 m²" has the word "m", and is not in metres
        nouns = frozenset(noun for noun in nouns if not named_unit(noun, language))
    if not nouns or number.prefixed or number.unit in SHARES:
        return False
    for heading in map(language.tokens, number.headings):
        places = (index for index in range(heading.count) if not heading.is_digits(index - 1))
        if any(_is_noun(heading, index, nouns) for index in places):
            return True
    for index in () if is_money(number.units, language) else _noun_places(tokens, number):
        # "10 units/kg" is not 10 units.
        is_dose = tokens.words[index + 1] == "/" and _DOSED_BY.intersection(
            unit_codes(tokens, index + 2)
        )
        if nouns.intersection(unit_codes(tokens, index)) or (
            (not is_dose or "/" in wanted) and _is_noun(tokens, index, nouns)
        ):
            return True
    return False


def _noun_places(tokens: Tokens, number: Number) -> list[int]:
    """Finds where the thing counted may stand: after the number, or else before it."""
    words, language, tail = tokens.words, tokens.language, number.tail
    if number.units:
        # "20 foot soldiers" counts soldiers, and "a 14-day workers' strike" no workers.
        is_adjective = words[tail - 1] in language.weak_units and not tokens.joined(tail - 1)
        return list(range(number.numeral + 1, tail + is_adjective))
    stops = language.prepositions | language.conjunctions | language.auxiliaries
    start = tokens.skip(tail + (words[tail] == "." and number.scale > 1), language.links, 2)
    whole = tokens.skip(start, language.definite)
    if start > tail and tokens.is_digits(whole):
        start = whole + 1  # "60 of its 400 engineers"
    after: list[int] = []
    for index, word in enumerate(words[start : start + 2 * _WORDS_AFTER + 1], start):
        if word in ("-", "+"):
            continue
        # "450 sales jobs" goes on by one word; "9 branches threaten jobs" stops.
        is_past = len(after) > 1 and is_plural(words[after[-2]], language)
        if is_past or word in stops or not tokens.is_word(index):
            break
        after.append(index)
    del after[_WORDS_AFTER:]
    if after and not language.myriads:  # these put the noun first too: "従業員450人"
        return after
    first = number.first
    while number.first - first < _WORDS_BEFORE and words[first - 1] not in ("", *"\n.;,"):
        if tokens.is_digits(first - 1):
            break
        first -= 1
    is_taken = tokens.is_digits(first - 1) and language.counters.at(tokens, first)
    return after if is_taken else [*after, *range(first, number.first)]


def _is_noun(tokens: Tokens, index: int, nouns: Words) -> bool:
    for noun in nouns:
        wanted = cut(noun.lower())
        if wanted and all(map(_same_noun, tokens.words[index : index + len(wanted)], wanted)):
            return not re.fullmatch(_MILLI_AND_MEGA, f"{noun} {tokens.written[index]}")
    return False


def _same_noun(word: str, other: str) -> bool:
    """Says whether two nouns are the same but for a plural ending."""
    short, long = sorted(map(without_accents, (word, other)), key=len)
    plurals = [short + ending for ending in _PLURAL_ENDINGS] + [short.removesuffix("y") + "ies"]
    return long in (plurals if len(short) > 2 else [short])
