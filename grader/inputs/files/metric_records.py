"""The `metrics` of a suite, in each of the ways that `mustkeep.yml` may give them."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationInfo

from grader.core.options import USUAL_COVERAGE, MetricName, Metrics, Style, Target
from grader.core.spelling import fold
from grader.core.verdicts import USUAL_GROUNDEDNESS
from grader.inputs.files import values
from grader.inputs.files.nodes import Node
from grader.inputs.files.record import Record, RecordPlace, describe, line_of
from grader.inputs.files.values import SHARE, Switch, checked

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
_WordLimit = Annotated[int, values.number(1, 1_000_000, int)]


def _target(node: Node, info: ValidationInfo) -> Target | None:
    name: Any = info.field_name
    word = fold(node.text or "")
    if word == "report":
        return Target()
    if values.as_switch(node) is False:
        return None
    if word == "standard" or values.as_switch(node):
        return USUAL_TARGETS[name]
    if name == "compression":
        return _range(node)
    try:
        floor = values.share(node)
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
        return Target(high=values.share(node))
    if not isinstance(node.value, list) or len(node.value) != 2:
        raise ValueError("must be [least, most], as [0.05, 0.15], or one number for the most")
    low, high = map(values.share, node.value)
    if low > high:
        raise ValueError(f"has its bounds in the wrong order; write [{high}, {low}]")
    return Target(low, high)


class FormatRecord(Record):
    """The shape that every summary should have."""

    style: Annotated[Style, values.one_of(*get_args(Style))] | None = None
    max_words: _WordLimit | None = None
    report: Switch = Field(default=False, description="true shows the metric without gating.")


def _format(node: Node, info: ValidationInfo) -> FormatRecord | None:
    if isinstance(node.value, dict):
        return FormatRecord.read(node, RecordPlace.of(info))
    if values.as_switch(node) is False:
        return None
    word: Any = values.choose(node, (*get_args(Style), "report"))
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
        values.nested(_format, Style | Literal["report", False] | FormatRecord),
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
    named = values.one_or_more(node)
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
        elif (name := values.choose(item, get_args(_Name))) == "standard":
            standard = _STANDARD
        else:
            pairs.append((Node(name, item.line), usual))
    given = {fold(key.text or "") for key, _ in pairs}
    inherited = {name: usual for name in standard if name not in given}
    return place.file.mapping(pairs, node.line, inherited)
