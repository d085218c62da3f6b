"""Finds the two commits that an event asks to compare."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.action.events import Event, PullEvent, Push, Queue, Snapshot
from grader.action.store import Store
from grader.core.errors import MustkeepError


@dataclass(frozen=True)
class Commits:
    base: str | None
    head: str
    warnings: Sequence[str] = ()


def find_commits(store: Store, event: Event, sha: str) -> Commits | None:
    """Returns None where there is nothing to test. `sha` is the commit that the job runs on."""
    match event:
        case PullEvent():
            return _of_pull_request(store, event)
        case Queue():
            return _of_queue(store, event)
        case Push():
            return _of_push(store, event, store.require(event.head)) if event.head else None
        case Snapshot():
            head = store.require(sha or store.checked_out or "HEAD")
            base = None if event.scheduled else _branch_point(store, event.default_branch, head)
            return Commits(None if base == head else base, head)


def _of_pull_request(store: Store, event: PullEvent) -> Commits:
    """GitHub's test merge against its first parent is exactly the pull request's effect.

    The payload's own base can be hours older, and would blame the author for others' changes.
    """
    pull = event.pull
    if event.merge:
        sha = store.checked_out if event.merge == "HEAD" else event.merge
        merge = sha and store.find_commit(sha)
    else:
        merge = store.tip(f"refs/pull/{pull.number}/merge")
    if merge and (parents := store.parents(merge))[1:] == [pull.head.sha]:
        return Commits(store.require(parents[0]), merge)
    # GitHub has no test merge while the pull request conflicts, or just after a push to it.
    head = store.require(pull.head.sha)
    base = _branch_point(store, pull.base.ref, head)
    if base in (None, head):  # the base branch is gone, or already holds the pull request
        base = pull.base.sha and store.merge_base(store.require(pull.base.sha), head)
    if not base:
        raise MustkeepError(f"pull request {pull.number} shares no commit with '{pull.base.ref}'")
    return Commits(base, head)


def _of_queue(store: Store, queue: Queue) -> Commits:
    """A green entry can merge the red ones ahead of it, so it answers for them too."""
    ahead, head = store.require(queue.base), store.require(queue.head)
    if base := _branch_point(store, queue.target, ahead):
        return Commits(base, head)
    warning = "The queue's target branch cannot be fetched, so the entries ahead were not tested."
    return Commits(ahead, head, [warning])


def _of_push(store: Store, push: Push, head: str) -> Commits:
    if push.before and (before := store.find_commit(push.before)):
        return Commits(before, head)
    base = None if push.on_default_branch else _branch_point(store, push.default_branch, head)
    if not push.before:
        return Commits(base, head)
    instead = f"the base is where it left {push.default_branch}" if base else "there is no base"
    warning = f"The commit before this push, {push.before[:7]}, cannot be fetched, so {instead}."
    return Commits(base, head, [warning])


def _branch_point(store: Store, branch: str | None, head: str) -> str | None:
    tip = store.tip(f"refs/heads/{branch}") if branch else None
    return tip and store.merge_base(tip, head)
