"""The results of grading one summary."""

from dataclasses import dataclass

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
