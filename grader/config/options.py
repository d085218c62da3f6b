"""The keys of `mustkeep.yml`: how each is checked, and the value that it becomes."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationInfo, WithJsonSchema

from grader.config import CALL
from grader.config.fixture_record import ForbiddenFacts, WantedFacts
from grader.config.nodes import Builder, Node, quoted
from grader.config.record import (
    SHARE,
    JsonPath,
    LanguageTag,
    Line,
    Record,
    RecordPlace,
    Switch,
    Text,
    Variables,
    any_text,
    as_switch,
    checked,
    choose,
    describe,
    did_you_mean,
    entries,
    items,
    line_of,
    nested,
    number,
    one_line,
    one_of,
    one_or_more,
    share,
    text,
)
from grader.core import limits, paths
from grader.core.facts import USUAL_GROUNDEDNESS, AnswerPart, DocumentSet, SuiteWide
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
_STANDARD: tuple[MetricName, ...] = ("faithfulness", "coherence", "coverage", "compression")
_WORDS = {"enum": ["report", "standard", True, False, None]}
_RANGE = {"type": "array", "items": SHARE, "minItems": 2, "maxItems": 2}
_WordLimit = Annotated[int, number(1, 1_000_000, int)]


def _target(node: Node, info: ValidationInfo) -> Target | None:
    name: Any = info.field_name
    word = fold(node.text or "")
    if word == "report":
        return Target()
    if as_switch(node) is False:
        return None
    if word == "standard" or as_switch(node):
        return USUAL_TARGETS[name]
    if name == "compression":
        return _range(node)
    try:
        floor = share(node)
    except ValueError:
        expected = "a target from 0 to 1, or the word report"
        raise ValueError(f"must be {expected}, not {describe(node)}") from None
    if name == "grounded" and floor == 1:
        raise ValueError(
            "must be below 1, as a score has to be above it; 0.99 asks for a full score"
        )
    return Target(floor)


def _range(node: Node) -> Target:
    if node.text is not None:
        return Target(high=share(node))
    if not isinstance(node.value, list) or len(node.value) != 2:
        raise ValueError("must be [least, most], as [0.05, 0.15], or one number for the most")
    low, high = map(share, node.value)
    if low > high:
        raise ValueError(f"has its bounds in the wrong order; write [{high}, {low}]")
    return Target(low, high)


class FormatRecord(Record):
    """The shape that every summary should have."""

    style: Annotated[Style, one_of(*get_args(Style))] | None = None
    max_words: _WordLimit | None = None
    report: Switch = Field(default=False, description="true shows the metric without gating.")


def _format(node: Node, info: ValidationInfo) -> FormatRecord | None:
    if isinstance(node.value, dict):
        return FormatRecord.read(node, RecordPlace.of(info))
    if as_switch(node) is False:
        return None
    word: Any = choose(node, (*get_args(Style), "report"))
    return FormatRecord.model_construct(
        style=None if word == "report" else word, report=word == "report"
    )


_Floor = Annotated[Target | None, checked(_target, {"anyOf": [SHARE, _WORDS]})]
_Range = Annotated[Target | None, checked(_target, {"anyOf": [_RANGE, SHARE, _WORDS]})]


class MetricsRecord(Record):
    """Each metric with its target, or with the word report to show it without gating."""

    grounded: _Floor = Field(None, description="The score that each summary must be above.")
    faithfulness: _Floor = Field(None, description="The share of summaries that invent nothing.")
    coherence: _Floor = Field(None, description="The judge's mean rating, from 0 to 1.")
    coverage: _Floor = Field(None, description="The share of key and must-keep facts present.")
    compression: _Range = Field(None, description="Summary length over document length.")
    figures: _Floor = Field(
        None, description="The share of summaries that invent no number or date."
    )
    format: Annotated[
        FormatRecord | None,
        nested(_format, Style | Literal["report", False] | FormatRecord),
    ] = None
    max_words: _WordLimit | None = Field(None, description="The most words in a summary.")

    def metrics(self) -> Metrics:
        targets = {name: getattr(self, name) for name in USUAL_TARGETS if getattr(self, name)}
        shape = self.format or FormatRecord()
        max_words = shape.max_words or self.max_words
        if shape.style or max_words:
            targets["format"] = Target() if shape.report else Target(1)
        return Metrics(targets, shape.style, max_words)


_Name = Literal[
    "standard", "grounded", "faithfulness", "coherence", "coverage", "compression", "figures"
]
WrittenMetrics = Literal["none"] | _Name | MetricsRecord | list[_Name | MetricsRecord]


def read_metrics(node: Node, info: ValidationInfo) -> Metrics:
    if fold(node.text or "") in ("none", "false", "off"):
        return Metrics()
    place = RecordPlace.of(info, subject="metrics")
    node = _as_mapping(node, place)
    record = MetricsRecord.read_whole(node, place)
    metrics = record.metrics()
    if record.format and "format" not in metrics.targets:
        cause = (
            "'format' has nothing to check; write {style: bullets, report: true} or add maxWords"
        )
        place.report(cause, line_of(node, "format"))
    if record.format and record.format.max_words and record.max_words:
        place.report("'maxWords' is given twice; keep one", line_of(node, "maxWords"))
    return metrics


def _as_mapping(node: Node, place: RecordPlace) -> Node:
    """Gives each bare name its usual target. Anything named beside `standard` overrides it."""
    named = one_or_more(node)
    if node.text is not None:
        named = [Node(word, node.line) for word in re.findall(r"[^\s,]+", node.text)]
    usual = Node("standard", node.line)
    pairs: list[tuple[Node, Node]] = []
    standard: tuple[str, ...] = ()
    for item in named:
        if isinstance(item.value, dict):
            for key, target in item.value.items():
                is_blank = target.value is None and fold(key) in USUAL_TARGETS
                pairs.append((Node(key, target.line), usual if is_blank else target))
        elif (name := choose(item, get_args(_Name))) == "standard":
            standard = _STANDARD
        else:
            pairs.append((Node(name, item.line), usual))
    given = {fold(key.text or "") for key, _ in pairs}
    inherited = {name: usual for name in standard if name not in given}
    return place.file.mapping(pairs, node.line, inherited)


_STRING = {"type": "string"}
_STRINGS = {"type": ["string", "array"], "items": _STRING}
_ROLES: dict[str, Role] = {role: role for role in get_args(Role)}
_PART = {
    "type": "object",
    "properties": dict.fromkeys([*_ROLES, CALL], _STRING),
    "additionalProperties": _STRING,
    "minProperties": 1,
}
_PROMPT = {"anyOf": [_STRING, {"type": "array", "items": _PART, "minItems": 1}]}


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


def _path(node: Node, info: ValidationInfo) -> str:
    """Returns the path from the root of the repository, and "." for the root itself."""
    written = text(node)
    if "\n" in written or "{{" in written:
        raise ValueError("must be a path; the text itself goes in a file")
    file, selector = paths.split_selector(written)
    path = paths.join(posixpath.dirname(RecordPlace.of(info).file.path), file)
    if re.match(r"/|\.\.(?:/|$)", path) or re.match(r"[A-Za-z]:[/\\]|\w+://", file):
        raise ValueError(f"must be a path inside the repository, not {quoted(written)}")
    return f"{path}#{selector}" if selector else path or "."


def _one_path(node: Node, info: ValidationInfo) -> str:
    if isinstance(node.value, list) and len(node.value) != 1:
        raise ValueError("takes one path; use a glob such as '{a,b}/*', or one suite for each")
    return _path(one_or_more(node)[0], info)


def _prompt(node: Node, info: ValidationInfo) -> str:
    listed = one_or_more(node)
    if not any(isinstance(item.value, dict) for item in listed):
        return _one_path(node, info)
    if not all(item.entries for item in listed):
        raise ValueError("needs a role for each of its parts, as in '- system: prompt.md'")
    written = [part for item in listed for part in item.entries.items()]
    if len(written) > limits.MAX_INCLUDES:
        raise ValueError(f"has more than the limit of {limits.MAX_INCLUDES} parts")
    if written[0][0] == CALL:  # the other keys are expressions of its code
        return Composition(Part(name, _one_path(place, info)) for name, place in written)
    parts = []
    for name, place in written:
        if (role := _ROLES.get(name.strip().lower())) is None:
            raise ValueError(
                f"has the unknown role {quoted(name)}; the roles are {', '.join(_ROLES)}"
            )
        parts.append(Part(role, _one_path(place, info)))
    return Composition(parts)


def _watched(node: Node, info: ValidationInfo) -> tuple[str, ...]:
    found = (_path(item, info) for item in one_or_more(node))
    return tuple("**" if path == "." else path for path in found)


_ModelName = Annotated[str, checked(_model_name, _STRING)]
_Path = Annotated[str, checked(_one_path, _STRING)]
_WrittenPrompt = Annotated[str, WithJsonSchema(_PROMPT)]
_SampleCount = Annotated[int, number(1, limits.MAX_SAMPLES, int)]
_Blocking = Annotated[Blocking, one_of(*get_args(Blocking))]
_Api = Annotated[str, one_of(*NAMED_APIS), WithJsonSchema({"enum": [*NAMED_APIS]})]
_Penalty = Annotated[float, number(-2, 2)]


class JudgeRecord(Record):
    """The judge has no parameters to set: its temperature is 0."""

    advice = {
        "apikey": _JUDGE_KEY,
        **_OUTSIDE_FILES,
        _ADDRESS: _JUDGE_ENDPOINT,
        "model": did_you_mean("name"),
        "temperature": "a judge always runs at temperature 0",
    }

    name: _ModelName
    api: _Api | None = Field(None, description="Without it, the API of base's summariser.")


class ModelRecord(Record):
    """The summariser and its parameters. What is not set is not sent."""

    advice = {
        **_OUTSIDE_FILES,
        "model|id": did_you_mean("name"),
        "maxcompletiontokens|maxoutputtokens": did_you_mean("maxTokens"),
        "topk|thinkingbudget|thinkingconfig|thinking|minp|repetitionpenalty": (
            "it is sent only where the application's own call has it"
        ),
    }

    name: _ModelName | None = None
    api: _Api | None = Field(None, description="Without it, that of the call in code, or chat.")
    temperature: Annotated[float, number(0, 2)] | None = None
    max_tokens: Annotated[int, number(1, 10_000_000, int)] | None = None
    top_p: Annotated[float, number(0, 1)] | None = None
    seed: Annotated[int, number(-(2**63), 2**63, int)] | None = None
    frequency_penalty: _Penalty | None = None
    presence_penalty: _Penalty | None = None
    stop: Annotated[tuple[str, ...], checked(_stops, _STRINGS)] | None = None
    reasoning_effort: Line | None = None
    verbosity: Line | None = None


class PriceRecord(Record):
    """The cost of a million tokens."""

    input: Annotated[float, number(0, 1_000_000)]
    output: Annotated[float, number(0, 1_000_000)]


def _model(node: Node, info: ValidationInfo) -> ModelSpec:
    if isinstance(node.value, list):
        raise ValueError("takes one model; to test several, add a suite for each")
    if not isinstance(node.value, dict):
        return ModelSpec.named(_model_name(node))
    return ModelSpec(**dict(ModelRecord.read(node, RecordPlace.of(info, subject="model")) or {}))


def parse_model(fields: dict[str, Any], path: str) -> ModelSpec:
    """Reads the model that a prompt declares, by the config's rules. Its name may be any text."""
    builder, name = Builder(path), fields.pop("name", None)
    if not isinstance(name, str | None):
        builder.report("the model's name must be text", None)
    record = fields and ModelRecord.read(builder.of(fields), RecordPlace(builder, subject="model"))
    builder.raise_problems()
    return replace(ModelSpec(**dict(record or {})), name=name and name.strip())


class DocumentsRecord(Record):
    """Documents whose facts are chosen in each run."""

    path: _Path = Field(description="A file, a folder, a glob or an export.")
    column: Line | None = Field(None, description="The export's column that holds the documents.")
    limit: Annotated[int, number(1, limits.MAX_FIXTURES, int)] | None = Field(
        None, description="How many to take, chosen to differ from each other."
    )


def _documents(node: Node, info: ValidationInfo) -> tuple[DocumentSet, ...]:
    place = RecordPlace.of(info, subject="documents")
    return tuple(
        DocumentSet(**dict(DocumentsRecord.read_whole(item, place)))
        if isinstance(item.value, dict)
        else DocumentSet(_path(item, info))
        for item in one_or_more(node)
    )


def _judge(node: Node, info: ValidationInfo) -> str:
    if fold(node.text or "") in (NO_JUDGE, "false", "off"):
        return NO_JUDGE
    if not isinstance(node.value, dict):
        return _model_name(node)
    judge = JudgeRecord.read_whole(node, RecordPlace.of(info, subject="judge"))
    return f"{judge.api}:{judge.name}" if judge.api else judge.name


def _prices(node: Node, info: ValidationInfo) -> dict[str, Price]:
    prices = {}
    for model, child in entries(node).items():
        place = RecordPlace.of(info, subject=f"the price of {quoted(model)}")
        prices[model] = Price(**dict(PriceRecord.read_whole(child, place)))
    return prices


def _tag(node: Node) -> str:
    if not (found := re.fullmatch(r"<?([^\W\d][\w.:-]*)>?", text(node))):
        raise ValueError(f"must be the name of a tag, such as summary, not {describe(node)}")
    return found[1]


class AnswerRecord(Record):
    """The part of a reply that its readers see. Give one of the two keys."""

    tag: Annotated[str, checked(_tag, _STRING)] | None = Field(None, examples=["summary"])
    at: JsonPath | None = Field(None, examples=["$.summary"])


def _answer(node: Node, info: ValidationInfo) -> AnswerPart:
    if node.entries:
        record = AnswerRecord.read_whole(node, RecordPlace.of(info, subject="answer"))
        if bool(record.tag) != bool(record.at):
            return AnswerPart(record.tag, record.at)
    raise ValueError("must be {tag: NAME} or {at: JSONPATH}")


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


class SuiteOptions(Record):
    """A prompt and the fixtures that test it. It may override any top-level key."""

    advice = {
        **_OUTSIDE_FILES,
        "temperature|maxtokens|topp|seed": "it goes under 'model'",
        "format|maxwords|grounded|coverage|faithfulness|coherence|compression": (
            "it goes under 'metrics'"
        ),
        "keyfacts|minrate": "it goes in a fixture file",
        "variables": did_you_mean("vars"),
        "unguarded|untested|ignoreconfigs": "it goes at the top level",
    }

    # None means "not set". Paths are from the repository's root, and a flag overrides its namesake.
    id: Annotated[Line | None, OWN] = Field(None, description="The suite's name in reports.")
    name: Annotated[Line | None, OWN] = Field(None, description="The same as id.")
    prompt: Annotated[str | None, nested(_prompt, _WrittenPrompt | None), OWN] = Field(
        None, description="A file or glob, perhaps with a #selector; or a list of role: place."
    )
    command: Annotated[Text | None, OWN] = Field(
        None, description="A program that summarises standard input, in place of a prompt."
    )
    fixtures: Annotated[_Path | None, OWN] = Field(
        None, description="A folder, glob, file or file.py#NAME."
    )
    documents: Annotated[
        tuple[DocumentSet, ...],
        nested(_documents, str | DocumentsRecord | list[str | DocumentsRecord] | None),
        OWN,
    ] = Field((), description="Documents whose facts are chosen from base's summaries.")
    model: Annotated[ModelSpec, nested(_model, str | ModelRecord | None), OWN] = Field(
        default_factory=ModelSpec, description="The model that writes the summaries."
    )
    judge: Annotated[str | None, nested(_judge, str | JudgeRecord | None), _BASE_IF_SET] = Field(
        None, description="The model that checks claims and judged metrics, or none."
    )
    samples: _SampleCount | None = Field(None, description="Summaries of each document, a side.")
    max_samples: _SampleCount | None = Field(None, description="The most, where a fact is unclear.")
    # If either side asks for it, so that head cannot get at the real keys.
    record: Annotated[Switch | None, _BASE_IF_SET] = Field(
        None, description="Whether the model calls of the suite's command are recorded."
    )
    variations: Switch | None = Field(
        None, description="Whether samples that settle a doubt see other white space. The default."
    )
    gate: Annotated[GateName, one_of(*get_args(GateName))] | None = None
    shape: _Blocking | None = Field(None, description="What a change of the answers' shape does.")
    figures: _Blocking | None = Field(None, description="What newly invented figures do.")
    metrics: Annotated[
        Metrics | None,
        nested(read_metrics, WrittenMetrics | None),
        Decider(_with_heads_metrics),
    ] = None
    language: Annotated[LanguageTag | None, OWN] = Field(
        None, description="For fixtures that name none."
    )
    summary_language: Annotated[LanguageTag | None, OWN] = Field(
        None, description="Where the summaries' differs."
    )
    answer: Annotated[AnswerPart | None, nested(_answer, AnswerRecord | None), OWN] = Field(
        None, description="The part of a reply that its readers see, and that is graded."
    )
    must_keep: Annotated[WantedFacts, OWN] = Field(
        (), description="What the summary of every document must say."
    )
    must_not_contain: Annotated[ForbiddenFacts, OWN] = Field(
        (), description="What no summary may mention."
    )
    vars: Annotated[Variables, OWN] = Field(
        default_factory=dict, description="The prompt's variables."
    )
    document_var: Annotated[Line | None, OWN] = Field(
        None, description="The variable that takes the document."
    )
    watch: Annotated[tuple[str, ...], checked(_watched, _STRINGS), _BOTH] = Field(
        (), description="Paths whose change runs a suite that tests a service or a command."
    )
    prices: Annotated[dict[str, Price], nested(_prices, dict[str, PriceRecord] | None), OWN] = (
        Field(default_factory=dict, description="By model name, for the cost in the report.")
    )
    description: Annotated[Text | None, OWN] = Field(
        None, description="A remark for readers of this file."
    )

    @property
    def suite_wide(self) -> SuiteWide:
        return SuiteWide(self.must_keep, self.must_not_contain, self.summary_language, self.answer)

    @property
    def tested_on(self) -> tuple[str | None, tuple[DocumentSet, ...]]:
        return self.fixtures, self.documents

    def replace(self, **changes: object) -> "SuiteOptions":
        own = {name: getattr(self, name) for name in SuiteOptions.model_fields}
        return SuiteOptions.model_construct(None, **own | changes)


DECIDERS: dict[str, Decider | None] = {
    name: next((mark for mark in declared.metadata if isinstance(mark, Decider)), None)
    for name, declared in SuiteOptions.model_fields.items()
}


def _suites(node: Node, info: ValidationInfo) -> list[tuple[SuiteOptions, Node]]:
    nodes = items(node, limits.MAX_SUITES, "suites")
    place = RecordPlace.of(info, language=info.data.get("language") or "en")
    records = [(SuiteOptions.read(item, place), item) for item in nodes]
    return [(record, item) for record, item in records if record]


class ConfigRecord(SuiteOptions):
    """mustkeep.yml. Without suites, the top level is the one suite."""

    suites: Annotated[
        list[tuple[SuiteOptions, Node]],
        nested(_suites, list[SuiteOptions] | None),
    ] = Field(default_factory=list)
    unguarded: Annotated[UnguardedMode, one_of(*get_args(UnguardedMode))] | None = Field(
        None, description="What an edit to a prompt that no suite reads does to the check."
    )
    untested: Annotated[Literal["fail", "warn"], one_of("fail", "warn")] | None = Field(
        None, description="What a change that reaches a summary, and was not tried, does."
    )
    ignore_configs: Annotated[tuple[str, ...], checked(_watched, _STRINGS)] | None = Field(
        None, description="Paths with configs that are left out on purpose, such as examples."
    )


@dataclass(frozen=True)
class Config:
    defaults: SuiteOptions = field(
        default_factory=lambda: SuiteOptions.model_construct().replace()
    )  # the top level alone
    suites: tuple[SuiteOptions, ...] = ()
    unguarded: UnguardedMode = "warn"
    folder: str = ""  # the file's own, in which its commands run
    ignore_configs: tuple[str, ...] = ()
    untested: str = "fail"
