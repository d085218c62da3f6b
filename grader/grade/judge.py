"""Judges: models that read a summary and say what it states, invents and how well it reads."""

from typing import Protocol

from grader import addons
from grader.core.facts import Coherence, Groundedness, Verdict
from grader.core.request import Origin, is_local
from grader.models.client import Client


class Judge(Protocol):
    """Reads summaries and gives verdicts. It is safe to call from many threads.

    A judge that cannot tell raises CallError, or StopError if every call would fail.
    """

    name: str
    prompt_version: str
    temperature: float | None
    warnings: list[str]

    @property
    def origin(self) -> Origin:
        """Names the judge for the cache and for its price."""

    def expect_language(self, language: str) -> None:
        """Lets the judge warn of a language that it cannot read, even if its answers are cached."""

    def check_claim(self, summary: str, claim: str) -> Verdict:
        """Says whether the summary states the claim."""

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        """Says whether the document supports all that the summary says."""

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        """Rates how well the summary reads as a whole."""


def open_judge(name: str, client: Client) -> Judge:
    """Gives the judge with this model name. Nothing is loaded or sent until it is asked."""
    if is_local(name):
        judge: Judge = addons.local_judge().LocalJudge(name, client.meter)
        return judge
    from grader.grade.api_judge import ApiJudge

    return ApiJudge(name, client)
