"""Numbers and dates that a summary has and its document lacks."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from grader.core.facts import Period
from grader.core.per_document import per_document
from grader.core.verdicts import Passage
from grader.matching.derived import derived_measures, derived_periods
from grader.matching.mentions import MINUTES, NO_YEAR, Date, Number, is_year
from grader.matching.scan import Scan, scan
from grader.matching.tokens import Tokens
from grader.matching.yearless import days_in_digits

_ANY_UNIT = "*"
_SHORT_YEAR = re.compile(r"(?:\b[12]\d{3} ?(?:--?|/) ?|(?<!\w)')(\d\d)\b(?![-/]\d)")
_MOST_TALLIED = 10
_MOST_ROUNDED = Decimal("0.1")  # of the value: 1.4 million is not "1 million"
_MOST_HEDGED = Decimal("0.2")


def unsupported_values(
    document: str, summary: str, language: str = "en", summary_language: str | None = None
) -> list[Passage]:
    """Lists the summary's numbers and dates that the document lacks. A figure may be rounded or
    follow from the document's, and a date may be less exact.
    """
    known, scanned = known_values(document, language), scan(summary, summary_language or language)
    possible = (date for date in _possible_dates(scanned) if known.has_period(date.period))
    dated = {index for date in possible for index in range(date.first, date.end)}
    missing = {}
    for date in scanned.dates:
        period, words = date.period, scanned.tokens.words[date.first : date.end]
        if not period.year and not scanned.language.number_words.isdisjoint(words):
            continue  # "two April cases"
        if period.year and period.month and date.end - 1 in dated:
            period = Period(period.year)  # "2007-08" is two years
        if not known.has_period(period):
            missing[scanned.span(date)] = "date", str(period)
    dated.update(date.first for date in scanned.dates if date.is_year)
    for number in scanned.numbers:
        if number.numeral not in dated and not known.has_number(number, scanned):
            missing[scanned.span(number)] = "number", f"{abs(number.value).normalize():f}"
    return [
        Passage(scanned.quote(span), span, f"the document has no such {kind}", value)
        for span, (kind, value) in sorted(missing.items())
    ]


def _possible_dates(scanned: Scan) -> Iterator[Date]:
    """Yields the numerals that may be dates, though they need not: "3/14", the "11" of "2007-11"
    and of "'11", and the further days of "May 3, 4 and 9".
    """
    tokens = scanned.tokens
    yield from days_in_digits(scanned)
    for found in _SHORT_YEAR.finditer(tokens.text):
        place = tokens.touched(found.span(1))
        for century in (1800, 1900, 2000):
            yield Date(Period(century + int(found[1])), place.start, place.stop)
    links = scanned.language.conjunctions | scanned.language.range_words | {",", "-"}
    for date in scanned.dates:
        end = date.end
        while date.period.day and tokens.words[day := tokens.skip(end, links, 2)].isdecimal():
            if day == end or len(tokens.words[day]) > 2:
                break
            end = day + 1
            yield Date(Period(NO_YEAR, date.period.month, int(tokens.words[day])), day, end)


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
        tokens, language = document.tokens, document.language
        for index, word in enumerate(tokens.words):
            if ordinal := language.ordinals.at(tokens, index):
                values[_ANY_UNIT].add(Decimal(ordinal[0]))
            if word in language.articles or word in language.fractions:
                # "A decade" and "the quarter-hour" are figures too.
                share = Decimal(1) / language.fractions.get(word, 1)
                if named := language.units.at(tokens, index + 1 + tokens.is_hyphen(index + 1)):
                    values[named[0][0]].add(share)
        # A number that the document gives no unit may be in any, as in a table's column.
        self._values = {unit: sorted(found) for unit, found in values.items()}
        self._derived = {(unit, abs(value)) for value, unit in derived_measures(document)}
        counts = (number for number in document.numbers if not is_year(tokens.words[number.first]))
        nouns = {_counted(number, tokens) for number in counts}
        self._counted = nouns - language.prepositions - language.conjunctions - {""}
        written = [date.period for date in (*document.dates, *_possible_dates(document))]
        self._periods = {
            wider for period in (*written, *derived_periods(document)) for wider in _widened(period)
        }
        self._yearless = {replace(period, year=NO_YEAR) for period in self._periods}

    def has_exactly(self, found: Number | Date) -> bool:
        if isinstance(found, Date):
            return found.period in (self._periods if found.period.year else self._yearless)
        return self._has_near(found, 0)

    def has_number(self, number: Number, summary: Scan) -> bool:
        tokens, language, size = summary.tokens, summary.language, abs(number.value)
        noun, unit = _counted(number, tokens), next(iter(number.units), None)
        if noun in language.decade_endings:
            return self._has(_ANY_UNIT, size, size + (9 if size % 100 else 99))
        lead = tokens.words[max(0, number.first - 2) : number.first]
        if self._has_near(number, _margin(number, hedged=not language.hedges.isdisjoint(lead))):
            return True
        is_word = tokens.is_word(number.numeral)
        if noun in language.length_nouns:
            return True  # "a summary in 80 words"
        if is_word and size == 1 and (not unit or unit in MINUTES):
            return True  # "one day after", as the article is
        is_small = number.is_plain and size <= _MOST_TALLIED
        if is_small and (is_word or noun == "-") and noun not in self._counted:
            return True  # "the two sides" and "led 2-0", counted by the summariser
        # Most small numbers are some sum by chance.
        if (unit, size) in self._derived and (is_word or not is_small):
            return True
        if not language.centuries.isdisjoint(tokens.words[number.end : number.end + 3]):
            return self._has(_ANY_UNIT, size * 100 - 100, size * 100)
        others = [(abs(value), unit) for value, unit in number.measures() if abs(value) != size]
        if unit in MINUTES:
            others += [(size * MINUTES[unit] / length, name) for name, length in MINUTES.items()]
        return any(self._has(unit or _ANY_UNIT, value, value) for value, unit in others)

    def _has_near(self, number: Number, margin: Decimal | int) -> bool:
        units, size = (*number.units, None) if number.units else (_ANY_UNIT,), abs(number.value)
        return any(self._has(unit, size - margin, size + margin) for unit in units)

    def _has(self, unit: str | None, least: Decimal | int, most: Decimal | int) -> bool:
        values = self._values.get(unit, [])
        return bisect_left(values, least) < bisect_right(values, most)

    def has_period(self, period: Period) -> bool:
        if period in self._periods:
            return True
        if period == Period(period.year):
            return self._has(_ANY_UNIT, period.year, period.year)
        if not period.year:  # a month alone may be a name, or follow from "last month"
            return not period.day or period in self._yearless
        # A date that the document gives no year lies within one of a year that it does give.
        is_near = any(Period(period.year + offset) in self._periods for offset in (-1, 0, 1))
        return is_near and replace(period, year=NO_YEAR) in self._periods


def _counted(number: Number, tokens: Tokens) -> str:
    """Returns the word that a number counts, or a dash for either half of a score."""
    for dash, other in ((number.end, number.end + 1), (number.first - 1, number.first - 2)):
        if tokens.words[dash] == "-" and tokens.is_digits(other):
            return "-"
    return tokens.words[number.end] if tokens.is_word(number.end) else ""


def _margin(number: Number, hedged: bool) -> Decimal:
    """Says how far off the figure may be that a number was rounded from."""
    size = abs(number.value)
    last_place = Decimal(1).scaleb(int(size.normalize().as_tuple().exponent))
    if hedged:  # "more than 400" for 480
        return min(last_place * Decimal("0.99"), size * _MOST_HEDGED)
    if size < 1000:  # a small count is exact, but 80% may be 82%
        last_place = min(last_place, Decimal(4 if "%" in number.units else 1))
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
