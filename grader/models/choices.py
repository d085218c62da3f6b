"""Several answers from one request, which pays for the document once."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from grader.core.chat import Chat, ChatRequest, Completion, Spent
from grader.core.errors import CallError
from grader.models.api_reply import read_completion, tokens_used
from grader.models.meter import Meter
from grader.models.retry import TransientError

MOST_CHOICES = 8  # the least that a large provider allows
_COPIES_TO_GIVE_UP = 3


def with_other_choices(
    first: Completion, data: Any, request: ChatRequest, seconds: float
) -> Completion:
    """Adds the reply's further answers, and to each what it would have cost by itself."""
    answers = [first]
    for choice in data["choices"][1 : request.choices]:
        with suppress(CallError, TransientError):  # it is asked for again alone, and fails aloud
            alone = {**data, "choices": [choice], "usage": None}
            if other := read_completion(alone, request, Meter()):
                answers.append(replace(first, text=other.text, finish=other.finish))
    read, written = tokens_used(data)
    length = sum(len(each.text) for each in answers) or 1
    first, *others = (
        replace(
            each, spent=Spent(read, round(written * len(each.text) / length), round(seconds, 3))
        )
        for each in answers
    )
    return replace(first, others=tuple(others))


class Choices:
    """Asks one model for several answers at once, unless its server only copies one."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._replies: Counter[str] = Counter()

    def complete(self, request: ChatRequest, wanted: int) -> Completion:
        """Gives an answer, with as many of the others that are wanted as came with it."""
        only_copies = self._replies["copies"] >= _COPIES_TO_GIVE_UP and not self._replies["varied"]
        count = 1 if only_copies else wanted
        answer = self._chat.complete(replace(request, choices=count))
        is_sampled = request.model.temperature != 0 or any(
            repair.name == "temperature" for repair in answer.repairs
        )
        if not (answer.others and is_sampled):
            return answer
        are_copies = all(each.text == answer.text for each in answer.others)
        self._replies["copies" if are_copies else "varied"] += 1
        return replace(answer, others=()) if are_copies else answer
