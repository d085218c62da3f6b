"""Writes a report's views to the files that the user named."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.core.errors import InputError, Problem
from grader.core.results import Report
from grader.core.saving import write_files
from grader.report.views.markdown import render_markdown


def require_writable(files: Iterable[Path]) -> None:
    """Finds a mistyped path before a run, while nothing is paid for yet."""
    for file in files:
        nearest = next(each for each in (file, *file.absolute().parents) if os.path.exists(each))
        if not os.access(nearest, os.W_OK) or (nearest != file and not nearest.is_dir()):
            raise InputError.at(
                str(file), f"cannot write the report: {nearest} is no folder, or is read-only"
            )


def write_reports(report: Report, **files: Path | None) -> None:
    """Writes each named view that can be written, then raises InputError for the others."""
    problems: list[Problem] = []
    for view, path in files.items():
        if path is None:
            continue
        try:
            write_files({path: _render(report, view)}, replace=True)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)


def _render(report: Report, view: str) -> str | bytes:
    """Imports Jinja and the XML library only for the view that needs them."""
    if view == "html":
        from grader.report.views.html import render_html

        return render_html(report)
    if view == "junit":
        from grader.report.views.junit import render_junit

        return render_junit(report)
    return render_markdown(report) if view == "markdown" else report.to_json()
