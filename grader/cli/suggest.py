"""`mustkeep suggest`: a draft of each document's fixture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import judging
from grader.core.errors import CallError, InputError, Problem
from grader.core.escaping import for_log
from grader.core.paths import near_path
from grader.core.saving import write_files
from grader.core.settings import Settings
from grader.tools.authoring.suggest.claims import Proposer
from grader.tools.authoring.suggest.drafting import draft_file
from grader.tools.authoring.suggest.places import destinations


@click.command("suggest")
@click.argument("documents", metavar="DOCUMENT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="PATH", help="A folder, a .yml or .json file, or -.")
@click.option("--language", metavar="CODE", help="The documents' language, if not as detected.")
@click.option("--model", metavar="NAME", help="A model that also proposes claims, or 'local'.")
@click.option("--judge", metavar="NAME", help="A model that checks those claims, or 'local'.")
@settings_flags("base_url", "judge_base_url", "timeout")
def command(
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
    problems: list[Problem] = []
    files = destinations(documents, output)
    with _proposer(settings) as proposer:
        for file, names in files.items():
            try:
                _suggest(file, names, language, proposer)
            except InputError as error:
                problems += error.problems
            except CallError as error:
                problems.append(Problem(", ".join(names), str(error)))
    if problems:
        raise InputError(problems)
    if None not in files:
        click.echo(
            "Next: delete the facts that do not matter, add those that do, then: mustkeep lint"
        )


def _suggest(
    file: Path | None, names: Sequence[str], language: str | None, proposer: Proposer | None
) -> None:
    if proposer:
        click.echo(for_log(f"Asking {proposer.model} about {', '.join(names)}"), err=True)
    text, drafts = draft_file(file, names, language, proposer)
    if file:
        write_files({file: text})
        count = sum(len(draft.must_keep) for draft in drafts)
        click.echo(
            for_log(f"Wrote {near_path(file)} with {count} fact{'s' * (count > 1)} to keep.")
        )
    else:
        click.echo(text, nl=False)
    for name, draft in zip(names, drafts, strict=True):
        for remark in draft.remarks:
            click.echo(for_log(f"Warning: {name}: {remark}"), err=True)


@contextmanager
def _proposer(settings: Settings) -> Iterator[Proposer | None]:
    if not settings.model:
        yield None
        return
    with judging(settings) as session:
        session.client.origin(settings.model)  # whether the judge may share its key depends on it
        yield Proposer(
            settings.model, session, session.judge(settings.judge) if settings.judge else None
        )
