"""Turns a report that holds samples into one that holds a verdict."""

from grader.gate import decide
from grader.report.evidence import add_evidence, sample_errors
from grader.report.model import Acceptance, Outcome, Report, Suite

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "error", "pass")


def decide_suite(suite: Suite, known_causes: list[str]) -> None:
    """`known_causes` are told once for the whole run, and not again for each document."""
    for document in suite.documents:
        causes = sample_errors(document)
        document.errors = [each for each in causes if not each.endswith(tuple(known_causes))]
        add_evidence(document)
    decide(suite)


def settle_verdict(report: Report) -> None:
    """A blocking failure outranks an error, and an error outranks a pass."""
    outcomes = {suite.verdict for suite in report.suites} | ({"error"} if report.errors else set())
    outcomes |= {"fail"} if report.unguarded_blocks else set()
    report.verdict = next((each for each in _WORST_FIRST if each in outcomes), "skipped")


def accept(report: Report, by: str | None) -> None:
    """Passes a red check. All that made it red stays in the report."""
    if report.verdict not in ("fail", "error"):
        return
    report.verdict, report.accepted = "pass", Acceptance(by=by)
    for suite in report.suites:
        for failure in suite.failures:
            failure.accepted = True
