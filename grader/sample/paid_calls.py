"""Takes the calls of recorded programs through the cache."""

from collections.abc import Callable
from typing import Any

from grader.core.errors import StopError
from grader.models.summarisers import ModelName
from grader.sample.answers import Answers
from grader.sample.cache import Cache
from grader.sample.slots import RequestSlots

_RECORDER = ModelName("recorder", "")


class PaidCalls:
    """They have slots of their own, as each program holds one while it waits for its calls."""

    def __init__(self, cache: Cache | None, concurrency: int) -> None:
        self._slots = RequestSlots(concurrency)
        self._answers = Answers(cache, self._slots)

    @property
    def cached_calls(self) -> int:
        return self._answers.cached_calls

    def pay(self, receipt: str | None, ask: Callable[[], object]) -> tuple[Any, float]:
        try:
            if receipt is None:
                with self._slots.take():
                    return ask(), 0.0
            entry = self._answers.get(_RECORDER, receipt, lambda: (ask(), ""))
        except StopError as error:
            # Whichever program ends first must report the true cause, such as a missing key.
            raise self._slots.stopped or error from None
        return entry.value, entry.run

    def renew(self, receipt: str) -> None:
        self._answers.renew(_RECORDER, receipt)
