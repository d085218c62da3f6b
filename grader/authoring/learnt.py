"""The facts of a suite's `documents`, which each run chooses before it samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from grader.authoring.chooser import choose_facts
from grader.config.fixtures import parse_fact
from grader.core.errors import CallError, StopError, TooLongError, UnusableModelError
from grader.core.results import Case, Check
from grader.gate.rows import without_copies
from grader.plan.suite import SuitePlan
from grader.sample.draw import CHOOSING_SAMPLES, Series, draw
from grader.sample.session import Session
from grader.sources.source import Source

Entries = list[dict[str, object]]  # facts, as a fixture writes them
OnRecord = Callable[[SuitePlan, Case], Entries]


def with_learnt_facts(
    plans: Sequence[SuitePlan], session: Session, on_record: OnRecord | None = None
) -> list[SuitePlan]:
    """Gives each of `documents` the facts that base keeps, in samples that no gate will test.

    With no base that can run, the facts on record serve, or else those that head keeps.
    """
    session.progress.stage("Choosing facts")
    return [_learnt(plan, session, on_record) for plan in plans]


def _learnt(plan: SuitePlan, session: Session, on_record: OnRecord | None) -> SuitePlan:
    learning = [case for case in plan.cases if case.learns_from]
    with_base = [case for case in learning if case not in plan.baseless]
    drawn = _drawn(plan, plan.base, with_base, session) if plan.base else {}
    if any(isinstance(own.failure, UnusableModelError) for own in drawn.values()):
        session.meter.stopped = None  # the sample step tells of it
    drawn = {case: series for case, series in drawn.items() if not _can_never_run(series)}
    rest = [case for case in learning if case not in drawn]
    recorded = {case: on_record(plan, case) for case in rest if on_record}
    drawn |= _drawn(plan, plan.head, [case for case in rest if not recorded.get(case)], session)

    def with_facts(case: Case) -> Case:
        try:
            return _with_facts(case, recorded.get(case) or _chosen(drawn[case], plan.judge))
        except (CallError, StopError) as error:
            return replace(case, learns_from=None, unchosen=f"no facts were chosen: {error}")

    learnt = dict(zip(learning, session.map(with_facts, learning), strict=True))
    return replace(
        plan,
        cases=[learnt.get(case, case) for case in plan.cases],
        baseless=frozenset(learnt.get(case, case) for case in plan.baseless),
    )


def _drawn(
    plan: SuitePlan, source: Source, cases: Sequence[Case], session: Session
) -> dict[Case, Series]:
    def drawn(case: Case) -> Series:
        series = Series.for_choosing(session, source, case, plan.sampling.variations)
        draw([series], CHOOSING_SAMPLES)
        # Copies of one answer show no wordings, and nothing of what white space would change.
        if plan.sampling.variations and 2 * len(without_copies(series.samples)) < CHOOSING_SAMPLES:
            draw([series], 2 * CHOOSING_SAMPLES)
        return series

    return dict(zip(cases, session.map(drawn, cases), strict=True))


def _can_never_run(series: Series) -> bool:
    crashes = series.source.runs_code and all(sample.error for sample in series.samples)
    return crashes or isinstance(series.failure, TooLongError | UnusableModelError)


def _chosen(series: Series, judge: str | None) -> Entries:
    session = series.session
    if len(series.samples) not in (CHOOSING_SAMPLES, 2 * CHOOSING_SAMPLES):
        raise StopError("the run had stopped")
    summaries = [(series.case.fixture, sample) for sample in series.samples]
    facts = choose_facts(summaries, judge, session).facts
    if not facts:  # the answers may be those of an outage, which must not last
        for entry, _ in series.answers:
            session.cache.discard(entry.key)
    return [fact.written for fact in facts]


def _with_facts(case: Case, entries: Entries) -> Case:
    """Adds the facts that the document's own do not seek already, each under a label of its own."""
    fixture, checks = case.learns_from or case.fixture, list(case.checks)
    written = {check.fact.sought() for check in checks if check.fact and check.role == "must-keep"}
    for entry in entries:
        fact = parse_fact(entry, fixture.language)
        if fact.label in {check.label for check in checks}:
            fact = replace(fact, label=f"{fact.label} ({fact.sought()})")
        if fact.sought() not in written:
            checks.append(Check(fact, "must-keep", fixture.graded_language, entry=entry))
    return replace(case, checks=tuple(checks), learns_from=None)
