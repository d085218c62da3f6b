"""Numbers and dates as the scanners find them, placed by token."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from grader.core.facts import Period

Codes = tuple[str, ...]  # all that a unit may mean, the likeliest first
Measure = tuple[Decimal, str | None]

ONE = Decimal(1)
NO_YEAR = 0
FRACTION_SIGNS = frozenset("¼½¾⅓⅔⅕⅛⅜⅝⅞")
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
# A power of ten, and the units in which that gives the same measure.
_CONVERSIONS = {
    "bp": (-2, ["pp"]),
    "pp": (2, ["bp"]),
    "cent": (-2, ["USD", "EUR"]),
    "pence": (-2, ["GBP"]),
}


@dataclass
class Mention:
    """The tokens from `first` up to `end`."""

    first: int
    end: int

    @property
    def places(self) -> range:
        return range(self.first, self.end)


@dataclass
class Number(Mention):
    """A number among the tokens."""

    value: Decimal
    scale: Decimal
    numeral: int  # the token of its first digit or number word
    prefixed: bool
    units: Codes = ()
    tail: int = 0  # the token after it, or after the range that it opens
    also: tuple[Measure, ...] = ()  # other readings: "5m" in metres, "3/4" as 0.75
    headings: tuple[str, ...] = ()  # of its cell or JSON value, which may name what it counts

    @property
    def unit(self) -> str | None:
        """The likeliest of its units."""
        return self.units[0] if self.units else None

    @property
    def is_plain(self) -> bool:
        return not self.units and self.scale == 1

    def multiply(self, scale: Decimal) -> None:
        self.value *= scale
        self.scale *= scale

    def measures(self) -> Iterator[Measure]:
        """Yields every value and unit that this number states."""
        yield self.value, None
        for unit in self.units:
            yield self.value, unit
            if unit in _CONVERSIONS:
                power, others = _CONVERSIONS[unit]
                yield from ((self.value.scaleb(power), other) for other in others)
        yield from self.also


@dataclass
class Date(Mention):
    """A date among the tokens. Its period's year may be NO_YEAR."""

    period: Period
    ambiguous: bool = False  # day and month could change places
    impossible: bool = False  # its month has no such day, so only the month is given

    @property
    def is_year(self) -> bool:
        return self.period == Period(self.period.year)

    @property
    def hides_numbers(self) -> bool:
        """Says whether its numerals count nothing. Those of "2000" and of French "sept" may."""
        period = self.period
        return bool(period.day or (period.year and (period.month or len(self.places) > 1)))


def is_year(word: str) -> bool:
    return word in YEARS
