"""A repository on the loopback GitHub, and what people do to it. Each deed returns its event."""

import copy
import itertools
from dataclasses import dataclass, replace

from tests.support.github import REPOSITORY, FakeGitHub
from tests.support.repo import Repo

NO_COMMIT = "0" * 40
ACCEPT = "mustkeep:accept"


@dataclass(frozen=True)
class Trigger:
    """An event, and the workflow run that it starts."""

    name: str
    payload: dict
    sha: str
    ref: str
    run: int
    attempt: int = 1
    from_fork: bool = False

    def rerun(self):
        return replace(self, attempt=self.attempt + 1)


class Site:
    def __init__(self, folder, files):
        self.origin = Repo(folder / "origin")
        self.origin.git("config", "uploadpack.allowFilter", "true")
        self.origin.commit(files, "Add the suite")
        self.github = FakeGitHub(self.origin.root / ".git")
        self._runs = itertools.count(100)

    def tip(self, ref="main"):
        return self.origin.git("rev-parse", ref)

    def commit_on(self, start, files, message="Edit"):
        self.origin.git("checkout", "-q", "--detach", start)
        return self.origin.commit(files, message)

    def push(self, files, branch="main", start=None):
        """With `start`, a new branch or a force push."""
        return self.move(branch, self.commit_on(start or branch, files))

    def move(self, branch, after):
        ref = f"refs/heads/{branch}"
        before = self.origin.git("for-each-ref", "--format=%(objectname)", ref) or NO_COMMIT
        self.origin.git("update-ref", ref, after)
        sha = self.tip() if after == NO_COMMIT else after
        return self.trigger("push", {"ref": ref, "before": before, "after": after}, sha, ref)

    def open(self, files, *, fork=False, author="contributor", start="main"):
        number = len(self.github.pulls) + 1
        source = {"full_name": "stranger/reports" if fork else REPOSITORY}
        self.github.pulls[number] = {
            "number": number,
            "user": {"login": author},
            "labels": [],
            "merged_at": None,
            "head": {"sha": self.commit_on(start, files), "ref": f"edit-{number}", "repo": source},
            "base": {"sha": self.tip(start), "ref": "main", "repo": {"full_name": REPOSITORY}},
        }
        return self.pull_event("opened", number)

    def update(self, files, number=1, *, start=None):
        """With `start`, a force push."""
        head = self.github.pulls[number]["head"]
        head["sha"] = self.commit_on(start or head["sha"], files)
        if start:
            self.github.record(self.github.events, pull=number, event="head_ref_force_pushed")
        return self.pull_event("synchronize", number)

    def label(self, name=ACCEPT, number=1, by="maintainer", action="labeled"):
        label, user, pull = {"name": name}, {"login": by}, self.github.pulls[number]
        pull["labels"] = [each for each in pull["labels"] if each != label]
        pull["labels"] += [label] if action == "labeled" else []
        self.github.record(self.github.events, pull=number, event=action, label=label, actor=user)
        return self.pull_event(action, number, label=label, sender=user)

    def pull_event(self, action, number=1, name="pull_request", **more):
        pull = self.github.pulls[number]
        head = pull["head"]
        self.origin.git("update-ref", f"refs/pull/{number}/head", head["sha"])
        merge = self._merge("main", head["sha"], f"Merge {head['sha']} into main")
        self.origin.git("update-ref", f"refs/pull/{number}/merge", merge or NO_COMMIT)
        source = {"head_branch": head["ref"], "head_repository": head["repo"]}
        self.github.record(self.github.runs, event=name, head_sha=head["sha"], **source)
        payload = {"action": action, "number": number, "pull_request": copy.deepcopy(pull), **more}
        if name == "pull_request_target":
            return self.trigger(name, payload)
        trigger = self.trigger(name, payload, merge, f"refs/pull/{number}/merge")
        return replace(trigger, from_fork=head["repo"] != pull["base"]["repo"])

    def enqueue(self, number=1, onto="main"):
        base = self.tip(onto)
        head = self._merge_pull(base, number, "merge")
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        self.origin.git("update-ref", ref, head)
        group = {"base_sha": base, "head_sha": head, "head_ref": ref, "base_ref": "refs/heads/main"}
        return self.trigger("merge_group", {"merge_group": group}, head, ref)

    def merge(self, *numbers, method="merge"):
        """Several numbers land in one push, as from a merge queue."""
        after = self.tip()
        for number in numbers or [1]:
            after = self._merge_pull(after, number, method)
            self.github.merged[after] = number
            self.github.pulls[number]["merged_at"] = "2026-02-01T00:00:00Z"
        return self.move("main", after)

    def trigger(self, name, payload=None, sha=None, ref="refs/heads/main"):
        repository = {"full_name": REPOSITORY, "default_branch": "main"}
        payload = {"repository": repository, "sender": {"login": "contributor"}} | (payload or {})
        return Trigger(name, payload, sha or self.tip(), ref, next(self._runs))

    def _merge_pull(self, onto, number, method):
        head = self.github.pulls[number]["head"]["sha"]
        if method == "merge":
            return self._merge(onto, head, f"Merge pull request #{number} from acme/edit")
        if method == "squash":
            tree = self.origin.git("merge-tree", "--write-tree", onto, head)
            return self.origin.git("commit-tree", "-p", onto, "-m", f"Edit (#{number})", tree)
        self.origin.git("checkout", "-q", "--detach", head)
        self.origin.git("rebase", "-q", "--force-rebase", onto)
        return self.tip("HEAD")

    def _merge(self, onto, head, message):
        try:
            tree = self.origin.git("merge-tree", "--write-tree", onto, head)
        except AssertionError:  # a conflict
            return None
        return self.origin.git("commit-tree", "-p", onto, "-p", head, "-m", message, tree)
