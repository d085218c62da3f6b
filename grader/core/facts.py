"""Facts and fixtures, whatever file they came from, and the verdicts on them."""

import calendar
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import ClassVar, Literal

FactKind = Literal["regex", "number", "date", "claim"]
MOST_FACTS, MOST_CLAIMS = 10, 6  # that are chosen for a document


@dataclass(frozen=True)
class Period:
    """A date at some precision: a year, with at most one of half, quarter, or month (and day).

    The year 0 stands for none.
    """

    year: int
    month: int | None = None
    day: int | None = None
    quarter: int | None = None
    half: int | None = None
    time: str | None = None  # of the day, as "14:30"

    def __str__(self) -> str:
        if self.time:
            return f"{Period(self.year, self.month, self.day)} {self.time}"
        if not self.year and self.month:
            return calendar.month_name[self.month] + (f" {self.day}" if self.day else "")
        if not self.year:
            return f"Q{self.quarter}" if self.quarter else f"H{self.half}"
        if self.month:
            return f"{self.year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")
        if self.quarter:
            return f"{self.year}-Q{self.quarter}"
        return f"{self.year}-H{self.half}" if self.half else str(self.year)


@dataclass(frozen=True, kw_only=True)
class _Fact:
    label: str
    negation: bool = True  # whether a negated mention loses the fact
    min_rate: float | None = None
    at: str | None = None  # a JSONPath to the only part of a summary in which it is sought
    beside: tuple[str, ...] = ()  # words for a value's subject, to which no other may be given
    learnt: bool = False  # chosen from summaries, and not written by a person
    line: int | None = field(default=None, compare=False)
    config_path: str = field(default="", compare=False)  # where it is declared for a whole suite

    def place(self) -> str:
        """Says where in a summary it is sought, if not anywhere."""
        at = f" at {self.at}" if self.at else ""
        return at + (f" beside {' or '.join(self.beside)}" if self.beside else "")


@dataclass(frozen=True, kw_only=True)
class RegexFact(_Fact):
    kind: ClassVar[FactKind] = "regex"
    pattern: str
    literal: bool = False  # a phrase, written as a bare string

    def sought(self) -> str:
        return f'"{self.pattern}"' if self.literal else f"/{self.pattern}/"


@dataclass(frozen=True, kw_only=True)
class NumberFact(_Fact):
    kind: ClassVar[FactKind] = "number"
    value: Decimal
    tolerance: Decimal = Decimal(0)  # absolute; a relative one is multiplied out on reading
    unit: str | None = None

    def sought(self) -> str:
        margin = f"± {self.tolerance.normalize():,f}" if self.tolerance else None
        return " ".join(filter(None, [f"{self.value.normalize():,f}", margin, self.unit]))


@dataclass(frozen=True, kw_only=True)
class DateFact(_Fact):
    kind: ClassVar[FactKind] = "date"
    value: Period

    def sought(self) -> str:
        return str(self.value)


@dataclass(frozen=True, kw_only=True)
class ClaimFact(_Fact):
    kind: ClassVar[FactKind] = "claim"
    text: str

    def sought(self) -> str:
        return self.text


MatchedFact = RegexFact | NumberFact | DateFact
Fact = MatchedFact | ClaimFact


SHAPES = {
    "json": "JSON that is {}",
    "fields": "the fields {}",
    "language": "an answer in {}",
    "complete": "an answer that ends before the token limit",
    "summary": "neither a refusal nor a copy of the document",
    "no reasoning": "no reasoning in the answer's text",
    "no prompt text": "no sentence or example of the prompt that the document lacks",
}


@dataclass(frozen=True)
class Shape:
    """A way in which base's answers are written, apart from what they say."""

    label: str  # one of SHAPES
    expected: tuple[str, ...] = ()

    def sought(self) -> str:
        return SHAPES[self.label].format(", ".join(self.expected))


@dataclass(frozen=True)
class AnswerPart:
    """The part of a reply that its readers see: the content of a tag, or what a path selects."""

    tag: str | None = None
    at: str | None = None

    def __str__(self) -> str:
        return self.at or f"<{self.tag}>"


@dataclass(frozen=True, kw_only=True)
class Fixture:
    """One document and what its summaries must and must not say."""

    id: str
    text: str
    path: str = ""  # of the fixture file, from the repository's root
    source: str | None = None  # of the document, where it is a file of its own
    language: str = "en"
    vars: Mapping[str, object] = field(default_factory=dict)
    must_keep: tuple[Fact, ...] = ()
    must_not_contain: tuple[Fact, ...] = ()
    key_facts: tuple[ClaimFact, ...] = ()
    reference_summary: str | None = None
    summary_language: str | None = None  # where it differs from the document's
    # Base's part and then head's, where they differ. None is the whole reply.
    answer: tuple[AnswerPart | None, ...] = ()
    more_sources: tuple[str, ...] = ()  # whose texts follow that of `source`
    extract: bool | None = None  # whether markup was dropped; None where the fixture does not say
    warnings: tuple[str, ...] = ()  # of what its sources hold that is not in `text`
    learns: bool = False  # it is one of `documents`, so each run chooses further facts for it

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, *self.more_sources) if self.source else ()

    @property
    def graded_language(self) -> str:
        return self.summary_language or self.language


@dataclass(frozen=True)
class DocumentSet:
    """One entry of `documents`: a file, a folder or a glob, or a column of an export."""

    path: str
    column: str | None = None
    limit: int | None = None


@dataclass(frozen=True)
class SuiteWide:
    """What a suite lays down for every one of its documents."""

    must_keep: tuple[Fact, ...] = ()
    must_not_contain: tuple[Fact, ...] = ()
    summary_language: str | None = None
    answer: AnswerPart | None = None

    def applied_to(self, fixture: Fixture) -> Fixture:
        own = (*fixture.must_keep, *fixture.must_not_contain, *fixture.key_facts)
        taken = {fact.label for fact in own}

        def joined(facts: tuple[Fact, ...], added: tuple[Fact, ...]) -> tuple[Fact, ...]:
            return facts + tuple(
                replace(fact, label=f"{fact.label} (suite)") if fact.label in taken else fact
                for fact in added
                if fact not in facts
            )

        return replace(
            fixture,
            must_keep=joined(fixture.must_keep, self.must_keep),
            must_not_contain=joined(fixture.must_not_contain, self.must_not_contain),
            summary_language=fixture.summary_language or self.summary_language,
            answer=(self.answer,) if self.answer else (),
        )


USUAL_GROUNDEDNESS = 0.8  # the score above which a summary counts as grounded

Span = tuple[int, int]  # summary[start:end], in the summary as the model wrote it


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a summary states a fact. `kept` is None where that could not be judged."""

    kept: bool | None
    reason: str
    evidence: str = ""  # the words that keep the fact; where it is not kept, the near miss
    span: Span | None = None  # of the evidence
    snapshot: str = ""  # the judge that answered
    stopped: bool = False  # it was not judged because the run had stopped, which is told once

    def __bool__(self) -> bool:
        """Makes a verdict true only where the fact is kept, so that `assert check_fact(...)` can
        fail.
        """
        return self.kept is True


@dataclass(frozen=True, slots=True)
class Passage:
    """A place in a summary, and what is wrong with it."""

    text: str
    span: Span
    reason: str = ""
    value: str = ""  # of a number or date, the same however it is written


@dataclass(frozen=True)
class Groundedness:
    """How well a document supports a summary. The score is a grade, not a probability."""

    reasoning: str
    score: float
    hallucinated_claims: list[str]
    passages: list[Passage]  # where each hallucinated claim stands
    unsupported_values: list[Passage]  # numbers and dates that the document does not have
    snapshot: str = ""


@dataclass(frozen=True)
class Coherence:
    reasoning: str
    score: float  # a rating from 1 to 5, as 0 to 1
    snapshot: str = ""
