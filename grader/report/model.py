"""The report. Its JSON form is public: fields may be added, never renamed or removed."""

from typing import Literal

import pydantic_core
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from grader.core.facts import FactKind
from grader.core.options import GateName, MetricName, Target
from grader.core.verdicts import Passage, Verdict

Outcome = Literal["pass", "fail", "error", "skipped"]
Status = Literal["error", "lost", "unstable", "improved", "kept", "missing", "flaky"]
# `forbidden` rows count clean samples. `key` rows and `shown` rows never block.
RowRole = Literal["must-keep", "forbidden", "key", "shown"]

EXIT_CODES: dict[Outcome, int] = {"pass": 0, "skipped": 0, "fail": 1, "error": 2}


class Part(BaseModel):
    """A value that is stored as JSON, with camelCase keys."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)


class Count(Part):
    """Samples that could not be judged are in `errors` and not in `samples`."""

    kept: int = 0
    samples: int = 0
    errors: int = 0

    def __str__(self) -> str:
        return f"{self.kept}/{self.samples}"

    def __add__(self, other: "Count") -> "Count":
        return Count(
            kept=self.kept + other.kept,
            samples=self.samples + other.samples,
            errors=self.errors + other.errors,
        )

    @property
    def rate(self) -> float:
        return self.kept / self.samples if self.samples else 0.0

    @property
    def smoothed_rate(self) -> float:
        """Never 0 or 1, which no number of samples can prove."""
        return (self.kept + 0.5) / (self.samples + 1)


class Evidence(Part):
    """What the summaries said about one row."""

    base: str | None = None  # a base sentence that kept the fact
    head: str | None = None  # a head summary that did not
    reason: str | None = None  # why not, or why it could not be judged
    near_miss: str | None = None  # the words that came close; in a forbidden row, those found
    invented: list[str] = []  # in the `grounded` row


class EditPart(Part):
    """One part of a prompt edit: a line, a sentence or a parameter."""

    description: str  # such as "line 7, 'Avoid figures unless essential'"
    path: str | None = None
    line: int | None = None  # in the head's file


class Blame(Part):
    """Which parts of the edit cost a fact. Without parts, none was shown to."""

    message: str  # a whole sentence; holds text from the pull request
    parts: list[EditPart] = []
    undone: Count | None = None  # the fact's rate with those parts undone
    patch: str | None = None  # a unified diff that undoes them


class TrendPoint(Part):
    commit: str
    date: str
    kept: int
    samples: int
    broken: str | None = None  # why this point cannot be compared with the one before


class Row(Part):
    """One fact of one document."""

    label: str
    kind: FactKind | Literal["grounded"]
    status: Status = "error"
    blocking: bool = False
    base: Count | None = None
    head: Count = Count()
    role: RowRole = "must-keep"
    sought: str = ""
    definition: str = ""  # a hash of what is checked, and on which document
    min_rate: float | None = None
    change: Literal["added", "removed"] | None = None  # by this pull request
    unconfirmed: bool = False  # counts only because `maxSamples` allows no more samples
    unsettled: bool = False  # a drop that the run could not afford to settle
    p_value: float | None = None
    evidence: Evidence | None = None
    blame: Blame | None = None
    trend: list[TrendPoint] = []  # oldest first
    trend_broken: str | None = None  # why head cannot be compared with the trend's last point


class Sample(Part):
    """One summary and its grades. With `error` there is no summary."""

    index: int
    text: str = ""
    error: str | None = None
    truncated: bool = False  # by the token limit
    verdicts: list[Verdict] = []  # one for each of the document's rows, in their order
    metrics: dict[str, float | None] = {}  # None where a metric could not be judged
    metric_errors: list[str] = []
    invented: list[Passage] = []  # claims that the judge found unsupported
    unsupported_values: list[Passage] = []  # numbers and dates that the document does not have


class Metric(Part):
    """A mean over the first samples. `overlap` and `words` are shown only."""

    name: MetricName | Literal["overlap", "words"]
    base: float | None = None
    head: float | None = None
    target: Target | None = None
    met: bool | None = None  # whether head meets the target; None without one
    blocking: bool = False


class Document(Part):
    id: str
    path: str = ""  # of its fixture file
    sent: str = ""  # a hash of what head sends for it
    facts: list[Row] = []
    metrics: list[Metric] = []
    errors: list[str] = []
    removed: bool = False  # the base's document, graded for facts that head no longer checks
    base_samples: list[Sample] | None = None
    head_samples: list[Sample] = []


class Failure(Part):
    kind: Literal["fact", "aggregate", "metric", "removed"]
    message: str
    accepted: bool = False
    document: str | None = None
    label: str | None = None


class SuiteChange(Part):
    """Something that the pull request changes about its own test."""

    subject: Literal["fact", "fixture", "suite", "judge", "gate", "metrics", "workflow"]
    action: Literal["added", "removed", "changed"]
    message: str


class ModelInfo(Part):
    name: str
    parameters: dict[str, object] = {}
    snapshots: list[str] = []


class JudgeInfo(Part):
    name: str
    snapshots: list[str] = []
    temperature: float | None = 0
    prompt_version: str = ""
    identity: str = ""  # a hash of the rest


class Sampling(Part):
    """The gate's settings, and the size of the whole plan that its thresholds allow for."""

    gate: GateName = "regression"
    samples: int = 5
    max_samples: int = 40
    rows: int = 0
    suites: int = 1


class Uncovered(Part):
    """Lines of prompt text that only running the code would show, and that are never sent."""

    path: str
    line: int
    last_line: int
    edited: bool = False  # by this pull request
    removed: bool = False  # by this pull request; the lines are those of base


class Suite(Part):
    id: str
    prompt: str  # the prompt file, or the name of a target
    verdict: Outcome = "skipped"
    # `unchanged` and `deleted` suites are not run. `new` ones have no base.
    state: Literal["changed", "new", "unchanged", "deleted"] = "changed"
    reasons: list[str] = []  # why it ran
    failures: list[Failure] = []
    documents: list[Document] = []
    metrics: list[Metric] = []
    changes: list[SuiteChange] = []
    warnings: list[str] = []
    errors: list[str] = []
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
    model: ModelInfo | None = None
    base_model: ModelInfo | None = None
    judge: JudgeInfo | None = None
    sampling: Sampling = Sampling()
    targets: dict[MetricName, Target] = {}


class Usage(Part):
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # where prices are configured


class Estimate(Part):
    """What a dry run would send, leaving out what is cached."""

    summaries: int = 0
    judge_calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    max_calls: int = 0  # if every document were resampled in full
    cost: float | None = None


class Acceptance(Part):
    by: str | None = None  # a GitHub login; None for `--accept`


class ShardInfo(Part):
    number: int
    total: int
    plan: str  # a hash that all shards of one run share


class Place(Part):
    path: str
    line: int


class Report(Part):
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
    missing_key: bool = False  # a suite had to run and nothing was evaluated
    drift: bool = False  # base counts are from the history, and the prompt has not changed
    accepted: Acceptance | None = None
    usage: Usage = Usage()
    estimate: Estimate | None = None  # only in a dry run
    shard: ShardInfo | None = None  # only in one shard's partial report
    reproduce: str = ""  # a command line

    @property
    def exit_code(self) -> int:
        # A shard that fails its job can cancel the others. Its failures are the merge's to report.
        return 0 if self.shard and self.verdict == "fail" else EXIT_CODES[self.verdict]

    @property
    def regressions(self) -> int:
        return sum(len(suite.failures) for suite in self.suites)

    def to_json(self) -> bytes:
        """Straight to bytes: as text, a large suite's summaries would be copied twice more."""
        return pydantic_core.to_json(self, by_alias=True)
