"""`mustkeep demo`: a real comparison that needs no key."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from grader.cli.compare import show_report
from grader.cli.flags import report_flags, say, settings_flags
from grader.core.progress import Progress
from grader.core.results import EXIT_CODES, Report
from grader.core.settings import Settings
from grader.demo.repository import BASE_BRANCH, EDIT_BRANCH, build_repository, edit_as_diff
from grader.local import runtime
from grader.local.judge import DEFAULT_MODEL as DEFAULT_JUDGE
from grader.local.summariser import DEFAULT_MODEL as DEFAULT_SUMMARISER
from grader.revisions.pair import open_revisions
from grader.run import evaluate

_ALL_AT_ONCE = 64  # so that each document's samples reach the model as one batch


@click.command("demo")
@click.option(
    "--keep",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Build the repository in this new folder, and keep it.",
)
@settings_flags("explain")
@report_flags
def demo_command(keep: Path | None, explain: bool, **flags: Any) -> None:
    """Catch a harmful prompt edit, with local models and no key.

    Builds a small git repository and compares its two branches. Needs the [local] extra.
    """
    runtime.require_extra()
    with tempfile.TemporaryDirectory(
        prefix="mustkeep-demo-", ignore_cleanup_errors=True
    ) as scratch:
        report = _compare((keep or Path(scratch)).resolve(), explain)
    if keep:
        there = f"cd {shlex.quote(str(keep))} && "
        report = report.replace(reproduce=there + report.reproduce, rerun=there + report.rerun)
    else:
        report = report.replace(reproduce="mustkeep demo", rerun="")
    show_report(report, flags)
    if report.errors or report.verdict == "error":
        sys.exit(EXIT_CODES["error"])
    say(f"\nOn a pull request, this check would {report.verdict}.")
    if keep:
        say(f"Edit the prompt in {keep}, and run there: mustkeep compare --base {BASE_BRANCH}")
    elif not explain:
        say("To find the line that did it, run: mustkeep demo --explain")


def _compare(folder: Path, explain: bool) -> Report:
    git = build_repository(folder)
    say(f"A pull request makes three small changes to a prompt:\n\n{edit_as_diff(git)}\n")
    progress = Progress()
    progress.say("Loading the summariser and the judge. The first run downloads 1.1 GB.")
    _load_models()
    progress.say("Summarising two news items with each prompt, and checking their facts.")
    settings = Settings(no_cache=True, concurrency=_ALL_AT_ONCE, explain=explain)
    return evaluate(settings, open_revisions(folder, BASE_BRANCH, EDIT_BRANCH), progress)


def _load_models() -> None:
    """Loads both ahead of the run, where the wait would spoil the estimate of the time left."""
    summariser = runtime.resolve("local", DEFAULT_SUMMARISER)
    judge = runtime.resolve("local", DEFAULT_JUDGE)
    for model in (summariser, judge):
        runtime.configuration(model)  # downloads first, as loading hides the progress bar
    dtype = runtime.quickest_dtype()
    runtime.load(summariser, "AutoModelForCausalLM", dtype)
    runtime.load(judge, "AutoModelForSequenceClassification", dtype)
