"""One text, read once for all the facts that check it."""

import math
import re
from bisect import bisect_left, bisect_right
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from grader.core.facts import Period
from grader.core.verdicts import Span
from grader.matching.clock import Clock, clocks
from grader.matching.dates import scan_dates
from grader.matching.fields import fields_of
from grader.matching.headings import under_headings
from grader.matching.language import Language, load_language
from grader.matching.mentions import Date, Number
from grader.matching.negation import Negations
from grader.matching.numbers import scan_numbers
from grader.matching.reading import read, sentence_ends

_LAST_YEAR = 2999
# A time in the next field of a form or of JSON: "Time: 2 pm".
_TIME_LINE = re.compile(
    r"\n?(?:[-*•] )?(?:[^\W\d]+(?: [^\W\d]+)?: ?)?\d\d?(?::\d\d| ?[aApP]\.?[mM])"
)


class NumberMention(NamedTuple):
    value: Decimal
    unit: str | None
    span: Span
    text: str


class DateMention(NamedTuple):
    period: Period
    span: Span
    text: str


class Scan:
    """Holds what was found in one text. Each part is worked out on first use."""

    def __init__(self, text: str, language: Language) -> None:
        self.original, self.language = text, language
        self.reading = read(text)
        self.tokens = language.tokens(self.reading.text)

    @cached_property
    def numerals(self) -> list[Number]:
        """Lists the numbers, including those that are the days and years of dates."""
        numbers = scan_numbers(self.tokens, self.language)
        if fields := fields_of(self.original, self.reading, self.tokens, numbers, self.language):
            return under_headings(numbers, fields, self.tokens, self.language)
        return numbers

    @property
    def numbers(self) -> list[Number]:
        return list(filter(self.is_number, self.numerals))

    def numerals_sized(self, least: Decimal, most: Decimal) -> list[Number]:
        """Lists, in the text's order, the numerals that may state a size between these two."""
        sizes = self._sizes
        found = sizes[bisect_left(sizes, (least, 0)) : bisect_right(sizes, (most, len(sizes)))]
        return [self.numerals[place] for place in sorted({place for _, place in found})]

    @cached_property
    def _sizes(self) -> list[tuple[Decimal, int]]:
        numerals = enumerate(self.numerals)
        return sorted((abs(value), at) for at, each in numerals for value in each.values)

    @cached_property
    def dates(self) -> list[Date]:
        return scan_dates(self.tokens, self.numerals, self.language)

    @cached_property
    def negations(self) -> Negations:
        return Negations(self.tokens, self.language)

    @property
    def has_negation(self) -> bool:
        return bool(self.negations.inside(range(self.tokens.count)))

    @cached_property
    def _in_dates(self) -> set[int]:
        dates = (date for date in self.dates if date.hides_numbers)
        return {index for date in dates for index in range(date.first, date.end)}

    def is_number(self, numeral: Number) -> bool:
        """Says whether it is no part of a date. A lone year may be a count too."""
        is_amount = numeral.prefixed or numeral.value > _LAST_YEAR
        return is_amount or numeral.numeral not in self._in_dates

    def times_of(self, day: Date) -> list[Clock]:
        """Returns the times of day in a date's sentence that no other day stands nearer to."""
        start, end = self.tokens.span(day.first, day.end)
        first = max((stop for stop in self._sentence_ends if stop <= start), default=0)
        last = next((stop for stop in self._sentence_ends if stop >= end), len(self.tokens.text))
        following = self.tokens.touched((last, last + 1)).start
        if _TIME_LINE.match(self.tokens.text, self.tokens.starts[following]):
            last = next(
                (stop for stop in self._sentence_ends if stop > last), len(self.tokens.text)
            )
        places = self.tokens.touched((first, last))
        days = [each for each in self.dates if each.period.day and each.first in places]

        def distance(date: Date, clock: Clock) -> int:
            return max(date.first - clock.end, clock.first - date.end)

        return [
            clock
            for clock in clocks(self.tokens, places, self.language)
            if all(distance(day, clock) <= distance(other, clock) for other in days)
        ]

    @cached_property
    def _sentence_ends(self) -> list[int]:
        return list(sentence_ends(self.tokens.text))

    def span(self, found: Number | Date) -> Span:
        return self.reading.original_span(*self.tokens.span(found.first, found.end))

    def quote(self, span: Span) -> str:
        return self.original[span[0] : span[1]]


# A scan takes many times its text's memory, so the longer the texts, the fewer are remembered.
_SHELVES = {
    characters: lru_cache(maxsize=texts)(Scan)
    for characters, texts in ((5_000, 48), (50_000, 32), (math.inf, 2))
}


@lru_cache(maxsize=1)  # a summary's facts are checked one after another
def scan(text: str, language: str) -> Scan:
    remembered = next(shelf for most, shelf in _SHELVES.items() if len(text) <= most)
    return remembered(text, load_language(language))


def find_numbers(text: str, language: str = "en") -> list[NumberMention]:
    """Returns the numbers of a text. Of a unit that could mean several, the likeliest is given."""
    scanned = scan(text, language)
    return [
        NumberMention(number.value, next(iter(number.units), None), span, scanned.quote(span))
        for number in scanned.numbers
        for span in [scanned.span(number)]
    ]


def find_dates(text: str, language: str = "en") -> list[DateMention]:
    """Returns the dates of a text that have a year."""
    scanned = scan(text, language)
    return [
        DateMention(date.period, span, scanned.quote(span))
        for date in scanned.dates
        if date.period.year
        for span in [scanned.span(date)]
    ]
