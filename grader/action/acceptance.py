"""Who gave the accept label, and whether it covers what a run tested.

GitHub records when a label was given but not what the pull request held then. That is taken only
from what its author cannot write: events, mustkeep's own comment and GitHub's clock. A commit's
date is whatever its author says, so it is never used.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from grader.action.commits import UNGUARDED, CommitPair
from grader.action.events import Event, PullEvent, Push, Queue
from grader.action.github import GitHub, GitHubError, IssueEvent, PullRequest
from grader.action.publish import Grant, Posted, Poster, Thread
from grader.core.errors import MustkeepError
from grader.core.results import Report
from grader.report.rows import run_suites

LABEL = "mustkeep:accept"


@dataclass
class Grants:
    """The evidence of when one pull request was given the label."""

    github: GitHub
    poster: Poster
    pull: PullRequest  # as it is now
    event: PullEvent | None = None  # as it was when this run began

    def latest(self) -> Grant | None:
        """Finds the label's latest giving, or None if nothing shows what it was given for."""
        event, given = self.event, self._given
        if event and event.gives(LABEL):
            return Grant(by=event.sender, head=event.head, event=given.id if given else None)
        recorded = self._posted.stamp.grant if self._posted and self._posted.stamp else None
        if given is None:
            return recorded
        from_fork = not self.pull.is_from(self.github.repository)
        # Some workflows post a fork's text under our name, so for a fork GitHub's word is first.
        witnessed = self._head_of_runs(given) if from_fork else None
        if not witnessed and recorded and recorded.event == given.id:
            return recorded
        head = witnessed or self._head_since_event(given)
        if not head and not from_fork:
            head = self._head_of_runs(given)
        head = head or self._head_shown(given)
        return Grant(by=given.actor.login, head=head, event=given.id) if head else None

    def _head_since_event(self, given: IssueEvent) -> str | None:
        """Returns the head if the label came after this run's event and it has not moved since."""
        if self.event is None or self.event.pull.labels is None or self.event.pull.has_label(LABEL):
            return None
        forced = any(
            other.event == "head_ref_force_pushed" and other.created_at >= given.created_at
            for other in self._events
        )
        unmoved = self.event.head == self.pull.head.sha and not forced
        return self.pull.head.sha if unmoved else None

    def _head_of_runs(self, given: IssueEvent) -> str | None:
        """Finds the commit of the last workflow run before the label, which works for forks too."""
        try:
            runs = self.github.workflow_runs(self.pull.head.ref, given.created_at)
        except GitHubError:
            return None
        earlier = [
            run
            for run in runs
            if run.event == "pull_request" and run.created_at < given.created_at
            if self.pull.is_from(run.head_repository.full_name)
        ]
        return max(earlier, key=lambda run: run.created_at).head_sha if earlier else None

    def _head_shown(self, given: IssueEvent) -> str | None:
        """Returns the commit that the comment described when the label was given."""
        comment, stamp = self._posted or (None, None)
        if comment and stamp and comment.updated_at and comment.updated_at < given.created_at:
            return stamp.head
        return None

    @cached_property
    def _given(self) -> IssueEvent | None:
        givings = [
            event
            for event in self._events
            if event.event == "labeled" and event.label.name.casefold() == LABEL
        ]
        return max(givings, key=lambda event: (event.created_at, event.id), default=None)

    @cached_property
    def _events(self) -> list[IssueEvent]:
        with suppress(GitHubError):
            return self.github.issue_events(self.pull.number)
        return []

    @cached_property
    def _posted(self) -> Posted | None:
        with suppress(GitHubError):
            return Thread(self.github, self.pull.number, self.poster).find()
        return None


_MAX_COMMITS = 30  # of one push, that are traced to their pull requests
_UNWITNESSED = (
    f"The label `{LABEL}` does not count, as nothing shows which prompts and fixtures it was "
    "given for."
)


@dataclass(frozen=True)
class AcceptLabel:
    """The label's effect on one comparison."""

    github: GitHub
    poster: Poster
    comparison: CommitPair

    def apply(self, report: Report, event: Event) -> tuple[Report, Grant | None]:
        """Gives the report, accepted if the label covers it, and what the comment is to record."""
        if self.comparison.settings.accept:
            report = report.accepted_by(None)
        if report.accepted or report.estimate or self.comparison.base is None:
            return report, None
        if isinstance(event, PullEvent):
            return self._on_pull_request(report, event)
        if isinstance(event, Queue | Push) and report.exit_code:
            return self._on_landing(report, event), None
        return report, None

    def _on_pull_request(self, report: Report, event: PullEvent) -> tuple[Report, Grant | None]:
        # A pass is recorded too: the same edit may yet fail in the merge queue.
        pull, labelled = event.pull, event.gives(LABEL) or event.pull.has_label(LABEL)
        if report.exit_code or labelled:
            with suppress(GitHubError):  # a re-run repeats the old event, with the old labels
                pull = self.github.pull_request(pull.number)
                labelled = labelled if pull.labels is None else pull.has_label(LABEL)
        if not labelled:
            return report, None
        grant = Grants(self.github, self.poster, pull, event).latest()
        if grant and self._still_holds(grant, report, event.head):
            update = {"head": event.head, "fingerprint": report.fingerprint}
            return report.accepted_by(grant.by), grant.model_copy(update=update)
        why = _UNWITNESSED
        if grant:
            why = (
                f"The label `{LABEL}` no longer counts: `{grant.by}` gave it for "
                f"`{grant.head[:7]}`, and the prompts or fixtures have changed since."
            )
        again = f"{why} To accept them as they are now, remove the label and give it again."
        return report.with_warnings(again, first=True) if report.exit_code else report, grant

    def _still_holds(self, grant: Grant, report: Report, head: str) -> bool:
        if grant.head == head:
            return True
        if grant.fingerprint:
            return grant.fingerprint == report.fingerprint
        return self._suites_beyond([grant]) == set()

    def _on_landing(self, report: Report, event: Queue | Push) -> Report:
        """Accepts the report if every red suite is just as the accepted pull requests left it."""
        ran = run_suites(report)
        red = {suite.id for suite in ran if suite.verdict != "pass"} or {suite.id for suite in ran}
        if report.unguarded_blocks or report.untested_blocks:
            red.add(UNGUARDED)
        grants: list[Grant] = []
        doubts: list[str] = []
        seen = set()
        try:
            for pull in self._candidates(event, doubts):
                if pull.number in seen or not pull.has_label(LABEL):
                    continue
                seen.add(pull.number)
                if (grant := Grants(self.github, self.poster, pull).latest()) is None:
                    doubts.append(f"{_UNWITNESSED} Finding that out can need `actions: read`.")
                    continue
                grants.insert(0, grant)
                is_same = report.fingerprint and report.fingerprint == grant.fingerprint
                beyond = set() if is_same else self._suites_beyond(grants)
                if beyond is not None and not beyond & red:
                    logins = dict.fromkeys(given.by for given in grants)
                    return report.accepted_by(", ".join(logins))
                doubts.append(
                    f"The label `{LABEL}` was given for other prompts or fixtures than these."
                )
        except MustkeepError as error:
            doubts.append(_not_looked_for(error))
        return report.with_warnings(*dict.fromkeys(doubts))

    def _suites_beyond(self, grants: Sequence[Grant]) -> set[str] | None:
        """Gives the suites in which head differs from base plus what was accepted, if known."""
        store, base = self.comparison.store, self.comparison.base
        accepted = base
        with suppress(MustkeepError):
            for grant in grants:
                commit = store.require(grant.head)
                if not (base and accepted and store.merge_base(base, commit)):
                    return None
                accepted = store.merge(accepted, commit)
            return self.comparison.suites_changed_since(accepted) if accepted else None
        return None

    def _candidates(self, event: Queue | Push, doubts: list[str]) -> Iterator[PullRequest]:
        """Yields the pull requests between base and head, newest first.

        A number is only a hint: what a pull request covers is decided by its content.
        """
        if isinstance(event, Queue) and (named := re.search(r"/pr-(\d+)-\w+$", event.ref)):
            yield self.github.pull_request(int(named[1]))
        queued = self._queued() if isinstance(event, Queue) else {}
        for commit, subject in self.comparison.commits(_MAX_COMMITS):
            if commit in queued:
                yield self.github.pull_request(queued[commit])
                continue
            # GitHub does not link a queue's commits to pull requests, and links others late.
            try:
                pulls = self.github.pull_requests_with(commit) if isinstance(event, Push) else []
            except GitHubError as error:
                if not error.refused:  # an outage, which each further commit would wait out too
                    raise
                pulls = []
                doubts.append(_not_looked_for(error))
            named = re.search(r"^Merge pull request #(\d+)|\(#(\d+)\)$", subject)
            if named and not pulls:
                with suppress(GitHubError):
                    pull = self.github.pull_request(int(named[1] or named[2]))
                    pulls = [pull] if pull.merged_at or isinstance(event, Queue) else []
            yield from pulls

    def _queued(self) -> dict[str, int]:
        """Gives each queue entry's pull request, which a rebased commit's subject does not name."""
        refs = self.comparison.store.ask("ls-remote", "origin", "refs/heads/gh-readonly-queue/*")
        found = re.findall(r"(?m)^(\w+)\t.*/pr-(\d+)-\w+$", refs or "")
        return {commit: int(number) for commit, number in found}


def _not_looked_for(error: MustkeepError) -> str:
    return f"The label `{LABEL}` could not be looked for: {error}."
