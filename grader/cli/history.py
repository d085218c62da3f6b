"""`history` and `bisect`: the commit at which a fact fell."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from grader.authoring.learnt import with_learnt_facts
from grader.cli.flags import (
    SUITE_FLAGS,
    document_flag,
    opened,
    say,
    settings_flags,
    suite_flag,
)
from grader.core.errors import InputError, MustkeepError
from grader.core.results import Partial
from grader.core.text import listed, require_known
from grader.explain.bisection import Bisection, Culprit, SourceVersion, versions_between
from grader.history.listing import render_history
from grader.history.records import Parsed, all_series, parse
from grader.history.storage import DEFAULT_BRANCH, HistoryFile, read_branch
from grader.plan.plan import Plan, head_suites
from grader.revisions.git import Git
from grader.revisions.pair import require_commit
from grader.run import SOURCES, plan_run
from grader.sample.session import Session


@click.command("history")
@click.option("--history", type=click.Path(path_type=Path), help="The file that runs recorded in.")
@click.option(
    "--branch", default=DEFAULT_BRANCH, help="Else the branch that the Action records on."
)
@click.option("--fact", metavar="LABEL", help="Only this fact.")
@document_flag
@suite_flag
def history_command(
    history: Path | None, branch: str, fact: str | None, document: str | None, suite: str | None
) -> None:
    """Print each fact's rate over time, and the commit where it fell."""
    records, skipped = _from_file(history) if history else _from_branch(branch)
    for problem in skipped:
        say(f"mustkeep: skipped {problem}", err=True)
    series = all_series(records)
    for name, field, wanted in (("suite", 0, suite), ("document", 1, document), ("fact", 2, fact)):
        require_known(wanted, [key[field] for key in series], f"the history has no {name}")
        series = {key: points for key, points in series.items() if wanted in (None, key[field])}
    click.echo(render_history(series, every_fact=bool(fact or document)) or "The history is empty.")


def _from_file(path: Path) -> Parsed:
    file = HistoryFile(path)
    if not file.path.exists():
        raise InputError.at(str(file.path), "no such file; `compare --history PATH` writes one")
    return file.read()


def _from_branch(branch: str) -> Parsed:
    git = Git.find(Path.cwd())
    tip = git and (git.commit(f"origin/{branch}") or git.commit(branch))
    if not git or not tip:
        raise MustkeepError(f"branch {branch} is not here; run git fetch, or pass --history PATH")
    return parse(read_branch(git, tip, branch), branch)


@click.command("bisect")
@click.option("--fact", required=True, metavar="LABEL", help="The fact that is lost now.")
@click.option("--good", required=True, metavar="REV", help="A revision that kept it.")
@click.option("--bad", default="HEAD", metavar="REV", help="One that does not.  [default: HEAD]")
@document_flag
@suite_flag
@settings_flags(
    *(*SUITE_FLAGS, "temperature", "judge", "samples"),
    *("max_samples", "base_url", "judge_base_url", "concurrency", "cache_dir", "no_cache"),
    *("max_requests", "timeout", "target_command", "allow_commands", "record", "watch"),
)
def bisect_command(fact: str, good: str, bad: str, document: str | None, **flags: Any) -> None:
    """Find the commit at which the prompt lost a fact.

    Every version is graded with today's fixtures and judge. The checkout is never changed.
    """
    settings, revisions = opened(flags)
    if (git := revisions.git) is None:
        raise MustkeepError(f"{Path.cwd()} is not in a git repository, so it has no commits")
    span = require_commit(git, good), require_commit(git, bad)
    if span[0] == span[1] or git.text("rev-list", "-1", f"{span[1]}..{span[0]}"):
        raise MustkeepError(f"--good {good} must be an earlier commit on the way to {bad}")
    partial = Partial(documents=[document] if document else [], facts=[fact])
    suites = {
        suite.id: suite
        for suite in plan_run(settings, revisions).narrowed(partial, shapes=()).suites
    }
    require_known(flags["suite"], suites, f"the fact '{fact}' is in no suite")
    if len(suites) > 1 and not flags["suite"]:
        raise MustkeepError(
            f"several suites have the fact '{fact}' ({listed(suites)}); pass --suite"
        )
    suite = suites[flags["suite"] or min(suites)]
    declared, context = head_suites(settings, revisions, SOURCES)[suite.id]
    versions = versions_between(git, span, declared, suite.cases, context)
    if len(versions) < 2:
        raise MustkeepError(f"no commit after {good} changed {suite.outline.prompt} or its model")
    with Session(settings, revisions) as session:
        # The facts of `documents` are those that the good revision keeps.
        learnt = with_learnt_facts(
            [replace(suite, base=versions[0].source, baseless=frozenset())], session
        )
        if cause := session.meter.stopped or next((c.unchosen for c in learnt[0].cases), None):
            raise MustkeepError(str(cause))
        [suite] = Plan(learnt).narrowed(partial, shapes=()).suites
        cases = [
            case.only([[check.label for check in case.checks].index(fact)]) for case in suite.cases
        ]

        def search() -> tuple[Bisection, Culprit | None]:
            bisection = Bisection(suite, cases, session)
            return bisection, bisection.search(versions)

        bisection, culprit = session.with_current_snapshots(search)
    for version in versions:
        if (count := bisection.count(version)).samples:
            say(f"{count!s:>7}  {_title(git, version)}")
    if culprit is None:
        raise MustkeepError(f"{fact} is not shown to be worse at {bad} than at {good}")
    *untestable, first_bad = culprit.suspects
    documents = ", ".join(case.fixture.id for case in bisection.cases)
    rates = f"{bisection.count(culprit.last_good)} → {bisection.count(first_bad)}"
    say(f"\n{fact} fell at {_title(git, first_bad)}: {rates} on {documents}.")
    for version in untestable:
        cause = bisection.unusable.get(version, version.sent)
        say(f"Or at {_title(git, version)}, which cannot run: {cause}")
    if not culprit.confirmed:
        raise MustkeepError("that step alone is within chance; raise --max-samples to be sure")


def _title(git: Git, version: SourceVersion) -> str:
    return git.text(
        "log", "-1", "--abbrev=12", "--date=short", "--format=%h (%ad) %s", version.commit
    )
