"""`mustkeep grounded`: one summary against its document."""

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import json_flag, judging, show_result, threshold_flag
from grader.cli.output import warn
from grader.core.escaping import one_line
from grader.core.verdicts import Groundedness
from grader.inputs.files.documents import read_user_document
from grader.inputs.files.text import read_user_file


@click.command("grounded")
@click.argument("document")
@click.argument("summary")
@settings_flags("judge", "base_url", "judge_base_url", "timeout")
@threshold_flag
@click.option("--language", default="en", show_default=True, help="The language of both texts.")
@json_flag
def grounded_command(
    document: str,
    summary: str,
    threshold: float,
    language: str,
    json_path: str | None,
    **flags: Any,
) -> None:
    """Check that a summary invents nothing.

    DOCUMENT and SUMMARY are text files; one of them may be - for standard input. The judge is
    `local` unless --judge names another. Exits 0 if the score is above the threshold, 1 if it is
    not, and 2 if the summary could not be judged.
    """
    if document == summary == "-":
        raise click.UsageError("only one of DOCUMENT and SUMMARY can be standard input")
    text, warnings = read_user_document(document)
    warn(warnings)
    settings = settings_from(flags)
    with judging(settings) as session:
        judge = session.judge(settings.judge or "local")
        grade = judge.grade_groundedness(text, read_user_file(summary), language)
    grounded = grade.score > threshold
    values = {
        **dataclasses.asdict(grade),
        "grounded": grounded,
        "threshold": threshold,
        "judge": judge.name,
        "prompt_version": judge.prompt_version,
    }
    show_result(_describe(grade, grounded, threshold), values, json_path)
    sys.exit(0 if grounded else 1)


def _describe(grade: Groundedness, grounded: bool, threshold: float) -> Iterator[str]:
    verdict, relation = ("Grounded", "above") if grounded else ("Not grounded", "not above")
    yield f"{verdict}: the score {grade.score:.2f} is {relation} {threshold:g}."
    findings = {
        "Unsupported claims": grade.passages,
        "Numbers and dates that the document does not have": grade.unsupported_values,
    }
    for heading, passages in findings.items():
        if passages:
            yield f"\n{heading}:"
            yield from (f"  - {one_line(passage.text)}" for passage in passages)
    yield f"\n{grade.reasoning}"
    if grade.snapshot:
        yield f"\nJudge: {grade.snapshot}"
