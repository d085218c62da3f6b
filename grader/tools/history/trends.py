"""Adds what the history knows to a report: each row's trend, and warnings of slow slides."""

from collections.abc import Mapping, Sequence

from grader.gate.exact import Tally, drop_p_value
from grader.report.model import Row, Suite, TrendPoint
from grader.tools.history.series import Key, Point, break_after, series_of, since_last_step

_POINTS_SHOWN = 12
_POINTS_SEARCHED = 50
_SLIDE, _SLIDE_LEVEL = 0.25, 0.05
_STANDARD_ERRORS = 1.5


def add_trends(suite: Suite, series: Mapping[Key, list[Point]]) -> None:
    judge = suite.judge.identity if suite.judge else None
    for document in suite.documents:
        for row in document.facts:
            points = series_of(series, suite, document.id, row)
            if not points:
                continue
            row.trend = [_shown(point) for point in points[-_POINTS_SHOWN:]]
            row.trend_broken = break_after(points[-1], row.definition, judge)
            if not row.trend_broken and (slide := _slide(row, points)):
                suite.warnings.append(f"{document.id}: {row.label} {slide}")


def _shown(point: Point) -> TrendPoint:
    return TrendPoint(
        commit=point.record.commit,
        date=point.record.date.date().isoformat(),
        kept=point.fact.kept,
        samples=point.fact.samples,
        broken=point.broken,
    )


def _slide(row: Row, points: Sequence[Point]) -> str | None:
    if row.status not in ("flaky", "missing") or row.blocking or row.change == "removed":
        return None
    best, start = _best_stretch(since_last_step(points)[-_POINTS_SEARCHED:])
    head = Tally(row.head.kept, row.head.samples)
    if best.rate - head.rate < _SLIDE or drop_p_value(best, head) > _SLIDE_LEVEL:
        return None
    return (
        f"has slid to {row.head} from its best recorded rate of {best.kept}/{best.samples} "
        f"(at {start.record.commit[:7]}), in steps too small to fail."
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
