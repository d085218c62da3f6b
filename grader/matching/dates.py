"""Every date in a text, at the precision that it is written in."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

from grader.core.facts import Period
from grader.matching.date_parts import DatePart, PartReader, full_year, split_fiscal_year
from grader.matching.mentions import NO_YEAR, Date, Number
from grader.matching.tokens import UNSPACED, Tokens
from grader.matching.vocabulary import word_file

# The long patterns are kept as text, so that only a run that meets such a date compiles them.
_NUMERIC = r"""(?x)(?=\d)(?<![.$€£])(?<!\d,)(?<!WORD)(?:(?<!/)|(?=\d{4}-))(?:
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
    )(?!WORD|%|[.,]\d|/(?!\d{4}-)\d)""".replace("WORD", rf"[^\W{UNSPACED}]")
# What each of those holds. It is far quicker to seek, and most texts have none.
_NUMERIC_HINT = re.compile(r"[0-9](?:\d{3} ?[-/. ] ?\d| ?[-/.] ?(?:\d{4}|\d\d? ?[-/.] ?\d))")
# 3/14, but not "3/4 of"; and 14.3. in a language that puts a dot after an ordinal.
_SLASHED_DAY = r"(?<![\w.,/$€£])(\d\d?)/(\d\d?)(?![\w/%]|[.,]\d| (?:of|de|des|der|du)\b)"
_DOTTED_DAY = r"(?<![\w.,/$€£])(\d\d?)\.(\d\d?)\.(?!\d)"

# Chinese, Japanese and Korean put a mark after each number.
_DIGITS = "〇一二三四五六七八九"
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_SMALL = rf"(?:\d\d?|[{_DIGITS}十]{{1,3}})"
_MARKED = rf"""(?x)(?=[\d{_DIGITS}十令平昭民第제])(?<![\d{_DIGITS}十])(?<!\d[.,])
  (?: (?P<era>{"|".join(_ERAS)})?
      (?P<year>(?(era)(?:\d{{3}}|{_SMALL}|元)|(?:[12]\d{{3}}|[{_DIGITS}零]{{4}})))
      [ ]?(?:[财財]|会計|회계)?[年년](?![代대間间간])[度도]? )?
  (?: [ 的の]?
    (?: (?P<month>{_SMALL})[ ]?[月월]份?
        (?: [ 的の]?(?P<day>{_SMALL})[ ]?[日일号號]
            (?:[ ]?(?:[-~〜至到]|から|부터)[ ]?(?P<last_day>{_SMALL})[ ]?[日일号號])? )?
      | [第제]?[ ]?(?P<quarter>[1-4一二三四])(?:/4)?[ ]?(?:四半期|季度?|[ ]?(?:사)?분기)
      | Q(?P<lettered>[1-4])(?!\d)
      | (?P<half>[上下상하])(?:半[期年]|期|반기) ) )?"""
_MARKED_RANGE = r" ?(?:[-~〜至到、和と]|から|부터) ?"
_AS_DIGITS = str.maketrans(f"{_DIGITS}零元上下상하", "0123456789011212")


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


def scan_dates(tokens: Tokens, numbers: list[Number]) -> list[Date]:
    """Finds the dates, in the order of the text."""
    numeric = [*_numeric_dates(tokens, numbers), *_marked_dates(tokens)]
    taken = {index for date in numeric for index in date.places}
    parts = list(PartReader(tokens, numbers).parts(taken))
    return sorted([*numeric, *_worded_dates(parts, tokens)], key=lambda date: date.first)


def _days(*candidates: tuple[int, int, int]) -> list[Period]:
    """Returns those that the calendar has. Without a year, 29 February is a day."""
    return [
        Period(year, month, day)
        for year, month, day in dict.fromkeys(candidates)
        if 1 <= month <= 12 and 1 <= day <= monthrange(year, month)[1]
    ]


def _dates(first: int, end: int, year: int, named: dict[str, int], days: list[int]) -> list[Date]:
    """Makes a date of each day, or else one of the month, quarter, half or year that is named."""
    exact = _days(*((year, named.get("month", 0), day) for day in days))
    period = (
        Period(year, named["month"])
        if "month" in named
        else Period(year, quarter=named.get("quarter"), half=named.get("half"))
    )
    return [Date(first, end, day) for day in exact] or [
        Date(first, end, period, impossible=bool(days))
    ]


def _marked_dates(tokens: Tokens) -> Iterator[Date]:
    text, last = tokens.text, None
    for found in re.finditer(_MARKED, text) if any(map(text.__contains__, "年月년월")) else ():
        groups = found.groupdict()
        era = _ERAS.get(groups.pop("era"), 0)
        named = {
            name.replace("lettered", "quarter"): _marked_value(written)
            for name, written in groups.items()
            if written
        }
        if not named or named.get("month", 0) > 12:
            continue
        place, days = (
            tokens.touched(found.span()),
            [named[day] for day in ("day", "last_day") if day in named],
        )
        dates = _dates(place.start, place.stop, era + named.get("year", NO_YEAR), named, days)
        if last and re.fullmatch(_MARKED_RANGE, tokens.between(last.end, place.start)):
            _share_year(dates, Period(last.period.year, last.period.month or 1), 1)
        yield from dates
        last = dates[-1]


def _marked_value(written: str) -> int:
    tens, ten, ones = written.translate(_AS_DIGITS).rpartition("十")
    return int(tens.replace("十", "") or 1) * 10 + int(ones or 0) if ten else int(ones)


def _numeric_dates(tokens: Tokens, numbers: list[Number]) -> Iterator[Date]:
    amounts = {number.numeral for number in numbers if not number.is_plain}
    language = tokens.language
    for found in re.finditer(_NUMERIC, tokens.text) if _NUMERIC_HINT.search(tokens.text) else ():
        place = tokens.touched(found.span())
        is_amount = not (found["iso_year"] or found["year"]) and amounts.intersection(place)
        if is_amount or split_fiscal_year(tokens, place.start):
            continue  # "10-2000 km"
        readings: list[Period] = []
        if found["iso_year"]:
            periods = _days(
                (int(found["iso_year"]), int(found["iso_month"]), int(found["iso_day"]))
            )
        elif found["first"]:
            is_padded = len(found["first"] + found["second"]) == 4
            is_usual = found["mark"] == "/" or (found["mark"] == "." and language.dotted_ordinals)
            if not (found["year"] or is_padded or is_usual):
                continue  # a version or a score
            year = full_year(int(found["year"] or found["short_year"]))
            readings = _either_order(tokens, year, found["first"], found["second"])
            periods = (
                _days((year, int(found["second"]), int(found["from_day"] or 0))) + readings[:1]
            )
        else:
            year = int(found["leading_year"] or found["trailing_year"])
            month = int(found["month_or_year"] or found["month"])
            periods = [Period(year, month)] if 1 <= month <= 12 else []
            if (
                found["month_or_year"]
                and month > year % 100
                and (month > 12 or month == year % 100 + 1)
            ):
                near = tokens.words[max(0, place.start - 2) : place.stop + 2]
                if language.year_spans and (
                    "/" in found[0] or language.year_spans.intersection(near)
                ):
                    periods = []  # "the 2010-11 season" is no November
                periods += Period(year), Period(year - year % 100 + month)
        yield from (Date(place.start, place.stop, period, len(readings) > 1) for period in periods)


def _either_order(tokens: Tokens, year: int, first: str, second: str) -> list[Period]:
    """Returns the days that two numbers may mean, with the language's own order first."""
    days = _days((year, int(first), int(second)), (year, int(second), int(first)))
    return days if tokens.language.month_first else days[::-1]


def days_in_digits(tokens: Tokens) -> Iterator[Date]:
    """Yields what may be a day with no year, such as "3/14"."""
    for pattern, applies in (
        (_SLASHED_DAY, "/" in tokens.text),
        (_DOTTED_DAY, tokens.language.dotted_ordinals),
    ):
        for found in re.finditer(pattern, tokens.text) if applies else ():
            place = tokens.touched(found.span())
            for period in _either_order(tokens, NO_YEAR, *found.groups())[:1]:
                yield Date(place.start, place.stop, period)


def _expanded(rule: str) -> str:
    rules = word_file("date_forms")["rules"]
    return re.sub("[a-z_]+", lambda name: f"({_expanded(rules[name[0]])})", rule)


@cache
def _rule(name: str = "") -> re.Pattern[str]:
    """Compiles a rule of the grammar, or else all its forms of a date."""
    source = _expanded(name or "|".join(word_file("date_forms")["forms"]))
    return re.compile(re.sub(r"\((?!\?)", "(?:", source), re.VERBOSE)


def _worded_dates(parts: list[DatePart], tokens: Tokens) -> Iterator[Date]:
    letters = word_file("date_forms")["rules"]
    shape = "".join(letters[part.kind] for part in parts)
    groups: list[tuple[re.Match[str], list[Date]]] = []
    last_year = NO_YEAR
    for found in _rule().finditer(shape):
        own = parts[found.start() : found.end()]
        first, last = own[0], own[-1]
        if _rule("ends_in_short_year").fullmatch(found[0]):
            own[-1] = last._replace(kind="year", value=full_year(last.value))
        named = {part.kind: part.value for part in own}
        years = (part.value for part in own if part.kind.endswith("year"))
        year = last_year if "same_year" in named else next(years, NO_YEAR)
        last_year = year or last_year
        # The month may be an ordinary word, as in "12 may leave".
        if year or tokens.written[last.first] not in tokens.language.doubtful_months:
            days = [part.value for part in own if part.kind in ("day", "ordinal")]
            if days != sorted(days):  # not a range: keep the day beside the month
                days = days[:1] if first.kind == "month" else days[-1:]
            groups.append((found, _dates(first.first, last.end, year, named, days)))
    linked = [
        (left, right)
        for (before, left), (after, right) in pairwise(groups)
        if _rule("between_dates").fullmatch(shape, before.end(), after.start())
    ]
    for left, right in reversed(linked):
        _share_year(left, right[0].period, -1)
    for left, right in linked:
        if right[0].period.day:
            _share_year(right, left[-1].period, 1)
    return (date for _, dates in groups for date in dates)


def _share_year(dates: list[Date], other: Period, direction: int) -> None:
    """Gives the March of "March to June 2027" its year, and December the year before."""
    for date in dates:
        if not date.period.year and other.year and other != Period(other.year):
            wraps = (_months(date.period)[0] - _months(other)[0]) * direction < 0
            date.period = replace(date.period, year=other.year + (direction if wraps else 0))
