"""Puts one candidate through the gate, and stops paying once it has clearly failed."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from grader.core.errors import UnusableModelError
from grader.core.results import BLOCKING_ROLES, Document, Sample, Suite, overall_verdict
from grader.gate.looks import smallest_seen_rate
from grader.gate.suite import decide
from grader.plan.suite import SuitePlan
from grader.report.cost import cost_of_1000
from grader.report.ranking import LostFact, Standing
from grader.sample.collect import collect
from grader.sample.session import Session
from grader.tools.rank.candidates import RankCandidate

_FIRST_WAVE = 4  # documents; each further wave doubles them


def try_out(candidate: RankCandidate, session: Session) -> tuple[Standing, Standing | None]:
    """Gives the candidate's standing, and today's on the same documents where that could run."""
    tried: list[Suite] = []
    for plan in candidate.suites:
        tried.append(_in_waves(plan, session))
        if tried[-1].verdict == "fail" or session.meter.stopped:
            break
    stops = [str(session.meter.stopped)] if session.meter.stopped else []
    if isinstance(session.meter.stopped, UnusableModelError):  # the next candidate may work
        session.meter.stopped = None
    planned = sum(len(plan.cases) for plan in candidate.suites)
    standing = _measured(tried, of_base=False).replace(
        prompt=candidate.prompt,
        model=candidate.model,
        verdict=overall_verdict(tried, stops, is_blocked=False),
        lost=[lost for suite in tried for lost in _lost(suite)],
        untried_documents=planned - sum(len(suite.documents) for suite in tried),
        smallest_seen_rate=min(smallest_seen_rate(s.sampling) for s in candidate.suites),
        notes=list(dict.fromkeys([*stops, *(note for suite in tried for note in _notes(suite))])),
    )
    with_base = [suite for suite in tried if suite.base_model]
    return standing, _measured(with_base, of_base=True) if with_base else None


def _in_waves(plan: SuitePlan, session: Session) -> Suite:
    size = _FIRST_WAVE
    while True:
        [sampled] = collect([plan.only(plan.cases[:size])], session)
        is_whole = size >= len(plan.cases)
        suite = decide(sampled, is_whole)
        if is_whole or session.meter.stopped or suite.verdict == "fail":
            return suite
        size *= 2


def _lost(suite: Suite) -> Iterator[LostFact]:
    """Yields the rows that block, and those that fell and fail only when taken together."""
    together = [failure.label for failure in suite.failures if failure.kind == "aggregate"]
    for document in suite.documents:
        for row in document.facts:
            fell = row.fall > 0 and row.role in BLOCKING_ROLES
            if row.blocking or (fell and (row.label in together or None in together)):
                yield LostFact(document=document.id, label=row.label)


def _notes(suite: Suite) -> Iterator[str]:
    yield from suite.warnings
    yield from (failure.message for failure in suite.failures if failure.document is None)
    yield from suite.errors
    yield from (error for document in suite.documents for error in document.errors)


def _measured(suites: Sequence[Suite], of_base: bool) -> Standing:
    """Measures one side on the first samples, which no outcome has selected."""

    def first(suite: Suite, document: Document) -> list[Sample]:
        side = document.sides[0 if of_base else 1]
        return [s for s in side if s.index < suite.sampling.samples and not s.error]

    sides = [[first(suite, document) for document in suite.documents] for suite in suites]
    kept = [
        verdict.kept
        for suite, side in zip(suites, sides, strict=True)
        for document, samples in zip(suite.documents, side, strict=True)
        for sample in samples
        for row, verdict in zip(document.facts, sample.verdicts, strict=True)
        if row.role in BLOCKING_ROLES and verdict.kept is not None
    ]
    models = (suite.base_model if of_base else suite.model for suite in suites)
    costs = [cost_of_1000(model, side) for model, side in zip(models, sides, strict=True)]
    known = [cost for cost in costs if cost is not None]
    seconds = [sample.seconds for side in sides for own in side for sample in own if sample.seconds]
    return Standing(
        kept=round(fmean(kept), 4) if kept else None,
        cost_per_1000=fmean(known) if known and known == costs else None,
        seconds=median(seconds) if seconds else None,
        samples=len(kept),
    )
