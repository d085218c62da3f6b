"""Dates as Chinese, Japanese and Korean write them, with a mark after each number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.core.verdicts import Span
from grader.matching.mentions import NO_YEAR

_DIGITS = "〇一二三四五六七八九"
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_SMALL = rf"(?:\d\d?|[{_DIGITS}十]{{1,3}})"
_DAY_MARK = "[日일号號]"
_DATE = rf"""(?=[\d{_DIGITS}十令平昭民第제])(?<![\d{_DIGITS}十])(?<!\d[.,])
  (?: (?: (?P<year>[12]\d{{3}}|[{_DIGITS}零]{{4}})
        | (?P<era>{"|".join(_ERAS)})(?P<reign>\d{{3}}|{_SMALL}|元) )
      [ ]?(?:[财財]|会計|회계)?[年년](?![代대間间간])[度도]? )?
  (?: [ 的の]?
    (?: (?P<month>{_SMALL})[ ]?[月월]份?
        (?: [ 的の]?(?P<day>{_SMALL})[ ]?{_DAY_MARK}
            (?:[ ]?(?:[-~〜至到]|から|부터)[ ]?(?P<last_day>{_SMALL})[ ]?{_DAY_MARK})? )?
      | [第제]?[ ]?(?P<quarter>[1-4一二三四])(?:/4)?[ ]?(?:四半期|季度?|[ ]?(?:사)?분기)
      | Q(?P<lettered>[1-4])(?!\d)
      | (?P<half>[上下상하])(?:半[期年]|期|반기) ) )?"""
_RANGE = r" ?(?:[-~〜至到、和と]|から|부터) ?"


class MarkedDate(NamedTuple):
    span: Span
    year: int
    month: int | None
    days: list[int]
    quarter: int | None
    half: int | None


def marked_dates(text: str) -> Iterator[MarkedDate]:
    """Yields the dates of a text. The end of a range takes its year from the start."""
    if text.isascii() or not any(mark in text for mark in "年月년월"):
        return
    last = None
    for found in re.finditer(_DATE, text, re.VERBOSE):
        if not found[0]:
            continue
        year = _ERAS[found["era"]] + _value(found["reign"]) if found["era"] else NO_YEAR
        year = year or _value(found["year"])
        month = _value(found["month"]) or None
        if month and month > 12:
            continue
        if (
            not year
            and last
            and last.year
            and re.fullmatch(_RANGE, text[last.span[1] : found.start()])
        ):
            year = last.year + bool(month and last.month and month < last.month)
        days = [_value(day) for day in found.group("day", "last_day") if day]
        quarter = _value(found["quarter"] or found["lettered"]) or None
        half = (1 if found["half"] in "上상" else 2) if found["half"] else None
        last = MarkedDate(found.span(), year, month, days, quarter, half)
        yield last


def _value(written: str | None) -> int:
    if not written:
        return 0
    digits = written.translate(str.maketrans(f"{_DIGITS}零元", "012345678901"))
    tens, ten, ones = digits.rpartition("十")
    return int(tens.replace("十", "") or 1) * 10 + int(ones or 0) if ten else int(ones)
