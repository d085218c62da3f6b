"""A document and the rows on which each of its summaries is graded."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from grader.core.facts import Fact, Fixture
from grader.core.options import Metrics
from grader.core.results import Row, RowRole
from grader.core.stored import stored_digest
from grader.core.verdicts import USUAL_GROUNDEDNESS

GROUNDED = "grounded"


@dataclass(frozen=True)
class Check:
    """One row. Two checks are equal if they test the same thing under the same label."""

    fact: Fact | None  # None for the groundedness of the whole summary
    role: RowRole
    language: str = "en"
    threshold: float = USUAL_GROUNDEDNESS
    change: Literal["added", "removed"] | None = field(default=None, compare=False)

    @property
    def label(self) -> str:
        return self.fact.label if self.fact else GROUNDED

    @property
    def needs_judge(self) -> bool:
        return self.fact is None or self.fact.kind == "claim"

    def sought(self) -> str:
        if self.fact is None:
            return f"a score above {self.threshold:g}"
        return self.fact.sought() + (f" at {self.fact.at}" if self.fact.at else "")

    def row(self, document_hash: str) -> Row:
        fact = self.fact
        kind = fact.kind if fact else "grounded"
        tested = (kind, self.sought(), self.role == "forbidden", fact and fact.negation)
        return Row(
            label=self.label,
            kind=kind,
            role=self.role,
            sought=self.sought(),
            definition=stored_digest(document_hash, self.language, tested),
            min_rate=fact.min_rate if fact else None,
            change=self.change,
            suite_wide=bool(fact and fact.config_path),
        )


@dataclass(frozen=True, eq=False)
class Case:
    """A fixture with the checks on which each of its summaries is graded."""

    fixture: Fixture
    checks: tuple[Check, ...]
    removed: bool = False  # the base's document, kept for the facts that head no longer checks
    # For a prompt that needs a variable which only the other revision's fixture gives.
    spare_vars: Mapping[str, object] = field(default_factory=dict)

    def rows(self) -> list[Row]:
        parts = (
            part and ({"at": part.at} if part.at else {"tag": part.tag})
            for part in self.fixture.answer
        )
        document_hash = stored_digest(self.fixture.text, self.fixture.vars, *parts, length=64)
        return [check.row(document_hash) for check in self.checks]

    def with_text(self, text: str) -> "Case":
        return dataclasses.replace(self, fixture=dataclasses.replace(self.fixture, text=text))

    def only(self, positions: list[int]) -> "Case":
        return dataclasses.replace(
            self, checks=tuple(self.checks[position] for position in positions)
        )


def checks_of(fixture: Fixture) -> Iterator[Check]:
    roles: dict[RowRole, tuple[Fact, ...]] = {
        "must-keep": fixture.must_keep,
        "forbidden": fixture.must_not_contain,
        "key": fixture.key_facts,
    }
    for role, facts in roles.items():
        yield from (Check(fact, role, fixture.graded_language) for fact in facts)


def grounded_checks(fixture: Fixture, metrics: Metrics) -> Iterator[Check]:
    if target := metrics.targets.get("grounded"):
        threshold = USUAL_GROUNDEDNESS if target.low is None else target.low
        yield Check(None, "forbidden" if target.gates else "shown", fixture.language, threshold)
