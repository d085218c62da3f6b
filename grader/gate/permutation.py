"""A permutation test that shuffles whole summaries between the two sides of each document.

A summary gives one score, however many facts went into it, so facts that come and go together
are not mistaken for separate evidence. No random numbers are used.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import comb, erfc, fsum, gcd, sqrt
from typing import NamedTuple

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
