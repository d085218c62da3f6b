"""Finds and loads a suite's fixtures, with every problem in one error."""

import functools
import posixpath
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from grader import addons
from grader.config.documents import DocumentText, read_document
from grader.config.file_vars import linked, named_files
from grader.config.fixture_record import (
    CHECK_KEYS,
    FIXTURE,
    check_labels,
    read_fact,
    stands_for_facts,
)
from grader.config.formats import (
    JSON_SUFFIXES,
    SHEET_SUFFIXES,
    TABLE_SUFFIXES,
    YAML_SUFFIXES,
    only_value,
    read_values,
)
from grader.config.nodes import Builder, Node, leaves, quoted
from grader.config.record import RecordPlace, Values, describe, entry, line_of, one_or_more, text_of
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError, Problem, collecting
from grader.core.facts import Fact, Fixture, SuiteWide
from grader.core.stored import stored_digest
from grader.core.text import closest, suggestion
from grader.revisions.tree import Tree, glob_through_links

_IN_A_FOLDER = (*JSON_SUFFIXES, *YAML_SUFFIXES, ".jsonl", *SHEET_SUFFIXES)
_SUFFIXES = (*_IN_A_FOLDER, ".py")
CLUTTER = r"(?i)(?:^|/)(?:\.|~\$|node_modules/|mustkeep\.ya?ml$)"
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


def named_stems(tree: Tree, pattern: str) -> dict[str, str]:
    """Gives a file, or those of a folder or a glob, each with its stem below their folder.

    It leaves out configs, installed packages, and what editors and macOS leave behind.
    """
    found = glob_through_links(tree, pattern)
    folder = posixpath.dirname(pattern)
    if found != [pattern]:
        is_folder = found and found[0].startswith(f"{pattern}/")
        folder = pattern if is_folder else paths.fixed_folder(pattern)
    names = {path: unicodedata.normalize("NFC", path[len(folder) :].lstrip("/")) for path in found}
    return {
        path: posixpath.splitext(name)[0]
        for path, name in names.items()
        if path == pattern or not re.search(CLUTTER, name)
    }


def find_files(tree: Tree, reference: str, exclude: Collection[str]) -> list[FixtureFile]:
    """Returns the parsed files. One that cannot be parsed has problems in its builder."""
    pattern, selector = paths.split_selector(reference)
    stems = named_stems(tree, pattern := paths.join("", pattern))
    is_python = pattern.lower().endswith(".py")
    suffixes = ".py" if is_python else _IN_A_FOLDER
    prompts = {_real_path(tree, paths.split_selector(path)[0]) for path in exclude}
    found = [
        path
        for path in stems
        if path == pattern
        or (path.lower().endswith(suffixes) and ".schema.json" not in path.lower())
        if selector or is_python or _real_path(tree, path) not in prompts
    ]
    _check_count(len(found) // 2, reference)  # each may have a JSON or YAML source
    tree.preload(found)
    files, size = [], 0
    for path in found:
        file = FixtureFile(Builder(path), stems[path])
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


def _check_count(count: int, reference: str) -> None:
    if count > limits.MAX_FIXTURES:
        cause = f"has more than the limit of {limits.MAX_FIXTURES:,} fixtures"
        raise InputError.at(reference, cause)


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
    for key in selector.split(".") if selector else ():
        if key not in (entries := only_value(nodes, builder).entries):
            raise builder.error(f"has no key {quoted(key)}{suggestion(key, entries)}", None)
        nodes = [entries[key]]
    return nodes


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
    _check_count(sum(len(file.nodes) for file in files), reference)
    tree.preload(source for file in files for source in file.sources())
    loader = _Loader(tree, language, suite or SuiteWide())
    problems: list[Problem] = []
    for file in files:
        with collecting(problems):
            for node in file.nodes:
                loader.add(node, file)
            file.builder.raise_problems()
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


@dataclass
class _Loader:
    tree: Tree
    language: str
    suite: SuiteWide
    fixtures: list[Fixture] = field(default_factory=list)
    documents: dict[tuple[str, bool], DocumentText] = field(default_factory=dict)
    id_places: dict[str, str] = field(default_factory=dict)
    suggestions_left: int = _MOST_SUGGESTIONS  # as each lists a folder

    def add(self, node: Node, file: FixtureFile) -> None:
        name = text_of(node, "name")
        subject = f"fixture {quoted(name)}" if name and file.is_list else ""
        place = RecordPlace(file.builder, self.language, subject)
        if not any(entry(node, key) for key in ("source", "text", *CHECK_KEYS)):
            found = "none of its keys" if isinstance(node.value, dict) else describe(node)
            expected = "expected a fixture, with 'source' or 'text' and 'mustKeep'"
            place.report(f"{expected}; found {found}", node.line)
            return
        if file.path.lower().endswith((".py", *SHEET_SUFFIXES)):
            node = _without_foreign_keys(node)
        values = FIXTURE.read(node, place)
        self._check_keys(values, node, place)
        sources = [file.source_path(source) for source in values.get("source", ())]
        text, warnings = self._document(values, sources, node, place)
        report = functools.partial(place.report, line=line_of(node, "vars"))
        fixture = Fixture(
            id=self._claim_id(values, file, node),
            text=text,
            path=file.path,
            source=sources[0] if sources else None,
            more_sources=tuple(sources[1:]),
            warnings=warnings,
            language=values.get("language", self.language),
            vars=linked(values.get("vars", {}), self.tree, file.path, report),
            reference_summary=values.get("reference_summary", "").strip() or None,
            **{k: values[k] for k in values.keys() & {"extract", "summary_language", *CHECK_KEYS}},
        )
        self.fixtures.append(self.suite.applied_to(fixture))

    def _check_keys(self, values: Values, node: Node, place: RecordPlace) -> None:
        facts = [fact for key in CHECK_KEYS for fact in values.get(key, ())]
        if len(facts) > limits.MAX_FACTS:
            place.report(f"has more than the limit of {limits.MAX_FACTS} facts", node.line)
        check_labels(facts, place)
        if entry(node, "source") and entry(node, "text"):
            place.report("has both 'source' and 'text'; keep one", line_of(node, "source"))
        if FIXTURE.unknown_keys(node):  # which may be those that are missing
            return
        if not (entry(node, "source") or entry(node, "text")):
            place.report("has no document; add 'source' (a file) or 'text'", node.line)
        written = any((found := entry(node, key)) and found.value != [] for key in CHECK_KEYS)
        if not (written or self.suite.must_keep or self.suite.must_not_contain):
            cause = "has nothing to check; add mustKeep, mustNotContain or keyFacts"
            place.report(cause, node.line)

    def _document(
        self, values: Values, sources: list[str], node: Node, place: RecordPlace
    ) -> DocumentText:
        line = line_of(node, "source" if sources else "text")
        documents = [DocumentText(values["text"].replace("\r\n", "\n"))] if "text" in values else []
        for name, source in zip(values.get("source", ()), sources, strict=True):
            try:
                documents.append(
                    self._source(source, place.file.path, values.get("extract", False))
                )
            except InputError as error:
                place.report(f"source {quoted(name)}: {error.problems[0].message}", line)
        if not documents:
            return DocumentText("")
        *first, last = (document.text for document in documents)
        text = "\n\n".join([*(text.rstrip("\n") for text in first), last])
        # With only mustNotContain, an empty document is a fair test that nothing is made up.
        if not text.strip() and (values.get("must_keep") or values.get("key_facts")):
            place.report("the document is empty, so no summary can keep its facts", line)
        return DocumentText(text, sum((document.warnings for document in documents), ()))

    def _source(self, source: str, fixture_path: str, extract: bool) -> DocumentText:
        if source == fixture_path:
            raise InputError.at(source, "is this fixture itself, not its document")
        if (key := (source, extract)) not in self.documents:
            if not self.tree.is_file(source):
                raise InputError.at(source, self._missing(source, fixture_path))
            self.documents[key] = read_document(self.tree.read(source), source, extract=extract)
        return self.documents[key]

    def _missing(self, source: str, fixture_path: str) -> str:
        if re.search(r"\bhttps?:/|\n|^.{300}", source):
            return "is not a file name; save a page's text in a file, or give it under 'text'"
        hint = ""
        folder, name = posixpath.split(source)
        if folder and self.suggestions_left:
            self.suggestions_left -= 1
            others = (path for path in self.tree.below(folder) if path != fixture_path)
            hint = suggestion(name, (path[len(folder) + 1 :] for path in others))
        return f"no such file at {source}{hint or '; it is relative to the fixture file'}"

    def _claim_id(self, values: Values, file: FixtureFile, node: Node) -> str:
        id: str = values.get("name", file.stem)
        if file.is_list and "name" not in values:
            # Not its position, which changes when another fixture is put before it.
            sources, text = values.get("source", ()), values.get("text")
            id = f"{id}/{_document_name(sources, text or '')}"
            if id in self.id_places:
                mark = stored_digest("\n".join(sources) or None, text, values.get("vars"), length=6)
                id = f"{id}-{mark}"
        line = line_of(node, "name")
        if id in self.id_places:
            cause = f"duplicate id {quoted(id)}, first at {self.id_places[id]}"
            file.builder.report(f"{cause}; give one of them another 'name'", line)
        self.id_places.setdefault(id, f"{file.path}:{line}")
        return id


def _document_name(sources: Sequence[str], text: str) -> str:
    if sources:
        name = posixpath.splitext(re.split(r"[/\\]", sources[0])[-1])[0]
    else:
        name = "-".join(re.findall(r"\w+", text[:200].lower())[:_ID_WORDS])[:40]
    return unicodedata.normalize("NFC", name) or "empty"


def _without_foreign_keys(node: Node) -> Node:
    """Drops the keys that others may keep in a Python evaluation set or a spreadsheet. One that
    may hide a check stays, to be refused.
    """
    others = ("referenceSummary", "language", "summaryLanguage")
    foreign = {
        key
        for key in FIXTURE.unknown_keys(node)
        if not (stands_for_facts(key) or closest(key, others))
    }
    if not entry(node, "source"):
        foreign.add("extract")  # other code's word for a passage
    return Node(
        {key: child for key, child in node.entries.items() if key not in foreign}, node.line
    )
