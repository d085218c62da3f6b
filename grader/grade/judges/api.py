"""A chat model as judge. Nothing it says is believed until it is found in the summary."""

import re
from collections.abc import Mapping

from grader.core.errors import CallError, RequestRejectedError
from grader.core.model_names import could_be_pinned
from grader.core.request import ModelSpec, Origin, chat_request
from grader.core.verdicts import Coherence, Groundedness, Passage, Verdict
from grader.grade.judges import prompts
from grader.grade.judges.answers import (
    AnyAnswer,
    ClaimAnswer,
    CoherenceAnswer,
    GroundednessAnswer,
    read_answer,
)
from grader.grade.judges.grounding import FABRICATED_BELOW, grade_without_model, settle
from grader.grade.judges.quotes import find_quote, find_statement, is_trivial
from grader.matching.vocabulary import words
from grader.models.client import Client

_NO_ENTRY = (
    r"(none|n a|na|nil|null|nothing|no)( (\w+ )?(claims?|statements?|hallucinations?|"
    r"fabrications?))?( (were |was )?(found|detected|identified))?|"
)


class ApiJudge:
    """A judge that asks a chat model, and checks its quotes."""

    prompt_version = prompts.VERSION
    temperature: float | None = 0  # None once the model has refused it

    def __init__(self, name: str, client: Client) -> None:
        self.name = name
        self.warnings = [_floating_alias(name)] if could_be_pinned(name) else []
        self._client = client

    @property
    def origin(self) -> Origin:
        return self._client.origin(self.name, "judge")

    def expect_language(self, language: str) -> None:
        """Does nothing, as a chat model reads any language."""

    def check_claim(self, summary: str, claim: str) -> Verdict:
        if not summary.strip():
            return Verdict(False, "the summary is empty")
        texts = {"summary": summary, "claim": claim}
        for correction in ("", prompts.QUOTE_AGAIN):
            answer, snapshot = self._ask(prompts.CLAIM, ClaimAnswer, texts, correction)
            present, quote = answer.present, answer.quote
            span = find_quote(summary, quote)
            evidence = summary[slice(*span)] if span else ""
            if not present or (span and not is_trivial(evidence, summary, claim)):
                reason = answer.reasoning or ("stated" if present else "not stated")
                return Verdict(present, reason, evidence, span, snapshot)
        fault = "is not in the summary" if words(quote) and not span else "is empty or trivial"
        reason = f"the judge said yes twice, but its quote {fault}"
        return Verdict(False, reason, snapshot=snapshot)

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        if grade := grade_without_model(document, summary):
            return grade
        texts = {"document": document, "summary": summary}
        for correction in ("", prompts.LIST_AGAIN):
            answer, snapshot = self._ask(
                prompts.GROUNDEDNESS, GroundednessAnswer, texts, correction
            )
            placed, unplaced = _listed_claims(answer, summary)
            if placed or (not unplaced and answer.score >= FABRICATED_BELOW):
                break
        if unplaced and not placed:
            raise CallError(
                "the judge's fabricated claims are not in the summary, though it was asked "
                f"twice: {unplaced[0][:120]!r}"
            )
        return settle(
            document,
            summary,
            language,
            reasoning=answer.reasoning,
            score=answer.score,
            fabricated=placed,
            snapshot=snapshot,
        )

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        if not summary.strip():
            return Coherence("The summary is empty.", 0.0)
        texts = {"document": document, "summary": summary}
        answer, snapshot = self._ask(prompts.COHERENCE, CoherenceAnswer, texts)
        return Coherence(answer.reasoning, (answer.score - 1) / 4, snapshot)

    def _ask(
        self,
        question: prompts.Question,
        shape: type[AnyAnswer],
        texts: Mapping[str, str],
        correction: str = "",
    ) -> tuple[AnyAnswer, str]:
        """Gives the answer, and the snapshot of the model that gave it."""
        model = ModelSpec(self.name, temperature=0)
        options = {"response_format": question.response_format}
        request = chat_request(model, question.messages(texts, correction), options, "judge")
        try:
            [reply] = self._client.complete(request)
        except RequestRejectedError as error:
            size = sum(map(len, texts.values()))
            raise RequestRejectedError(
                f"the judge {self.name} did not take the {' and '.join(texts)} "
                f"({size:,} characters, which are never shortened): {error}"
            ) from error
        if any(repair.name == "temperature" for repair in reply.repairs):
            self.temperature = None
        return read_answer(reply, shape, texts.values()), reply.snapshot


def _listed_claims(answer: GroundednessAnswer, summary: str) -> tuple[list[Passage], list[str]]:
    """Returns the listed claims that the summary makes, and those that it does not."""
    placed, unplaced = [], []
    for entry in answer.hallucinated_claims:
        if re.fullmatch(_NO_ENTRY, " ".join(words(entry))):
            continue
        if span := find_statement(summary, entry):
            placed.append(Passage(summary[slice(*span)], span, "not supported by the document"))
        else:
            unplaced.append(entry)
    return placed, unplaced


def _floating_alias(name: str) -> str:
    return (
        f"The judge {name} looks like a floating alias: the model behind it can change, and its "
        "verdicts with it. Pin a dated snapshot, if its provider has one."
    )
