"""The run, behind both the Action and the command line: revisions in, a report out.

Its steps are plan, sample (which grades), gate, annotate and report. This is the one module that
joins the core to its add-ons. What only sampling needs is imported late, so that a run with
nothing to test stays quick.
"""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from grader.code.unguarded import find_unguarded
from grader.core.errors import MissingKeyError, MustkeepError, UnusableModelError
from grader.core.progress import Progress
from grader.core.results import Partial, Report, ShardInfo, Suite, overall_verdict
from grader.core.settings import REPRODUCED, RunScope, Settings, hyphenated
from grader.plan.plan import Plan, make_plan
from grader.plan.rules import Mode
from grader.plan.suite import SuitePlan, own_judge
from grader.recorder.source import RecordedSource
from grader.revisions.pair import Revisions
from grader.sources.prompt import PromptSource
from grader.sources.source import Source
from grader.sources.target import ProgramSource, ServiceSource

if TYPE_CHECKING:
    from grader.history.records import AllSeries
    from grader.sample.session import Session

_Result = TypeVar("_Result")

# The first that takes a suite writes its summaries.
SOURCES: list[type[Source]] = [ServiceSource, RecordedSource, ProgramSource, PromptSource]


def evaluate(
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    mode: Mode = "compare",
    history: AllSeries | None = None,
    partial: Partial | None = None,
) -> Report:
    """Raises MustkeepError for bad input. Trouble with a model comes back in the report."""
    if mode == "drift" and settings.shard:
        raise MustkeepError("a scheduled run cannot be sharded; run it as one job")
    if partial and settings.shard:
        raise MustkeepError("a shard is part of a whole run; leave out --document and --fact")
    if mode == "drift":
        revisions, settings = (
            revisions.without_base(),
            settings.model_copy(update={"no_cache": True}),
        )
    plan = plan_run(settings, revisions, mode)
    plan = plan.narrowed(partial) if partial else plan
    describe = functools.partial(report_of, plan, settings, revisions, mode, partial)
    if plan.running:
        from grader.sample.session import Session

        with Session(settings, revisions, progress) as session:
            suites, stopped = _carry_out(plan, session, history or {}, partial, revisions)
            report = describe(suites, stopped).replace(usage=session.usage())
            if settings.dry_run:
                from grader.sample.estimate import estimate

                report = report.replace(estimate=estimate(plan.share(settings.shard), session))
            report = report.with_warnings(*session.meter.take_warnings())
    else:
        report = describe()
    return report.accepted_by(None) if settings.accept else report


def plan_run(settings: RunScope, revisions: Revisions, mode: Mode = "compare") -> Plan:
    return make_plan(settings, revisions, SOURCES, find_unguarded, mode)


def _carry_out(
    plan: Plan, session: Session, history: AllSeries, partial: Partial | None, revisions: Revisions
) -> tuple[list[Suite], MustkeepError | None]:
    """Gives the suites that ran, and the error that stopped their sampling."""
    from grader.authoring.differences import with_differences
    from grader.authoring.lint import advice
    from grader.gate.suite import decide, one_row_a_fact, only_rows
    from grader.sample.collect import described

    settings = session.settings
    share: Sequence[SuitePlan] = plan.share(settings.shard)
    is_whole, is_drift = not (partial or settings.shard), share[0].sampling.drift
    suites = [described(part, session) for part in share]
    if not settings.dry_run:
        is_compared = bool(revisions.base) or is_drift
        work = functools.partial(_sampled, session, history, partial, is_compared)
        share, sampled = with_a_judge(work, share, session)
        # Without a key, what the cache happens to hold is no evaluation.
        if not isinstance(session.meter.stopped, MissingKeyError):
            suites = [decide(suite, is_whole) for suite in sampled]
    stopped = session.meter.stopped  # before blame, whose own stop is no error of the run

    def annotated(whole: SuitePlan, part: SuitePlan, suite: Suite) -> Suite:
        cases = part.cases_of(suite)
        suite = with_differences(suite, cases).with_warnings(*advice(whole, session))
        if history or is_drift:
            from grader.history.annotate import with_history

            suite = with_history(suite, history)
        return part.head.trace(suite, cases, session, is_whole)

    suites = list(map(annotated, plan.running, share, suites))
    if settings.explain:
        from grader.explain.blame import with_blame

        suites = with_blame(share, suites, session)
    if partial:
        suites = [only_rows(suite, partial.facts) if suite.documents else suite for suite in suites]
    return list(map(one_row_a_fact, suites)), stopped


def with_a_judge(
    work: Callable[[Sequence[SuitePlan]], _Result], plans: Sequence[SuitePlan], session: Session
) -> _Result:
    """Does the work again with head's model as the judge, if base's judged and is gone.

    With enough in the cache, that may show at any step.
    """
    result, others = work(plans), list(map(_with_heads_judge, plans))
    is_gone = isinstance(session.meter.stopped, UnusableModelError)
    if is_gone and any(new.judge != old.judge for new, old in zip(others, plans, strict=True)):
        session.meter.stopped = None
        return work(others)
    return result


def _with_heads_judge(plan: SuitePlan) -> SuitePlan:
    is_bases = plan.learns and plan.judge and plan.base and plan.judge == own_judge(plan.base)
    return replace(plan, judge=own_judge(plan.head)) if is_bases else plan


def _sampled(
    session: Session,
    history: AllSeries,
    partial: Partial | None,
    is_compared: bool,
    share: Sequence[SuitePlan],
) -> tuple[Sequence[SuitePlan], list[Suite]]:
    """Gives the plans with the facts that the run chooses, and their samples."""
    from grader.sample.collect import collect

    plans, recorded = share, None
    if any(plan.learns for plan in share):
        from grader.authoring.learnt import with_learnt_facts
        from grader.history.annotate import recorded_facts

        plans = with_learnt_facts(share, session, functools.partial(recorded_facts, history))
        if partial and not any(case.unchosen for plan in plans for case in plan.cases):
            chosen = {plan.id: plan for plan in Plan(plans).narrowed(partial).suites}
            plans = [chosen.get(plan.id, plan.only([])) for plan in plans]
    # In a run of one revision alone, nothing says that the records are of what head replaces.
    if history and is_compared:
        from grader.history.annotate import recorded_counts

        recorded = functools.partial(recorded_counts, history)
    is_whole = not (partial or session.settings.shard)
    return plans, collect(plans, session, recorded, is_whole, partial.facts if partial else ())


def report_of(
    plan: Plan,
    settings: Settings,
    revisions: Revisions,
    mode: Mode = "compare",
    partial: Partial | None = None,
    results: Sequence[Suite] = (),
    stopped: MustkeepError | None = None,
) -> Report:
    ran = {suite.id: suite for suite in results}
    errors = [str(stopped)] if stopped else []
    suites = []
    for planned in plan.suites:
        suite = ran.get(planned.id, planned.outline)
        is_undecided = errors and planned.runs and not suite.documents
        suites.append(suite.replace(verdict="error") if is_undecided else suite)
    suites += plan.settled
    untested = plan.untested.with_those_of(results)
    # A shard that ends in an error can cancel the others, so this is the merge's to report.
    is_untested = untested.blocks and not settings.shard
    verdict = overall_verdict(suites, bool(errors) or is_untested, plan.unguarded.blocks)
    missing_key = isinstance(stopped, MissingKeyError)
    may_skip = missing_key and settings.on_missing_key == "skip"
    may_skip = may_skip and verdict != "fail" and not is_untested
    shard = settings.shard
    command = functools.partial(
        _command, settings, revisions, mode == "strict", partial or Partial()
    )
    return Report(
        verdict="skipped" if may_skip or (settings.dry_run and verdict == "pass") else verdict,
        suites=suites,
        base=revisions.base.commit if revisions.base else None,
        head=revisions.head.commit,
        fingerprint=plan.fingerprint,
        changes=list(plan.changes),
        warnings=list(plan.warnings),
        errors=errors,
        unguarded=plan.unguarded.places,
        unguarded_config=plan.unguarded.config,
        unsearched=plan.unguarded.unread,
        unguarded_blocks=plan.unguarded.blocks,
        untested=list(untested.changes),
        untested_blocks=untested.blocks,
        untested_config=untested.config,
        untested_configs=list(plan.untested_configs),
        missing_key=missing_key,
        drift=mode == "drift",
        shard=shard and ShardInfo(number=shard.number, total=shard.total, plan=plan.identity),
        partial=partial,
        reproduce=command(revisions.head.commit),
        rerun=command(None),
    )


def _command(
    settings: Settings, revisions: Revisions, strict: bool, partial: Partial, head: str | None
) -> str:
    words = ["mustkeep", "compare" if revisions.base else "run"]
    for flag, commit in (("--base", revisions.base and revisions.base.commit), ("--head", head)):
        if commit:
            words += [flag, commit[:12]]
    flags = {name: getattr(settings, name) for name in REPRODUCED}
    if revisions.base is None and not strict:
        flags["gate"] = settings.gate or "regression"
    for name, value in flags.items():
        if value is True:
            words.append(f"--{hyphenated(name)}")
        elif value is not None and value is not False:
            words += [f"--{hyphenated(name)}", str(value)]
    for flag, names in (("--document", partial.documents), ("--fact", partial.facts)):
        words += (word for name in names for word in (flag, name))
    command = shlex.join(words)
    return f"cd {shlex.quote(revisions.folder)} && {command}" if revisions.folder else command
