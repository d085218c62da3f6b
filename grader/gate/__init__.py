"""Gate: pure functions from graded samples to a decision, or to a request for more."""
