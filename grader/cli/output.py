"""How every command prints. All text is made harmless for a terminal or a workflow's log."""

from collections.abc import Iterable

import click

from grader.core.escaping import for_log


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        click.echo(for_log(line), err=err)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"Warning: {warning}" for warning in warnings), err=True)
