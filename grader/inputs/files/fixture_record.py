"""A fixture as a file holds it."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field, ValidationInfo

from grader.core import limits
from grader.core.facts import ClaimFact, Fact
from grader.inputs.files import values
from grader.inputs.files.fact_records import FactRecord, check_labels, claim, read_fact
from grader.inputs.files.nodes import Node
from grader.inputs.files.record import Record, RecordPlace, did_you_mean, entry
from grader.inputs.files.values import AnyText, LanguageTag, Line, Switch, Text, Variables

CHECK_KEYS = ("mustKeep", "mustNotContain", "keyFacts")


def _facts(node: Node, info: ValidationInfo) -> tuple[Fact, ...]:
    place = RecordPlace.of(info)
    place = replace(place, language=info.data.get("language") or place.language)
    return tuple(filter(None, [read_fact(item, place) for item in _fact_nodes(node)]))


def _forbidden(node: Node, info: ValidationInfo) -> tuple[Fact, ...]:
    for item in _fact_nodes(node):
        guard = entry(item, "negation")
        if guard and values.as_switch(guard):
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
    if not 0 < len(nodes := values.one_or_more(node)) <= limits.MAX_INCLUDES:
        raise ValueError(f"must name from 1 to {limits.MAX_INCLUDES} files")
    return tuple(map(values.text, nodes))


def _fact_nodes(node: Node) -> list[Node]:
    return values.items(node, limits.MAX_FACTS, "facts")


WantedFacts = Annotated[tuple[Fact, ...], values.nested(_facts, list[Text | FactRecord] | None)]
ForbiddenFacts = Annotated[
    tuple[Fact, ...], values.nested(_forbidden, list[Text | FactRecord] | None)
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
    source: Annotated[tuple[str, ...], values.nested(_sources, Text | list[Text] | None)] = Field(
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
    key_facts: Annotated[tuple[ClaimFact, ...], values.nested(_key_facts, list[Text] | None)] = (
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
