"""Summarises the documents, and keeps the facts that every summary does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from grader.core.cases import Check
from grader.core.errors import CallError, MustkeepError, Problem, StopError
from grader.core.facts import Fixture
from grader.core.results import Count, Document, Sample
from grader.core.verdicts import Verdict
from grader.gate.suite import decide
from grader.grade.parts import measured_part
from grader.grade.summary import grade_check
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw_all
from grader.sample.session import Session
from grader.tools.authoring.learn.candidates import candidates
from grader.tools.authoring.suggest.article import SALIENT, ProposedFact
from grader.tools.authoring.suggest.choice import choose
from grader.tools.authoring.suggest.writing import Draft

BRITTLE = "Left out as brittle, since an idle edit might lose them:"
DROPPED = "Today's prompt already drops these weighty facts:"
_MOST_DROPPED = 3
_SAFE_SHARE = 0.75  # of a summary that the token limit cut short


def study(
    drafts: Sequence[Draft], plans: Sequence[SuitePlan], judge: str | None, session: Session
) -> tuple[list[Draft | Problem], list[str]]:
    """Gives each draft with its facts, and what the config's own facts and metrics fail on.

    Raises MustkeepError if the asking was stopped. The cache then has the answers so far.
    """

    def work() -> tuple[list[Draft | Problem], list[str]]:
        drawn = [_drawn(plan, session) for plan in plans]

        def learn(position: int) -> Draft | Problem:
            draft = drafts[position]
            summaries = [
                (own[position].case.fixture, sample)
                for own in drawn
                for sample in own[position].samples
            ]
            try:
                session.meter.check_running()
                return _with_facts(draft, summaries, judge, session)
            except (CallError, StopError) as error:
                return Problem(draft.document.id, str(error))

        results = session.map(learn, range(len(drafts)))
        if stopped := session.meter.stopped:
            raise MustkeepError(
                f"{stopped}\nnothing was written; run it again to go on from the cache"
            )
        kept = {
            draft.document.id for draft in results if isinstance(draft, Draft) and draft.must_keep
        }
        failures = (
            failure
            for plan, own in zip(plans, drawn, strict=True)
            if kept and plan.sampling.gate != "report"
            for failure in _failures(
                plan, [series for series in own if series.case.fixture.id in kept]
            )
        )
        return results, list(dict.fromkeys(failures))

    return session.with_current_snapshots(work)


def _drawn(plan: SuitePlan, session: Session) -> list[Series]:
    grading = plan.sampling.variations, plan.sampling.samples, plan.metrics
    drawn = [Series(session, plan.head, case, None, *grading) for case in plan.cases]
    draw_all([[series] for series in drawn], [plan.sampling.max_samples] * len(drawn))
    return drawn


def _failures(plan: SuitePlan, drawn: Sequence[Series]) -> Iterator[str]:
    documents = [
        Document(id=series.case.fixture.id, facts=series.case.rows(), head_samples=series.samples)
        for series in drawn
    ]
    suite = decide(plan.outline.model_copy(update={"documents": documents}))
    yield from (failure.message for failure in suite.failures if failure.document is None)
    for document in suite.documents:
        for row in document.facts:
            if row.head.rate < (1 if row.min_rate is None else row.min_rate):
                yield f"{document.id}: {row.label} passes in {row.head}"


def _with_facts(
    draft: Draft, summaries: Sequence[tuple[Fixture, Sample]], judge: str | None, session: Session
) -> Draft:
    """Sorts a document's facts by how its summaries treat them. Raises CallError if it cannot."""
    fixtures, samples = zip(*summaries, strict=True)
    for sample in samples:
        if sample.error:
            raise CallError(sample.error)
    shown = measured_part(samples[0].text, fixtures[0].answer)
    opening = shown.text if shown else ""
    reliable: dict[ProposedFact, Verdict] = {}
    brittle: dict[ProposedFact, str] = {}
    dropped = []
    for proposal in candidates(fixtures[0], opening, judge, session):

        def grade(fixture: Fixture, sample: Sample, proposal: ProposedFact = proposal) -> Verdict:
            check = Check(proposal.fact, "must-keep", fixture.graded_language)
            verdict = grade_check(
                sample.text, check, fixture, session.judge(judge) if judge else None
            )
            if verdict.kept is None:
                raise CallError(verdict.reason)
            return verdict

        verdicts = list(session.workers.map(grade, fixtures, samples))
        count = Count(sum(map(bool, verdicts)), len(verdicts))
        if count.never:
            dropped.append(proposal)
        elif not count.always:
            brittle[proposal] = f", kept in {count}"
        elif any(map(_is_near_the_cut, samples, verdicts)):
            brittle[proposal] = f", kept in {count}, but just before the token limit"
        else:
            reliable[proposal] = verdicts[0]
    chosen = choose(list(_apart(reliable)))
    brittle = {proposal: why for proposal, why in brittle.items() if not _is_kept(proposal, chosen)}
    dropped = [
        proposal
        for proposal in dropped
        if proposal.score >= SALIENT and not _is_kept(proposal, chosen)
    ]
    left_out = {BRITTLE: brittle, DROPPED: dict.fromkeys(dropped[:_MOST_DROPPED], "")}
    return replace(draft, must_keep=chosen, left_out=left_out)


def _is_near_the_cut(sample: Sample, verdict: Verdict) -> bool:
    """Says whether a few more words before this fact would push it past the token limit."""
    span = verdict.span
    return sample.truncated and span is not None and span[1] > _SAFE_SHARE * len(sample.text)


def _apart(reliable: Mapping[ProposedFact, Verdict]) -> Iterator[ProposedFact]:
    """Takes one matched fact for each stretch of a summary, since two would fail together."""
    taken: set[int] = set()
    for proposal, verdict in reliable.items():
        place = range(*verdict.span) if verdict.span and proposal.fact.kind != "claim" else ()
        if taken.isdisjoint(place):
            taken.update(place)
            yield proposal


def _is_kept(name: ProposedFact, chosen: Sequence[ProposedFact]) -> bool:
    """Says whether summaries keep this name after all, in a shorter form."""
    words = set(name.label.casefold().split())
    return any(
        other.fact.kind == name.fact.kind == "regex"
        and words.issuperset(other.label.casefold().split())
        for other in chosen
    )
