"""Answers "since which commit?" by a binary search over a source's versions."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from grader.config.suites import Declared
from grader.core import paths
from grader.core.errors import InputError, MustkeepError, UnusableModelError
from grader.core.results import Case, Count
from grader.core.stored import digest
from grader.gate.rows import count_row
from grader.gate.statistics import compare_counts
from grader.plan import side
from grader.plan.side import base_side
from grader.plan.suite import Planning, SuitePlan
from grader.revisions.git import Git
from grader.revisions.tree import CommitTree, Tree
from grader.sample.draw import Series, draw_all
from grader.sample.session import Session
from grader.sources.source import Source

_CLEAR_ODDS = math.log(200)
_LOOKS = 4  # at one pair of versions, as their samples double


@dataclass(frozen=True, eq=False)
class SourceVersion:
    commit: str  # the first to have it
    source: Source | None  # None where it cannot run
    sent: str  # a hash of its requests, or why it cannot run


def versions_between(
    git: Git, span: tuple[str, str], suite: Declared, cases: Sequence[Case], context: Planning
) -> list[SourceVersion]:
    """Lists the good commit's version, then one for each commit that changed what is sent.

    It walks back from the bad commit, through renames and edits of the config.
    """
    good, bad = span
    versions: list[SourceVersion] = []
    later: Tree = context.revisions.head
    watched: list[str] = []
    for commit in [*git.text("rev-list", "--first-parent", f"{good}..{bad}").split(), good]:
        tree = CommitTree(git, commit)
        step, later = replace(context.revisions, base=tree, head=later), tree
        changed = step.changed_paths if watched else []
        if watched and not any(
            paths.matches(pattern, path) for pattern in watched for path in changed
        ):
            version = replace(versions[-1], commit=commit)
        else:
            suite, version, watched = _earlier(
                suite, commit, cases, replace(context, revisions=step)
            )
        if versions and versions[-1].sent == version.sent:
            versions.pop()
        versions.append(version)
    for end in (versions[0], versions[-1]):
        if end.source is None:
            raise MustkeepError(f"the prompt cannot run at {end.commit[:7]}: {end.sent}")
    return versions[::-1]


def _earlier(
    suite: Declared, commit: str, cases: Sequence[Case], context: Planning
) -> tuple[Declared, SourceVersion, list[str]]:
    """Gives the suite at the context's base, its version, and the paths that can change that."""
    step = context.revisions
    try:
        then = base_side(context.settings, step, context.head)
        assert then is not None
        old = side.pair_suites(then.suites, [suite], step)[0][0]
        suite = (old or side.unlisted_base(suite, step) or suite).with_options(
            record=suite.options.record, watch=suite.options.watch
        )
        source = context.open(suite, then)
        if source is None or source.needs_model:
            raise InputError.at(then.config_file or context.config_file, "no model is named")
        try:
            sent = digest(list(map(source.question, cases)))
        except InputError:  # an old prompt may need a variable that today's fixtures do not give
            fixtures = then.fixtures(suite.options.fixtures, suite.options)
            given = {name: value for fixture in fixtures for name, value in fixture.vars.items()}
            source = (
                context.open(suite.with_options(vars=given | suite.options.vars), then) or source
            )
            sent = digest(list(map(source.question, cases)))
    except InputError as error:
        return suite, SourceVersion(commit, None, str(error.problems[0])), []
    reach = source.reach(cases)
    files = [*reach.files, *map(then.tree.resolve, reach.files), then.config_file]
    return suite, SourceVersion(commit, source, sent), [*filter(None, files), *reach.patterns]


@dataclass(frozen=True)
class Culprit:
    last_good: SourceVersion
    suspects: list[SourceVersion]  # the last is bad; any before it cannot run
    confirmed: bool  # whether the fall across that one step is beyond chance


class Bisection:
    """The search for the version that lost a fact. Each case has that fact as its only row."""

    def __init__(self, suite: SuitePlan, cases: Sequence[Case], session: Session) -> None:
        self.cases = list(cases)
        self.unusable: dict[SourceVersion, str] = {}  # with the cause, such as a retired model
        self._suite = suite
        self._sampling = suite.sampling
        self._session = session
        self._series: dict[tuple[SourceVersion, Case], Series] = {}

    def count(self, version: SourceVersion, cases: Iterable[Case] | None = None) -> Count:
        drawn = (self._series.get((version, case)) for case in cases or self.cases)
        return sum((count_row(series.samples, 0) for series in drawn if series), Count())

    def search(self, versions: Sequence[SourceVersion]) -> Culprit | None:
        """Finds the culprit, or None if the last version is not shown to be worse."""
        good, bad = versions[0], versions[-1]
        if not self._keep_affected_cases(good, bad):
            return None
        runnable = [version for version in versions if version.source]
        low, high = 0, len(runnable) - 1
        while high - low > 1:
            middle = (low + high) // 2
            try:
                is_good = self._is_good(runnable[middle], good, bad)
            except UnusableModelError as error:
                self._session.meter.stopped = None
                self.unusable[runnable.pop(middle)] = str(error)
                high -= 1
            else:
                low, high = (middle, high) if is_good else (low, middle)
        before, after = runnable[low], runnable[high]
        self._sample([before, after], self.cases, lambda: self._fell(before, after, self.cases))
        suspects = versions[versions.index(before) + 1 : versions.index(after) + 1]
        return Culprit(before, list(suspects), self._fell(before, after, self.cases))

    def _keep_affected_cases(self, good: SourceVersion, bad: SourceVersion) -> bool:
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

    def _fell(
        self, before: SourceVersion, after: SourceVersion, cases: list[Case], tests: int = 1
    ) -> bool:
        looks = _LOOKS if self._sampling.max_samples > self._sampling.samples else 1
        counts = self.count(before, cases), self.count(after, cases)
        return compare_counts(*counts, tests * looks) == "worse"

    def _is_good(self, version: SourceVersion, good: SourceVersion, bad: SourceVersion) -> bool:
        def log_odds() -> float:
            count = self.count(version)
            high, low = self.count(good).smoothed_rate, self.count(bad).smoothed_rate
            missed = count.samples - count.kept
            return count.kept * math.log(high / low) + missed * math.log((1 - high) / (1 - low))

        self._sample([version], self.cases, lambda: abs(log_odds()) >= _CLEAR_ODDS)
        return log_odds() > 0

    def _sample(
        self, versions: list[SourceVersion], cases: list[Case], clear: Callable[[], bool]
    ) -> None:
        """Doubles the samples until the answer is clear, or no more are allowed."""
        size = self._sampling.samples
        while cases:
            self._draw(versions, cases, size)
            if clear() or size >= self._sampling.max_samples:
                return
            size = min(2 * size, self._sampling.max_samples)

    def _draw(self, versions: list[SourceVersion], cases: list[Case], size: int) -> None:
        session, grading = self._session, (self._suite.judge, self._sampling.variations)
        for version, case in itertools.product(versions, cases):
            if version.source and (version, case) not in self._series:
                self._series[version, case] = Series(session, version.source, case, *grading)
        groups = [[self._series[version, case] for version in versions] for case in cases]
        draw_all(groups, [size] * len(groups))
        if session.meter.stopped:
            raise session.meter.stopped
        for series in itertools.chain(*groups):
            for sample in series.samples:
                # A program that crashes at one commit is passed over, as a retired model is.
                if sample.error:
                    raise (UnusableModelError if series.source.runs_code else MustkeepError)(
                        sample.error
                    )
                if sample.verdicts[0].kept is None:
                    raise MustkeepError(sample.verdicts[0].reason)
