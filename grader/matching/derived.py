"""Values that a document does not write, but that follow from those it does.

Each is worked out from figures that stand together. Were any two combined, a long document would
support almost every number.
"""

import datetime
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from grader.core.facts import Period
from grader.matching.mentions import ONE, Codes, Measure, Number
from grader.matching.scan import Scan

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
