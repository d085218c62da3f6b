"""`mustkeep bisect`: the commit at which a fact was lost, with no stored history."""

from pathlib import Path
from typing import Any

import click

from grader.cli.flags import document_flag, settings_flags, settings_from, suite_flag
from grader.cli.output import say
from grader.core.english import listed
from grader.core.errors import MustkeepError
from grader.core.results import Partial
from grader.core.spelling import require_known
from grader.explain.bisection import Bisection, Culprit, SourceVersion, versions_between
from grader.inputs.revisions.git import Git
from grader.inputs.revisions.pair import open_revisions, require_commit
from grader.plan.plan import head_suites
from grader.run import SOURCES, plan_run
from grader.sample.session import Session


@click.command("bisect")
@click.option("--fact", required=True, metavar="LABEL", help="The fact that is lost now.")
@click.option("--good", required=True, metavar="REV", help="A revision that kept it.")
@click.option("--bad", default="HEAD", metavar="REV", help="One that does not.  [default: HEAD]")
@document_flag
@suite_flag
@settings_flags(
    *("config", "prompt", "fixtures", "document_var", "model", "temperature", "judge", "samples"),
    *("max_samples", "base_url", "judge_base_url", "concurrency", "cache_dir", "no_cache"),
    *("max_requests", "timeout", "target_command", "allow_commands", "record", "watch"),
)
def bisect_command(fact: str, good: str, bad: str, document: str | None, **flags: Any) -> None:
    """Find the commit at which the prompt lost a fact.

    Every version is graded with today's fixtures and judge. The checkout is never changed.
    """
    settings, revisions = settings_from(flags), open_revisions(Path.cwd(), None, None)
    if (git := revisions.git) is None:
        raise MustkeepError(f"{Path.cwd()} is not in a git repository, so it has no commits")
    span = require_commit(git, good), require_commit(git, bad)
    if span[0] == span[1] or git.text("rev-list", "-1", f"{span[1]}..{span[0]}"):
        raise MustkeepError(f"--good {good} must be an earlier commit on the way to {bad}")
    partial = Partial(documents=[document] if document else [], facts=[fact])
    suites = {suite.id: suite for suite in plan_run(settings, revisions).narrowed(partial).suites}
    require_known(flags["suite"], suites, f"the fact '{fact}' is in no suite")
    if len(suites) > 1 and not flags["suite"]:
        raise MustkeepError(
            f"several suites have the fact '{fact}' ({listed(suites)}); pass --suite"
        )
    suite = suites[flags["suite"] or min(suites)]
    cases = [
        case.only([[check.label for check in case.checks].index(fact)]) for case in suite.cases
    ]
    declared, context = head_suites(settings, revisions, SOURCES)[suite.id]
    versions = versions_between(git, span, declared, cases, context)
    if len(versions) < 2:
        raise MustkeepError(f"no commit after {good} changed {suite.outline.prompt} or its model")
    with Session(settings, revisions) as session:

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
