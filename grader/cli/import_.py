"""`mustkeep import`: suites and fixtures from a promptfoo config."""

from pathlib import Path

import click

from grader.cli.init import set_up
from grader.cli.output import say
from grader.core.errors import InputError
from grader.inputs.revisions.pair import open_revisions
from grader.tools.authoring.promptfoo.conversion import convert


@click.command("import")
@click.argument("config", default="promptfooconfig.yaml")
def import_command(config: str) -> None:
    """Write a config and fixtures from a promptfoo config.

    Each prompt becomes a suite, each test a fixture, and each assertion about content a fact. It
    runs no code, replaces no file, and lists all that it could not carry over.
    """
    revisions = open_revisions(Path.cwd())
    scaffold = convert(config, revisions)
    if not scaffold.files:
        say(*scaffold.remarks)
        raise InputError.at(config, "none of its prompts carries over, so nothing was written")
    set_up(scaffold, revisions.root)
