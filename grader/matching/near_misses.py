"""What a summary has in place of a lost number or date, to quote in the reason.

Each function ranks a mention as a slip for the fact, the likeliest lowest, or returns None.
"""

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from grader.core.facts import NumberFact, Period
from grader.matching.dates import within
from grader.matching.language import Language
from grader.matching.mentions import Date, Number
from grader.matching.quantities import wanted_units


class Slip(NamedTuple):
    """How a mention differs from a fact."""

    rank: int
    remark: str = ""
    is_sure: bool = False  # otherwise it is another fact, if the document has this value too
    gap: Decimal = Decimal(0)


def number_slip(number: Number, fact: NumberFact, language: Language) -> Slip | None:
    """Takes another unit or sign first, then the same digits, then a close value."""
    value, wanted = abs(number.value), abs(fact.value)
    gap = abs(value - wanted)
    if gap <= fact.tolerance:
        lacks_unit = fact.unit and not number.units and abs(number.value - fact.value) == gap
        return Slip(0, f", but not in {fact.unit}" if lacks_unit else "", True, gap)
    same_unit = fact.unit and wanted_units(fact.unit, language).intersection(number.units)
    digits = value.normalize().as_tuple().digits
    if digits == wanted.normalize().as_tuple().digits and (same_unit or len(digits) > 1):
        return Slip(1, gap=gap)
    if gap <= wanted / 4 and (same_unit or not (fact.unit and number.units)):
        return Slip(2, gap=gap)
    return Slip(3, gap=gap) if same_unit and wanted / 2 <= value <= wanted * 2 else None


def date_slip(date: Date, wanted: Period) -> Slip | None:
    period = date.period
    fits = within(replace(period, year=wanted.year), wanted)
    wants_year = wanted == Period(wanted.year)
    if date.ambiguous and within(Period(period.year, period.day, period.month), wanted):
        return Slip(0, f", which reads as {period}", is_sure=True)
    if wanted.year and not period.year:
        return Slip(1, ", with no year", is_sure=True) if fits and not wants_year else None
    if within(wanted, period):
        return Slip(5 if date.is_year else 2, ", which is less exact", not date.is_year)
    if fits and not date.is_year:
        return Slip(3)
    if (wanted.day and not period.day) or (date.is_year and not wants_year):
        return None  # "Q3 2027" is no slip for 4 March 2027
    if period.year == wanted.year:
        return Slip(4 if period.month == wanted.month else 6)
    return Slip(7) if abs(period.year - wanted.year) == 1 else None
