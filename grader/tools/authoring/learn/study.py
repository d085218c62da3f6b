"""Summarises the documents, and grades each summary on the facts that it might keep."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from grader.core.cases import Case, Check
from grader.core.chat import ChatRequest, Completion, is_local
from grader.core.errors import CallError, MustkeepError
from grader.core.facts import Fact
from grader.core.hashing import digest
from grader.core.options import Metrics
from grader.core.results import Estimate, Sample
from grader.gate.decision import Rules
from grader.gate.suite import decide
from grader.grade.judges.statements import statements
from grader.grade.parts import measured_part
from grader.models.summarisers import ModelName
from grader.plan.suite import SuitePlan
from grader.sample.collect import collect
from grader.sample.estimate import estimate
from grader.sample.sampler import Job, Sampler, Series
from grader.sample.session import Session
from grader.sample.strategies import Drawing
from grader.tools.authoring.learn.candidates import Contender, contenders
from grader.tools.authoring.learn.documents import Specimen
from grader.tools.authoring.learn.lessons import Lesson, lesson_of
from grader.tools.authoring.learn.rehearsal import Rehearsal, free_of_charge, rehearsal_of
from grader.tools.authoring.learn.suites import Classroom
from grader.tools.authoring.suggest.article import Article, ProposedFact
from grader.tools.authoring.suggest.claims import Proposer


def cost_of(documents: Sequence[Specimen], room: Classroom, session: Session) -> Estimate:
    """Reckons the summaries. The judge's calls depend on what they say."""
    suites = [_planned(suite, dict.fromkeys(documents, ()), None) for suite in room.suites]
    return estimate(suites, session, every_sample=True)


def study(documents: Sequence[Specimen], room: Classroom, session: Session) -> list[Lesson]:
    """Raises MustkeepError if the asking was stopped. The cache then has the answers so far."""
    unchecked = [_planned(room.suites[0], dict.fromkeys(documents, ()), None)]
    [opening] = collect(unchecked, session, functools.partial(_draw, most=1))
    _refuse_if_stopped(session)
    first = {
        d: drawn.head_samples[0] for d, drawn in zip(documents, opening.documents, strict=True)
    }
    errors = {document: sample.error for document, sample in first.items() if sample.error}
    found: dict[Specimen, list[Contender]] = {}

    def propose(document: Specimen, index: int) -> Sample:
        summary = _as_shown(first[document].text, room)
        try:
            claims = _claims(document, summary, room.judge, session) if room.judge else []
            found[document] = contenders(document, summary, claims)
        except CallError as error:
            errors[document] = str(error)
        return Sample(index=index)

    series = (Series(functools.partial(propose, d), []) for d in documents if d not in errors)
    session.sampler.run([Job([each], lambda: 1, counted_from=1) for each in series])
    _refuse_if_stopped(session)
    facts = {d: [each.fact for each in found[d]] for d in documents if d in found}
    planned = [_planned(each, facts, room.judge) for each in room.suites]
    graded = collect(planned, session, functools.partial(_draw, drawn={room.suites[0].id: 1}))
    _refuse_if_stopped(session)
    samples = {
        document: [sample for suite in graded for sample in suite.documents[n].head_samples]
        for n, document in enumerate(facts)
    }
    return [
        lesson_of(
            each, found.get(each, []), samples.get(each) or [Sample(index=0, error=errors[each])]
        )
        for each in documents
    ]


def rehearse(lessons: Sequence[Lesson], room: Classroom, session: Session) -> list[Rehearsal]:
    """Costs nothing, as the session remembers the summaries of the study."""
    documents = {lesson.document: () for lesson in lessons if lesson.draft.must_keep}
    blocking = [each for each in room.suites if documents and each.sampling.gate != "report"]
    planned = [free_of_charge(each, _planned(each, documents, None).cases) for each in blocking]
    drawn = {each.id: each.sampling.max_samples for each in planned}
    graded = collect(planned, session, functools.partial(_draw, drawn=drawn))
    return [
        rehearsal_of(suite, decide(own.documents, Rules(suite.sampling, own.plan.metrics.targets)))
        for suite, own in zip(blocking, graded, strict=True)
    ]


def _as_shown(reply: str, room: Classroom) -> str:
    part = measured_part(reply, room.suites[0].cases[0].fixture.answer)
    return part.text if part else ""


def _planned(
    suite: SuitePlan, facts: Mapping[Specimen, Sequence[Fact]], judge: str | None
) -> SuitePlan:
    def case(document: Specimen) -> Case:
        stand_in = suite.cases[0]
        fixture = replace(
            stand_in.fixture,
            id=document.name,
            text=document.text,
            language=document.language,
            summary_language=document.own_summary_language or stand_in.fixture.summary_language,
            vars=document.variables,
        )
        graded = fixture.graded_language
        checks = tuple(Check(fact, "must-keep", graded) for fact in facts[document])
        return replace(stand_in, fixture=fixture, checks=checks)

    cases = list(map(case, facts))
    return replace(
        suite, cases=cases, sent=dict.fromkeys(cases, ""), judge=judge, metrics=Metrics()
    )


def _draw(
    sampler: Sampler,
    suites: Sequence[Drawing],
    most: int | None = None,
    drawn: Mapping[str, int] | None = None,
) -> None:
    """`drawn` says by suite how many samples an earlier step has shown as progress."""
    sampler.run(
        [
            Job(
                series,
                functools.partial(int, most or suite.sampling.max_samples),
                counted_from=(drawn or {}).get(suite.id, 0),
            )
            for suite in suites
            for series in suite.documents.values()
        ]
    )


def _refuse_if_stopped(session: Session) -> None:
    if stop := session.slots.stopped:
        raise MustkeepError(f"{stop}\nnothing was written; run it again to go on from the cache")


def _claims(document: Specimen, summary: str, name: str, session: Session) -> list[ProposedFact]:
    """Has the judge's model propose claims. The local judge cannot write, so there the summary's
    own sentences serve.
    """
    judge, text = session.judge(name), document.text
    judge.expect_language(document.language)
    if not is_local(name):
        proposer = Proposer(name, _JudgeChat(session, ModelName(judge.endpoint, name)), judge)
        return proposer.propose(text, Article(text, document.language))
    said = (each.text for each in statements(summary) if not each.is_heading)
    return [
        ProposedFact((claim,), {"kind": "claim", "text": claim}, verdict.evidence)
        for claim in said
        if (verdict := judge.check_claim(text, claim)).kept
    ]


@dataclass(frozen=True)
class _JudgeChat:
    """The judge's model as a chat whose answers are cached."""

    session: Session
    source: ModelName

    def complete(self, request: ChatRequest) -> Completion:
        def ask() -> tuple[object, str]:
            answer = self.session.clients.judge.complete(request)
            return [answer.text, answer.finish], answer.snapshot

        entry = self.session.answers.get(self.source, digest(request), ask)
        return Completion(entry.value[0], entry.snapshot, entry.value[1])
