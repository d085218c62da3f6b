"""`mustkeep init`: from nothing to a protected prompt."""

from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_from
from grader.cli.output import say
from grader.core.saving import write_files
from grader.inputs.revisions.pair import open_revisions
from grader.tools.authoring.init.scaffold import Scaffold, plan_scaffold


@click.command("init")
@click.option("--prompt", metavar="PATH", help="The prompt file, a glob or FILE#NAME to use.")
@click.option("--model", metavar="NAME", help="The model that your application summarises with.")
@click.option("--judge", metavar="NAME", help="The model that is to judge claims.")
def init_command(**flags: Any) -> None:
    """Set this repository up, and overwrite nothing.

    Finds likely prompts, and writes mustkeep.yml, a first fixture and a GitHub workflow.
    """
    revisions = open_revisions(Path.cwd())
    set_up(plan_scaffold(settings_from(flags), revisions), revisions.root)


def set_up(scaffold: Scaffold, root: Path) -> None:
    write_files({root / path: text for path, text in scaffold.files.items()})
    say(*scaffold.remarks, "\nNext:")
    say(*(f"  {number}. {step}" for number, step in enumerate(scaffold.steps, 1)))
