"""`mustkeep calibrate`: a judge against labelled rows."""

import dataclasses
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import json_flag, judging, show_result, threshold_flag
from grader.core.errors import MustkeepError
from grader.tools.calibration.measure import calibrate
from grader.tools.calibration.rows import read_rows
from grader.tools.calibration.text import describe


@click.command("calibrate")
@click.argument("file")
@settings_flags("judge", "base_url", "judge_base_url", "concurrency", "max_requests", "timeout")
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
