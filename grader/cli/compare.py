"""`compare` and `run`: the main job."""

import functools
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import click

from grader.cli.flags import (
    REPORT_FILES,
    opened,
    report_flags,
    settings_flags,
    stacked,
)
from grader.core.progress import Progress
from grader.core.results import Partial, Report
from grader.core.settings import FLAGS
from grader.plan.rules import Mode
from grader.report.files import require_writable, write_reports
from grader.report.terminal import render_terminal
from grader.run import evaluate

evaluation_flags = stacked(
    click.option("--head", metavar="REV", help="The revision to test, if not the work tree."),
    click.option(
        "--document",
        metavar="ID",
        multiple=True,
        help="Retry only this document. May be repeated.",
    ),
    click.option(
        "--fact", metavar="LABEL", multiple=True, help="Retry only this fact. May be repeated."
    ),
    settings_flags(*FLAGS),
    click.option(
        "--history",
        type=click.Path(path_type=Path),
        help="Record the rates in this file, and show trends from it.",
    ),
    report_flags,
)


def show_report(report: Report, flags: Mapping[str, Any]) -> None:
    """Prints the report, and writes the files that the flags ask for."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    try:
        click.echo(render_terminal(report, colour=colour), nl=False, color=colour)
    finally:  # the files may be on a disk that has room
        write_reports(report, **{name: flags[name] for name in REPORT_FILES})


def evaluate_and_exit(flags: Mapping[str, Any], mode: Mode = "compare") -> NoReturn:
    files = [flags[name] for name in REPORT_FILES if flags[name]]
    settings, revisions = opened(flags, *files, flags["history"])
    require_writable(files)
    documents, facts = flags["document"], flags["fact"]
    partial = Partial(documents=documents, facts=facts) if documents or facts else None
    run = functools.partial(evaluate, settings, revisions, Progress(), mode, partial=partial)
    if flags["history"]:
        from grader.history.records import all_series
        from grader.history.storage import HistoryFile, RunHistory

        recorder = RunHistory(HistoryFile(flags["history"]))
        report = run(history=all_series(recorder.read(needed=mode == "drift")))
        recorder.record(report, revisions)
        report = report.with_warnings(*recorder.warnings)
    else:
        report = run()
    show_report(report, flags)
    sys.exit(report.exit_code)


@click.command("compare")
@click.option("--base", required=True, metavar="REV", help="The branch or commit to merge into.")
@evaluation_flags
def compare_command(**flags: Any) -> None:
    """Compare head's prompts with base's, fact by fact.

    Base is the merge base of the two revisions. The checkout is never changed.
    """
    evaluate_and_exit(flags)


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
