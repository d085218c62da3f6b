"""A fact as a file holds it. Its numbers and dates are read as the matchers read a summary's."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from pydantic import Field, ValidationInfo

from grader.core.facts import ClaimFact, DateFact, Fact, NumberFact, RegexFact
from grader.inputs.files import values
from grader.inputs.files.nodes import Node, duplicate, quoted
from grader.inputs.files.record import (
    AlreadyReportedError,
    KeyHint,
    Record,
    RecordPlace,
    describe,
    did_you_mean,
    text_of,
)
from grader.inputs.files.values import SCALAR, JsonPath, Line, Share, Switch, Text, checked, nested
from grader.matching.match import match_fact
from grader.matching.patterns import check_pattern
from grader.matching.values import normalise_unit, parse_number, parse_period

# The keys that say what is sought, each with the kinds that it can be.
KINDS = {
    "pattern": ("regex",),
    "phrase": ("regex", "phrase"),
    "value": ("number", "date"),
    "text": ("claim",),
}

_MOST_DIGITS = 100
_MOST_CHARS = 200
# What JSON and YAML make of a regex escape with one backslash.
_SWALLOWED_ESCAPES = {"\b": "\\b", "\f": "\\f", "\a": "\\a"}


def _pattern(node: Node, _: ValidationInfo) -> Fact:
    label, written = _words(node), values.any_text(node).strip("\n")
    if re.fullmatch(r"/[^/]+/[gimsu]*", written):
        raise ValueError("is written without slashes or flags; for a real slash, write [/]")
    with _read_by_matcher():
        check_pattern(written)
    return RegexFact(label=" ".join(label.split()), pattern=written)


def _phrase(node: Node, _: object = None) -> Fact:
    _words(node)
    return RegexFact(label=values.one_line(node), pattern=values.one_line(node), literal=True)


def claim(node: Node, _: object = None) -> ClaimFact:
    text = values.one_line(node)
    return ClaimFact(label=text, text=text, line=node.line)


def _words(node: Node) -> str:
    for character, escape in _SWALLOWED_ESCAPES.items():
        if character in values.any_text(node):
            cause = f'holds the control character that "{escape}" means inside quotes'
            raise ValueError(f"{cause}; double the backslash, as \\{escape}")
    return values.text(node)


def _value(node: Node, info: ValidationInfo) -> Fact:
    """Reads a number or a date, whichever the other keys or the value itself allow."""
    language, kind = RecordPlace.of(info).language, info.data["kind"]
    unit, tolerance = info.data["unit"], info.data["tolerance"]
    if kind == "date":
        return _date(node, language)
    if kind == "number" or unit or tolerance:
        return _number(node, language, unit, tolerance)
    facts: list[Fact] = []
    for read in (_number, _date):
        with suppress(ValueError):
            facts.append(read(node, language))
    if len(facts) != 1:
        doubt = "could be a number or a date" if facts else "is not plainly a number or a date"
        raise ValueError(f"{doubt}; add 'kind: number' or 'kind: date'")
    return facts[0]


def _date(node: Node, language: str) -> Fact:
    # Programs that write YAML or JSON give a plain date the time of midnight.
    written = re.sub(r"(?<=^\d{4}-\d\d-\d\d)[Tt ]00:00:00[\d:. +Z-]*$", "", _short_text(node))
    with _read_by_matcher():
        period = parse_period(written, language)
    return DateFact(label=str(period), value=period)


def _number(
    node: Node, language: str, unit: str | None = None, tolerance: NumberFact | None = None
) -> Fact:
    written = _amount(node, language)
    fact = replace(written, unit=unit or written.unit)
    # "$5" may be in CAD, but not in EUR.
    is_other = written.unit not in (None, fact.unit)
    if is_other and not match_fact(_short_text(node), fact, language).kept:
        raise ValueError(f"is in {written.unit}, but 'unit' is {unit}")
    margin = tolerance.value if tolerance else Decimal(0)
    if tolerance and tolerance.unit == "%":
        margin = abs(fact.value) * margin / 100
    return replace(fact, label=fact.sought(), tolerance=margin)


def _amount(node: Node, language: str) -> NumberFact:
    written, unit = _short_text(node), None
    value = values.plain_decimal(re.sub(r"(?<=\d)_(?=\d{3})", "", written))
    if value is None or not (node.written or re.search("[eE_]", written)):
        with _read_by_matcher():
            value, unit = parse_number(written, language)
    elif re.fullmatch(r"-?[1-9]\d{0,2}\.\d\d0", written):  # 4.200 may be 4200 as well as 4.2
        local = value
        with suppress(ValueError):
            local = parse_number(written, language)[0]
        if local != value:
            raise ValueError(f"'{written}' is ambiguous; write {local:f} or {value.normalize():f}")
    if abs(value.adjusted()) > _MOST_DIGITS:
        raise ValueError(f"has more than {_MOST_DIGITS} digits")
    return NumberFact(label="", value=value, unit=unit)


def _tolerance(node: Node, info: ValidationInfo) -> NumberFact:
    """Reads a margin, which is relative where its unit is `%`."""
    bare = re.sub(r"^(?:±|\+/?-)\s*", "", _short_text(node))
    if bare.endswith("%") and (percent := values.setting(bare[:-1])) is not None:
        margin = NumberFact(label="", value=percent, unit="%")
    else:
        margin = _amount(Node(bare, node.line, node.written), RecordPlace.of(info).language)
    if margin.value < 0:
        raise ValueError(f"must be zero or more, not {describe(node)}")
    return margin


def _unit(node: Node) -> str:
    written = _short_text(node)
    with _read_by_matcher():
        return normalise_unit(written)


def _short_text(node: Node) -> str:
    if node.text is None or len(node.text) > _MOST_CHARS:
        raise ValueError(f"must be one short value, not {describe(node)}")
    return node.text.strip()


@contextmanager
def _read_by_matcher() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None


class FactRecord(Record):
    """One thing that a summary says: a pattern, a phrase, a value or the text of a claim."""

    advice = {
        "type": did_you_mean("kind"),
        "name|id": did_you_mean("label"),
        "path|jsonpath|field": did_you_mean("at"),
    }

    label: Line | None = Field(None, description="The row's name; unique in its fixture.")
    kind: Annotated[str, values.one_of("regex", "number", "date", "claim", "phrase")] | None = None
    pattern: Annotated[Fact | None, nested(_pattern, str | float | bool)] = Field(
        None, description="A regular expression that the summary matches, in any case."
    )
    phrase: Annotated[Fact | None, nested(_phrase, str | float | bool)] = Field(
        None, description="Literal words."
    )
    text: Annotated[Fact | None, nested(claim, str | float | bool)] = Field(
        None, description="A statement that a judge looks for in the summary."
    )
    # The value comes after the keys that it is read with.
    unit: Annotated[str, checked(_unit, SCALAR)] | None = Field(None, examples=["USD", "%", "pp"])
    tolerance: Annotated[NumberFact | None, nested(_tolerance, float | str)] = Field(
        None, description="Absolute, or relative when written as '2%'."
    )
    value: Annotated[Fact | None, nested(_value, float | str)] = Field(
        None, examples=[4.2e9, "$4.2bn", "12.5%", "2027-09-30", "2027-Q3", "March 14"]
    )
    negation: Switch = Field(True, description="false keeps the fact even where it is negated.")
    min_rate: Share | None = Field(None, description="The least share of samples that keep it.")
    at: JsonPath | None = Field(
        None, description="A JSONPath to the only part of a JSON summary in which it is sought."
    )
    description: Text | None = Field(None, description="A remark for readers of this file.")

    @classmethod
    def hint(cls, key: str) -> KeyHint:
        keys = ", ".join(cls.known_keys().values())
        return super().hint(key) or KeyHint(
            f"put a phrase that holds ': ' in quotes, or use {keys}"
        )

    def fact(self) -> Fact:
        keys = [key for key in KINDS if getattr(self, key)]
        if len(keys) != 1:
            raise ValueError("needs exactly one of 'pattern', 'phrase', 'value' and 'text'")
        if self.kind and self.kind not in KINDS[keys[0]]:
            raise ValueError(f"a fact of the kind {self.kind} has no '{keys[0]}'")
        fact: Fact = getattr(self, keys[0])
        if (self.unit or self.tolerance) and fact.kind != "number":
            raise ValueError("only a number has a 'unit' or a 'tolerance'")
        label = self.label or (f"{fact.label} at {self.at}" if self.at else fact.label)
        return replace(
            fact, label=label, at=self.at, negation=self.negation, min_rate=self.min_rate
        )


def read_fact(node: Node, place: RecordPlace) -> Fact | None:
    """Reads one fact of any kind. It returns None once it has reported a problem."""
    if label := text_of(node, "label"):
        place = replace(place, subject=f"fact {quoted(label)}")
    is_phrase = not isinstance(node.value, dict)
    try:
        fact = _phrase(node) if is_phrase else FactRecord.read_whole(node, place).fact()
    except AlreadyReportedError:
        return None
    except ValueError as error:
        place.report(f"the phrase {error}" if is_phrase else str(error), node.line)
        return None
    return replace(fact, line=node.line)


def check_labels(facts: Iterable[Fact], place: RecordPlace) -> None:
    """Reports each label that is used twice."""
    lines: dict[str, int | None] = {}
    for fact in sorted(facts, key=lambda fact: fact.line or 0):
        if fact.label in lines:
            place.report(duplicate("label", fact.label, lines[fact.label]), fact.line)
        lines.setdefault(fact.label, fact.line)
