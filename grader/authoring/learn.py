"""Finds the facts that today's summaries reliably keep, and writes them as fixtures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from grader.authoring.chooser import Summaries, choose_facts, grade_facts
from grader.authoring.claims import count_of
from grader.authoring.documents import FixtureFolder, headed
from grader.authoring.drafts import Draft, write_drafts
from grader.authoring.places import existing_twin
from grader.core.errors import CallError, MustkeepError, Problem, StopError
from grader.core.lists import unique
from grader.core.results import Document
from grader.core.stored import digest
from grader.gate.suite import decide
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw_all
from grader.sample.session import Session

BRITTLE = "Left out as brittle, since an idle edit might lose them:"
DROPPED = "Today's prompt already drops these weighty facts:"


def study(
    drafts: Sequence[Draft], plans: Sequence[SuitePlan], judge: str | None, session: Session
) -> tuple[list[Draft | Problem], list[str]]:
    """Gives each draft with its facts, and what the config's own facts and metrics fail on.

    Raises MustkeepError if the asking was stopped. The cache then has the answers so far.
    """
    drawn = [_drawn(plan, session) for plan in plans]

    def learn(position: int) -> Draft | Problem:
        own = (series[position] for series in drawn)
        summaries = [(series.case.fixture, sample) for series in own for sample in series.samples]
        try:
            session.meter.check_running()
            return _with_facts(drafts[position], summaries, judge, session)
        except (CallError, StopError) as error:
            return Problem(drafts[position].document.id, str(error))

    results = session.map(learn, range(len(drafts)))
    if stopped := session.meter.stopped:
        raise MustkeepError(f"{stopped}\nnothing was written; run it again to go on from the cache")
    return results, unique(chain(*map(_failures, plans, drawn)))


def _drawn(plan: SuitePlan, session: Session) -> list[Series]:
    grading = plan.sampling.variations, plan.sampling.samples, plan.metrics
    drawn = [Series(session, plan.head, case, None, *grading) for case in plan.cases]
    draw_all([[series] for series in drawn], [plan.sampling.max_samples] * len(drawn))
    return drawn


def _failures(plan: SuitePlan, drawn: Sequence[Series]) -> Iterator[str]:
    documents = [
        Document(id=series.case.fixture.id, facts=series.case.rows(), head_samples=series.samples)
        for series in drawn
        if not any(sample.error for sample in series.samples)
    ]
    if plan.sampling.gate == "report" or not documents:
        return
    suite = decide(plan.outline.replace(documents=documents))
    yield from (failure.message for failure in suite.failures if failure.document is None)
    for document in suite.documents:
        for row in document.facts:
            if row.head.rate < (1 if row.min_rate is None else row.min_rate):
                yield f"{document.id}: {row.label} passes in {row.head}"


def _with_facts(draft: Draft, summaries: Summaries, judge: str | None, session: Session) -> Draft:
    facts, brittle, dropped = choose_facts(summaries, judge, session)
    left_out = {BRITTLE: brittle, DROPPED: dict.fromkeys(dropped, "")}
    known = [fact for fact in draft.known if judge or fact.kind != "claim"]
    verdicts = zip(known, grade_facts(known, summaries, judge, session), strict=True)
    counts = {fact: count_of(own) for fact, own in verdicts}
    return replace(draft, must_keep=facts, left_out=left_out, counts=counts)


_LEARNT = """\
# By `mustkeep learn`: each fact is in the document, and four in five summaries or more kept it.
# Delete those that a reader would not miss.
"""
_LONGEST_STEM = 80


def write_fixtures(drafts: Sequence[Draft], folder: FixtureFolder) -> Iterator[str]:
    """Writes the drafts that have a fact, under names that nothing else has. Yields what to say."""
    taken = {"mustkeep", *(fixture.id.casefold() for fixture in folder.fixtures)}
    place = folder.root / folder.path
    for draft in (draft for draft in drafts if draft.must_keep):
        stem = re.sub(r"[^\w-]+", "-", draft.stem)[:_LONGEST_STEM].strip("-") or "document"
        while stem.casefold() in taken or existing_twin(place / f"{stem}.yml"):
            stem += f"-{digest(draft.document.text)[:6]}"
        taken.add(stem.casefold())
        yield write_drafts(place / f"{stem}.yml", [draft], _LEARNT)
    for heading in (BRITTLE, DROPPED):
        lines = [
            f"{draft.document.id}: {proposal.label} ({proposal.fact.sought()}){remark}"
            for draft in drafts
            for proposal, remark in draft.left_out[heading].items()
        ]
        yield from headed(heading, lines)
    factless = [draft.document.id for draft in drafts if not draft.must_keep]
    hint = "" if folder.judge else " (a `judge` would add claims)"
    yield from headed(f"No fixture, since no fact was kept reliably{hint}:", factless)
