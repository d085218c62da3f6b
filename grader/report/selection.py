"""Chooses the rows and suites that every view shows, and puts them in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from grader.core.results import Document, Report, Row, Suite, Uncovered

_STATUS_ORDER = ("lost", "unstable", "missing", "brittle", "error", "flaky", "improved", "kept")


class Concern(IntEnum):
    """Why a reader should look at a row, most pressing first."""

    BLOCKS = 0
    WARNS = 1  # bad news that does not fail the check by itself
    UNJUDGED = 2
    IMPROVED = 3
    NONE = 4


@dataclass(frozen=True, slots=True)
class RowEntry:
    """A row, with the suite and the document that it belongs to."""

    suite: Suite
    document: Document
    row: Row
    concern: Concern
    is_one_of_several: bool  # several suites ran, so a view has to name this row's
    accepted: bool  # the run was

    @property
    def changed(self) -> bool:
        return self.concern != Concern.NONE or self.row.change is not None

    @property
    def place(self) -> list[str]:
        return [*[self.suite.id] * self.is_one_of_several, self.document.id, self.row.label]


def dropped(row: Row) -> bool:
    return row.status in ("lost", "unstable")


def found_forbidden(row: Row) -> bool:
    return row.role == "forbidden" and row.head.kept < row.head.samples


def _concern_of(row: Row) -> Concern:
    if row.blocking and row.status != "error":
        return Concern.BLOCKS
    is_new = row.change == "added" or (row.base is None and row.role == "must-keep")
    is_new_miss = is_new and row.status == "missing"
    if (
        dropped(row)
        or row.status == "brittle"
        or row.unsettled
        or found_forbidden(row)
        or is_new_miss
    ):
        return Concern.WARNS
    if row.status == "error":
        return Concern.UNJUDGED
    return Concern.IMPROVED if row.status == "improved" else Concern.NONE


def entries_of(report: Report, suites: Iterable[Suite]) -> list[RowEntry]:
    """Lists every row, worst first, and otherwise in the order of the fixtures."""
    several = ran_several(report)
    entries = [
        RowEntry(suite, document, row, _concern_of(row), several, report.accepted is not None)
        for suite in suites
        for document in suite.documents
        for row in document.facts
    ]
    return sorted(entries, key=_order)


def _order(entry: RowEntry) -> tuple[int, int, float]:
    row, rise = entry.row, 0.0
    # These are the rows behind a failure across documents, so the largest fall leads.
    if row.status == "flaky" and row.base and row.base.samples and row.head.samples:
        rise = row.head.rate - row.base.rate
    return entry.concern, _STATUS_ORDER.index(row.status), rise


def shown_entries(report: Report) -> list[RowEntry]:
    """Leaves out the ungraded rows of a run that was never meant to grade them all."""
    entries = entries_of(report, report.suites)
    if report.estimate or report.missing_key or report.shard:
        return [entry for entry in entries if entry.row.head.samples]
    return entries


def touched_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state != "unchanged"]


def untested_edits(suite: Suite) -> list[Uncovered]:
    return [each for each in suite.uncovered if each.edited or each.removed]


def run_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state in ("changed", "new")]


def ran_several(report: Report) -> bool:
    return len(run_suites(report)) > 1


def has_errors(suite: Suite) -> bool:
    """Tells whether part of a suite is undecided, which its verdict hides once it is accepted."""
    return suite.verdict == "error" or any([suite.errors, *(d.errors for d in suite.documents)])
