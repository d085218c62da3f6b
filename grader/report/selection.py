"""Chooses the rows and suites that every view shows, puts them in order, and names them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from grader.core.escaping import for_log, one_line, shorten
from grader.core.results import Count, Document, Report, Row, Suite, Uncovered

_STATUS_ORDER = ("lost", "unstable", "missing", "brittle", "error", "flaky", "improved", "kept")
_MAX_NAME = 150
_MOST_APART = 2  # documents with the same news of a fact, that still get a line each
_MOST_LISTED = 10  # lines of one concern in a report's first table


class Concern(IntEnum):
    """Why a reader should look at a row, most pressing first."""

    BLOCKS = 0
    WARNS = 1  # bad news that does not fail the check by itself
    UNJUDGED = 2
    IMPROVED = 3
    NONE = 4


@dataclass(frozen=True, eq=False)
class ShownRow:
    """One line of a table: a row in its place, or the sum of several with the same news."""

    report: Report
    suite: Suite
    document: Document
    position: int  # of the row in its document
    row: Row
    summed: Sequence["ShownRow"] = ()  # worst first; the first lends all but its counts

    @cached_property
    def concern(self) -> Concern:
        row = self.members[0].row
        if row.blocking and row.status != "error":
            return Concern.BLOCKS
        is_new = row.change == "added" or (row.base is None and row.role == "must-keep")
        is_new_miss = is_new and row.status == "missing"
        is_doubtful = row.status == "brittle" or row.unsettled
        if dropped(row) or is_doubtful or found_forbidden(row) or is_new_miss:
            return Concern.WARNS
        if row.status == "error":
            return Concern.UNJUDGED
        return Concern.IMPROVED if row.status == "improved" else Concern.NONE

    @property
    def members(self) -> Sequence["ShownRow"]:
        return self.summed or [self]

    @property
    def changed(self) -> bool:
        return self.concern != Concern.NONE or self.row.change is not None


def dropped(row: Row) -> bool:
    return row.status in ("lost", "unstable")


def found_forbidden(row: Row) -> bool:
    return row.role == "forbidden" and row.head.kept < row.head.samples


def shown_rows(report: Report, suites: Iterable[Suite] = ()) -> list[ShownRow]:
    """Lists the rows of these suites or else of all, worst first, and then in the fixtures' order.

    It leaves out the ungraded rows of a run that was never meant to grade them all.
    """
    is_part = report.estimate or report.missing_key or report.shard
    entries = (
        ShownRow(report, suite, document, position, row)
        for suite in suites or report.suites
        for document in suite.documents
        for position, row in enumerate(document.facts)
        if row.head.samples or not is_part
    )
    return sorted(entries, key=_order)


def _order(entry: ShownRow) -> tuple[int, int, float]:
    # Flaky rows are those behind a failure across documents, so the largest fall leads.
    fall = entry.row.fall if entry.row.status == "flaky" else 0
    return entry.concern, _STATUS_ORDER.index(entry.row.status), -fall


def grouped(
    entries: Iterable[ShownRow], key: Callable[[ShownRow], Hashable]
) -> list[list[ShownRow]]:
    """Groups rows by a key, and keeps their order both within a group and among the groups."""
    groups: dict[Hashable, list[ShownRow]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())


def by_fact(entries: Iterable[ShownRow]) -> list[ShownRow]:
    """Sums the rows that many documents share. Among those of equal concern, they come first."""
    groups = grouped(entries, _news)
    groups.sort(key=lambda group: (group[0].concern, -len(group) if group[0].changed else 0))
    lines = []
    for group in groups:
        lines += [_sum(group)] if len(group) > _MOST_APART else group
    return lines


def _news(entry: ShownRow) -> Hashable:
    """Gives what rows must share for one line to be true of them all."""
    row = entry.row
    fact = entry.suite.id, row.label, row.role, row.min_rate, row.change, entry.document.removed
    status = None if entry.concern == Concern.BLOCKS else row.status
    return fact, entry.concern, status, row.unconfirmed, row.unsettled


def _sum(group: list[ShownRow]) -> ShownRow:
    bases = [entry.row.base for entry in group if entry.row.base]
    head = sum((entry.row.head for entry in group), Count())
    counts = {"base": sum(bases, Count()) if bases else None, "head": head}
    return replace(group[0], row=group[0].row.model_copy(update=counts), summed=group)


def foremost(entries: Iterable[ShownRow]) -> list[ShownRow]:
    """Gives the lines of a first screen. It never leaves out a brittle or an unsettled fact.

    A row with no judged summary is left out, as it adds nothing to the error that says why.
    """
    news = (
        entry
        for entry in entries
        if entry.concern != Concern.NONE
        if entry.concern != Concern.UNJUDGED or entry.row.head.samples
    )
    return [
        line
        for lines in grouped(by_fact(news), lambda line: line.concern)
        for position, line in enumerate(lines)
        if position < _MOST_LISTED or line.row.status == "brittle" or line.row.unsettled
    ]


def touched_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state != "unchanged"]


def untested_edits(suite: Suite) -> list[Uncovered]:
    return [lines for lines in suite.uncovered if lines.edited or lines.removed]


def run_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state in ("changed", "new")]


def suite_prefix(report: Report, suite: Suite, separator: str = ": ") -> str:
    """Gives the words that tell a suite from the others, unless it is the only one that counts."""
    ids = [other.id for other in run_suites(report) or report.suites]
    return "" if ids == [suite.id] else suite.id + separator


def has_errors(suite: Suite) -> bool:
    """Tells whether part of a suite is undecided, which its verdict hides once it is accepted."""
    errors = suite.errors or any(document.errors for document in suite.documents)
    return suite.verdict == "error" or bool(errors)


def plain_name(name: str) -> str:
    return for_log(shorten(one_line(name), _MAX_NAME))


def code_name(name: str) -> str:
    """Marks a path or a name within a sentence, for a view to set as code."""
    return f"`{unquoted(plain_name(name))}`"


def unquoted(sentence: str) -> str:
    return sentence.replace("`", "")
