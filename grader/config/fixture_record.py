"""A fixture and its facts, as a file holds them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from pydantic import Field, ValidationInfo

from grader.config import record
from grader.config.nodes import Node, duplicate, quoted
from grader.config.record import (
    SCALAR,
    AlreadyReportedError,
    AnyText,
    JsonPath,
    KeyHint,
    LanguageTag,
    Line,
    Record,
    RecordPlace,
    Share,
    Switch,
    Text,
    Variables,
    checked,
    describe,
    did_you_mean,
    entry,
    nested,
    text_of,
)
from grader.core import limits
from grader.core.facts import ClaimFact, DateFact, Fact, NumberFact, RegexFact
from grader.matching.match import match_fact
from grader.matching.patterns import check_pattern
from grader.matching.scan import normalise_unit, parse_number, parse_period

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
    label, written = _words(node), record.any_text(node).strip("\n")
    if re.fullmatch(r"/[^/]+/[gimsu]*", written):
        raise ValueError("is written without slashes or flags; for a real slash, write [/]")
    with _read_by_matcher():
        check_pattern(written)
    return RegexFact(label=" ".join(label.split()), pattern=written)


def _phrase(node: Node, _: object = None) -> Fact:
    _words(node)
    return RegexFact(label=record.one_line(node), pattern=record.one_line(node), literal=True)


def claim(node: Node, _: object = None) -> ClaimFact:
    text = record.one_line(node)
    return ClaimFact(label=text, text=text, line=node.line)


def _words(node: Node) -> str:
    for character, escape in _SWALLOWED_ESCAPES.items():
        if character in record.any_text(node):
            cause = f'holds the control character that "{escape}" means inside quotes'
            raise ValueError(f"{cause}; double the backslash, as \\{escape}")
    return record.text(node)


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
    value = record.plain_decimal(re.sub(r"(?<=\d)_(?=\d{3})", "", written))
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
    if bare.endswith("%") and (percent := record.setting(bare[:-1])) is not None:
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


def _subject(node: Node, _: ValidationInfo) -> tuple[str, ...]:
    return tuple(map(_short_text, record.one_or_more(node)))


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
    kind: Annotated[str, record.one_of("regex", "number", "date", "claim", "phrase")] | None = None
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
    beside: Annotated[tuple[str, ...], nested(_subject, Text | list[Text] | None)] = Field(
        (), description="Words for a value's subject. It is lost if they go with another value."
    )
    learnt: Switch = Field(False, description="`learn` chose it, and may retire it.")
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
        if self.beside and keys != ["value"]:
            raise ValueError("only a number or a date has 'beside'")
        fact = replace(fact, beside=self.beside, learnt=self.learnt)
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


CHECK_KEYS = ("mustKeep", "mustNotContain", "keyFacts")


def _facts(node: Node, info: ValidationInfo) -> tuple[Fact, ...]:
    place = RecordPlace.of(info)
    place = replace(place, language=info.data.get("language") or place.language)
    return tuple(filter(None, [read_fact(item, place) for item in _fact_nodes(node)]))


def _forbidden(node: Node, info: ValidationInfo) -> tuple[Fact, ...]:
    for item in _fact_nodes(node):
        guard = entry(item, "negation")
        if guard and record.as_switch(guard):
            cause = "'negation' cannot be on in mustNotContain: a negated mention still counts"
            RecordPlace.of(info).report(cause, guard.line)
    return tuple(replace(fact, negation=False) for fact in _facts(node, info))


def _key_facts(node: Node, info: ValidationInfo) -> tuple[ClaimFact, ...]:
    claims = []
    for item in _fact_nodes(node):
        try:
            claims.append(claim(item))
        except ValueError as error:
            RecordPlace.of(info).report(f"a key fact {error}", item.line)
    return tuple(claims)


def _sources(node: Node, info: ValidationInfo) -> tuple[str, ...]:
    if not 0 < len(nodes := record.one_or_more(node)) <= limits.MAX_INCLUDES:
        raise ValueError(f"must name from 1 to {limits.MAX_INCLUDES} files")
    return tuple(map(record.text, nodes))


def _fact_nodes(node: Node) -> list[Node]:
    return record.items(node, limits.MAX_FACTS, "facts")


WantedFacts = Annotated[tuple[Fact, ...], record.nested(_facts, list[Text | FactRecord] | None)]
ForbiddenFacts = Annotated[
    tuple[Fact, ...], record.nested(_forbidden, list[Text | FactRecord] | None)
]


class FixtureRecord(Record):
    """One document, and what its summaries must and must not say."""

    advice = {
        "id|title|label": did_you_mean("name"),
        "file|path": did_you_mean("source"),
        "document|input|content": did_you_mean("text", "source"),
        "facts|mustcontain|mustinclude": did_you_mean("mustKeep"),
        "forbidden|mustnotkeep": did_you_mean("mustNotContain"),
        "summary|reference": did_you_mean("referenceSummary"),
        "lang|locale": did_you_mean("language"),
        "variables": did_you_mean("vars"),
    }

    name: Line | None = Field(None, description="The document's id; by default the file's name.")
    source: Annotated[tuple[str, ...], record.nested(_sources, Text | list[Text] | None)] = Field(
        (), description="The document's file, relative to this one. A list joins several."
    )
    extract: Switch | None = Field(None, description="Send only the text of HTML, EML, VTT or SRT.")
    text: AnyText | None = Field(None, description="The document itself, in place of a source.")
    # The facts come after the language, in which their numbers and dates are read.
    language: LanguageTag | None = Field(None, description="The language of the document.")
    summary_language: LanguageTag | None = Field(None, description="Where the summaries' differs.")
    must_keep: WantedFacts = Field(
        (), description="What every summary should say. A bare string is a literal phrase."
    )
    must_not_contain: ForbiddenFacts = Field(
        (), description="What no summary may mention, even to deny it."
    )
    key_facts: Annotated[tuple[ClaimFact, ...], record.nested(_key_facts, list[Text] | None)] = (
        Field((), description="Statements that feed the coverage metric and do not block.")
    )
    reference_summary: AnyText | None = Field(None, description="A good summary, for overlap.")
    vars: Variables | None = Field(None, description="The prompt's other variables.")
    description: Text | None = Field(None, description="A remark for readers of this file.")

    @classmethod
    def stands_for_facts(cls, key: str) -> bool:
        """Says whether a key is one that lists facts, or a known mistake for one."""
        hint = cls.hint(key)
        return bool(hint and set(hint.meant) & set(CHECK_KEYS))

    def labelled_key_facts(self) -> tuple[ClaimFact, ...]:
        """Returns the key facts, and relabels any whose words are a must-keep fact's label."""
        taken = {fact.label for fact in self.must_keep}
        return tuple(
            replace(fact, label=f"{fact.label} (key fact)") if fact.label in taken else fact
            for fact in self.key_facts
        )

    def check_facts(self, node: Node, place: RecordPlace, suite_has_facts: bool) -> None:
        """Reports too many facts, no facts at all, and labels that are used twice."""
        facts = (*self.must_keep, *self.must_not_contain, *self.labelled_key_facts())
        if len(facts) > limits.MAX_FACTS:
            place.report(f"has more than the limit of {limits.MAX_FACTS} facts", node.line)
        written = any((found := entry(node, key)) and found.value != [] for key in CHECK_KEYS)
        if not (written or suite_has_facts) and not self.misspells(node, *CHECK_KEYS):
            place.report(
                "has nothing to check; add mustKeep, mustNotContain or keyFacts", node.line
            )
        check_labels(facts, place)
