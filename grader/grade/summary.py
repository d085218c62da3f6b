"""Grades one summary on every row of its case, and measures it."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from grader.core.cases import Case, Check
from grader.core.chat import Completion
from grader.core.errors import CallError, StopError
from grader.core.facts import ClaimFact, Fact
from grader.core.options import Metrics
from grader.core.results import Sample
from grader.core.verdicts import Groundedness, Verdict
from grader.grade.judges import Judge
from grader.grade.metrics import free_metrics
from grader.matching import match_fact, unsupported_values

_Answer = TypeVar("_Answer")


def grade_summary(
    index: int, answer: Completion, case: Case, judge: Judge | None, metrics: Metrics | None
) -> Sample:
    """Grades a summary. Without `metrics` only the rows are graded, as for a resample."""
    fixture, summary = case.fixture, answer.text
    named = metrics.targets if metrics else {}
    grounded: Groundedness | str = "no judge"
    asks_grounded = "faithfulness" in named or any(check.fact is None for check in case.checks)
    if judge and asks_grounded:
        grounded = _try(lambda: judge.grade_groundedness(fixture.text, summary, fixture.language))
    verdicts = [
        grade_fact(summary, check.fact, check.language, judge, check.role == "forbidden")
        if check.fact
        else _grounded_verdict(grounded, check.threshold)
        for check in case.checks
    ]
    judged = grounded if isinstance(grounded, Groundedness) else None
    values: dict[str, float | None] = {}
    errors = []
    if metrics is not None:
        values = {**free_metrics(summary, fixture, metrics), **_coverage(case.checks, verdicts)}
        if asks_grounded:
            values["grounded"] = judged.score if judged else None
            values["faithfulness"] = float(not judged.hallucinated_claims) if judged else None
    if judge and "coherence" in named:
        rating = _try(lambda: judge.rate_coherence(fixture.text, summary))
        values["coherence"] = None if isinstance(rating, str) else rating.score
        if isinstance(rating, str):
            errors.append(f"coherence: {rating}")
    if "faithfulness" in named and isinstance(grounded, str):
        errors.append(f"faithfulness: {grounded}")
    return Sample(
        index=index,
        text=summary,
        snapshot=answer.snapshot,
        truncated=answer.finish == "length",
        verdicts=verdicts,
        metrics=values,
        metric_errors=errors,
        invented=judged.passages if judged else [],
        unsupported_values=(
            unsupported_values(fixture.text, summary, fixture.language) if metrics else []
        ),
    )


def grade_fact(
    summary: str, fact: Fact, language: str, judge: Judge | None, forbidden: bool = False
) -> Verdict:
    """Grades one fact. A forbidden fact is "kept" where the summary is clean of it."""
    if not isinstance(fact, ClaimFact):
        guarded = dataclasses.replace(fact, negation=False) if forbidden else fact
        verdict = match_fact(summary, guarded, language)
    else:
        answer = _try(lambda: judge.check_claim(summary, fact.text)) if judge else "no judge"
        verdict = Verdict(None, answer) if isinstance(answer, str) else answer
    if not forbidden or verdict.kept is None:
        return verdict
    if verdict.kept:
        return Verdict(False, f"says '{verdict.evidence}'", verdict.evidence, verdict.span)
    return _CLEAN


_CLEAN = Verdict(True, "not found")


def _try(ask: Callable[[], _Answer]) -> _Answer | str:
    """Gives the answer or the reason why there is none, so that the other rows still count."""
    try:
        return ask()
    except (CallError, StopError) as error:
        return str(error)


def _grounded_verdict(grounded: Groundedness | str, threshold: float) -> Verdict:
    if isinstance(grounded, str):
        return Verdict(None, grounded)
    reason = f"scored {grounded.score:.2f}"
    if grounded.score > threshold or grounded.score == 1:
        return Verdict(True, reason)
    first = grounded.passages[0] if grounded.passages else None
    reason = f"{reason}: {grounded.reasoning}"
    return Verdict(False, reason, first.text, first.span) if first else Verdict(False, reason)


def _coverage(checks: tuple[Check, ...], verdicts: list[Verdict]) -> dict[str, float | None]:
    kept = [
        verdict.kept
        for check, verdict in zip(checks, verdicts, strict=True)
        if check.role == "key" or (check.role == "must-keep" and check.change != "removed")
    ]
    if not kept:
        return {}
    return {"coverage": None if None in kept else kept.count(True) / len(kept)}
