"""From an event to its result: evaluates or merges, and weighs forks and the label."""

import glob
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.action.acceptance import AcceptLabel
from grader.action.commits import CommitPair, Store, find_commits, in_head
from grader.action.context import JobContext, Result
from grader.action.events import Event, PullEvent, Push, Snapshot, interpret, read_payload
from grader.action.github import GitHub, GitHubError, PullRequest
from grader.action.job import annotations_of
from grader.action.publish import Poster, pack, recorded_stamps, unpack
from grader.core.errors import InputError, MustkeepError
from grader.core.progress import Progress
from grader.core.results import Report
from grader.models.meter import time_limit
from grader.plan.rules import Mode
from grader.report import sentences
from grader.run import evaluate, report_of

if TYPE_CHECKING:
    from grader.history.records import AllSeries


_REFUSED = (
    "{key} is refused for a fork's code, so nothing was evaluated. Once you have read "
    "that code, push it to a branch of this repository and open a pull request from there."
)


def refuse_command(comparison: CommitPair) -> Report | None:
    """Gives the report that refuses a fork's command, unless none would run, as for a README."""
    settings = comparison.settings
    if not (settings.target_command or settings.allow_commands):
        return None  # planning refuses any command of the config
    plan = comparison.plan()
    if not any(suite.runs_code for suite in plan.suites):
        return None
    refused = _REFUSED.format(key="target-command" if settings.target_command else "`command`")
    return report_of(plan, settings, comparison.revisions, stopped=MustkeepError(refused))


def adopt(github: GitHub, poster: Poster, pull: PullRequest, own: Report) -> Report:
    """Gives the report that a maintainer's run left for this commit, or else `own` with advice.

    It is never taken from a comment: some workflows post text from a fork under the same name.
    """
    advice = _advice(pull, github.repository)
    try:
        stamps = recorded_stamps(github, poster.comment_id, pull.head.sha)
    except GitHubError as error:
        stamps = []
        if advice:
            needs = " That needs `checks: write` in the workflow." if error.refused else ""
            advice += f" Such a run's result could not be looked for: {error}.{needs}"
    if poster.in_matrix or len({stamp.leg for stamp in stamps}) > 1:
        stamps = [stamp for stamp in stamps if stamp.leg == poster.leg]
    for stamp in stamps:
        same = (stamp.pull, stamp.head) == (pull.number, pull.head.sha)
        if same and (report := unpack(stamp.packed)):
            run = f"run {stamp.run}" if stamp.run else "a maintainer's run"
            return report.replace(fingerprint=own.fingerprint).with_warnings(
                f"This job has no key. It adopted the result of {run} for the same commit."
            )
    return own.with_warnings(advice, first=True) if advice else own


def _advice(pull: PullRequest, repository: str) -> str | None:
    """Says what to do about a missing key, where GitHub withholds it."""
    if not pull.is_from(repository):
        cause = "GitHub gives a fork's pull request no secrets"
    elif pull.is_from_dependabot:
        cause = "GitHub gives Dependabot's pull requests only the Dependabot secrets"
    else:
        return None
    return (
        f"{cause}. To evaluate this one, a maintainer runs the workflow by hand "
        f"(`workflow_dispatch`) with `pull-request: {pull.number}`, and then re-runs this job."
    )


def merge_shards(patterns: str, folder: Path, comparison: CommitPair) -> Report:
    """Merges the reports that `patterns` names, with one glob on each line, from `folder`."""
    # This imports the gate, which would slow down every run that has nothing to test.
    from grader.report.shards import merge_reports

    names = {
        name
        for pattern in filter(None, map(str.strip, patterns.splitlines()))
        for name in glob.glob(pattern, root_dir=folder, recursive=True)
    }
    files = sorted(folder / name for name in names if (folder / name).is_file())
    if not files:
        raise MustkeepError(f"merge: no file matches '{patterns}'; did the shards upload any?")
    root, head = comparison.store.root, comparison.revisions.head
    for file in files:  # a pull request must not supply its own results
        if file.is_relative_to(root) and head.is_file(path := file.relative_to(root).as_posix()):
            raise MustkeepError(f"merge: {path} is a committed file, not a shard's report")
    report = merge_reports(files)
    if report.head != comparison.head:
        raise MustkeepError(
            f"merge: the shards tested {(report.head or 'a work tree')[:12]}, "
            f"but this job is for {comparison.head[:12]}; run all jobs again"
        )
    return report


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
        if is_fork and (refusal := refuse_command(comparison)):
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
        report = report.replace(reproduce=f"git fetch origin {comparison.head}\n{report.reproduce}")
    evaluated = report.verdict in ("pass", "fail") and not (report.missing_key or report.estimate)
    if evaluated and event.merge is None:  # not the pull request's own job, which may lack a key
        packed = pack(context.job.hidden(report))
    elif report.missing_key and not report.regressions and not event.manual:
        report = adopt(context.github, context.inputs.poster, event.pull, report)
    workflows = comparison.workflow_changes()
    news = context.runner.workflow_file in workflows or _has_news(report)
    return report.replace(changes=[*report.changes, *workflows.values()]), packed, news


def _has_news(report: Report) -> bool:
    """Tells whether a run is worth a comment: it tested something, or should have."""
    return bool(
        report.verdict != "skipped"
        or report.missing_key
        or sentences.finding(report)
        or report.changes
        or any(suite.changes or suite.state == "deleted" for suite in report.suites)
    )
