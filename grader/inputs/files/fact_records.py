"""A fact as a file holds it."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, ClassVar, get_args

from pydantic import Field

from grader.core.facts import ClaimFact, DateFact, Fact, FactKind, NumberFact, Period, RegexFact
from grader.inputs.files import fact_values, values
from grader.inputs.files.fact_values import WrittenAmount
from grader.inputs.files.nodes import Node, quoted
from grader.inputs.files.record import (
    KeyHint,
    Record,
    RecordPlace,
    describe,
    did_you_mean,
    entry,
    text_of,
)
from grader.inputs.files.values import SCALAR, Line, Share, Switch, Text, checked

_NUMBER_OR_TEXT = {"type": ["number", "string"]}


class _FactRecord(Record):
    advice: ClassVar[Mapping[str, str | KeyHint]] = {
        "type": did_you_mean("kind"),
        "name": did_you_mean("label"),
        "id": did_you_mean("label"),
        **dict.fromkeys(("path", "jsonpath", "field"), did_you_mean("at")),
    }

    telling_keys: ClassVar[tuple[str, ...]] = ()  # those that show the kind where none is given

    label: Line | None = Field(None, description="The row's name; unique in its fixture.")
    negation: Switch = Field(True, description="false keeps the fact even where it is negated.")
    min_rate: Share | None = Field(None, description="The least share of samples that keep it.")
    at: fact_values.JsonPath | None = Field(
        None, description="A JSONPath to the only part of a JSON summary in which it is sought."
    )
    description: Text | None = Field(None, description="A remark for readers of this file.")

    @abstractmethod
    def sought(self) -> Fact:
        """Returns the fact, under the label that it has when it is given none."""


class RegexRecord(_FactRecord):
    """A regular expression that the summary matches, in any case."""

    telling_keys = ("pattern",)

    kind: Annotated[str | None, values.kind("regex")] = None
    pattern: Annotated[str, checked(fact_values.pattern, SCALAR)]

    def sought(self) -> Fact:
        return RegexFact(label=" ".join(self.pattern.split()), pattern=self.pattern)


class PhraseRecord(_FactRecord):
    """Literal words, like a bare string, but with a label or other keys."""

    telling_keys = ("phrase",)

    kind: Annotated[str | None, values.kind("phrase")] = None
    phrase: Annotated[str, checked(fact_values.phrase, SCALAR)]

    def sought(self) -> Fact:
        return RegexFact(label=self.phrase, pattern=self.phrase, literal=True)


class NumberRecord(_FactRecord):
    """A figure, however the summary writes it."""

    telling_keys = ("unit", "tolerance")

    kind: Annotated[str | None, values.kind("number")] = None
    value: Annotated[WrittenAmount, checked(fact_values.amount, _NUMBER_OR_TEXT)] = Field(
        examples=[4.2e9, "$4.2bn", "12.5%"]
    )
    unit: Annotated[str, checked(fact_values.unit, {"type": "string"})] | None = Field(
        None, examples=["USD", "%", "pp"]
    )
    tolerance: Annotated[WrittenAmount, checked(fact_values.tolerance, _NUMBER_OR_TEXT)] | None = (
        Field(None, description="Absolute, or relative when written as '2%'.")
    )

    def sought(self) -> Fact:
        value, written_unit = self.value.value, self.value.unit
        if self.unit and not self.value.may_be_in(self.unit):
            raise ValueError(f"'value' is in {written_unit}, but 'unit' is {self.unit}")
        margin = self.tolerance or WrittenAmount(Decimal(0))
        fact = NumberFact(label="", value=value, unit=self.unit or written_unit)
        return dataclasses.replace(
            fact,
            label=fact.sought(),
            tolerance=abs(value) * margin.value / 100 if margin.unit == "%" else margin.value,
        )


class DateRecord(_FactRecord):
    """A day, month, quarter, half or year. A more exact date in the summary keeps it."""

    kind: Annotated[str | None, values.kind("date")] = None
    value: Annotated[Period, checked(fact_values.period, _NUMBER_OR_TEXT)] = Field(
        examples=["2027-09-30", "September 2027", "2027-Q3", "March 14"]
    )

    def sought(self) -> Fact:
        return DateFact(label=str(self.value), value=self.value)


class ClaimRecord(_FactRecord):
    """A statement that a judge looks for in the summary."""

    telling_keys = ("text",)

    kind: Annotated[str | None, values.kind("claim")] = None
    text: Line

    def sought(self) -> Fact:
        return ClaimFact(label=self.text, text=self.text)


_RECORDS: dict[str, type[_FactRecord]] = {
    "regex": RegexRecord,
    "number": NumberRecord,
    "date": DateRecord,
    "claim": ClaimRecord,
    "phrase": PhraseRecord,
}
WrittenFact = values.Text | RegexRecord | PhraseRecord | NumberRecord | DateRecord | ClaimRecord


def read_fact(node: Node, place: RecordPlace) -> Fact | None:
    """Reads one fact of any kind. It returns None once it has reported a problem."""
    if label := text_of(node, "label"):
        place = RecordPlace(place.file, place.language, f"fact {quoted(label)}")
    try:
        if not isinstance(node.value, dict):
            phrase = _bare_phrase(node)
            return RegexFact(label=phrase, pattern=phrase, literal=True, line=node.line)
        if not (record := _RECORDS[_kind_of(node, place.language)].read(node, place)):
            return None
        fact = record.sought()
    except ValueError as error:
        place.report(str(error), node.line)
        return None
    return dataclasses.replace(
        fact,
        label=record.label or (f"{fact.label} at {record.at}" if record.at else fact.label),
        at=record.at,
        negation=record.negation,
        min_rate=record.min_rate,
        line=node.line,
    )


def _bare_phrase(node: Node) -> str:
    if node.value is None or isinstance(node.value, list):
        raise ValueError(f"a fact is a phrase, or keys and values; found {describe(node)}")
    try:
        return fact_values.phrase(node)
    except ValueError as error:
        raise ValueError(f"the phrase {error}") from None


def _kind_of(node: Node, language: str) -> str:
    if kind := entry(node, "kind"):
        try:
            return values.choose(kind, _RECORDS)
        except ValueError as error:
            raise ValueError(f"'kind' {error}") from None
    kinds = {
        kind
        for kind, record in _RECORDS.items()
        if any(entry(node, key) for key in record.telling_keys)
    }
    if not kinds and (value := entry(node, "value")):
        readers = {"number": fact_values.read_amount, "date": fact_values.read_period}
        kinds = {kind for kind, read in readers.items() if _reads(read, value, language)}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds:
        raise ValueError(f"'kind' is missing, and this could be {' or '.join(sorted(kinds))}")
    raise ValueError(_no_kind(node))


def _reads(read: Callable[[Node, str], object], node: Node, language: str) -> bool:
    try:
        read(node, language)
    except ValueError:
        return False
    return True


def _no_kind(node: Node) -> str:
    records = _RECORDS.values()
    strangers = set.intersection(*(set(record.unknown_keys(node)) for record in records))
    if not strangers:
        *others, last = get_args(FactKind)
        return f"'kind' is missing; it is {', '.join(others)} or {last}"
    key = min(strangers)
    hints = (hint.text for record in records if (hint := record.hint(key)))
    otherwise = "give the fact a 'kind', or put a phrase that holds ': ' in quotes"
    return f"unknown key {quoted(key)}; {next(hints, otherwise)}"
