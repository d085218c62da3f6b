"""The history branch, for a run that asks for it. Its failures are warnings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.action.comparison import Comparison
from grader.action.context import Context
from grader.action.events import Event, Push, Snapshot
from grader.errors import MustkeepError
from grader.report.model import Report

if TYPE_CHECKING:
    from grader.history.branch import HistoryBranch
    from grader.history.records import Record


class History:
    def __init__(self, context: Context, event: Event, comparison: Comparison) -> None:
        self._context = context
        self._revisions = comparison.revisions
        self._warnings: list[str] = []
        self._branch: HistoryBranch | None = None
        if context.inputs.history:
            from grader.history import branch

            self._branch = branch.HistoryBranch(comparison.store, context.inputs.history_branch)
        pushed = isinstance(event, Push) and event.on_default_branch
        scheduled = isinstance(event, Snapshot) and event.scheduled
        wanted = context.inputs.history and not comparison.settings.dry_run
        self.records_this_run = wanted and (pushed or scheduled)

    def read(self) -> "Sequence[Record]":
        try:
            return self._branch.read() if self._branch else []
        except MustkeepError as error:
            self._warnings.append(f"The history could not be read: {error}")
            return []

    def record(self, report: Report) -> None:
        """Shards leave this to the job that merges them."""
        if self._branch and self.records_this_run and not self._context.inputs.is_shard:
            from grader.history.records import records_of

            try:
                self._branch.append(records_of(report, self._revisions))
            except MustkeepError as error:
                self._warnings.append(
                    f"This run was not recorded, which needs `contents: write`: {error}"
                )
        for warning in map(self._context.job.hide, self._warnings):
            self._context.job.warn(warning)
            report.warnings.append(warning)
