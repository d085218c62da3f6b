"""When a document's samples are looked at, and how much evidence each look demands.

The levels are nominal. Exact tests on few samples reject far less often than their level, and a
fact that is always kept cannot raise a false alarm at all. benchmarks/gate.py has the real rates.
"""

import math
from typing import NamedTuple

from grader.core.results import Count, Document
from grader.core.settings import Sampling
from grader.gate.exact import drop_p_value

# A drop: one level shared among the rows of the plan, with a ceiling for small plans.
_DROP_LEVEL, _DROP_CEILING = 0.075, 0.003
# Fisher's test is at its most cautious where one side has no miss, so that case gets more.
_SPOTLESS_BONUS = 2
# A `minRate`: more lenient, as only a rate that sits right on its floor can be wrongly blamed.
_FLOOR_LEVEL, _FLOOR_CEILING = 0.25, 0.01
# Looks before the last get a sliver of the level, so that repeating them costs little.
_EARLY_SHARE = 0.1

_SIZES = (5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640)
_SMALLEST_BATCH = 3
# For "usually": the chance of no miss in the first samples, and room for luck in the later ones.
_UNNOTICED, _MARGIN = 0.15, 0.05


class Look(NamedTuple):
    """One document's samples so far, against what the plan allows."""

    drawn: int  # on the side that has fewer
    first: int
    most: int
    rows: int
    strict: bool
    varies: bool = False  # whether later samples are of variations of the document
    drift: bool = False

    @classmethod
    def at(cls, document: Document, sampling: Sampling) -> "Look":
        drawn = len(document.head_samples)
        if document.base_samples is not None:
            drawn = min(drawn, len(document.base_samples))
        most = max(sampling.samples, sampling.max_samples)
        rows = max(1, sampling.rows)
        # A prompt that strips its document may be sent the same request whatever is varied.
        can_vary = drawn <= sampling.samples or any(sample.variation for sample in document.samples)
        varies = sampling.variations and most > sampling.samples and can_vary
        is_strict = sampling.gate == "strict" and not sampling.drift
        return cls(drawn, sampling.samples, most, rows, is_strict, varies, sampling.drift)

    @property
    def resamples(self) -> bool:
        return self.most > self.first

    @property
    def remaining(self) -> int:
        return max(0, self.most - self.drawn)

    @property
    def next_size(self) -> int:
        larger = (size for size in _SIZES if size >= self.drawn + _SMALLEST_BATCH)
        return min(next(larger, self.most), self.most)

    @property
    def share(self) -> float:
        """Gives the part of a significance level that this look may use."""
        return _EARLY_SHARE if self.remaining else 1.0

    def drop_level(self, before: Count) -> float:
        bonus = _SPOTLESS_BONUS if before.always else 1
        return min(_DROP_CEILING, bonus * _DROP_LEVEL / self.rows)

    @property
    def floor_level(self) -> float:
        return min(_FLOOR_CEILING, _FLOOR_LEVEL / self.rows)


def smallest_seen_rate(sampling: Sampling) -> float:
    """Gives the rate to which an always kept fact must fall for the gate usually to catch it.

    The first samples must show a miss, and all that are allowed must be able to prove it.
    """
    look = Look.at(Document(id=""), sampling)
    always = Count(look.most, look.most)
    provable = (
        kept / look.most
        for kept in range(look.most)
        if not look.resamples
        or drop_p_value(always, Count(kept, look.most)) <= look.drop_level(always)
    )
    noticed: float = _UNNOTICED ** (1 / look.first)
    return max(0, math.floor(20 * min(noticed, max(provable, default=0) - _MARGIN)) / 20)
