"""Carries out a plan: sample, grade and gate, then explain. Fills the report in place."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.errors import MissingKeyError
from grader.grade.matching import language_warning
from grader.plan.plan import Plan
from grader.plan.suite import SuitePlan
from grader.progress import Progress
from grader.report.conclude import decide_suite
from grader.report.model import Report, Usage
from grader.revisions.pair import Revisions
from grader.sample.collect import Work, collect
from grader.sample.estimate import estimate
from grader.sample.session import Session
from grader.settings import Settings
from grader.shards import leave_totals_to_merge, share_of

if TYPE_CHECKING:
    from grader.history.records import Record


def execute(
    plan: Plan,
    report: Report,
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    *,
    history: Sequence["Record"],
    drift: bool,
) -> None:
    work = share_of(plan.running, settings.shard)
    prices = {name: price for suite in work for name, price in suite.options.prices.items()}
    if drift:
        settings = settings.model_copy(update={"no_cache": True})
    with Session(settings, revisions.git, progress) as session:
        for suite in work:
            suite.outline.warnings += _advice(suite, session)
        if settings.dry_run:
            report.estimate = estimate(work, session, prices)
        else:
            collect(work, session)
            _decide(work, session, report)
        for suite in work:
            _name_models(suite, session)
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
    judge = session.judge(suite.judge).warnings if suite.judge else []
    return [*filter(None, map(language_warning, languages)), *judge]


def _decide(work: Work, session: Session, report: Report) -> None:
    if stopped := session.answers.stopped:
        report.errors.append(str(stopped))
    report.missing_key = isinstance(stopped, MissingKeyError)
    for suite in work:
        outline = suite.outline
        if report.missing_key:  # what the cache happens to hold is no evaluation
            outline.documents, outline.verdict = [], "error"
            continue
        decide_suite(outline, report.errors)
        if report.shard:
            leave_totals_to_merge(outline)


def _name_models(suite: SuitePlan, session: Session) -> None:
    outline = suite.outline
    outline.model = session.model_info(suite.head)
    outline.base_model = session.model_info(suite.base) if suite.base else None
    outline.judge = session.judge(suite.judge).info() if suite.judge else None
