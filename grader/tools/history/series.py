"""One fact's rates over time: where they can be compared, and where they fell."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.core.results import Count, Suite
from grader.core.stored import stored_digest
from grader.gate.exact import compare_counts
from grader.tools.history.records import RecordedFact, RunRecord

_JUDGED_KINDS = ("claim", "grounded")


class Key(NamedTuple):
    suite: str
    document: str
    label: str


class HistoryPoint(NamedTuple):
    record: RunRecord
    fact: RecordedFact
    broken: str | None  # why it cannot be compared with the point before
    fell: bool

    def ran_other_code(self, prompt_hash: str) -> bool:
        """Tells whether it is of a service or a program, at another revision than that hash."""
        # Such a suite has no request to hash, and hashes its address or command in that place.
        is_target = self.fact.sent == stored_digest(self.record.prompt)
        return is_target and self.record.prompt_hash != prompt_hash


AllSeries = Mapping[Key, list[HistoryPoint]]


def all_series(records: Iterable[RunRecord]) -> dict[Key, list[HistoryPoint]]:
    """Groups the records by fact, under each suite's latest id, so that renames break nothing."""
    series: dict[Key, list[HistoryPoint]] = defaultdict(list)
    levels: dict[Key, Count] = {}  # the pooled rate since it last moved
    for record in records:
        for fact in record.facts:
            key = Key(record.suite, fact.document, fact.label)
            former = key._replace(suite=record.former_suite or record.suite)
            if key not in series and former in series:
                series[key], levels[key] = series.pop(former), levels[former]
            points = series[key]
            broken = break_after(points[-1], fact.definition, record.judge) if points else None
            level, count = levels.get(key, Count()), fact.count
            move = compare_counts(level, count) if points and not broken else None
            fell = move == "worse" or (fact.fell and not broken)
            steady = move == "unclear" and not fell
            levels[key] = level + count if steady else count
            points.append(HistoryPoint(record, fact, broken, fell))
    return dict(series)


def series_of(series: AllSeries, suite: Suite, document: str, label: str) -> list[HistoryPoint]:
    names = (Key(name, document, label) for name in (suite.id, suite.base_id) if name)
    return next((series[key] for key in names if key in series), [])


def break_after(point: HistoryPoint, definition: str, judge: str | None) -> str | None:
    """Says why a later measurement is not of the same thing, if it is not."""
    if point.fact.definition != definition:
        return "the fact's definition or its document changed"
    if point.fact.kind in _JUDGED_KINDS and point.record.judge != judge:
        return "the judge changed"
    return None


def since_last_step(points: Sequence[HistoryPoint]) -> Sequence[HistoryPoint]:
    """Returns the latest points that have no break and no known fall between them."""
    steps = [position for position, point in enumerate(points) if point.broken or point.fact.fell]
    return points[max(steps, default=0) :]
