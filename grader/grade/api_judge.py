"""A chat model as judge. Nothing it says is believed until it is found in the summary."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from grader.core.errors import CallError, RequestRejectedError
from grader.core.facts import Coherence, Groundedness, Passage, Verdict
from grader.core.request import ModelSpec, Origin, Reply, chat_request, could_be_pinned
from grader.core.text import shorten
from grader.grade import questions
from grader.grade.grounding import FABRICATED_BELOW, grade_without_model, settle
from grader.grade.quotes import find_quote, find_statement, is_trivial
from grader.matching.vocabulary import words
from grader.models.client import Client

_SHOWN_CHARS = 120
_MAX_FALSE_STARTS = 1_000  # of broken objects in one text; each can cost a pass over it

_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class UnreadableAnswerError(CallError):
    """The judge answered, but not in the form that it was asked for."""


class JudgeAnswer(BaseModel):
    """The JSON object with which a judge answers."""

    model_config = ConfigDict(strict=True, str_strip_whitespace=True, defer_build=True)


class ClaimAnswer(JudgeAnswer):
    reasoning: _Text
    quote: _Text
    present: bool


class NumberedAnswer(ClaimAnswer):
    number: int


class ClaimsAnswer(JudgeAnswer):
    claims: list[NumberedAnswer]


class GroundednessAnswer(JudgeAnswer, extra="forbid"):  # another key might hold the real list
    reasoning: _Text
    score: float = Field(ge=0, le=1)
    hallucinated_claims: list[str]


class CoherenceAnswer(JudgeAnswer):
    reasoning: _Text
    score: float = Field(ge=1, le=5)


AnyAnswer = TypeVar("AnyAnswer", bound=JudgeAnswer)


def read_answer(completion: Reply, shape: type[AnyAnswer], judged: Iterable[str]) -> AnyAnswer:
    """Returns the reply's last JSON object that has any of the shape's keys, unless it is an echo.

    Earlier objects are drafts, and one that stands in a judged text is that text's verdict on
    itself, not the judge's.
    """
    if completion.finish == "refusal":
        raise CallError(f"the judge refused to answer: {_shown(completion.text)}")
    if completion.finish == "length":
        raise UnreadableAnswerError("the judge's answer was cut off by its token limit")
    found = [
        answer
        for answer in _objects(completion.text)
        if answer is None or answer.keys() & shape.model_fields.keys()
    ]
    if not found:
        raise _unreadable(f"it is not the JSON that was asked for: {_shown(completion.text)}")
    forged = [echo for text in judged for echo in _objects(text) if echo is not None]
    own = [answer for answer in found if answer not in forged]
    if not own:
        raise _unreadable("it only repeats JSON from the judged text")
    if own[-1] is None:
        raise _unreadable(f"its JSON is broken: {_shown(completion.text)}")
    try:
        return shape.model_validate(own[-1])
    except ValidationError as error:
        [first, *_] = error.errors()
        raise _unreadable(f"{_shown(first['loc'][0])}: {first['msg'].lower()}") from None


def _objects(text: str) -> Iterator[dict[str, object] | None]:
    """Yields the outermost JSON objects in a text, with None for each that starts and
    then breaks.
    """
    # Not strict: models put real line breaks inside strings.
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    opening = re.compile(r'\{\s*"')
    position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := opening.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            value, position = None, start.end()
            false_starts += 1
        yield value


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ValueError("a key is given twice")
    return values


def _unreadable(cause: str) -> CallError:
    return UnreadableAnswerError(f"the judge's answer could not be read: {cause}")


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), _SHOWN_CHARS)


_NO_ENTRY = (
    r"(none|n a|na|nil|null|nothing|no)( (\w+ )?(claims?|statements?|hallucinations?|"
    r"fabrications?))?( (were |was )?(found|detected|identified))?|"
)


class ApiJudge:
    """A judge that asks a chat model, and checks its quotes."""

    prompt_version = questions.VERSION
    claims_at_once = 8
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
        for correction in ("", questions.QUOTE_AGAIN):
            answer, snapshot = self._ask(questions.CLAIM, ClaimAnswer, texts, correction)
            if (verdict := _verified(answer, summary, claim, snapshot)) is not None:
                return verdict
        is_absent = words(answer.quote) and not find_quote(summary, answer.quote)
        fault = "is not in the summary" if is_absent else "is empty or trivial"
        reason = f"the judge said yes twice, but its quote {fault}"
        return Verdict(False, reason, snapshot=snapshot)

    def check_claims(self, summary: str, claims: Sequence[str]) -> list[Verdict | None]:
        numbered = (f"{number}. {claim}" for number, claim in enumerate(claims, 1))
        texts = {"summary": summary, "claims": "\n".join(numbered)}
        try:
            answer, snapshot = self._ask(questions.CLAIMS, ClaimsAnswer, texts)
        except UnreadableAnswerError:
            return [None] * len(claims)

        def verdict(number: int, claim: str) -> Verdict | None:
            own = [entry for entry in answer.claims if entry.number == number]
            return _verified(own[0], summary, claim, snapshot) if len(own) == 1 else None

        return [verdict(number, claim) for number, claim in enumerate(claims, 1)]

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        if grade := grade_without_model(document, summary):
            return grade
        texts = {"document": document, "summary": summary}
        for correction in ("", questions.LIST_AGAIN):
            answer, snapshot = self._ask(
                questions.GROUNDEDNESS, GroundednessAnswer, texts, correction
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
        answer, snapshot = self._ask(questions.COHERENCE, CoherenceAnswer, texts)
        return Coherence(answer.reasoning, (answer.score - 1) / 4, snapshot)

    def _ask(
        self,
        question: questions.Question,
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


def _verified(answer: ClaimAnswer, summary: str, claim: str, snapshot: str) -> Verdict | None:
    """Gives the answer as a verdict, unless it says yes with a quote that shows nothing."""
    span = find_quote(summary, answer.quote)
    evidence = summary[slice(*span)] if span else ""
    if answer.present and (not span or is_trivial(evidence, summary, claim)):
        return None
    reason = answer.reasoning or ("stated" if answer.present else "not stated")
    return Verdict(answer.present, reason, evidence, span, snapshot)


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
