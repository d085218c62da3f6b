"""The run, behind both the Action and the command line: revisions in, a report out.

Its steps are plan, sample (which grades), gate, annotate and report. This is the one module that
joins the core to its add-ons. What only sampling needs is imported late, so that a run with
nothing to test stays quick.
"""

from __future__ import annotations

import functools
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from grader.code.unguarded import find_unguarded
from grader.core.errors import MissingKeyError, MustkeepError, UnusableModelError
from grader.core.progress import Progress
from grader.core.results import Partial, Report, ShardInfo, Suite, Usage, overall_verdict
from grader.core.settings import REPRODUCED, RunScope, Settings, hyphenated
from grader.plan.plan import Plan, make_plan
from grader.plan.rules import Mode
from grader.plan.suite import SuitePlan
from grader.recorder.source import RecordedSource
from grader.revisions.pair import Revisions
from grader.sources.prompt import PromptSource
from grader.sources.source import Source
from grader.sources.target import ProgramSource, ServiceSource

if TYPE_CHECKING:
    from grader.core.results import Estimate
    from grader.history.records import AllSeries
    from grader.sample.collect import Recorded
    from grader.sample.session import Session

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
    outcome = RunResult()
    if plan.running:
        from grader.sample.session import Session

        with Session(settings, revisions, progress) as session:
            run = _Run(plan.running, session, history or {}, partial)
            outcome = _carry_out(plan.share(settings.shard), run, revisions.base is not None)
    report = report_of(plan, outcome, settings, revisions, mode, partial)
    return report.accepted_by(None) if settings.accept else report


def plan_run(settings: RunScope, revisions: Revisions, mode: Mode = "compare") -> Plan:
    return make_plan(settings, revisions, SOURCES, find_unguarded, mode)


@dataclass(frozen=True)
class RunResult:
    """What carrying out a plan gave."""

    suites: Sequence[Suite] = ()
    stopped: MustkeepError | None = None
    warnings: Sequence[str] = ()
    usage: Usage | None = None
    estimate: Estimate | None = None


@dataclass(frozen=True)
class _Run:
    """What the steps after the plan share."""

    plans: Sequence[SuitePlan]  # whole, even where a shard samples a part of each
    session: Session
    history: AllSeries
    partial: Partial | None
    sampled: Sequence[SuitePlan] = ()  # those parts, with the facts that the run chose

    @property
    def is_whole(self) -> bool:
        return not (self.partial or self.session.settings.shard)


def _carry_out(share: Sequence[SuitePlan], run: _Run, has_base: bool) -> RunResult:
    from grader.gate.suite import decide
    from grader.sample.collect import described

    session, meter, planned, recorded = run.session, run.session.meter, None, None
    # In a run of one revision alone, nothing says that the records are of what head replaces.
    if run.history and (has_base or share[0].sampling.drift):
        from grader.history.annotate import recorded_counts

        recorded = functools.partial(recorded_counts, run.history)
    suites = [described(plan, session) for plan in share]
    if session.settings.dry_run:
        from grader.sample.estimate import estimate

        planned = estimate(share, session)
    else:
        share, sampled = _sampled(share, run, recorded)
        # Without a key, what the cache happens to hold is no evaluation.
        if not isinstance(meter.stopped, MissingKeyError):
            suites = [decide(suite, run.is_whole) for suite in sampled]
    stopped = meter.stopped  # before blame, whose own stop is no error of the run
    run = replace(run, sampled=share)
    for annotate in ANNOTATIONS:
        suites = annotate(suites, run)
    return RunResult(suites, stopped, meter.take_warnings(), session.usage(), planned)


def _sampled(
    share: Sequence[SuitePlan], run: _Run, recorded: Recorded | None
) -> tuple[Sequence[SuitePlan], list[Suite]]:
    from grader.sample.collect import collect

    learns, meter = any(plan.learns for plan in share), run.session.meter
    plans = _with_facts(share, run) if learns else share
    asked = run.partial.facts if run.partial else ()
    suites = collect(plans, run.session, recorded, run.is_whole, asked)
    # With base's summaries cached, only the judge finds out that their model is gone.
    if learns and isinstance(meter.stopped, UnusableModelError):
        from grader.authoring.learnt import with_heads_judge

        others = list(map(with_heads_judge, share))
        if any(new.judge != old.judge for new, old in zip(others, share, strict=True)):
            meter.stopped = None
            return _sampled(others, run, recorded)
    return plans, suites


def _with_facts(share: Sequence[SuitePlan], run: _Run) -> list[SuitePlan]:
    from grader.authoring.learnt import with_learnt_facts
    from grader.history.annotate import recorded_facts

    plans = with_learnt_facts(share, run.session, functools.partial(recorded_facts, run.history))
    if not run.partial or any(case.unchosen for plan in plans for case in plan.cases):
        return plans
    chosen = {plan.id: plan for plan in Plan(plans).narrowed(run.partial).suites}
    return [chosen.get(plan.id, plan.only([])) for plan in plans]


def _with_differences(suites: list[Suite], run: _Run) -> list[Suite]:
    from grader.authoring.differences import with_differences

    pairs = zip(run.sampled, suites, strict=True)
    return [with_differences(suite, plan.cases_of(suite)) for plan, suite in pairs]


def _narrowed(suites: list[Suite], run: _Run) -> list[Suite]:
    from grader.gate.suite import one_row_a_fact, only_rows

    return [
        one_row_a_fact(
            only_rows(suite, run.partial.facts) if run.partial and suite.documents else suite
        )
        for suite in suites
    ]


def _with_advice(suites: list[Suite], run: _Run) -> list[Suite]:
    from grader.authoring.lint import advice

    return [
        suite.with_warnings(*advice(plan, run.session))
        for plan, suite in zip(run.plans, suites, strict=True)
    ]


def _with_history(suites: list[Suite], run: _Run) -> list[Suite]:
    if not (run.history or suites[0].sampling.drift):
        return suites
    from grader.history.annotate import with_drift, with_trends

    if suites[0].sampling.drift:
        suites = [with_drift(suite, run.history) if suite.documents else suite for suite in suites]
    return [with_trends(suite, run.history) for suite in suites]


def _with_traces(suites: list[Suite], run: _Run) -> list[Suite]:
    return [
        plan.head.trace(suite, plan.cases_of(suite), run.session, run.is_whole)
        for plan, suite in zip(run.sampled, suites, strict=True)
    ]


def _with_blame(suites: list[Suite], run: _Run) -> list[Suite]:
    if not run.session.settings.explain:
        return suites
    from grader.explain.blame import with_blame

    return with_blame(run.sampled, suites, run.session)


# Each adds to the decided suites, and none but the last can change a verdict.
ANNOTATIONS: list[Callable[[list[Suite], _Run], list[Suite]]] = [
    _with_advice,
    _with_differences,
    _with_history,
    _with_traces,
    _with_blame,
    _narrowed,
]


def report_of(
    plan: Plan,
    outcome: RunResult,
    settings: Settings,
    revisions: Revisions,
    mode: Mode = "compare",
    partial: Partial | None = None,
) -> Report:
    ran = {suite.id: suite for suite in outcome.suites}
    errors = [str(outcome.stopped)] if outcome.stopped else []
    suites = []
    for planned in plan.suites:
        suite = ran.get(planned.id, planned.outline)
        is_undecided = errors and planned.runs and not suite.documents
        suites.append(suite.replace(verdict="error") if is_undecided else suite)
    suites += plan.settled
    untested = plan.untested.with_those_of(outcome.suites)
    # A shard that ends in an error can cancel the others, so this is the merge's to report.
    is_untested = untested.blocks and not settings.shard
    verdict = overall_verdict(suites, bool(errors) or is_untested, plan.unguarded.blocks)
    missing_key = isinstance(outcome.stopped, MissingKeyError)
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
        warnings=[*plan.warnings, *outcome.warnings],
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
        usage=outcome.usage or Usage(),
        estimate=outcome.estimate,
        shard=ShardInfo(number=shard.number, total=shard.total, plan=plan.identity)
        if shard
        else None,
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
