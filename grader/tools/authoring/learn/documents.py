"""Reads the documents that the user names, and chooses those to learn from."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core import limits
from grader.core.english import listed
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.facts import Fixture
from grader.inputs.files.documents import has_markup, read_user_document
from grader.inputs.files.nodes import quoted
from grader.inputs.files.structured import TABLE_SUFFIXES
from grader.inputs.files.tables import read_user_table
from grader.tools.authoring.learn.suites import Classroom
from grader.tools.authoring.learn.variety import identity, most_different
from grader.tools.authoring.suggest.cues import detect_language


@dataclass(frozen=True, eq=False)
class Specimen:
    """A document that has no fact to keep yet."""

    name: str  # as messages show it
    stem: str  # for its fixture's file
    text: str
    file: Path | None = None  # None for a row of an export
    language: str = "en"
    summary_language: str | None = None  # where it differs
    fixture: Fixture | None = None  # one that has it already, with nothing to keep
    warnings: tuple[str, ...] = ()

    @property
    def variables(self) -> Mapping[str, object]:
        return self.fixture.vars if self.fixture else {}

    @property
    def own_summary_language(self) -> str | None:
        return self.fixture.summary_language if self.fixture else None

    @property
    def graded_language(self) -> str:
        return self.summary_language or self.language


@dataclass(frozen=True)
class Harvest:
    documents: Sequence[Specimen]
    offered: int  # without duplicates
    duplicates: int
    known: int  # of those chosen, how many have facts to keep
    unread: Sequence[Problem]  # files in a folder

    @property
    def is_limited(self) -> bool:
        return len(self.documents) + self.known < self.offered


def gather(paths: Sequence[str], column: str | None, limit: int | None, room: Classroom) -> Harvest:
    """Chooses before it looks at the fixtures, so that the same command adds nothing twice."""
    found, unread = _read_all(paths, column, room)
    distinct: dict[str, Specimen] = {}
    for document in found:
        distinct.setdefault(identity(document.text), document)
    offered = list(distinct.values())
    if not limit and len(offered) + len(room.fixtures) > limits.MAX_FIXTURES:
        raise MustkeepError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents; use --limit")
    chosen = most_different([each.text for each in offered], limit or len(offered))
    known = {identity(fixture.text) for fixture in room.learnt}
    begun = {identity(fixture.text): fixture for fixture in reversed(room.fixtures)}
    new = [
        _prepared(each, each.fixture or begun.get(identity(each.text)), room)
        for each in map(offered.__getitem__, chosen)
        if identity(each.text) not in known
    ]
    return Harvest(new, len(offered), len(found) - len(offered), len(chosen) - len(new), unread)


def _prepared(document: Specimen, fixture: Fixture | None, room: Classroom) -> Specimen:
    """Sends a document as its fixture does, if it has one, so that both share their summaries."""
    if fixture:
        return _of_fixture(fixture, room)
    return replace(
        document,
        language=room.language or detect_language(document.text) or "en",
        summary_language=room.suites[0].declared.options.summary_language,
    )


def _of_fixture(fixture: Fixture, room: Classroom) -> Specimen:
    source = None if fixture.more_sources else fixture.source
    is_read_alike = source and (fixture.extract or not has_markup(source))
    file = room.root / source if source and is_read_alike else None
    languages = fixture.language, fixture.summary_language
    stem = f"{posixpath.basename(fixture.id)}-learnt"
    return Specimen(fixture.id, stem, fixture.text, file, *languages, fixture, fixture.warnings)


def _read_all(
    paths: Sequence[str], column: str | None, room: Classroom
) -> tuple[list[Specimen], list[Problem]]:
    """Refuses a named file that cannot be read, and passes over one in a folder."""
    found: list[Specimen] = []
    refused: list[Problem] = []
    unread: list[Problem] = []
    held: dict[Path, list[Fixture]] = {}
    for fixture in room.fixtures:
        held.setdefault(room.root / fixture.path, []).append(fixture)
    for path in map(Path, dict.fromkeys(paths)):
        for file in _files_in(path) if path.is_dir() else [path]:
            if (real := file.resolve()) in held and not column:
                found += (_of_fixture(each, room) for each in held[real])
                continue
            if file != path and real in room.own_files:
                continue
            try:
                found += _read(file, column)
            except InputError as error:
                (refused if file == path else unread).extend(error.problems)
    if refused or not found:
        raise InputError(refused or unread or [Problem(listed(paths), "no document is there")])
    if column and all(each.file for each in found):
        cause = "--column is for a CSV, TSV, XLSX or JSONL export, and none was read"
        raise MustkeepError("\n".join([*map(str, unread), cause]))
    return found, unread


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
        elif path.is_file():
            yield path


def _read(file: Path, column: str | None) -> list[Specimen]:
    name = file.as_posix()
    is_workbook = file.suffix.lower() == ".xlsx"
    if file.suffix.lower() in TABLE_SUFFIXES and (column or not is_workbook):
        return _rows(file, column)
    text, warnings = read_user_document(name, extract=True)
    if is_workbook:
        warnings += (f"{name}: read as one document; --column takes one a row",)
    if not text.strip():
        raise InputError.at(name, "is empty")
    return [Specimen(name, file.stem, text, file.absolute(), warnings=warnings)]


def _rows(file: Path, column: str | None) -> list[Specimen]:
    name = file.as_posix()
    rows = read_user_table(name, [column] if column else ())
    found = [
        Specimen(f"{name}:{row.line}", f"{file.stem}-{row.line}", text)
        for row in rows
        if column and (text := row.text(column))
    ]
    if found:
        return found
    if not (columns := dict.fromkeys(key for row in rows for key in row.cells)):
        raise InputError.at(name, "has no rows")
    cause = f"has no text under {quoted(column)}" if column else "is an export"
    choices = listed(map(quoted, columns), most=20)
    raise InputError.at(
        name, f"{cause}; name the documents' column with --column: it has {choices}"
    )
