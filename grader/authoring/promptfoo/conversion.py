"""Plans the files that stand for a promptfoo config."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from grader.authoring.init import Scaffold
from grader.authoring.promptfoo.cases import Entry, ImportedTest, facts_of, read_default, read_tests
from grader.authoring.promptfoo.config import (
    ImportedModel,
    ImportedPrompt,
    NotCarriedError,
    PromptfooConfig,
    as_mapping,
    is_code,
    read_models,
    read_prompts,
)
from grader.config import CONFIG_NAMES
from grader.config.documents import READERS
from grader.config.file_vars import named_files
from grader.config.formats import yaml_block, yaml_value
from grader.config.nodes import changed_values
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.paths import from_folder
from grader.core.text import counted, listed, one_line
from grader.prompts.template import names_something_else, sounds_like_document
from grader.revisions.pair import Revisions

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


_KEYS = ("prompts", "providers", "targets", "tests", "defaultTest")
_OPTION_KEYS = ("evaluateOptions", "commandLineOptions")
# These change no request and no verdict.
_IDLE_KEYS = (
    "description",
    "$schema",
    "tags",
    "metadata",
    "outputPath",
    "sharing",
    "derivedMetrics",
    "writeLatestResults",
    "assertionTemplates",
    "definitions",
    "$defs",
)
_IDLE_OPTIONS = (
    *("maxConcurrency", "showProgressBar", "progressBar", "delay", "cache", "timeoutMs", "table"),
    *("tableCellMaxLength", "verbose", "share", "write", "watch", "output", "description"),
)


def convert(path: str, revisions: Revisions) -> Scaffold:
    """Plans the files. With no prompt that carries over, there are none."""
    source, folder = PromptfooConfig(revisions.head, revisions.locate(path)), revisions.folder
    if is_code(source.path):
        raise InputError.at(source.path, "is code, which is not run; save it as YAML or JSON")
    config = source.data(source.path)
    if not isinstance(config, dict) or not config.get("prompts"):
        raise InputError.at(source.path, "is not a promptfoo config that has `prompts`")
    name, flag = "mustkeep.yml", ""
    if any(revisions.head.is_file(paths.join(folder, taken)) for taken in CONFIG_NAMES):
        name = "mustkeep-promptfoo.yml"
        flag = f" --config {name}"
    source.omit_keys("the config", config, (*_KEYS, *_IDLE_KEYS, *_OPTION_KEYS))
    for key in _OPTION_KEYS:
        with source.carrying(key):
            source.omit_keys(key, as_mapping(config.get(key)), _IDLE_OPTIONS)
    models = read_models(config.get("providers") or config.get("targets"), source)
    default = read_default(config.get("defaultTest"), source)
    tests = read_tests(config.get("tests"), default, source)
    writer, placed = Writer(source, folder), []
    for prompt in read_prompts(config["prompts"], source):
        with source.carrying(prompt.place):
            placed.append(writer.place(prompt, tests))
    if not (suites := _suites(placed, models)):
        return Scaffold(remarks=_omissions(source))
    if len(suites) > limits.MAX_SUITES:
        source.omit("the config", f"only the first {limits.MAX_SUITES} suites are taken")
        del suites[limits.MAX_SUITES :]
    holes = dict.fromkeys(prompt.hole for prompt in placed)
    for hole in holes:
        readers = [suite for suite in suites if suite["documentVar"] == hole]
        others = {
            other: None for prompt in placed if prompt.hole == hole for other in prompt.others
        }
        choice = f" --suite {readers[0]['id']}" if len(holes) > 1 and readers else ""
        fixtures = writer.add_tests(tests, hole, list(others), f"mustkeep learn{flag}{choice}")
        for suite in readers:
            suite["fixtures"] = fixtures
    lines = [
        "# Only the parameters written here are sent, without the defaults that promptfoo adds."
    ]
    steps = writer.steps
    if not models:
        steps.append("Set `model` to the model that your application uses.")
    for vendor in {model.vendor for model in models} - {"", "openai"}:
        steps.append(f"Set OPENAI_BASE_URL to the OpenAI-compatible endpoint of {vendor}.")
    if writer.has_claims:
        judges = [*read_models(default.options.get("provider"), source, "grader"), *models]
        for judge in judges[:1]:
            named = {key: judge.settings[key] for key in ("name", "api") if key in judge.settings}
            lines.append(f"judge: {yaml_value(named if 'api' in named else named['name'])}")
        steps.append(
            "Reword each rubric, now a claim, as a statement that a summary makes, and delete "
            "those about style. Check their `judge`."
        )
    if flag:
        steps.append(f"Move the suites of {name} into your config, or keep passing{flag}.")
    steps.append(
        f"Check the files, then try the prompts: mustkeep lint{flag} && mustkeep run{flag}"
    )
    lines.append("suites:")
    for suite in suites:
        keys = (f"{key}: {yaml_value(value)}" for key, value in suite.items() if value)
        lines.append("  - " + "\n    ".join(keys))
    counts = [counted(len(suites), "suite"), counted(writer.fixtures, "fixture")]
    if writer.documents:
        counts.append(f"{counted(writer.documents, 'document')} with no fact yet")
    files = {paths.join(folder, name): "\n".join(lines) + "\n", **writer.files}
    return Scaffold(files, [f"Wrote {name} with {listed(counts)}.", *_omissions(source)], steps)


def _suites(placed: Sequence[PlacedPrompt], models: Sequence[ImportedModel]) -> list[Entry]:
    suites: dict[str, Entry] = {}
    for own, model in itertools.product(placed, models or [ImportedModel()]):
        label = own.prompt.label
        if not model.prompts or label.startswith(tuple(map(str, model.prompts))):
            names = names_for(f"{label} {model.label}" if models[1:] else label)
            name = next(name for name in names if name not in suites)
            settings = {**model.settings, **own.prompt.parameters}
            suites[name] = {"id": name, **own.keys, "model": settings}
    return list(suites.values())


def _omissions(source: PromptfooConfig) -> list[str]:
    """Words each cause once, with the places where it holds."""
    lines = [
        f"  {listed(dict.fromkeys(places), most=20)}: {one_line(cause)}"
        for cause, places in source.omitted.items()
    ]
    return ["Not carried over:", *lines] if lines else ["Everything was carried over."]
