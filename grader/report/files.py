"""Writes a report's views to the files that the user named."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.core.errors import InputError, Problem, collecting
from grader.core.paths import write_files
from grader.core.results import Report


def require_writable(files: Iterable[Path]) -> None:
    """Finds a mistyped path before a run, while nothing is paid for yet."""
    for file in files:
        nearest = next(filter(os.path.exists, (file, *file.absolute().parents)))
        if not os.access(nearest, os.W_OK) or (nearest != file and not nearest.is_dir()):
            raise InputError.at(
                str(file), f"cannot write the report: {nearest} is no folder, or is read-only"
            )


def write_reports(report: Report, **files: Path | None) -> None:
    """Writes each named view that can be written, then raises InputError for the others."""
    problems: list[Problem] = []
    for view, path in files.items():
        if path:
            with collecting(problems):
                write_files({path: _render(report, view)}, replace=True)
    if problems:
        raise InputError(problems)


def _render(report: Report, view: str) -> str | bytes:
    """Draws one view, and imports no other."""
    if view == "html":
        from grader.report.html import render_html

        return render_html(report)
    if view == "junit":
        from grader.report.junit import render_junit

        return render_junit(report)
    if view == "markdown":
        from grader.report.markdown import render_markdown

        return render_markdown(report)
    return report.to_json()
