"""`mustkeep import`: suites and fixtures from a promptfoo config."""

import posixpath
from pathlib import Path

import click

from grader.core.english import counted, listed
from grader.core.errors import InputError
from grader.core.escaping import for_log, one_line
from grader.core.saving import write_files
from grader.inputs.revisions.pair import open_revisions
from grader.tools.authoring.promptfoo.conversion import Conversion, convert, omissions


@click.command("import")
@click.argument("config", default="promptfooconfig.yaml")
def command(config: str) -> None:
    """Write a config and fixtures from a promptfoo config.

    Each prompt becomes a suite, each test a fixture, and each assertion about content a fact. It
    runs no code, replaces no file, and lists all that it could not carry over.
    """
    revisions = open_revisions(Path.cwd())
    result = convert(config, revisions)
    write_files({revisions.root / path: text for path, text in result.files.items()})
    if result.files:
        click.echo(_what_was_written(result))
    click.echo("Not carried over:" if result.omitted else "Everything was carried over.")
    for line in omissions(result):
        click.echo(for_log(f"  {one_line(line)}"))
    if not result.files:
        raise InputError.at(config, "none of its prompts carries over, so nothing was written")
    click.echo("\nNext:")
    for number, step in enumerate(result.steps, 1):
        click.echo(for_log(f"  {number}. {step}"))


def _what_was_written(result: Conversion) -> str:
    parts = [
        f"{posixpath.basename(result.config)} with {counted(result.suites, 'suite')}",
        counted(sum(shelf.fixtures for shelf in result.shelves), "fixture"),
    ]
    if documents := sum(len(shelf.documents) for shelf in result.shelves):
        parts.append(f"{counted(documents, 'document')} with no fact yet")
    return f"Wrote {listed(parts)}."
