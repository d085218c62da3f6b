"""Exact tests on counts of samples."""

from functools import lru_cache
from math import comb, exp, log
from typing import Literal

from grader.core.results import Count

_COMPARISON_LEVEL = 0.025  # in each direction


@lru_cache(maxsize=16384)
def drop_p_value(before: Count, after: Count) -> float:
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
def shortfall_p_value(count: Count, rate: float) -> float:
    """Gives the chance of so few kept where the true rate is `rate` (the binomial test)."""
    if rate <= 0 or count.kept == count.samples:
        return 1.0
    if rate >= 1:
        return 0.0
    # In logarithms, as the powers underflow long before the largest number of samples.
    terms = (
        log(comb(count.samples, kept)) + kept * log(rate) + (count.samples - kept) * log(1 - rate)
        for kept in range(count.kept + 1)
    )
    return min(1.0, sum(map(exp, terms)))


def compare_counts(
    before: Count, after: Count, tests: int = 1
) -> Literal["worse", "better", "unclear"]:
    """Tells whether a rate moved beyond chance, where this is one of `tests` comparisons."""
    level = _COMPARISON_LEVEL / max(1, tests)
    if drop_p_value(before, after) <= level:
        return "worse"
    return "better" if drop_p_value(after, before) <= level else "unclear"
