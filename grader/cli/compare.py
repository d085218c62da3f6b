"""`mustkeep compare`: the main job."""

from typing import Any

import click

from grader.cli.evaluation import evaluate_and_exit, evaluation_flags


@click.command("compare")
@click.option("--base", required=True, metavar="REV", help="The branch or commit to merge into.")
@evaluation_flags
def compare_command(**flags: Any) -> None:
    """Compare head's prompts with base's, fact by fact.

    Base is the merge base of the two revisions. The checkout is never changed.
    """
    evaluate_and_exit(flags)
