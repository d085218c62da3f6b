"""Answers "since which commit?" by a binary search over a prompt's versions."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from grader.core.cases import Case
from grader.core.errors import MustkeepError, UnusableModelError
from grader.core.results import Count, Sample
from grader.gate.exact import compare_counts
from grader.plan.suite import SuitePlan
from grader.sample.drawer import Drawer
from grader.sample.sampler import Job, Series, count_kept
from grader.sample.session import Session
from grader.tools.trace.versions import Version

_CLEAR_ODDS = math.log(200)
_LOOKS = 4  # at one pair of versions, as their samples double


@dataclass(frozen=True)
class Culprit:
    last_good: Version
    suspects: list[Version]  # the last is bad; any before it cannot run
    confirmed: bool  # whether the fall across that one step is beyond chance


class Bisection:
    """Searches for the version that lost a fact. Each case has that fact as its only row."""

    def __init__(self, suite: SuitePlan, cases: Sequence[Case], session: Session) -> None:
        self.cases = list(cases)
        self.unusable: dict[Version, str] = {}  # with the cause, such as a retired model
        self._suite = suite
        self._sampling = suite.sampling
        self._session = session
        self._samples: dict[tuple[Version, Case], list[Sample]] = defaultdict(list)

    def count(self, version: Version, cases: Iterable[Case] | None = None) -> Count:
        counts = (count_kept(self._samples[version, case], 0) for case in cases or self.cases)
        return sum(counts, Count())

    def search(self, versions: Sequence[Version]) -> Culprit | None:
        """Finds the culprit, or None if the last version is not shown to be worse."""
        good, bad = versions[0], versions[-1]
        if not self._keep_affected_cases(good, bad):
            return None
        runnable = [version for version in versions if version.variant]
        low, high = 0, len(runnable) - 1
        while high - low > 1:
            middle = (low + high) // 2
            try:
                is_good = self._is_good(runnable[middle], good, bad)
            except UnusableModelError as error:
                self._session.slots.resume(after=[error])
                self.unusable[runnable.pop(middle)] = str(error)
                high -= 1
            else:
                low, high = (middle, high) if is_good else (low, middle)
        before, after = runnable[low], runnable[high]
        self._sample([before, after], self.cases, lambda: self._fell(before, after, self.cases))
        suspects = versions[versions.index(before) + 1 : versions.index(after) + 1]
        return Culprit(before, list(suspects), self._fell(before, after, self.cases))

    def _keep_affected_cases(self, good: Version, bad: Version) -> bool:
        """Documents that never lost the fact would only cost money and blur the rates."""

        def suspect(case: Case) -> bool:
            return self.count(bad, [case]).rate < self.count(good, [case]).rate

        def shown() -> list[Case]:
            tests = len(self.cases)
            return [case for case in self.cases if self._fell(good, bad, [case], tests)]

        self._sample([good, bad], self.cases, lambda: True)
        self._sample([good, bad], list(filter(suspect, self.cases)), lambda: bool(shown()))
        if affected := shown():
            self.cases = affected
        return self._fell(good, bad, self.cases)

    def _fell(self, before: Version, after: Version, cases: list[Case], tests: int = 1) -> bool:
        looks = _LOOKS if self._sampling.max_samples > self._sampling.samples else 1
        counts = self.count(before, cases), self.count(after, cases)
        return compare_counts(*counts, tests * looks) == "worse"

    def _is_good(self, version: Version, good: Version, bad: Version) -> bool:
        def log_odds() -> float:
            count = self.count(version)
            high, low = self.count(good).smoothed_rate, self.count(bad).smoothed_rate
            missed = count.samples - count.kept
            return count.kept * math.log(high / low) + missed * math.log((1 - high) / (1 - low))

        self._sample([version], self.cases, lambda: abs(log_odds()) >= _CLEAR_ODDS)
        return log_odds() > 0

    def _sample(
        self, versions: list[Version], cases: list[Case], clear: Callable[[], bool]
    ) -> None:
        """Doubles the samples until the answer is clear, or no more are allowed."""
        size = self._sampling.samples
        while cases:
            self._draw(versions, cases, size)
            if clear() or size >= self._sampling.max_samples:
                return
            size = min(2 * size, self._sampling.max_samples)

    def _draw(self, versions: list[Version], cases: list[Case], size: int) -> None:
        session = self._session
        series = [
            Series(
                Drawer(session, each.variant, case, self._suite.judge, self._sampling.variations),
                self._samples[each, case],
            )
            for case in cases
            for each in versions
            if each.variant
        ]
        session.sampler.run([Job(series, lambda: size)])
        if session.slots.stopped:
            raise session.slots.stopped
        for sample in (sample for each in series for sample in each.samples):
            if sample.error or sample.verdicts[0].kept is None:
                # A program that crashes at one commit is passed over, as a retired model is.
                is_broken = sample.error and self._suite.head.writer.tree
                kind = UnusableModelError if is_broken else MustkeepError
                raise kind(sample.error or sample.verdicts[0].reason)
