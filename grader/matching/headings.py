"""A scale or unit that a heading gives its numbers: "Revenue ($m)", "dose_mg", "in thousands"."""

import re
from collections.abc import Container, Iterator
from decimal import Decimal
from functools import lru_cache
from math import prod

from grader.matching.language import Language
from grader.matching.mentions import ONE, Codes, Number, is_year
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import is_money, is_plural, read_unit, unit_codes

# A field's own headings, and those that it shares with the rest of its table or object, which
# may not apply to it. The nearest come first.
Headings = tuple[list[str], list[str]]


def is_figure(tokens: Tokens, number: Number, field: range, numerals: Container[int]) -> bool:
    """Says whether a field opens with a number, and no word of its own says what that counts."""
    words, language = tokens.words, tokens.language
    small = language.hedges | language.range_words | language.comparisons
    before = range(field.start, number.first)
    is_counting = number.tail in field and tokens.is_word(number.tail)
    if len(before) > 12 or (
        is_counting and words[number.tail] not in small | language.prepositions
    ):
        return False
    return all(
        index in numerals or words[index] in small for index in filter(tokens.is_word, before)
    )


def apply_headings(tokens: Tokens, number: Number, field: range, headings: Headings) -> None:
    """Gives a number that stands alone in its field what the field's headings say."""
    language, (own, shared) = tokens.language, headings
    first_digits = next(filter(tokens.is_digits, field), number.numeral)
    is_dated = is_year(tokens.words[first_digits])
    if is_dated and tokens.words[first_digits + 1] in ("-", "/"):
        return
    number.headings = tuple(own)
    if number.units and not is_money(number.units, language):
        return
    for place, heading in enumerate(own if is_dated else own + shared):
        scale, units, is_rate = _read_heading(heading, language)
        is_measure = units and not is_money(units, language)
        if is_measure and (
            number.units or (number.scale > 1 and units[0] in ("%", "years", "months"))
        ):
            continue
        if number.scale == 1 < scale:
            if place >= len(own):  # a head count in a table of "$ millions" is still a head count
                number.also += ((number.value, None),)
            number.multiply(scale)
        number.units = number.units or units
        if is_measure or is_rate:
            return


@lru_cache(maxsize=1024)
def _read_heading(heading: str, language: Language) -> tuple[Decimal, Codes, bool]:
    """Reads a scale and a unit in the brackets, or else in the whole, but not after "per". It
    also says whether this is a rate, such as one per share, which a table's scale passes over.
    """
    tokens = language.tokens(heading[:200])
    words, rates = tokens.words, tokens.places_of(language.per_words)
    is_rate = rates and language.exceptions.isdisjoint(words)
    marks = []
    for first in [*tokens.places_of(["("])[:1], 0]:
        end = rates[0] if rates and rates[0] > first else tokens.count
        if marks := list(_marks(tokens, range(first, end))):
            break
    units = next((codes for codes, _ in reversed(marks) if codes), ())
    scale = prod({scale for _, scale in marks}, start=ONE)
    return scale, units, bool(is_rate or language.rate_nouns.intersection(words))


def _marks(tokens: Tokens, places: range) -> Iterator[tuple[Codes, Decimal]]:
    """Yields the units and scales of a heading. One after a number is that number's own."""
    words, language, done = tokens.words, tokens.language, 0
    has_money = any(is_money(unit_codes(tokens, index), language) for index in places)
    for index in places:
        word, count = words[index], index - 1 - tokens.is_hyphen(index - 1)
        is_label = is_year(words[count]) or (tokens.joined(count) and tokens.is_word(count - 1))
        if index < done or (tokens.is_digits(count) and not (is_label or _factor(tokens, count))):
            continue
        is_set_off = words[index - 1] in (*"(,[:", *language.heading_leads)
        unit, letter = read_unit(tokens, index), language.scale_letters.get(word)
        scale = language.scales.get(word) or language.scales.get(word.removesuffix("s"))
        scale = scale or language.heading_scales.get(word) or _factor(tokens, index)
        # The letter of "Passengers (m)" is a scale, and that of "Depth (m)" a unit.
        if letter and (
            has_money or (is_set_off and (not unit or is_plural(words[index - 2], language)))
        ):
            yield (), letter
        elif unit and _is_meant(tokens, index, unit.end, is_set_off):
            done = unit.end
            yield unit.codes, unit.scale
        elif word in language.heading_units:
            yield language.heading_units[word], ONE
        elif scale and (is_set_off or has_money or not is_unspaced(word)):
            yield (), scale


def _factor(tokens: Tokens, index: int) -> Decimal | None:
    """Reads the scale of "£'000", "(x € 1.000)" and "in 1,000s"."""
    digits = re.sub("[.,']", "", tokens.words[index])
    if not {"x", "×", "in", "("}.isdisjoint(tokens.words[max(0, index - 2) : index]):
        digits = digits.removeprefix("1")
    return Decimal(f"1{digits}") if digits in ("000", "000000") else None


def _is_meant(tokens: Tokens, first: int, end: int, is_set_off: bool) -> bool:
    """Says whether a unit is not an ordinary word, as in "Day", or part of an amount."""
    word, language = tokens.words[first], tokens.language
    if tokens.is_digits(end) and not _factor(tokens, end):
        return False
    if is_unspaced(word):
        is_weak = (end == first + 1 or word in language.weak_units) and tokens.words[end] != ")"
    else:
        is_weak = (
            word in language.weak_units and tokens.written[first] not in language.currency_codes
        )
    return is_set_off or not is_weak
