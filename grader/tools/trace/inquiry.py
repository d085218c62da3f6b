"""The trials for one document: search for each failing row's cause, then measure its cure."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from grader.core.results import Count, Sample
from grader.gate.decision import RowDecision
from grader.gate.exact import compare_counts
from grader.sample.sampler import Draw, Job, Series, count_kept
from grader.tools.trace.search import Cause, CauseSearch

_SURE = 0.98
_SURE_OF_A_PAIR = 0.9  # its cure is measured, but that it takes two parts is inferred
_CONFIRMING_SAMPLES, _MOST_CONFIRMING_SAMPLES = 10, 25
_CONFIRMING_BATCH = 5


class Inquiry:
    """`drawer` gives the samples of the prompt with some parts undone, or None if it is invalid.

    The samples' verdicts are those of `rows`. Every row learns from every trial.
    """

    def __init__(
        self,
        rows: Sequence[RowDecision],
        parts: int,
        drawer: Callable[[int], Draw | None],
        allowance: int,
    ) -> None:
        self.rows = rows
        self.samples: list[Sample] = []
        self._searches = [CauseSearch(parts, row.base or Count(), row.head) for row in rows]
        self._drawer = drawer
        self._allowance = allowance
        self._trials: list[tuple[int, Draw, int]] = []  # parts undone, and that variant's index
        self._results: dict[int, list[Sample]] = defaultdict(list)
        self._observed = 0

    def job(self) -> Job:
        return Job([Series(self._draw, self.samples)], self._wanted)

    @property
    def cut_short(self) -> bool:
        return len(self.samples) < len(self._trials) or any(each.error for each in self.samples)

    def cause(self, position: int) -> Cause | None:
        """Returns the row's cause, if the measured rates bear it out."""
        cause, chance = self._searches[position].likeliest()
        if cause.kind != "one" and chance < _SURE_OF_A_PAIR:
            return None
        cures = cause.smallest_cures()
        return cause if cures and all(self._cures(position, each) for each in cures) else None

    def count(self, position: int, undone: int) -> Count:
        return count_kept(self._results[undone], position)

    def _cures(self, position: int, undone: int) -> bool:
        return compare_counts(self.rows[position].head, self.count(position, undone)) == "better"

    def _draw(self, number: int) -> Sample:
        _, draw, index = self._trials[number]
        return draw(index).model_copy(update={"index": number})

    def _wanted(self) -> int:
        for sample in self.samples[self._observed :]:
            undone = self._trials[sample.index][0]
            self._results[undone].append(sample)
            for search, verdict in zip(self._searches, sample.verdicts, strict=False):
                if verdict.kept is not None:
                    search.observe(undone, verdict.kept)
        self._observed = len(self.samples)
        left = self._allowance - len(self._trials)
        steps = (self._next_step(position, left) for position in range(len(self.rows)))
        if left and (step := next(filter(None, steps), None)) and (draw := self._drawer(step[0])):
            undone, batch = step
            first = len(self._results[undone])
            self._trials += [(undone, draw, first + n) for n in range(min(batch, left))]
        return len(self._trials)

    def _next_step(self, position: int, left: int) -> tuple[int, int] | None:
        """Chooses which parts to undo next for this row, and for how many samples."""
        search = self._searches[position]
        cause, chance = search.likeliest()
        cures = [each for each in cause.smallest_cures() if self._drawer(each)]
        owed = {each: _CONFIRMING_SAMPLES - len(self._results[each]) for each in cures}
        if chance < _SURE and left > sum(max(0, count) for count in owed.values()):
            trial = search.next_trial(lambda undone: self._drawer(undone) is not None)
            if trial is not None:
                return trial, 1
        for undone, count in owed.items():
            if count > 0:
                return undone, min(count, _CONFIRMING_BATCH)
            more = len(self._results[undone]) < _MOST_CONFIRMING_SAMPLES
            if more and not self._cures(position, undone):
                return undone, _CONFIRMING_BATCH
        return None
