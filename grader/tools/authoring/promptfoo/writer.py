"""Gives imported prompts, fixtures and documents their files."""

import itertools
import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from grader.core import paths
from grader.inputs.files.documents import READERS
from grader.inputs.files.file_vars import named_files
from grader.inputs.files.nodes import changed_values
from grader.inputs.files.yaml_writer import yaml_block, yaml_value
from grader.inputs.finding.offers import from_folder
from grader.inputs.prompts.document_var import names_something_else, sounds_like_document
from grader.tools.authoring.promptfoo.assertions import Entry, facts_of, with_denial_allowed
from grader.tools.authoring.promptfoo.cases import ImportedTest
from grader.tools.authoring.promptfoo.origin import NotCarriedError, Origin
from grader.tools.authoring.promptfoo.prompts import ImportedPrompt

_LONGEST_NAME = 50
_WEIGHT_OF_A_NAME = 15  # `body` is the document unless another variable is this many times longer


@dataclass(frozen=True)
class Placed:
    """A prompt with its place from now on."""

    prompt: ImportedPrompt
    reference: str
    hole: str  # the variable that takes the document
    others: Sequence[str]  # its other variables
    variables: Mapping[str, object]  # their values in the first test, as the config writes them


@dataclass
class Shelf:
    """Holds the tests of all prompts whose document goes into the same variable."""

    fixture_folder: str
    document_folder: str  # for tests that give no fact, so that `learn` can find some
    fixtures: int = 0
    has_only_forbidding: bool = False  # whether some fixture has nothing to keep
    documents: set[str] = field(default_factory=set)


class Writer:
    """Collects files by their paths from the repository's root, which nothing else has."""

    def __init__(self, origin: Origin, folder: str, config: str) -> None:
        self.files: dict[str, str] = {}
        self.has_claims = False
        self._origin, self._folder = origin, folder
        self._taken = {config, paths.join(folder, "mustkeep.yml")}
        self._literals: dict[str, str] = {}  # the file of each
        # Those not yet tried, since thousands of tests may share a description.
        self._stems: dict[tuple[str, str], Iterator[str]] = {}

    def place(self, prompt: ImportedPrompt, tests: Sequence[ImportedTest]) -> Placed:
        copy = prompt.load_copy(self._origin)
        names = list(dict.fromkeys(name.partition(".")[0] for name in copy.readings[0].uses))
        if not names:
            raise NotCarriedError("a prompt with no variable has no place for a document")
        hole = max(names, key=lambda name: _fitness_as_document(name, tests))
        others = [name for name in names if name != hole]
        first = _first(tests, hole)
        values = {name: first.variables.get(name, "") for name in others}
        copy.render("<the document>", values, hole)  # refuses a template that cannot be used
        reference = prompt.reference
        if not (reference and prompt.reads_in_place(self._origin, values, hole)):
            reference = self._free(paths.join(self._folder, "prompts"), prompt.label, ".yml")
            self.files[reference] = prompt.copy()
        return Placed(prompt, reference, hole, others, self._variables(first, others, self._folder))

    def shelve(self, tests: Sequence[ImportedTest], readers: Sequence[Placed]) -> Shelf:
        shelf = Shelf(
            self._free(self._folder, "fixtures", ""), self._free(self._folder, "documents", "")
        )
        hole = readers[0].hole
        others = list(dict.fromkeys(name for each in readers for name in each.others))
        usual = self._variables(_first(tests, hole), others, shelf.fixture_folder)
        for test in tests:
            with self._origin.carrying(test.place):
                facts = facts_of(test.assertions, test.variables, test.place, self._origin)
                document, name = _document(test, hole), _name(test, hole)
                variables = self._variables(test, others, shelf.fixture_folder)
                if facts:
                    lines = _fixture(test, hole, variables, facts, shelf.fixture_folder)
                    text = "\n".join(lines) + "\n"
                    self.files[self._free(shelf.fixture_folder, name, ".yml")] = text
                    shelf.fixtures += 1
                    shelf.has_only_forbidding |= "mustKeep" not in facts
                    kinds = (entry["kind"] for each in facts.values() for entry in each)
                    self.has_claims |= "claim" in kinds
                    continue
                if document not in shelf.documents:
                    self.files[self._free(shelf.document_folder, name, ".txt")] = document
                    shelf.documents.add(document)
                if variables != usual:
                    raise NotCarriedError(f"a test that gives no fact keeps only its '{hole}'")
        return shelf

    def _variables(
        self, test: ImportedTest, names: Sequence[str], folder: str
    ) -> dict[str, object]:
        """Gives the values as a file in this folder writes them."""

        def as_text(value: object) -> object:
            """Text that looks like a file's name goes into a file, where it names nothing."""
            if not (isinstance(value, str) and named_files(value, folder)):
                return value
            if value not in self._literals:
                self._literals[value] = self._free(paths.join(self._folder, "vars"), "text", ".txt")
                self.files[self._literals[value]] = f"{value}\n"
            return f"file://{from_folder(self._literals[value], folder)}"

        variables: dict[str, object] = {}
        for name in names:
            source = test.sources.get(name)
            if source and not source.lower().endswith(tuple(READERS)):
                variables[name] = f"file://{from_folder(source, folder)}"
            else:  # promptfoo prints nothing for a variable that has no value
                variables[name] = changed_values(test.variables.get(name, ""), as_text)
        return variables

    def _free(self, folder: str, name: str, suffix: str) -> str:
        stems = self._stems.setdefault((folder, name), names_for(name))
        choices = (paths.join(folder, stem + suffix) for stem in stems if stem != "mustkeep")
        path = next(
            each for each in choices if each not in self._taken and not self._origin.tree.glob(each)
        )
        self._taken.add(path)
        return path


def names_for(title: str) -> Iterator[str]:
    """Yields a name fit for a file or a suite, and then the same with rising numbers."""
    stem = re.sub(r"[^\w]+", "-", title.lower())[:_LONGEST_NAME].strip("-") or "unnamed"
    yield stem
    yield from (f"{stem}-{number}" for number in itertools.count(2))


def _fitness_as_document(name: str, tests: Sequence[ImportedTest]) -> tuple[bool, bool, int]:
    values = (test.variables.get(name) for test in tests)
    texts = {value for value in values if isinstance(value, str)}
    weight = _WEIGHT_OF_A_NAME if sounds_like_document(name) else 1
    return bool(texts), not names_something_else(name), weight * sum(map(len, texts))


def _first(tests: Sequence[ImportedTest], hole: str) -> ImportedTest:
    blank = ImportedTest("", "", {}, {}, [])
    return next((test for test in tests if hole in test.variables), blank)


def _name(test: ImportedTest, hole: str) -> str:
    source = posixpath.basename(test.sources.get(hole, "")).rpartition(".")[0]
    return test.description or source or posixpath.basename(test.place)


def _document(test: ImportedTest, hole: str) -> str:
    value = test.variables.get(hole, "")
    document = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if not document.strip():
        raise NotCarriedError(f"a test with no text in '{hole}' has no document")
    return document


def _fixture(
    test: ImportedTest,
    hole: str,
    variables: Mapping[str, object],
    facts: Mapping[str, Sequence[Entry]],
    folder: str,
) -> Iterator[str]:
    document = _document(test, hole)
    if test.description:
        yield f"description: {yaml_value(test.description)}"
    if hole in test.sources:
        yield f"source: {yaml_value(from_folder(test.sources[hole], folder))}"
    if variables:
        yield f"vars: {yaml_value(variables)}"
    for key, entries in facts.items():
        yield f"{key}:"
        for entry in entries:
            entry = with_denial_allowed(entry, document) if key == "mustKeep" else entry
            yield f"  - {yaml_value(entry)}"
    if hole not in test.sources:
        yield yaml_block("text", document)
