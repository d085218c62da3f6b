"""Numbers and dates that a summary has and its document lacks."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from grader.core.facts import Period
from grader.core.per_document import per_document
from grader.core.verdicts import Passage
from grader.matching.mentions import NO_YEAR, Date, Number
from grader.matching.scan import Scan, scan
from grader.matching.yearless import days_in_digits

_ANY_UNIT = "*"
_MOST_TALLIED = 10
_MOST_ROUNDED = Decimal("0.1")  # of the value: 1.4 million is not "1 million"
_MOST_HEDGED = Decimal("0.2")


def unsupported_values(
    document: str, summary: str, language: str = "en", summary_language: str | None = None
) -> list[Passage]:
    """Lists the summary's numbers and dates that the document lacks. A figure may be rounded, and a
    date less exact.
    """
    known, scanned = known_values(document, language), scan(summary, summary_language or language)
    dated = {date.first for date in scanned.dates if date.is_year}
    for day in filter(known.has_date, days_in_digits(scanned)):
        dated.update(range(day.first, day.end))
    missing: list[tuple[Number | Date, str]] = [
        (number, "number")
        for number in scanned.numbers
        if number.numeral not in dated and not known.has_number(number, scanned)
    ]
    missing += [(date, "date") for date in scanned.dates if not known.has_date(date)]
    reasons = {scanned.span(found): f"the document has no such {kind}" for found, kind in missing}
    return [Passage(scanned.quote(span), span, reasons[span]) for span in sorted(reasons)]


@per_document
def known_values(document: str, language: str) -> "_Known":
    return _Known(scan(document, language))


class _Known:
    """Indexes a document's values."""

    def __init__(self, document: Scan) -> None:
        values: dict[str | None, set[Decimal]] = defaultdict(set)
        for number in document.numbers:
            for value, unit in number.measures():
                values[unit or (_ANY_UNIT if number.units else None)].add(abs(value))
                values[_ANY_UNIT].add(abs(value))
        ordinals = document.language.ordinals
        for index, word in enumerate(document.tokens.words):
            if word in ordinals.openers and (ordinal := ordinals.at(document.tokens, index)):
                values[_ANY_UNIT].add(Decimal(ordinal[0]))
        # A number that the document gives no unit may be in any, as in a table's column.
        self._values = {unit: sorted(found) for unit, found in values.items()}
        self._exact = {(unit, value) for unit, found in values.items() for value in found}
        tokens = document.tokens
        nouns = {tokens.words[each.end] for each in document.numbers if tokens.is_word(each.end)}
        self._counted = nouns - document.language.prepositions - document.language.conjunctions
        self._periods = {wider for date in document.dates for wider in _widened(date.period)}
        self._yearless = {replace(period, year=NO_YEAR) for period in self._periods}
        self._yearless.update(day.period for day in days_in_digits(document))

    def has_exactly(self, found: Number | Date) -> bool:
        if isinstance(found, Date):
            return found.period in (self._periods if found.period.year else self._yearless)
        units = (*found.units, None) if found.units else (_ANY_UNIT,)
        size = abs(found.value)
        return any((unit, size) in self._exact for unit in units)

    def has_number(self, number: Number, summary: Scan) -> bool:
        if self.has_exactly(number):
            return True
        tokens, size = summary.tokens, abs(number.value)
        noun = tokens.words[number.end]
        if noun in summary.language.length_nouns:
            return True  # "a summary in 80 words"
        is_tally = number.is_plain and size <= _MOST_TALLIED and tokens.is_word(number.numeral)
        if is_tally and (size == 1 or noun not in self._counted):
            return True  # "the two sides", counted by the summariser
        hedged = not summary.language.hedges.isdisjoint(
            tokens.words[max(0, number.first - 2) : number.first]
        )
        margin = _margin(number, hedged)
        units = (*number.units, None) if number.units else (_ANY_UNIT,)
        if any(self._has(unit, size, margin) for unit in units):
            return True
        others = [(value, unit) for value, unit in number.measures() if abs(value) != size]
        return any(self._has(unit or _ANY_UNIT, abs(value), Decimal(0)) for value, unit in others)

    def _has(self, unit: str | None, value: Decimal, margin: Decimal) -> bool:
        values = self._values.get(unit, [])
        return bisect_left(values, value - margin) < bisect_right(values, value + margin)

    def has_date(self, date: Date) -> bool:
        period = date.period
        if period in self._periods:
            return True
        if date.is_year:
            return self._has(_ANY_UNIT, Decimal(period.year), Decimal(0))
        if not period.year:  # a month alone may be a name, or follow from "last month"
            return not period.day or period in self._yearless
        return (
            replace(period, year=NO_YEAR) in self._periods and Period(period.year) in self._periods
        )


def _margin(number: Number, hedged: bool) -> Decimal:
    """Says how far off the figure may be that a number was rounded from."""
    size = abs(number.value)
    last_place = Decimal(1).scaleb(int(size.normalize().as_tuple().exponent))
    if hedged:  # "more than 400" for 480
        return min(last_place * Decimal("0.99"), size * _MOST_HEDGED)
    if size < 1000:  # a small count is exact: 40 is not 44
        last_place = min(last_place, Decimal(1))
    return min(last_place / 2, size * _MOST_ROUNDED)


def _widened(period: Period) -> Iterator[Period]:
    """Yields a period and every period that it lies in."""
    yield period
    yield Period(period.year)
    quarter = (period.month + 2) // 3 if period.month else period.quarter
    if period.month:
        yield Period(period.year, period.month)
    if quarter:
        yield Period(period.year, quarter=quarter)
        yield Period(period.year, half=(quarter + 1) // 2)
