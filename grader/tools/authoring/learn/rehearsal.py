"""Tries the config's own facts and metrics on the summaries that were learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.core.cases import Case
from grader.core.results import Count, Suite
from grader.plan.suite import SuitePlan

_JUDGED_METRICS = ("grounded", "faithfulness", "coherence", "coverage")


@dataclass(frozen=True)
class Rehearsal:
    """What may fail one suite's first run, although every learnt fact is kept."""

    suite: str
    missed: Sequence[tuple[str, str, Count]]  # a document, a fact's label, and how often it passed
    totals: Sequence[str]
    untried: Sequence[str]  # the facts and metrics that a judge would be paid for


def free_of_charge(suite: SuitePlan, cases: Sequence[Case]) -> SuitePlan:
    """Plans these cases with the config's facts and metrics that need no judge."""
    checks = tuple(each for each in suite.cases[0].checks if not each.needs_judge)
    own = [
        replace(
            case, checks=tuple(replace(e, language=case.fixture.graded_language) for e in checks)
        )
        for case in cases
    ]
    targets = {n: each for n, each in suite.metrics.targets.items() if n not in _JUDGED_METRICS}
    metrics = replace(suite.metrics, targets=targets)
    return replace(suite, cases=own, judge=None, metrics=metrics)


def rehearsal_of(suite: SuitePlan, decided: Suite) -> Rehearsal:
    missed = [
        (document.id, row.label, row.head)
        for document in decided.documents
        for row in document.facts
        if row.head.rate < (1 if row.min_rate is None else row.min_rate)
    ]
    claims = [each.label for each in suite.cases[0].checks if each.fact and each.needs_judge]
    judged = [n for n, each in suite.metrics.targets.items() if n in _JUDGED_METRICS and each.gates]
    totals = [failure.message for failure in decided.failures if failure.document is None]
    return Rehearsal(suite.id, missed, totals, [*claims, *judged])
