"""Picks, for each row that head does not always keep, what the summaries said."""

from collections.abc import Sequence

from grader.core.results import Criterion, Drawn, Sample
from grader.core.verdicts import Verdict
from grader.matching.reading import sentence_around
from grader.report.model import Evidence


def evidence_for(document: Drawn, position: int) -> Evidence | None:
    base, head = (
        _graded(side or [], position) for side in (document.base_samples, document.head_samples)
    )
    return _evidence(document.facts[position], base, head)


def _graded(samples: Sequence[Sample], position: int) -> list[tuple[Sample, Verdict]]:
    return [(sample, sample.verdicts[position]) for sample in samples if sample.error is None]


def _evidence(
    row: Criterion, base: list[tuple[Sample, Verdict]], head: list[tuple[Sample, Verdict]]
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
