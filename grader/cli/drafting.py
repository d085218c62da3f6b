"""`learn` and `suggest`: the commands that write fixtures."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import click

from grader.authoring.claims import propose_claims
from grader.authoring.documents import gather, headed, open_folder
from grader.authoring.drafts import (
    LEAST_FACTS,
    SUGGESTED,
    Draft,
    fixture_text,
    read_draft,
    suggest,
    write_drafts,
)
from grader.authoring.learn import study, write_fixtures
from grader.authoring.places import destinations, existing_twin
from grader.authoring.update import known_drafts, update_fixtures
from grader.cli.flags import column_flag, opened, say, settings_flags, settings_from, warn
from grader.cli.judging import judging
from grader.config import record
from grader.config.nodes import Builder
from grader.core import limits
from grader.core.errors import CallError, InputError, MustkeepError, Problem, collecting
from grader.core.facts import MOST_CLAIMS
from grader.core.lists import unique
from grader.core.paths import near_path
from grader.core.results import Estimate
from grader.core.settings import FLAGS
from grader.core.text import counted, listed
from grader.matching.language import language_warning
from grader.report.layout import money
from grader.sample.estimate import estimate
from grader.sample.session import Session

_OF_THE_GATE = ("gate", "accept", "on_missing_key", "base_target_url", "watch", "shard")
_FLAGS = [name for name in FLAGS if name not in _OF_THE_GATE and not name.startswith("explain")]
_MANY_SUMMARIES = 1000


@click.command("learn")
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--update", is_flag=True, help="Bring the fixtures' learnt facts up to date.")
@column_flag
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, limits.MAX_FIXTURES),
    help="Take this many documents, chosen to differ from each other.",
)
@click.option("--suite", metavar="ID", help="Whose fixtures to add to, if suites differ in them.")
@settings_flags(*_FLAGS)
def learn_command(
    paths: tuple[str, ...],
    update: bool,
    column: str | None,
    limit: int | None,
    suite: str | None,
    **flags: Any,
) -> None:
    """Write fixtures from the facts that today's prompt reliably keeps.

    PATH is a document, a folder, or with --column a CSV, TSV, XLSX or JSONL export. Each document
    is summarised several times, with its white space varied. Up to ten figures, dates, names and
    terms that four in five summaries keep become facts, and with a judge claims do too. No file is
    replaced. With --update, it adds to each fixture what is now kept, and retires the facts with
    `learnt: true` that are not.
    """
    if not (paths or update):
        raise click.UsageError("name the documents, or pass --update")
    settings, revisions = opened(flags)
    folder = open_folder(settings, revisions, suite)
    drafts, said = gather(paths, column, limit, folder) if paths else ([], [])
    drafts += known_drafts(folder) if update else ()
    if not drafts:
        say(*said or ["No fixture has facts to update."])
        return
    say(*said)
    plans, untried = folder.plans([draft.document for draft in drafts])
    with judging(settings, revisions) as session:
        cost = estimate(plans, session, every_sample=True)
        say(_cost_line(cost))
        if folder.judge:
            say(f"{folder.judge} also checks up to {MOST_CLAIMS} claims, in a call a summary.")
        if settings.dry_run:
            return
        if cost.summaries > _MANY_SUMMARIES and not limit and sys.stdin.isatty():
            click.confirm("--limit would take fewer. Go on?", abort=True)
        work = partial(study, drafts, plans, folder.judge, session)
        results, failures = session.with_current_snapshots(work)
    drafts = [result for result in results if isinstance(result, Draft)]
    if known := [draft for draft in drafts if draft.known]:
        say(*update_fixtures(known, folder))
    drafts = [draft for draft in drafts if not draft.known]
    for line in write_fixtures(drafts, folder):
        say(line)
    if has_facts := any(draft.must_keep for draft in drafts):
        say(*headed("The first run may fail on the config's own facts and metrics:", failures))
        if names := listed(unique(untried), most=10):
            say(f"The first run may fail on what was not tried here: {names}.")
        say("Next: delete any example or fact that does not matter, try mustkeep run, and commit.")
    if problems := [result for result in results if isinstance(result, Problem)]:
        raise InputError(problems)
    if not (has_facts or folder.fixtures):
        raise MustkeepError("no fact was kept reliably, so no fixture was written")


def _cost_line(cost: Estimate) -> str:
    line = f"Cost: {counted(cost.summaries, 'summary', 'summaries')}"
    if tokens := cost.input_tokens + cost.output_tokens:
        line += f", about {tokens:,} tokens"
        line += "" if cost.cost is None else f", {money(cost.cost)}"
    return f"{line}; {cost.cached_calls:,} more are cached." if cost.cached_calls else f"{line}."


@click.command("suggest")
@click.argument("documents", metavar="DOCUMENT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="PATH", help="A folder, a .yml or .json file, or -.")
@click.option("--language", metavar="CODE", help="The documents' language, if not as detected.")
@click.option("--model", metavar="NAME", help="A model that also proposes claims, or 'local'.")
@click.option("--judge", metavar="NAME", help="A model that checks those claims, or 'local'.")
@settings_flags("base_url", "judge_base_url", "timeout")
def suggest_command(
    documents: tuple[str, ...], output: str | None, language: str | None, **flags: Any
) -> None:
    """Draft a fixture for each document, for you to review.

    It proposes the salient amounts, dates and names, and with --model claims too. Each is checked
    against the document first. A draft goes to the suite's fixtures folder, or else beside its
    document, and never replaces a file.
    """
    settings = settings_from(flags)
    if settings.judge and not settings.model:
        raise click.UsageError("--judge checks the claims that --model proposes; give both")
    try:
        language = language and record.language_tag(Builder("language").of(language))
    except ValueError as error:
        raise MustkeepError(f"--language {error}") from None
    problems: list[Problem] = []
    files = destinations(unique(documents), output)
    with judging(settings) as session:
        for file, names in files:
            with collecting(problems):
                if file and (twin := existing_twin(file, names)):
                    cause = "is there already, and is left as it is; see --output"
                    raise InputError.at(near_path(twin), cause)
                drafts = [
                    _suggested(read_draft(name).in_language(language), session) for name in names
                ]
                if drafts[1:]:
                    drafts = [replace(own, header={"name": own.document.id}) for own in drafts]
                if file:
                    say(write_drafts(file, drafts, SUGGESTED))
                else:
                    click.echo(fixture_text(None, drafts, SUGGESTED), nl=False)
    if problems:
        raise InputError(problems)
    if files[0][0]:
        say("Next: delete the facts that do not matter, add those that do, then: mustkeep lint")


def _suggested(draft: Draft, session: Session) -> Draft:
    document, settings, claims = draft.document, session.settings, []
    if settings.model:
        say(f"Asking {settings.model} about {document.id}", err=True)
        session.client.origin(settings.model)  # whether the judge may share its key depends on it
        judge = session.judge(settings.judge) if settings.judge else None
        try:
            claims = propose_claims(document, settings.model, session, judge)
        except CallError as error:
            raise InputError.at(document.id, str(error)) from None
    draft = suggest(draft, claims)
    remarks = [language_warning(document.language)]
    if settings.model and not any(claim in draft.must_keep for claim in claims):
        remarks.append(f"{settings.model} proposed no single claim that the document bears out")
    if len(draft.must_keep) < LEAST_FACTS:
        remarks.append(f"fewer than {LEAST_FACTS} facts were found; add your own")
    warn([*document.warnings, *(f"{document.id}: {remark}" for remark in remarks if remark)])
    return draft
