"""Sends a result to everyone who waits for it. Nothing here can change the verdict."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grader.action.context import Context, Result
from grader.action.events import Event, PullEvent, Snapshot
from grader.action.publish.annotations import Annotation, annotations_of
from grader.action.publish.check import MAX_TITLE, Check, recorded_stamps
from grader.action.publish.comment import COMMENT_LIMIT, Posted, Thread
from grader.action.publish.github import GitHubError
from grader.action.publish.job import SUMMARY_LIMIT
from grader.action.publish.stamp import Stamp
from grader.core.errors import MustkeepError
from grader.report.sentences.headline import headline
from grader.report.views import gfm
from grader.report.views.markdown import render_markdown
from grader.report.views.terminal import render_terminal


class Delivery:
    def __init__(self, context: Context, result: Result) -> None:
        self._context = context
        self._job = context.job
        self._result = result
        self._report = context.job.hidden(result.report)
        problems = [replace(each, message=self._job.hide(each.message)) for each in result.problems]
        self._annotations = list(map(self._in_head, annotations_of(self._report, problems)))

    def _in_head(self, annotation: Annotation) -> Annotation:
        place = annotation.path, annotation.line
        path, line = self._result.places.get(place, place)
        return replace(annotation, path=path, line=line)

    def to_job(self) -> None:
        report = self._report
        summary = render_markdown(report, limit=SUMMARY_LIMIT)
        self._job.say(render_terminal(report, colour=False))
        for annotation in self._annotations:
            self._job.annotate(annotation)
        outputs = {"verdict": report.verdict, "regressions": report.regressions}
        self._job.set_outputs(outputs | {"report": self._write_files()})
        self._job.summarise(summary)

    def to_github(self) -> None:
        event = self._result.event
        if event is None or self._context.inputs.is_shard:
            return
        if isinstance(event, PullEvent):
            self._comment(event)
        if commit := self._context.runner.sha if isinstance(event, Snapshot) else event.head:
            self._check(event, commit)

    def _write_files(self) -> str:
        """Returns the JSON report's path from the workspace, which is the same on the host."""
        workspace = self._context.workspace
        written: dict[str, Path] = {}
        for name, path in self._context.inputs.report_files.items():
            try:
                written[name] = workspace.write(self._report, name, path)
            except MustkeepError as error:
                # A run that stopped on its inputs has checked these paths, and said so.
                if self._report.suites or not self._report.errors:
                    self._job.warn(str(error))
        file = written.get("json")
        try:
            if file is None or not file.is_relative_to(workspace.root):
                file = workspace.write_unnamed(self._report)
        except (OSError, MustkeepError) as error:
            self._job.warn(f"The JSON report could not be written to the workspace: {error}")
            return str(file or "")
        return file.relative_to(workspace.root).as_posix()

    def _comment(self, event: PullEvent) -> None:
        context, pull = self._context, event.pull
        thread = Thread(context.github, pull.number, context.inputs.poster, self._may_take)
        try:
            thread.update(lambda posted: self._comment_text(event, posted))
        except GitHubError as error:
            rest = "The step summary has the report."
            read_only = pull.is_from_dependabot or not pull.is_from(context.runner.repository)
            if error.refused and read_only and not event.manual:
                self._job.say(f"No comment: this pull request's token may not write. {rest}")
            else:
                advice = " It needs `pull-requests: write`." if error.refused else ""
                self._job.warn(f"The comment could not be posted: {error}.{advice} {rest}")

    def _may_take(self, stamp: Stamp | None) -> bool:
        """Tells whether the only comment is this step's, from before its inputs changed."""
        context, poster = self._context, self._context.inputs.poster
        if stamp is None or stamp.leg is None:
            return self._result.news or not poster.in_matrix
        if poster.in_matrix or stamp.run == context.runner.run:
            return False
        with suppress(GitHubError):
            stamps = recorded_stamps(context.github, "", stamp.head)
            if beside := {each.leg for each in stamps if each.run == stamp.run}:
                return poster.leg not in beside
        return self._result.news

    def _comment_text(self, event: PullEvent, posted: Posted | None) -> str | None:
        if posted is None and not self._result.news:
            return None
        earlier = posted.stamp if posted else None
        if self._is_superseded(event, earlier):
            self._job.say("The comment is left to a newer run of this pull request.")
            return None
        grant = self._result.grant or (earlier.grant if earlier else None)
        run, leg = self._context.runner.run, self._context.inputs.poster.leg
        return self._text(Stamp(head=event.head, run=run, leg=leg, grant=grant))

    def _is_superseded(self, event: PullEvent, earlier: Stamp | None) -> bool:
        runner, head = self._context.runner, event.head
        later = earlier if earlier and earlier.run > runner.run else None
        with suppress(GitHubError):
            if self._context.github.pull_request(event.pull.number).head.sha != head:
                return True
            # A re-run of the current commit was asked for just now, whatever its id.
            return later is not None and later.head == head and runner.attempt == 1
        return later is not None

    def _check(self, event: Event, commit: str) -> None:
        context = self._context
        # The job's own annotations are on the pull request already, unless it ran elsewhere.
        elsewhere = isinstance(event, PullEvent) and event.manual
        pull = event.pull.number if isinstance(event, PullEvent) else None
        poster, url = context.inputs.poster, context.runner.run_url
        stamp = Stamp(
            pull=pull,
            head=commit,
            run=context.runner.run,
            leg=poster.leg,
            verdict=self._report.verdict,
            title=headline(self._report)[:MAX_TITLE],
            packed=self._result.packed,
        )
        annotations = self._annotations if elsewhere else []
        try:
            Check(context.github, poster, stamp, self._text(stamp), annotations, url).post()
        except GitHubError as error:
            if not error.refused:
                self._job.warn(f"The check run could not be added: {error}.")
            elif stamp.packed and elsewhere:
                self._job.warn("Without `checks: write`, the pull request's job cannot adopt this.")
            else:
                self._job.say("No check run was added: that needs `checks: write`.")

    def _text(self, stamp: Stamp) -> str:
        runner = self._context.runner
        header = stamp.header(self._context.inputs.poster.comment_id)
        run = f"[This run]({runner.run_url})" if runner.run_url else "This run"
        run += f" of {gfm.code(stamp.leg)}" if stamp.leg else ""
        origin = f"{run} is for commit `{stamp.head[:7]}`."
        room = COMMENT_LIMIT - len(header.encode())
        return header + render_markdown(
            self._report, limit=room, rest_url=runner.run_url, origin=origin
        )
