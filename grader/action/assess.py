"""From an event to its result: find the commits, evaluate them, and weigh forks and the label."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.action import forks
from grader.action.acceptance import AcceptLabel
from grader.action.commits import find_commits
from grader.action.comparison import CommitPair
from grader.action.context import JobContext, Result
from grader.action.events import Event, PullEvent, Push, Snapshot, interpret, read_payload
from grader.action.head_lines import in_head
from grader.action.merging import merge_shards
from grader.action.publish.annotations import annotations_of
from grader.action.publish.github import GitHubError
from grader.action.publish.stamp import pack
from grader.action.store import Store
from grader.core.errors import InputError, MustkeepError
from grader.core.progress import Progress
from grader.core.results import Report
from grader.models.meter import time_limit
from grader.plan.rules import Mode
from grader.report.selection import untested_edits
from grader.report.sentences import untested
from grader.report.sentences.lists import own_changes
from grader.run import evaluate

if TYPE_CHECKING:
    from grader.tools.history.series import AllSeries


def read_event(context: JobContext) -> Event:
    payload = read_payload(context.runner.event_path)
    # A workflow that does not hand its input on would test the branch, and look as if it passed.
    named = context.inputs.pull_request or str(payload.inputs.get("pull-request") or "").strip()
    if named and not payload.pull_request:
        number = _number(named)
        try:
            return PullEvent(context.github.pull_request(number), manual=True)
        except GitHubError as error:
            raise MustkeepError(f"pull-request: {number} cannot be read: {error}") from None
    return interpret(context.runner, payload)


def assess(context: JobContext, event: Event) -> Result:
    runner, inputs, workspace = context.runner, context.inputs, context.workspace
    workspace.check(inputs.report_files)
    settings = inputs.settings(workspace.folder, runner.runner_temp)
    if settings.cache_dir:
        workspace.will_make(settings.cache_dir)
    if isinstance(event, PullEvent) and inputs.pull_request:
        given, own = _number(inputs.pull_request), event.pull.number
        if given != own:
            raise MustkeepError(f"pull-request: is {given}, but this job is the check of {own}")
    root = workspace.repository_root()
    folder = "/".join(workspace.folder.relative_to(root).parts)
    with (
        tempfile.TemporaryDirectory(prefix="mustkeep-", ignore_cleanup_errors=True) as scratch,
        time_limit(settings.timeout),
    ):
        store = Store.create(Path(scratch), root, runner, inputs.token)
        if isinstance(event, Push | Snapshot) and event.default_branch is None:
            event = replace(event, default_branch=store.default_branch())
        commits = find_commits(store, event, runner.sha)
        if commits is None:
            return Result(Report(warnings=["This push deletes its branch."]), event)
        store.track_checkout(commits.head)
        comparison = CommitPair(store, settings, folder, commits.base, commits.head)
        if folder and not comparison.has_folder():
            raise MustkeepError(f"working-directory: no folder '{folder}' at base or at head")
        annotated = event.head if isinstance(event, PullEvent) else commits.head
        try:
            report = _report(context, event, comparison)
        except InputError as error:
            raise InputError(in_head(store, commits.head, annotated, error.problems)) from None
        packed, news, grant = "", True, None
        if not inputs.is_shard:
            report = report.with_warnings(*commits.warnings)
            if isinstance(event, PullEvent):
                report, packed, news = _for_pull_request(context, event, comparison, report)
            label = AcceptLabel(context.github, inputs.poster, comparison)
            report, grant = label.apply(report, event)
        report = context.job.hidden(report)
        annotations = in_head(store, commits.head, annotated, annotations_of(report))
        return Result(report, event, annotations, grant, packed, news)


def _number(text: str) -> int:
    digits = text.removeprefix("#")
    if not digits.isdecimal() or not int(digits):
        raise MustkeepError(f"pull-request: must be a pull request's number, not '{text}'")
    return int(digits)


def _report(context: JobContext, event: Event, comparison: CommitPair) -> Report:
    def result(mode: Mode = "compare", history: "AllSeries | None" = None) -> Report:
        if context.inputs.merge:
            return merge_shards(context.inputs.merge, context.workspace.folder, comparison)
        is_fork = isinstance(event, PullEvent) and not event.pull.is_from(context.runner.repository)
        if is_fork and (refusal := forks.refuse_command(comparison)):
            return refusal
        progress = Progress(context.job.log)
        return evaluate(comparison.settings, comparison.revisions, progress, mode, history)

    if context.inputs.history:
        from grader.action.history import with_history

        return with_history(result, context, event, comparison)
    return result()


def _for_pull_request(
    context: JobContext, event: PullEvent, comparison: CommitPair, report: Report
) -> tuple[Report, str, bool]:
    """Gives the report, its packed form if a fork's job may adopt it, and whether it is news."""
    packed = ""
    if report.reproduce:  # nobody's clone has the test merge, or a fork's commit
        fetched = f"git fetch origin {comparison.head}\n{report.reproduce}"
        report = report.model_copy(update={"reproduce": fetched})
    evaluated = report.verdict in ("pass", "fail") and not (report.missing_key or report.estimate)
    if evaluated and event.merge is None:  # not the pull request's own job, which may lack a key
        packed = pack(context.job.hidden(report))
    elif report.missing_key and not report.regressions and not event.manual:
        report = forks.adopt(context.github, context.inputs.poster, event.pull, report)
    workflows = comparison.workflow_changes()
    news = context.runner.workflow_file in workflows or _has_news(report)
    report = report.model_copy(update={"changes": [*report.changes, *workflows.values()]})
    return report, packed, news


def _has_news(report: Report) -> bool:
    """Tells whether a run is worth a comment: it tested something, or should have."""
    return bool(
        report.verdict != "skipped"
        or report.missing_key
        or untested.finding(report)
        or own_changes(report)
        or any(suite.state == "deleted" or untested_edits(suite) for suite in report.suites)
    )
