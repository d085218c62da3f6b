"""Compares fresh samples of an unchanged prompt with its record, to catch a changed model."""

from collections.abc import Sequence
from dataclasses import replace

from grader.core.notes import (
    ModelUpdated,
    Note,
    NothingOnRecord,
    RecordOfOtherCode,
    ScheduledRun,
    SilentUpdate,
)
from grader.core.results import Count, Criterion, Drawn
from grader.gate.decision import Rules
from grader.gate.drift import Recorded, decide_against_record
from grader.plan.suite import Outline
from grader.report.build import SuiteRun
from grader.tools.history.series import AllSeries, Point, break_after, series_of

_POOLED_RECORDS = 10


def recorded_counts(series: AllSeries, suite: Outline) -> Recorded:
    return lambda document, row: _pooled(_points(series, suite, document, row))


def with_drift(
    run: SuiteRun, documents: Sequence[Drawn], rules: Rules, series: AllSeries, stops: Sequence[str]
) -> SuiteRun:
    """Decides a suite whose base is its record."""
    judge = run.judge.identity if run.judge else None

    def comparable(document: Drawn, row: Criterion) -> list[Point]:
        points = _points(series, run.outline, document, row)
        return [] if points and break_after(points[-1], row.definition, judge) else points

    decision = decide_against_record(documents, rules, lambda *at: _pooled(comparable(*at)), stops)
    compared = [
        point for each in documents for row in each.facts for point in comparable(each, row)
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
    return replace(run, outline=outline, decision=decision, warnings=notes)


def _points(series: AllSeries, suite: Outline, document: Drawn, row: Criterion) -> list[Point]:
    """The last record of this prompt, with those just before it that measured the same."""
    points = [
        point
        for point in series_of(series, suite, document.id, row.label)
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


def _pooled(points: list[Point]) -> Count | None:
    return sum((point.fact.count for point in points), Count()) if points else None
