"""`mustkeep bisect`: the commit at which a fact was lost, with no stored history."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.core.cases import Case
from grader.core.errors import MustkeepError
from grader.core.escaping import for_log
from grader.core.spelling import suggestion
from grader.explain.bisection import Bisection, Culprit, SourceVersion, versions_between
from grader.inputs.revisions.git import Git
from grader.inputs.revisions.pair import open_revisions, require_commit
from grader.plan.plan import head_suites
from grader.plan.suite import SuitePlan
from grader.run import SOURCES, plan_run
from grader.sample.session import Session


@click.command("bisect")
@click.option("--fact", required=True, metavar="LABEL", help="The fact that is lost now.")
@click.option("--good", required=True, metavar="REV", help="A revision that kept it.")
@click.option("--bad", default="HEAD", metavar="REV", help="One that does not.  [default: HEAD]")
@click.option("--document", metavar="ID", help="Only this document.")
@click.option("--suite", metavar="ID", help="The suite, where several have the fact.")
@settings_flags(
    *("config", "prompt", "fixtures", "document_var", "model", "temperature", "judge", "samples"),
    *("max_samples", "base_url", "judge_base_url", "concurrency", "cache_dir", "no_cache"),
    *("max_requests", "timeout", "target_command", "allow_commands", "record", "watch"),
)
def command(fact: str, good: str, bad: str, **flags: Any) -> None:
    """Find the commit at which the prompt lost a fact.

    Every version is graded with today's fixtures and judge. The checkout is never changed.
    """
    settings, revisions = settings_from(flags), open_revisions(Path.cwd(), None, None)
    if (git := revisions.git) is None:
        raise MustkeepError(f"{Path.cwd()} is not in a git repository, so it has no commits")
    span = require_commit(git, good), require_commit(git, bad)
    if span[0] == span[1] or git.text("rev-list", "-1", f"{span[1]}..{span[0]}"):
        raise MustkeepError(f"--good {good} must be an earlier commit on the way to {bad}")
    plan = plan_run(settings, revisions)
    suite, cases = _find_fact(plan.suites, fact, flags["document"], flags["suite"])
    declared, context = head_suites(settings, revisions, SOURCES)[suite.id]
    versions = versions_between(git, span, declared, cases, context)
    if len(versions) < 2:
        raise MustkeepError(f"no commit after {good} changed {suite.outline.prompt} or its model")
    with Session(settings, revisions) as session:

        def search() -> tuple[Bisection, Culprit | None]:
            bisection = Bisection(suite, cases, session)
            return bisection, bisection.search(versions)

        bisection, culprit = session.with_current_snapshots(search)
    click.echo(for_log("\n".join(_steps(git, versions, bisection))))
    if culprit is None:
        raise MustkeepError(f"{fact} is not shown to be worse at {bad} than at {good}")
    click.echo(for_log(f"\n{_conclusion(git, fact, culprit, bisection)}"))
    if not culprit.confirmed:
        raise MustkeepError("that step alone is within chance; raise --max-samples to be sure")


def _find_fact(
    suites: Sequence[SuitePlan], label: str, document: str | None, suite_id: str | None
) -> tuple[SuitePlan, list[Case]]:
    found: dict[SuitePlan, list[Case]] = {}
    labels = set()
    for suite in suites:
        for case in suite.cases:
            if suite_id in (None, suite.id) and document in (None, case.fixture.id):
                own = [check.label for check in case.checks]
                labels.update(own)
                if label in own:
                    found.setdefault(suite, []).append(case.only([own.index(label)]))
    if not found:
        where = " ".join(f"of {name}" for name in (document, suite_id) if name)
        raise MustkeepError(
            f"no fixture {where + ' ' if where else ''}has a fact '{label}'"
            + suggestion(label, sorted(labels))
        )
    if len(found) > 1:
        names = ", ".join(suite.id for suite in found)
        raise MustkeepError(f"several suites have the fact '{label}' ({names}); pass --suite")
    return found.popitem()


def _steps(git: Git, versions: Sequence[SourceVersion], bisection: Bisection) -> Iterator[str]:
    for version in versions:
        if (count := bisection.count(version)).samples:
            yield f"{count!s:>7}  {_title(git, version)}"


def _conclusion(git: Git, fact: str, culprit: Culprit, bisection: Bisection) -> str:
    *untestable, bad = culprit.suspects
    documents = ", ".join(case.fixture.id for case in bisection.cases)
    rates = f"{bisection.count(culprit.last_good)} → {bisection.count(bad)}"
    lines = [f"{fact} fell at {_title(git, bad)}: {rates} on {documents}."]
    for each in untestable:
        cause = bisection.unusable.get(each, each.sent)
        lines.append(f"Or at {_title(git, each)}, which cannot run: {cause}")
    return "\n".join(lines)


def _title(git: Git, version: SourceVersion) -> str:
    return git.text(
        "log", "-1", "--abbrev=12", "--date=short", "--format=%h (%ad) %s", version.commit
    )
