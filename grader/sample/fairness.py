"""Finds differences between the sides that come from the model, and not from the edit."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from grader.core.notes import ModelChanged
from grader.core.results import Count, Drawn, Sample
from grader.gate.decision import Decision, DocumentDecision, RowDecision
from grader.gate.exact import compare_counts
from grader.gate.independence import Side, tally_row

_LARGE_FALL = 0.6
_FEWEST_SAMPLES = 3  # with fewer, two snapshots that share the load may fall one to a side
_TESTS = 5  # makes a lopsided share rare by chance, as there is one test in every run


def is_troubled(document: DocumentDecision, decision: Decision) -> bool:
    """Tells whether the document has a part in a failure or a warning, or only base is blind."""
    drawn = document.drawn
    if keeps_nothing(drawn, drawn.base_samples) and not keeps_nothing(drawn, drawn.head_samples):
        return True
    fell = any(metric.fell for metric in decision.metrics)
    return fell or bool(decision.totals) or any(map(_fell, document.rows))


def keeps_nothing(document: Drawn, samples: Sequence[Sample] | None) -> bool:
    """Tells whether one side's answers lack every fact, as a proxy's error text does."""
    facts = [n for n, row in enumerate(document.facts) if row.role == "must-keep"]
    return bool(samples and facts) and not any(tally_row(samples or [], n).kept for n in facts)


def _fell(row: RowDecision) -> bool:
    is_bad = row.blocking or row.status in ("lost", "unstable")
    return row.status == "brittle" or (is_bad and row.fall > 0)


def model_change(model: str, cached: Decision, fresh: Decision) -> ModelChanged | None:
    """Compares a decision on cached base samples with the one on fresh samples of that base."""
    gone = [
        (row.document, row.criterion.label)
        for before, after in zip(cached.documents, fresh.documents, strict=True)
        for position, row in enumerate(before.rows)
        if _fell(row)
        and _base_rate(before.drawn, position) - _base_rate(after.drawn, position) >= _LARGE_FALL
    ]
    is_cleared = bool(cached.totals) and fresh.verdict == "pass"
    return ModelChanged(model, gone) if gone or is_cleared else None


def _base_rate(document: Drawn, position: int) -> float:
    count = tally_row(Side.of(document.base_samples or []).exact, position)
    return count.rate if count.samples else 1.0


def other_models(asked: str, documents: Sequence[Drawn]) -> set[str]:
    """Finds the snapshots that cannot be compared, where both sides asked for one model.

    Snapshots that share the load of both sides count as one model, as some providers have it.
    """
    paired = [each for each in documents if each.base_samples is not None]
    base = Counter(s.snapshot for each in paired for s in each.base_samples or () if s.snapshot)
    head = Counter(s.snapshot for each in paired for s in each.head_samples if s.snapshot)
    seen, name = {*base, *head}, asked.rpartition("/")[2].removesuffix("-latest")
    version = rf"(?i)(?:.*[/.])?{re.escape(name)}(?:[-@:_]v?\d.*)?"
    if (own := {each for each in seen if re.fullmatch(version, each)}) and own != seen:
        return seen - own
    if own:  # the bare name does not say which of its versions answered
        del base[asked], head[asked]
    if min(base.total(), head.total()) >= _FEWEST_SAMPLES and base.keys().isdisjoint(head):
        return {*base, *head}

    def is_lopsided(snapshot: str) -> bool:
        first, second = (Count(kept=side[snapshot], samples=side.total()) for side in (base, head))
        return compare_counts(first, second, _TESTS) != "unclear"

    return set(filter(is_lopsided, {*base, *head}))


def without_answers_of(document: Drawn, others: Collection[str], asked: str) -> Drawn:
    """Turns the samples of those snapshots into errors, so that nothing is concluded from them."""

    def checked(samples: Sequence[Sample]) -> list[Sample]:
        return [
            Sample(index=each.index, variation=each.variation, error=cause(each.snapshot))
            if each.snapshot in others
            else each
            for each in samples
        ]

    def cause(snapshot: str) -> str:
        return (
            f"both sides asked for {asked}, but only some answers came from {snapshot}, as when a "
            "gateway falls back to another model; those were not compared or cached, so run again"
        )

    base = None if document.base_samples is None else checked(document.base_samples)
    return replace(document, base_samples=base, head_samples=checked(document.head_samples))
