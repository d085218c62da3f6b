"""Finds and loads a suite's fixtures, with every problem in one error."""

import functools
import posixpath
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

from grader import addons
from grader.config import CONFIG_NAMES
from grader.config.documents import DocumentText, read_document
from grader.config.file_vars import linked, named_files
from grader.config.fixture_record import CHECK_KEYS, FixtureRecord, read_fact
from grader.config.formats import (
    JSON_SUFFIXES,
    SHEET_SUFFIXES,
    TABLE_SUFFIXES,
    YAML_SUFFIXES,
    only_value,
    read_values,
)
from grader.config.nodes import Builder, Node, leaves, quoted
from grader.config.record import RecordPlace, describe, entry, line_of, one_or_more, text_of
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.facts import Fact, Fixture, SuiteWide
from grader.core.stored import stored_digest
from grader.core.text import closest, fold, suggestion
from grader.revisions.tree import Tree, glob_through_links

_IN_A_FOLDER = (*JSON_SUFFIXES, *YAML_SUFFIXES, ".jsonl", *SHEET_SUFFIXES)
_SUFFIXES = (*_IN_A_FOLDER, ".py")
_JSON_KEY = r'"([\w -]+)"\s*:'
_USUAL_CONSTANT = "EVAL_SET"
_MOST_VALUES = 10 * limits.MAX_NODES  # of all the files together


@dataclass
class FixtureFile:
    builder: Builder
    stem: str  # its path below the fixtures folder, without the suffix
    nodes: list[Node] = field(default_factory=list)
    is_list: bool = False

    @property
    def path(self) -> str:
        return self.builder.path

    def source_path(self, source: str) -> str:
        return paths.join(posixpath.dirname(self.path), source)

    def sources(self) -> list[str]:
        """Returns the files that hold its documents and the text of its variables."""
        sources = [self.source_path(name) for name in self._texts("source")]
        folder = posixpath.dirname(self.path)
        return sources + [
            path for text in self._texts("vars") for path in named_files(text, folder)
        ]

    def _texts(self, key: str) -> list[str]:
        written = leaves([found.plain() for node in self.nodes if (found := entry(node, key))])
        return [text.strip() for text in written if isinstance(text, str)]


def find_files(tree: Tree, reference: str, exclude: Collection[str]) -> list[FixtureFile]:
    """Returns the parsed files. One that cannot be parsed has problems in its builder."""
    pattern, selector = paths.split_selector(reference)
    pattern = paths.join("", pattern)
    found = glob_through_links(tree, pattern)
    folder = posixpath.dirname(pattern)
    if found != [pattern]:
        is_folder = found and found[0].startswith(f"{pattern}/")
        folder = pattern if is_folder else paths.fixed_folder(pattern)
        found = [path for path in found if _may_be_fixture(path, folder, pattern)]
    if not selector and not pattern.lower().endswith(".py"):
        prompts = {_real_path(tree, paths.split_selector(path)[0]) for path in exclude}
        found = [path for path in found if _real_path(tree, path) not in prompts]
    if len(found) > 2 * limits.MAX_FIXTURES:  # each may have a JSON or YAML source
        raise too_many_fixtures(reference)
    tree.preload(found)
    files, size = [], 0
    for path in found:
        file = FixtureFile(Builder(path), posixpath.splitext(path[len(folder) :].lstrip("/"))[0])
        try:
            if (nodes := _read(tree, file.builder, pattern.lower(), selector)) is None:
                continue
            file.nodes = [item for node in nodes for item in one_or_more(node)]
            file.is_list = file.nodes != nodes[:1] or path.lower().endswith(TABLE_SUFFIXES)
            if not file.nodes:
                file.builder.report("holds no fixture", None)
        except InputError as error:
            file.builder.problems = list(error.problems)
        files.append(file)
        if (size := size + sum(node.size for node in file.nodes)) > _MOST_VALUES:
            raise InputError.at(reference, f"expands to more than {_MOST_VALUES:,} values in all")
    return _without_sources(tree, files)


def too_many_fixtures(reference: str) -> InputError:
    return InputError.at(reference, f"has more than the limit of {limits.MAX_FIXTURES:,} fixtures")


def _may_be_fixture(path: str, folder: str, pattern: str) -> bool:
    *folders, name = parts = path[len(folder) :].lstrip("/").lower().split("/")
    if name in CONFIG_NAMES or name.endswith(".schema.json") or "node_modules" in folders:
        return False
    if any(part.startswith((".", "~$")) for part in parts):  # what editors and macOS leave behind
        return False
    return name.endswith(_SUFFIXES if pattern.lower().endswith(".py") else _IN_A_FOLDER)


def _read(tree: Tree, builder: Builder, pattern: str, selector: str | None) -> list[Node] | None:
    """Gives the file's values, or None for a table or a log that lies beside the fixtures."""
    path, name = builder.path, builder.path.lower()
    if not name.endswith(_SUFFIXES):
        cause = "is not a fixture file; a fixture is JSON or YAML, and names this as its 'source'"
        raise builder.error(cause, None)
    if name.endswith(SHEET_SUFFIXES):
        from grader.config.tables import fixture_rows

        return fixture_rows(tree.read(path), builder, is_named=pattern.endswith(SHEET_SUFFIXES))
    if name.endswith(".jsonl") and not pattern.endswith(".jsonl"):
        from grader.config.tables import mentions_facts

        if (tree.size(path) or 0) > limits.MAX_EXPORT_BYTES:  # larger than any set of fixtures
            return None
        start = tree.read(path, limits.MAX_EXPORT_BYTES)[: limits.MAX_FILE_BYTES]
        if not mentions_facts(start, _JSON_KEY):
            return None
    if name.endswith(".py"):
        return [addons.code_prompts().read_constant(tree, builder, selector or _USUAL_CONSTANT)]
    nodes = read_values(read_text(tree, path), builder)
    return [builder.select(only_value(nodes, builder), selector.split("."))] if selector else nodes


def _without_sources(tree: Tree, files: list[FixtureFile]) -> list[FixtureFile]:
    def unnamed_by(others: list[FixtureFile]) -> list[FixtureFile]:
        named = {
            _real_path(tree, path)
            for file in others
            for path in file.sources()
            if path.lower().endswith(_SUFFIXES)
        }
        return [file for file in files if not named or _real_path(tree, file.path) not in named]

    # Only a file that stays can make another a document, so files that name each other all stay.
    return unnamed_by(unnamed_by(files))


def _real_path(tree: Tree, path: str) -> str:
    try:
        return tree.resolve(path)
    except InputError:  # reported when the file is read
        return path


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
