"""Measures how well a judge agrees with labels, and how sure that figure is."""

import itertools
import math
import random
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.core.results import Count

LabelPair = tuple[float, float]  # the label, and what the judge said
Groups = Sequence[Sequence[LabelPair]]  # by document

_RESAMPLES = 1_000
_TAIL = 0.025
_Z = statistics.NormalDist().inv_cdf(1 - _TAIL)


@dataclass(frozen=True)
class Interval:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ErrorRate:
    wrong: int
    rows: int
    rate: float | None


def error_rate(pairs: Sequence[LabelPair], label: bool) -> ErrorRate:
    """Counts how often the judge disagrees among the rows with this label."""
    said = [judged for labelled, judged in pairs if labelled == label]
    wrong = len(said) - said.count(label)
    return ErrorRate(wrong, len(said), wrong / len(said) if said else None)


def balanced_accuracy(groups: Groups) -> Interval | None:
    """Averages the accuracies on the two labels, or returns None unless both occur."""
    pairs = list(itertools.chain(*groups))
    if (value := _balanced_accuracy(pairs)) is None:
        return None
    errors = error_rate(pairs, True), error_rate(pairs, False)
    counts = [Count(rate.rows - rate.wrong, rate.rows) for rate in errors]
    below, above = (
        math.hypot(*(count.bound(deviations) - count.rate for count in counts)) / 2
        for deviations in (-_Z, _Z)
    )
    return _widened(Interval(value, value - below, value + above), groups, _balanced_accuracy)


def rank_correlation(groups: Groups) -> Interval | None:
    """Computes Spearman's correlation, or None where the labels or the ratings never vary."""
    pairs = list(itertools.chain(*groups))
    value = _spearman(pairs)
    if value is None:
        return None
    if len(pairs) <= 3:
        return Interval(value, -1.0, 1.0)
    # Fisher's transformation. It has no width at ±1, so one row's doubt is taken off first.
    centre = math.atanh(value * (1 - 1 / len(pairs) ** 2))
    margin = _Z * math.sqrt(1.06 / (len(pairs) - 3))
    low, high = math.tanh(centre - margin), math.tanh(centre + margin)
    return _widened(Interval(value, min(low, value), max(high, value)), groups, _spearman)


def _widened(
    independent: Interval, groups: Groups, measure: Callable[[Sequence[LabelPair]], float | None]
) -> Interval:
    """Widens an interval that takes rows as independent to that of resampled documents.

    Resampling alone would claim certainty from one document, or from five rows with no mistake.
    """
    chance = random.Random(0)
    draws = (chance.choices(groups, k=len(groups)) for _ in range(_RESAMPLES))
    measured = (measure(list(itertools.chain(*draw))) for draw in draws)
    values = sorted(value for value in measured if value is not None)
    tail = int(len(values) * _TAIL)
    low, high = min(independent.low, values[tail]), max(independent.high, values[-1 - tail])
    return Interval(independent.value, low, high)


def _balanced_accuracy(pairs: Sequence[LabelPair]) -> float | None:
    misses, false_passes = error_rate(pairs, True).rate, error_rate(pairs, False).rate
    return None if misses is None or false_passes is None else 1 - (misses + false_passes) / 2


def _spearman(pairs: Sequence[LabelPair]) -> float | None:
    if len(set(pairs)) > 1:
        with suppress(statistics.StatisticsError):
            return statistics.correlation(*map(_ranks, zip(*pairs, strict=True)))
    return None


def _ranks(values: Sequence[float]) -> list[int]:
    """Gives each value twice its rank. Equal values share the mean of theirs."""
    ordered = sorted(values)
    return [bisect_left(ordered, value) + bisect_right(ordered, value) for value in values]
