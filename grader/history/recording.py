"""A run's use of a history. Trouble with it becomes a warning, and never changes the verdict."""

from collections.abc import Sequence
from typing import Protocol

from grader.errors import MustkeepError
from grader.history.records import Parsed, Record, records_of
from grader.report.model import Report
from grader.revisions.pair import Revisions


class Store(Protocol):
    def read(self) -> Parsed: ...

    def append(self, records: Sequence[Record]) -> None: ...


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._warnings: list[str] = []

    def read(self, *, needed: bool = False) -> list[Record]:
        """A run that only compares with the history has `needed` it: without, it cannot tell."""
        try:
            records, skipped = self._store.read()
        except MustkeepError as error:
            if needed:
                raise
            self._warnings.append(f"The history could not be read: {error}")
            return []
        self._warnings += [f"A line of the history was skipped: {each}" for each in skipped[:1]]
        return records

    def record(self, report: Report, revisions: Revisions, *, write: bool = True) -> None:
        """Also hands the report the warnings from reading."""
        try:
            if write:
                self._store.append(records_of(report, revisions))
        except MustkeepError as error:
            self._warnings.append(f"This run was not recorded in the history: {error}")
        report.warnings += self._warnings
