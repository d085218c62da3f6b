"""The results of a run, from a case and its samples up to the report.

Their JSON form is public: fields may be added, never renamed or removed.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import sqrt
from typing import Literal

import pydantic_core
from pydantic import Field

from grader.core.facts import USUAL_GROUNDEDNESS, Fact, FactKind, Fixture, Passage, Shape, Verdict
from grader.core.request import Call
from grader.core.settings import MetricName, Metrics, Price, Sampling, Target
from grader.core.stored import Stored, stored_digest

Outcome = Literal["pass", "fail", "error", "skipped"]
Status = Literal["error", "lost", "unstable", "brittle", "improved", "kept", "missing", "flaky"]
# `forbidden` rows count clean samples. `key` rows and `shown` rows never block.
RowRole = Literal["must-keep", "forbidden", "key", "shown", "shape"]

SuiteState = Literal["changed", "new", "unchanged", "deleted"]
ChangeSubject = Literal["fact", "fixture", "suite", "judge", "gate", "metrics", "workflow"]
ChangeAction = Literal["added", "removed", "changed"]

BLOCKING_ROLES = ("must-keep", "forbidden", "shape")
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "skipped": 0, "fail": 1, "error": 2}


@dataclass(frozen=True, slots=True)
class Count:
    """How many samples kept a fact. Those that could not be judged are `errors`, not `samples`."""

    kept: int = 0
    samples: int = 0
    errors: int = 0

    def __str__(self) -> str:
        return f"{self.kept}/{self.samples}"

    def __add__(self, other: "Count") -> "Count":
        return Count(
            self.kept + other.kept, self.samples + other.samples, self.errors + other.errors
        )

    @property
    def rate(self) -> float:
        return self.kept / self.samples if self.samples else 0.0

    @property
    def always(self) -> bool:
        return 0 < self.kept == self.samples

    @property
    def never(self) -> bool:
        return self.kept == 0 < self.samples

    @property
    def smoothed_rate(self) -> float:
        """Gives a rate that is never 0 or 1, which no number of samples can prove."""
        return (self.kept + 0.5) / (self.samples + 1)

    def below(self, other: "Count") -> bool:
        return self.kept * other.samples < other.kept * self.samples

    def bound(self, deviations: float) -> float:
        """Gives the rate this many standard errors away, by Wilson's method."""
        square = deviations**2
        margin = deviations * sqrt(self.kept * (1 - self.rate) + square / 4)
        return (self.kept + square / 2 + margin) / (self.samples + square)

    def projected(self, more: int, deviations: float) -> "Count":
        """Gives the count after `more` samples at the rate that `bound` gives."""
        return Count(self.kept + round(self.bound(deviations) * more), self.samples + more)


class Sample(Stored):
    """One summary and its grades. With `error` there is no summary."""

    index: int
    text: str = ""
    error: str | None = None
    variation: str = ""  # a hash of its request, where that is not the exact document's
    snapshot: str = ""  # the model that answered
    input_tokens: int = 0  # as if it had been asked for alone; 0 where that is not known
    output_tokens: int = 0
    seconds: float = Field(default=0, exclude=True)  # so that equal runs give equal reports
    calls: tuple[Call, ...] = Field(default=(), exclude=True)  # of a recorded program
    truncated: bool = False  # by the token limit
    echoes: bool = False  # it holds nearly the whole document, word for word
    refuses: bool = False  # the provider says so
    thinks: bool = False  # its text had a block of thoughts, which is left out here
    verdicts: list[Verdict] = []  # one for each of the document's rows, in their order
    metrics: dict[str, float | None] = {}  # None where a metric could not be judged
    metric_errors: list[str] = []
    language: str = ""  # its name in English, where it is clear and the sides' words differ
    invented: list[Passage] = []  # claims that the judge found unsupported
    unsupported_values: list[Passage] = []  # numbers and dates that the document does not have


class Metric(Stored):
    """A mean over the first samples. `overlap` and `words` are shown only."""

    name: MetricName | Literal["overlap", "words"]
    base: float | None = None
    head: float | None = None
    target: Target | None = None
    met: bool | None = None  # whether head meets the target; None without one
    fell: bool = False  # `figures` is shown to be lower than at base
    blocking: bool = False


class ModelInfo(Stored):
    name: str
    kind: Literal["model", "program", "service"] = "model"
    parameters: dict[str, object] = {}
    price: Price | None = None
    snapshots: list[str] = []


class JudgeInfo(Stored):
    name: str
    snapshots: list[str] = []
    temperature: float | None = 0
    prompt_version: str = ""
    identity: str = ""  # a hash of the rest


class Uncovered(Stored):
    """Lines of prompt text in a branch that the suite's `vars` do not take."""

    path: str
    line: int
    last_line: int
    edited: bool = False  # by this pull request, and no run of that branch tested it
    removed: bool = False  # set only by earlier releases


class Untested(Stored):
    """A change that can reach a suite's summaries, and that no sample has tried."""

    suite: str = ""
    path: str
    line: int = 1  # at head, unless head no longer has it
    reason: str = ""


class Place(Stored):
    path: str
    line: int


class Partial(Stored):
    """The documents and facts to which a run was narrowed. An empty list leaves none out."""

    documents: list[str] = []
    facts: list[str] = []


class Usage(Stored):
    calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # where every model has a price


class Estimate(Stored):
    """What a dry run would send, leaving out what is cached."""

    summaries: int = 0
    judge_calls: int = 0
    cached_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    max_calls: int = 0  # if every document were resampled in full, one sample a request
    cost: float | None = None
    requests: int | None = None  # for the summaries, where the server gives several with `n`
    input_tokens_without_n: int = 0
    cost_without_n: float | None = None


class EditPart(Stored):
    """One part of a prompt edit: a line, a sentence or a parameter."""

    description: str  # such as "line 7, 'Avoid figures unless essential'"
    path: str | None = None
    line: int | None = None  # in the head's file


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


class Row(Stored):
    """One fact of one document. The gate and the later steps fill in its result."""

    label: str
    kind: FactKind | Literal["grounded", "shape"]
    role: RowRole = "must-keep"
    sought: str = ""
    definition: str = ""  # a hash of what is checked, and on which document
    min_rate: float | None = None
    change: Literal["added", "removed"] | None = None  # by this pull request
    suite_wide: bool = False  # declared for every document of the suite
    learnt: bool = False  # chosen from summaries, and not written by a person
    entry: dict[str, object] | None = None  # of a fact that this run chose, as a fixture writes it
    expected: list[str] = []  # of a shape: what base's answers have, such as their fields
    status: Status = "error"
    blocking: bool = False
    base: Count | None = None  # in a document with no base samples, an earlier count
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

    @property
    def fall(self) -> float:
        """Gives how far the rate is below that of base."""
        if self.base is None or not self.base.samples or not self.head.samples:
            return 0.0
        return self.base.rate - self.head.rate

    @property
    def has_dropped(self) -> bool:
        return self.status in ("lost", "unstable")

    @property
    def is_worse(self) -> bool:
        """Tells whether it is shown to be worse than at base, and of a role that can block."""
        return self.has_dropped and self.role in BLOCKING_ROLES


class Document(Stored):
    """One document's rows and samples. A sample has a verdict for each of `facts`."""

    id: str
    path: str = ""  # of its fixture file
    sent: str = ""  # a hash of what head sends for it
    facts: list[Row] = []
    metrics: list[Metric] = []
    errors: list[str] = []
    removed: bool = False  # the base's document, graded for facts that head no longer checks
    learns: bool = False  # it is one of `documents`
    unchosen: str | None = None  # why the run could not choose its facts
    # Beyond its rows: what one side's summaries reliably say, and the other's do not.
    no_longer_said: list[str] = []
    newly_said: list[str] = []
    base_samples: list[Sample] | None = None
    head_samples: list[Sample] = []

    @property
    def sides(self) -> tuple[list[Sample], list[Sample]]:
        """Gives base's samples, which may be none, and head's."""
        return self.base_samples or [], self.head_samples

    @property
    def samples(self) -> list[Sample]:
        return [*(self.base_samples or []), *self.head_samples]

    @property
    def has_must_keep(self) -> bool:
        return any(row.role == "must-keep" for row in self.facts)

    def with_rows(self, field: str, values: Mapping[int, object]) -> "Document":
        """Gives the document with this field set in the rows at these positions."""
        rows = [
            row.replace(**{field: values[position]}) if position in values else row
            for position, row in enumerate(self.facts)
        ]
        return self.replace(facts=rows)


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
    patch: str = ""  # that the config still needs, and that this run has taken as made


class Edit(Stored):
    """What a suite's source is, and what the pull request does to it."""

    prompt: str  # the prompt file, or the name of a service or a program
    title: str | None = None  # what a headline calls a program, in place of its command
    base_prompt: str | None = None  # where it was renamed
    reasons: list[str] = []  # why the suite runs
    warnings: list[str] = []
    files: list[str] = []  # the prompt, what it includes, and the config
    prompt_hash: str = ""
    diff: str = ""  # unified, of the prompt and what it includes
    changed_file: str | None = None  # the first of its files that the edit touches
    changed_line: int | None = None  # the first one, in that file at head
    document_var: str | None = None  # that took the document; "none" for a message of its own
    document_var_guessed: bool = False  # neither its name nor the config says that it should
    uncovered: list[Uncovered] = []
    untested_settings: list[str] = []  # that head changes, and no request of the test shows
    untested: list[Untested] = Field(default=[], exclude=True)  # the report lists them all


class Suite(Edit):
    """One suite's result. The plan makes it, and each later step returns a fuller one."""

    id: str
    base_id: str | None = None  # where a rename changed its id
    verdict: Outcome = "skipped"
    # `unchanged` and `deleted` suites are not run. `new` ones have no base.
    state: SuiteState = "changed"
    failures: list[Failure] = []
    documents: list[Document] = []
    metrics: list[Metric] = []
    changes: list[SuiteChange] = []
    errors: list[str] = []
    model: ModelInfo | None = None
    base_model: ModelInfo | None = None
    judge: JudgeInfo | None = None
    sampling: Sampling = Sampling()
    targets: dict[MetricName, Target] = {}

    @property
    def rows(self) -> list[Row]:
        return [row for document in self.documents for row in document.facts]

    def with_warnings(self, *warnings: str) -> "Suite":
        return self.replace(warnings=[*self.warnings, *warnings])

    def with_untested(self, path: str, line: int, reason: str) -> "Suite":
        change = Untested(path=path, line=line, reason=reason)
        return self.replace(untested=[*self.untested, change])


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
    untested: list[Untested] = []
    untested_blocks: bool = False  # one of them is under no `untested: warn`
    untested_config: str = ""  # the lines of mustkeep.yml for a suite that would test them
    untested_configs: list[str] = []  # that the run leaves out, although head edits their suites
    missing_key: bool = False  # a suite had to run and nothing was evaluated
    drift: bool = False  # base counts are from the history, and the prompt has not changed
    accepted: Acceptance | None = None
    usage: Usage = Usage()
    estimate: Estimate | None = None  # only in a dry run
    shard: ShardInfo | None = None  # only in one shard's partial report
    partial: Partial | None = None  # only with --document or --fact
    reproduce: str = ""  # a command line
    rerun: str = ""  # the same with the work tree as head

    @property
    def exit_code(self) -> int:
        # A shard that fails its job can cancel the others. Its failures are the merge's to report.
        return 0 if self.shard and self.verdict == "fail" else EXIT_CODES[self.verdict]

    @property
    def regressions(self) -> int:
        return sum(len(suite.failures) for suite in self.suites)

    def with_warnings(self, *warnings: str, first: bool = False) -> "Report":
        both = [*warnings, *self.warnings] if first else [*self.warnings, *warnings]
        return self.replace(warnings=both)

    def accepted_by(self, login: str | None) -> "Report":
        """Passes a red check. All that made it red stays in the report."""
        if self.verdict not in ("fail", "error"):
            return self
        suites = [
            suite.replace(failures=[failure.replace(accepted=True) for failure in suite.failures])
            for suite in self.suites
        ]
        return self.replace(verdict="pass", accepted=Acceptance(by=login), suites=suites)

    def to_json(self) -> bytes:
        """Writes bytes, since as text a large suite's summaries would be copied twice more."""
        return pydantic_core.to_json(self, by_alias=True)


def overall_verdict(suites: Iterable[Suite], is_in_doubt: bool, is_blocked: bool) -> Outcome:
    """Gives the worst outcome: a failure outranks an error, and an error outranks a pass."""
    outcomes = {suite.verdict for suite in suites}
    if is_blocked or "fail" in outcomes:
        return "fail"
    if is_in_doubt or "error" in outcomes:
        return "error"
    return "pass" if "pass" in outcomes else "skipped"


GROUNDED = "grounded"


@dataclass(frozen=True)
class Check:
    """One row. Two checks are equal if they test the same thing under the same label."""

    fact: Fact | None  # None for a shape, or for the groundedness of the whole summary
    role: RowRole
    language: str = "en"
    threshold: float = USUAL_GROUNDEDNESS
    change: Literal["added", "removed"] | None = field(default=None, compare=False)
    entry: dict[str, object] | None = field(default=None, compare=False)  # if the run chose it
    shape: Shape | None = None  # in place of a fact

    @property
    def label(self) -> str:
        tested = self.fact or self.shape
        return tested.label if tested else GROUNDED

    @property
    def needs_judge(self) -> bool:
        return self.fact.kind == "claim" if self.fact else self.shape is None

    def sought(self) -> str:
        if self.fact is None:
            return self.shape.sought() if self.shape else f"a score above {self.threshold:g}"
        return self.fact.sought() + self.fact.place()

    def row(self, document_hash: str) -> Row:
        fact = self.fact
        kind = fact.kind if fact else "shape" if self.shape else "grounded"
        tested = (kind, self.sought(), self.role == "forbidden", fact and fact.negation)
        return Row(
            label=self.label,
            kind=kind,
            role=self.role,
            sought=self.sought(),
            definition=stored_digest(document_hash, self.language, tested),
            min_rate=fact.min_rate if fact else None,
            change=self.change,
            suite_wide=bool(self.shape or (fact and fact.config_path)),
            learnt=bool(fact and fact.learnt),
            entry=self.entry,
            expected=list(self.shape.expected) if self.shape else [],
        )


@dataclass(frozen=True, eq=False)
class Case:
    """A fixture with the checks on which each of its summaries is graded."""

    fixture: Fixture
    checks: tuple[Check, ...]
    removed: bool = False  # the base's document, kept for the facts that head no longer checks
    # For a prompt that needs a variable which only the other revision's fixture gives.
    spare_vars: Mapping[str, object] = field(default_factory=dict)
    learns_from: Fixture | None = None  # base's form of it, while its facts are yet to be chosen
    unchosen: str | None = None  # why they could not be

    def rows(self) -> list[Row]:
        parts = (
            part and ({"at": part.at} if part.at else {"tag": part.tag})
            for part in self.fixture.answer
        )
        document_hash = stored_digest(self.fixture.text, self.fixture.vars, *parts, length=64)
        return [check.row(document_hash) for check in self.checks]

    def with_text(self, text: str) -> "Case":
        return dataclasses.replace(self, fixture=dataclasses.replace(self.fixture, text=text))

    def with_checks(self, checks: Iterable[Check]) -> "Case":
        return dataclasses.replace(self, checks=(*self.checks, *checks))

    def with_shapes_of(self, document: Document) -> "Case":
        """Adds the checks of a sampled document's shape rows, which no plan knows of."""
        rows = [row for row in document.facts if row.kind == "shape"]
        checks = (Check(None, row.role, shape=Shape(row.label, (*row.expected,))) for row in rows)
        return self.with_checks(checks) if rows else self

    def only(self, positions: list[int]) -> "Case":
        return dataclasses.replace(
            self, checks=tuple(self.checks[position] for position in positions)
        )


def checks_of(fixture: Fixture) -> Iterator[Check]:
    roles: dict[RowRole, tuple[Fact, ...]] = {
        "must-keep": fixture.must_keep,
        "forbidden": fixture.must_not_contain,
        "key": fixture.key_facts,
    }
    for role, facts in roles.items():
        yield from (Check(fact, role, fixture.graded_language) for fact in facts)


def grounded_checks(fixture: Fixture, metrics: Metrics) -> Iterator[Check]:
    if target := metrics.targets.get("grounded"):
        threshold = USUAL_GROUNDEDNESS if target.low is None else target.low
        yield Check(None, "forbidden" if target.gates else "shown", fixture.language, threshold)
