"""Plans the files that stand for a promptfoo config."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from grader.authoring.init import Scaffold
from grader.authoring.promptfoo.cases import ImportedTest, facts_of, read_tests
from grader.authoring.promptfoo.config import (
    Entry,
    ImportedModel,
    ImportedPrompt,
    NotCarriedError,
    PromptfooConfig,
    read_models,
    read_prompts,
)
from grader.config import CONFIG_NAMES
from grader.config.documents import READERS
from grader.config.file_vars import named_files
from grader.config.formats import yaml_block, yaml_value
from grader.config.nodes import leaves
from grader.core import paths
from grader.core.errors import InputError
from grader.core.lists import unique
from grader.core.paths import from_folder
from grader.core.text import counted, listed, one_line
from grader.prompts import Prompt, load_prompt
from grader.prompts.template import names_something_else, sounds_like_document
from grader.revisions.pair import Revisions

_LONGEST_NAME = 50
_WEIGHT_OF_A_NAME = 15  # `body` is the document unless another variable is this many times longer
_KEYS = ("prompts", "providers", "targets", "tests", "defaultTest", "assertionTemplates")
# These change no request and no verdict.
_IDLE_KEYS = (
    *("description", "$schema", "tags", "metadata", "outputPath", "derivedMetrics", "sharing"),
    *("writeLatestResults", "definitions"),
)


class Conversion(Scaffold):
    """The files for one config, at paths that nothing has. With no usable prompt, none."""

    def __init__(self, path: str, revisions: Revisions) -> None:
        super().__init__()
        self.tree, self.folder = revisions.head, revisions.folder
        self.source = source = PromptfooConfig(self.tree, revisions.locate(path))
        source.omit_keys("the config", source.keys, *_KEYS, *_IDLE_KEYS)
        providers = source.keys.get("providers") or source.keys.get("targets")
        self.models = read_models(providers, source, "provider")
        self.tests, self.grader = read_tests(source)
        self.suites: dict[str, Entry] = {}  # by id
        self.holes: dict[str, list[str]] = {}  # each document's variable, and those beside it
        self.fixtures, self.has_claims = 0, False
        # The names not yet tried, since thousands of tests may share a description.
        self.names: dict[tuple[str, str], Iterator[str]] = {}
        self.documents: set[str] = set()  # with no fact
        for prompt in read_prompts(source):
            with source.carrying(prompt.place):
                self._add_suites(prompt)
        if self.suites:
            self._add_config()
        omitted = [
            f"  {listed(unique(places), most=20)}: {one_line(cause)}"
            for cause, places in source.omitted.items()
        ]
        self.remarks.append("Not carried over:" if omitted else "Everything was carried over.")
        self.remarks += omitted

    def _add_suites(self, prompt: ImportedPrompt) -> None:
        copy = prompt.load_copy(self.tree)
        names = unique(name.partition(".")[0] for name in copy.readings[0].uses)
        if not names:
            raise NotCarriedError("a prompt with no variable has no place for a document")
        hole = max(names, key=self._fitness_as_document)
        names.remove(hole)
        first = next((test for test in self.tests if hole in test.variables), ImportedTest())
        variables = _variables(first, names, self.folder)

        def sent(loaded: Prompt) -> object:
            values = dict.fromkeys(names, "") | first.variables
            return loaded.render("<the document>", values, hole), loaded.model, loaded.options

        wanted, reference = sent(copy), ""
        with suppress(InputError):
            if sent(load_prompt(self.tree, prompt.reference)) == wanted:
                reference = from_folder(prompt.reference, self.folder)
        if not reference:
            reference = self._add("prompts", prompt.label, ".yml", prompt.copy())
            self.steps.append(
                f"{reference} is a copy of {prompt.place}, so make later edits there."
            )
        self.holes.setdefault(hole, []).extend(names)
        keys = {"prompt": reference, "documentVar": hole, "vars": variables}
        for model in self.models or [ImportedModel()]:
            title = f"{prompt.label} {model.label}" if self.models[1:] else prompt.label
            name = next(name for name in _names_for(title) if name not in self.suites)
            if prompt.label.startswith(model.prompts):
                self.suites[name] = {"id": name, **keys, "model": model.settings}

    def _fitness_as_document(self, name: str) -> tuple[bool, bool, int]:
        values = (test.variables.get(name) for test in self.tests)
        texts = {value for value in values if isinstance(value, str)}
        weight = _WEIGHT_OF_A_NAME if sounds_like_document(name) else 1
        return bool(texts), not names_something_else(name), weight * sum(map(len, texts))

    def _add_config(self) -> None:
        name, flag = "mustkeep.yml", ""
        if any(self.tree.is_file(paths.join(self.folder, taken)) for taken in CONFIG_NAMES):
            name, flag = "mustkeep-promptfoo.yml", " --config mustkeep-promptfoo.yml"
        for hole in self.holes:
            readers = [suite for suite in self.suites.values() if suite["documentVar"] == hole]
            choice = f" --suite {readers[0]['id']}" if len(self.holes) > 1 and readers else ""
            fixtures = self._add_tests(hole, f"mustkeep learn{flag}{choice}")
            for suite in readers:
                suite["fixtures"] = f"{fixtures}/"
        if not self.models:
            self.steps.append("Set `model` to the model that your application uses.")
        for vendor in {model.vendor for model in self.models} - {"", "openai"}:
            self.steps.append(f"Set OPENAI_BASE_URL to the OpenAI-compatible endpoint of {vendor}.")
        lines = ["# Only the parameters written here are sent, and none of promptfoo's defaults."]
        if self.has_claims:
            for judge in [*read_models(self.grader, self.source, "grader"), *self.models][:1]:
                parts = (judge.settings.get("api"), judge.settings["name"])
                lines.append(f"judge: {yaml_value(':'.join(map(str, filter(None, parts))))}")
            self.steps.append(
                "Reword each rubric, now a claim, as a statement that a summary makes, and delete "
                "those about style. Check their `judge`."
            )
        if flag:
            self.steps.append(f"Move the suites of {name} into your config, or keep passing{flag}.")
        self.steps.append(f"Check the files, then try: mustkeep lint{flag} && mustkeep run{flag}")
        lines.append("suites:")
        lines += ("  - " + "\n    ".join(_key_lines(suite)) for suite in self.suites.values())
        self.files[paths.join(self.folder, name)] = "\n".join(lines) + "\n"
        counts = [counted(len(self.suites), "suite"), counted(self.fixtures, "fixture")]
        if self.documents:
            counts.append(f"{counted(len(self.documents), 'document')} with no fact yet")
        self.remarks.append(f"Wrote {name} with {listed(counts)}.")

    def _add_tests(self, hole: str, learn: str) -> str:
        """Writes the tests of the prompts whose document goes into `hole`, and gives their folder.

        A test that gives no fact leaves its document for the command `learn`.
        """
        fixtures, documents = self._free("", "fixtures"), self._free("", "documents")
        folder, unlearnt, usual = paths.join(self.folder, fixtures), set(), None
        for test in self.tests:
            with self.source.carrying(test.place):
                value, file = test.variables.get(hole, ""), test.files.get(hole, "")
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                facts = facts_of(test, text, self.source)
                if not text.strip():
                    raise NotCarriedError(f"a test with no text in '{hole}' has no document")
                name = test.description or Path(file).stem or Path(test.place).name
                variables = _variables(test, self.holes[hole], folder)
                usual = usual or variables
                if "mustKeep" not in facts:
                    unlearnt.add(f"{fixtures if facts else documents}/")
                if facts:
                    source = file and from_folder(file, folder)
                    keys = {"description": test.description, "source": source, "vars": variables}
                    self._add(fixtures, name, ".yml", _fixture(keys, facts, text))
                    self.fixtures += 1
                    self.has_claims |= any(
                        fact["kind"] == "claim" for fact in itertools.chain(*facts.values())
                    )
                    continue
                if text not in self.documents:
                    self.documents.add(text)
                    self._add(documents, name, ".txt", text)
                if variables != usual:
                    raise NotCarriedError(f"a test that gives no fact keeps only its '{hole}'")
        if unlearnt or not self.fixtures:
            places = " ".join(sorted(unlearnt)) or "PATH..."
            self.steps.append(f"Find facts to keep in documents that have none: {learn} {places}")
        return fixtures

    def _add(self, folder: str, title: str, suffix: str, text: str) -> str:
        """Gives the new file's path. Like `folder`, it starts at the config."""
        path = self._free(folder, title, suffix)
        self.files[paths.join(self.folder, path)] = text
        return path

    def _free(self, folder: str, title: str, suffix: str = "") -> str:
        """Gives a path from the config that nothing has, and that was not given before."""
        names = self.names.setdefault((folder, title), _names_for(title))
        while True:
            path = paths.join(folder, (name := next(names)) + suffix)
            whole = paths.join(self.folder, path)
            if not (name == "mustkeep" or whole in self.files or self.tree.glob(whole)):
                return path


def _names_for(title: str) -> Iterator[str]:
    """Yields a name fit for a file or a suite, and then the same with rising numbers."""
    yield (stem := re.sub(r"\W+", "-", title.lower())[:_LONGEST_NAME].strip("-") or "unnamed")
    yield from (f"{stem}-{number}" for number in itertools.count(2))


def _fixture(keys: Mapping[str, object], facts: Mapping[str, Sequence[Entry]], text: str) -> str:
    lines = _key_lines(keys)
    for key, entries in facts.items():
        lines += [f"{key}:", *(f"  - {yaml_value(entry)}" for entry in entries)]
    if not keys["source"]:
        lines.append(yaml_block("text", text))
    return "\n".join(lines) + "\n"


def _key_lines(keys: Mapping[str, object]) -> list[str]:
    return [f"{key}: {yaml_value(value)}" for key, value in keys.items() if value]


def _variables(test: ImportedTest, names: Sequence[str], folder: str) -> Entry:
    """Gives the values as a file in this folder writes them."""
    variables: Entry = {}
    for name in names:
        # promptfoo prints nothing for a variable that has no value.
        variables[name], file = test.variables.get(name, ""), test.files.get(name, "")
        if file and not file.lower().endswith(tuple(READERS)):
            variables[name] = f"file://{from_folder(file, folder)}"
        elif any(named_files(str(leaf), folder) for leaf in leaves(variables[name])):
            raise NotCarriedError(f"the text of '{name}' would be taken for a file's name")
    return variables
