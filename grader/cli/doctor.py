"""`doctor`: the command that proves the guard."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import click

from grader.authoring.doctor import Finding, diagnose
from grader.cli.flags import SUITE_FLAGS, opened, say, settings_flags

_MARKS = {"fault": "✗", "doubt": "?", "step": "!", "note": "-", "proof": "✓"}  # the gravest first
_VERDICTS = ("protected", "not protected", "could not tell")  # by exit code
_MOST_SHOWN = 6


@click.command("doctor")
@click.option("--no-model", is_flag=True, help="Ask no model, even where there is a key.")
@settings_flags(*SUITE_FLAGS, "judge", "base_url", "judge_base_url", "cache_dir", "timeout")
def doctor_command(no_model: bool, **flags: Any) -> None:
    """Prove that each suite would catch a harmful edit.

    With no model, it checks each request, its facts, the workflow and the model's end date. With a
    key, it also plants a harmful edit in memory, and sees the gate go red on up to three documents.
    Exits 0 if all is protected, 1 if something is not, and 2 if it could not tell.
    """
    diagnosis = diagnose(*opened(flags), with_model=not no_model)
    show_findings(diagnosis)
    sys.exit(conclude(diagnosis))


def show_findings(diagnosis: Mapping[str, Sequence[Finding]]) -> None:
    for name, findings in diagnosis.items():
        lines = [f"{_MARKS[one.level]} {one.text}" for one in findings]
        if name:
            say(f"Suite {name}: {_VERDICTS[_exit_code(findings)]}")
            lines = [f"  {line}" for line in lines[:_MOST_SHOWN]]
        say(*lines)


def conclude(diagnosis: Mapping[str, Sequence[Finding]]) -> int:
    """Says the verdict, with the one thing to do next, and gives its exit code."""
    findings = sorted(chain(*diagnosis.values()), key=lambda one: [*_MARKS].index(one.level))
    code, advice = _exit_code(findings), findings[0].advice
    say("", f"{_VERDICTS[code].capitalize()}." + (advice and f" Next: {advice}"))
    return code


def _exit_code(findings: Sequence[Finding]) -> int:
    levels = {finding.level for finding in findings}
    return 1 if "fault" in levels else 2 if "doubt" in levels else 0
