"""The gate step: one suite's decision, from its samples alone."""

from collections.abc import Collection, Iterator, Sequence

from grader.core.english import counted
from grader.core.results import (
    BLOCKING_ROLES,
    Count,
    Document,
    Evidence,
    Failure,
    Outcome,
    Row,
    Sample,
    Suite,
)
from grader.core.settings import Sampling
from grader.core.verdicts import Verdict
from grader.gate.aggregates import declines, is_widespread
from grader.gate.blindness import blind_spots, blind_suite, is_blank
from grader.gate.exact import drop_p_value
from grader.gate.figures import figures_in_doubt
from grader.gate.looks import Look
from grader.gate.metrics import Measures
from grader.gate.rows import assess, counts_of, is_open, samples_for_rows
from grader.gate.wording import DocumentRow, row_failure, some, some_rows
from grader.matching.reading import sentence_around

# A passing drop this unlikely is worth a warning, where `maxSamples` is too small to show one.
_SUSPICIOUS = 0.05
# The rate to which `maxSamples` should be able to show a fall from "always".
_UNSTABLE_RATE = 0.6


def samples_wanted(document: Document, sampling: Sampling, widespread: bool = False) -> int:
    """Gives the samples that each side should have. A settled document has them already."""
    wanted = samples_for_rows(document, sampling, widespread)
    if figures_in_doubt(document, sampling):
        return max(wanted, Look.at(document, sampling).next_size)
    return wanted


def decide(suite: Suite, whole: bool = True) -> Suite:
    """Gives the suite with its results, or with its rows' alone where it is not `whole`."""
    sampling = suite.sampling
    widespread = is_widespread(suite.documents, sampling)
    measures = Measures(suite)
    documents, failures = [], []
    for document in suite.documents:
        rows = list(_rows(document, sampling, widespread))
        failures += [failure for _, failure in rows if failure]
        documents.append(
            document.replace(
                facts=[row for row, _ in rows],
                metrics=measures.of_documents[document.id],
                errors=list(dict.fromkeys(_causes(document))),
            )
        )

    errors = [*_errors(documents, sampling), *measures.errors]
    if whole:
        if sampling.gate == "regression" and not sampling.drift:
            failures += declines(documents, sampling, proven=widespread and not failures)
        failures += measures.failures
        errors += blind_suite(documents)
        too_few = _too_few_allowed(documents, sampling)
        suite = suite.with_warnings(*too_few, *blind_spots(documents), *measures.warnings)
    verdict: Outcome = "pass" if documents else "skipped"
    if failures or errors or any(document.errors for document in documents):
        verdict = "fail" if failures else "error"
    return suite.replace(
        verdict=verdict,
        documents=documents,
        failures=failures,
        metrics=measures.of_suite,
        errors=errors,
    )


def only_rows(suite: Suite, labels: Collection[str]) -> Suite:
    """Keeps the rows with these labels, or all where there is none, for a partial run."""

    def narrowed(document: Document) -> Document:
        kept = [n for n, row in enumerate(document.facts) if not labels or row.label in labels]

        def side(samples: Sequence[Sample]) -> list[Sample]:
            return [
                sample.replace(verdicts=sample.verdicts and [sample.verdicts[n] for n in kept])
                for sample in samples
            ]

        return document.replace(
            facts=[document.facts[position] for position in kept],
            base_samples=document.base_samples and side(document.base_samples),
            head_samples=side(document.head_samples),
        )

    documents = list(map(narrowed, suite.documents))
    decided = decide(suite.replace(documents=documents), whole=False)
    return decided.replace(metrics=[])


def _rows(
    document: Document, sampling: Sampling, widespread: bool
) -> Iterator[tuple[Row, Failure | None]]:
    look = Look.at(document, sampling)
    for position, counts in enumerate(counts_of(document, look)):
        finding = assess(counts, look)
        fault = None if sampling.gate == "report" else finding.fault
        in_doubt = finding.fault is None and is_open(counts, look, widespread)
        row = document.facts[position].replace(
            base=counts.base or counts.record,
            head=counts.head,
            status=finding.status,
            blocking=fault is not None,
            unconfirmed=finding.unconfirmed and finding.status != "error",
            unsettled=in_doubt and look.drawn >= look.first,
            p_value=finding.p_value,
            evidence=_evidence(document, position),
        )
        failure = fault and Failure(
            kind="removed" if counts.removed else "fact",
            message=row_failure(document.id, row, fault),
            document=document.id,
            label=row.label,
        )
        yield row, failure


def _evidence(document: Document, position: int) -> Evidence | None:
    """Picks what the summaries said, for a row that head does not always keep."""

    def graded(samples: Sequence[Sample]) -> list[tuple[Sample, Verdict]]:
        return [(sample, sample.verdicts[position]) for sample in samples if sample.error is None]

    row = document.facts[position]
    base, head = map(graded, document.sides)
    misses = [miss for miss in head if miss[1].kept is False]
    if not misses:
        unjudged = (verdict for _, verdict in (*head, *base) if verdict.kept is None)
        return next((Evidence(reason=verdict.reason) for verdict in unjudged), None)
    sample, verdict = max(misses, key=lambda miss: bool(miss[1].evidence))
    keeping = (
        sentence_around(kept_in.text, kept.span) if kept.span else kept.evidence
        for kept_in, kept in base
        if kept.kept and row.role in ("must-keep", "key")
    )
    invented = [claim.text for miss, _ in misses for claim in miss.invented]
    return Evidence(
        base=next(keeping, None),
        head=sample.text,
        reason=verdict.reason,
        near_miss=verdict.evidence or None,
        invented=list(dict.fromkeys(invented)) if row.kind == "grounded" else [],
    )


def _causes(document: Document) -> Iterator[str]:
    """Yields the reasons why summaries or verdicts are missing."""
    samples = document.samples
    yield from (sample.error for sample in samples if sample.error)
    for sample in samples:
        for row, verdict in zip(document.facts, sample.verdicts, strict=False):
            if verdict.kept is None and not verdict.stopped:
                yield f"{row.label}: {verdict.reason}"
    yield from (error for sample in samples for error in sample.metric_errors)
    if is_blank(document):  # blank on both sides is no drop, and must not pass for that
        yield "every head summary is empty; a reasoning model may need more maxTokens"


def _placed(documents: Sequence[Document]) -> list[DocumentRow]:
    return [DocumentRow(document.id, row) for document in documents for row in document.facts]


def _errors(documents: Sequence[Document], sampling: Sampling) -> Iterator[str]:
    if undrawn := [
        document.id
        for document in documents
        if Look.at(document, sampling).drawn < sampling.samples
    ]:
        yield (
            f"The gate could not judge {some(undrawn)}: the run ended before it had "
            f"{counted(sampling.samples, 'sample')} of each prompt."
        )
    if unjudged := [document.id for document in documents if _has_unjudged(document)]:
        yield f"The gate could not judge every summary of {some(unjudged)}."
    if unsettled := [placed for placed in _placed(documents) if placed.row.unsettled]:
        yield (
            f"The gate could not settle {some_rows(unsettled)}: the run ended before there were "
            "enough samples. Run it again, with a larger budget if that was spent."
        )


def _has_unjudged(document: Document) -> bool:
    return any(sample.error is not None for sample in document.samples) or any(
        row.head.errors or (row.base and row.base.errors) for row in document.facts
    )


def _too_few_allowed(documents: Sequence[Document], sampling: Sampling) -> Iterator[str]:
    look = Look.at(Document(id=""), sampling)
    always, unstable = (Count(int(rate * look.most), look.most) for rate in (1, _UNSTABLE_RATE))
    if look.strict or drop_p_value(always, unstable) <= look.drop_level(always):
        return
    suspects = [
        DocumentRow(document, row)
        for document, row in _placed(documents)
        if row.role in BLOCKING_ROLES
        and row.status in ("flaky", "missing")
        and not (row.blocking or row.unsettled)
        and row.p_value is not None
        and row.p_value <= _SUSPICIOUS
    ]
    if suspects:
        yield (
            f"The gate could not tell a drop from chance for {some_rows(suspects)}, as "
            f"maxSamples is only {look.most}. Raise it to see drops of this size."
        )
