"""The sample step: from the suites of a plan to their graded samples."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from grader.core.cases import Case
from grader.core.errors import TooLongError
from grader.core.notes import NoBase
from grader.core.results import Count, Drawn, JudgeInfo, ModelInfo
from grader.gate.decision import Decision, Rules
from grader.gate.suite import decide
from grader.grade.written_language import with_languages
from grader.plan.suite import SuitePlan
from grader.sample.drawer import Drawer
from grader.sample.fairness import (
    is_troubled,
    keeps_nothing,
    model_change,
    other_models,
    without_answers_of,
)
from grader.sample.repairs import as_refused, unshared
from grader.sample.sampler import Sampler, Series, count_kept
from grader.sample.session import Session
from grader.sample.strategies import Drawing, Strategy

_MOST_REFRESHES = 3


@dataclass(frozen=True)
class Sampled:
    plan: SuitePlan  # as it was carried out: without a base that proved unable to run
    documents: Sequence[Drawn]  # one for each of the plan's cases
    model: ModelInfo
    base_model: ModelInfo | None
    judge: JudgeInfo | None


Recorded = Callable[[SuitePlan, Drawn], Sequence[Count | None]]


def collect(
    suites: Sequence[SuitePlan],
    session: Session,
    draw: Strategy,
    recorded: Recorded = lambda *_: (),
) -> list[Sampled]:
    """Draws what the strategy wants of each suite, and confirms what fails against a fresh base.

    Where base cannot run, its cached samples stand in for it, or else its `recorded` counts.
    """
    cached: dict[tuple[str, str], list[Count | None]] = {}

    def draw_and_count(sampler: Sampler, drawings: Sequence[Drawing]) -> None:
        draw(sampler, drawings)
        for drawing in drawings:
            for document in drawing.documents:
                rows = range(len(document.facts))
                counts = [count_kept(document.base_samples or [], row) for row in rows]
                if any(count.samples for count in counts):
                    cached[drawing.id, document.id] = [c if c.samples else None for c in counts]

    def earlier(suite: SuitePlan, document: Drawn) -> Sequence[Count | None]:
        return cached.get((suite.id, document.id)) or recorded(suite, document)

    drawn = _settled(suites, session, draw_and_count, earlier)
    doubted = {s.id: d for s, documents in drawn if (d := _doubt_base(s, documents, session))}
    if _renew_repaired(suites, session) or doubted:
        drawn = _settled([suite for suite, _ in drawn], session, draw_and_count, earlier)
    results = []
    for planned, (suite, documents) in zip(suites, drawn, strict=True):
        name = session.summariser(suite.head).name
        if suite.id in doubted and suite.base:
            change = model_change(name.name, doubted[suite.id], _decided(suite, documents))
            suite = replace(suite, warnings=[*suite.warnings, *filter(None, [change])])
        if suite.base and session.summariser(suite.base).name == name:
            documents = _of_one_model(suite, documents, session)
        _discard_if_blind(suite, documents, session)
        pairs = zip(_unrepaired(planned, documents, session), suite.cases, strict=True)
        documents = [with_languages(each, case.fixture) for each, case in pairs]
        results.append(sampled(suite, session, documents))
    return results


def _settled(
    suites: Sequence[SuitePlan], session: Session, draw: Strategy, recorded: Recorded
) -> list[tuple[SuitePlan, list[Drawn]]]:
    """Draws again until base can run, and no cached answer is from an older snapshot.

    Nothing is paid for twice, as the session remembers its answers.
    """
    refreshes = 0
    while True:
        drawings = [_drawing(suite, session, recorded) for suite in suites]
        draw(session.sampler, drawings)
        outdated = session.answers.forget_outdated() if refreshes < _MOST_REFRESHES else []
        refreshes += bool(outdated)
        for note in outdated:
            session.meter.notes.add(note)
        drawn = list(zip(suites, (list(each.documents) for each in drawings), strict=True))
        mended = [_without_broken_base(suite, documents, session) for suite, documents in drawn]
        if not outdated and mended == list(suites):
            return drawn
        suites = mended


def _decided(suite: SuitePlan, documents: Sequence[Drawn]) -> Decision:
    return decide(documents, Rules(suite.sampling, suite.metrics.targets))


def _doubt_base(suite: SuitePlan, documents: Sequence[Drawn], session: Session) -> Decision | None:
    """Has base asked again where head looks worse than answers from an earlier run.

    The provider may have changed the model since. Gives the decision that is in doubt, if any.
    """
    base, head = suite.base, suite.head
    if base is None or session.slots.stopped:
        return None
    sides = {c: (session.receipts(base, c), session.receipts(head, c)) for c in suite.cases}
    if not (older := {case for case, (old, new) in sides.items() if old.older_than(new)}):
        return None
    decision = _decided(suite, documents)
    pairs = zip(suite.cases, decision.documents, strict=True)
    troubled = {case for case, document in pairs if is_troubled(document, decision)} & older
    for old, new in (sides[case] for case in troubled):
        old.renew_older_than(new)
    return decision if troubled else None


def _discard_if_blind(suite: SuitePlan, documents: Sequence[Drawn], session: Session) -> None:
    """Keeps the answers of an outage from later runs, which would otherwise stay blind."""
    tested = [each for each in documents if any(row.role == "must-keep" for row in each.facts)]
    sides = ((each, side) for each in tested for side in (each.base_samples, each.head_samples))
    if suite.base and tested and all(itertools.starmap(keeps_nothing, sides)):
        for case, variant in itertools.product(suite.cases, (suite.base, suite.head)):
            session.receipts(variant, case).discard()


def _renew_repaired(suites: Sequence[SuitePlan], session: Session) -> bool:
    """Has base asked again where head was repaired, and the cache cannot say whether base was."""
    renewed = [
        session.receipts(suite.base, case).renew_unrecorded()
        for suite in suites
        for case in suite.cases
        if suite.base and session.receipts(suite.head, case).repairs()
    ]
    return any(renewed)


def _unrepaired(suite: SuitePlan, documents: Sequence[Drawn], session: Session) -> list[Drawn]:
    def checked(case: Case, document: Drawn) -> Drawn:
        base = suite.base_for(case)
        at_base = session.receipts(base, case).repairs() if base else None
        return as_refused(document, unshared(session.receipts(suite.head, case).repairs(), at_base))

    return list(itertools.starmap(checked, zip(suite.cases, documents, strict=True)))


def _of_one_model(suite: SuitePlan, documents: list[Drawn], session: Session) -> list[Drawn]:
    asked = session.summariser(suite.head).name.name
    if not (others := other_models(asked, documents)):
        return documents
    for case, variant in itertools.product(suite.cases, filter(None, (suite.base, suite.head))):
        session.receipts(variant, case).discard(others)
    return [without_answers_of(each, others, asked) for each in documents]


def sampled(suite: SuitePlan, session: Session, documents: Sequence[Drawn] = ()) -> Sampled:
    return Sampled(
        suite,
        documents,
        session.model_info(suite.head, suite),
        session.model_info(suite.base, suite) if suite.base else None,
        session.judge(suite.judge).info() if suite.judge else None,
    )


def _drawing(suite: SuitePlan, session: Session, recorded: Recorded) -> Drawing:
    sampling = suite.sampling

    def document(case: Case) -> tuple[Drawn, list[Series]]:
        graded = (case, suite.judge, sampling.variations, suite.metrics, sampling.samples)
        variants = filter(None, (suite.base_for(case), suite.head))
        drawers = [Drawer(session, each, *graded) for each in variants]
        series = [Series(each, [], each.batches) for each in drawers]
        base, head = series[0].samples if series[1:] else None, series[-1].samples
        fixture, sent = case.fixture, suite.sent[case]
        drawn = Drawn(fixture.id, case.criteria(), base, head, fixture.path, sent, case.removed)
        return replace(drawn, recorded=recorded(suite, drawn) if base is None else ()), series

    return Drawing(suite.id, suite.sampling, dict(map(document, suite.cases)))


def _without_broken_base(
    suite: SuitePlan, documents: Sequence[Drawn], session: Session
) -> SuitePlan:
    """Drops a base that can never run, which would otherwise block its own repair.

    That takes a cause in base itself. One that a filter or a gateway refuses was not measured.
    """
    base, head = suite.base, suite.head
    if base is None or head in session.unusable:
        return suite
    is_program = session.summariser(base).fails_by_itself
    errors = session.unusable.get(base)
    if errors and (is_program or (base.writer, base.model) != (head.writer, head.model)):
        session.slots.resume(after=errors)
        warnings = [*suite.warnings, NoBase(str(errors[-1]))]
        return replace(suite, base=None, state="new", warnings=warnings)
    for case, document in zip(suite.cases, documents, strict=True):
        failures = [sample.error for sample in document.base_samples or []]
        is_too_long = isinstance(session.rejected.get((base, document.id)), TooLongError)
        cause = failures[0] if (is_program or is_too_long) and failures and all(failures) else None
        head_runs = document.head_samples and not any(s.error for s in document.head_samples)
        if cause and head_runs and case not in suite.baseless:
            warnings = [*suite.warnings, NoBase(cause, [document.id])]
            suite = replace(suite, baseless=suite.baseless | {case}, warnings=warnings)
    return suite
