"""`mustkeep history`: each fact's rate over time."""

from pathlib import Path

import click

from grader.cli.flags import document_flag, suite_flag
from grader.cli.output import say
from grader.core.errors import InputError, MustkeepError
from grader.core.spelling import require_known
from grader.inputs.revisions.git import Git
from grader.tools.history.branch import DEFAULT_BRANCH, read_branch
from grader.tools.history.file import HistoryFile
from grader.tools.history.listing import render_history
from grader.tools.history.records import Parsed, parse
from grader.tools.history.series import all_series


@click.command("history")
@click.option("--history", type=click.Path(path_type=Path), help="The file that runs recorded in.")
@click.option(
    "--branch", default=DEFAULT_BRANCH, help="Else the branch that the Action records on."
)
@click.option("--fact", metavar="LABEL", help="Only this fact.")
@document_flag
@suite_flag
def history_command(
    history: Path | None, branch: str, fact: str | None, document: str | None, suite: str | None
) -> None:
    """Print each fact's rate over time, and the commit where it fell."""
    records, skipped = _from_file(history) if history else _from_branch(branch)
    for problem in skipped:
        say(f"mustkeep: skipped {problem}", err=True)
    series = all_series(records)
    for name, field, wanted in (("suite", 0, suite), ("document", 1, document), ("fact", 2, fact)):
        require_known(wanted, [key[field] for key in series], f"the history has no {name}")
        series = {key: points for key, points in series.items() if wanted in (None, key[field])}
    click.echo(render_history(series, every_fact=bool(fact or document)) or "The history is empty.")


def _from_file(path: Path) -> Parsed:
    file = HistoryFile(path)
    if not file.path.exists():
        raise InputError.at(str(file.path), "no such file; `compare --history PATH` writes one")
    return file.read()


def _from_branch(branch: str) -> Parsed:
    git = Git.find(Path.cwd())
    tip = git and (git.commit(f"origin/{branch}") or git.commit(branch))
    if not git or not tip:
        raise MustkeepError(f"branch {branch} is not here; run git fetch, or pass --history PATH")
    return parse(read_branch(git, tip, branch), branch)
