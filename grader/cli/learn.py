"""`mustkeep learn`: fixtures from what today's prompt keeps."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import judging
from grader.cli.output import say
from grader.core import limits
from grader.core.english import counted, listed
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.results import Estimate
from grader.core.settings import FLAGS
from grader.inputs.revisions.pair import open_revisions
from grader.report.sentences.background import money
from grader.sample.cache import default_folder
from grader.sample.estimate import estimate
from grader.tools.authoring.learn.candidates import MOST_CLAIMS
from grader.tools.authoring.learn.documents import gather, headed
from grader.tools.authoring.learn.study import study
from grader.tools.authoring.learn.suites import open_folder
from grader.tools.authoring.learn.writing import write_fixtures
from grader.tools.authoring.suggest.writing import Draft

_OF_THE_GATE = ("gate", "accept", "on_missing_key", "base_target_url", "watch", "shard")
_FLAGS = [name for name in FLAGS if name not in _OF_THE_GATE and not name.startswith("explain")]
_MANY_SUMMARIES = 1000


@click.command("learn")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--column", metavar="NAME", help="The column of an export that holds the documents.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, limits.MAX_FIXTURES),
    help="Take this many documents, chosen to differ from each other.",
)
@click.option("--suite", metavar="ID", help="Whose fixtures to add to, if suites differ in them.")
@settings_flags(*_FLAGS)
def learn_command(
    paths: tuple[str, ...], column: str | None, limit: int | None, suite: str | None, **flags: Any
) -> None:
    """Write fixtures from the facts that today's prompt reliably keeps.

    PATH is a document, a folder, or with --column a CSV, TSV, XLSX or JSONL export. Each document
    is summarised several times, with its white space varied. Figures, dates and names that every
    summary keeps become facts, and with a judge claims do too. No file is replaced.
    """
    settings, revisions = settings_from(flags), open_revisions(Path.cwd())
    cache = filter(None, [settings.cache_dir or default_folder()])
    revisions = dataclasses.replace(revisions, outputs=tuple(cache))
    folder = open_folder(settings, revisions, suite)
    drafts, said = gather(paths, column, limit, folder)
    say(*said)
    if not drafts:
        return
    plans = folder.plans([draft.document for draft in drafts])
    with judging(settings, revisions) as session:
        cost = estimate(plans, session, every_sample=True)
        say(_cost_line(cost))
        if folder.judge:
            say(f"{folder.judge} also checks up to {MOST_CLAIMS} claims a summary, a call each.")
        if settings.dry_run:
            return
        if cost.summaries > _MANY_SUMMARIES and not limit and sys.stdin.isatty():
            click.confirm("--limit would take fewer. Go on?", abort=True)
        results, failures = study(drafts, plans, folder.judge, session)
    drafts = [result for result in results if isinstance(result, Draft)]
    for line in write_fixtures(drafts, folder):
        say(line)
    if has_facts := any(draft.must_keep for draft in drafts):
        say(*headed("The first run may fail on the config's own facts and metrics:", failures))
        if untried := listed(dict.fromkeys(folder.untried()), most=10):
            say(f"The first run may fail on what was not tried here: {untried}.")
        has_example = any(fixture.id == "example" for fixture in folder.fixtures)
        example = " the example fixture and" if has_example else ""
        say(f"Next: delete{example} the facts that do not matter, try mustkeep run, and commit.")
    if problems := [result for result in results if isinstance(result, Problem)]:
        raise InputError(problems)
    if not (has_facts or folder.fixtures):
        raise MustkeepError("no fact was kept reliably, so no fixture was written")


def _cost_line(cost: Estimate) -> str:
    line = f"Cost: {counted(cost.summaries, 'summary', 'summaries')}"
    if tokens := cost.input_tokens + cost.output_tokens:
        line += f", about {tokens:,} tokens" + (
            "" if cost.cost is None else f", {money(cost.cost)}"
        )
    return f"{line}; {cost.cached_calls:,} more are cached." if cost.cached_calls else f"{line}."
