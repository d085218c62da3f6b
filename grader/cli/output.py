"""How every command that has a report hands it over."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import click

from grader.cli.flags import REPORT_FILES
from grader.core.results import Report
from grader.report.views.files import write_reports
from grader.report.views.terminal import render_terminal


def show_report(report: Report, flags: Mapping[str, Any]) -> None:
    """Prints the report, and writes the files that the flags ask for."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    try:
        click.echo(render_terminal(report, colour=colour).rstrip("\n"), color=colour)
    finally:  # the files may be on a disk that has room
        write_reports(report, **{name: flags.get(name) for name in REPORT_FILES})
