"""`doctor`: the command that proves the guard."""

import dataclasses
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from grader.authoring.doctor import Diagnosis, Finding, diagnose
from grader.cli.flags import say, settings_flags, settings_from
from grader.revisions.pair import open_revisions
from grader.sample.cache import default_folder

_MARKS = {"fault": "✗", "doubt": "?", "step": "!", "note": "-", "proof": "✓"}
_MOST_FAULTS = 5


@click.command("doctor")
@click.option("--no-model", is_flag=True, help="Ask no model, even where there is a key.")
@settings_flags(
    *("config", "prompt", "fixtures", "document_var", "model", "judge", "base_url"),
    *("judge_base_url", "cache_dir", "timeout"),
)
def doctor_command(no_model: bool, **flags: Any) -> None:
    """Prove that each suite would catch a harmful edit.

    With no model, it checks each request, its facts, the workflow and the model's end date. With a
    key, it also plants a harmful edit in memory, and sees the gate go red on up to three documents.
    Exits 0 if all is protected, 1 if something is not, and 2 if it could not tell.
    """
    settings, revisions = settings_from(flags), open_revisions(Path.cwd())
    revisions = dataclasses.replace(revisions, outputs=(settings.cache_dir or default_folder(),))
    diagnosis = diagnose(settings, revisions, with_model=not no_model)
    say(*finding_lines(diagnosis), "", conclusion(diagnosis))
    sys.exit(diagnosis.exit_code)


def finding_lines(diagnosis: Diagnosis) -> Iterator[str]:
    for name, findings in diagnosis.suites.items():
        yield f"Suite {name}: {_verdict(findings)}"
        yield from (f"  {_MARKS[one.level]} {one.text}" for one in findings[: _MOST_FAULTS + 1])
    yield from (f"{_MARKS[one.level]} {one.text}" for one in diagnosis.set_up)


def _verdict(findings: Sequence[Finding]) -> str:
    levels = {finding.level for finding in findings}
    if "fault" in levels:
        return "not protected"
    return "could not tell" if "doubt" in levels else "protected"


def conclusion(diagnosis: Diagnosis) -> str:
    """Gives the verdict, with the one thing to do next."""
    first = diagnosis.first("fault", "doubt", "step")
    verdict = _verdict([first] if first else []).capitalize()
    return f"{verdict}. Next: {first.advice}" if first else f"{verdict}."
