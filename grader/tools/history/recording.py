"""A run's use of a history. Trouble with it becomes a warning, and never changes the verdict."""

from grader.core.errors import MustkeepError
from grader.core.results import Report
from grader.inputs.revisions.pair import Revisions
from grader.tools.history.branch import HistoryBranch
from grader.tools.history.file import HistoryFile
from grader.tools.history.records import RunRecord, records_of


class RunHistory:
    """The history that one run reads and adds to, with the warnings that this gave."""

    def __init__(self, store: HistoryFile | HistoryBranch) -> None:
        self._store = store
        self.warnings: list[str] = []

    def read(self, *, needed: bool = False) -> list[RunRecord]:
        """Raises only if the history is `needed`, as by a run that has no other base."""
        try:
            records, skipped = self._store.read()
        except MustkeepError as error:
            if needed:
                raise
            self.warnings.append(f"The history could not be read: {error}")
            return []
        self.warnings += [
            f"A line of the history was skipped: {problem}" for problem in skipped[:1]
        ]
        return records

    def record(self, report: Report, revisions: Revisions, advice: str = "") -> None:
        try:
            self._store.append(records_of(report, revisions))
        except MustkeepError as error:
            self.warnings.append(f"This run was not recorded: {error}. {advice}".rstrip())
