"""A scale or unit that a heading gives its numbers: "Revenue ($m)", "dose_mg", "in thousands"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from grader.matching.fields import Field
from grader.matching.language import Language
from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import UnitMention, is_money, is_plural, read_unit

_ONE = Decimal(1)
_BEFORE_UNIT = frozenset("(,[:")
_BEFORE_FACTOR = frozenset(["x", "×", "in", "("])


class Heading(NamedTuple):
    scale: Decimal
    units: tuple[str, ...]
    is_rate: bool  # "per share" is exempt from the table's scale


def under_headings(
    numbers: list[Number], fields: dict[int, Field], tokens: Tokens, language: Language
) -> list[Number]:
    """Gives each number that stands alone in its field what the field's headings say."""
    taken = {index for number in numbers for index in range(number.first, number.end)}
    small = language.hedges | language.range_words | language.comparisons

    def is_figure(number: Number, field: Field) -> bool:
        """Says whether the field opens with it, and no word of its own says what it counts."""
        before = range(field.tokens.start, number.first)
        after = tokens.words[number.tail] if number.tail in field.tokens else ""
        if len(before) > 12 or (after[:1].isalpha() and after not in small | language.prepositions):
            return False
        others = (index for index in before if index not in taken)
        return not any(tokens.is_word(each) and tokens.words[each] not in small for each in others)

    return [
        _headed(number, field, tokens, language)
        if (field := fields.get(number.numeral)) and is_figure(number, field)
        else number
        for number in numbers
    ]


def _headed(number: Number, field: Field, tokens: Tokens, language: Language) -> Number:
    first_digits = next(filter(tokens.is_digits, field.tokens), number.numeral)
    is_dated = is_year(tokens.words[first_digits])
    if is_dated and tokens.words[first_digits + 1] in ("-", "/"):
        return number
    number = replace(number, headings=field.own)
    if number.units and not is_money(number.units, language):
        return number
    own, is_settled = _with(number, field.own, language)
    if is_settled or is_dated:
        return own
    shared, _ = _with(own, field.shared, language)
    # A head count in a table of "$ millions" is still a head count.
    return (
        replace(shared, also=(*own.also, (own.value, None))) if shared.scale > own.scale else shared
    )


def _with(number: Number, headings: tuple[str, ...], language: Language) -> tuple[Number, bool]:
    """Applies headings until the number has a measure, or money and a scale, and says if it has."""
    for scale, units, is_rate in (read_heading(heading, language) for heading in headings):
        is_measure = bool(units) and not is_money(units, language)
        if is_measure and number.units:
            continue
        if is_measure and number.scale > 1 and units[0] in ("%", "years", "months"):
            continue
        if number.scale == 1:
            number = replace(number, value=number.value * scale, scale=scale)
        if not number.units:
            number = replace(number, units=units)
        if is_measure or is_rate:
            return number, True
    return number, False


@lru_cache(maxsize=1024)
def read_heading(heading: str, language: Language) -> Heading:
    """Reads the part in brackets, or else the whole. What follows "per" is not the unit."""
    tokens = language.tokens(heading[:200])
    words = tokens.words[: tokens.count]
    rate = next((n for n, word in enumerate(words) if word in language.per_words), None)
    is_rate = rate is not None and language.exceptions.isdisjoint(words)
    is_rate = is_rate or not language.rate_nouns.isdisjoint(words)
    opening = words.index("(") if "(" in words else 0
    for first in (opening, 0):
        end = rate if rate is not None and rate > first else tokens.count
        found = list(_marks(tokens, range(first, end), language))
        if found:
            units = [mark.codes for mark in found if mark.codes]
            scale = _ONE
            for each in {mark.scale for mark in found}:
                scale *= each
            return Heading(scale, units[-1] if units else (), is_rate)
    return Heading(_ONE, (), is_rate)


def _marks(tokens: Tokens, places: range, language: Language) -> Iterator[UnitMention]:
    """Yields the units and scales of a heading. One after a number is that number's own."""
    words, done = tokens.words, 0
    signs = (read_unit(tokens, index, language) for index in places)
    has_money = any(unit and is_money(unit.codes, language) for unit in signs)
    for index in places:
        word = words[index]
        count = index - 1 - tokens.is_hyphen(index - 1)
        is_counted = tokens.is_digits(count) and not (
            _factor(tokens, count) or is_year(words[count])
        )
        is_counted = is_counted and (not tokens.joined(count) or not tokens.is_word(count - 1))
        if index < done or is_counted:
            continue
        is_set_off = words[index - 1] in _BEFORE_UNIT or words[index - 1] in language.heading_leads
        unit = read_unit(tokens, index, language)
        letter = language.scale_letters.get(word)
        scale = language.scales.get(word) or language.scales.get(word.removesuffix("s"))
        scale = scale or language.heading_scales.get(word) or _factor(tokens, index)
        is_of_things = is_set_off and is_plural(words[index - 2], language)  # "Passengers (m)"
        if letter and (has_money or is_of_things or (is_set_off and not unit)):
            yield UnitMention((), index, index + 1, letter)
        elif unit and _is_meant(tokens, unit, language, is_set_off=is_set_off):
            done = unit.end
            yield unit
        elif word in language.heading_units:
            yield UnitMention(language.heading_units[word], index, index + 1)
        elif scale and (is_set_off or has_money or not is_unspaced(word)):
            yield UnitMention((), index, index + 1, scale)


def _factor(tokens: Tokens, index: int) -> Decimal | None:
    """Reads the scale of "£'000", "(x € 1.000)" and "in 1,000s"."""
    digits = re.sub("[.,']", "", tokens.words[index])
    is_led = not _BEFORE_FACTOR.isdisjoint(tokens.words[max(0, index - 2) : index])
    if digits in ("000", "000000") or (is_led and digits in ("1000", "1000000")):
        return Decimal(10) ** digits.count("0")
    return None


def _is_meant(tokens: Tokens, unit: UnitMention, language: Language, *, is_set_off: bool) -> bool:
    """Says whether a unit is not an ordinary word, as in "Day", or part of an amount."""
    word = tokens.words[unit.first]
    if tokens.is_digits(unit.end) and not _factor(tokens, unit.end):
        return False
    is_weak = word in language.weak_units or (is_unspaced(word) and unit.end == unit.first + 1)
    is_code = tokens.written[unit.first] in language.currency_codes
    return (
        not is_weak
        or is_set_off
        or is_code
        or (is_unspaced(word) and tokens.words[unit.end] == ")")
    )
