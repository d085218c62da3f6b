"""The history branch, for a run that asks for it."""

from datetime import date

from grader.action.comparison import Comparison
from grader.action.context import Context
from grader.action.events import Event, Push, Snapshot
from grader.core.results import Report
from grader.tools.history.branch import HistoryBranch
from grader.tools.history.recording import RunHistory
from grader.tools.history.records import RunRecord
from grader.tools.history.series import AllSeries, all_series

_NEEDS = "Recording needs `contents: write`."


class BranchHistory:
    def __init__(self, context: Context, event: Event, comparison: Comparison) -> None:
        self._context = context
        self._revisions = comparison.revisions
        self._recorder = RunHistory(HistoryBranch(comparison.store, context.inputs.history_branch))
        self.drift = isinstance(event, Snapshot) and event.scheduled
        self._records = self.drift or (isinstance(event, Push) and event.on_default_branch)

    def read(self) -> AllSeries:
        records = self._recorder.read(needed=self.drift)
        if self.drift and self._context.runner.attempt > 1:
            records = _before_last_scheduled_run(records, self._revisions.head.commit)
        return all_series(records)

    def record(self, report: Report) -> Report:
        """Returns the report with a warning for any trouble with the history."""
        if self._records:
            self._recorder.record(report, self._revisions, advice=_NEEDS)
        warnings = list(map(self._context.job.hide, self._recorder.warnings))
        for warning in warnings:
            self._context.job.warn(warning)
        return report.with_warnings(*warnings)


def _before_last_scheduled_run(records: list[RunRecord], commit: str | None) -> list[RunRecord]:
    """Compared with what its first attempt recorded, a re-run would turn red into green."""

    def day(record: RunRecord) -> date | None:
        return record.date.date() if record.scheduled and record.commit == commit else None

    last = max(filter(None, map(day, records)), default=None)
    return [record for record in records if last is None or day(record) != last]
