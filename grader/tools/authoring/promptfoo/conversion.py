"""Plans the files that stand for a promptfoo config. It writes none."""

import itertools
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from grader.core import limits, paths
from grader.core.english import listed
from grader.core.errors import InputError
from grader.inputs.files.config import find_config
from grader.inputs.files.yaml_writer import yaml_block, yaml_value
from grader.inputs.finding.offers import from_folder
from grader.inputs.prompts.document_var import names_something_else, sounds_like_document
from grader.inputs.revisions.pair import Revisions
from grader.tools.authoring.promptfoo.assertions import Entry, facts_of, with_denial_allowed
from grader.tools.authoring.promptfoo.cases import ImportedTest, read_default, read_tests
from grader.tools.authoring.promptfoo.origin import NotCarriedError, Origin, as_mapping, is_code
from grader.tools.authoring.promptfoo.prompts import ImportedPrompt, read_prompts
from grader.tools.authoring.promptfoo.providers import ImportedModel, read_models

_KEYS = ("prompts", "providers", "targets", "tests", "defaultTest", "scenarios")
# These change no request and no verdict.
_IDLE_KEYS = ("description", "$schema", "tags", "metadata", "outputPath", "sharing")
_FOR_REFS = ("assertionTemplates", "definitions", "$defs")
_BESIDE_ANOTHER = "mustkeep-promptfoo.yml"
_LONGEST_NAME = 50
_WEIGHT_OF_A_NAME = 15  # `body` is the document unless another variable is this many times longer


@dataclass
class Conversion:
    """Paths start at the repository's root."""

    config: str
    files: dict[str, str] = field(default_factory=dict)  # none of which exists
    suites: int = 0
    fixtures: int = 0
    omitted: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the places, by cause
    steps: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Placed:
    """A prompt with its place from now on."""

    prompt: ImportedPrompt
    reference: str
    hole: str  # the variable that takes the document
    variables: Sequence[str]


def convert(path: str, revisions: Revisions) -> Conversion:
    """With no prompt that carries over, the result has no files."""
    origin = Origin(revisions.head, revisions.locate(path))
    config = _read_config(origin)
    result = Conversion(_config_path(revisions), omitted=origin.omitted)
    origin.omit_keys("the config", config, (*_KEYS, *_IDLE_KEYS, *_FOR_REFS))
    prompts = read_prompts(config.get("prompts"), origin)
    models = read_models(config.get("providers") or config.get("targets"), origin)
    default = read_default(config.get("defaultTest"), origin)
    tests = read_tests(config, default, origin)
    writer = _Writer(origin, result, revisions.folder)
    placed = []
    for prompt in prompts:
        with origin.carrying(prompt.place):
            placed.append(writer.place(prompt, tests))
    if not placed:
        return result
    folders = {
        hole: writer.add_fixtures(tests, [each for each in placed if each.hole == hole])
        for hole in dict.fromkeys(each.hole for each in placed)
    }
    grader = as_mapping(default.get("options"), "'options'").get("provider")
    judges = [*read_models(grader, origin, "grader"), *models] if writer.has_claims else []
    suites = list(_suites(placed, models, folders, revisions.folder))
    if len(suites) > limits.MAX_SUITES:
        origin.omit("the config", f"only the first {limits.MAX_SUITES} suites are taken")
    result.suites = len(suites := suites[: limits.MAX_SUITES])
    result.files[result.config] = "\n".join(_config_lines(suites, judges)) + "\n"
    result.steps += _steps(models, judges, writer.has_claims)
    return result


def _read_config(origin: Origin) -> dict[str, object]:
    if is_code(origin.path):
        raise InputError.at(origin.path, "is code, which is not run; save it as YAML or JSON")
    config = origin.data(origin.path)
    if not isinstance(config, dict) or not config.get("prompts"):
        raise InputError.at(origin.path, "is not a promptfoo config that has `prompts`")
    return config


def _config_path(revisions: Revisions) -> str:
    existing = find_config(revisions.head, revisions.folder)
    is_taken = existing is not None and posixpath.dirname(existing) == revisions.folder
    path = paths.join(revisions.folder, _BESIDE_ANOTHER if is_taken else "mustkeep.yml")
    if revisions.head.is_file(path):
        raise InputError.at(path, "is there already, and is left as it is")
    return path


class _Writer:
    """Adds prompts and fixtures to a conversion, under names that nothing else has."""

    def __init__(self, origin: Origin, result: Conversion, folder: str) -> None:
        self.has_claims = False
        self._origin, self._result, self._folder = origin, result, folder
        self._taken = {result.config, paths.join(folder, "mustkeep.yml")}

    def place(self, prompt: ImportedPrompt, tests: Sequence[ImportedTest]) -> _Placed:
        copy = prompt.load_copy(self._origin)
        names = list(dict.fromkeys(name.partition(".")[0] for name in copy.readings[0].uses))
        if not names:
            raise NotCarriedError("a prompt with no variable has no place for a document")

        def fitness(name: str) -> tuple[bool, bool, int]:
            values = (test.variables.get(name) for test in tests)
            texts = {value for value in values if isinstance(value, str)}
            weight = _WEIGHT_OF_A_NAME if sounds_like_document(name) else 1
            return bool(texts), not names_something_else(name), weight * sum(map(len, texts))

        hole = max(names, key=fitness)
        given = next((test.variables for test in tests if hole in test.variables), {})
        values = {name: given.get(name, "") for name in names if name != hole}
        copy.render("<the document>", values, hole)  # refuses a template that cannot be used
        if prompt.reference and prompt.reads_in_place(self._origin, values, hole):
            return _Placed(prompt, prompt.reference, hole, names)
        path = self._free(paths.join(self._folder, "prompts"), prompt.label, ".yml")
        self._result.files[path] = prompt.copy()
        copied = f"{from_folder(path, self._folder)} is a copy of {prompt.place}"
        self._result.steps.append(f"{copied}, so make later edits there.")
        return _Placed(prompt, path, hole, names)

    def add_fixtures(self, tests: Sequence[ImportedTest], readers: Sequence[_Placed]) -> str:
        """Adds a folder of fixtures for prompts whose document goes into the same variable."""
        folder = self._free(self._folder, "fixtures", "")
        hole = readers[0].hole
        names = dict.fromkeys(n for each in readers for n in each.variables if n != hole)
        for test in tests:
            with self._origin.carrying(test.place):
                text = "\n".join(self._fixture(test, hole, list(names), folder)) + "\n"
                source = posixpath.basename(test.sources.get(hole, "")).rpartition(".")[0]
                name = test.description or source or posixpath.basename(test.place)
                self._result.files[self._free(folder, name, ".yml")] = text
                self._result.fixtures += 1
        return folder

    def _fixture(
        self, test: ImportedTest, hole: str, names: Sequence[str], folder: str
    ) -> Iterator[str]:
        facts = facts_of(test.assertions, test.variables, test.place, self._origin)
        value = test.variables.get(hole, "")
        document = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not document.strip():
            raise NotCarriedError(f"a test with no text in '{hole}' has no document")
        if not facts:
            raise NotCarriedError("a test is left out where no assertion of it carries over")
        self.has_claims |= any(e["kind"] == "claim" for each in facts.values() for e in each)
        if test.description:
            yield f"description: {yaml_value(test.description)}"
        if hole in test.sources:
            yield f"source: {yaml_value(from_folder(test.sources[hole], folder))}"
        # promptfoo prints nothing for a variable that has no value.
        variables = {name: test.variables.get(name, "") for name in names}
        for name in variables.keys() & test.sources.keys():
            if not test.sources[name].lower().endswith((".pdf", ".docx")):
                variables[name] = f"file://{from_folder(test.sources[name], folder)}"
        if variables:
            yield f"vars: {yaml_value(variables)}"
        for key, entries in facts.items():
            yield f"{key}:"
            for entry in entries:
                entry = with_denial_allowed(entry, document) if key == "mustKeep" else entry
                yield f"  - {yaml_value(entry)}"
        if hole not in test.sources:
            yield yaml_block("text", document)

    def _free(self, folder: str, name: str, suffix: str) -> str:
        def path(stem: str) -> str:
            return paths.join(folder, stem + suffix)

        def is_taken(stem: str) -> bool:
            is_there = path(stem) in self._taken or self._origin.tree.glob(path(stem))
            return bool(is_there) or stem == "mustkeep"

        self._taken.add(found := path(_unique(name, is_taken)))
        return found


def _unique(name: str, is_taken: Callable[[str], bool]) -> str:
    stem = re.sub(r"[^\w]+", "-", name.lower())[:_LONGEST_NAME].strip("-") or "unnamed"
    choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(each for each in choices if not is_taken(each))


def _suites(
    placed: Sequence[_Placed], models: Sequence[ImportedModel], folders: Mapping[str, str], at: str
) -> Iterator[Entry]:
    ids: set[str] = set()
    choices: Sequence[ImportedModel | None] = models
    for each, model in itertools.product(placed, choices or [None]):
        label = each.prompt.label
        if model and model.prompts and not any(label.startswith(str(p)) for p in model.prompts):
            continue
        name = f"{label} {model.label}" if model and models[1:] else label
        ids.add(name := _unique(name, ids.__contains__))
        yield {
            "id": name,
            "prompt": from_folder(each.reference, at),
            "documentVar": each.hole,
            "fixtures": f"{from_folder(folders[each.hole], at)}/",
            **({"model": {"name": model.name, **model.parameters}} if model else {}),
        }


def _config_lines(suites: Sequence[Entry], judges: Sequence[ImportedModel]) -> Iterator[str]:
    yield "# Only the parameters written here are sent, without the defaults that promptfoo adds."
    if judges:
        yield f"judge: {yaml_value(judges[0].name)}"
    yield "suites:"
    for suite in suites:
        for number, (key, value) in enumerate(suite.items()):
            yield f"  {' ' if number else '-'} {key}: {yaml_value(value)}"


def _steps(
    models: Sequence[ImportedModel], judges: Sequence[ImportedModel], has_claims: bool
) -> Iterator[str]:
    if not models:
        yield "Set `model` to the model that your application uses."
    elif models[0].vendor != "openai":
        yield f"Set OPENAI_BASE_URL to the OpenAI-compatible endpoint of {models[0].vendor}."
    if has_claims:
        judge = f"{judges[0].name} is their judge" if judges else "Set `judge` for them"
        yield (
            "Reword each rubric, now a claim, as a statement that a summary makes, and delete "
            f"those about style. {judge}."
        )


def omissions(result: Conversion) -> Iterator[str]:
    """Words each cause once, with the places where it holds."""
    for cause, places in result.omitted.items():
        yield f"{listed(dict.fromkeys(places), most=20)}: {cause}"
