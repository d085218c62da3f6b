"""Holds what the models of one run report to: its budget, its token counts and its notes."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.core.notes import Note
from grader.core.options import Price
from grader.models.budget import RunBudget


class TokenCounts:
    """Counts tokens by the name of the model, from any thread."""

    def __init__(self) -> None:
        self.input: Counter[str] = Counter()
        self.output: Counter[str] = Counter()
        self._lock = threading.Lock()

    def add(self, model: str, read: int, written: int) -> None:
        with self._lock:
            self.input[model] += read
            self.output[model] += written

    def cost(self, prices: Mapping[str, Price]) -> float | None:
        """Returns None unless every model in use has a price, as a partial sum would mislead."""
        is_counted = all(self.input.values())  # a server may report no tokens
        if not (prices and is_counted and set(self.input) <= set(prices)):
            return None
        return sum(
            (tokens * prices[model].input + self.output[model] * prices[model].output) / 1e6
            for model, tokens in self.input.items()
        )


class Notebook:
    """Collects notes from any thread, and keeps each once."""

    def __init__(self) -> None:
        self._notes: list[Note] = []
        self._lock = threading.Lock()

    def add(self, note: Note) -> None:
        with self._lock:
            if note not in self._notes:
                self._notes.append(note)

    def take(self) -> list[Note]:
        """Returns the notes so far, and forgets them."""
        with self._lock:
            notes, self._notes = self._notes, []
        return notes


@dataclass(frozen=True)
class Meter:
    budget: RunBudget = field(default_factory=RunBudget)
    tokens: TokenCounts = field(default_factory=TokenCounts)
    notes: Notebook = field(default_factory=Notebook)
