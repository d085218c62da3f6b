"""What a summary has in place of a lost number or date, to quote in the reason."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from grader.core.facts import NumberFact, Period
from grader.matching.dates import within
from grader.matching.mentions import Date, Number
from grader.matching.quantities import wanted_units
from grader.matching.scan import Scan

# Whether the document has this value too. It is then another fact, and no slip in this one.
IsInDocument = Callable[[Number | Date], bool]

_NEAR = Decimal("0.25")  # of the value: a number further off is no near miss


def nearest_number(
    scanned: Scan, fact: NumberFact, is_in_document: IsInDocument
) -> tuple[Number, str] | None:
    """Returns the number that the fact most likely became, and a remark on what is wrong."""
    ranked = ((_number_distance(number, fact, scanned), number) for number in scanned.numerals)
    near = sorted((pair for pair in ranked if pair[0]), key=lambda pair: pair[0] or ())
    for _, number in near:
        has_its_size = abs(abs(number.value) - abs(fact.value)) <= fact.tolerance
        if scanned.is_number(number) and (has_its_size or not is_in_document(number)):
            lacks_unit = not number.units and abs(number.value - fact.value) <= fact.tolerance
            return number, f", but not in {fact.unit}" if fact.unit and lacks_unit else ""
    return None


def _number_distance(number: Number, fact: NumberFact, scanned: Scan) -> tuple[int, Decimal] | None:
    """Ranks near misses: another unit or sign, then the same digits, then a close value."""
    value, wanted = abs(number.value), abs(fact.value)
    gap = abs(value - wanted)
    if gap <= fact.tolerance:
        return 0, gap
    units = wanted_units(fact.unit, scanned.language) if fact.unit else frozenset()
    same_unit = not units.isdisjoint(number.units)
    digits = value.normalize().as_tuple().digits
    if digits == wanted.normalize().as_tuple().digits and (same_unit or len(digits) > 1):
        return 1, gap
    if gap <= wanted * _NEAR and (same_unit or not (units and number.units)):
        return 2, gap
    return (3, gap) if same_unit and wanted / 2 <= value <= wanted * 2 else None


def nearest_date(
    dates: list[Date], wanted: Period, is_in_document: IsInDocument
) -> tuple[Date, str] | None:
    """Returns the date that the fact most likely became, and a remark on what is wrong."""
    near = [(miss, date) for date in dates if (miss := _date_miss(date, wanted))]
    for (_, remark), date in sorted(near, key=lambda pair: pair[0][0]):
        if (remark and not date.is_year) or not is_in_document(date):
            return date, remark
    return None


def _date_miss(date: Date, wanted: Period) -> tuple[int, str] | None:
    """Returns the rank of a near miss, and what is wrong with it."""
    period = date.period
    same_year = replace(period, year=wanted.year)
    if date.ambiguous and within(replace(period, month=period.day, day=period.month), wanted):
        return 0, f", which reads as {period}"
    if wanted.year and not period.year:
        fits = wanted != Period(wanted.year) and within(same_year, wanted)
        return (1, ", with no year") if fits else None
    if within(wanted, period):
        return (5 if date.is_year else 2), ", which is less exact"
    if within(same_year, wanted) and not date.is_year:
        return 3, ""
    if (wanted.day and not period.day) or (date.is_year and wanted != Period(wanted.year)):
        return None  # "Q3 2027" is no slip for 4 March 2027
    if period.year == wanted.year:
        return (4 if period.month == wanted.month else 6), ""
    return (7, "") if abs(period.year - wanted.year) == 1 else None
