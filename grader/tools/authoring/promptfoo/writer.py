"""Gives imported prompts, fixtures and documents their files."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from grader.core import paths
from grader.inputs.files.documents import READERS
from grader.inputs.files.file_vars import named_files
from grader.inputs.files.nodes import changed_values
from grader.inputs.files.yaml_writer import yaml_block, yaml_value
from grader.inputs.finding.offers import from_folder
from grader.inputs.prompts.document_var import names_something_else, sounds_like_document
from grader.tools.authoring.promptfoo.assertions import Entry, facts_of
from grader.tools.authoring.promptfoo.cases import ImportedTest
from grader.tools.authoring.promptfoo.origin import NotCarriedError, PromptfooConfig
from grader.tools.authoring.promptfoo.prompts import ImportedPrompt

_LONGEST_NAME = 50
_WEIGHT_OF_A_NAME = 15  # `body` is the document unless another variable is this many times longer


@dataclass(frozen=True)
class PlacedPrompt:
    """A prompt with the keys of its suites."""

    prompt: ImportedPrompt
    hole: str  # the variable that takes the document
    others: Sequence[str]  # its other variables
    keys: Entry


class Writer:
    """Collects files by their paths from the repository's root, which nothing else has."""

    def __init__(self, source: PromptfooConfig, folder: str) -> None:
        self.files: dict[str, str] = {}
        self.steps: list[str] = []
        self.fixtures = self.documents = 0
        self.has_claims = False
        self._source, self._folder = source, folder
        self._literals: dict[str, str] = {}  # the file of each
        # Those not yet tried, since thousands of tests may share a description.
        self._stems: dict[tuple[str, str], Iterator[str]] = {}

    def place(self, prompt: ImportedPrompt, tests: Sequence[ImportedTest]) -> PlacedPrompt:
        copy = prompt.load_copy(self._source)
        names = list(dict.fromkeys(name.partition(".")[0] for name in copy.readings[0].uses))
        if not names:
            raise NotCarriedError("a prompt with no variable has no place for a document")
        hole = max(names, key=lambda name: _fitness_as_document(name, tests))
        names.remove(hole)
        first = next((test for test in tests if hole in test.variables), ImportedTest())
        values = {name: first.variables.get(name, "") for name in names}
        copy.render("<the document>", values, hole)  # refuses a template that cannot be used
        reference = prompt.reference
        if not (reference and prompt.reads_in_place(self._source, values, hole)):
            reference = self._add(
                paths.join(self._folder, "prompts"), prompt.label, ".yml", prompt.copy()
            )
            self.steps.append(
                f"{self._near(reference)} is a copy of {prompt.place}, so make later edits there."
            )
        variables = self._variables(first, names, self._folder)
        keys: Entry = {"prompt": self._near(reference), "documentVar": hole, "vars": variables}
        return PlacedPrompt(prompt, hole, names, keys)

    def add_tests(
        self, tests: Sequence[ImportedTest], hole: str, others: Sequence[str], learn: str
    ) -> str:
        """Writes the tests of the prompts whose document goes into `hole`, and gives their folder.

        A test that gives no fact leaves its document for the command `learn`.
        """
        folder, documents = (self._free(self._folder, name) for name in ("fixtures", "documents"))
        unlearnt, texts, usual = set(), set(), None
        for test in tests:
            with self._source.carrying(test.place):
                value, file = test.variables.get(hole, ""), test.files.get(hole, "")
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                facts = facts_of(test.assertions, test.variables, text, test.place, self._source)
                if not text.strip():
                    raise NotCarriedError(f"a test with no text in '{hole}' has no document")
                name = test.description or Path(file).stem or Path(test.place).name
                variables = self._variables(test, others, folder)
                usual = usual or variables
                if "mustKeep" not in facts:
                    unlearnt.add(folder if facts else documents)
                if facts:
                    keys = {
                        "description": test.description,
                        "source": file and from_folder(file, folder),
                        "vars": variables,
                    }
                    self._add(folder, name, ".yml", _fixture(keys, facts, text))
                    self.fixtures += 1
                    self.has_claims |= any(
                        entry["kind"] == "claim" for entry in chain(*facts.values())
                    )
                    continue
                if text not in texts:
                    texts.add(text)
                    self._add(documents, name, ".txt", text)
                if variables != usual:
                    raise NotCarriedError(f"a test that gives no fact keeps only its '{hole}'")
        self.documents += len(texts)
        if unlearnt or not self.fixtures:
            places = " ".join(f"{self._near(path)}/" for path in sorted(unlearnt)) or "PATH..."
            self.steps.append(f"Find facts to keep in documents that have none: {learn} {places}")
        return f"{self._near(folder)}/"

    def _variables(
        self, test: ImportedTest, names: Sequence[str], folder: str
    ) -> dict[str, object]:
        """Gives the values as a file in this folder writes them."""

        def as_text(value: object) -> object:
            """Text that looks like a file's name goes into a file, where it names nothing."""
            if not (isinstance(value, str) and named_files(value, folder)):
                return value
            if value not in self._literals:
                place = paths.join(self._folder, "vars")
                self._literals[value] = self._add(place, "text", ".txt", f"{value}\n")
            return f"file://{from_folder(self._literals[value], folder)}"

        variables: dict[str, object] = {}
        for name in names:
            if (file := test.files.get(name)) and not file.lower().endswith(tuple(READERS)):
                variables[name] = f"file://{from_folder(file, folder)}"
            else:  # promptfoo prints nothing for a variable that has no value
                variables[name] = changed_values(test.variables.get(name, ""), as_text)
        return variables

    def _near(self, path: str) -> str:
        return from_folder(path, self._folder)

    def _add(self, folder: str, name: str, suffix: str, text: str) -> str:
        self.files[path := self._free(folder, name, suffix)] = text
        return path

    def _free(self, folder: str, name: str, suffix: str = "") -> str:
        stems = self._stems.setdefault((folder, name), names_for(name))
        while True:
            path = paths.join(folder, (stem := next(stems)) + suffix)
            if not (stem == "mustkeep" or path in self.files or self._source.tree.glob(path)):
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


def _fixture(keys: Mapping[str, object], facts: Mapping[str, Sequence[Entry]], text: str) -> str:
    lines = [f"{key}: {yaml_value(value)}" for key, value in keys.items() if value]
    for key, entries in facts.items():
        lines += [f"{key}:", *(f"  - {yaml_value(entry)}" for entry in entries)]
    if not keys["source"]:
        lines.append(yaml_block("text", text))
    return "\n".join(lines) + "\n"
