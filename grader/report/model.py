"""The report. Its JSON form is public: fields may be added, never renamed or removed."""

from typing import Literal

import pydantic_core

from grader.core.options import MetricName, Target
from grader.core.results import (
    ChangeAction,
    ChangeSubject,
    Count,
    Criterion,
    Drawn,
    EditPart,
    Estimate,
    JudgeInfo,
    Metric,
    ModelInfo,
    Outcome,
    Partial,
    Place,
    Sample,
    Sampling,
    Status,
    Stored,
    SuiteState,
    Uncovered,
    Usage,
)

EXIT_CODES: dict[Outcome, int] = {"pass": 0, "skipped": 0, "fail": 1, "error": 2}


class Evidence(Stored):
    """What the summaries said about one row."""

    base: str | None = None  # a base sentence that kept the fact
    head: str | None = None  # a head summary that did not
    reason: str | None = None  # why not, or why it could not be judged
    near_miss: str | None = None  # the words that came close; in a forbidden row, those found
    invented: list[str] = []  # in the `grounded` row


class Blame(Stored):
    """Which parts of the edit cost a fact. Without parts, none was shown to."""

    message: str  # a whole sentence; holds text from the pull request
    parts: list[EditPart] = []
    undone: Count | None = None  # the fact's rate with those parts undone
    patch: str | None = None  # a unified diff that undoes them


class TrendPoint(Stored):
    commit: str
    date: str
    kept: int
    samples: int
    broken: str | None = None  # why this point cannot be compared with the one before


class Row(Criterion):
    """One fact of one document, with its result."""

    status: Status = "error"
    blocking: bool = False
    base: Count | None = None
    head: Count = Count()
    unconfirmed: bool = False  # counts only because `maxSamples` allows no more samples
    unsettled: bool = False  # a drop that the run could not afford to settle
    p_value: float | None = None
    evidence: Evidence | None = None
    blame: Blame | None = None
    # In a recorded program, the call that dropped it: 0 if none was given it, and one more than
    # the last if the program's own code dropped it.
    lost_at: int | None = None
    lost_at_message: str | None = None
    trend: list[TrendPoint] = []  # oldest first
    trend_broken: str | None = None  # why head cannot be compared with the trend's last point


class Document(Stored):
    id: str
    path: str = ""  # of its fixture file
    sent: str = ""  # a hash of what head sends for it
    facts: list[Row] = []
    metrics: list[Metric] = []
    errors: list[str] = []
    removed: bool = False  # the base's document, graded for facts that head no longer checks
    base_samples: list[Sample] | None = None
    head_samples: list[Sample] = []

    def drawn(self) -> Drawn:
        """Gives its samples, so that the gate can decide on them again."""
        samples = self.base_samples, self.head_samples
        recorded = [row.base for row in self.facts] if self.base_samples is None else []
        return Drawn(self.id, self.facts, *samples, self.path, self.sent, self.removed, recorded)


class Failure(Stored):
    kind: Literal["fact", "aggregate", "metric", "removed"]
    message: str
    accepted: bool = False
    document: str | None = None
    label: str | None = None


class SuiteChange(Stored):
    """Something that the pull request changes about its own test."""

    subject: ChangeSubject
    action: ChangeAction
    message: str


class Suite(Stored):
    id: str
    prompt: str  # the prompt file, or the name of a target
    verdict: Outcome = "skipped"
    # `unchanged` and `deleted` suites are not run. `new` ones have no base.
    state: SuiteState = "changed"
    reasons: list[str] = []  # why it ran
    failures: list[Failure] = []
    documents: list[Document] = []
    metrics: list[Metric] = []
    changes: list[SuiteChange] = []
    warnings: list[str] = []
    errors: list[str] = []
    title: str | None = None  # what a headline calls a program, in place of its command
    base_prompt: str | None = None  # where it was renamed
    base_id: str | None = None  # where that changed its id
    files: list[str] = []  # the prompt, what it includes, and the config
    prompt_hash: str = ""
    diff: str = ""  # unified, of the prompt and what it includes
    changed_file: str | None = None  # the first of its files that the edit touches
    changed_line: int | None = None  # the first one, in that file at head
    document_var: str | None = None  # that took the document; "none" for a message of its own
    document_var_guessed: bool = False  # neither its name nor the config says that it should
    uncovered: list[Uncovered] = []
    untested_settings: list[str] = []  # that head changes, and no request of the test shows
    model: ModelInfo | None = None
    base_model: ModelInfo | None = None
    judge: JudgeInfo | None = None
    sampling: Sampling = Sampling()
    targets: dict[MetricName, Target] = {}


class Acceptance(Stored):
    by: str | None = None  # a GitHub login; None for `--accept`


class ShardInfo(Stored):
    number: int
    total: int
    plan: str  # a hash that all shards of one run share


class Report(Stored):
    version: int = 1
    verdict: Outcome = "skipped"
    suites: list[Suite] = []
    base: str | None = None  # commit
    head: str | None = None  # commit; None for the work tree
    fingerprint: str = ""  # a hash of the prompts and fixtures under test
    changes: list[SuiteChange] = []  # that belong to no one suite
    warnings: list[str] = []
    errors: list[str] = []  # that belong to no one suite
    unguarded: list[Place] = []  # edits to prompt-like text that no suite reads
    unguarded_config: str = ""  # the lines of mustkeep.yml that would put them under test
    unsearched: list[str] = []  # changed files that a bound kept out of the search for such edits
    unguarded_blocks: bool = False  # there is one of either, under `unguarded: fail`
    untested_configs: list[str] = []  # that the run leaves out, although head edits their suites
    missing_key: bool = False  # a suite had to run and nothing was evaluated
    drift: bool = False  # base counts are from the history, and the prompt has not changed
    accepted: Acceptance | None = None
    usage: Usage = Usage()
    estimate: Estimate | None = None  # only in a dry run
    shard: ShardInfo | None = None  # only in one shard's partial report
    partial: Partial | None = None  # only with --document or --fact
    reproduce: str = ""  # a command line

    @property
    def exit_code(self) -> int:
        # A shard that fails its job can cancel the others. Its failures are the merge's to report.
        return 0 if self.shard and self.verdict == "fail" else EXIT_CODES[self.verdict]

    @property
    def regressions(self) -> int:
        return sum(len(suite.failures) for suite in self.suites)

    def with_warnings(self, *warnings: str, first: bool = False) -> "Report":
        both = [*warnings, *self.warnings] if first else [*self.warnings, *warnings]
        return self.model_copy(update={"warnings": both})

    def accepted_by(self, login: str | None) -> "Report":
        """Passes a red check. All that made it red stays in the report."""
        if self.verdict not in ("fail", "error"):
            return self
        suites = [
            suite.model_copy(
                update={
                    "failures": [f.model_copy(update={"accepted": True}) for f in suite.failures]
                }
            )
            for suite in self.suites
        ]
        update = {"verdict": "pass", "accepted": Acceptance(by=login), "suites": suites}
        return self.model_copy(update=update)

    def to_json(self) -> bytes:
        """Writes bytes, since as text a large suite's summaries would be copied twice more."""
        return pydantic_core.to_json(self, by_alias=True)
