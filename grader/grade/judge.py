"""Judges: models that read a summary and say what it states, invents and how well it reads."""

from collections.abc import Sequence
from itertools import pairwise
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
    claims_at_once: int
    temperature: float | None
    warnings: list[str]

    @property
    def origin(self) -> Origin:
        """Names the judge for the cache and for its price."""

    def expect_language(self, language: str) -> None:
        """Lets the judge warn of a language that it cannot read, even if its answers are cached."""

    def check_claim(self, summary: str, claim: str) -> Verdict:
        """Says whether the summary states the claim."""

    def check_claims(self, summary: str, claims: Sequence[str]) -> list[Verdict | None]:
        """Answers up to `claims_at_once` claims together. None is for one to be asked alone."""

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        """Says whether the document supports all that the summary says."""

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        """Rates how well the summary reads as a whole."""


def batches(claims: Sequence[str], judge: Judge) -> list[tuple[str, ...]]:
    """Deals one summary's claims into as few requests as the judge allows, of like sizes."""
    count = -(-len(claims) // judge.claims_at_once)
    edges = [len(claims) * part // max(1, count) for part in range(count + 1)]
    return [tuple(claims[start:end]) for start, end in pairwise(edges)]


def open_judge(name: str, client: Client) -> Judge:
    """Gives the judge with this model name. Nothing is loaded or sent until it is asked."""
    if is_local(name):
        judge: Judge = addons.local_judge().LocalJudge(name, client.meter)
        return judge
    from grader.grade.api_judge import ApiJudge

    return ApiJudge(name, client)
