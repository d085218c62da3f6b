"""`mustkeep rank`: which model or prompt can take the place of today's, and at what price."""

import sys
from typing import Any

import click

from grader.cli.flags import FILE, opened, settings_flags, suite_flag
from grader.core.errors import MustkeepError
from grader.core.paths import write_files
from grader.rank import contenders, dry_run, rank, todays_suites
from grader.report.files import require_writable
from grader.report.ranking import render_ranking, render_ranking_page
from grader.sample.session import Session


@click.command("rank")
@click.option("--model", "models", metavar="NAME", multiple=True, help="A model to try. Repeat it.")
@click.option("--prompt", "prompts", metavar="PATH", multiple=True, help="A prompt to try, too.")
@suite_flag
@settings_flags(
    *("config", "fixtures", "document_var", "temperature", "judge", "samples", "max_samples"),
    *("base_url", "judge_base_url", "concurrency", "cache_dir", "no_cache", "dry_run"),
    *("max_requests", "timeout"),
)
@click.option("--json", type=FILE, help="Write the ranking as JSON here.")
@click.option("--html", type=FILE, help="Write a page that plots facts against price here.")
def rank_command(models: tuple[str, ...], prompts: tuple[str, ...], **flags: Any) -> None:
    """Try other models and prompts, by facts and price.

    Every prompt is tried with every model, beside today's.
    Exits 0 if a candidate is no worse than today's, 1 if all are worse, and otherwise 2.
    """
    if not all(map(str.strip, (*models, *prompts))):
        raise MustkeepError("--model and --prompt cannot be empty")
    if not (models or prompts):
        raise MustkeepError("name what to try beside today's, with --model or --prompt")
    settings, revisions = opened(flags)
    require_writable(filter(None, [flags["json"], flags["html"]]))
    today = todays_suites(settings, revisions, flags["suite"])
    others = contenders(today, prompts, models, revisions)
    with Session(settings, revisions) as session:
        ranking = dry_run(others, session) if settings.dry_run else rank(today, others, session)
    if flags["json"]:
        write_files({flags["json"]: ranking.model_dump_json(by_alias=True, indent=2)}, replace=True)
    if flags["html"]:
        write_files({flags["html"]: render_ranking_page(ranking)}, replace=True)
    click.echo(render_ranking(ranking))
    sys.exit(ranking.exit_code)
