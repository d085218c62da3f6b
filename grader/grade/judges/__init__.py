"""Judges: models that read a summary and say what it states, invents and how well it reads."""

from typing import TYPE_CHECKING, Protocol

from grader.core.chat import is_local
from grader.core.verdicts import Coherence, Groundedness, Verdict

if TYPE_CHECKING:
    from grader.models.clients import Clients
    from grader.models.meter import Meter


class Judge(Protocol):
    """Reads summaries and gives verdicts. It is safe to call from many threads.

    A judge that cannot tell raises CallError, or StopError if every call would fail.
    """

    name: str
    prompt_version: str
    temperature: float | None
    warnings: list[str]

    @property
    def endpoint(self) -> str:
        """Says where the judge runs, for cache keys. It holds no secret."""

    def expect_language(self, language: str) -> None:
        """Lets the judge warn of a language that it cannot read, even if its answers are cached."""

    def check_claim(self, summary: str, claim: str) -> Verdict:
        """Says whether the summary states the claim."""

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        """Says whether the document supports all that the summary says."""

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        """Rates how well the summary reads as a whole."""


def open_judge(name: str, clients: "Clients", meter: "Meter") -> Judge:
    """Returns the judge with this model name. Nothing is loaded or sent until it is asked
    something.
    """
    if is_local(name):
        from grader.grade.judges.local import LocalJudge

        return LocalJudge(name, meter)

    from grader.grade.judges.api import ApiJudge

    return ApiJudge(name, clients)
