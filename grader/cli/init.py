"""`mustkeep init`: from nothing to a protected prompt."""

import os
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_from
from grader.core.escaping import for_log
from grader.core.saving import write_files
from grader.inputs.revisions.pair import open_revisions
from grader.tools.authoring.init.scaffold import plan_scaffold


@click.command("init")
@click.option("--prompt", metavar="PATH", help="The prompt file, a glob or FILE#NAME to use.")
@click.option("--model", metavar="NAME", help="The model that your application summarises with.")
@click.option("--judge", metavar="NAME", help="The model that is to judge claims.")
def command(**flags: Any) -> None:
    """Set this repository up, and overwrite nothing.

    Finds likely prompts, and writes mustkeep.yml, a first fixture and a GitHub workflow.
    """
    revisions = open_revisions(Path.cwd())
    scaffold = plan_scaffold(settings_from(flags), revisions)
    for remark in scaffold.remarks:
        click.echo(for_log(remark))
    write_files({revisions.root / path: text for path, text in scaffold.files.items()})
    for path in scaffold.files:
        click.echo(for_log(f"Wrote {os.path.relpath(revisions.root / path)}"))
    for path in scaffold.kept:
        click.echo(for_log(f"Kept {os.path.relpath(revisions.root / path)} as it is"))
    click.echo("\nNext:")
    for number, step in enumerate(scaffold.steps, 1):
        click.echo(for_log(f"  {number}. {step}"))
