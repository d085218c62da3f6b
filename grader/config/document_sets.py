"""The documents that a suite names under `documents`, as fixtures with no facts of their own."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from grader.config.documents import has_markup, read_document
from grader.config.fixtures import named_stems
from grader.config.formats import TABLE_SUFFIXES
from grader.config.nodes import quoted
from grader.config.options import SuiteOptions
from grader.core import limits, paths
from grader.core.errors import InputError, Problem, collecting
from grader.core.facts import DocumentSet, Fixture
from grader.core.stored import stored_digest
from grader.core.text import listed
from grader.matching.vocabulary import detect_language, looks_english
from grader.revisions.tree import Tree


def with_documents(
    fixtures: Sequence[Fixture], tree: Tree, options: SuiteOptions, exclude: Collection[str]
) -> list[Fixture]:
    """Adds the suite's documents to its fixtures. One that has a fixture learns in that.

    `exclude` holds prompt and config files.
    """
    found = {fixture.id: fixture for fixture in fixtures}
    owners = {identity(fixture.text): fixture.id for fixture in reversed(fixtures)}
    exclude = {*exclude, *(fixture.path for fixture in fixtures)}
    for entry in options.documents:
        for document in _chosen(tree, entry, exclude):
            if owner := owners.get(text := identity(document.text)):
                found[owner] = replace(found[owner], learns=True)
                continue
            name = document.id if document.id not in found else f"{document.id}-{_mark(text)}"
            language = options.language or ("en" if looks_english(text) else detect_language(text))
            owners[text] = name
            found[name] = options.suite_wide.applied_to(
                replace(document, id=name, language=language, learns=True)
            )
        if len(found) > limits.MAX_FIXTURES:
            cause = f"has more than {limits.MAX_FIXTURES:,} documents; give it a `limit`"
            raise InputError.at(entry.path, cause)
    return list(found.values())


def _chosen(tree: Tree, entry: DocumentSet, exclude: Collection[str]) -> list[Fixture]:
    """Refuses a named file that cannot be read, and warns of one in a folder."""
    stems = named_stems(tree, pattern := paths.join("", entry.path))
    files = sorted(path for path in stems if path == pattern or path not in exclude)
    tree.preload(files)
    distinct: dict[str, Fixture] = {}
    unread: list[Problem] = []
    for path in files:
        with collecting(unread):
            for document in _read(tree, path, stems[path], entry.column):
                distinct.setdefault(identity(document.text), document)
    if unread and not distinct:
        raise InputError(unread)
    documents, passed = list(distinct.values()), [f"Passed over {problem}" for problem in unread]
    return [
        replace(documents[position], warnings=(*documents[position].warnings, *passed))
        for position in most_different(list(distinct), entry.limit or len(distinct))
    ]


def _read(tree: Tree, path: str, stem: str, column: str | None) -> Iterator[Fixture]:
    if is_export(path, column):
        rows = column_texts(tree.read(path, limits.MAX_EXPORT_BYTES), path, column, "`column`")
        # Not by its line, which changes when another row is put before it.
        yield from (Fixture(id=f"{stem}-{_mark(text)}", text=text, path=path) for _, text in rows)
        return
    text, warnings = read_document(tree.read(path), path, extract=True)
    if not text.strip():
        raise InputError.at(path, "is empty")
    yield Fixture(
        id=stem, text=text, path=path, source=path, extract=has_markup(path), warnings=warnings
    )


def _mark(text: str) -> str:
    return stored_digest(text, length=6)


def is_export(path: str, column: str | None) -> bool:
    """Tells whether a file has a document in each row. A workbook may also be one document."""
    name = path.lower()
    return name.endswith(TABLE_SUFFIXES) and bool(column or not name.endswith(".xlsx"))


def column_texts(data: bytes, path: str, column: str | None, option: str) -> list[tuple[int, str]]:
    """Gives the texts of an export's column, each with its line. `option` names the column."""
    from grader.config.tables import table_rows

    rows = table_rows(data, path, [column] if column else ())
    if found := [(row.line, text) for row in rows if column and (text := row.text(column))]:
        return found
    if not (columns := dict.fromkeys(key for row in rows for key in row.cells)):
        raise InputError.at(path, "has no rows")
    cause = f"has no text under {quoted(column)}" if column else "is an export"
    choices = listed(map(quoted, columns), most=20)
    raise InputError.at(
        path, f"{cause}; name the documents' column with {option}: it has {choices}"
    )


_FEWEST_WORDS = 6
_SKETCH_BITS = 4096
_SKETCHED_CHARS = 4000  # more would set most bits of any sketch


def identity(text: str) -> str:
    """Gives one form to texts that differ only in white space or letter case."""
    return " ".join(text.casefold().split())


def most_different(texts: Sequence[str], count: int) -> list[int]:
    """Gives the positions of `count` texts, each the least like those chosen before it.

    It starts with the text of median length. A larger count extends the same choice.
    """
    if count >= len(texts):
        return list(range(len(texts)))
    sketches = [_sketch(text) for text in texts]
    chosen = [texts.index(sorted(texts, key=len)[len(texts) // 2])]
    # To the nearest text chosen. A stub such as "Thanks!" is unlike any, and yet comes last.
    likeness = {
        index: float(sketch.bit_count() < _FEWEST_WORDS) for index, sketch in enumerate(sketches)
    }
    while len(chosen) < count:
        del likeness[chosen[-1]]
        last = sketches[chosen[-1]]
        likeness = {
            index: max(was, _overlap(sketches[index], last)) for index, was in likeness.items()
        }
        chosen.append(min(likeness, key=likeness.__getitem__))
    return sorted(chosen)


def _sketch(text: str) -> int:
    """Sets one bit for each word. Figures are left out, so that filled-in forms look alike."""
    words = set(re.findall(r"[^\W\d]+", text[:_SKETCHED_CHARS].casefold()))
    return sum(1 << bit for bit in {zlib.crc32(word.encode()) % _SKETCH_BITS for word in words})


def _overlap(first: int, other: int) -> float:
    return (first & other).bit_count() / max(1, (first | other).bit_count())
