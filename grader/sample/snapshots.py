"""Tracks which snapshots answer under a model's name, so that old and new are never compared."""

import threading
from collections import defaultdict

from grader.core.notes import SnapshotReplaced
from grader.models.summarisers import ModelName


class Snapshots:
    """Snapshots that answered in one run count as one model: some providers spread their load."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_run: dict[ModelName, dict[str, float]] = defaultdict(dict)  # by snapshot
        self._outdated: set[tuple[ModelName, str]] = set()

    def add(self, model: ModelName, snapshot: str, run: float) -> None:
        with self._lock:
            seen = self._last_run[model]
            seen[snapshot] = max(run, seen.get(snapshot, 0))

    def of(self, model: ModelName) -> list[str]:
        return sorted(self._last_run[model])

    def is_outdated(self, model: ModelName, snapshot: str) -> bool:
        return (model, snapshot) in self._outdated

    def retire_replaced(self) -> list[SnapshotReplaced]:
        """Marks as outdated each snapshot that a later run no longer got, and says which."""
        notes = []
        for model, seen in self._last_run.items():
            newest = max(seen.values(), default=0)
            if outdated := sorted(snapshot for snapshot, run in seen.items() if run < newest):
                for snapshot in outdated:
                    self._outdated.add((model, snapshot))
                    del seen[snapshot]
                notes.append(SnapshotReplaced(model.name, outdated, sorted(seen)))
        return notes
