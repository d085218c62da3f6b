"""Carries out a plan: sample, grade and gate, then explain. Fills the report in place."""

import functools
from collections.abc import Sequence

from grader.core.chat import is_local
from grader.core.errors import MissingKeyError
from grader.core.progress import Progress
from grader.core.settings import Settings
from grader.inputs.revisions.pair import Revisions
from grader.matching import language_warning
from grader.plan.plan import Plan
from grader.plan.suite import SuitePlan
from grader.report.conclude import decide_suite
from grader.report.model import Report, Usage
from grader.report.shards import leave_totals_to_merge, share_of
from grader.sample.collect import Work, collect
from grader.sample.estimate import estimate
from grader.sample.gated import sample_for_gate
from grader.sample.session import Session
from grader.tools.authoring.lint import lint_fixtures, unsilenced
from grader.tools.history.drift import Drift
from grader.tools.history.records import Record
from grader.tools.history.series import all_series
from grader.tools.history.trends import add_trends


def execute(
    plan: Plan,
    report: Report,
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    *,
    history: Sequence[Record],
) -> None:
    work = share_of(plan.running, settings.shard)
    prices = {
        name: price for suite in work for name, price in suite.declared.options.prices.items()
    }
    if report.drift:
        settings = settings.model_copy(update={"no_cache": True})
    with Session(settings, revisions.git, progress) as session:
        for suite in work:
            suite.outline.warnings += _advice(suite, session)
        if settings.dry_run:
            report.estimate = estimate(work, session, prices)
            _name_models(work, session)
        else:
            _measure(work, session, report, history)
            if settings.explain:
                from grader.tools.trace.blame import explain

                explain(work, session, settings.explain_budget)
    meter = session.meter
    report.warnings += meter.notes
    report.usage = Usage(
        calls=meter.calls,
        cached_calls=session.answers.cached_calls,
        input_tokens=meter.input_tokens.total(),
        output_tokens=meter.output_tokens.total(),
        cost=meter.cost(prices),
    )


def _advice(suite: SuitePlan, session: Session) -> list[str]:
    languages = sorted({case.fixture.language for case in suite.cases})
    judge = list(session.judge(suite.judge).warnings) if suite.judge else []
    judged = (case for case in suite.cases if any(check.needs_judge for check in case.checks))
    if is_local(suite.judge or "") and any(not c.fixture.language.startswith("en") for c in judged):
        from grader.grade.judges.local import ENGLISH_ONLY

        session.meter.note(ENGLISH_ONLY)  # as the judge does, but also when all is cached
    flaws = lint_fixtures([case.fixture for case in suite.cases if not case.removed])
    return [
        *filter(None, map(language_warning, languages)),
        *judge,
        *map(str, unsilenced(flaws, suite.head.tree)),
    ]


def _measure(work: Work, session: Session, report: Report, history: Sequence[Record]) -> None:
    series = all_series(history)
    drift = Drift(series, session.sampler) if report.drift else None
    for_gate = functools.partial(sample_for_gate, session.sampler, whole=not report.shard)
    collect(work, session, drift.sample if drift else for_gate)
    _name_models(work, session)
    if stopped := session.answers.stopped:
        report.errors.append(str(stopped))
    report.missing_key = isinstance(stopped, MissingKeyError)
    for outline in (suite.outline for suite in work):
        if report.missing_key:  # what the cache happens to hold is no evaluation
            outline.documents, outline.verdict = [], "error"
            continue
        decide_suite(outline, report.errors)
        if drift:
            drift.decide(outline)
        if report.shard:
            leave_totals_to_merge(outline)
        add_trends(outline, series)


def _name_models(work: Work, session: Session) -> None:
    for suite in work:
        outline = suite.outline
        outline.model = session.model_info(suite.head)
        outline.base_model = session.model_info(suite.base) if suite.base else None
        outline.judge = session.judge(suite.judge).info() if suite.judge else None
