"""What `mustkeep.yml` can say about a suite. None always means "not set here"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from grader.core.chat import ModelSpec

GateName = Literal["regression", "strict", "report"]
UnguardedMode = Literal["warn", "fail", "ignore"]
MetricName = Literal["grounded", "faithfulness", "coherence", "coverage", "compression", "format"]
Style = Literal["bullets", "executive", "paragraph", "headline", "json"]


@dataclass(frozen=True)
class Target:
    """The range in which a metric's mean must lie. With no bound it is shown and does not gate."""

    low: float | None = None
    high: float | None = None

    @property
    def gates(self) -> bool:
        return self.low is not None or self.high is not None

    def miss(self, value: float) -> float:
        """Returns how far the value lies outside the range, or 0 if it is inside."""
        below = self.low - value if self.low is not None else 0.0
        above = value - self.high if self.high is not None else 0.0
        return round(max(below, above, 0.0), 9)


@dataclass(frozen=True)
class Metrics:
    """The metrics that a suite names. A gating `format` has the target 1: every sample."""

    targets: Mapping[MetricName, Target] = field(default_factory=dict)
    style: Style | None = None
    max_words: int | None = None


@dataclass(frozen=True)
class Price:
    """The cost of a million tokens."""

    input: float
    output: float


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """One suite with the top-level keys filled in. Paths are from the repository's root."""

    id: str | None = None
    prompt: str | None = None  # a path or glob, perhaps with a #selector
    fixtures: str | None = None  # a folder, a file, a glob or file.py#NAME
    model: ModelSpec = field(default_factory=ModelSpec)
    judge: str | None = None
    samples: int | None = None
    max_samples: int | None = None
    gate: GateName | None = None
    metrics: Metrics | None = None
    language: str | None = None  # for fixtures that name none
    vars: Mapping[str, object] = field(default_factory=dict)
    document_var: str | None = None
    watch: tuple[str, ...] = ()
    prices: Mapping[str, Price] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    defaults: SuiteOptions = field(default_factory=SuiteOptions)  # the top level alone
    suites: tuple[SuiteOptions, ...] = ()
    unguarded: UnguardedMode = "warn"
