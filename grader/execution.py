"""Carries out a plan: sample and grade, gate, and then explain and compare with the history."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.core.cases import Case
from grader.core.errors import MissingKeyError
from grader.core.facts import Fixture
from grader.core.notes import CallsUnknown
from grader.core.progress import Progress
from grader.core.results import Partial
from grader.core.settings import Settings, Spending
from grader.gate.decision import Rules
from grader.gate.partial import only_rows
from grader.gate.suite import decide
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.matching import language_warning
from grader.matching.unsupported import known_values
from grader.plan.plan import Plan
from grader.plan.suite import SuitePlan
from grader.report.build import Run, SuiteRun
from grader.sample.collect import Sampled, collect, sampled
from grader.sample.estimate import estimate
from grader.sample.session import Session
from grader.sample.strategies import for_the_gate
from grader.tools.authoring.lint import lint_fixtures, unsilenced
from grader.tools.history.drift import recorded_counts, with_drift
from grader.tools.history.records import RunRecord
from grader.tools.history.series import AllSeries, all_series
from grader.tools.history.trends import with_trends
from grader.tools.trace.blame import explain
from grader.tools.trace.recorded import Traced, trace
from grader.tools.trace.source_lines import SourceLines


def execute(
    plan: Plan,
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    history: Sequence[RunRecord],
    drift: bool,
    partial: Partial | None = None,
) -> Run:
    suites, share = plan.running, plan.share(settings.shard)
    with Session(settings, revisions.git, progress, fresh=drift) as session:
        share = [
            replace(own, warnings=[*own.warnings, *_advice(whole, own, revisions.head, session)])
            for whole, own in zip(suites, share, strict=True)
        ]
        if settings.dry_run:
            if any(each.head.writer.is_recorded for each in share):
                session.meter.notes.add(CallsUnknown())
            planned = estimate(share, session)
            run = Run([_undecided(sampled(each, session)) for each in share], estimate=planned)
        else:
            whole = not (settings.shard or partial)
            run = _measure(share, session, all_series(history), settings, revisions, drift, whole)
    if partial:
        run = replace(run, suites=[_only_rows(each, partial) for each in run.suites])
    return replace(run, warnings=session.meter.notes.take(), usage=session.usage(suites))


def _measure(
    suites: Sequence[SuitePlan],
    session: Session,
    series: AllSeries,
    settings: Spending,
    revisions: Revisions,
    drift: bool,
    whole: bool,
) -> Run:
    if drift:  # the record is of the exact documents
        exact = {"variations": False, "drift": True}
        suites = [replace(each, sampling=each.sampling.model_copy(update=exact)) for each in suites]
    # With no base revision, nothing says that the records are of what head replaces.
    records = series if drift or revisions.base else {}
    strategy = functools.partial(for_the_gate, whole=whole)
    drawn = collect(suites, session, strategy, functools.partial(recorded_counts, records))
    stopped = session.slots.stopped
    stops = [str(stopped)] if stopped else []
    if isinstance(stopped, MissingKeyError):  # what the cache happens to hold is no evaluation
        return Run(list(map(_undecided, drawn)), errors=stops, missing_key=True)

    def decided(suite: Sampled) -> SuiteRun:
        rules = Rules(suite.plan.sampling, suite.plan.metrics.targets)
        documents = suite.documents
        if drift:
            documents = [
                replace(each, recorded=recorded_counts(series, suite.plan, each, suite.judge))
                for each in documents
            ]
        run = replace(_undecided(suite), decision=decide(documents, rules, stops, whole))
        return with_drift(run, series) if drift else run

    runs = [with_trends(decided(suite), series) for suite in drawn]
    decisions = {s.plan: run.decision for s, run in zip(drawn, runs, strict=True) if run.decision}
    fixtures = [case.fixture for suite in suites for case in suite.cases]
    source = SourceLines(
        revisions, {path for each in fixtures for path in (each.path, *each.sources)}
    )
    traces = {
        plan.id: trace(plan, decision, session, source) for plan, decision in decisions.items()
    }
    runs = [_with_trace(run, traces.get(run.outline.id, Traced()), whole) for run in runs]
    losses = {row: loss for each in traces.values() for row, loss in each.losses.items()}
    budget = settings.explain_budget
    blames = explain(decisions, losses, source, session, budget) if settings.explain else {}
    return Run(runs, blames, errors=stops)


def _with_trace(run: SuiteRun, traced: Traced, whole: bool) -> SuiteRun:
    """A shard cannot say that nothing differs in the whole suite."""
    return replace(
        run,
        outline=replace(run.outline, diff=traced.diff or run.outline.diff),
        warnings=[*run.warnings, *(traced.notes if whole else ())],
        lost_at=traced.lost_at,
    )


def _only_rows(run: SuiteRun, partial: Partial) -> SuiteRun:
    return replace(run, decision=run.decision and only_rows(run.decision, partial.facts))


def _undecided(suite: Sampled) -> SuiteRun:
    return SuiteRun(suite.plan, suite.model, suite.base_model, suite.judge)


def _advice(suite: SuitePlan, share: SuitePlan, tree: Tree, session: Session) -> list[str]:
    languages = sorted({case.fixture.graded_language for case in suite.cases})
    judge = session.judge(suite.judge) if suite.judge else None
    for case in suite.cases:
        if judge and any(check.needs_judge for check in case.checks):
            judge.expect_language(case.fixture.graded_language)
    flaws = lint_fixtures(_indexed([each for each in suite.cases if not each.removed], share))
    return [
        *filter(None, map(language_warning, languages)),
        *(judge.warnings if judge else ()),
        *sorted({warning for case in suite.cases for warning in case.fixture.warnings}),
        *map(str, unsilenced(flaws, tree)),
    ]


def _indexed(cases: Sequence[Case], share: SuitePlan) -> Iterator[Fixture]:
    """Lets lint and grading share one reading of each document, which is too large to keep."""
    graded = set(share.cases)
    for case in cases:
        if case in graded:
            known_values(case.fixture.text, case.fixture.language)
        yield case.fixture
