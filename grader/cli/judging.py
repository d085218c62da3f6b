"""What the commands that put one judge to work have in common."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click

from grader.cli.output import warn
from grader.core.escaping import for_log
from grader.core.saving import write_files
from grader.core.settings import Settings
from grader.core.verdicts import USUAL_GROUNDEDNESS
from grader.inputs.revisions.pair import Revisions
from grader.sample.session import Session


def _check_threshold(_: click.Context, __: click.Parameter, value: float) -> float:
    if not 0 <= value < 1:
        raise click.BadParameter("must be at least 0 and below 1")
    return value


threshold_flag = click.option(
    "--threshold",
    type=float,
    default=USUAL_GROUNDEDNESS,
    show_default=True,
    callback=_check_threshold,
    help="A summary is grounded if its score is above this.",
)
json_flag = click.option(
    "--json",
    "json_path",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write the result as JSON to FILE, or with no FILE print it in place of the text.",
)


@contextmanager
def judging(settings: Settings, revisions: Revisions | None = None) -> Iterator[Session]:
    """Opens a session, and then prints its warnings. Without `revisions` it stores nothing."""
    with Session(settings, revisions) as session:
        try:
            yield session
        finally:
            for judge in session.judges.values():
                warn(judge.warnings)
            warn(session.meter.take_warnings())


def show_result(lines: Iterable[str], values: Mapping[str, object], json_path: str | None) -> None:
    """Prints a result for a person, and writes it as JSON where that was asked for."""
    as_json = json.dumps(values, indent=2)
    click.echo(as_json if json_path == "-" else for_log("\n".join(lines)))
    if json_path and json_path != "-":
        write_files({Path(json_path): f"{as_json}\n"}, replace=True)
