"""Plans the files that stand for a promptfoo config. It writes none."""

import itertools
from collections.abc import Sequence

from grader.core import limits, paths
from grader.core.english import counted, listed
from grader.core.errors import InputError
from grader.core.escaping import one_line
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.yaml_writer import yaml_value
from grader.inputs.revisions.pair import Revisions
from grader.tools.authoring.init.scaffold import Scaffold
from grader.tools.authoring.promptfoo.assertions import Entry
from grader.tools.authoring.promptfoo.cases import read_default, read_tests
from grader.tools.authoring.promptfoo.origin import PromptfooConfig, as_mapping, is_code
from grader.tools.authoring.promptfoo.prompts import read_prompts
from grader.tools.authoring.promptfoo.providers import ImportedModel, read_models
from grader.tools.authoring.promptfoo.writer import PlacedPrompt, Writer, names_for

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
    elif models[0].vendor != "openai":
        steps.append(
            f"Set OPENAI_BASE_URL to the OpenAI-compatible endpoint of {models[0].vendor}."
        )
    if writer.has_claims:
        judges = [*read_models(default.options.get("provider"), source, "grader"), *models]
        lines += (f"judge: {yaml_value(judge.settings['name'])}" for judge in judges[:1])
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
