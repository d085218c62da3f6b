"""Which rows matter most, and in what order. Every view follows it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from grader.core.results import Status, Uncovered
from grader.report.model import Document, Report, Row, Suite

_STATUS_ORDER: tuple[Status, ...] = (
    "lost",
    "unstable",
    "missing",
    "error",
    "flaky",
    "improved",
    "kept",
)


class Concern(IntEnum):
    """Why a reader should look at a row, most pressing first."""

    BLOCKS = 0
    WARNS = 1  # bad news that does not fail the check by itself
    UNJUDGED = 2
    IMPROVED = 3
    NONE = 4


@dataclass(frozen=True, slots=True)
class Entry:
    """A row and where it belongs."""

    suite: Suite
    document: Document
    row: Row
    concern: Concern

    @property
    def changed(self) -> bool:
        return self.concern != Concern.NONE or self.row.change is not None

    def place(self, with_suite: bool) -> list[str]:
        return [*[self.suite.id] * with_suite, self.document.id, self.row.label]


def dropped(row: Row) -> bool:
    return row.status in ("lost", "unstable")


def found_forbidden(row: Row) -> bool:
    return row.role == "forbidden" and row.head.kept < row.head.samples


def concern_of(row: Row) -> Concern:
    if row.blocking and row.status != "error":
        return Concern.BLOCKS
    is_new = row.change == "added" or (row.base is None and row.role == "must-keep")
    if dropped(row) or row.unsettled or found_forbidden(row):
        return Concern.WARNS
    if is_new and row.status == "missing":
        return Concern.WARNS
    if row.status == "error":
        return Concern.UNJUDGED
    return Concern.IMPROVED if row.status == "improved" else Concern.NONE


def entries_of(suites: Iterable[Suite]) -> list[Entry]:
    """Every row, worst first, and otherwise in the order of the fixtures."""
    entries = [
        Entry(suite, document, row, concern_of(row))
        for suite in suites
        for document in suite.documents
        for row in document.facts
    ]
    return sorted(entries, key=_order)


def _order(entry: Entry) -> tuple[int, int, float]:
    row, rise = entry.row, 0.0
    # These are the rows behind a failure across documents, so the largest fall leads.
    if row.status == "flaky" and row.base and row.base.samples and row.head.samples:
        rise = row.head.rate - row.base.rate
    return entry.concern, _STATUS_ORDER.index(row.status), rise


def shown_entries(report: Report) -> list[Entry]:
    """The rows worth showing: where a run was never meant to grade them all, those it did."""
    entries = entries_of(report.suites)
    if report.estimate or report.missing_key or report.shard:
        return [entry for entry in entries if entry.row.head.samples]
    return entries


def blame_groups(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The rows that have blame, grouped so that each patch is shown once."""
    groups: dict[str | None, list[Entry]] = {}
    for entry in entries:
        if entry.row.blame:
            groups.setdefault(entry.row.blame.patch, []).append(entry)
    return list(groups.values())


def touched_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state != "unchanged"]


def untested_edits(suite: Suite) -> list[Uncovered]:
    return [each for each in suite.uncovered if each.edited or each.removed]


def run_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state in ("changed", "new")]


def has_errors(suite: Suite) -> bool:
    """Whether part of a suite is undecided. Its verdict alone hides that once it is accepted."""
    return (
        suite.verdict == "error"
        or bool(suite.errors)
        or any(document.errors for document in suite.documents)
    )
