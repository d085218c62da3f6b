"""The base and head of one run, and what can be learnt about them without a model."""

from dataclasses import dataclass, replace
from typing import Literal

from grader.action.store import Store
from grader.pipeline import evaluate
from grader.progress import Progress
from grader.report.model import Report, SuiteChange
from grader.revisions.pair import Revisions, of_commits
from grader.settings import Settings

_ACTIONS: dict[str, Literal["added", "removed"]] = {"A": "added", "D": "removed"}


@dataclass(frozen=True)
class Comparison:
    store: Store
    settings: Settings
    folder: str
    base: str | None
    head: str

    @property
    def revisions(self) -> Revisions:
        return of_commits(self.store, self.base, self.head, self.folder)

    def plan(self) -> Report:
        """A dry run of the whole plan, with the user's command out of reach."""
        update = {"dry_run": True, "no_cache": True, "shard": None, "accept": False}
        command = {"target_command": "false"} if self.settings.target_command else {}
        settings = self.settings.model_copy(update=update | command)
        return evaluate(settings, self.revisions, Progress(quiet=True))

    def suites_changed_since(self, commit: str) -> set[str]:
        # A target's suite may count as changed always, so ask first whether anything differs.
        if not self.store.run("diff-tree", commit, self.head):
            return set()
        suites = replace(self, base=commit).plan().suites
        return {suite.id for suite in suites if suite.state != "unchanged"}

    def commits(self, most: int) -> list[tuple[str, str]]:
        """Those from head back to base, each with its subject."""
        if self.base is None:
            return []
        self.store.merge_base(self.base, self.head)  # fetches what lies between
        span = f"{self.base}..{self.head}"
        log = self.store.fields("log", "-z", "--first-parent", f"-{most}", "--format=%H %s", span)
        return [(commit, subject) for commit, _, subject in (each.partition(" ") for each in log)]

    def workflow_changes(self) -> dict[str, SuiteChange]:
        """By path. A workflow holds this Action's inputs, so editing one can weaken the test."""
        if self.base is None:
            return {}
        listing = ("diff-tree", "-r", "-z", "--name-status", self.base, self.head)
        fields = self.store.fields(*listing, "--", ".github/workflows")
        changes = {}
        for status, path in zip(fields[::2], fields[1::2], strict=True):
            action: Literal["added", "removed", "changed"] = _ACTIONS.get(status, "changed")
            name = path.encode(errors="replace").decode()
            message = f"The workflow `{name}` was {action}, which can change how this check runs."
            changes[path] = SuiteChange(subject="workflow", action=action, message=message)
        return changes
