"""Finds the facts that every summary keeps, and writes them as fixtures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from grader.authoring.article import SALIENT, Article, ProposedFact
from grader.authoring.claims import judged_support, propose_claims
from grader.authoring.documents import FixtureFolder, headed
from grader.authoring.drafts import Draft, write_drafts
from grader.authoring.places import existing_twin
from grader.authoring.proposals import by_score, choose, name_entry, propose_names, ranked, sound
from grader.core.errors import CallError, MustkeepError, Problem, StopError
from grader.core.facts import Fixture, NumberFact, Verdict
from grader.core.request import is_local
from grader.core.results import Check, Count, Document, Sample
from grader.core.stored import digest
from grader.gate.suite import decide
from grader.grade.parts import measured_part
from grader.grade.summary import grade_checks
from grader.local.statements import statements
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw_all
from grader.sample.session import Session

MOST_CLAIMS = 4  # each costs a judge's call for every summary


def candidates(
    document: Fixture, summary: str, judge: str | None, session: Session
) -> list[ProposedFact]:
    """Lists the facts that the document bears out, the weightiest first and claims last.

    The summary adds what the document's own ranking passes over, such as a name's short form.
    """
    retold = Article(summary, document.graded_language)
    # A value is written as the document's language has it, so a translated one is of no use.
    values = _fair(retold) if retold.tag == document.language else []
    names = by_score(
        form for name in propose_names(retold) for form in _as_named_in(document.text, name)
    )
    echoed = [*(value for value in values if value.entry["kind"] != "regex"), *names]
    proposals = _fair(Article(document.text, document.language))
    proposals += (replace(proposal, score=0) for proposal in echoed)
    if judge:
        proposals += _claims(document, summary, judge, session)[:MOST_CLAIMS]
    return [proposal for proposal in sound(proposals, document) if not _is_stray_count(proposal)]


def _fair(article: Article) -> list[ProposedFact]:
    return [proposal for proposal in ranked(article) if proposal.score >= SALIENT / 2]


def _is_stray_count(proposal: ProposedFact) -> bool:
    """Says whether it is a lesser number such as "four", which a summary holds for any reason."""
    fact = proposal.fact
    is_small = isinstance(fact, NumberFact) and not fact.unit and abs(fact.value) < 10
    return is_small and proposal.score < SALIENT


def _as_named_in(document: str, name: ProposedFact) -> Iterator[ProposedFact]:
    """Scores a summary's name by its mentions in the document, which may have only a word of it.

    Where the document also uses the last word alone, as with a surname, that is a second choice.
    """

    def mentioned(form: ProposedFact) -> ProposedFact:
        """A summary's heading is no name: only a name has its capital in the document."""
        found = re.findall(str(form.entry["pattern"]), document, re.IGNORECASE)
        return replace(form, score=sum(document.islower() or not text.islower() for text in found))

    whole = mentioned(name)
    words = [
        mentioned(replace(name, label=word, entry=name_entry(word))) for word in name.label.split()
    ]
    if not whole.score:
        yield from (word for word in words if word.score)
        return
    yield whole
    if words[-1].score > whole.score:
        yield replace(words[-1], score=whole.score - 0.5)


def _claims(document: Fixture, summary: str, name: str, session: Session) -> list[ProposedFact]:
    """Has the judge's model propose claims. The local one cannot write, and takes the summary's."""
    judge = session.judge(name)
    judge.expect_language(document.language)
    if not is_local(name):
        return propose_claims(document, name, session, judge, provider="judge")
    said = (statement.text for statement in statements(summary) if not statement.is_heading)
    return [
        ProposedFact(claim, {"kind": "claim", "text": claim}, document.language, passage)
        for claim in said
        if (passage := judged_support(document, claim, judge))
    ]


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
            [verdict] = grade_checks(
                sample.text, [check], fixture, session.judge(judge) if judge else None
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


_LEARNT = """\
# By `mustkeep learn`: each fact is in the document, and was in every summary that it sampled.
# Delete those that a reader would not miss.
"""
_LONGEST_STEM = 80


def write_fixtures(drafts: Sequence[Draft], folder: FixtureFolder) -> Iterator[str]:
    """Writes the drafts that have a fact, under names that nothing else has. Yields what to say."""
    taken = {"mustkeep", *(fixture.id.casefold() for fixture in folder.fixtures)}
    place, factless = folder.root / folder.path, []
    for draft in drafts:
        if not draft.must_keep:
            factless.append(draft.document.id)
            continue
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
    hint = "" if folder.judge else " (a `judge` would add claims)"
    yield from headed(f"No fixture, since no fact was kept every time{hint}:", factless)
