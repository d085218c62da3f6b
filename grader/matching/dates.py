"""Every date in a text, at the precision that it is written in."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from grader.core.facts import Period
from grader.matching.date_parts import DatePart, PartReader, full_year, split_fiscal_year
from grader.matching.date_pieces import DATE_WITH_SHORT_YEAR, LINK_BETWEEN_DATES, WORDED_DATE, Piece
from grader.matching.language import Language
from grader.matching.marked_dates import marked_dates
from grader.matching.mentions import NO_YEAR, Date, Number
from grader.matching.tokens import UNSPACED, Tokens

_NUMERIC = re.compile(
    r"""(?=\d)(?<![.$€£])(?<!\d,)(?<!WORD)(?:(?<!/)|(?=\d{4}-))(?:
      # 2027-09-30, perhaps with a time
      (?P<iso_year>[12]\d{3}) [ ]?(?P<iso_mark>[-/.]|[ ](?=\d\d[ ]\d\d))[ ]?
      (?P<iso_month>\d\d?) [ ]?(?P=iso_mark)[ ]?
      (?P<iso_day>\d\d?) (?:T[\d:.]+Z?)?
      # 30/9/2027, 9/30/27 or 28.-30.9.2027
    | (?:(?P<from_day>\d\d?)\.[ ]?(?:-|bis|und)[ ]?(?:zum[ ])?)?
      (?P<first>\d\d?) [ ]?(?P<mark>[-/.])[ ]? (?P<second>\d\d?) [ ]?(?P=mark)
      (?:[ ]?(?P<year>[12]\d{3})|(?P<short_year>\d\d))
      # 2027-09 or 2026/27
    | (?P<leading_year>(?:1[5-9]|2[01])\d\d) [-/] (?P<month_or_year>\d\d?)
      # 9/2027
    | (?P<month>\d\d?(?=/)|\d\d(?=[-.])) [-/.] (?P<trailing_year>(?:19|20)\d\d)
    )(?!WORD|%|[.,]\d|/(?!\d{4}-)\d)""".replace("WORD", rf"[^\W{UNSPACED}]"),
    re.VERBOSE,
)
# What each of those holds. It is far quicker to seek, and most texts have none.
_NUMERIC_HINT = re.compile(r"[0-9](?:\d{3} ?[-/. ] ?\d| ?[-/.] ?(?:\d{4}|\d\d? ?[-/.] ?\d))")
_DAYS = (Piece.DAY, Piece.ORDINAL)
_YEARS = (Piece.YEAR, Piece.MARKED_YEAR, Piece.SHORT_YEAR, Piece.POSSIBLE_YEAR)


def within(period: Period, wider: Period) -> bool:
    """Says whether a period is another, or a part of it."""
    if period.year != wider.year or wider.day not in (None, period.day):
        return False
    months, wider_months = _months(period), _months(wider)
    return months[0] in wider_months and months[-1] in wider_months


def _months(period: Period) -> range:
    for rank, length in ((period.month, 1), (period.quarter, 3), (period.half, 6)):
        if rank:
            return range((rank - 1) * length + 1, rank * length + 1)
    return range(1, 13)


def scan_dates(tokens: Tokens, numbers: list[Number], language: Language) -> list[Date]:
    """Finds the dates, in the order of the text."""
    amounts = {number.numeral for number in numbers if not number.is_plain}
    numeric = [*_numeric_dates(tokens, amounts, language), *_marked_dates(tokens)]
    taken = {index for date in numeric for index in range(date.first, date.end)}
    parts = list(PartReader(tokens, numbers, language).parts(taken))
    return sorted([*numeric, *_worded_dates(parts, tokens, language)], key=lambda date: date.first)


def _day(year: int, month: int, day: int) -> Period | None:
    try:
        datetime.date(year or 2000, month, day)  # without a year, 29 February is a day
    except ValueError:
        return None
    return Period(year, month, day)


def _marked_dates(tokens: Tokens) -> Iterator[Date]:
    for span, year, month, days, quarter, half in marked_dates(tokens.text):
        place = tokens.touched(span)
        periods = [period for day in days if month and (period := _day(year, month, day))]
        for period in periods or [Period(year, month, quarter=quarter, half=half)]:
            yield Date(period, place.start, place.stop, impossible=bool(days) and not periods)


def _numeric_dates(tokens: Tokens, amounts: set[int], language: Language) -> Iterator[Date]:
    for found in _NUMERIC.finditer(tokens.text) if _NUMERIC_HINT.search(tokens.text) else ():
        place = tokens.touched(found.span())
        if not found["iso_year"] and not found["year"] and amounts.intersection(place):
            continue  # "10-2000 km"
        if split_fiscal_year(tokens, place.start, language):
            continue
        periods, ambiguous = _numeric_periods(found, language)
        near = tokens.words[max(0, place.start - 2) : place.stop + 2]
        is_slashed = "/" in found[0] and bool(language.year_spans)
        if len(periods) == 3 and (is_slashed or not language.year_spans.isdisjoint(near)):
            periods = periods[1:]  # "the 2010-11 season" is no November
        yield from (Date(each, place.start, place.stop, ambiguous) for each in periods if each)


def _numeric_periods(found: re.Match[str], language: Language) -> tuple[list[Period | None], bool]:
    if found["iso_year"]:
        return [_day(*map(int, found.group("iso_year", "iso_month", "iso_day")))], False
    if found["first"]:
        return _day_and_month(found, language)
    year = int(found["leading_year"] or found["trailing_year"])
    month = int(found["month_or_year"] or found["month"])
    periods: list[Period | None] = [Period(year, month)] if 1 <= month <= 12 else []
    if found["month_or_year"] and month > year % 100 and (month > 12 or month == year % 100 + 1):
        periods += Period(year), Period(year - year % 100 + month)  # "2026/27"
    return periods, False


def _day_and_month(found: re.Match[str], language: Language) -> tuple[list[Period | None], bool]:
    if found["short_year"] and found["mark"] != "/":
        padded = len(found["first"]) == len(found["second"]) == 2
        if not (padded or (language.dotted_ordinals and found["mark"] == ".")):
            return [], False  # a version or a score
    year = int(found["year"]) if found["year"] else full_year(int(found["short_year"]))
    one, two = int(found["first"]), int(found["second"])
    usual, other = _day(year, two, one), _day(year, one, two)
    if language.month_first:
        usual, other = other, usual
    periods = [usual or other]
    if found["from_day"]:
        periods.insert(0, _day(year, two, int(found["from_day"])))
    return periods, bool(usual and other and usual != other)


def _worded_dates(parts: list[DatePart], tokens: Tokens, language: Language) -> Iterator[Date]:
    shape = "".join(part.kind for part in parts)
    groups: list[tuple[re.Match[str], list[Date]]] = []
    last_year = NO_YEAR
    for found in re.finditer(WORDED_DATE, shape):
        own = parts[found.start() : found.end()]
        if re.fullmatch(DATE_WITH_SHORT_YEAR, found[0]):
            year, named = full_year(own[-1].value), own[:-1]
        else:
            years = (part.value for part in own if part.kind in _YEARS)
            year, named = last_year if Piece.SAME_YEAR in found[0] else next(years, NO_YEAR), own
        last_year = year or last_year
        if year or not _is_doubtful(own, tokens, language):
            has_day = any(part.kind in _DAYS for part in own)
            dates = [
                Date(period, own[0].first, own[-1].end, impossible=has_day and not period.day)
                for period in _periods(named, year)
            ]
            groups.append((found, dates))
    linked = [
        (left, right)
        for (before, left), (after, right) in pairwise(groups)
        if re.fullmatch(LINK_BETWEEN_DATES, shape[before.end() : after.start()])
    ]
    for left, right in reversed(linked):
        _share_year(left, right[0].period, -1)
    for left, right in linked:
        if right[0].period.day:
            _share_year(right, left[-1].period, 1)
    return (date for _, dates in groups for date in dates)


def _is_doubtful(parts: list[DatePart], tokens: Tokens, language: Language) -> bool:
    """Says whether the month may be an ordinary word, as in "12 may leave"."""
    month = parts[-1]
    word = tokens.written[month.first]
    return month.kind == Piece.MONTH and word in language.doubtful_months


def _periods(parts: list[DatePart], year: int) -> list[Period]:
    named = {part.kind: part.value for part in parts}
    if Piece.MONTH not in named:
        return [Period(year, quarter=named.get(Piece.QUARTER), half=named.get(Piece.HALF))]
    days = [part.value for part in parts if part.kind in _DAYS]
    if days != sorted(days):  # not a range: keep the day beside the month
        days = days[:1] if parts[0].kind == Piece.MONTH else days[-1:]
    periods = [period for day in days if (period := _day(year, named[Piece.MONTH], day))]
    return periods or [Period(year, named[Piece.MONTH])]


def _share_year(dates: list[Date], other: Period, direction: int) -> None:
    """Gives the March of "March to June 2027" its year, and December the year before."""
    if not other.year or other == Period(other.year):
        return
    for date in dates:
        if not date.period.year:
            wraps = (_months(date.period)[0] - _months(other)[0]) * direction < 0
            date.period = replace(date.period, year=other.year + direction * wraps)
