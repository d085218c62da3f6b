"""Values that a document does not write, but that follow from those it does.

Each is worked out from figures that stand together. Were any two combined, a long document would
support almost every number.
"""

import datetime
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from grader.core.facts import Period
from grader.matching.mentions import Measure, Number, is_year
from grader.matching.scan import Scan

_SUM_WITHIN = 40  # tokens between two figures that a reader would add
_SHARE_WITHIN = 2  # the "out of" of "7 out of 10"


def derived_measures(document: Scan) -> Iterator[Measure]:
    """Yields the sum and the difference of neighbours in one unit, shares as percentages, and the
    time between years.
    """
    tokens, language = document.tokens, document.language
    latest: dict[tuple[str, ...], Number] = {}
    for number in document.numbers:
        if number.is_plain and is_year(tokens.words[number.first]):
            continue
        unit, before = next(iter(number.units), None), latest.get(number.units)
        if before and (gap := number.first - before.end) <= _SUM_WITHIN:
            if 1 not in (before.value, number.value):  # which would excuse every slip by one
                yield before.value + number.value, unit
                yield before.value - number.value, "pp" if unit == "%" else unit
            if gap <= _SHARE_WITHIN and 0 < before.value < number.value:
                yield _percentage(before.value / number.value)
        if unit == "%":
            yield 100 - number.value, unit
        elif not unit and 0 < number.value < 1:
            yield _percentage(number.value)
        latest[number.units] = number
    for index in tokens.places_of(language.fractions):  # "half of", but not "third quarter of"
        if tokens.words[index + 1] in language.links and not language.ordinals.before(
            tokens, index
        ):
            yield _percentage(Decimal(1) / language.fractions[tokens.words[index]])
    years = [date.period.year for date in document.dates if date.period.year]
    for earlier, later in pairwise(years):
        yield Decimal(later - earlier), "years"


def _percentage(share: Decimal) -> Measure:
    return round(100 * share, 0), "%"


def derived_periods(document: Scan) -> Iterator[Period]:
    """Yields what "tomorrow", "Tuesday" and "next year" may mean after the last date given."""
    tokens, language = document.tokens, document.language
    dated = {date.first: date.period for date in document.dates}
    today = None
    for index, word in enumerate(tokens.words):
        if index in dated and dated[index].year:
            today = dated[index]
        if not today:
            continue
        if years := language.years_on.at(tokens, index):
            yield Period(today.year + years[0])
        if not (today.month and today.day):
            continue
        start = datetime.date(today.year, today.month, 1) + datetime.timedelta(today.day - 1)
        offsets = []
        if days := language.days_on.at(tokens, index):
            offsets = [days[0]]
        elif word in language.weekdays and not {index + 1, index + 2} & dated.keys():
            ahead = (language.weekdays[word] - start.weekday()) % 7
            offsets = [ahead - 7, ahead, ahead + 7]
        for offset in offsets:
            day = start + datetime.timedelta(offset)
            yield Period(day.year, day.month, day.day)
