"""One suite's decision, from its samples alone."""

from collections.abc import Collection, Iterator, Sequence

from grader.core.notes import Note, Remark
from grader.core.results import BLOCKING_ROLES, Drawn, Sampling
from grader.gate.aggregates import declines, is_widespread
from grader.gate.blindness import blind_spots, blind_suite, is_blank
from grader.gate.decision import (
    AllEmpty,
    Decision,
    Decline,
    DocumentDecision,
    FiguresFell,
    MetricMissed,
    RowDecision,
    RowUnjudged,
    Rules,
    TooFewAllowed,
    Undrawn,
    Unjudged,
    Unsettled,
)
from grader.gate.exact import Tally, drop_p_value
from grader.gate.looks import Look
from grader.gate.metrics import measure
from grader.gate.rows import assess, counts_of, is_open

# A passing drop this unlikely is worth a warning, where `maxSamples` is too small to show one.
_SUSPICIOUS = 0.05
# The rate to which `maxSamples` should be able to show a fall from "always".
_UNSTABLE_RATE = 0.6


def decide(
    documents: Sequence[Drawn], rules: Rules, stops: Collection[str] = (), whole: bool = True
) -> Decision:
    """Decides a suite, or the rows alone where a shard does not have the `whole` of it.

    `stops` are the errors that ended the run. They are told once, and not for each document.
    """
    sampling = rules.sampling
    widespread = is_widespread(documents, sampling)
    measures = measure(documents, rules)
    decided = [
        DocumentDecision(
            document,
            list(_rows(document, sampling, widespread)),
            measures.of_documents[document],
            list(dict.fromkeys(_causes(document, stops))),
        )
        for document in documents
    ]
    rows = [row for document in decided for row in document.rows]
    totals: list[Decline | MetricMissed | FiguresFell] = []
    if whole and sampling.gate == "regression":
        totals += declines(decided, sampling, widespread and not any(r.blocking for r in rows))
    totals += measures.failures if whole else ()
    errors = [*_errors(decided, rows, sampling), *measures.errors]
    warnings = list(_warnings(rows, Look.at(documents[0], sampling))) if documents else []
    if whole:
        errors += blind_suite(decided)
        warnings += [*blind_spots(decided), *measures.warnings]
    return Decision(decided, measures.of_suite, totals, errors, warnings)


def _rows(document: Drawn, sampling: Sampling, widespread: bool) -> Iterator[RowDecision]:
    look = Look.at(document, sampling)
    for criterion, counts in zip(document.facts, counts_of(document, look), strict=True):
        finding, base = assess(counts, look), counts.base or counts.record
        in_doubt = finding.fault is None and is_open(counts, look, widespread)
        yield RowDecision(
            document=document.id,
            criterion=criterion,
            removed=counts.removed,
            base=base and base.as_count(),
            head=counts.head.as_count(),
            status=finding.status,
            fault=None if sampling.gate == "report" else finding.fault,
            unconfirmed=finding.unconfirmed and finding.status != "error",
            unsettled=in_doubt and look.drawn >= look.first,
            p_value=finding.p_value,
        )


def _causes(document: Drawn, stops: Collection[str]) -> Iterator[Remark]:
    """Yields the reasons why summaries or verdicts are missing."""
    samples = [*(document.base_samples or []), *document.head_samples]
    yield from (each.error for each in samples if each.error and each.error not in stops)
    for sample in samples:
        for row, verdict in zip(document.facts, sample.verdicts, strict=False):
            if verdict.kept is None and verdict.reason not in stops:
                yield RowUnjudged(row.label, verdict.reason)
    for sample in samples:
        stopped = [f"{name}: {stop}" for stop in stops for name in sample.metrics]
        yield from (error for error in sample.metric_errors if error not in stopped)
    if is_blank(document):
        yield AllEmpty()  # blank on both sides is no drop, and must not pass for that


def _errors(
    documents: Sequence[DocumentDecision], rows: Sequence[RowDecision], sampling: Sampling
) -> Iterator[Note]:
    drawn = [each.drawn for each in documents]
    if undrawn := [one.id for one in drawn if Look.at(one, sampling).drawn < sampling.samples]:
        yield Undrawn(undrawn, sampling.samples)
    if unjudged := [each.drawn.id for each in documents if _has_unjudged(each)]:
        yield Unjudged(unjudged)
    if unsettled := [row for row in rows if row.unsettled]:
        yield Unsettled(unsettled)


def _has_unjudged(document: DocumentDecision) -> bool:
    samples = [*(document.drawn.base_samples or []), *document.drawn.head_samples]
    return any(sample.error is not None for sample in samples) or any(
        row.head.errors or (row.base and row.base.errors) for row in document.rows
    )


def _warnings(rows: Sequence[RowDecision], look: Look) -> Iterator[Note]:
    always, unstable = (Tally(int(rate * look.most), look.most) for rate in (1, _UNSTABLE_RATE))
    if look.strict or drop_p_value(always, unstable) <= look.drop_level(always):
        return
    suspects = [
        row
        for row in rows
        if row.criterion.role in BLOCKING_ROLES
        and row.status in ("flaky", "missing")
        and not (row.blocking or row.unsettled)
        and row.p_value is not None
        and row.p_value <= _SUSPICIOUS
    ]
    if suspects:
        yield TooFewAllowed(suspects, look.most)
