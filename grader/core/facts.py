"""Facts and fixtures as the rest of the package sees them, whatever file they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar, Literal

FactKind = Literal["regex", "number", "date", "claim"]

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@dataclass(frozen=True)
class Period:
    """A date at some precision: a year, with at most one of half, quarter, or month (and day).

    The year 0 stands for none.
    """

    year: int
    month: int | None = None
    day: int | None = None
    quarter: int | None = None
    half: int | None = None

    def __str__(self) -> str:
        if not self.year and self.month:
            return _MONTHS[self.month - 1] + (f" {self.day}" if self.day else "")
        if not self.year:
            return f"Q{self.quarter}" if self.quarter else f"H{self.half}"
        if self.month:
            return f"{self.year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")
        if self.quarter:
            return f"{self.year}-Q{self.quarter}"
        return f"{self.year}-H{self.half}" if self.half else str(self.year)


@dataclass(frozen=True, kw_only=True)
class _Fact:
    label: str
    negation: bool = True  # whether a negated mention loses the fact
    min_rate: float | None = None
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class RegexFact(_Fact):
    kind: ClassVar[FactKind] = "regex"
    pattern: str
    literal: bool = False  # a phrase, written as a bare string

    def sought(self) -> str:
        return f'"{self.pattern}"' if self.literal else f"/{self.pattern}/"


@dataclass(frozen=True, kw_only=True)
class NumberFact(_Fact):
    kind: ClassVar[FactKind] = "number"
    value: Decimal
    tolerance: Decimal = Decimal(0)  # absolute; a relative one is multiplied out on reading
    unit: str | None = None

    def sought(self) -> str:
        margin = f"± {self.tolerance.normalize():,f}" if self.tolerance else None
        return " ".join(filter(None, [f"{self.value.normalize():,f}", margin, self.unit]))


@dataclass(frozen=True, kw_only=True)
class DateFact(_Fact):
    kind: ClassVar[FactKind] = "date"
    value: Period

    def sought(self) -> str:
        return str(self.value)


@dataclass(frozen=True, kw_only=True)
class ClaimFact(_Fact):
    kind: ClassVar[FactKind] = "claim"
    text: str

    def sought(self) -> str:
        return self.text


MatchedFact = RegexFact | NumberFact | DateFact
Fact = MatchedFact | ClaimFact


@dataclass(frozen=True, kw_only=True)
class Fixture:
    """One document and what its summaries must and must not say."""

    id: str
    text: str
    path: str = ""  # of the fixture file, from the repository's root
    source: str | None = None  # of the document, where it is a file of its own
    language: str = "en"
    vars: Mapping[str, object] = field(default_factory=dict)
    must_keep: tuple[Fact, ...] = ()
    must_not_contain: tuple[Fact, ...] = ()
    key_facts: tuple[ClaimFact, ...] = ()
    reference_summary: str | None = None
