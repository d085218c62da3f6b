"""Exact tests on counts of samples."""

from functools import lru_cache
from math import comb, exp, lgamma, log, sqrt
from typing import Literal, NamedTuple

from grader.core.results import Count

_COMPARISON_LEVEL = 0.025  # in each direction


class Tally(NamedTuple):
    """A `Count` that is cheap to make and can be hashed."""

    kept: int
    samples: int
    errors: int = 0

    @property
    def rate(self) -> float:
        return self.kept / self.samples if self.samples else 0.0

    @property
    def always(self) -> bool:
        return 0 < self.kept == self.samples

    @property
    def never(self) -> bool:
        return self.kept == 0 < self.samples

    def as_count(self) -> Count:
        return Count(kept=self.kept, samples=self.samples, errors=self.errors)

    def below(self, other: "Tally") -> bool:
        return self.kept * other.samples < other.kept * self.samples

    def bound(self, deviations: float) -> float:
        """Gives the rate this many standard errors away, by Wilson's method."""
        square = deviations**2
        margin = deviations * sqrt(self.kept * (1 - self.rate) + square / 4)
        return (self.kept + square / 2 + margin) / (self.samples + square)

    def projected(self, more: int, deviations: float) -> "Tally":
        """Gives the tally after `more` samples at the rate that `bound` gives."""
        return Tally(self.kept + round(self.bound(deviations) * more), self.samples + more)


@lru_cache(maxsize=16384)
def drop_p_value(before: Tally, after: Tally) -> float:
    """Gives the chance of so large a drop under one shared rate (Fisher's one-sided test)."""
    kept, total = before.kept + after.kept, before.samples + after.samples
    # Either side may be drawn, and the smaller keeps the numbers small in a long history.
    drawn, shares = (
        (after.samples, range(after.kept + 1))
        if after.samples <= before.samples
        else (before.samples, range(before.kept, before.samples + 1))
    )
    ways = sum(comb(kept, share) * comb(total - kept, drawn - share) for share in shares)
    return ways / comb(total, drawn)


@lru_cache(maxsize=16384)
def shortfall_p_value(tally: Tally, rate: float) -> float:
    """Gives the chance of so few kept where the true rate is `rate` (the binomial test)."""
    if rate <= 0 or tally.kept == tally.samples:
        return 1.0
    if rate >= 1:
        return 0.0
    # In logarithms, as the powers underflow long before the largest number of samples.
    total = tally.samples
    terms = (
        lgamma(total + 1)
        - lgamma(kept + 1)
        - lgamma(total - kept + 1)
        + kept * log(rate)
        + (total - kept) * log(1 - rate)
        for kept in range(tally.kept + 1)
    )
    return min(1.0, sum(map(exp, terms)))


def compare_counts(
    before: Count | Tally, after: Count | Tally, tests: int = 1
) -> Literal["worse", "better", "unclear"]:
    """Tells whether a rate moved beyond chance, where this is one of `tests` comparisons."""
    first, second = Tally(before.kept, before.samples), Tally(after.kept, after.samples)
    level = _COMPARISON_LEVEL / max(1, tests)
    if drop_p_value(first, second) <= level:
        return "worse"
    return "better" if drop_p_value(second, first) <= level else "unclear"
