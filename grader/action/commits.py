"""Fetches the two commits that an event asks to compare.

Fetching into the checkout itself would make a full clone shallow and leave files that belong to
root, which break the next job on a self-hosted runner.
"""

import base64
import difflib
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from grader.action.events import Event, PullEvent, Push, Queue, Runner, Snapshot
from grader.action.job import Annotation
from grader.core.errors import MustkeepError, Problem
from grader.core.results import ChangeAction, SuiteChange
from grader.core.settings import Settings
from grader.plan.plan import Plan
from grader.revisions.git import Git, GitError
from grader.revisions.pair import Revisions, of_commits
from grader.run import plan_run

_WHOLE_HISTORY = 2**31 - 1  # git's own way to say "no limit"
_SHA256_DIGITS = 64
_DEPTHS = (32, 512, _WHOLE_HISTORY)
_SETTINGS = (
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("http.lowSpeedLimit", "1"),  # so that a stalled fetch ends
    ("http.lowSpeedTime", "120"),
    ("user.name", "mustkeep"),
    ("user.email", "mustkeep@users.noreply.invalid"),
)


class Store(Git):
    """A bare repository that borrows the checkout's objects, and fetches those it lacks."""

    git_dir: Path
    checked_out: str | None = None  # the checkout's commit

    @classmethod
    def create(cls, folder: Path, root: Path, runner: Runner, token: str) -> "Store":
        """Sets up an empty folder to borrow from the checkout at `root`, if there is one."""
        checkout = Git(root, git_dir=root / ".git")
        origin = "remote.origin.url", _origin(checkout, runner)
        credentials = _credentials(checkout, runner.server_url, token)
        store = cls(root, (*_SETTINGS, origin, *credentials), folder)
        store.checked_out = checkout.commit("HEAD")
        hashing = (
            "sha256" if len(runner.sha or store.checked_out or "") == _SHA256_DIGITS else "sha1"
        )
        store.run("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
        # A partial clone has commits without their files, so nothing in it can be relied on.
        if store.checked_out and not checkout.ask("config", "--get-regexp", r"\.promisor$"):
            found = checkout.text("rev-parse", "--git-path", "objects", "--git-path", "shallow")
            objects, shallow = (root / line for line in found.splitlines())
            (folder / "objects/info/alternates").write_text(f"{objects}\n")
            if shallow.exists():
                shutil.copyfile(shallow, folder / "shallow")
        return store

    def track_checkout(self, head: str) -> None:
        """Fills the index, by which the cache tells that a commit put files into its folder."""
        self.run("read-tree", (self.checked_out and self.find_commit(self.checked_out)) or head)

    def require(self, sha: str) -> str:
        """Returns the commit, after fetching it if it is not here."""
        if (commit := self.commit(sha)) is None:
            self._fetch(1, sha)
        return commit or self.text("rev-parse", "--verify", f"{sha}^{{commit}}")

    def find_commit(self, sha: str) -> str | None:
        """Returns the commit, or None if it is gone or cannot be fetched."""
        with suppress(GitError):
            return self.require(sha)
        return None

    def tip(self, ref: str) -> str | None:
        """Asks origin which commit a ref points to, and fetches it."""
        listed = self.ask("ls-remote", "origin", ref) or ""
        tips = dict(line.split("\t")[::-1] for line in listed.splitlines())
        return self.find_commit(tips[ref]) if ref in tips else None

    def default_branch(self) -> str | None:
        listed = self.ask("ls-remote", "--symref", "origin", "HEAD") or ""
        named = re.match(r"ref: refs/heads/(\S+)", listed)
        return named[1] if named else None

    def parents(self, commit: str) -> list[str]:
        """Reads the commit itself, as git otherwise says that a shallow one has no parents."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def merge_base(self, first: str, second: str) -> str | None:
        """Fetches history until the two meet. None if they never do."""
        for depth in _DEPTHS:
            if base := self.ask("merge-base", first, second):
                return base
            if not (self.git_dir / "shallow").exists():
                return None
            self._fetch(depth, first, second)
        return self.ask("merge-base", first, second)

    def merge(self, into: str, commit: str) -> str | None:
        """Merges two commits whose history is here, or returns None if they conflict."""
        tree = self.ask("merge-tree", "--write-tree", into, commit)
        return tree and self.text("commit-tree", "-p", into, "-p", commit, "-m", "Merge", tree)

    def _fetch(self, depth: int, *commits: str) -> None:
        command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", f"--depth={depth}")
        try:  # twice, as a dropped connection should not fail the check
            if self.ask(*command, "origin", *commits) is None:
                self.run(*command, "origin", *commits)
        except GitError as error:
            cause = f"`github-token` needs `contents: read` ({error})"
            raise GitError(f"commit {commits[0][:7]} cannot be fetched; {cause}") from None


def _origin(checkout: Git, runner: Runner) -> str:
    """Returns this repository's URL, even where actions/checkout took a fork or used SSH."""
    url = checkout.ask("remote", "get-url", "origin")
    server = re.escape(runner.server_url)
    host = re.escape(urlsplit(runner.server_url).hostname or "")
    if url is None or re.fullmatch(rf"{server}/[^/]+/[^/]+(?<!\.git)|[\w-]+@{host}:.*", url):
        return f"{runner.server_url}/{runner.repository}"
    return url if ":" in url else str(checkout.root / url)


def _credentials(checkout: Git, server_url: str, token: str) -> list[tuple[str, str]]:
    """Returns the checkout's stored headers, with the token in place of GitHub's own."""
    stored = checkout.ask("config", "--get-regexp", r"^http\..*extraheader$") or ""
    headers = [line.partition(" ")[::2] for line in stored.splitlines()]
    if token:
        key = f"http.{server_url}/.extraheader"
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # The empty value clears a stored header; GitHub refuses a request with two.
        headers += [(key, ""), (key, f"AUTHORIZATION: basic {basic}")]
    return headers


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
    """Gives GitHub's test merge and its first parent, which differ by the pull request alone.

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
    """Compares with the target branch, as a green entry can merge the red ones ahead of it."""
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


UNGUARDED = ""  # among the ids of suites, the edits that none of them reads or tests
_ACTIONS: dict[str, ChangeAction] = {"A": "added", "D": "removed"}


@dataclass(frozen=True)
class CommitPair:
    """The base and head that a job compares, with its settings."""

    store: Store
    settings: Settings
    folder: str
    base: str | None
    head: str

    @cached_property
    def revisions(self) -> Revisions:
        return of_commits(self.store, self.base, self.head, self.folder)

    def has_folder(self) -> bool:
        revisions = self.revisions
        return any(tree and tree.glob(self.folder) for tree in (revisions.head, revisions.base))

    def plan(self) -> Plan:
        """Gives a plan that is only looked at, and so needs no leave to run commands."""
        return plan_run(self.settings.model_copy(update={"allow_commands": True}), self.revisions)

    def suites_changed_since(self, commit: str) -> set[str]:
        # A target's suite may count as changed always, so ask first whether anything differs.
        if not self.store.run("diff-tree", commit, self.head):
            return set()
        plan = replace(self, base=commit).plan()
        changed = {suite.id for suite in plan.running}
        return changed | {UNGUARDED} if plan.unguarded.blocks or plan.untested.blocks else changed

    def commits(self, most: int) -> list[tuple[str, str]]:
        """Lists the commits from head back to base, each with its subject."""
        assert self.base
        self.store.merge_base(self.base, self.head)  # fetches what lies between
        span = f"{self.base}..{self.head}"
        log = self.store.fields("log", "-z", "--first-parent", f"-{most}", "--format=%H %s", span)
        return [line.partition(" ")[::2] for line in log]

    def workflow_changes(self) -> dict[str, SuiteChange]:
        """Lists edited workflows by path. They hold the inputs, so an edit can weaken the test."""
        assert self.base
        listing = ("diff-tree", "-r", "-z", "--name-status", self.base, self.head)
        fields = self.store.fields(*listing, "--", ".github/workflows")
        changes = {}
        for status, path in zip(fields[::2], fields[1::2], strict=True):
            action = _ACTIONS.get(status, "changed")
            name = path.encode(errors="replace").decode()
            message = f"The workflow `{name}` was {action}, which can change how this check runs."
            changes[path] = SuiteChange(subject="workflow", action=action, message=message)
        return changes


_Placed = TypeVar("_Placed", Annotation, Problem)


def in_head(store: Store, merge: str, head: str, placed: Sequence[_Placed]) -> list[_Placed]:
    """Moves places from the test merge's lines to head's, where head has their file."""
    if merge == head or not any(item.line for item in placed) or not store.find_commit(head):
        return list(placed)
    renames = store.renames(head, merge)

    @cache
    def edits(path: str) -> Sequence[tuple[str, int, int, int, int]]:
        with suppress(GitError):
            names = f"{merge}:{path}", f"{head}:{renames.get(path, path)}"
            old, new = (store.run("cat-file", "blob", name).split(b"\n") for name in names)
            return difflib.SequenceMatcher(None, old, new).get_opcodes()
        return ()

    def moved(item: _Placed) -> _Placed:
        path, line = item.path or "", item.line or 0
        for tag, first, last, start, end in edits(path) if line else ():
            if first < line <= last:  # one that head lacks goes to the place of its edit
                line = start + line - first if tag == "equal" else min(start + 1, end) or 1
                return replace(item, path=renames.get(path, path), line=line)
        return item

    return list(map(moved, placed))
