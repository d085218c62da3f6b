"""What the gate is given beside the samples, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from grader.core.notes import Note, Remark
from grader.core.options import MetricName, Target
from grader.core.results import Count, Criterion, Drawn, Metric, Outcome, Sampling, Status

BlindCause = Literal["truncated", "same answer", "unknown"]
Fault = Literal["drop", "floor", "missing", "forbidden", "strict", "record"]


@dataclass(frozen=True)
class Rules:
    sampling: Sampling
    targets: Mapping[MetricName, Target] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, slots=True)
class RowDecision:
    document: str
    criterion: Criterion
    removed: bool  # the pull request stops checking it
    base: Count | None
    head: Count
    status: Status
    fault: Fault | None  # why it blocks, if it does
    unconfirmed: bool
    unsettled: bool
    p_value: float | None

    @property
    def blocking(self) -> bool:
        return self.fault is not None

    @property
    def fall(self) -> float:
        """Gives how far the rate is below that of base."""
        if self.base is None or not self.base.samples or not self.head.samples:
            return 0.0
        return self.base.rate - self.head.rate


@dataclass(frozen=True)
class DocumentDecision:
    drawn: Drawn
    rows: Sequence[RowDecision]
    metrics: Sequence[Metric]
    errors: Sequence[Remark]  # why summaries or verdicts are missing


class Decline(Note):
    """A loss across documents: of one label, or else of the whole suite."""

    rows: Sequence[RowDecision]
    label: str | None = None
    clearest: Sequence[str] = ()


class MetricMissed(Note):
    metric: Metric
    target: Target
    means: Sequence[tuple[str, float]]  # by document


class FiguresFell(Note):
    metric: Metric
    inventions: Sequence[tuple[str, str]]  # a document, and a value that it lacks


class MetricUnjudged(Note):
    name: str
    documents: Sequence[str]


class Undrawn(Note):
    documents: Sequence[str]
    samples: int


class Unjudged(Note):
    documents: Sequence[str]


class RowUnjudged(Note):
    label: str
    reason: str


class AllEmpty(Note):
    pass


class NothingWritten(Note):
    pass


class NothingKept(Note):
    documents: Sequence[str]  # none where it is the whole suite
    cause: BlindCause
    answer: str
    judges_reason: str | None  # where every fact is a claim


class OneAnswer(Note):
    answer: str


class NoClaimKept(Note):
    judges_reason: str


class Unsettled(Note):
    rows: Sequence[RowDecision]


class TooFewAllowed(Note):
    rows: Sequence[RowDecision]
    most: int


@dataclass(frozen=True)
class Decision:
    """The gate's answer for one suite."""

    documents: Sequence[DocumentDecision]
    metrics: Sequence[Metric]
    totals: Sequence[Decline | MetricMissed | FiguresFell]  # failures that belong to no one row
    errors: Sequence[Note]
    warnings: Sequence[Note]

    @property
    def rows(self) -> list[RowDecision]:
        return [row for document in self.documents for row in document.rows]

    @property
    def declining_rows(self) -> list[RowDecision]:
        """Lists the rows that fell, among those that failed only when taken together."""
        declines = (each for each in self.totals if isinstance(each, Decline))
        return [row for each in declines for row in each.rows if row.fall > 0]

    @property
    def verdict(self) -> Outcome:
        if self.totals or any(row.blocking for row in self.rows):
            return "fail"
        if self.errors or any(document.errors for document in self.documents):
            return "error"
        return "pass" if self.documents else "skipped"
