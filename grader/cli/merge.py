"""`mustkeep merge`: joins the shards of one run."""

import sys
from pathlib import Path
from typing import Any

import click

from grader.cli.compare import show_report
from grader.cli.flags import report_flags, settings_flags
from grader.report.shards import merge_reports


@click.command("merge")
@click.argument("reports", nargs=-1, required=True, type=click.Path(path_type=Path))
@settings_flags("accept")
@report_flags
def merge_command(reports: tuple[Path, ...], **flags: Any) -> None:
    """Join the JSON reports of all shards into one verdict."""
    report = merge_reports(reports)
    if flags["accept"]:
        report = report.accepted_by(None)
    show_report(report, flags)
    sys.exit(report.exit_code)
