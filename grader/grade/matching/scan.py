"""One text, read once for all the facts that check it."""

from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from grader.facts import Period
from grader.grade.matching.dates import Date, scan_dates
from grader.grade.matching.language import Language, load_language
from grader.grade.matching.negation import Negations
from grader.grade.matching.numbers import Number, scan_numbers
from grader.grade.matching.tokens import Tokens
from grader.grade.reading import read
from grader.grade.verdicts import Span

_LONG_TEXT = 5_000  # characters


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
    """Each part is worked out on first use. Two threads may both do that, with the same result."""

    def __init__(self, text: str, language: Language) -> None:
        self.original, self.language = text, language
        self.reading = read(text)
        self.tokens = Tokens(self.reading.text)
        self._values: tuple[list[Number], list[Date]] | None = None
        self._negations: Negations | None = None

    @property
    def numbers(self) -> list[Number]:
        """Without the days and years of dates. A lone year may be a count too."""
        return self._scanned()[0]

    @property
    def dates(self) -> list[Date]:
        return self._scanned()[1]

    @property
    def negations(self) -> Negations:
        self._negations = self._negations or Negations(self.tokens, self.language)
        return self._negations

    def _scanned(self) -> tuple[list[Number], list[Date]]:
        if self._values is None:
            numbers = scan_numbers(self.tokens, self.language)
            dates = scan_dates(self.tokens, numbers, self.language)
            spans = (range(date.first, date.end) for date in dates if date.hides_numbers)
            taken = {index for span in spans for index in span}
            self._values = [each for each in numbers if each.numeral not in taken], dates
        return self._values

    def span(self, found: Number | Date) -> Span:
        return self.reading.original_span(*self.tokens.span(found.first, found.end))

    def words(self, found: Number | Date) -> str:
        return self.tokens.between(found.first, found.end)

    def quote(self, span: Span) -> str:
        return self.original[span[0] : span[1]]


_short_scans = lru_cache(maxsize=128)(Scan)
_long_scans = lru_cache(maxsize=4)(Scan)


def scan(text: str, language: str) -> Scan:
    remembered = _long_scans if len(text) > _LONG_TEXT else _short_scans
    return remembered(text, load_language(language))


def find_numbers(text: str, language: str = "en") -> list[NumberMention]:
    """The numbers of a text. Of a unit that could mean several, the likeliest is given."""
    scanned = scan(text, language)
    return [
        NumberMention(number.value, next(iter(number.units), None), span, scanned.quote(span))
        for number in scanned.numbers
        for span in [scanned.span(number)]
    ]


def find_dates(text: str, language: str = "en") -> list[DateMention]:
    """The dates of a text that have a year."""
    scanned = scan(text, language)
    return [
        DateMention(date.period, span, scanned.quote(span))
        for date in scanned.dates
        if date.period.year
        for span in [scanned.span(date)]
    ]
