"""The one call behind the Action and the command line: revisions in, a report out."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.core.errors import MustkeepError
from grader.core.progress import Progress
from grader.core.settings import Settings
from grader.inputs.revisions.pair import Revisions
from grader.plan.plan import Plan, make_plan
from grader.report.conclude import accept, settle_verdict
from grader.report.model import Report, ShardInfo

if TYPE_CHECKING:
    from grader.tools.history.records import Record

# What a reader needs in order to repeat a run. Endpoints may hold credentials, so they stay out.
_REPEATED_FLAGS = (
    *("config", "prompt", "fixtures", "document_var", "model", "temperature", "judge"),
    *("samples", "max_samples", "gate", "target_command"),
)


def evaluate(
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    *,
    strict: bool = False,
    history: Sequence["Record"] = (),
    drift: bool = False,
) -> Report:
    """Raises MustkeepError for bad input. Trouble with a model comes back in the report.

    With `drift`, every suite is sampled afresh and compared with its last record in `history`.
    """
    if drift and settings.shard:
        raise MustkeepError("a scheduled run cannot be sharded; run it as one job")
    revisions = revisions.without_base() if drift else revisions
    plan = make_plan(settings, revisions, strict=strict)
    report = _outline(plan, settings, revisions, strict)
    report.drift = drift
    if plan.running:
        # Models, matchers and their imports stay out of a run that has nothing to do.
        from grader.execution import execute

        execute(plan, report, settings, revisions, progress, history=history)
    settle_verdict(report)
    if settings.dry_run and report.verdict == "pass":
        report.verdict = "skipped"
    if report.missing_key and settings.on_missing_key == "skip" and not report.unguarded_blocks:
        report.verdict = "skipped"
    if settings.accept:
        accept(report, None)
    return report


def _outline(plan: Plan, settings: Settings, revisions: Revisions, strict: bool) -> Report:
    shard = settings.shard
    return Report(
        suites=[*(suite.outline for suite in plan.suites), *plan.settled],
        base=revisions.base.commit if revisions.base else None,
        head=revisions.head.commit,
        fingerprint=plan.fingerprint,
        changes=plan.changes,
        warnings=plan.warnings,
        unguarded=plan.unguarded.places,
        unguarded_config=plan.unguarded.config,
        unsearched=plan.unguarded.unread,
        unguarded_blocks=plan.unguarded.blocks,
        shard=shard and ShardInfo(number=shard.number, total=shard.total, plan=plan.identity),
        reproduce=_reproduce(settings, revisions, strict),
    )


def _reproduce(settings: Settings, revisions: Revisions, strict: bool) -> str:
    words = ["mustkeep", "compare" if revisions.base else "run"]
    for flag, tree in (("--base", revisions.base), ("--head", revisions.head)):
        if tree and tree.commit:
            words += [flag, tree.commit[:12]]
    flags = {name: getattr(settings, name) for name in _REPEATED_FLAGS}
    if revisions.base is None and not strict:
        flags["gate"] = settings.gate or "regression"
    for name, value in flags.items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    command = shlex.join(words)
    return f"cd {shlex.quote(revisions.folder)} && {command}" if revisions.folder else command
