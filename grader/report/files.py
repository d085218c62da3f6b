"""Writing a report's views to the files that the user named."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from grader.core.errors import InputError, Problem
from grader.report.model import Report


def require_writable(files: Iterable[Path]) -> None:
    """Asked before a run, so that a mistyped path is found before anything is paid for."""
    for file in files:
        nearest = next(each for each in (file, *file.absolute().parents) if os.path.exists(each))
        if not os.access(nearest, os.W_OK) or (nearest != file and not nearest.is_dir()):
            raise InputError.at(
                str(file), f"cannot write the report: {nearest} is no folder, or is read-only"
            )


def write_reports(
    report: Report,
    *,
    json: Path | None = None,
    markdown: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> None:
    """Write every file that can be written, then raise InputError for those that could not."""
    views: list[tuple[Path | None, Callable[[Report], str | bytes]]] = [(json, Report.to_json)]
    if markdown:
        from grader.report.markdown import render_markdown

        views.append((markdown, render_markdown))
    if html:
        from grader.report.html import render_html

        views.append((html, render_html))
    if junit:
        from grader.report.junit import render_junit

        views.append((junit, render_junit))

    problems = []
    for path, render in views:
        if path is None:
            continue
        content = render(report)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        except OSError as error:
            problems.append(Problem(str(path), f"cannot write the report: {error.strerror}"))
    if problems:
        raise InputError(problems)
