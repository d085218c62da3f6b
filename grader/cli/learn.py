"""`mustkeep learn`: fixtures from what today's prompt keeps."""

import dataclasses
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import print_warnings
from grader.core import limits
from grader.core.english import counted
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.escaping import for_log
from grader.core.paths import near_path
from grader.core.settings import FLAGS
from grader.inputs.revisions.pair import open_revisions
from grader.sample.cache import default_folder
from grader.sample.session import Session
from grader.tools.authoring.learn import telling
from grader.tools.authoring.learn.documents import gather
from grader.tools.authoring.learn.lessons import Lesson
from grader.tools.authoring.learn.rehearsal import Rehearsal
from grader.tools.authoring.learn.study import cost_of, rehearse, study
from grader.tools.authoring.learn.suites import Classroom, open_classroom
from grader.tools.authoring.learn.writing import write_fixtures

_OF_THE_GATE = ("gate", "accept", "on_missing_key", "base_target_url", "watch", "shard")
_FLAGS = [name for name in FLAGS if name not in _OF_THE_GATE and not name.startswith("explain")]
_MANY_SUMMARIES = 1000


@click.command("learn")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--column", metavar="NAME", help="The column of an export that holds the documents.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1, limits.MAX_FIXTURES),
    help="Take this many documents, chosen to differ from each other.",
)
@click.option("--suite", metavar="ID", help="Whose fixtures to add to, if suites differ in them.")
@settings_flags(*_FLAGS)
def command(
    paths: tuple[str, ...], column: str | None, limit: int | None, suite: str | None, **flags: Any
) -> None:
    """Write fixtures from the facts that today's prompt reliably keeps.

    PATH is a document, a folder, or with --column a CSV, TSV, XLSX or JSONL export. Each document
    is summarised several times, with its white space varied. Figures, dates and names that every
    summary keeps become facts, and with a judge claims do too. No file is replaced.
    """
    settings, revisions = settings_from(flags), open_revisions(Path.cwd())
    cache = filter(None, [settings.cache_dir or default_folder()])
    revisions = dataclasses.replace(revisions, outputs=tuple(cache))
    room = open_classroom(settings, revisions, suite)
    harvest = gather(paths, column, limit, room)
    _say(telling.about_documents(harvest))
    if not harvest.documents:
        return
    with Session(settings, revisions) as session:
        cost = cost_of(harvest.documents, room, session)
        _say(telling.about_cost(cost, room))
        if settings.dry_run:
            return
        if cost.summaries > _MANY_SUMMARIES and not limit and sys.stdin.isatty():
            click.confirm("--limit would take fewer. Go on?", abort=True)
        lessons = study(harvest.documents, room, session)
        rehearsals = rehearse(lessons, room, session)
    print_warnings(session)
    _finish(lessons, rehearsals, room)


def _finish(lessons: Sequence[Lesson], rehearsals: Sequence[Rehearsal], room: Classroom) -> None:
    for lesson, file in write_fixtures(lessons, room):
        _say([f"Wrote {near_path(file)} with {counted(len(lesson.draft.must_keep), 'fact')}."])
    _say(telling.about_lessons(lessons, room))
    _say(telling.about_rehearsals(rehearsals))
    _say(telling.about_next_steps(lessons, room))
    if failed := [Problem(each.document.name, each.error) for each in lessons if each.error]:
        raise InputError(failed)
    if not any(lesson.draft.must_keep for lesson in lessons) and not room.fixtures:
        raise MustkeepError("no fact was kept reliably, so no fixture was written")


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(for_log(line))
