"""`mustkeep import`: suites and fixtures from a promptfoo config."""

import posixpath
from pathlib import Path

import click

from grader.core.english import counted
from grader.core.errors import InputError
from grader.core.escaping import for_log, one_line
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.revisions.pair import open_revisions
from grader.tools.authoring.promptfoo.conversion import convert, omissions
from grader.tools.authoring.saving import create_file


@click.command("import")
@click.argument("config", default="promptfooconfig.yaml")
def command(config: str) -> None:
    """Write a config and fixtures from a promptfoo config.

    Each prompt becomes a suite, each test a fixture, and each assertion about content a fact. It
    runs no code, replaces no file, and lists all that it could not carry over.
    """
    revisions = open_revisions(Path.cwd())
    result = convert(config, revisions)
    for path, text in result.files.items():
        create_file(revisions.root / path, text)
    name = posixpath.basename(result.config)
    if result.files:
        fixtures = counted(result.fixtures, "fixture")
        click.echo(f"Wrote {name} with {counted(result.suites, 'suite')}, and {fixtures}.")
    click.echo("Not carried over:" if result.omitted else "Everything was carried over.")
    for line in omissions(result):
        click.echo(for_log(f"  {one_line(line)}"))
    if not result.files:
        raise InputError.at(config, "none of its prompts carries over, so nothing was written")
    flag = "" if name in CONFIG_NAMES else f" --config {name}"
    steps = [f"Move the suites of {name} into your config, or keep passing{flag}."] * bool(flag)
    check = f"Check the files, then try the prompts: mustkeep lint{flag} && mustkeep run{flag}"
    learn = f"Give the suites fixtures: mustkeep learn{flag} PATH..."
    click.echo("\nNext:")
    for number, step in enumerate([*result.steps, *steps, check if result.fixtures else learn], 1):
        click.echo(for_log(f"  {number}. {step}"))
