"""A chat model as judge. Nothing it says is believed until it is found in the summary."""

import re
from collections.abc import Mapping

from grader.core.errors import CallError, RequestRejectedError
from grader.core.model_names import could_be_pinned
from grader.core.request import ModelSpec, Origin, chat_request
from grader.core.verdicts import Coherence, Groundedness, Passage, Verdict
from grader.grade.judges import prompts
from grader.grade.judges.answers import JudgeAnswer, read_answer
from grader.grade.judges.grounding import FABRICATED_BELOW, grade_without_model, settle
from grader.grade.judges.quotes import find_quote, find_statement, is_trivial
from grader.matching.vocabulary import words
from grader.models.client import Client

_NO_ENTRY = (
    r"(none|n a|na|nil|null|nothing|no)( (\w+ )?(claims?|statements?|hallucinations?|"
    r"fabrications?))?( (were |was )?(found|detected|identified))?|"
)


class ApiJudge:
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
        for correction in ("", prompts.QUOTE_AGAIN):
            answer = self._ask(prompts.CLAIM, {"summary": summary, "claim": claim}, correction)
            present = answer.flag("present")
            reasoning, quote = answer.text("reasoning"), answer.text("quote")
            span = find_quote(summary, quote)
            evidence = summary[slice(*span)] if span else ""
            if not present or (span and not is_trivial(evidence, summary, claim)):
                reason = reasoning or ("stated" if present else "not stated")
                return Verdict(present, reason, evidence, span, answer.snapshot)
        fault = "is not in the summary" if words(quote) and not span else "is empty or trivial"
        reason = f"the judge said yes twice, but its quote {fault}"
        return Verdict(False, reason, snapshot=answer.snapshot)

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        if grade := grade_without_model(document, summary):
            return grade
        texts = {"document": document, "summary": summary}
        answer = self._ask(prompts.GROUNDEDNESS, texts)
        score, placed, unplaced = _read_grade(answer, summary)
        if not placed and (unplaced or score < FABRICATED_BELOW):
            answer = self._ask(prompts.GROUNDEDNESS, texts, prompts.LIST_AGAIN)
            score, placed, unplaced = _read_grade(answer, summary)
        if unplaced and not placed:
            raise CallError(
                "the judge's fabricated claims are not in the summary, though it was asked "
                f"twice: {unplaced[0][:120]!r}"
            )
        return settle(
            document,
            summary,
            language,
            reasoning=answer.text("reasoning"),
            score=score,
            fabricated=placed,
            snapshot=answer.snapshot,
        )

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        if not summary.strip():
            return Coherence("The summary is empty.", 0.0)
        answer = self._ask(prompts.COHERENCE, {"document": document, "summary": summary})
        rating = answer.number("score", 1, 5)
        return Coherence(answer.text("reasoning"), (rating - 1) / 4, answer.snapshot)

    def _ask(
        self, question: prompts.Question, texts: Mapping[str, str], correction: str = ""
    ) -> JudgeAnswer:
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
        return read_answer(reply, question.fields, texts.values())


def _read_grade(answer: JudgeAnswer, summary: str) -> tuple[float, list[Passage], list[str]]:
    """Returns the score, the listed claims that the summary makes, and those that it does not."""
    # An extra key might hold the real list.
    answer.allow_only(prompts.GROUNDEDNESS.fields)
    score = answer.number("score", 0, 1)
    placed, unplaced = [], []
    for entry in answer.texts("hallucinated_claims"):
        if re.fullmatch(_NO_ENTRY, " ".join(words(entry))):
            continue
        if span := find_statement(summary, entry.strip()):
            placed.append(Passage(summary[slice(*span)], span, "not supported by the document"))
        else:
            unplaced.append(entry)
    return score, placed, unplaced


def _floating_alias(name: str) -> str:
    return (
        f"The judge {name} looks like a floating alias: the model behind it can change, and its "
        "verdicts with it. Pin a dated snapshot, if its provider has one."
    )
