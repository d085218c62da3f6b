"""`mustkeep lint`: what is wrong with a suite's files, with no model and no key."""

import sys
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.output import say
from grader.core.english import counted, listed
from grader.tools.authoring.inspection import inspect_suites


@click.command("lint")
@click.argument("paths", nargs=-1)
@settings_flags("config", "prompt", "fixtures", "document_var", "model", "judge")
def lint_command(paths: tuple[str, ...], **flags: Any) -> None:
    """Check the config, prompts and facts, with no key.

    PATHS are fixture files or folders, or config files. With none, it checks all that a run would
    use. A comment `# mustkeep: ignore` on a fact's first line silences its findings.
    Exits 0 if all is well, 1 for findings, and 2 for files that cannot be used.
    """
    result = inspect_suites(settings_from(flags), paths)
    say(*(f"mustkeep: {error}" for error in result.errors), err=True)
    say(*map(str, result.findings), *(f"Note: {note}" for note in result.notes))
    read = _counts(prompt=len(result.prompts), fixture=len(result.fixtures)) or "nothing"
    found = _counts(error=len(result.errors), finding=len(result.findings))
    click.echo(f"{found}." if found else f"Checked {read}: all is well.")
    sys.exit(result.exit_code)


def _counts(**counts: int) -> str:
    return listed(counted(count, noun) for noun, count in counts.items() if count)
