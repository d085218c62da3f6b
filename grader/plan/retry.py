"""Narrows a plan to the documents and facts that an author names, to retry them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from grader.core.cases import Case
from grader.core.errors import MustkeepError
from grader.core.results import Partial
from grader.core.spelling import nearest
from grader.plan.plan import Plan
from grader.plan.unguarded import Unguarded


def narrowed(plan: Plan, partial: Partial) -> Plan:
    """Keeps the chosen documents, and nothing that only a whole run can judge.

    Each keeps all its checks and the sizes of the whole plan, as these decide how many samples
    it gets and how much evidence a row needs.
    """
    cases = [case for suite in plan.suites for case in suite.cases]
    _require(partial.documents, {case.fixture.id for case in cases}, "document", "has the id")
    cases = [
        case for case in cases if not partial.documents or case.fixture.id in partial.documents
    ]
    among = "of the chosen documents has the label" if partial.documents else "has the label"
    _require(partial.facts, {label for case in cases for label in _labels(case)}, "fact", among)
    labels = set(partial.facts)
    chosen = {case for case in cases if not labels or labels.intersection(_labels(case))}
    suites = [
        replace(suite, cases=own)
        for suite in plan.suites
        if (own := [case for case in suite.cases if case in chosen])
    ]
    return replace(plan, suites=suites, settled=[], unguarded=Unguarded(), untested_configs=())


def _labels(case: Case) -> Iterator[str]:
    return (check.label for check in case.checks)


def _require(names: Sequence[str], known: Collection[str], flag: str, having: str) -> None:
    causes = []
    for name in names:
        if name not in known:
            near = ", ".join(f"'{each}'" for each in nearest(name, known))
            causes.append(
                f"--{flag}: no {flag} {having} '{name}'" + (near and f"; nearest: {near}")
            )
    if causes:
        raise MustkeepError("\n".join(causes))
