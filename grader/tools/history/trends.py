"""Adds what the history knows to a run: each row's trend, and warnings of slow slides."""

from collections.abc import Sequence
from dataclasses import replace

from grader.core.notes import SlowSlide
from grader.gate.decision import RowDecision
from grader.gate.exact import Tally, drop_p_value
from grader.report.build import SuiteRun, Trend
from grader.report.model import TrendPoint
from grader.tools.history.series import AllSeries, Point, break_after, series_of, since_last_step

_POINTS_SHOWN = 12
_POINTS_SEARCHED = 50
_SLIDE, _SLIDE_LEVEL = 0.25, 0.05
_STANDARD_ERRORS = 1.5


def with_trends(run: SuiteRun, series: AllSeries) -> SuiteRun:
    judge = run.judge.identity if run.judge else None
    trends, slides = {}, []
    for row in run.decision.rows if run.decision and series else ():
        if points := series_of(series, run.outline, row.document, row.criterion.label):
            broken = break_after(points[-1], row.criterion.definition, judge)
            trends[row] = Trend([_shown(point) for point in points[-_POINTS_SHOWN:]], broken)
            if not broken and (slide := _slide(row, points)):
                slides.append(slide)
    return replace(run, trends=trends, warnings=[*run.warnings, *slides])


def _shown(point: Point) -> TrendPoint:
    return TrendPoint(
        commit=point.record.commit,
        date=point.record.date.date().isoformat(),
        kept=point.fact.kept,
        samples=point.fact.samples,
        broken=point.broken,
    )


def _slide(row: RowDecision, points: Sequence[Point]) -> SlowSlide | None:
    if row.status not in ("flaky", "missing") or row.blocking or row.criterion.change == "removed":
        return None
    best, start = _best_stretch(since_last_step(points)[-_POINTS_SEARCHED:])
    head = Tally(row.head.kept, row.head.samples)
    if best.rate - head.rate < _SLIDE or drop_p_value(best, head) > _SLIDE_LEVEL:
        return None
    return SlowSlide(
        row.document, row.criterion.label, row.head, best.as_count(), start.record.commit
    )


def _best_stretch(points: Sequence[Point]) -> tuple[Tally, Point]:
    """The run of points with the highest rate that is sure: one lucky 5/5 proves little."""
    stretches = []
    for first, start in enumerate(points):
        tally = Tally(0, 0)
        for point in points[first:]:
            tally = Tally(tally.kept + point.fact.kept, tally.samples + point.fact.samples)
            stretches.append((tally, start))
    return max(stretches, key=lambda each: each[0].bound(-_STANDARD_ERRORS))
