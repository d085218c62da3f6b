"""Numbers and dates that a summary has and its document lacks.

Each is worked out from figures that stand together. Were any two combined, a long document would
support almost every number.
"""

import datetime
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import chain, pairwise

from grader.core.facts import Passage, Period
from grader.core.per_document import per_document
from grader.matching.dates import days_in_digits
from grader.matching.language import (
    MINUTES,
    NO_YEAR,
    ONE,
    Codes,
    Date,
    Measure,
    Number,
    Tokens,
    is_year,
)
from grader.matching.scan import Scan, scan

_SUM_WITHIN = 40  # tokens between two figures that a reader would add
_SHARE_WITHIN = 2  # the "out of" of "7 out of 10"


def derived_measures(document: Scan, figures: list[Number]) -> Iterator[Measure]:
    """Yields the sum and the difference of neighbours in one unit, shares as percentages, and the
    time between years.
    """
    tokens, language = document.tokens, document.language
    latest: dict[Codes, Number] = {}
    shares = []
    for number in figures:
        value, unit, before = number.value, number.unit, latest.get(number.units)
        if before and (gap := number.first - before.end) <= _SUM_WITHIN:
            if 1 not in (before.value, value):  # which would excuse every slip by one
                yield before.value + value, unit
                yield before.value - value, "pp" if unit == "%" else unit
            if gap <= _SHARE_WITHIN and 0 < before.value < value:
                shares.append(before.value / value)
        if unit == "%":
            yield 100 - value, unit
        elif not unit and 0 < value < 1:
            shares.append(value)
        latest[number.units] = number
    for index in tokens.places_of(language.fractions):  # "half of", but not "third quarter of"
        if tokens.words[index + 1] in language.links and not language.ordinals.before(
            tokens, index
        ):
            shares.append(ONE / language.fractions[tokens.words[index]])
    yield from ((round(100 * share, 0), "%") for share in shares)
    years = filter(None, (date.period.year for date in document.dates))
    yield from ((Decimal(later - earlier), "years") for earlier, later in pairwise(years))


def derived_periods(document: Scan) -> Iterator[Period]:
    """Yields what "tomorrow", "Tuesday" and "next year" may mean after the last date given."""
    tokens, language = document.tokens, document.language
    dated = {date.first: date.period for date in document.dates}
    today = None
    for index, word in enumerate(tokens.words):
        if index in dated and dated[index].year:
            today = dated[index]
        if today and (years := language.years_on.at(tokens, index)):
            yield Period(today.year + years[0])
        if not (today and today.month and today.day):
            continue
        start = datetime.date(today.year, today.month, 1) + datetime.timedelta(today.day - 1)
        offsets = []
        if days := language.days_on.at(tokens, index):
            offsets = [days[0]]
        elif word in language.weekdays and not {index + 1, index + 2} & dated.keys():
            ahead = (language.weekdays[word] - start.weekday()) % 7
            offsets = [ahead - 7, ahead, ahead + 7]
        for offset in offsets:
            yield Period(*(start + datetime.timedelta(offset)).timetuple()[:3])


_ANY_UNIT = "*"
# It opens with a set of characters, which a search skips to many times faster than to a choice.
_SHORT_YEAR = re.compile(r"[12'](?<!\w.)(?:(?<=')|(?<!')\d{3} ?(?:--?|/) ?)(\d\d)\b(?![-/]\d)")
_MOST_TALLIED = 10
_RATING = re.compile(
    r"(?i)(?:confidence|urgency|priority|severity|sentiment|importance|relevance|word.?count"
    r"|reading.?time)(?:.?(?:score|level|rating|minutes))?: ?(?:\d+ ?(?:/|out of) ?)?$"
)


def unsupported_values(
    document: str, summary: str, language: str = "en", summary_language: str | None = None
) -> list[Passage]:
    """Lists the summary's numbers and dates that the document lacks. A figure may be rounded or
    follow from the document's, and a date may be less exact.
    """
    known, scanned = known_values(document, language), scan(summary, summary_language or language)
    possible = (date for date in _possible_dates(scanned) if known.has_period(date.period))
    dated = {index for date in possible for index in date.places}
    missing = {}
    for date in scanned.dates:
        period, words = date.period, scanned.tokens.words[date.first : date.end]
        if not period.year and scanned.language.number_words.intersection(words):
            continue  # "two April cases"
        if period.year and date.end - 1 in dated:
            period = Period(period.year)  # "2007-08" is two years
        if not known.has_period(period):
            missing[scanned.span(date)] = "date", str(period)
    dated.update(date.first for date in scanned.dates if date.is_year)
    for number in scanned.numbers:
        is_known = number.numeral in dated or known.has_number(number, scanned.tokens)
        if not (is_known or _is_rating(number, scanned.tokens)):
            missing[scanned.span(number)] = "number", f"{abs(number.value).normalize():f}"
    return [
        Passage(summary[slice(*span)], span, f"the document has no such {kind}", value)
        for span, (kind, value) in sorted(missing.items())
    ]


def _is_rating(number: Number, tokens: Tokens) -> bool:
    """Tells whether it is the summariser's own mark, as in "Urgency: 4/5" or a field so named."""
    start = tokens.starts[number.first]
    leads = (tokens.text[max(0, start - 40) : start], *(f"{own}:" for own in number.headings))
    return any(_RATING.search(lead) for lead in leads)


def _possible_dates(scanned: Scan) -> Iterator[Date]:
    """Yields the numerals that may be dates, though they need not: "3/14", the "11" of "2007-11"
    and of "'11", and the further days of "May 3, 4 and 9".
    """
    tokens, language = scanned.tokens, scanned.language
    yield from days_in_digits(tokens)
    for found in _SHORT_YEAR.finditer(tokens.text):
        end = tokens.after(found.end())
        for century in (1800, 1900, 2000):
            yield Date(end - 1, end, Period(century + int(found[1])))
    links = {*language.conjunctions, *language.range_words, ",", "-"}
    for date in scanned.dates:
        end = date.end
        while date.period.day and (day := tokens.skip(end, links, 2)) > end:
            if not re.fullmatch(r"\d\d?", tokens.words[day]):
                break
            end = day + 1
            yield Date(day, end, Period(NO_YEAR, date.period.month, int(tokens.words[day])))


class _KnownValues:
    """An index of a document's values."""

    def __init__(self, text: str, language_tag: str) -> None:
        document = scan(text, language_tag)
        tokens, language = document.tokens, document.language
        # A number that the document gives no unit may be in any, as in a table's column.
        values: dict[str | None, set[Decimal]] = defaultdict(set)
        for number in document.numbers:
            for value, unit in number.measures():
                values[unit or (_ANY_UNIT if number.units else None)].add(abs(value))
                values[_ANY_UNIT].add(abs(value))
        for index in tokens.places_of(language.ordinals.openers):
            if ordinal := language.ordinals.at(tokens, index):
                values[_ANY_UNIT].add(Decimal(ordinal[0]))
        # "A decade" and "the quarter-hour" are figures too.
        for index in tokens.places_of({*language.articles, *language.fractions}):
            if named := language.units.at(tokens, index + 1 + tokens.is_hyphen(index + 1)):
                values[named[0][0]].add(ONE / language.fractions.get(tokens.words[index], 1))
        self._values = {unit: sorted(found) for unit, found in values.items()}
        figures = [
            number
            for number in document.numbers
            if not (number.is_plain and is_year(tokens.words[number.first]))
        ]
        self._derived = {(unit, abs(value)) for value, unit in derived_measures(document, figures)}
        nouns = {_counted(number, tokens) for number in figures}
        self._counted = nouns - language.prepositions - language.conjunctions - {""}
        written = [date.period for date in (*document.dates, *_possible_dates(document))]
        self._periods = set(
            chain.from_iterable(map(_widened, (*written, *derived_periods(document))))
        )
        self._yearless = {replace(period, year=NO_YEAR) for period in self._periods}

    def has_exactly(self, found: Number | Date) -> bool:
        if isinstance(found, Date):
            return found.period in (self._periods if found.period.year else self._yearless)
        return self._has_near(found, 0)

    def has_number(self, number: Number, tokens: Tokens) -> bool:
        language, size, unit = tokens.language, abs(number.value), number.unit
        noun, is_word = _counted(number, tokens), tokens.is_word(number.numeral)
        if noun in language.decade_endings:
            return self._has(size, size + (9 if size % 100 else 99))
        lead = tokens.words[max(0, number.first - 2) : number.first]
        is_small = number.is_plain and size <= _MOST_TALLIED
        if (
            self._has_near(number, _margin(number, hedged=not language.hedges.isdisjoint(lead)))
            or noun in language.length_nouns  # "a summary in 80 words"
            or (is_word and size == 1 and unit in (None, *MINUTES))  # "one day after"
            # "The two sides" and "led 2-0" are counted by the summariser.
            or (is_small and (is_word or noun == "-") and noun not in self._counted)
            # Most small numbers are some sum by chance.
            or ((unit, size) in self._derived and (is_word or not is_small))
        ):
            return True
        if language.centuries.intersection(tokens.words[number.end : number.end + 3]):
            return self._has(size * 100 - 100, size * 100)
        others = [(abs(value), unit) for value, unit in number.measures() if abs(value) != size]
        if unit in MINUTES:
            others += [(size * MINUTES[unit] / length, name) for name, length in MINUTES.items()]
        return any(self._has(value, value, unit or _ANY_UNIT) for value, unit in others)

    def _has_near(self, number: Number, margin: Decimal | int) -> bool:
        units, size = (*number.units, None) if number.units else (_ANY_UNIT,), abs(number.value)
        return any(self._has(size - margin, size + margin, unit) for unit in units)

    def _has(self, least: Decimal | int, most: Decimal | int, unit: str | None = _ANY_UNIT) -> bool:
        values = self._values.get(unit, [])
        return bisect_left(values, least) < bisect_right(values, most)

    def has_period(self, period: Period) -> bool:
        year = period.year
        if period in self._periods:
            return True
        if period == Period(year):
            return self._has(year, year)
        if not year:  # a month alone may be a name, or follow from "last month"
            return not period.day or period in self._yearless
        # A date that the document gives no year lies within one of a year that it does give.
        is_near = not self._periods.isdisjoint(map(Period, range(year - 1, year + 2)))
        return is_near and replace(period, year=NO_YEAR) in self._periods


known_values = per_document(_KnownValues)


def _counted(number: Number, tokens: Tokens) -> str:
    """Returns the word that a number counts, or a dash for either half of a score."""
    for dash, other in ((number.end, number.end + 1), (number.first - 1, number.first - 2)):
        if tokens.words[dash] == "-" and tokens.is_digits(other):
            return "-"
    return tokens.words[number.end] if tokens.is_word(number.end) else ""


def _margin(number: Number, hedged: bool) -> Decimal:
    """Says how far off the figure may be that a number was rounded from."""
    size = abs(number.value)
    last_place = ONE.scaleb(int(size.normalize().as_tuple().exponent))
    if hedged:  # "more than 400" for 480
        return min(last_place * Decimal("0.99"), size / 5)
    if size < 1000:  # a small count is exact, but 80% may be 82%
        last_place = min(last_place, Decimal(4 if "%" in number.units else 1))
    return min(last_place / 2, size / 10)  # 1.4 million is not "1 million"


def _widened(period: Period) -> list[Period]:
    """Returns a period and every period that it lies in."""
    year, month = period.year, period.month
    found = [period, Period(year), Period(year, month)]
    if quarter := (month + 2) // 3 if month else period.quarter:
        found += Period(year, quarter=quarter), Period(year, half=(quarter + 1) // 2)
    return found
