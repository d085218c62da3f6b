"""Puts one candidate through the gate, and stops paying once it has clearly failed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

from grader.core.errors import UnusableModelError
from grader.core.results import BLOCKING_ROLES, Drawn, Outcome, Sample
from grader.gate.decision import Decision, Rules
from grader.gate.looks import smallest_seen_rate
from grader.gate.suite import decide
from grader.plan.suite import SuitePlan
from grader.report.cost import cost_of_1000
from grader.report.ranking import LostFact, Standing
from grader.report.sentences import sentences
from grader.sample.collect import Sampled, collect
from grader.sample.session import Session
from grader.sample.strategies import for_the_gate
from grader.tools.rank.candidates import Contender

_FIRST_WAVE = 4  # documents; each further wave doubles them

_Tried = tuple[Sampled, Decision]


def try_out(contender: Contender, session: Session) -> tuple[Standing, Standing | None]:
    """Gives the candidate's standing, and today's on the same documents where that could run."""
    tried: list[_Tried] = []
    for suite in contender.suites:
        tried.append(_in_waves(suite, session))
        if tried[-1][1].verdict == "fail" or session.slots.stopped:
            break
    stopped = session.slots.stopped
    if isinstance(stopped, UnusableModelError):  # the next candidate may work
        session.slots.resume(after=[stopped])
    return _standing(contender, tried, str(stopped) if stopped else None), _today(tried)


def _in_waves(suite: SuitePlan, session: Session) -> _Tried:
    size = _FIRST_WAVE
    while True:
        [drawn] = collect([replace(suite, cases=suite.cases[:size])], session, for_the_gate)
        is_whole, stopped = size >= len(suite.cases), session.slots.stopped
        rules = Rules(suite.sampling, suite.metrics.targets)
        decision = decide(drawn.documents, rules, [str(stopped)] if stopped else [], is_whole)
        if is_whole or stopped or decision.verdict == "fail":
            return drawn, decision
        suite, size = replace(drawn.plan, cases=suite.cases), 2 * size


def _standing(contender: Contender, tried: Sequence[_Tried], stop: str | None) -> Standing:
    decisions = [decision for _, decision in tried]
    verdicts = {decision.verdict for decision in decisions}
    verdict: Outcome = "fail" if "fail" in verdicts else "pass"
    if verdict == "pass" and (stop or verdicts != {"pass"}):
        verdict = "error"
    rows = [row for decision in decisions for row in decision.rows if row.blocking]
    rows += (row for each in decisions for row in each.declining_rows)
    notes = [*filter(None, [stop]), *(note for each in tried for note in _notes(*each))]
    planned = sum(len(suite.cases) for suite in contender.suites)
    return _measured([drawn for drawn, _ in tried], of_base=False).model_copy(
        update={
            "prompt": contender.prompt,
            "model": contender.model,
            "verdict": verdict,
            "lost": [LostFact(document=row.document, label=row.criterion.label) for row in rows],
            "untried_documents": planned - sum(len(drawn.documents) for drawn, _ in tried),
            "smallest_seen_rate": min(smallest_seen_rate(s.sampling) for s in contender.suites),
            "notes": list(dict.fromkeys(notes)),
        }
    )


def _notes(drawn: Sampled, decision: Decision) -> Iterator[str]:
    yield from sentences([*drawn.plan.warnings, *decision.totals, *decision.errors])
    yield from sentences(error for each in decision.documents for error in each.errors)


def _today(tried: Sequence[_Tried]) -> Standing | None:
    suites = [drawn for drawn, _ in tried if drawn.plan.base]
    return _measured(suites, of_base=True) if suites else None


def _measured(suites: Sequence[Sampled], of_base: bool) -> Standing:
    """Measures one side on the first samples, which no outcome has selected."""

    def first(suite: Sampled, document: Drawn) -> list[Sample]:
        side = document.base_samples if of_base else document.head_samples
        return [s for s in side or () if s.index < suite.plan.sampling.samples and not s.error]

    sides = [[first(suite, each) for each in suite.documents] for suite in suites]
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
    seconds = [each.seconds for side in sides for own in side for each in own if each.seconds]
    return Standing(
        kept=round(fmean(kept), 4) if kept else None,
        cost_per_1000=fmean(known) if known and known == costs else None,
        seconds=median(seconds) if seconds else None,
        samples=len(kept),
    )
