"""Writes each lesson as a fixture file of its own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from grader.core.saving import write_files
from grader.core.stored import digest
from grader.inputs.files.documents import has_markup
from grader.inputs.files.file_vars import as_written_in
from grader.inputs.revisions.git import Git, GitError
from grader.tools.authoring.learn.candidates import Contender
from grader.tools.authoring.learn.documents import Specimen
from grader.tools.authoring.learn.lessons import Lesson
from grader.tools.authoring.learn.suites import Classroom
from grader.tools.authoring.suggest.places import rival, source_from
from grader.tools.authoring.suggest.writing import fact_line, fixture_lines

_ADVICE = """\
# By `mustkeep learn`: each fact is in the document, and was in every summary that it sampled.
# Delete those that a reader would not miss."""
_LONGEST_STEM = 80


def write_fixtures(lessons: Sequence[Lesson], room: Classroom) -> Iterator[tuple[Lesson, Path]]:
    """Writes the lessons that have a fact, under names that nothing else has."""
    taken = {fixture.id.casefold() for fixture in room.fixtures}
    for lesson in lessons:
        if lesson.draft.must_keep:
            file = _free_file(lesson.document, room.folder, taken)
            taken.add(file.stem.casefold())
            write_files({file: "\n".join(_lines(lesson, file, room)) + "\n"})
            yield lesson, file


def _free_file(document: Specimen, folder: Path, taken: set[str]) -> Path:
    stem = re.sub(r"[^\w-]+", "-", document.stem)[:_LONGEST_STEM].strip("-") or "document"
    while stem.casefold() in {*taken, "mustkeep"} or rival(folder / f"{stem}.yml", []):
        stem = f"{stem}-{digest(document.text)[:6]}"
    return folder / f"{stem}.yml"


def _lines(lesson: Lesson, file: Path, room: Classroom) -> Iterator[str]:
    yield _ADVICE
    left_out: dict[str, Sequence[Contender]] = {
        "These are brittle:": [contender for contender, _ in lesson.brittle],
        "No summary kept these:": lesson.dropped,
    }
    remarks = []
    for heading, contenders in left_out.items():
        remarks += [heading] * bool(contenders)
        remarks += (fact_line(each.proposal) for each in contenders)
    document, folder = lesson.document, room.folder.relative_to(room.root).as_posix()
    inherited = {
        "summaryLanguage": document.own_summary_language,
        "vars": as_written_in(folder, document.variables),
    }
    header = {**_source(document, file), **{key: each for key, each in inherited.items() if each}}
    yield from fixture_lines(header, lesson.draft, remarks)


def _source(document: Specimen, file: Path) -> dict[str, str | bool]:
    """Names the document's file if CI will have it too. Otherwise the text goes inline."""
    if not document.file or _is_kept_out_of_git(document.file):
        return {}
    if not (source := source_from(file, str(document.file))):
        return {}
    return {"source": source, "extract": True} if has_markup(source) else {"source": source}


def _is_kept_out_of_git(file: Path) -> bool:
    """Says whether git ignores the file, or would hold only its LFS pointer."""
    if git := Git.find(file.parent):
        with suppress(GitError):  # the answer of check-ignore for a file that is not ignored
            in_lfs = git.text("check-attr", "filter", "--", str(file)).rstrip().endswith(": lfs")
            return in_lfs or bool(git.text("check-ignore", "--", str(file)))
    return False
