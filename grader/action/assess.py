"""From an event to its result: find the commits, evaluate them, and weigh forks and the label."""

import tempfile
from dataclasses import replace
from pathlib import Path

from grader.action import forks
from grader.action.acceptance import AcceptLabel
from grader.action.commits import find_commits
from grader.action.comparison import Comparison
from grader.action.context import Context, Result
from grader.action.events import Event, PullEvent, Push, Snapshot, interpret, read_payload
from grader.action.head_lines import in_head
from grader.action.merging import merge_shards
from grader.action.publish.annotations import annotations_of
from grader.action.publish.github import GitHubError
from grader.action.publish.stamp import pack
from grader.action.store import Store
from grader.core import paths
from grader.core.errors import InputError, MustkeepError
from grader.core.progress import Progress
from grader.core.results import Report
from grader.models.meter import time_limit
from grader.report.selection import untested_edits
from grader.run import evaluate


def read_event(context: Context) -> Event:
    payload = read_payload(context.runner.event_file)
    # A workflow that does not hand its input on would test the branch, and look as if it passed.
    named = context.inputs.pull_request or str(payload.inputs.get("pull-request") or "").strip()
    if named and not payload.pull_request:
        number = _number(named)
        try:
            return PullEvent(context.github.pull_request(number), manual=True)
        except GitHubError as error:
            raise MustkeepError(f"pull-request: {number} cannot be read: {error}") from None
    return interpret(context.runner, payload)


def assess(context: Context, event: Event) -> Result:
    runner, inputs, workspace = context.runner, context.inputs, context.workspace
    workspace.check(inputs.report_files)
    settings = inputs.settings(workspace.folder, runner.temp)
    if settings.cache_dir:
        workspace.will_make(settings.cache_dir)
    _check_number(context, event)
    root = workspace.repository_root()
    folder = paths.join("", workspace.folder.relative_to(root).as_posix())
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
        comparison = Comparison(store, settings, folder, commits.base, commits.head)
        if folder and not comparison.has_folder():
            raise MustkeepError(f"working-directory: no folder '{folder}' at base or at head")
        annotated = event.head if isinstance(event, PullEvent) else commits.head
        try:
            report = _report(context, event, comparison)
        except InputError as error:
            raise InputError(in_head(store, commits.head, annotated, error.problems)) from None
        marks = annotations_of(report)
        moved = zip(marks, in_head(store, commits.head, annotated, marks), strict=True)
        places = {(old.path, old.line): (new.path, new.line) for old, new in moved}
        if inputs.is_shard:
            return Result(report, event, places=places)
        report = report.with_warnings(*filter(None, [commits.warning]))
        result = Result(report, event)
        if isinstance(event, PullEvent):
            result = _for_pull_request(context, event, comparison, report)
        acceptance = AcceptLabel(context.github, inputs.poster, comparison)
        report, grant = acceptance.apply(result.report, event)
        return replace(result, report=report, grant=grant, places=places)


def _number(text: str) -> int:
    digits = text.removeprefix("#")
    if not digits.isdecimal() or not int(digits):
        raise MustkeepError(f"pull-request: must be a pull request's number, not '{text}'")
    return int(digits)


def _check_number(context: Context, event: Event) -> None:
    if isinstance(event, PullEvent) and context.inputs.pull_request:
        given, own = _number(context.inputs.pull_request), event.pull.number
        if given != own:
            raise MustkeepError(f"pull-request: is {given}, but this job is the check of {own}")


def _report(context: Context, event: Event, comparison: Comparison) -> Report:
    history = None
    if context.inputs.history:
        from grader.action.history import BranchHistory

        history = BranchHistory(context, event, comparison)
    from_fork = isinstance(event, PullEvent) and not event.pull.is_from(context.runner.repository)
    if context.inputs.merge:
        report = merge_shards(context.inputs.merge, context.workspace.folder, comparison)
    elif from_fork and (refusal := forks.refuse_command(comparison)):
        report = refusal
    else:
        progress = Progress(context.job.log)
        try:
            report = evaluate(
                comparison.settings,
                comparison.revisions,
                progress,
                mode="drift" if history and history.drift else "compare",
                history=history.read() if history else None,
            )
        finally:
            progress.close()
    return history.record(report) if history else report


def _for_pull_request(
    context: Context, event: PullEvent, comparison: Comparison, report: Report
) -> Result:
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
    news = context.runner.workflow in workflows or _has_news(report)
    report = report.model_copy(update={"changes": [*report.changes, *workflows.values()]})
    return Result(report, event, packed=packed, news=news)


def _has_news(report: Report) -> bool:
    """A run that tested nothing stays quiet, unless the pull request changes the test itself."""
    if report.verdict != "skipped" or report.missing_key or report.changes:
        return True
    if report.unguarded or report.unsearched or report.untested_configs:
        return True
    return any(
        suite.changes
        or suite.state == "deleted"
        or untested_edits(suite)
        or suite.untested_settings
        for suite in report.suites
    )
