"""The dates of a text, as a fact that has no year sees them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from grader.core.facts import Period
from grader.matching.mentions import NO_YEAR, Date
from grader.matching.scan import Scan

# 3/14 or 14.3., but not "3/4 of".
_DAY_AND_MONTH = re.compile(
    r"(?<![\w.,/$€£])(\d\d?)(?:/(\d\d?)(?![\w/%]|[.,]\d| (?:of|de|des|der|du)\b)|\.(\d\d?)\.(?!\d))"
)


def dates_without_year(scanned: Scan) -> list[Date]:
    """Drops each date's year, and adds the days that are written in digits with no year."""
    dates = [
        replace(date, period=replace(date.period, year=NO_YEAR))
        for date in scanned.dates
        if not date.is_year
    ]
    return [*dates, *days_in_digits(scanned)]


def days_in_digits(scanned: Scan) -> Iterator[Date]:
    """Yields what may be a day with no year, such as "3/14"."""
    if "/" not in scanned.tokens.text and not scanned.language.dotted_ordinals:
        return
    for found in _DAY_AND_MONTH.finditer(scanned.tokens.text):
        if found[3] and not scanned.language.dotted_ordinals:
            continue  # a decimal that ends a sentence
        day, month = int(found[1]), int(found[2] or found[3])
        if month > 12 or (scanned.language.month_first and day <= 12):
            day, month = month, day
        if 1 <= month <= 12 and 1 <= day <= 31:
            place = scanned.tokens.touched(found.span())
            yield Date(Period(NO_YEAR, month, day), place.start, place.stop)
