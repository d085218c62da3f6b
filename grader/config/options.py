"""The keys of `mustkeep.yml`: how each is checked, and the value that it becomes."""

# ruff: noqa: RUF009

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, get_args

from grader.config import CALL
from grader.config.fixture_record import FORBIDDEN, SUMMARY_LANGUAGE, WANTED
from grader.config.nodes import Builder, Node, quoted
from grader.config.record import (
    JSON_PATH,
    LANGUAGE,
    LINE,
    REMARK,
    SCALARS,
    SHARE,
    STRING,
    SWITCH,
    TEXT,
    VARIABLES,
    Key,
    Record,
    RecordPlace,
    Values,
    any_of,
    any_text,
    as_switch,
    choose,
    describe,
    entries,
    items,
    line_of,
    list_of,
    number,
    one_line,
    one_of,
    one_or_more,
    plain,
    share,
    text,
)
from grader.core import limits, paths
from grader.core.facts import USUAL_GROUNDEDNESS, AnswerPart, DocumentSet, Fact, SuiteWide
from grader.core.request import NAMED_APIS, Composition, ModelSpec, Part, Role
from grader.core.settings import (
    NO_JUDGE,
    USUAL_COVERAGE,
    Blocking,
    GateName,
    MetricName,
    Metrics,
    Price,
    Style,
    Target,
    UnguardedMode,
)
from grader.core.text import fold

USUAL_TARGETS: dict[MetricName, Target] = {
    "grounded": Target(USUAL_GROUNDEDNESS),
    "faithfulness": Target(0.85),
    "coherence": Target(0.8),
    "coverage": Target(USUAL_COVERAGE),
    "compression": Target(0.05, 0.15),
    "figures": Target(0.85),
}
_STANDARD = ("faithfulness", "coherence", "coverage", "compression")
_NAMES = ("standard", *USUAL_TARGETS)
_WORD_LIMIT = number(1, 1_000_000, int).about("The most words in a summary.")


def _target(name: MetricName, node: Node) -> Target | None:
    word = fold(node.text or "")
    if word == "report":
        return Target()
    if as_switch(node) is False:
        return None
    if word == "standard" or as_switch(node):
        return USUAL_TARGETS[name]
    if name == "compression":
        return _range(node)
    if name == "grounded" and share(node) == 1:
        raise ValueError("must be below 1, as a score has to be above it; write 0.99")
    return Target(share(node))


def _range(node: Node) -> Target:
    if node.text is not None:
        return Target(high=share(node))
    if not isinstance(node.value, list) or len(node.value) != 2:
        raise ValueError("must be [least, most], as [0.05, 0.15], or one number for the most")
    low, high = map(share, node.value)
    if low > high:
        raise ValueError(f"has its bounds in the wrong order; write [{high}, {low}]")
    return Target(low, high)


_FORMAT = Record(
    "Format",
    "The shape that every summary should have.",
    {
        "style": one_of(get_args(Style)),
        "max_words": _WORD_LIMIT,
        "report": SWITCH.about("true shows the metric without gating."),
    },
)


def _format(node: Node, place: RecordPlace) -> Values:
    if isinstance(node.value, dict):
        return {"report": False} | _FORMAT.read(node, place)
    if as_switch(node) is False:
        return {}
    word = choose(node, (*get_args(Style), "report"))
    return {"report": True} if word == "report" else {"style": word}


def _metric(name: MetricName, description: str, *schemas: object) -> Key:
    words = {"enum": ["report", "standard", True, False]}
    return plain(partial(_target, name), any_of(SHARE.schema, words, *schemas), description)


_METRICS = Record(
    "Metrics",
    "Each metric with its target, or with the word report to show it without gating.",
    {
        "grounded": _metric("grounded", "The score that each summary must be above."),
        "faithfulness": _metric("faithfulness", "The share of summaries that invent nothing."),
        "coherence": _metric("coherence", "The judge's mean rating, from 0 to 1."),
        "coverage": _metric("coverage", "The share of key and must-keep facts present."),
        "compression": _metric(
            "compression", "Summary length over document length.", list_of(SHARE.schema)
        ),
        "figures": _metric("figures", "The share of summaries that invent no number or date."),
        "format": Key(_format, any_of({"enum": [*get_args(Style), "report", False]}, _FORMAT)),
        "max_words": _WORD_LIMIT,
    },
)


def _metrics(node: Node, place: RecordPlace) -> Metrics:
    if _is_off(node):
        return Metrics()
    place = place.about("metrics")
    values = _METRICS.read_whole(node := _as_mapping(node, place), place)
    targets = {name: values[name] for name in USUAL_TARGETS if values.get(name)}
    shape = values.get("format", {})
    if "max_words" in shape and "max_words" in values:
        place.report("'maxWords' is given twice; keep one", line_of(node, "maxWords"))
    style, max_words = map((shape | values).get, ("style", "max_words"))
    if style or max_words:
        targets["format"] = Target() if shape.get("report") else Target(1)
    elif shape:
        cause = "'format' has nothing to check; give it a style, or add maxWords"
        place.report(cause, line_of(node, "format"))
    return Metrics(targets, style, max_words)


def _is_off(node: Node) -> bool:
    return fold(node.text or "") in ("none", "false", "off")


def _as_mapping(node: Node, place: RecordPlace) -> Node:
    """Gives each bare name its usual target. Anything named beside `standard` overrides it."""
    named = one_or_more(node)
    if node.text is not None:
        named = [Node(word, node.line) for word in re.findall(r"[^\s,]+", node.text)]
    usual, pairs, inherited = Node("standard", node.line), [], {}
    for item in named:
        if isinstance(item.value, dict):
            for key, target in item.value.items():
                name = _METRICS.names.get(fold(key), key)
                is_blank = target.value is None and name in USUAL_TARGETS
                pairs.append((Node(name, target.line), usual if is_blank else target))
        elif (name := choose(item, _NAMES)) == "standard":
            inherited = dict.fromkeys(_STANDARD, usual)
        else:
            pairs.append((Node(name, item.line), usual))
    return place.file.mapping(pairs, node.line, inherited)


_NEVER = "never comes from the repository, which a pull request can edit; use"
_ADDRESS = r"\w*(?:url|endpoint)|apibase|host|provider"
_ENDPOINT = f"an endpoint {_NEVER} --base-url, the base-url input or OPENAI_BASE_URL"
_JUDGE_ENDPOINT = f"an endpoint {_NEVER} --judge-base-url or that input"
_JUDGE_KEY = f"a key {_NEVER} MUSTKEEP_JUDGE_API_KEY or the judge-api-key input"
_OUTSIDE_FILES = {
    "targetcommand": "a suite's key is 'command', which runs only with --allow-commands",
    "(?:base)?target.*": f"a service to test {_NEVER} --target-url and its fellow flags or inputs",
    "judgebaseurl": _JUDGE_ENDPOINT,
    "judgeapikey": _JUDGE_KEY,
    "githubtoken": f"a token {_NEVER} the github-token input",
    _ADDRESS: _ENDPOINT,
    r"\w*apikey\w*|key|token|secret|headers": (
        f"a key {_NEVER} OPENAI_API_KEY or the api-key input, and replace this one if it is real"
    ),
    "accept|concurrency|cachedir|nocache|dryrun|maxrequests|timeout|shard|explain|onmissingkey"
    "|allowcommands": "it is set for a run, with the flag or input of that name",
}


def _model_name(node: Node) -> str:
    name = one_line(node)
    if "://" in name:
        raise ValueError(f"must be a model's name; {_ENDPOINT}")
    return name


def _stops(node: Node) -> tuple[str, ...]:
    return tuple(map(any_text, one_or_more(node)))


def _path(node: Node, place: RecordPlace) -> str:
    """Returns the path from the root of the repository, and "." for the root itself."""
    written = text(node)
    if "\n" in written or "{{" in written:
        raise ValueError("must be a path; the text itself goes in a file")
    file, selector = paths.split_selector(written)
    path = paths.join(posixpath.dirname(place.file.path), file)
    if re.match(r"/|\.\.(?:/|$)", path) or re.match(r"[A-Za-z]:[/\\]|\w+://", file):
        raise ValueError(f"must be a path inside the repository, not {quoted(written)}")
    return f"{path}#{selector}" if selector else path or "."


def _one_path(node: Node, place: RecordPlace) -> str:
    if len(one_or_more(node)) != 1:
        raise ValueError("takes one path; use a glob such as '{a,b}/*', or one suite for each")
    return _path(one_or_more(node)[0], place)


def _prompt(node: Node, place: RecordPlace) -> str:
    listed = one_or_more(node)
    if not any(isinstance(item.value, dict) for item in listed):
        return _one_path(node, place)
    if not all(item.entries for item in listed):
        raise ValueError("needs a role for each of its parts, as in '- system: prompt.md'")
    written = [part for item in listed for part in item.entries.items()]
    if len(written) > limits.MAX_INCLUDES:
        raise ValueError(f"has more than the limit of {limits.MAX_INCLUDES} parts")
    parts = [Part(name, _one_path(path, place)) for name, path in written]
    if parts[0].role == CALL:  # the other keys are expressions of its code
        return Composition(parts)
    for role, _ in parts:
        if fold(role) not in _ROLES:
            raise ValueError(
                f"has the unknown role {quoted(role)}; the roles are {', '.join(_ROLES)}"
            )
    return Composition(Part(fold(role), path) for role, path in parts)


def _watched(node: Node, place: RecordPlace) -> tuple[str, ...]:
    found = (_path(item, place) for item in one_or_more(node))
    return tuple("**" if path == "." else path for path in found)


_ROLES = get_args(Role)
_PART = {"properties": dict.fromkeys([*_ROLES, CALL], STRING), "additionalProperties": STRING}
_MODEL_NAME = plain(_model_name, STRING)
_PATH = Key(_one_path, STRING)
_PATHS = Key(_watched, SCALARS)
_SAMPLE_COUNT = number(1, limits.MAX_SAMPLES, int)
_BLOCKING = one_of(get_args(Blocking))
_API = one_of(NAMED_APIS)

_JUDGE = Record(
    "Judge",
    "The judge has no parameters to set: its temperature is 0.",
    {"name": _MODEL_NAME, "api": _API.about("Without it, the API of base's summariser.")},
    required=("name",),
    aliases={"model": "name"},
    advice={
        "apikey": _JUDGE_KEY,
        **_OUTSIDE_FILES,
        _ADDRESS: _JUDGE_ENDPOINT,
        "temperature": "a judge always runs at temperature 0",
    },
)
_MODEL = Record(
    "Model",
    "The summariser and its parameters. What is not set is not sent.",
    {
        "name": _MODEL_NAME,
        "api": _API.about("Without it, that of the call in code, or chat."),
        "temperature": number(0, 2),
        "max_tokens": number(1, 10_000_000, int),
        "top_p": number(0, 1),
        "seed": number(-(2**63), 2**63, int),
        "frequency_penalty": number(-2, 2),
        "presence_penalty": number(-2, 2),
        "stop": plain(_stops, SCALARS),
        "reasoning_effort": LINE,
        "verbosity": LINE,
    },
    aliases={"model|id": "name", "maxcompletiontokens|maxoutputtokens": "maxTokens"},
    advice={
        **_OUTSIDE_FILES,
        "topk|thinking.*|minp|repetitionpenalty": (
            "it is sent only where the application's own call has it"
        ),
    },
)
_PRICE = Record(
    "Price",
    "The cost of a million tokens.",
    {"input": number(0, 1_000_000), "output": number(0, 1_000_000)},
    required=("input", "output"),
)


def _model(node: Node, place: RecordPlace) -> ModelSpec:
    if isinstance(node.value, list):
        raise ValueError("takes one model; to test several, add a suite for each")
    if not isinstance(node.value, dict):
        return ModelSpec.named(_model_name(node))
    return ModelSpec(**_MODEL.read(node, place.about("model")))


def parse_model(values: Values, path: str) -> ModelSpec:
    """Reads the model that a prompt declares, by the config's rules. Its name may be any text."""
    builder, name = Builder(path), values.pop("name", None)
    if not isinstance(name, str | None):
        builder.report("the model's name must be text", None)
    model = _model(builder.of(values), RecordPlace(builder))
    builder.raise_problems()
    return replace(model, name=name and name.strip())


_DOCUMENTS = Record(
    "Documents",
    "Documents whose facts are chosen in each run.",
    {
        "path": _PATH.about("A file, a folder, a glob or an export."),
        "column": LINE.about("The export's column that holds the documents."),
        "limit": number(1, limits.MAX_FIXTURES, int).about("How many unlike ones to take."),
    },
    required=("path",),
)


def _documents(node: Node, place: RecordPlace) -> tuple[DocumentSet, ...]:
    return tuple(
        DocumentSet(**_DOCUMENTS.read_whole(item, place.about("documents")))
        if isinstance(item.value, dict)
        else DocumentSet(_path(item, place))
        for item in one_or_more(node)
    )


def _judge(node: Node, place: RecordPlace) -> str:
    if not isinstance(node.value, dict):
        return NO_JUDGE if _is_off(node) else _model_name(node)
    judge = _JUDGE.read_whole(node, place.about("judge"))
    return ":".join(judge[key] for key in ("api", "name") if key in judge)


def _prices(node: Node, place: RecordPlace) -> dict[str, Price]:
    return {
        model: Price(**_PRICE.read_whole(child, place.about(f"the price of {quoted(model)}")))
        for model, child in entries(node).items()
    }


def _tag(node: Node) -> str:
    if not (found := re.fullmatch(r"<?([^\W\d][\w.:-]*)>?", text(node))):
        raise ValueError(f"must be the name of a tag, such as summary, not {describe(node)}")
    return found[1]


_ANSWER = Record(
    "Answer",
    "The part of a reply that its readers see, and that is graded. Give one of the two keys.",
    {"tag": plain(_tag, STRING), "at": JSON_PATH},
)


def _answer(node: Node, place: RecordPlace) -> AnswerPart:
    if not node.entries or len(values := _ANSWER.read_whole(node, place.about("answer"))) != 1:
        raise ValueError("must be {tag: NAME} or {at: JSONPATH}")
    return AnswerPart(**values)


@dataclass(frozen=True)
class Decider:
    """Says which side's value of an option decides a comparison. With no such mark, base's does.

    So a pull request cannot relax a new option, unless its declaration lets it.
    """

    choose: Callable[[Any, Any], object]  # of base's value and head's


def _with_heads_metrics(base: Metrics | None, head: Metrics | None) -> Metrics:
    """Keeps base's gating targets, and adds head's other metrics."""
    base, head = base or Metrics(), head or Metrics()
    gating = {name: target for name, target in base.targets.items() if target.gates}
    shape = base if "format" in gating else head
    return Metrics({**head.targets, **gating}, shape.style, shape.max_words)


# These are what is tested, or are protected as fixtures are: base's facts are still graded.
OWN = Decider(lambda _, head: head)
_BASE_IF_SET = Decider(lambda base, head: base or head)
# With no paths at base a suite always runs, and head cannot narrow that for itself.
_BOTH = Decider(lambda base, head: base and tuple(sorted({*base, *head})))


def _option(key: Key, about: str = "", decider: Decider | None = None, default: Any = None) -> Any:
    """Declares a key of a suite, which it inherits from the top level."""
    key = key.about(about or key.description)
    return field(default_factory=lambda: default, metadata={"key": key, "decider": decider})


@dataclass(frozen=True)
class SuiteOptions:
    """None means "not set". Paths are from the repository's root. A flag overrides its namesake."""

    id: str | None = _option(LINE, "The suite's name in reports.", OWN)
    prompt: str | None = _option(
        Key(_prompt, any_of(STRING, list_of(_PART))),
        "A file or glob, perhaps with a #selector; or a list of role: place.",
        OWN,
    )
    command: str | None = _option(TEXT, "A program that summarises standard input.", OWN)
    fixtures: str | None = _option(_PATH, "A folder, glob, file or file.py#NAME.", OWN)
    documents: tuple[DocumentSet, ...] = _option(
        Key(_documents, any_of(STRING, _DOCUMENTS, list_of(STRING, _DOCUMENTS))),
        "Documents whose facts are chosen from base's summaries.",
        OWN,
        (),
    )
    model: ModelSpec = _option(
        Key(_model, any_of(STRING, _MODEL)), "The summariser.", OWN, ModelSpec()
    )
    judge: str | None = _option(
        Key(_judge, any_of(STRING, _JUDGE)),
        "The model that checks claims and judged metrics, or none.",
        _BASE_IF_SET,
    )
    samples: int | None = _option(_SAMPLE_COUNT, "Summaries of each document, a side.")
    max_samples: int | None = _option(_SAMPLE_COUNT, "The most, where a fact is unclear.")
    # If either side asks for it, so that head cannot get at the real keys.
    record: bool | None = _option(SWITCH, "Record the command's model calls.", _BASE_IF_SET)
    variations: bool | None = _option(SWITCH, "Whether later samples see other white space.")
    gate: GateName | None = _option(one_of(get_args(GateName)))
    shape: Blocking | None = _option(_BLOCKING, "What a change of the answers' shape does.")
    figures: Blocking | None = _option(_BLOCKING, "What newly invented figures do.")
    metrics: Metrics | None = _option(
        Key(
            _metrics,
            any_of({"enum": ["none", *_NAMES]}, _METRICS, list_of({"enum": _NAMES}, _METRICS)),
        ),
        decider=Decider(_with_heads_metrics),
    )
    language: str | None = _option(LANGUAGE, "For fixtures that name none.", OWN)
    summary_language: str | None = _option(SUMMARY_LANGUAGE, decider=OWN)
    answer: AnswerPart | None = _option(Key(_answer, _ANSWER), decider=OWN)
    must_keep: tuple[Fact, ...] = _option(WANTED, decider=OWN, default=())
    must_not_contain: tuple[Fact, ...] = _option(FORBIDDEN, decider=OWN, default=())
    vars: dict[str, object] = _option(VARIABLES, "The prompt's variables.", OWN, {})
    document_var: str | None = _option(LINE, "The variable that takes the document.", OWN)
    watch: tuple[str, ...] = _option(
        _PATHS, "Paths whose change runs a suite that tests a service or a command.", _BOTH, ()
    )
    prices: Mapping[str, Price] = _option(
        Key(_prices, {"additionalProperties": _PRICE}), "By model name.", OWN, {}
    )

    @property
    def suite_wide(self) -> SuiteWide:
        return SuiteWide(self.must_keep, self.must_not_contain, self.summary_language, self.answer)

    @property
    def tested_on(self) -> tuple[str | None, tuple[DocumentSet, ...]]:
        return self.fixtures, self.documents

    def replace(self, **changes: Any) -> "SuiteOptions":
        return replace(self, **changes)


DECIDERS: dict[str, Decider | None] = {
    option.name: option.metadata["decider"] for option in fields(SuiteOptions)
}
_SUITE = Record(
    "Suite",
    "A prompt and the fixtures that test it. It may override any top-level key.",
    {
        **{option.name: option.metadata["key"] for option in fields(SuiteOptions)},
        "name": LINE.about("The same as id."),
        "description": REMARK,
    },
    aliases={"variables": "vars"},
    advice={
        **_OUTSIDE_FILES,
        "temperature|maxtokens|topp|seed": "it goes under 'model'",
        "|".join(_METRICS.names): "it goes under 'metrics'",
        "keyfacts|minrate": "it goes in a fixture file",
        "unguarded|untested|ignoreconfigs": "it goes at the top level",
    },
)


def _suites(node: Node, place: RecordPlace) -> list[tuple[Values, Node]]:
    return [(_SUITE.read(item, place), item) for item in items(node, limits.MAX_SUITES, "suites")]


CONFIG = replace(
    _SUITE,
    title="Config",
    description="Without suites, the top level is the one suite.",
    keys={
        **_SUITE.keys,
        "suites": Key(_suites, list_of(_SUITE)),
        "unguarded": one_of(get_args(UnguardedMode)).about(
            "What an edit to a prompt that no suite reads does to the check."
        ),
        "untested": one_of(("fail", "warn")).about(
            "What a change that reaches a summary, and was not tried, does."
        ),
        "ignore_configs": _PATHS.about("Paths with configs that are left out on purpose."),
    },
)


@dataclass(frozen=True)
class Config:
    defaults: SuiteOptions = field(default_factory=SuiteOptions)  # the top level alone
    suites: tuple[SuiteOptions, ...] = ()
    unguarded: UnguardedMode = "warn"
    folder: str = ""  # the file's own, in which its commands run
    ignore_configs: tuple[str, ...] = ()
    untested: str = "fail"
