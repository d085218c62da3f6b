"""`mustkeep run`: one revision, with no base."""

from typing import Any

import click

from grader.cli.evaluation import evaluate_and_exit, evaluation_flags


@click.command("run")
@evaluation_flags
def command(**flags: Any) -> None:
    """Check one revision: every fact in every sample."""
    evaluate_and_exit(flags, strict=flags["gate"] is None)
