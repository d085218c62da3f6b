"""One run of the Action. However it ends, it ends in a report that is published."""

import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.action.assess import assess, read_event
from grader.action.context import JobContext, Result
from grader.action.events import Event, PullEvent, Snapshot
from grader.action.github import GitHubError
from grader.action.job import SUMMARY_LIMIT, annotations_of
from grader.action.publish import (
    COMMENT_LIMIT,
    MAX_TITLE,
    Posted,
    Stamp,
    Thread,
    post_check,
    recorded_stamps,
)
from grader.action.suggestions import suggest
from grader.core.errors import InputError, MustkeepError
from grader.core.results import Report
from grader.core.text import printable
from grader.report import gfm
from grader.report.markdown import render_markdown
from grader.report.rows import code_name
from grader.report.sentences import headline
from grader.report.terminal import render_terminal


def to_job(context: JobContext, result: Result) -> None:
    """Writes the log, the annotations, the files, the outputs and the step summary."""
    job, report = context.job, result.report
    summary = render_markdown(report, limit=SUMMARY_LIMIT)
    job.say(render_terminal(report, colour=False))
    for annotation in result.annotations:
        job.annotate(annotation)
    file = _write_files(context, report)
    job.set_outputs({"verdict": report.verdict, "regressions": report.regressions, "report": file})
    job.summarise(summary)


def to_github(context: JobContext, result: Result) -> None:
    """Posts the comment and the check run."""
    event = result.event
    if event is None or context.inputs.is_shard:
        return
    if head := context.runner.sha if isinstance(event, Snapshot) else event.head:
        stamp = Stamp(head=head, run=context.runner.run_id, leg=context.inputs.poster.leg)
        pull = event if isinstance(event, PullEvent) else None
        if pull:
            _comment(context, result, pull, stamp)
        _check(context, result, pull, stamp)


def _write_files(context: JobContext, report: Report) -> str:
    """Returns the JSON report's path from the workspace, which is the same on the host."""
    workspace = context.workspace
    written: dict[str, Path] = {}
    for name, path in context.inputs.report_files.items():
        with suppress(MustkeepError):  # a place that is refused is the run's own error
            try:
                written[name] = workspace.write(report, name, path)
            except InputError as error:
                context.job.warn(str(error))
    file = written.get("json")
    try:
        if file is None or not file.is_relative_to(workspace.root):
            file = workspace.write_unnamed(report)
    except (OSError, MustkeepError) as error:
        context.job.warn(f"The JSON report could not be written to the workspace: {error}")
        return str(file or "")
    return file.relative_to(workspace.root).as_posix()


def _comment(context: JobContext, result: Result, event: PullEvent, own: Stamp) -> None:
    github, poster, pull = context.github, context.inputs.poster, event.pull

    def may_take(stamp: Stamp | None) -> bool:
        """Tells whether the only comment is this step's, from before its inputs changed."""
        if stamp is None or stamp.leg is None:
            return result.news or not poster.in_matrix
        if poster.in_matrix or stamp.head == own.head:  # only a push can change the inputs
            return False
        with suppress(GitHubError):
            stamps = recorded_stamps(github, "", stamp.head)
            if beside := {other.leg for other in stamps if other.run == stamp.run}:
                return own.leg not in beside
        return result.news

    def is_superseded(earlier: Stamp) -> bool:
        with suppress(GitHubError):
            if github.pull_request(pull.number).head.sha != own.head:
                return True
            # A re-run of the current commit was asked for just now, whatever its id.
            if earlier.head != own.head or context.runner.run_attempt > 1:
                return False
        return earlier.run > own.run

    def rewrite(posted: Posted | None) -> str | None:
        if posted is None and not result.news:
            return None
        earlier = (posted and posted.stamp) or own
        if is_superseded(earlier):
            context.job.say("The comment is left to a newer run of this pull request.")
            return None
        fields = {"grant": result.grant or earlier.grant, "verdict": result.report.verdict}
        written.append(_text(context, result, own.model_copy(update=fields)))
        return written[-1]

    thread, written = Thread(github, pull.number, poster, may_take), list[str]()
    try:
        thread.update(rewrite)
        with suppress(GitHubError):  # the comment has each patch too
            if written:
                suggest(github, pull.number, own.head, poster, result.report)
        with suppress(GitHubError):
            thread.mark_outdated(own.head)
    except GitHubError as error:
        rest = "The step summary has the report."
        read_only = pull.is_from_dependabot or not pull.is_from(github.repository)
        if error.refused and read_only and not event.manual:
            context.job.say(f"No comment: this pull request's token may not write. {rest}")
        else:
            advice = " It needs `pull-requests: write`." if error.refused else ""
            context.job.warn(f"The comment could not be posted: {error}.{advice} {rest}")


def _check(context: JobContext, result: Result, event: PullEvent | None, own: Stamp) -> None:
    fields = {
        "pull": event and event.pull.number,
        "verdict": result.report.verdict,
        "title": headline(result.report)[:MAX_TITLE],
        "packed": result.packed,
    }
    stamp, job = own.model_copy(update=fields), context.job
    # The job's own annotations are on the pull request already, unless it ran elsewhere.
    elsewhere = event and event.manual
    annotations = result.annotations if elsewhere else []
    text, url = _text(context, result, stamp), context.runner.run_url
    try:
        post_check(context.github, context.inputs.poster, stamp, text, annotations, url)
    except GitHubError as error:
        if not error.refused:
            job.warn(f"The check run could not be added: {error}.")
        elif stamp.packed and elsewhere:
            job.warn("Without `checks: write`, the pull request's job cannot adopt this.")
        else:
            job.say("No check run was added: that needs `checks: write`.")


def _text(context: JobContext, result: Result, stamp: Stamp) -> str:
    header, url = stamp.header(context.inputs.poster.comment_id), context.runner.run_url
    run = f"[This run]({url})" if url else "This run"
    if stamp.leg:
        run += f" of {gfm.prose(code_name(stamp.leg))}"
    origin = f"{run} is for commit `{stamp.head[:7]}`."
    room = COMMENT_LIMIT - len(header.encode())
    return header + render_markdown(result.report, limit=room, rest_url=url, origin=origin)


def run(context: JobContext) -> int:
    """Returns the exit code, which is the check."""
    event = None
    try:
        event = read_event(context)
        result = assess(context, event)
        to_job(context, result)
    except (Exception, KeyboardInterrupt) as error:
        result = _could_not_tell(context, event, error)
        to_job(context, result)
    finally:
        context.workspace.hand_over()
    try:
        to_github(context, result)
    except Exception:  # the verdict is out, and stands
        context.job.say(traceback.format_exc())
        context.job.warn("The comment or the check run could not be published.")
    return result.report.exit_code


def _could_not_tell(context: JobContext, event: Event | None, error: BaseException) -> Result:
    problems = list(error.problems) if isinstance(error, InputError) else []
    cancelled = isinstance(error, KeyboardInterrupt)
    if isinstance(error, MustkeepError):
        errors = list(map(str, problems)) or [str(error)]
    elif cancelled:
        errors = ["The run was cancelled before it had a result."]
    else:
        context.job.say(traceback.format_exc())
        errors = [f"mustkeep crashed ({type(error).__name__}: {error}). The job's log says where."]
    head = event.head if isinstance(event, PullEvent) else context.runner.sha
    report = Report(verdict="error", head=head or None, errors=[*map(printable, errors)])
    report = context.job.hidden(report)
    problems = [replace(problem, message=context.job.hide(problem.message)) for problem in problems]
    return Result(report, event, annotations_of(report, problems), news=not cancelled)
