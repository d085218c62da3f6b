"""Reads a judge's reply. Whatever is not plainly an answer is an error, never a verdict."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from grader.core.errors import CallError
from grader.core.escaping import shorten
from grader.core.request import Reply

_SHOWN_CHARS = 120
_MAX_FALSE_STARTS = 1_000  # of broken objects in one text; each can cost a pass over it

_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class JudgeAnswer(BaseModel):
    """The JSON object with which a judge answers."""

    model_config = ConfigDict(strict=True, str_strip_whitespace=True, defer_build=True)

    reasoning: _Text


class ClaimAnswer(JudgeAnswer):
    quote: _Text
    present: bool


class GroundednessAnswer(JudgeAnswer, extra="forbid"):  # another key might hold the real list
    score: float = Field(ge=0, le=1)
    hallucinated_claims: list[str]


class CoherenceAnswer(JudgeAnswer):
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
        raise CallError("the judge's answer was cut off by its token limit")
    found = [
        answer
        for answer in _objects(_after_thinking(completion.text))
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


def _after_thinking(reply: str) -> str:
    """Returns what follows a reasoning model's opening <think> block; nothing if that
    never closes.
    """
    opening = re.match(r"\s*<(think|thinking|reasoning)>", reply)
    return reply.partition(f"</{opening[1]}>")[2] if opening else reply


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
    return CallError(f"the judge's answer could not be read: {cause}")


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), _SHOWN_CHARS)
