"""One suite's verdict, from its samples alone."""

from collections.abc import Iterator, Sequence

from grader.gate import messages
from grader.gate.aggregates import aggregate_failures, is_widespread
from grader.gate.exact import Tally, drop_p_value
from grader.gate.looks import Look
from grader.gate.metrics import measure
from grader.gate.rows import BLOCKING_ROLES, assess, counts_of, is_open
from grader.report.model import Document, Failure, Outcome, Sampling, Suite

# A passing drop this unlikely is worth a warning, where `maxSamples` is too small to show one.
_SUSPICIOUS = 0.05
# The rate to which `maxSamples` should be able to show a fall from "always".
_UNSTABLE_RATE = 0.6


def decide(suite: Suite) -> None:
    """Fill in the rows, metrics, failures and verdict. Deciding again gives the same result."""
    widespread = is_widespread(suite)
    failures = [
        failure
        for document in suite.documents
        for failure in _fill_rows(document, suite.sampling, widespread)
    ]
    if suite.sampling.gate == "regression":
        failures += aggregate_failures(suite, proven=widespread and not failures)
    metric_failures, metric_errors = measure(suite)
    suite.failures = failures + metric_failures
    suite.errors = [*_from_elsewhere(suite.errors), *_errors(suite), *metric_errors]
    suite.warnings = [*_from_elsewhere(suite.warnings), *_warnings(suite)]
    suite.verdict = _verdict(suite)


def _fill_rows(document: Document, sampling: Sampling, widespread: bool) -> list[Failure]:
    look = Look.at(document, sampling)
    failures = []
    for row, counts in zip(document.facts, counts_of(document), strict=True):
        finding = assess(counts, look)
        row.base = None if counts.base is None else counts.base.as_count()
        row.head = counts.head.as_count()
        row.status = finding.status
        row.blocking = finding.fault is not None and sampling.gate != "report"
        row.unconfirmed = finding.unconfirmed and finding.status != "error"
        in_doubt = finding.fault is None and is_open(counts, look, widespread)
        row.unsettled = in_doubt and look.drawn >= look.first
        row.p_value = finding.p_value
        if finding.fault and row.blocking:
            failures.append(
                Failure(
                    kind="removed" if counts.removed else "fact",
                    message=messages.row_failure(document, row, finding.fault),
                    document=document.id,
                    label=row.label,
                )
            )
    return failures


def _from_elsewhere(notes: Sequence[str]) -> list[str]:
    return [note for note in notes if not note.startswith(messages.OPENING)]


def _errors(suite: Suite) -> Iterator[str]:
    sampling, documents = suite.sampling, suite.documents
    if undrawn := [one for one in documents if Look.at(one, sampling).drawn < sampling.samples]:
        yield messages.undrawn(undrawn, sampling.samples)
    if unjudged := list(filter(_has_unjudged, documents)):
        yield messages.unjudged(unjudged)
    if unsettled := [(one, row) for one in documents for row in one.facts if row.unsettled]:
        yield messages.unsettled(unsettled)


def _has_unjudged(document: Document) -> bool:
    samples = [*(document.base_samples or []), *document.head_samples]
    return any(sample.error is not None for sample in samples) or any(
        row.head.errors or (row.base and row.base.errors) for row in document.facts
    )


def _warnings(suite: Suite) -> Iterator[str]:
    if not suite.documents:
        return
    look = Look.at(suite.documents[0], suite.sampling)
    always, unstable = (Tally(int(rate * look.most), look.most) for rate in (1, _UNSTABLE_RATE))
    if look.strict or drop_p_value(always, unstable) <= look.drop_level(always):
        return
    suspects = [
        (document, row)
        for document in suite.documents
        for row in document.facts
        if row.role in BLOCKING_ROLES
        and row.status in ("flaky", "missing")
        and not (row.blocking or row.unsettled)
        and row.p_value is not None
        and row.p_value <= _SUSPICIOUS
    ]
    if suspects:
        yield messages.too_few_allowed(suspects, look.most)


def _verdict(suite: Suite) -> Outcome:
    if suite.failures:
        return "fail"
    if suite.errors or any(document.errors for document in suite.documents):
        return "error"
    return "pass" if suite.documents else "skipped"
