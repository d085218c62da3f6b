"""`mustkeep run`: one revision, with no base."""

from typing import Any

import click

from grader.cli.evaluation import evaluate_and_exit, evaluation_flags


@click.command("run")
@click.option(
    "--drift", is_flag=True, help="Sample afresh and compare with --history's last record."
)
@evaluation_flags
def run_command(**flags: Any) -> None:
    """Check one revision: every fact in every sample."""
    if flags["drift"] and not flags["history"]:
        raise click.UsageError("--drift needs --history, the file that holds the last record")
    evaluate_and_exit(
        flags, "drift" if flags["drift"] else "compare" if flags["gate"] else "strict"
    )
