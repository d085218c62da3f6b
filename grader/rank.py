"""Compares other models and prompts with today's, by the facts that they keep and by price."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, median
from typing import Any

from grader.authoring.learnt import with_learnt_facts
from grader.core.errors import MissingKeyError, MustkeepError, UnusableModelError
from grader.core.lists import unique
from grader.core.request import ModelSpec
from grader.core.results import BLOCKING_ROLES, Suite, overall_verdict
from grader.core.settings import RunScope
from grader.core.text import listed, require_known
from grader.gate.rows import smallest_seen_rate
from grader.gate.suite import decide
from grader.plan import rules
from grader.plan.suite import SuitePlan
from grader.report.ranking import LostFact, Ranking, Standing
from grader.report.sentences import cost_of_1000
from grader.revisions.pair import Revisions
from grader.run import SOURCES, plan_run, with_a_judge
from grader.sample.collect import collect
from grader.sample.estimate import estimate
from grader.sample.session import Session
from grader.sources.source import open_source

# A model and a prompt to try: each suite has today's source as base, and this one as head.
Candidate = Sequence[SuitePlan]


def _names(candidate: Candidate) -> dict[str, Any]:
    models = ((suite.head.model.api, suite.head.model.name) for suite in candidate)
    return {
        "prompt": ", ".join(unique(suite.outline.prompt for suite in candidate)),
        "model": ", ".join(unique(":".join(filter(None, parts)) for parts in models)),
    }


def todays_suites(scope: RunScope, revisions: Revisions, suite_id: str | None) -> list[SuitePlan]:
    suites = plan_run(scope, revisions.without_base()).suites
    require_known(suite_id, [suite.id for suite in suites], "there is no suite")
    chosen = [suite for suite in suites if suite_id in (None, suite.id)]
    if programs := [suite.id for suite in chosen if not suite.declared.prompt]:
        cause = "chooses its own model and prompt; name a prompt's suite with --suite"
        raise MustkeepError(f"the program of suite {programs[0]} {cause}")
    return chosen


def contenders(
    today: Sequence[SuitePlan], prompts: Sequence[str], models: Sequence[str], revisions: Revisions
) -> list[Candidate]:
    """Pairs every prompt with every model. Where none of either is given, today's stands."""
    if prompts and len(today) > 1:
        names = listed((suite.id for suite in today), most=10)
        raise MustkeepError(f"--prompt needs the one suite that it is for; give --suite ({names})")
    references = unique(map(revisions.locate, prompts)) or [""]
    pairs = itertools.product(references, unique(models) or [""])
    return [[_edited(suite, *pair) for suite in today] for pair in pairs]


def _edited(suite: SuitePlan, reference: str, model: str) -> SuitePlan:
    base, today = suite.head, suite.declared
    declared = replace(today, prompt=reference or today.prompt)
    head = open_source(SOURCES, declared, base.context)
    if name := model or (base.model.name if head and head.needs_model else None):
        declared = declared.with_options(model=ModelSpec.named(name).over(today.options.model))
        head = open_source(SOURCES, declared, base.context)
    assert head is not None
    for case in suite.cases:  # a request that cannot be made must show before any is paid for
        head.question(case)
    # Whatever the config's gate, the question is whether the candidate is worse.
    is_deterministic = base.model.temperature == head.model.temperature == 0
    sampling = rules.sampling_for(
        today.options.replace(gate="regression"), is_deterministic, "compare"
    )
    sampling = sampling.replace(rows=suite.sampling.rows, suites=suite.sampling.suites)
    outline = Suite(
        id=suite.id, prompt=declared.prompt or "", sampling=sampling, targets=suite.outline.targets
    )
    return SuitePlan(outline, head, base, suite.cases, suite.judge, suite.metrics)


_FIRST_WAVE = 4  # documents; each further wave doubles them


def try_out(candidate: Candidate, session: Session) -> tuple[Standing, Standing | None]:
    """Gives the candidate's standing, and today's on the same documents where that could run."""
    tried = with_a_judge(partial(_tried, session), candidate, session)
    stops = [str(session.meter.stopped)] if session.meter.stopped else []
    if isinstance(session.meter.stopped, UnusableModelError):  # the next candidate may work
        session.meter.stopped = None
    planned = sum(len(plan.cases) for plan in candidate)
    standing = _measured(tried, of_base=False).replace(
        **_names(candidate),
        verdict=overall_verdict(tried, bool(stops), is_blocked=False),
        lost=[lost for suite in tried for lost in _lost(suite)],
        untried_documents=planned - sum(len(suite.documents) for suite in tried),
        smallest_seen_rate=min(smallest_seen_rate(s.sampling) for s in candidate),
        notes=unique(itertools.chain(stops, *map(_notes, tried))),
    )
    with_base = [suite for suite in tried if suite.base_model]
    return standing, _measured(with_base, of_base=True) if with_base else None


def _tried(session: Session, candidate: Candidate) -> list[Suite]:
    """Tries each suite in waves, until one fails."""
    tried: list[Suite] = []
    for plan in with_learnt_facts(candidate, session):
        for size in (_FIRST_WAVE * 2**wave for wave in itertools.count()):
            [sampled] = collect([plan.only(plan.cases[:size])], session)
            suite = decide(sampled, is_whole := size >= len(plan.cases))
            if session.meter.stopped or suite.verdict == "fail":
                return [*tried, suite]
            if is_whole:
                break
        tried.append(suite)
    return tried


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

    kept: list[bool] = []
    costs, seconds = [], []
    for suite in suites:
        side = []
        for document in suite.documents:
            drawn = document.sides[0 if of_base else 1]
            side.append(
                [own for own in drawn if own.index < suite.sampling.samples and not own.error]
            )
            for sample in side[-1]:
                seconds.append(sample.seconds)
                kept += (
                    verdict.kept
                    for row, verdict in zip(document.facts, sample.verdicts, strict=True)
                    if row.role in ("must-keep", "forbidden") and verdict.kept is not None
                )
        costs.append(cost_of_1000(suite.base_model if of_base else suite.model, side))
    known, seconds = [cost for cost in costs if cost is not None], [*filter(None, seconds)]
    return Standing(
        kept=round(fmean(kept), 4) if kept else None,
        cost_per_1000=fmean(known) if known and known == costs else None,
        seconds=median(seconds) if seconds else None,
        samples=len(kept),
    )


def rank(today: Sequence[SuitePlan], others: Sequence[Candidate], session: Session) -> Ranking:
    standings, todays = zip(*(try_out(candidate, session) for candidate in others), strict=True)
    if isinstance(session.meter.stopped, MissingKeyError):
        raise session.meter.stopped
    unrun = Standing(verdict="error")
    fullest = max(filter(None, todays), key=lambda standing: standing.samples, default=unrun)
    priced = {
        position: standing.cost_per_1000
        for position, standing in enumerate(standings)
        if standing.verdict == "pass" and standing.cost_per_1000 is not None
    }
    return Ranking(
        best=min(priced, key=priced.__getitem__, default=None),
        candidates=list(standings),
        today=fullest.replace(**_names(today)),
        usage=session.usage(),
        warnings=session.meter.take_warnings(),
    )


def dry_run(others: Sequence[Candidate], session: Session) -> Ranking:
    return Ranking(
        candidates=[Standing(**_names(candidate)) for candidate in others],
        estimate=estimate(list(itertools.chain(*others)), session),
    )
