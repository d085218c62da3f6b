"""What the history adds to a run: counts to compare with, trends, and the cause of a drift."""

from collections.abc import Sequence

from grader.core.results import Case, Count, Document, Row, Suite, TrendPoint
from grader.gate.statistics import drop_p_value
from grader.history.records import AllSeries, HistoryPoint, break_after, series_of, since_last_step
from grader.plan.suite import SuitePlan

_POOLED_RECORDS = 10
_POINTS_SHOWN = 12
_POINTS_SEARCHED = 50
_SLIDE, _SLIDE_LEVEL = 0.25, 0.05
_STANDARD_ERRORS = 1.5


def recorded_counts(series: AllSeries, suite: Suite, document: Document) -> list[Count | None]:
    """Gives each row's count on record. Until the suite has a judge, any judge's counts."""
    found = (_points(series, suite, document, row) for row in document.facts)
    return [
        sum((point.fact.count for point in points), Count()) if points else None for points in found
    ]


def recorded_facts(series: AllSeries, plan: SuitePlan, case: Case) -> list[dict[str, object]]:
    """Gives the facts that were last chosen for a document, which a fall since must not change.

    A scheduled run takes only those of this prompt, and any other run those of its lost base.
    """
    ids, sent = (plan.id, plan.outline.base_id), plan.head.stored_hash(case)
    points = [
        point
        for key, own in series.items()
        if key.suite in ids and key.document == case.fixture.id
        for point in own
        if point.fact.entry and (point.fact.sent == sent) == plan.sampling.drift
    ]
    last = max((point.record for point in points), key=lambda record: record.date, default=None)
    return [point.fact.entry or {} for point in points if point.record is last]


def with_history(suite: Suite, series: AllSeries) -> Suite:
    if suite.sampling.drift and suite.documents:
        suite = _with_drift(suite, series)
    return _with_trends(suite, series)


def _with_drift(suite: Suite, series: AllSeries) -> Suite:
    """Says what a scheduled run was compared with, and what a fall points to."""
    compared = [
        point
        for document in suite.documents
        for row in document.facts
        for point in _points(series, suite, document, row)
    ]
    reasons = ["a scheduled run compares it with its last record"]
    suite = suite.replace(reasons=reasons, state="changed" if compared else suite.state)
    if not compared:
        return suite.with_warnings(
            "The history has no record of this prompt with these facts, so nothing was compared. "
            "Later scheduled runs are compared with this one."
        )
    record, now = compared[-1].record, suite.model.snapshots if suite.model else []
    if record.snapshots and not set(now) <= set(record.snapshots):
        return suite.with_warnings(
            f"The provider has updated the model: {record.model} answered as "
            f"{', '.join(record.snapshots)} and now as {', '.join(now)}."
        )
    if suite.verdict != "fail":
        return suite
    if compared[-1].ran_other_code(suite.prompt_hash):
        return suite.with_warnings(
            f"The record is of the code at {record.commit:.7}, so the cause may be an edit since "
            f"then or an update of the model. `mustkeep compare --base {record.commit:.7}` "
            "tells which."
        )
    return suite.with_warnings(
        "The prompt and the model's name are as on record, so the likely cause is a silent model "
        "update by the provider."
    )


def _points(series: AllSeries, suite: Suite, document: Document, row: Row) -> list[HistoryPoint]:
    """Gives the row's last record, with those just before it that measured the same.

    A scheduled run takes only records of this prompt. Any other takes them for its lost base.
    """
    points = [
        point
        for point in series_of(series, suite, document.id, row.label)
        if point.fact.definition == row.definition
        and (point.fact.sent == document.sent) == suite.sampling.drift
    ]
    if points and suite.judge and break_after(points[-1], row.definition, suite.judge.identity):
        return []
    same: list[HistoryPoint] = []
    for point in reversed(points[-_POOLED_RECORDS:]):
        last = points[-1]
        if (point.record.snapshots, point.fact.sent) != (last.record.snapshots, last.fact.sent):
            break
        same.insert(0, point)
        if point.fell or point.broken:
            break
    return same


def _with_trends(suite: Suite, series: AllSeries) -> Suite:
    """Gives each row its trend, and warns of slow slides."""
    judge, documents, slides = suite.judge.identity if suite.judge else None, [], []
    for document in suite.documents:
        rows = []
        for row in document.facts:
            if points := series_of(series, suite, document.id, row.label):
                broken = break_after(points[-1], row.definition, judge)
                trend = list(map(_shown, points[-_POINTS_SHOWN:]))
                row = row.replace(trend=trend, trend_broken=broken)
                if not broken and (slide := _slide(row, points)):
                    slides.append(f"{document.id}: {slide}")
            rows.append(row)
        documents.append(document.replace(facts=rows))
    return suite.replace(documents=documents).with_warnings(*slides)


def _shown(point: HistoryPoint) -> TrendPoint:
    return TrendPoint(
        commit=point.record.commit,
        date=point.record.date.date().isoformat(),
        kept=point.fact.kept,
        samples=point.fact.samples,
        broken=point.broken,
    )


def _slide(row: Row, points: Sequence[HistoryPoint]) -> str | None:
    if row.status not in ("flaky", "missing") or row.blocking or row.change == "removed":
        return None
    best, start = _best_stretch(since_last_step(points)[-_POINTS_SEARCHED:])
    if best.rate - row.head.rate < _SLIDE or drop_p_value(best, row.head) > _SLIDE_LEVEL:
        return None
    return (
        f"{row.label} has slid to {row.head} from its best recorded rate of {best} "
        f"(at {start.record.commit:.7}), in steps too small to fail."
    )


def _best_stretch(points: Sequence[HistoryPoint]) -> tuple[Count, HistoryPoint]:
    """Finds the run of points with the highest rate that is sure: one lucky 5/5 proves little."""
    stretches = []
    for first, start in enumerate(points):
        count = Count()
        for point in points[first:]:
            count += point.fact.count
            stretches.append((count, start))
    return max(stretches, key=lambda stretch: stretch[0].bound(-_STANDARD_ERRORS))
