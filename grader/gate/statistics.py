"""The gate's tests of significance: exact ones on counts, and one that shuffles summaries.

A summary gives one score, however many facts went into it, so facts that come and go together
are not mistaken for separate evidence. No random numbers are used.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import comb, erfc, exp, fsum, gcd, log, sqrt
from typing import Literal, NamedTuple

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


# Beyond these numbers of samples, the normal curve is close and enumeration is slow.
_EXACT_IN_ALL, _EXACT_IN_ONE = 600, 80
# Nothing nearer the mean than this many standard deviations needs an exact answer.
_UNREMARKABLE = 1.5
_STEPS_PER_DEVIATION = 30


class Scores(NamedTuple):
    """One document's summaries, each as one number. More is better."""

    base: Sequence[float]
    head: Sequence[float]

    @property
    def pooled(self) -> list[float]:
        return [*self.base, *self.head]

    @property
    def varies(self) -> bool:
        """Tells whether shuffling can make any difference."""
        return bool(self.base and self.head) and len(set(self.pooled)) > 1


def decline_p_value(documents: Iterable[Scores]) -> float:
    """Gives the chance of so low a total at head if a summary's side makes no difference."""
    varied = [scores for scores in documents if scores.varies]
    if not varied:
        return 1.0
    moments = [_moments(scores) for scores in varied]
    deficit = fsum(deficit for deficit, _ in moments)
    deviation = sqrt(fsum(variance for _, variance in moments))
    spacing = _spacing(varied)
    sizes = [len(scores.base) + len(scores.head) for scores in varied]
    large = sum(sizes) > _EXACT_IN_ALL or max(sizes) > _EXACT_IN_ONE
    if large or deficit < _UNREMARKABLE * deviation:
        return erfc((deficit - spacing / 2) / deviation / sqrt(2)) / 2
    return _enumerated(varied, max(spacing, deviation / _STEPS_PER_DEVIATION))


def _moments(scores: Scores) -> tuple[float, float]:
    """Gives how far head's total is below its mean over all shuffles, and its variance."""
    pooled = scores.pooled
    size, mean = len(pooled), fsum(pooled) / len(pooled)
    squares = fsum((score - mean) ** 2 for score in pooled)
    variance = squares * len(scores.base) * len(scores.head) / (size * (size - 1))
    return mean * len(scores.head) - fsum(scores.head), variance


def _spacing(documents: Sequence[Scores]) -> int:
    """Gives the step between possible totals where the scores are whole numbers, else 0."""
    gaps = {score - scores.head[0] for scores in documents for score in scores.pooled}
    return gcd(*map(int, gaps)) if all(gap == int(gap) for gap in gaps) else 0


def _enumerated(documents: Sequence[Scores], step: float) -> float:
    """Count every shuffle. Rounding to a grid ignores the sides, so the test stays exact."""
    chances: dict[int, float] = {0: 1.0}
    observed = 0
    for scores in documents:
        pooled = scores.pooled
        least = min(pooled)
        steps = [round((score - least) / step) for score in pooled]
        observed += sum(steps[len(scores.base) :])
        combined: dict[int, float] = defaultdict(float)
        for part, chance in _totals(tuple(sorted(steps)), len(scores.head)):
            for total, so_far in chances.items():
                combined[total + part] += so_far * chance
        chances = combined
    return min(1.0, fsum(chance for total, chance in chances.items() if total <= observed))


@lru_cache(maxsize=1024)
def _totals(values: tuple[int, ...], size: int) -> tuple[tuple[int, float], ...]:
    """Lists each total that `size` of the values can have, with its chance."""
    ways = Counter({(0, 0): 1})  # by how many are taken, and their total
    left = len(values)
    for value, copies in Counter(values).items():
        left -= copies
        grown: Counter[tuple[int, int]] = Counter()
        for (taken, total), count in ways.items():
            for more in range(max(0, size - taken - left), min(copies, size - taken) + 1):
                grown[taken + more, total + more * value] += count * comb(copies, more)
        ways = grown
    shuffles = comb(len(values), size)
    return tuple((total, count / shuffles) for (_, total), count in ways.items())
