"""Groups rows by fact, so that news which many documents share is told once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from grader.core.results import Count
from grader.report.selection import Concern, RowEntry

_MOST_APART = 2
_MOST_LISTED = 10  # lines of one concern in a report's first table


@dataclass(frozen=True, slots=True)
class FactGroup:
    """One line of a table: a fact in one document, or in several that have the same news of it."""

    entries: Sequence[RowEntry]  # worst first

    @property
    def first(self) -> RowEntry:
        return self.entries[0]

    @property
    def base(self) -> Count | None:
        counts = [entry.row.base for entry in self.entries if entry.row.base]
        return sum(counts, Count()) if counts else None

    @property
    def head(self) -> Count:
        return sum((entry.row.head for entry in self.entries), Count())


def grouped(
    entries: Iterable[RowEntry], key: Callable[[RowEntry], Hashable]
) -> list[list[RowEntry]]:
    """Keeps the order of the entries, both within a group and among the groups."""
    groups: dict[Hashable, list[RowEntry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())


def by_fact(entries: Iterable[RowEntry]) -> list[FactGroup]:
    """Among facts of equal concern, one that many documents lose comes first."""
    groups = grouped(entries, _news)
    groups.sort(key=lambda group: (group[0].concern, -len(group) * group[0].changed))
    lines = (
        part
        for group in groups
        for part in ([group] if len(group) > _MOST_APART else [[entry] for entry in group])
    )
    return list(map(FactGroup, lines))


def _news(entry: RowEntry) -> Hashable:
    """Gives what rows must share for one line to be true of them all."""
    row = entry.row
    fact = entry.suite.id, row.label, row.role, row.min_rate, row.change, entry.document.removed
    status = None if entry.concern == Concern.BLOCKS else row.status
    return fact, entry.concern, status, row.unconfirmed, row.unsettled


def foremost(groups: Iterable[FactGroup]) -> list[FactGroup]:
    """Picks the lines of a first screen. It never leaves out a brittle or an unsettled fact."""
    room = dict.fromkeys(Concern, _MOST_LISTED) | {Concern.NONE: 0}
    chosen = []
    for group in groups:
        row, concern = group.first.row, group.first.concern
        if row.status == "brittle" or row.unsettled:
            chosen.append(group)
        elif room[concern]:
            room[concern] -= 1
            chosen.append(group)
    return chosen


def entries_in(groups: Iterable[FactGroup]) -> list[RowEntry]:
    return [entry for group in groups for entry in group.entries]
