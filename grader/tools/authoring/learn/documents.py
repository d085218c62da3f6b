"""Reads the documents that the user names, and chooses those to learn from."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from grader.core import limits
from grader.core.english import counted, listed
from grader.core.errors import InputError, MustkeepError, Problem, collecting
from grader.core.escaping import one_line
from grader.core.facts import Fixture
from grader.inputs.files.documents import has_markup
from grader.inputs.files.file_vars import as_written_in
from grader.inputs.files.nodes import quoted
from grader.inputs.files.structured import TABLE_SUFFIXES
from grader.inputs.files.tables import read_user_table
from grader.tools.authoring.learn.privacy import privacy_warnings
from grader.tools.authoring.learn.suites import FixtureFolder
from grader.tools.authoring.learn.variety import identity, most_different
from grader.tools.authoring.suggest.writing import Draft, read_draft

_MOST_LINES = 20


def gather(
    paths: Sequence[str], column: str | None, limit: int | None, folder: FixtureFolder
) -> tuple[list[Draft], list[str]]:
    """Gives a draft of each document that has no fact to keep yet, and what to say of the choice.

    It chooses before it looks at the fixtures, so that the same command adds nothing twice.
    """
    found, unread = _read_all(paths, column, folder)
    distinct: dict[str, Draft] = {}
    for draft in found:
        distinct.setdefault(identity(draft.document.text), draft)
    if not limit and len(distinct) + len(folder.fixtures) > limits.MAX_FIXTURES:
        raise MustkeepError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents; use --limit")
    texts = list(distinct)
    chosen = [texts[position] for position in most_different(texts, limit or len(texts))]
    begun = {identity(fixture.text): fixture for fixture in reversed(folder.fixtures)}
    learnt = {
        identity(fixture.text)
        for fixture in folder.fixtures
        if any(not fact.config_path for fact in fixture.must_keep)
    }
    language = next(iter(folder.suites.values())).options.language
    drafts = [
        _of_fixture(begun[text], folder) if text in begun else distinct[text].in_language(language)
        for text in chosen
        if text not in learnt
    ]
    said = headed("Passed over:", list(map(str, unread)))
    if duplicates := len(found) - len(distinct):
        said.append(f"Left out {counted(duplicates, 'duplicate')}.")
    if known := len(chosen) - len(drafts):
        said.append(f"{counted(known, 'document has', 'documents have')} a fixture already.")
    if drafts:
        choice = f", chosen from {len(texts):,} to differ" if len(chosen) < len(texts) else ""
        said.append(f"Learning from {counted(len(drafts), 'document')}{choice}.")
        said += (f"Warning: {warning}" for draft in drafts for warning in draft.document.warnings)
        said += privacy_warnings([draft.document for draft in drafts])
    return drafts, said


def headed(heading: str, lines: Sequence[str]) -> list[str]:
    """Sets the first of these lines under a heading, if there are any."""
    shown = [f"  {one_line(line)}" for line in lines[:_MOST_LINES]]
    if rest := len(lines) - len(shown):
        shown.append(f"  and {rest:,} more")
    return shown and [heading, *shown]


def _of_fixture(fixture: Fixture, folder: FixtureFolder) -> Draft:
    """Sends a document as its fixture does, so that both share their summaries."""
    source = None if fixture.more_sources else fixture.source
    file = folder.root / source if source and (fixture.extract or not has_markup(source)) else None
    header = {
        "summaryLanguage": fixture.summary_language,
        "vars": as_written_in(folder.path, fixture.vars),
    }
    document = replace(fixture, must_keep=(), must_not_contain=(), key_facts=())
    return Draft(document, f"{posixpath.basename(fixture.id)}-learnt", file, header)


def _read_all(
    paths: Sequence[str], column: str | None, folder: FixtureFolder
) -> tuple[list[Draft], list[Problem]]:
    """Refuses a named file that cannot be read, and passes over one in a folder."""
    found: list[Draft] = []
    refused: list[Problem] = []
    unread: list[Problem] = []
    # The config, prompts and fixture files are no documents, but a fixture stands for its own.
    planning = folder.planning
    prompts = [planning.open_head(suite).reach([]).files for suite in folder.suites.values()]
    own = {folder.root / path: list[Fixture]() for path in chain([planning.config_file], *prompts)}
    for fixture in folder.fixtures:
        own.setdefault(folder.root / fixture.path, []).append(fixture)
    for path in map(Path, dict.fromkeys(paths)):
        for file in _files_in(path) if path.is_dir() else [path]:
            suffix = file.suffix.lower()
            with collecting(refused if file == path else unread):
                if file.resolve() in own and not (column and file == path):
                    found += (_of_fixture(fixture, folder) for fixture in own[file.resolve()])
                elif suffix in TABLE_SUFFIXES and (column or suffix != ".xlsx"):
                    found += _rows(file, column)
                else:
                    found.append(read_draft(file.as_posix()))
    if refused or not found:
        raise InputError(refused or unread or [Problem(listed(paths), "no document is there")])
    if column and all(draft.file for draft in found):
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


def _rows(file: Path, column: str | None) -> list[Draft]:
    name = file.as_posix()
    rows = read_user_table(name, [column] if column else ())
    found = [
        Draft(Fixture(id=f"{name}:{row.line}", text=text), f"{file.stem}-{row.line}")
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
