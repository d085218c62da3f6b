"""The result of `mustkeep rank`. Its JSON form is public: fields may be added, never removed."""

from pydantic import Field

from grader.core.results import Estimate, Outcome, Usage
from grader.core.stored import Stored


class LostFact(Stored):
    document: str
    label: str


class Standing(Stored):
    """How one prompt did with one model."""

    prompt: str = ""
    model: str = ""
    verdict: Outcome = "skipped"
    lost: list[LostFact] = []
    cost_per_1000: float | None = None  # None where the price or the tokens are not known
    seconds: float | None = None  # the median time of a request
    kept: float | None = None  # the share of checks that the first samples pass
    samples: int = Field(default=0, exclude=True)  # the number of those checks
    untried_documents: int = 0  # that were not paid for, as it had failed already
    smallest_seen_rate: float | None = None  # a fall from "always" to this is usually caught
    notes: list[str] = []


class Ranking(Stored):
    version: int = 1
    best: int | None = None  # the position of the cheapest candidate that is no worse than today's
    candidates: list[Standing] = []
    today: Standing | None = None
    usage: Usage = Usage()
    estimate: Estimate | None = None  # only in a dry run
    warnings: list[str] = []

    @property
    def exit_code(self) -> int:
        verdicts = {candidate.verdict for candidate in self.candidates}
        return 0 if self.estimate or "pass" in verdicts else 2 if "error" in verdicts else 1
