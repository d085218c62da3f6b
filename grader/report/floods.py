"""Joins the rows of a suite's own fact, where many documents have the same news of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from grader.core.english import counted, listed
from grader.core.results import Count
from grader.report.selection import Concern, RowEntry

_MOST_APART = 2


def without_floods(entries: Sequence[RowEntry]) -> list[RowEntry]:
    """Puts one entry in the place of a flood, with all of its counts and the first's evidence."""
    groups: dict[object, list[RowEntry]] = defaultdict(list)
    for number, entry in enumerate(entries):
        row = entry.row
        may_join = row.suite_wide and entry.concern != Concern.NONE
        news = entry.suite.id, row.label, row.change, entry.concern
        groups[news if may_join else number].append(entry)
    return [
        entry
        for group in groups.values()
        for entry in (group if len(group) <= _MOST_APART else [_joined(group)])
    ]


def _joined(group: list[RowEntry]) -> RowEntry:
    first, rows = group[0], [entry.row for entry in group]
    bases = [row.base for row in rows if row.base]
    totals: dict[str, object] = {
        "base": sum(bases, Count()) if bases else None,
        "head": sum((row.head for row in rows), Count()),
        "blame": next((row.blame for row in rows if row.blame), None),
        "p_value": None,
        "trend": [],
    }
    some = listed([entry.document.id for entry in group], most=2)
    document = first.document.model_copy(
        update={"id": f"{counted(len(group), 'document')}: {some}"}
    )
    return replace(first, document=document, row=first.row.model_copy(update=totals))
