"""Picks, for each row that head does not always keep, what the summaries said."""

from collections.abc import Sequence

from grader.core.verdicts import Verdict
from grader.matching.reading import sentence_around
from grader.report.model import Document, Evidence, Row, Sample


def add_evidence(document: Document) -> None:
    for position, row in enumerate(document.facts):
        base = _graded(document.base_samples or [], position)
        row.evidence = _evidence(row, base, _graded(document.head_samples, position))


def sample_errors(document: Document) -> list[str]:
    """Why summaries or verdicts are missing; each cause once."""
    samples = [*(document.base_samples or []), *document.head_samples]
    causes = [sample.error for sample in samples if sample.error]
    causes += [
        f"{row.label}: {verdict.reason}"
        for sample in samples
        for row, verdict in zip(document.facts, sample.verdicts, strict=False)
        if verdict.kept is None
    ]
    causes += [cause for sample in samples for cause in sample.metric_errors]
    written = [sample for sample in document.head_samples if sample.error is None]
    needs_words = any(row.role == "must-keep" for row in document.facts)
    if needs_words and written and not any(sample.text.strip() for sample in written):
        # Blank on both sides is no drop, and must not pass for that.
        causes.append("every head summary is empty; a reasoning model may need more maxTokens")
    return list(dict.fromkeys(causes))


def _graded(samples: Sequence[Sample], position: int) -> list[tuple[Sample, Verdict]]:
    return [(sample, sample.verdicts[position]) for sample in samples if sample.error is None]


def _evidence(
    row: Row, base: list[tuple[Sample, Verdict]], head: list[tuple[Sample, Verdict]]
) -> Evidence | None:
    misses = [each for each in head if each[1].kept is False]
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
