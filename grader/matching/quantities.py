"""What the words around a number say about it."""

import re
from functools import lru_cache

from grader.matching.language import Language, Words
from grader.matching.mentions import Number
from grader.matching.tokens import Tokens, cut, without_accents
from grader.matching.units import SHARES, is_money, is_plural, named_unit, unit_codes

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
