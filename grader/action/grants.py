"""Finds who gave a pull request the accept label, and for which of its commits.

GitHub records when a label was given but not what the pull request held then. That is taken only
from what its author cannot write: events, mustkeep's own comment and GitHub's clock. A commit's
date is whatever its author says, so it is never used.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from grader.action.events import PullEvent
from grader.action.publish.comment import Posted, Thread
from grader.action.publish.github import GitHub, GitHubError
from grader.action.publish.poster import Poster
from grader.action.publish.resources import IssueEvent, PullRequest
from grader.action.publish.stamp import Grant

LABEL = "mustkeep:accept"


@dataclass
class Grants:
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
            if run.head_repository.full_name
            and run.head_repository.full_name == self.pull.head.repo.full_name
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
