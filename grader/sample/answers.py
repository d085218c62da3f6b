"""Every paid call goes through here: asked once a run, and not at all if it is cached."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from grader.core.hashing import digest
from grader.core.notes import SnapshotReplaced
from grader.core.redaction import redact
from grader.models.summarisers import ModelName
from grader.sample.cache import Cache, CacheEntry
from grader.sample.slots import RequestSlots
from grader.sample.snapshots import Snapshots

Ask = Callable[[], tuple[Any, str]]  # gives a value that JSON can hold, and the model's snapshot
IsLasting = Callable[[CacheEntry], bool]


class Answers:
    """Any thread may ask. The cache still answers after the run has been stopped."""

    def __init__(
        self, cache: Cache | None, slots: RequestSlots, secrets: Sequence[str] = ()
    ) -> None:
        self._secrets = secrets
        self.snapshots = Snapshots()
        self._cache = cache
        self._slots = slots
        self._lock = threading.Lock()
        self._run = time.time()
        self._known: dict[str, CacheEntry | Future[CacheEntry]] = {}
        self._from_cache: dict[str, tuple[ModelName, str]] = {}  # with the snapshot, by key
        self._doubted: set[str] = set()  # keys whose cached answers are to be asked for again

    @property
    def cached_calls(self) -> int:
        return len(self._from_cache)

    def get(
        self, source: ModelName, question: object, ask: Ask, is_lasting: IsLasting = bool
    ) -> CacheEntry:
        """Answers a question, which must hold all that could change the answer.

        An answer that is not lasting serves this run alone: the cache neither takes nor gives it.
        """
        key = digest(source, question)
        with self._lock:
            known = self._known.get(key)
            if known is None:
                self._known[key] = promise = Future[CacheEntry]()
        if known is not None:
            return known if isinstance(known, CacheEntry) else known.result()
        try:
            entry = self._fetch(source, key, ask, is_lasting)
        except BaseException as error:
            del self._known[key]
            promise.set_exception(error)
            raise
        self._known[key] = entry
        promise.set_result(entry)
        return entry

    def peek(self, source: ModelName, question: object) -> CacheEntry | None:
        """Returns the cached answer, and never asks."""
        return self._cache.read(digest(source, question)) if self._cache else None

    def forget_outdated(self) -> list[SnapshotReplaced]:
        """Drops the cached answers of snapshots that have been replaced, and says which."""
        notes = self.snapshots.retire_replaced()
        for key, answered_by in list(self._from_cache.items()):
            if self.snapshots.is_outdated(*answered_by):
                del self._known[key], self._from_cache[key]
        return notes

    def lacks(self, source: ModelName, question: object, is_lasting: IsLasting) -> bool:
        """Tells whether `get` would have to ask."""
        if (key := digest(source, question)) in self._known:
            return False
        entry = self._cache.read(key) if self._cache else None
        return not (entry and self._is_usable(source, key, entry, is_lasting))

    def put(
        self, source: ModelName, question: object, answer: tuple[Any, str], is_lasting: IsLasting
    ) -> None:
        """Keeps an answer that came along with another."""
        key = digest(source, question)
        entry = self._stored(source, key, CacheEntry(*answer, self._run), is_lasting)
        with self._lock:
            self._known.setdefault(key, entry)

    def renew(self, source: ModelName, question: object) -> None:
        """Has the next `get` ask again, and replace the cached answer."""
        self._doubted.add(key := digest(source, question))
        self._known.pop(key, None)
        self._from_cache.pop(key, None)

    def discard(self, source: ModelName, question: object) -> None:
        """Keeps an answer from later runs."""
        if self._cache:
            self._cache.remove(digest(source, question))

    def _is_usable(
        self, source: ModelName, key: str, entry: CacheEntry, is_lasting: IsLasting
    ) -> bool:
        is_stale = key in self._doubted or self.snapshots.is_outdated(source, entry.snapshot)
        shows_secret = redact(entry.snapshot, self._secrets) != entry.snapshot
        return not is_stale and is_lasting(entry) and not shows_secret

    def _stored(
        self, source: ModelName, key: str, fresh: CacheEntry, is_lasting: IsLasting
    ) -> CacheEntry:
        """Writes an answer. If a parallel run wrote one of that model first, that one stands."""

        def stands(first: CacheEntry) -> bool:
            return first.snapshot == fresh.snapshot and self._is_usable(
                source, key, first, is_lasting
            )

        if not (self._cache and is_lasting(fresh)):
            return fresh
        return self._cache.write(key, fresh, stands)._replace(run=self._run)

    def _fetch(self, source: ModelName, key: str, ask: Ask, is_lasting: IsLasting) -> CacheEntry:
        entry = self._cache.read(key) if self._cache else None
        if entry and self._is_usable(source, key, entry, is_lasting):
            self._from_cache[key] = (source, entry.snapshot)
        else:
            with self._slots.take():
                fresh = CacheEntry(*ask(), self._run)
            entry = self._stored(source, key, fresh, is_lasting)
        if entry.snapshot:
            # This run is the newest, whatever the clock of the machine that cached an entry.
            run = entry.run if entry.run <= self._run else self._run - 1e-3
            self.snapshots.add(source, entry.snapshot, run)
        return entry
