"""Tries every candidate in turn, so that none slows another and each can be given up alone."""

from collections.abc import Sequence

from grader.core.errors import MissingKeyError
from grader.plan.suite import SuitePlan
from grader.report.ranking import Ranking, Standing
from grader.sample.estimate import estimate
from grader.sample.session import Session
from grader.tools.rank.candidates import RankCandidate
from grader.tools.rank.trial import try_out


def rank(today: Sequence[SuitePlan], others: Sequence[RankCandidate], session: Session) -> Ranking:
    standings, todays = zip(*(try_out(candidate, session) for candidate in others), strict=True)
    if isinstance(session.meter.stopped, MissingKeyError):
        raise session.meter.stopped
    unrun = Standing(verdict="error")
    fullest = max(filter(None, todays), key=lambda standing: standing.samples, default=unrun)
    own = RankCandidate(today)
    priced = {
        position: standing.cost_per_1000
        for position, standing in enumerate(standings)
        if standing.verdict == "pass" and standing.cost_per_1000 is not None
    }
    return Ranking(
        best=min(priced, key=priced.__getitem__, default=None),
        candidates=list(standings),
        today=fullest.replace(prompt=own.prompt, model=own.model),
        usage=session.usage(),
        warnings=session.meter.take_warnings(),
    )


def dry_run(others: Sequence[RankCandidate], session: Session) -> Ranking:
    return Ranking(
        candidates=[
            Standing(prompt=candidate.prompt, model=candidate.model) for candidate in others
        ],
        estimate=estimate([suite for candidate in others for suite in candidate.suites], session),
    )
