"""`check`, `grounded` and `calibrate`: the commands that put one judge to work."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from grader.authoring.check import check_summary, find_fixture, needs_judge
from grader.calibration.measure import calibrate, describe
from grader.calibration.rows import read_rows
from grader.cli.flags import settings_flags, settings_from, warn
from grader.config.documents import read_user_document
from grader.config.text import read_user_file
from grader.core.errors import MustkeepError
from grader.core.facts import USUAL_GROUNDEDNESS, Groundedness
from grader.core.paths import write_files
from grader.core.results import EXIT_CODES
from grader.core.settings import NO_JUDGE, Settings
from grader.core.text import for_log, one_line
from grader.revisions.pair import Revisions
from grader.sample.session import Session


def _check_threshold(_: click.Context, __: click.Parameter, value: float) -> float:
    if not 0 <= value < 1:
        raise click.BadParameter("must be at least 0 and below 1")
    return value


threshold_flag = click.option(
    "--threshold",
    type=float,
    default=USUAL_GROUNDEDNESS,
    show_default=True,
    callback=_check_threshold,
    help="A summary is grounded if its score is above this.",
)
judge_flags = settings_flags("judge", "base_url", "judge_base_url", "timeout")
json_flag = click.option(
    "--json",
    "json_path",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write the result as JSON to FILE, or with no FILE print it in place of the text.",
)


@contextmanager
def judging(settings: Settings, revisions: Revisions | None = None) -> Iterator[Session]:
    """Opens a session, and then prints its warnings. Without `revisions` it stores nothing."""
    with Session(settings, revisions) as session:
        try:
            yield session
        finally:
            for judge in session.judges.values():
                warn(judge.warnings)
            warn(session.meter.take_warnings())


def show_result(lines: Iterable[str], values: Mapping[str, object], json_path: str | None) -> None:
    """Prints a result for a person, and writes it as JSON where that was asked for."""
    as_json = json.dumps(values, indent=2)
    click.echo(as_json if json_path == "-" else for_log("\n".join(lines)))
    if json_path and json_path != "-":
        write_files({Path(json_path): f"{as_json}\n"}, replace=True)


@click.command("check")
@click.argument("fixture_path", metavar="FIXTURE")
@click.argument("summary_path", metavar="SUMMARY")
@click.option("--document", metavar="ID", help="Which fixture, where FIXTURE holds several.")
@judge_flags
@json_flag
def check_command(
    fixture_path: str, summary_path: str, document: str | None, json_path: str | None, **flags: Any
) -> None:
    """Grade a summary that you already have, fact by fact.

    SUMMARY is a text file, or - for standard input. Claims go to --judge, else to the judge of the
    nearest mustkeep.yml. Exits 0 if every fact passes, 1 if one fails, and 2 if it could not tell.
    """
    settings = settings_from(flags)
    fixture, configured = find_fixture(fixture_path, document)
    summary = read_user_file(summary_path)
    name = settings.judge or configured
    name = name if needs_judge(fixture) and name != NO_JUDGE else None
    with judging(settings) as session:
        result = check_summary(summary, fixture, session.judge(name) if name else None)
    values = {"verdict": result.verdict, "judge": name, **dataclasses.asdict(result)}
    show_result(result.lines(), values, json_path)
    if needs_judge(fixture) and not name:
        click.echo("mustkeep: claims need a judge; pass --judge, such as --judge local", err=True)
    sys.exit(EXIT_CODES[result.verdict])


@click.command("grounded")
@click.argument("document")
@click.argument("summary")
@judge_flags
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


@click.command("calibrate")
@click.argument("file")
@judge_flags
@settings_flags("concurrency", "max_requests")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the first N rows.")
@click.option(
    "--documents",
    metavar="FILE",
    help="Rows of {doc_id, document} for coherence. For NAME.jsonl: NAME-documents.jsonl.",
)
@threshold_flag
@click.option(
    "--worst",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="N",
    help="How many disagreements to show.",
)
@json_flag
def calibrate_command(
    file: str,
    limit: int | None,
    documents: str | None,
    threshold: float,
    worst: int,
    json_path: str | None,
    **flags: Any,
) -> None:
    """Measure a judge against labelled rows.

    FILE is JSON Lines, CSV, TSV or XLSX with the keys {summary, claim, present},
    {document, summary, grounded} or {doc_id, summary, coherence}. Exits 2 if no row could be
    judged.
    """
    settings = settings_from(flags)
    labelled = read_rows(file, limit=limit, documents=documents)
    if not settings.judge:
        raise MustkeepError("name the judge to measure, as in --judge local")
    with judging(settings) as session:
        result = calibrate(labelled, session, settings.judge, threshold=threshold, worst=worst)
    show_result(describe(result), dataclasses.asdict(result), json_path)
    if not result.judged:
        raise MustkeepError(f"{file}: no row could be judged: {result.errors[0].message}")
