"""The one call behind the Action and the command line: revisions in, a report out."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.core.errors import MustkeepError
from grader.core.progress import Progress
from grader.core.results import Partial
from grader.core.settings import REPRODUCED, Settings, hyphenated
from grader.inputs.revisions.pair import Revisions
from grader.plan.plan import make_plan
from grader.plan.retry import narrowed
from grader.report.build import Run, build_report
from grader.report.model import Report, ShardInfo

if TYPE_CHECKING:
    from grader.tools.history.records import RunRecord


def evaluate(
    settings: Settings,
    revisions: Revisions,
    progress: Progress,
    *,
    strict: bool = False,
    history: Sequence["RunRecord"] = (),
    drift: bool = False,
    partial: Partial | None = None,
) -> Report:
    """Raises MustkeepError for bad input. Trouble with a model comes back in the report.

    With `drift`, every suite is sampled afresh and compared with its last record in `history`.
    """
    if drift and settings.shard:
        raise MustkeepError("a scheduled run cannot be sharded; run it as one job")
    if partial and settings.shard:
        raise MustkeepError("a shard is part of a whole run; leave out --document and --fact")
    revisions = revisions.without_base() if drift else revisions
    plan = make_plan(settings, revisions, strict=strict)
    plan = narrowed(plan, partial) if partial else plan
    run, shard = Run(), settings.shard
    if plan.running:
        # Models, matchers and their imports stay out of a run that has nothing to do.
        from grader.execution import execute

        run = execute(plan, settings, revisions, progress, history, drift, partial)
    report = build_report(
        plan,
        run,
        is_dry=settings.dry_run,
        may_lack_key=settings.on_missing_key == "skip",
        base=revisions.base.commit if revisions.base else None,
        head=revisions.head.commit,
        drift=drift,
        shard=shard and ShardInfo(number=shard.number, total=shard.total, plan=plan.identity),
        partial=partial,
        reproduce=_reproduce(settings, revisions, strict, partial or Partial()),
    )
    return report.accepted_by(None) if settings.accept else report


def _reproduce(settings: Settings, revisions: Revisions, strict: bool, partial: Partial) -> str:
    words = ["mustkeep", "compare" if revisions.base else "run"]
    for flag, tree in (("--base", revisions.base), ("--head", revisions.head)):
        if tree and tree.commit:
            words += [flag, tree.commit[:12]]
    flags = {name: getattr(settings, name) for name in REPRODUCED}
    if revisions.base is None and not strict:
        flags["gate"] = settings.gate or "regression"
    for name, value in flags.items():
        if isinstance(value, bool):
            words += [f"--{hyphenated(name)}"] * value
        elif value is not None:
            words += [f"--{hyphenated(name)}", str(value)]
    for flag, names in (("--document", partial.documents), ("--fact", partial.facts)):
        words += (word for name in names for word in (flag, name))
    command = shlex.join(words)
    return f"cd {shlex.quote(revisions.folder)} && {command}" if revisions.folder else command
