"""The plan of one suite."""

from dataclasses import dataclass, field

from grader.core.options import Metrics
from grader.core.settings import Settings
from grader.inputs.revisions.pair import Revisions
from grader.plan.cases import Case
from grader.plan.declared import Declared
from grader.plan.side import Side
from grader.plan.variants import Variant
from grader.report.model import Suite


@dataclass(eq=False)
class SuitePlan:
    outline: Suite  # all that the report can say before a sample is drawn
    base: Variant | None
    head: Variant
    cases: list[Case]
    judge: str | None  # None where nothing needs one
    metrics: Metrics
    declared: Declared
    fingerprint: str = ""
    baseless: set[Case] = field(default_factory=set)  # that base alone cannot summarise
    sent: dict[Case, str] = field(default_factory=dict)  # a hash of what head sends for each

    @property
    def runs(self) -> bool:
        return self.outline.state in ("changed", "new")

    def base_for(self, case: Case) -> Variant | None:
        return None if case in self.baseless else self.base


@dataclass(frozen=True)
class Context:
    """What the plans of all suites share."""

    settings: Settings
    revisions: Revisions
    base: Side | None
    head: Side
    config_file: str  # to name in an error about a setting
    strict: bool
