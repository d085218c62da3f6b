"""`mustkeep check`: a summary that the user already has, against one fixture."""

import dataclasses
import sys
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import json_flag, judging, show_result
from grader.core.results import EXIT_CODES
from grader.inputs.files.text import read_user_file
from grader.tools.authoring.check import check_summary, find_fixture, needs_judge


@click.command("check")
@click.argument("fixture_path", metavar="FIXTURE")
@click.argument("summary_path", metavar="SUMMARY")
@click.option("--document", metavar="ID", help="Which fixture, where FIXTURE holds several.")
@settings_flags("judge", "base_url", "judge_base_url", "timeout")
@json_flag
def check_command(
    fixture_path: str, summary_path: str, document: str | None, json_path: str | None, **flags: Any
) -> None:
    """Grade a summary that you already have, fact by fact.

    SUMMARY is a text file, or - for standard input. Claims go to --judge, else to the judge of the
    nearest mustkeep.yml. Exits 0 if every fact passes, 1 if one fails, and 2 if it could not tell.
    """
    settings = settings_from(flags)
    fixture, configured = find_fixture(fixture_path, document)
    summary = read_user_file(summary_path)
    name = settings.judge or configured if needs_judge(fixture) else None
    with judging(settings) as session:
        result = check_summary(summary, fixture, session.judge(name) if name else None)
    values = {"verdict": result.verdict, "judge": name, **dataclasses.asdict(result)}
    show_result(result.lines(), values, json_path)
    if needs_judge(fixture) and not name:
        click.echo("mustkeep: claims need a judge; pass --judge, such as --judge local", err=True)
    sys.exit(EXIT_CODES[result.verdict])
