"""Numbers and dates as the scanners find them, placed by token."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from grader.core.facts import Period

NO_YEAR = 0
FRACTION_SIGNS = frozenset("¼½¾⅓⅔⅕⅛⅜⅝⅞")

Measure = tuple[Decimal, str | None]

YEARS = frozenset(map(str, range(1000, 2200)))
# The length of each unit of time. A year is twelve months of thirty days.
MINUTES = {
    "minutes": 1,
    "hours": 60,
    "days": 1440,
    "weeks": 10_080,
    "months": 43_200,
    "years": 518_400,
    "decades": 5_184_000,
}
_CONVERSIONS = {
    "bp": (Decimal("0.01"), ("pp",)),
    "pp": (Decimal(100), ("bp",)),
    "cent": (Decimal("0.01"), ("USD", "EUR")),
    "pence": (Decimal("0.01"), ("GBP",)),
}


@dataclass(slots=True)
class Number:
    """A number among the tokens."""

    value: Decimal
    units: tuple[str, ...]  # all that its unit may mean
    first: int
    end: int
    numeral: int  # the token of its first digit or number word
    scale: Decimal
    tail: int  # the token after it, or after the range that it opens
    prefixed: bool = False
    also: tuple[Measure, ...] = ()  # other readings: "5m" in metres, "3/4" as 0.75
    headings: tuple[str, ...] = ()  # of its cell or JSON value, which may name what it counts

    @property
    def is_plain(self) -> bool:
        return not self.units and self.scale == 1

    @property
    def values(self) -> Iterable[Decimal]:
        if self.also or not _CONVERSIONS.keys().isdisjoint(self.units):
            return {value for value, _ in self.measures()}
        return (self.value,)

    def measures(self) -> Iterator[Measure]:
        """Yields every value and unit that this number states."""
        yield self.value, None
        for unit in self.units:
            yield self.value, unit
            if unit in _CONVERSIONS:
                factor, others = _CONVERSIONS[unit]
                yield from ((self.value * factor, other) for other in others)
        yield from self.also


@dataclass(slots=True)
class Date:
    """A date among the tokens. Its period's year may be NO_YEAR."""

    period: Period
    first: int
    end: int
    ambiguous: bool = False  # day and month could change places
    impossible: bool = False  # its month has no such day, so only the month is given

    @property
    def is_year(self) -> bool:
        return self.period == Period(self.period.year)

    @property
    def hides_numbers(self) -> bool:
        """Says whether its numerals count nothing. Those of "2000" and of French "sept" may."""
        if self.period.day or (self.period.year and self.period.month):
            return True
        return bool(self.period.year) and self.end > self.first + 1


def is_year(word: str) -> bool:
    return word in YEARS
