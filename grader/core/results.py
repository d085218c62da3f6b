"""The values that pass between the steps. Those that are `Stored` also appear in the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from grader.core.facts import FactKind
from grader.core.options import GateName, MetricName, Price, Target
from grader.core.verdicts import Passage, Verdict

Outcome = Literal["pass", "fail", "error", "skipped"]
Status = Literal["error", "lost", "unstable", "brittle", "improved", "kept", "missing", "flaky"]
# `forbidden` rows count clean samples. `key` rows and `shown` rows never block.
RowRole = Literal["must-keep", "forbidden", "key", "shown"]

SuiteState = Literal["changed", "new", "unchanged", "deleted"]
ChangeSubject = Literal["fact", "fixture", "suite", "judge", "gate", "metrics", "workflow"]
ChangeAction = Literal["added", "removed", "changed"]

BLOCKING_ROLES = ("must-keep", "forbidden")


class Stored(BaseModel):
    """A value that is stored as JSON, with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, defer_build=True, frozen=True
    )


class Count(Stored):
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
        """Gives a rate that is never 0 or 1, which no number of samples can prove."""
        return (self.kept + 0.5) / (self.samples + 1)


class Sample(Stored):
    """One summary and its grades. With `error` there is no summary."""

    index: int
    text: str = ""
    error: str | None = None
    variation: str = ""  # a hash of its request, where that is not the exact document's
    snapshot: str = ""  # the model that answered
    input_tokens: int = 0  # as if it had been asked for alone; 0 where that is not known
    output_tokens: int = 0
    seconds: float = Field(
        default=0, exclude=True
    )  # left out, so that equal runs give equal reports
    truncated: bool = False  # by the token limit
    echoes: bool = False  # it holds nearly the whole document, word for word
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


class Sampling(Stored):
    """The gate's settings, and the size of the whole plan that its thresholds allow for."""

    gate: GateName = "regression"
    samples: int = 5
    max_samples: int = 40
    variations: bool = False  # whether samples after the first see other white space
    rows: int = 0
    suites: int = 1
    drift: bool = Field(default=False, exclude=True)  # only a fall from the record blocks


class Uncovered(Stored):
    """Lines of prompt text that only running the code would show, and that are never sent."""

    path: str
    line: int
    last_line: int
    edited: bool = False  # by this pull request
    removed: bool = False  # by this pull request; the lines are those of base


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


class Criterion(Stored):
    """What one row checks in one document."""

    label: str
    kind: FactKind | Literal["grounded"]
    role: RowRole = "must-keep"
    sought: str = ""
    definition: str = ""  # a hash of what is checked, and on which document
    min_rate: float | None = None
    change: Literal["added", "removed"] | None = None  # by this pull request
    suite_wide: bool = False  # declared for every document of the suite


@dataclass(frozen=True, eq=False)
class Drawn:
    """The graded samples of one document. Each has a verdict for each of `facts`."""

    id: str
    facts: Sequence[Criterion]
    base_samples: Sequence[Sample] | None = None
    head_samples: Sequence[Sample] = ()
    path: str = ""  # of its fixture file
    sent: str = ""  # a hash of what head sends for it
    removed: bool = False  # the base's document, graded for facts that head no longer checks
    recorded: Sequence[Count | None] = ()  # each row's earlier count, which stands in for no base
