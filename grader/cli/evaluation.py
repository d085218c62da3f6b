"""What `compare` and `run` share: their flags, one call, and an exit code."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import click

from grader.cli.flags import REPORT_FILES, report_flags, settings_flags, settings_from
from grader.cli.output import show_report
from grader.core.progress import Progress
from grader.core.results import Partial
from grader.core.settings import FLAGS
from grader.inputs.revisions.pair import open_revisions
from grader.plan.rules import Mode
from grader.report.views.files import require_writable
from grader.run import evaluate
from grader.sample.cache import default_folder


def evaluation_flags(command: Callable[..., None]) -> Callable[..., None]:
    head = click.option("--head", metavar="REV", help="The revision to test, if not the work tree.")
    history = click.option(
        "--history",
        type=click.Path(path_type=Path),
        help="Record the rates in this file, and show trends from it.",
    )
    document, fact = (
        click.option(flag, metavar=name, multiple=True, help=f"Retry only {what}. May be repeated.")
        for flag, name, what in (
            ("--document", "ID", "this document"),
            ("--fact", "LABEL", "this fact"),
        )
    )
    return head(document(fact(settings_flags(*FLAGS)(history(report_flags(command))))))


def evaluate_and_exit(flags: Mapping[str, Any], mode: Mode = "compare") -> NoReturn:
    settings = settings_from(flags)
    revisions = open_revisions(Path.cwd(), flags.get("base"), flags["head"])
    files = [flags[name] for name in REPORT_FILES if flags[name]]
    require_writable(files)
    outputs = filter(None, [*files, flags["history"], settings.cache_dir or default_folder()])
    revisions = dataclasses.replace(revisions, outputs=tuple(outputs))
    documents, facts = flags["document"], flags["fact"]
    partial = Partial(documents=documents, facts=facts) if documents or facts else None
    run = functools.partial(evaluate, settings, revisions, Progress(), mode, partial=partial)
    if flags["history"]:
        from grader.tools.history.file import HistoryFile
        from grader.tools.history.recording import RunHistory
        from grader.tools.history.series import all_series

        recorder = RunHistory(HistoryFile(flags["history"]))
        report = run(history=all_series(recorder.read(needed=mode == "drift")))
        recorder.record(report, revisions)
        report = report.with_warnings(*recorder.warnings)
    else:
        report = run()
    show_report(report, flags)
    sys.exit(report.exit_code)
