"""Loading a suite's fixtures, with every problem of every file in one error."""

import functools
import posixpath
import re
import unicodedata
from collections.abc import Collection

from grader.core import limits
from grader.core.errors import InputError
from grader.core.facts import Fact, Fixture, SuiteWide
from grader.core.spelling import closest, fold, suggestion
from grader.core.stored import stored_digest
from grader.inputs.files.documents import DocumentText, read_document
from grader.inputs.files.fact_records import read_fact
from grader.inputs.files.file_vars import linked
from grader.inputs.files.fixture_files import FixtureFile, find_files, too_many_fixtures
from grader.inputs.files.fixture_record import CHECK_KEYS, FixtureRecord
from grader.inputs.files.nodes import Builder, Node, quoted
from grader.inputs.files.record import RecordPlace, describe, entry, line_of, text_of
from grader.inputs.files.structured import SHEET_SUFFIXES
from grader.inputs.revisions.tree import Tree

_ID_WORDS = 5
_MOST_SUGGESTIONS = 20


def load_fixtures(
    tree: Tree,
    reference: str,
    *,
    exclude: Collection[str] = (),
    language: str = "en",
    suite: SuiteWide | None = None,
) -> list[Fixture]:
    """Returns the fixtures of a folder, glob, file or `file.py#NAME`, if any, by id.

    `exclude` holds prompt and config files. `language` is for fixtures that name none.
    """
    files = find_files(tree, reference, exclude)
    if sum(len(file.nodes) for file in files) > limits.MAX_FIXTURES:
        raise too_many_fixtures(reference)
    tree.preload(source for file in files for source in file.sources())
    loader = _Loader(tree, language, suite or SuiteWide())
    problems = []
    for file in files:
        try:
            for node in file.nodes:
                loader.add(node, file)
            file.builder.raise_problems()
        except InputError as error:
            problems += sorted(error.problems, key=lambda problem: problem.line or 0)
    if problems:
        raise InputError(problems)
    return sorted(loader.fixtures, key=lambda fixture: fixture.id)


def parse_fact(data: object, language: str = "en") -> Fact:
    """Reads a fact given as in a fixture file: a dict, or a string for a literal phrase."""
    if isinstance(data, Fact):
        return data
    builder = Builder("fact")
    fact = read_fact(builder.of(data), RecordPlace(builder, language))
    builder.raise_problems()
    assert fact
    return fact


class _Loader:
    def __init__(self, tree: Tree, language: str, suite: SuiteWide) -> None:
        self.fixtures: list[Fixture] = []
        self._tree = tree
        self._language = language
        self._suite = suite
        self._documents: dict[tuple[str, bool], DocumentText] = {}
        self._id_places: dict[str, str] = {}
        self._suggestions_left = _MOST_SUGGESTIONS

    def add(self, node: Node, file: FixtureFile) -> None:
        name = text_of(node, "name")
        subject = f"fixture {quoted(name)}" if name and file.is_list else ""
        place = RecordPlace(file.builder, self._language, subject)
        if not _resembles_fixture(node):
            found = "none of its keys" if isinstance(node.value, dict) else describe(node)
            expected = "expected a fixture, with 'source' or 'text' and 'mustKeep'"
            place.report(f"{expected}; found {found}", node.line)
            return
        if file.path.lower().endswith((".py", *SHEET_SUFFIXES)):
            node = _without_foreign_keys(node)
        if not (record := FixtureRecord.read(node, place)):
            return
        record.check_facts(node, place, bool(self._suite.must_keep or self._suite.must_not_contain))
        sources = [file.source_path(source) for source in record.source]
        text, warnings = self._document(record, sources, node, place)
        report = functools.partial(place.report, line=line_of(node, "vars"))
        fixture = Fixture(
            id=self._claim_id(record, file, node),
            text=text,
            path=file.path,
            source=sources[0] if sources else None,
            more_sources=tuple(sources[1:]),
            extract=record.extract,
            warnings=warnings,
            language=record.language or self._language,
            vars=linked(record.vars or {}, self._tree, file.path, report),
            summary_language=record.summary_language,
            must_keep=record.must_keep,
            must_not_contain=record.must_not_contain,
            key_facts=record.labelled_key_facts(),
            reference_summary=(record.reference_summary or "").strip() or None,
        )
        self.fixtures.append(self._suite.applied_to(fixture))

    def _document(
        self, record: FixtureRecord, sources: list[str], node: Node, place: RecordPlace
    ) -> DocumentText:
        line = line_of(node, "source" if sources else "text")
        written = [key for key in ("source", "text") if entry(node, key)]
        if written[1:]:
            place.report("has both 'source' and 'text'; keep one", line)
        elif not written and not record.misspells(node, "source", "text"):
            place.report("has no document; add 'source' (a file) or 'text'", line)
        documents = [] if record.text is None else [DocumentText(record.text.replace("\r\n", "\n"))]
        for name, source in zip(record.source, sources, strict=True):
            try:
                documents.append(self._source(source, place.file.path, bool(record.extract)))
            except InputError as error:
                place.report(f"source {quoted(name)}: {error.problems[0].message}", line)
        if not documents:
            return DocumentText("")
        *first, last = (document.text for document in documents)
        text = "\n\n".join([*(text.rstrip("\n") for text in first), last])
        # With only mustNotContain, an empty document is a fair test that nothing is made up.
        if not text.strip() and (record.must_keep or record.key_facts):
            place.report("the document is empty, so no summary can keep its facts", line)
        return DocumentText(text, sum((document.warnings for document in documents), ()))

    def _source(self, source: str, fixture_path: str, extract: bool) -> DocumentText:
        if source == fixture_path:
            raise InputError.at(source, "is this fixture itself, not its document")
        if (key := (source, extract)) not in self._documents:
            if not self._tree.is_file(source):
                raise InputError.at(source, self._missing(source, fixture_path))
            self._documents[key] = read_document(self._tree.read(source), source, extract=extract)
        return self._documents[key]

    def _missing(self, source: str, fixture_path: str) -> str:
        if re.search(r"\bhttps?:/", source):
            return "is a web address, which is never fetched; save the text beside the fixture"
        if "\n" in source or source.count(" ") > 12 or len(source) > 300:
            return "is not a file name; a document given inline goes under 'text'"
        hint = ""
        if (folder := posixpath.dirname(source)) and self._suggestions_left:
            self._suggestions_left -= 1  # each lists a folder
            others = (path for path in self._tree.below(folder) if path != fixture_path)
            hint = suggestion(
                posixpath.basename(source), (path[len(folder) + 1 :] for path in others)
            )
        return f"no such file at {source}{hint or '; it is relative to the fixture file'}"

    def _claim_id(self, record: FixtureRecord, file: FixtureFile, node: Node) -> str:
        id = record.name or unicodedata.normalize("NFC", file.stem)
        if file.is_list and not record.name:
            # Not its position, which changes when another fixture is put before it.
            id = f"{id}/{_document_name(record)}"
            if id in self._id_places:
                source = "\n".join(record.source) or None
                id = f"{id}-{stored_digest(source, record.text, record.vars, length=6)}"
        line = line_of(node, "name")
        if id in self._id_places:
            cause = f"duplicate id {quoted(id)}, first at {self._id_places[id]}"
            file.builder.report(f"{cause}; give one of them another 'name'", line)
        self._id_places.setdefault(id, f"{file.path}:{line}")
        return id


def _document_name(record: FixtureRecord) -> str:
    if record.source:
        name = posixpath.splitext(re.split(r"[/\\]", record.source[0])[-1])[0]
    else:
        name = "-".join(re.findall(r"\w+", (record.text or "")[:200].lower())[:_ID_WORDS])[:40]
    return unicodedata.normalize("NFC", name) or "empty"


def _resembles_fixture(node: Node) -> bool:
    telling = FixtureRecord.known_keys().keys() - {"name", "description"}
    if any(fold(key) in telling for key in node.entries):
        return True
    return FixtureRecord.misspells(node, "source", "text", *CHECK_KEYS)


def _without_foreign_keys(node: Node) -> Node:
    """Drops the keys that others may keep in a Python evaluation set or a spreadsheet."""
    foreign = {key for key in FixtureRecord.unknown_keys(node) if not _may_hide_a_check(key)}
    if not entry(node, "source"):
        foreign.add("extract")  # other code's word for a passage
    return Node(
        {key: child for key, child in node.entries.items() if key not in foreign}, node.line
    )


def _may_hide_a_check(key: str) -> bool:
    others = ("referenceSummary", "language", "summaryLanguage")
    return FixtureRecord.stands_for_facts(key) or closest(key, others) is not None
