"""Summarises the documents, and grades each summary on the facts that it might keep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from grader.core.cases import Case, Check
from grader.core.errors import CallError, MustkeepError, StopError
from grader.core.facts import Fact
from grader.core.options import Metrics
from grader.core.request import is_local
from grader.core.results import Document, Estimate, Sample
from grader.gate.suite import decide
from grader.grade.judges.statements import statements
from grader.grade.parts import measured_part
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw_all
from grader.sample.estimate import estimate
from grader.sample.session import Session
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
    unchecked = _planned(room.suites[0], dict.fromkeys(documents, ()), None)
    openings = _drawn(unchecked, unchecked.sampling.samples, session)

    def propose(job: tuple[Specimen, Sample]) -> list[Contender] | str:
        """Gives the document's contenders, or the error that it met."""
        document, summary = job[0], _as_shown(job[1].text, room)
        try:
            claims = (
                _claims(document, summary, room.judge, session)
                if room.judge and not job[1].error
                else []
            )
        except CallError as error:
            return str(error)
        except StopError as error:
            raise _stopped(error) from None
        return job[1].error or contenders(document, summary, claims)

    jobs = zip(documents, (samples[0] for samples in openings), strict=True)
    proposed = dict(zip(documents, session.map(propose, jobs), strict=True))
    found = {document: own for document, own in proposed.items() if not isinstance(own, str)}
    facts = {document: [contender.fact for contender in own] for document, own in found.items()}
    samples: dict[Specimen, list[Sample]] = {document: [] for document in found}
    for suite in room.suites:
        drawn = _drawn(_planned(suite, facts, room.judge), suite.sampling.max_samples, session)
        for document, own in zip(found, drawn, strict=True):
            samples[document] += own
    return [
        lesson_of(
            document,
            found.get(document, []),
            samples.get(document) or [Sample(index=0, error=str(own))],
        )
        for document, own in proposed.items()
    ]


def rehearse(lessons: Sequence[Lesson], room: Classroom, session: Session) -> list[Rehearsal]:
    """Costs nothing, as the session remembers the summaries of the study."""
    documents = {lesson.document: () for lesson in lessons if lesson.draft.must_keep}
    rehearsals = []
    for suite in (suite for suite in room.suites if documents and suite.sampling.gate != "report"):
        plan = free_of_charge(suite, _planned(suite, documents, None).cases)
        drawn = [
            Document(id=case.fixture.id, facts=case.rows(), head_samples=samples)
            for case, samples in zip(
                plan.cases, _drawn(plan, plan.sampling.max_samples, session), strict=True
            )
        ]
        outline = plan.outline.model_copy(
            update={"documents": drawn, "targets": plan.metrics.targets}
        )
        rehearsals.append(rehearsal_of(suite, decide(outline)))
    return rehearsals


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

    return replace(suite, cases=list(map(case, facts)), judge=judge, metrics=Metrics())


def _drawn(plan: SuitePlan, count: int, session: Session) -> list[list[Sample]]:
    """Gives this many samples of each of the plan's documents."""
    grading = plan.judge, plan.sampling.variations, plan.sampling.samples, plan.metrics

    def work() -> list[list[Sample]]:
        groups = [[Series(session, plan.head, case, *grading)] for case in plan.cases]
        draw_all(groups, [count] * len(groups))
        return [series.samples for [series] in groups]

    samples = session.with_current_snapshots(work)
    if session.meter.stopped:
        raise _stopped(session.meter.stopped)
    return samples


def _stopped(cause: StopError) -> MustkeepError:
    return MustkeepError(f"{cause}\nnothing was written; run it again to go on from the cache")


def _claims(document: Specimen, summary: str, name: str, session: Session) -> list[ProposedFact]:
    """Has the judge's model propose claims. The local judge cannot write, so there the summary's
    own sentences serve.
    """
    judge, text = session.judge(name), document.text
    judge.expect_language(document.language)
    if not is_local(name):
        proposer = Proposer(name, session, judge, provider="judge")
        return proposer.propose(text, Article(text, document.language))
    said = (each.text for each in statements(summary) if not each.is_heading)
    return [
        ProposedFact((claim,), {"kind": "claim", "text": claim}, verdict.evidence)
        for claim in said
        if (verdict := judge.check_claim(text, claim)).kept
    ]
