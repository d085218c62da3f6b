"""The plan of one suite."""

from dataclasses import dataclass

from grader.options import Config, Metrics
from grader.plan.cases import Case
from grader.plan.declared import Declared
from grader.plan.variants import Variant
from grader.report.model import Suite
from grader.revisions.pair import Revisions
from grader.settings import Settings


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

    @property
    def runs(self) -> bool:
        return self.outline.state in ("changed", "new")


@dataclass(frozen=True)
class Context:
    """What the plans of all suites share."""

    settings: Settings
    revisions: Revisions
    config_file: str  # to name in an error about a setting
    base_config: Config  # head's, where base has none
    not_fixtures: frozenset[str]
    strict: bool
