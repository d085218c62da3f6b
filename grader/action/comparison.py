"""The base and head of one run, and what can be learnt about them without a model."""

from dataclasses import dataclass, replace
from functools import cached_property

from grader.action.store import Store
from grader.core.results import ChangeAction, SuiteChange
from grader.core.settings import Settings
from grader.inputs.revisions.pair import Revisions, of_commits
from grader.plan.plan import Plan
from grader.run import plan_run

UNGUARDED = ""  # among the ids of suites, the edits to prompts that none of them reads
_ACTIONS: dict[str, ChangeAction] = {"A": "added", "D": "removed"}


@dataclass(frozen=True)
class CommitPair:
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
        return changed | {UNGUARDED} if plan.unguarded.blocks else changed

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
