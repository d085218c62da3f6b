"""The history branch, for a run that asks for it."""

from grader.action.comparison import Comparison
from grader.action.context import Context
from grader.action.events import Event, Push, Snapshot
from grader.history.branch import HistoryBranch
from grader.history.recording import Recorder
from grader.history.records import Record
from grader.report.model import Report


class History:
    def __init__(self, context: Context, event: Event, comparison: Comparison) -> None:
        self._context = context
        self._revisions = comparison.revisions
        self._recorder = Recorder(HistoryBranch(comparison.store, context.inputs.history_branch))
        self.drift = isinstance(event, Snapshot) and event.scheduled
        self._records = self.drift or (isinstance(event, Push) and event.on_default_branch)

    def read(self) -> list[Record]:
        return self._recorder.read(needed=self.drift)

    def record(self, report: Report) -> None:
        if self._records:
            self._recorder.record(report, self._revisions, advice="It needs `contents: write`.")
        for warning in map(self._context.job.hide, self._recorder.warnings):
            self._context.job.warn(warning)
            report.warnings.append(warning)
