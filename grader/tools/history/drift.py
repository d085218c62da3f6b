"""Compares fresh samples of an unchanged prompt with its record, to catch a changed model."""

from dataclasses import replace

from grader.core.notes import (
    ModelUpdated,
    Note,
    NothingOnRecord,
    RecordOfOtherCode,
    ScheduledRun,
    SilentUpdate,
)
from grader.core.results import Count, Criterion, Drawn, JudgeInfo
from grader.plan.suite import Outline
from grader.report.build import SuiteRun
from grader.tools.history.series import AllSeries, Point, break_after, series_of

_POOLED_RECORDS = 10


def recorded_counts(
    series: AllSeries, suite: Outline, document: Drawn, judge: JudgeInfo | None = None
) -> list[Count | None]:
    """Gives each row's count on record. Before the `judge` has answered, any judge's counts."""
    return [_pooled(_points(series, suite, document, row, judge)) for row in document.facts]


def with_drift(run: SuiteRun, series: AllSeries) -> SuiteRun:
    """Says what a scheduled run was compared with, and what a fall points to."""
    assert run.decision
    decision = run.decision
    compared = [
        point
        for document in decision.documents
        for row in document.drawn.facts
        for point in _points(series, run.outline, document.drawn, row, run.judge)
    ]
    notes: list[Note] = [NothingOnRecord()]
    if compared:
        record, now = compared[-1].record, run.model.snapshots if run.model else []
        is_updated = record.snapshots and not set(now) <= set(record.snapshots)
        has_changed = compared[-1].ran_other_code(run.outline.prompt_hash)
        cause = RecordOfOtherCode(record.commit[:7]) if has_changed else SilentUpdate()
        notes = [cause] if decision.verdict == "fail" else []
        notes = [ModelUpdated(record.model, record.snapshots, now)] if is_updated else notes
    state = "changed" if compared else run.outline.state
    outline = replace(run.outline, reasons=[ScheduledRun()], state=state)
    return replace(run, outline=outline, warnings=notes)


def _points(
    series: AllSeries, suite: Outline, document: Drawn, row: Criterion, judge: JudgeInfo | None
) -> list[Point]:
    """Gives the row's last record, with those just before it that measured the same.

    A scheduled run takes only records of this prompt. Any other takes them for its lost base.
    """
    points = [
        point
        for point in series_of(series, suite, document.id, row.label)
        if point.fact.definition == row.definition
        and (point.fact.sent == document.sent) == suite.sampling.drift
    ]
    if points and judge and break_after(points[-1], row.definition, judge.identity):
        return []
    same: list[Point] = []
    for point in reversed(points[-_POOLED_RECORDS:]):
        last = points[-1]
        if (point.record.snapshots, point.fact.sent) != (last.record.snapshots, last.fact.sent):
            break
        same.insert(0, point)
        if point.fell or point.broken:
            break
    return same


def _pooled(points: list[Point]) -> Count | None:
    return sum((point.fact.count for point in points), Count()) if points else None
