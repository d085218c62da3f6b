"""The `metrics` of a suite, in each of the ways that `mustkeep.yml` may give them."""

import dataclasses
import re
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationInfo

from grader.core.options import USUAL_COVERAGE, MetricName, Metrics, Style, Target
from grader.core.spelling import fold
from grader.core.verdicts import USUAL_GROUNDEDNESS
from grader.inputs.files import values
from grader.inputs.files.nodes import Node
from grader.inputs.files.record import AlreadyReportedError, Record, RecordPlace, describe, line_of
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
_WordLimit = Annotated[int, values.whole_number(1, 1_000_000)]


def _target(node: Node, info: ValidationInfo) -> Target | None:
    name: Any = info.field_name
    word = fold(node.text or "")
    if word == "report":
        return Target()
    if word == "standard" or values.is_switch(node):
        return USUAL_TARGETS[name] if word == "standard" or values.switch(node) else None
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
    if values.is_switch(node) and not values.switch(node):
        return None
    word = values.choose(node, (*get_args(Style), "report"))
    entries = {"report": Node("true", node.line)} if word == "report" else {"style": node}
    return FormatRecord.read(Node(entries, node.line), RecordPlace.of(info))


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
    place = dataclasses.replace(RecordPlace.of(info), subject="metrics")
    known_problems = len(place.file.problems)
    node = _as_mapping(node, place)
    record = MetricsRecord.read(node, place)
    if not record or len(place.file.problems) > known_problems:
        raise AlreadyReportedError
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
    pairs: list[tuple[Node, Node]] = []
    standard: dict[str, Node] = {}
    for item in named:
        usual = Node("standard", item.line)
        if isinstance(item.value, dict):
            pairs += [
                (Node(key, each.line), _or_usual(key, each)) for key, each in item.value.items()
            ]
        elif (name := values.choose(item, (*get_args(_Name), "format"))) == "standard":
            standard = dict.fromkeys(_STANDARD, usual)
        elif name == "format":
            raise ValueError("names format without a style; write 'format: bullets'")
        else:
            pairs.append((Node(name, item.line), usual))
    given = {fold(key.text or "") for key, _ in pairs}
    inherited = {name: usual for name, usual in standard.items() if name not in given}
    return place.file.mapping(pairs, node.line, inherited)


def _or_usual(key: str, target: Node) -> Node:
    is_blank = target.value is None and fold(key) in USUAL_TARGETS
    return Node("standard", target.line) if is_blank else target
