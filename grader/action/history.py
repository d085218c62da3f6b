"""The history branch, for a run that asks for it."""

from collections.abc import Callable
from datetime import date

from grader.action.commits import CommitPair
from grader.action.context import JobContext
from grader.action.events import Event, Push, Snapshot
from grader.core.results import Report
from grader.history.records import AllSeries, RunRecord, all_series
from grader.history.storage import HistoryBranch, RunHistory
from grader.plan.rules import Mode


def with_history(
    run: Callable[[Mode, AllSeries], Report], context: JobContext, event: Event, commits: CommitPair
) -> Report:
    """Runs with the recorded series, and records a run of the default branch."""
    recorder = RunHistory(HistoryBranch(commits.store, context.inputs.history_branch))
    is_drift = isinstance(event, Snapshot) and event.scheduled
    records = recorder.read(needed=is_drift)
    if is_drift and context.runner.run_attempt > 1:
        records = _before_last_scheduled_run(records, commits.head)
    report = run("drift" if is_drift else "compare", all_series(records))
    if is_drift or (isinstance(event, Push) and event.on_default_branch):
        recorder.record(report, commits.revisions, "Recording needs `contents: write`.")
    for warning in recorder.warnings:
        context.job.warn(warning)
    return report.with_warnings(*recorder.warnings)


def _before_last_scheduled_run(records: list[RunRecord], commit: str) -> list[RunRecord]:
    """Leaves out what a re-run's first attempt recorded, which would turn its red into green."""

    def day(record: RunRecord) -> date | None:
        return record.date.date() if record.scheduled and record.commit == commit else None

    last = max(filter(None, map(day, records)), default=None)
    return [record for record in records if last is None or day(record) != last]
