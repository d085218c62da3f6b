"""The gate: pure functions from graded samples to a decision, or to a request for more."""

from grader.gate.aggregates import is_widespread
from grader.gate.exact import compare_counts
from grader.gate.rows import wanted_samples
from grader.gate.suite import decide

__all__ = ["compare_counts", "decide", "is_widespread", "wanted_samples"]
