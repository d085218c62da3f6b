"""Compares fresh samples of an unchanged prompt with its record, to catch a changed model."""

from collections.abc import Mapping, Sequence

from grader.gate import compare_counts, decide
from grader.gate.rows import BLOCKING_ROLES
from grader.report.model import Count, Document, Failure, Row, Suite
from grader.sample.gated import Sides
from grader.sample.sampler import Draw, Job, Sampler, Series, count_kept
from grader.tools.history.series import Key, Point, break_after, series_of

_POOLED_RECORDS = 10


class Drift:
    def __init__(self, series: Mapping[Key, list[Point]], sampler: Sampler) -> None:
        self._series = series
        self._sampler = sampler

    def sample(self, suites: Sequence[tuple[Suite, Sequence[Sides]]]) -> None:
        jobs = [
            self._job(suite, document, head)
            for suite, sides in suites
            for document, (_, head) in zip(suite.documents, sides, strict=True)
        ]
        self._sampler.run(jobs)

    def _job(self, suite: Suite, document: Document, draw: Draw) -> Job:
        """Samples a document until each row that looks worse than its record is settled."""
        sampling = suite.sampling

        def is_open(position: int, row: Row) -> bool:
            points = self._points(suite, document, row)
            now, before = count_kept(document.head_samples, position), _pooled(points)
            lower = row.role in BLOCKING_ROLES and now.rate < before.rate
            return lower and compare_counts(before, now, sampling.rows) == "unclear"

        def wanted() -> int:
            drawn = len(document.head_samples)
            unsettled = drawn and any(is_open(*each) for each in enumerate(document.facts))
            return min(sampling.max_samples, 2 * drawn) if unsettled else sampling.samples

        return Job([Series(draw, document.head_samples)], wanted)

    def decide(self, suite: Suite) -> None:
        """Turns a suite that was decided with no base into one whose base is its record."""
        gate = suite.sampling.gate
        shown = {"gate": "report", "max_samples": suite.sampling.samples}
        sampling, suite.sampling = suite.sampling, suite.sampling.model_copy(update=shown)
        decide(suite)
        suite.sampling = sampling
        for row in (row for document in suite.documents for row in document.facts):
            row.unconfirmed = False
        suite.reasons = ["a scheduled run compares it with its last record"]
        compared = [
            point
            for document in suite.documents
            for row in document.facts
            if (point := self._compare(suite, document, row, blocks=gate != "report"))
        ]
        if not compared:
            suite.warnings.append(
                "The history has no record of this prompt with these facts, so nothing was "
                "compared. Later scheduled runs are compared with this one."
            )
            return
        suite.state = "changed"
        if update := _model_update(suite, compared[-1]):
            suite.warnings.append(f"The provider has updated the model: {update}.")
        elif suite.failures:
            suite.warnings.append(
                "The prompt and the model's name are as on record, so the likely cause is a silent "
                "model update by the provider."
            )
        suite.verdict = "fail" if suite.failures else suite.verdict

    def _compare(self, suite: Suite, document: Document, row: Row, blocks: bool) -> Point | None:
        points = self._points(suite, document, row)
        judge = suite.judge.identity if suite.judge else None
        if not points or break_after(points[-1], row.definition, judge):
            return None
        row.base = _pooled(points)
        move = compare_counts(row.base, row.head, suite.sampling.rows)
        if move == "worse":
            row.status = "unstable" if row.head.kept else "lost"
            row.blocking = blocks and row.role in BLOCKING_ROLES
        elif move == "better" and row.status != "error":
            row.status = "improved"
        if row.blocking:
            message = (
                f"{document.id}: {row.label} fell from {row.base} on record to {row.head} with no "
                "change to the prompt, which points to a model update by the provider."
            )
            suite.failures.append(
                Failure(kind="fact", message=message, document=document.id, label=row.label)
            )
        return points[-1]

    def _points(self, suite: Suite, document: Document, row: Row) -> list[Point]:
        """The last record of this prompt, with those just before it that measured the same."""
        points = [
            point
            for point in series_of(self._series, suite, document.id, row)
            if (point.fact.sent, point.fact.definition) == (document.sent, row.definition)
        ]
        same: list[Point] = []
        for point in reversed(points[-_POOLED_RECORDS:]):
            if point.record.snapshots != points[-1].record.snapshots:
                break
            same.insert(0, point)
            if point.fell or point.broken:
                break
        return same


def _pooled(points: list[Point]) -> Count:
    return sum((point.fact.count for point in points), Count())


def _model_update(suite: Suite, last: Point) -> str | None:
    before, now = last.record.snapshots, suite.model.snapshots if suite.model else []
    if not before or not now or set(now) <= set(before):
        return None
    return f"{last.record.model} answered as {', '.join(before)} and now as {', '.join(now)}"
