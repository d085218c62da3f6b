"""Every date in a text, at the precision that it is written in."""

import datetime
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from grader.core.facts import Period
from grader.matching.date_parts import Part, PartReader, full_year
from grader.matching.language import Language
from grader.matching.mentions import NO_YEAR, Date, Number
from grader.matching.tokens import Tokens

_NUMERIC = re.compile(
    r"""(?=\d)(?<![\w.,$€£])(?:(?<!/)|(?=\d{4}-))(?:
      (?P<iso>[12]\d{3}) [ ]?(?P<mark>[-/.]|[ ](?=\d\d[ ]\d\d))[ ]?
      (?P<iso_month>\d\d?) [ ]?(?P=mark)[ ]?
      (?P<iso_day>\d\d?) (?:T[\d:.]+Z?)?
    | (?:(?P<from_day>\d\d?)\.[ ]?(?:-|bis|und)[ ]?(?:zum[ ])?)?
      (?P<one>\d\d?) [ ]?(?P<sep>[-/.])[ ]? (?P<two>\d\d?) [ ]?(?P=sep)
      (?:[ ]?(?P<year>[12]\d{3})|(?P<short>\d\d))
    | (?P<year_of>(?:1[5-9]|2[01])\d\d) [-/] (?P<then>\d\d?)
    | (?P<month>\d\d?(?=/)|\d\d(?=[-.])) [-/.] (?P<of_year>(?:19|20)\d\d)
    )(?![\w%]|[.,]\d|/(?!\d{4}-)\d)""",
    re.VERBOSE,
)
# Over the letters of date_parts.
_YEAR = r"(?:(?:\([Wqh]\))?(?:[-~,]?f{0,3}|i)F?f?[YyZ]|,?f?S)"
_MORE_DAYS = r"(?:(?:,[do]){0,5},?[-~t]f?W?,?[do](?!-?f{0,2}M))"
_WORDED = re.compile(
    rf"""
      Y-M-[do] | Y,?M[do](?!{_YEAR})
    | [do]-M-[dn] | M-[do]-[dn](?!{_YEAR})
    | (?:[do](?:,[do]){{0,5}}[-~t]f?W?,?f?)? [do]-?f{{0,3}}M(?![do]{_YEAR}) {_YEAR}?
    | M,[do]{_YEAR} | M-?f?[do] (?:{_MORE_DAYS}?{_YEAR}|[-~][do](?!-?f{{0,2}}M))?
    | [Mqh]{_YEAR} | [Mqh]-n
    | F?[Yy][-~,]?f?F?[qh](?!{_YEAR}) | Y-?M(?!-?[do]|{_YEAR})
    | [Mqh] | F?Y | Fy
    """,
    re.VERBOSE,
)
_LINK = re.compile(r"(?:,?t|[-~,])f?W?,?f?")


def within(period: Period, wider: Period) -> bool:
    """Whether a period is another, or a part of it."""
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
    """In the order of the text."""
    amounts = {number.numeral for number in numbers if not number.is_plain}
    numeric = list(_numeric_dates(tokens, amounts, language))
    taken = {index for date in numeric for index in range(date.first, date.end)}
    parts = list(PartReader(tokens, numbers, language).parts(taken))
    return sorted([*numeric, *_worded_dates(parts, tokens, language)], key=lambda date: date.first)


def _day(year: int, month: int, day: int) -> Period | None:
    try:
        datetime.date(year or 2000, month, day)  # without a year, 29 February is a day
    except ValueError:
        return None
    return Period(year, month, day)


def _numeric_dates(tokens: Tokens, amounts: set[int], language: Language) -> Iterator[Date]:
    for found in _NUMERIC.finditer(tokens.text):
        place = tokens.touched(found.span())
        if not found["iso"] and not found["year"] and amounts.intersection(place):
            continue  # "10-2000 km"
        periods, ambiguous = _numeric_periods(found, language)
        yield from (Date(each, place.start, place.stop, ambiguous) for each in periods if each)


def _numeric_periods(found: re.Match[str], language: Language) -> tuple[list[Period | None], bool]:
    if found["iso"]:
        return [_day(int(found["iso"]), int(found["iso_month"]), int(found["iso_day"]))], False
    if found["one"]:
        return _day_and_month(found, language)
    year, month = int(found["year_of"] or found["of_year"]), int(found["then"] or found["month"])
    periods: list[Period | None] = [Period(year, month)] if 1 <= month <= 12 else []
    if found["then"] and month > year % 100 and (month > 12 or month == year % 100 + 1):
        periods += Period(year), Period(year - year % 100 + month)  # "2026/27"
    return periods, False


def _day_and_month(found: re.Match[str], language: Language) -> tuple[list[Period | None], bool]:
    if found["short"] and found["sep"] != "/":
        padded = len(found["one"]) == len(found["two"]) == 2
        if not (padded or (language.dotted_ordinals and found["sep"] == ".")):
            return [], False  # a version or a score
    year = int(found["year"]) if found["year"] else full_year(int(found["short"]))
    one, two = int(found["one"]), int(found["two"])
    usual, other = _day(year, two, one), _day(year, one, two)
    if language.month_first:
        usual, other = other, usual
    periods = [usual or other]
    if found["from_day"]:
        periods.insert(0, _day(year, two, int(found["from_day"])))
    return periods, bool(usual and other and usual != other)


def _worded_dates(parts: list[Part], tokens: Tokens, language: Language) -> Iterator[Date]:
    shape = "".join(part.kind for part in parts)
    groups: list[tuple[re.Match[str], list[Date]]] = []
    last_year = NO_YEAR
    for found in _WORDED.finditer(shape):
        own = parts[found.start() : found.end()]
        year = last_year if "S" in found[0] else _year(own, found[0])
        last_year = year or last_year
        if year or not _is_doubtful(own, tokens, language):
            has_day = "d" in found[0] or "o" in found[0]
            dates = [
                Date(period, own[0].first, own[-1].end, impossible=has_day and not period.day)
                for period in _periods(own, year)
            ]
            groups.append((found, dates))
    linked = [
        (left, right)
        for (before, left), (after, right) in pairwise(groups)
        if _LINK.fullmatch(shape, before.end(), after.start())
    ]
    for left, right in reversed(linked):
        _share_year(left, right[0].period, -1)
    for left, right in linked:
        if right[0].period.day:
            _share_year(right, left[-1].period, 1)
    return (date for _, dates in groups for date in dates)


def _has_short_year(shape: str) -> bool:
    """As in "30-Sep-27"."""
    return bool(re.fullmatch(r"(?:[do]-M|M-[do])-[dn]|[Mqh]-n", shape))


def _year(parts: list[Part], shape: str) -> int:
    if _has_short_year(shape):
        return full_year(parts[-1].value)
    return next((part.value for part in parts if part.kind in "YyZ"), NO_YEAR)


def _is_doubtful(parts: list[Part], tokens: Tokens, language: Language) -> bool:
    """ "12 may leave" has no date."""
    month = parts[-1]
    word = tokens.written[month.first]
    return month.kind == "M" and word in language.doubtful_months


def _periods(parts: list[Part], year: int) -> list[Period]:
    if _has_short_year("".join(part.kind for part in parts)):
        parts = parts[:-1]
    named = {part.kind: part.value for part in parts}
    if "M" not in named:
        return [Period(year, quarter=named.get("q"), half=named.get("h"))]
    days = [part.value for part in parts if part.kind in "do"]
    if days != sorted(days):  # not a range: keep the day beside the month
        days = days[:1] if parts[0].kind == "M" else days[-1:]
    periods = [period for day in days if (period := _day(year, named["M"], day))]
    return periods or [Period(year, named["M"])]


def _share_year(dates: list[Date], other: Period, direction: int) -> None:
    """Gives the March of "March to June 2027" its year, and December the year before."""
    if not other.year or other == Period(other.year):
        return
    for date in dates:
        if not date.period.year:
            wraps = (_months(date.period)[0] - _months(other)[0]) * direction < 0
            date.period = replace(date.period, year=other.year + direction * wraps)
