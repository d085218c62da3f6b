"""Counts what a run spends, and stops it at its budget."""

import threading
import time
from collections import Counter
from collections.abc import Mapping

from grader.core.errors import BudgetSpentError
from grader.core.notes import Remark
from grader.core.options import Price


class Meter:
    """Shared by every model of a run, and by its threads."""

    def __init__(self, max_requests: int | None = None, timeout: float | None = None) -> None:
        self.max_requests = max_requests
        self.calls = 0
        self.input_tokens: Counter[str] = Counter()  # by model name
        self.output_tokens: Counter[str] = Counter()
        self.notes: list[Remark] = []
        self._timeout = timeout
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def seconds_left(self) -> float | None:
        if self._timeout is None:
            return None
        return max(0.0, self._started + self._timeout - time.monotonic())

    def check_time(self) -> None:
        if self.seconds_left() == 0:
            raise BudgetSpentError(f"the time limit of {self._timeout:g} s ran out; raise timeout")

    def start_request(self) -> None:
        """Call before every request, retries included."""
        self.check_time()
        with self._lock:
            if self.max_requests is not None and self.calls >= self.max_requests:
                raise BudgetSpentError(
                    f"the limit of {self.max_requests} requests was reached; raise max-requests"
                )
            self.calls += 1

    def add_tokens(self, model: str, input_tokens: int, output_tokens: int) -> None:
        with self._lock:
            self.input_tokens[model] += input_tokens
            self.output_tokens[model] += output_tokens

    def note(self, text: Remark) -> None:
        """Something that the report should say once, such as a parameter that was dropped."""
        with self._lock:
            if text not in self.notes:
                self.notes.append(text)

    def cost(self, prices: Mapping[str, Price]) -> float | None:
        """None unless every model that was used has a price: a partial sum would mislead."""
        if not prices or not set(self.input_tokens) <= set(prices):
            return None
        return sum(
            (tokens * prices[model].input + self.output_tokens[model] * prices[model].output) / 1e6
            for model, tokens in self.input_tokens.items()
        )
