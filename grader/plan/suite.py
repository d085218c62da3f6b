"""The plan of one suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.core.cases import Case
from grader.core.notes import Note, Remark
from grader.core.options import Metrics
from grader.core.results import Sampling, SuiteState, Uncovered
from grader.core.settings import RunScope
from grader.inputs.revisions.pair import Revisions
from grader.plan.declared import Declared
from grader.plan.notes import OwnChange
from grader.plan.side import Side
from grader.plan.variants import Variant


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline:
    """What is known of a suite before any sample. The report's `Suite` explains each field."""

    id: str
    prompt: str
    state: SuiteState = "changed"
    reasons: Sequence[Note] = ()
    changes: Sequence[OwnChange] = ()
    warnings: Sequence[Remark] = ()
    errors: Sequence[Note] = ()
    is_gone: bool = False  # its prompt is deleted, or it is struck from the config
    title: str | None = None
    base_prompt: str | None = None
    base_id: str | None = None
    files: Sequence[str] = ()
    prompt_hash: str = ""
    diff: str = ""
    changed_file: str | None = None
    changed_line: int | None = None
    document_var: str | None = None
    document_var_guessed: bool = False
    uncovered: Sequence[Uncovered] = ()
    untested_settings: Sequence[str] = ()
    sampling: Sampling = field(default_factory=Sampling)
    metrics: Metrics = field(default_factory=Metrics)


@dataclass(frozen=True, eq=False, kw_only=True)
class SuitePlan(Outline):
    """A suite that can be run."""

    declared: Declared
    head: Variant
    base: Variant | None = None
    cases: Sequence[Case]
    judge: str | None  # None where nothing needs one
    summariser_hash: str = ""  # names what writes head's summaries
    baseless: frozenset[Case] = frozenset()  # that base alone cannot summarise
    sent: Mapping[Case, str] = field(default_factory=dict)  # a hash of what head sends for each

    @property
    def runs(self) -> bool:
        return self.state in ("changed", "new")

    @property
    def runs_a_program(self) -> bool:
        sides = filter(None, (self.base, self.head))
        return self.runs and any(each.writer.tree is not None for each in sides)

    def base_for(self, case: Case) -> Variant | None:
        return None if case in self.baseless else self.base


@dataclass(frozen=True)
class Planning:
    """What the plans of all suites share."""

    settings: RunScope
    revisions: Revisions
    base: Side | None
    head: Side
    config_file: str  # to name in an error about a setting
    strict: bool
