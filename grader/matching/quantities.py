"""What the words around a number say about it."""

from functools import lru_cache

from grader.matching.language import Language
from grader.matching.mentions import Number
from grader.matching.scan import Scan
from grader.matching.tokens import Tokens, without_accents
from grader.matching.units import is_money, named_unit, read_unit

_WORDS_AFTER = 4  # "450 new full-time jobs"
_WORDS_BEFORE = 6  # "jobs at the plant fell to 450"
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
        if any(_is_noun(heading, index, nouns) for index in range(heading.count)):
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
    places: list[int] = []
    while len(places) < _WORDS_AFTER and tokens.words[index] not in stops:
        if tokens.is_word(index):
            places.append(index)
            if len(places) > 1 and _is_head(tokens.words[places[-2]], language):
                break  # "450 sales jobs" goes on by one word; "9 branches threaten jobs" stops
        elif tokens.words[index] not in ("-", "+") or index > number.tail + 8:
            break
        index += 1
    if places:
        return places
    index = number.first - 1
    while number.first - index <= _WORDS_BEFORE and not tokens.is_digits(index):
        if tokens.words[index] in ("", "\n", ".", ";", ","):
            break
        places.append(index)
        index -= 1
    return places


def _is_head(word: str, language: Language) -> bool:
    """Says whether a word is a plural noun, in a language whose adjectives have no plural."""
    is_plural = word.endswith("s") and not word.endswith(("ss", "us"))
    return word in language.plurals or (is_plural and bool(language.plurals))


def _names(scanned: Scan, index: int, nouns: frozenset[str]) -> bool:
    unit = read_unit(scanned.tokens, index, scanned.language)
    if unit and not nouns.isdisjoint(unit.codes):
        return True
    return _is_noun(scanned.tokens, index, nouns)


def _is_noun(tokens: Tokens, index: int, nouns: frozenset[str]) -> bool:
    for noun in nouns:
        wanted = _noun_words(noun)
        written = tokens.words[index : index + len(wanted)]
        if len(written) == len(wanted) and all(map(_same_noun, written, wanted)):
            return True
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


def is_a_fall(scanned: Scan, number: Number) -> bool:
    """Says whether words give the sign: "a loss of $40m", "fell 3%", "a 3% decline"."""
    tokens, language = scanned.tokens, scanned.language
    before = tokens.skip(number.first - 1, language.fall_links | language.hedges, 3, step=-1)
    after = tokens.skip(number.tail, language.fall_links, 2)
    is_said = tokens.words[before] in language.falls or (
        tokens.words[after] in language.falls and tokens.words[before] in language.articles
    )
    return is_said or is_a_loss(scanned, number)


def is_a_loss(scanned: Scan, number: Number) -> bool:
    """Says whether an amount is called a loss: "the loss widened to $40m", "$40m in losses"."""
    tokens, language = scanned.tokens, scanned.language
    links = language.fall_links | language.loss_links | language.hedges
    before = tokens.skip(number.first - 1, links, 4, step=-1)
    after = tokens.skip(number.tail, language.fall_links | language.heading_leads, 3)
    near = {tokens.words[before], tokens.words[after]}
    near.update(word for heading in number.headings for word in Tokens(heading).words)
    return bool(near & language.losses) and not near & language.gains  # "Profit (loss)"
