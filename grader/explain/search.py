"""Chooses which parts of an edit to undo next, so that few summaries find the harmful one.

It keeps a probability for each possible cause and undoes the set of parts whose outcome it can
predict least. With clear-cut rates that is a binary search; with noisy ones it repeats itself
where it must. A set of parts is a bit mask.
"""

import itertools
import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from grader.core.results import Count

_PAIRS_UP_TO = 24  # parts; pairs grow with the square
_PRIOR_OF_PAIRS, _PRIOR_OF_NONE = 0.1, 0.03
_NEGLIGIBLE = 1e-5


class Hypothesis(NamedTuple):
    """A possible cause: one part, two that harm only `together`, or two that `each` do."""

    kind: Literal["one", "together", "each", "none"]
    parts: int

    def cured_by(self, undone: int) -> bool:
        if self.kind == "together":
            return bool(undone & self.parts)
        return undone & self.parts == self.parts

    def smallest_cures(self) -> list[int]:
        if self.kind != "together":
            return [] if self.kind == "none" else [self.parts]
        lowest = self.parts & -self.parts
        return [lowest, self.parts ^ lowest]


class CauseSearch:
    """The probability of each possible cause of one row's loss."""

    def __init__(self, parts: int, base: Count, head: Count) -> None:
        self._singles = [1 << position for position in range(parts)]
        self._everything = (1 << parts) - 1
        # Neither rate is taken as certain, so that one odd sample cannot rule out the truth.
        self._cured_rate, self._harmed_rate = (count.smoothed_rate for count in (base, head))
        weights = {Hypothesis("one", part): 1 / parts for part in self._singles}
        pairs = [
            a | b for a, b in itertools.combinations(self._singles, 2) if parts <= _PAIRS_UP_TO
        ]
        for pair in pairs:
            for cause in (Hypothesis("together", pair), Hypothesis("each", pair)):
                weights[cause] = _PRIOR_OF_PAIRS / len(pairs)
        if parts > 2:
            weights[Hypothesis("none", self._everything)] = _PRIOR_OF_NONE
        self._weights = _normalised(weights)

    def observe(self, undone: int, kept: bool) -> None:
        cured, harmed = (r if kept else 1 - r for r in (self._cured_rate, self._harmed_rate))
        self._weights = _normalised(
            {
                cause: weight * (cured if cause.cured_by(undone) else harmed)
                for cause, weight in self._weights.items()
            }
        )

    def likeliest(self) -> tuple[Hypothesis, float]:
        return max(self._weights.items(), key=lambda entry: entry[1])

    def next_trial(self, possible: Callable[[int], bool]) -> int | None:
        """Chooses the most telling set of parts to undo, of those that leave a valid prompt."""
        live = [entry for entry in self._weights.items() if entry[1] > _NEGLIGIBLE]
        worth: dict[int, float] = {}

        def rate(undone: int) -> float:
            if undone not in worth:
                worth[undone] = self._information(sum(w for c, w in live if c.cured_by(undone)))
            return worth[undone]

        suspect = self.likeliest()[0].parts
        for undone in (0, suspect, self._everything ^ suspect):
            while rate(step := max((undone ^ p for p in self._singles), key=rate)) > rate(undone):
                undone = step
        ranked = sorted(worth, key=worth.__getitem__, reverse=True)
        return next((trial for trial in ranked if worth[trial] > 1e-9 and possible(trial)), None)

    def _information(self, chance_of_cure: float) -> float:
        """Tells how many bits one sample is expected to reveal about the cause."""
        rates = ((chance_of_cure, self._cured_rate), (1 - chance_of_cure, self._harmed_rate))
        overall = sum(chance * rate for chance, rate in rates)
        return _entropy(overall) - sum(chance * _entropy(rate) for chance, rate in rates)


def _entropy(rate: float) -> float:
    return -rate * math.log2(rate) - (1 - rate) * math.log2(1 - rate)


def _normalised(weights: dict[Hypothesis, float]) -> dict[Hypothesis, float]:
    total = sum(weights.values())
    return {cause: weight / total for cause, weight in weights.items()}
