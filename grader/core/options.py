"""Defines the values of a suite's options that several steps share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

GateName = Literal["regression", "strict", "report"]
UnguardedMode = Literal["warn", "fail", "ignore"]
MetricName = Literal[
    "grounded", "faithfulness", "coherence", "coverage", "compression", "format", "figures"
]
USUAL_COVERAGE = 0.7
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
