"""Every paid call goes through here: asked once a run, and not at all if it is cached."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import Future
from typing import Any

from grader.core.errors import StopError
from grader.core.hashing import digest
from grader.core.notes import SnapshotReplaced
from grader.models.summarisers import ModelName
from grader.sample.cache import Cache, Entry

Ask = Callable[[], tuple[Any, str]]  # gives a value that JSON can hold, and the model's snapshot


class Answers:
    """Thread-safe. After a StopError nothing more is asked, but the cache still answers."""

    def __init__(self, cache: Cache | None, concurrency: int) -> None:
        self.cached_calls = 0
        self.stopped: StopError | None = None
        self._cache = cache
        self._slots = threading.Semaphore(concurrency)
        self._lock = threading.Lock()
        self._run = time.time()
        self._known: dict[str, Entry | Future[Entry]] = {}
        self._last_seen: dict[ModelName, dict[str, float]] = defaultdict(dict)  # run, by snapshot
        self._outdated: dict[ModelName, set[str]] = defaultdict(set)
        self._from_cache: dict[str, tuple[ModelName, str]] = {}

    def get(self, source: ModelName, question: object, ask: Ask) -> Entry:
        """The answer to a question, which must hold all that changes the answer."""
        key = digest(source, question)
        with self._lock:
            known = self._known.get(key)
            if known is None:
                self._known[key] = promise = Future[Entry]()
        if known is not None:
            return known if isinstance(known, Entry) else known.result()
        try:
            entry = self._fetch(source, key, ask)
        except BaseException as error:
            del self._known[key]
            promise.set_exception(error)
            raise
        self._known[key] = entry
        promise.set_result(entry)
        return entry

    def peek(self, source: ModelName, question: object) -> Entry | None:
        """The cached answer, without asking."""
        return self._cache.read(digest(source, question)) if self._cache else None

    def snapshots(self, source: ModelName) -> list[str]:
        return sorted(self._last_seen[source])

    def forget_outdated(self) -> list[SnapshotReplaced]:
        """Drops cached answers from snapshots that have been replaced, and says which.

        Snapshots that answered in one run count as one model: some providers spread their load.
        """
        notes = []
        for source, seen in self._last_seen.items():
            newest = max(seen.values(), default=0)
            if outdated := sorted(snapshot for snapshot, run in seen.items() if run < newest):
                self._outdated[source].update(outdated)
                for snapshot in outdated:
                    del seen[snapshot]
                notes.append(SnapshotReplaced(source.name, outdated, sorted(seen)))
        for key, (source, snapshot) in list(self._from_cache.items()):
            if snapshot in self._outdated[source]:
                del self._known[key], self._from_cache[key]
                self.cached_calls -= 1
        return notes

    def resume(self, after: Collection[StopError]) -> None:
        """Asks again, if one of these errors stopped the run. The caller has removed the cause."""
        if self.stopped in after:
            self.stopped = None

    def _fetch(self, source: ModelName, key: str, ask: Ask) -> Entry:
        def usable(entry: Entry) -> bool:
            return entry.snapshot not in self._outdated[source]

        entry = self._cache.read(key) if self._cache else None
        if entry and usable(entry):
            with self._lock:
                self.cached_calls += 1
                self._from_cache[key] = (source, entry.snapshot)
        else:
            entry = fresh = Entry(*self._ask(ask), self._run)
            if self._cache:
                entry = self._cache.write(
                    key, fresh, lambda first: usable(first) and first.snapshot == fresh.snapshot
                )._replace(run=self._run)
        if entry.snapshot:
            with self._lock:
                seen = self._last_seen[source]
                # This run is the newest, whatever the clock of the machine that cached an entry.
                run = entry.run if entry.run <= self._run else self._run - 1e-3
                seen[entry.snapshot] = max(run, seen.get(entry.snapshot, 0))
        return entry

    def _ask(self, ask: Ask) -> tuple[Any, str]:
        with self._slots:
            if self.stopped:
                raise StopError(str(self.stopped))
            try:
                return ask()
            except StopError as error:
                self.stopped = self.stopped or error
                raise
