"""Plans the files that stand for a promptfoo config. It writes none."""

import itertools
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from grader.core import limits, paths
from grader.core.english import listed
from grader.core.errors import InputError
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.config import find_config
from grader.inputs.files.yaml_writer import yaml_value
from grader.inputs.finding.offers import from_folder
from grader.inputs.revisions.pair import Revisions
from grader.tools.authoring.promptfoo.assertions import Entry
from grader.tools.authoring.promptfoo.cases import read_default, read_tests
from grader.tools.authoring.promptfoo.origin import Origin, as_mapping, is_code
from grader.tools.authoring.promptfoo.prompts import read_prompts
from grader.tools.authoring.promptfoo.providers import ImportedModel, read_models
from grader.tools.authoring.promptfoo.writer import Placed, Shelf, Writer, names_for

_KEYS = ("prompts", "providers", "targets", "tests", "defaultTest", "scenarios")
# These change no request and no verdict.
_IDLE_KEYS = (
    *("description", "$schema", "tags", "metadata", "outputPath", "sharing", "derivedMetrics"),
    "writeLatestResults",
)
_OPTION_KEYS = ("evaluateOptions", "commandLineOptions")
_IDLE_OPTIONS = (
    *("maxConcurrency", "showProgressBar", "progressBar", "delay", "cache", "timeoutMs", "table"),
    *("tableCellMaxLength", "verbose", "share", "write", "watch", "output", "description"),
)
_FOR_REFS = ("assertionTemplates", "definitions", "$defs")
_BESIDE_ANOTHER = "mustkeep-promptfoo.yml"


@dataclass(frozen=True)
class Conversion:
    """Paths start at the repository's root."""

    config: str
    omitted: Mapping[str, Sequence[str]]  # the places, by cause
    files: Mapping[str, str] = field(default_factory=dict)  # none of which exists
    suites: int = 0
    shelves: Sequence[Shelf] = ()
    steps: Sequence[str] = ()


def convert(path: str, revisions: Revisions) -> Conversion:
    """With no prompt that carries over, the result has no files."""
    origin = Origin(revisions.head, revisions.locate(path))
    config = _read_config(origin)
    target, at = _config_path(revisions), revisions.folder
    origin.omit_keys("the config", config, (*_KEYS, *_IDLE_KEYS, *_OPTION_KEYS, *_FOR_REFS))
    for key in _OPTION_KEYS:
        with origin.carrying(key):
            origin.omit_keys(key, as_mapping(config.get(key), "it"), _IDLE_OPTIONS)
    prompts = read_prompts(config.get("prompts"), origin)
    models = read_models(config.get("providers") or config.get("targets"), origin)
    default = read_default(config.get("defaultTest"), origin)
    tests = read_tests(config, default, origin)
    writer, placed = Writer(origin, at, target), []
    for prompt in prompts:
        with origin.carrying(prompt.place):
            placed.append(writer.place(prompt, tests))
    if not placed:
        return Conversion(target, origin.omitted)
    shelves = {
        hole: writer.shelve(tests, [each for each in placed if each.hole == hole])
        for hole in dict.fromkeys(each.hole for each in placed)
    }
    grader = as_mapping(default.get("options"), "'options'").get("provider")
    judges = [*read_models(grader, origin, "grader"), *models] if writer.has_claims else []
    suites = list(_suites(placed, models, shelves, at))
    if len(suites) > limits.MAX_SUITES:
        origin.omit("the config", f"only the first {limits.MAX_SUITES} suites are taken")
        del suites[limits.MAX_SUITES :]
    flag = "" if (name := posixpath.basename(target)) in CONFIG_NAMES else f" --config {name}"
    steps = [
        *_steps_for_copies(placed, at),
        *_steps_for_models(models, judges, writer.has_claims),
        *[f"Move the suites of {name} into your config, or keep passing{flag}."] * bool(flag),
        *_steps_for_fixtures(shelves, suites, at, flag),
    ]
    files = writer.files | {target: "\n".join(_config_lines(suites, judges)) + "\n"}
    return Conversion(target, origin.omitted, files, len(suites), list(shelves.values()), steps)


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


def _suites(
    placed: Sequence[Placed], models: Sequence[ImportedModel], shelves: Mapping[str, Shelf], at: str
) -> Iterator[Entry]:
    ids: set[str] = set()
    choices: Sequence[ImportedModel | None] = models
    for each, model in itertools.product(placed, choices or [None]):
        label = each.prompt.label
        if model and model.prompts and not any(label.startswith(str(p)) for p in model.prompts):
            continue
        name = f"{label} {model.label}" if model and models[1:] else label
        settings = {"name": model.name, **model.parameters} if model else {}
        settings |= each.prompt.parameters
        ids.add(name := next(choice for choice in names_for(name) if choice not in ids))
        yield {
            "id": name,
            "prompt": from_folder(each.reference, at),
            "documentVar": each.hole,
            "fixtures": f"{from_folder(shelves[each.hole].fixture_folder, at)}/",
            **({"vars": each.variables} if each.variables else {}),
            **({"model": settings} if settings else {}),
        }


def _config_lines(suites: Sequence[Entry], judges: Sequence[ImportedModel]) -> Iterator[str]:
    yield "# Only the parameters written here are sent, without the defaults that promptfoo adds."
    if judges:
        yield f"judge: {yaml_value(judges[0].name)}"
    yield "suites:"
    for suite in suites:
        for number, (key, value) in enumerate(suite.items()):
            yield f"  {' ' if number else '-'} {key}: {yaml_value(value)}"


def _steps_for_copies(placed: Sequence[Placed], at: str) -> Iterator[str]:
    for each in placed:
        if each.reference != each.prompt.reference:
            copy = from_folder(each.reference, at)
            yield f"{copy} is a copy of {each.prompt.place}, so make later edits there."


def _steps_for_fixtures(
    shelves: Mapping[str, Shelf], suites: Sequence[Entry], at: str, flag: str
) -> Iterator[str]:
    for hole, suite in {str(each["documentVar"]): each["id"] for each in suites[::-1]}.items():
        shelf, learn = shelves[hole], f"mustkeep learn{flag}"
        learn += f" --suite {suite}" * (len(shelves) > 1)
        wanting = [shelf.document_folder] * bool(shelf.documents)
        wanting += [shelf.fixture_folder] * shelf.has_only_forbidding
        if folders := " ".join(f"{from_folder(each, at)}/" for each in wanting):
            yield f"Find facts to keep for the tests that gave none: {learn} {folders}"
        elif not shelf.fixtures:
            yield f"Write fixtures from a few real documents: {learn} PATH..."
    yield f"Check the files, then try the prompts: mustkeep lint{flag} && mustkeep run{flag}"


def _steps_for_models(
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
