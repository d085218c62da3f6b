"""The cache: every paid answer is asked for once in a run, and kept for later runs.

Each answer is a file, so that a killed run resumes and parallel runs cannot clash. Trouble with
the folder costs money, not results: it becomes a warning, and the run goes on.
"""

import contextlib
import hashlib
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

from grader.core.request import Origin
from grader.core.stored import digest
from grader.models.meter import Meter
from grader.revisions.git import Git

_LAYOUT = "v2"  # raise it with any change to keys or entries, so that releases never share one

_MOST_DAYS = 30  # since an entry was last used
_MOST_BYTES = 100 << 20  # on disk, unless one run needs more
_BLOCK = 4096


class Answer(NamedTuple):
    """What a question got."""

    value: Any  # as JSON holds it
    snapshot: str = ""  # the model that answered
    is_lasting: bool = True  # otherwise it serves this run alone, as its server may be mended


class Entry(NamedTuple):
    """An answer as the cache holds it."""

    key: str
    value: Any
    snapshot: str
    paid_at: float  # when the run that paid for it began


class Cache:
    """The answers of this run and of earlier ones, for any thread, even after a stop."""

    def __init__(self, folder: Path | None, meter: Meter) -> None:
        """With no folder, answers are remembered for this run alone."""
        self._folder, self._meter = folder, meter
        self._lock = threading.Lock()
        self._started = time.time()
        self._known: dict[str, Future[Entry]] = {}
        self._hits: dict[str, tuple[Origin, str]] = {}  # by key, with the snapshot
        self._doubted: set[str] = set()  # keys whose stored answers are to be asked for again
        # When each snapshot last answered. Those of one run count as one model, since some
        # providers spread their load.
        self._snapshots: dict[Origin, dict[str, float]] = defaultdict(dict)
        self._outdated: set[tuple[Origin, str]] = set()
        self._has_grown = False

    @property
    def hits(self) -> int:
        return len(self._hits)

    def get(
        self, origin: Origin, question: object, ask: Callable[[], Answer], is_program: bool = False
    ) -> Entry:
        """Answers a question, which must hold all that could change the answer."""
        key, promise = digest(origin, question), Future[Entry]()
        if (first := self._known.setdefault(key, promise)) is not promise:
            return first.result()
        try:
            if entry := self._read(origin, key):
                self._hits[key] = origin, entry.snapshot
            else:
                with self._meter.slot(is_program):
                    answer = ask()
                entry = self._write(origin, key, answer)
        except BaseException as error:
            del self._known[key]
            promise.set_exception(error)
            raise
        if entry.snapshot:
            # This run is the newest, whatever the clock of the machine that stored an entry.
            paid_at = entry.paid_at if entry.paid_at <= self._started else self._started - 1e-3
            with self._lock:
                seen = self._snapshots[origin]
                seen[entry.snapshot] = max(paid_at, seen.get(entry.snapshot, 0))
        promise.set_result(entry)
        return entry

    def put(self, origin: Origin, question: object, answer: Answer) -> None:
        """Keeps an answer that came along with another."""
        key, promise = digest(origin, question), Future[Entry]()
        promise.set_result(self._write(origin, key, answer))
        self._known.setdefault(key, promise)

    def peek(self, origin: Origin, question: object) -> Entry | None:
        """Gives the stored answer, and never asks."""
        return self._read(origin, digest(origin, question))

    def has(self, origin: Origin, question: object) -> bool:
        return digest(origin, question) in self._known or self.peek(origin, question) is not None

    def renew(self, key: str) -> None:
        """Has the next `get` ask again, and replace the stored answer."""
        self._doubted.add(key)
        self._known.pop(key, None)
        self._hits.pop(key, None)

    def discard(self, key: str) -> None:
        """Keeps an answer from later runs."""
        with contextlib.suppress(OSError):
            if self._folder:
                _file(self._folder, key).unlink()

    def snapshots(self, origin: Origin) -> list[str]:
        return sorted(self._snapshots[origin])

    def forget_outdated(self) -> bool:
        """Drops the answers of each snapshot that a later run no longer got. Tells if any were."""
        for origin, seen in self._snapshots.items():
            newest = max(seen.values(), default=0)
            if outdated := sorted(snapshot for snapshot, at in seen.items() if at < newest):
                for snapshot in outdated:
                    self._outdated.add((origin, snapshot))
                    del seen[snapshot]
                self._meter.warn(
                    f"{origin.name} now answers as {', '.join(sorted(seen))}, so the cached "
                    f"answers of {', '.join(outdated)} were refreshed and not compared with it."
                )
        stale = [key for key, answered_by in self._hits.items() if answered_by in self._outdated]
        for key in stale:
            del self._known[key], self._hits[key]
        return bool(stale)

    def prune(self) -> None:
        """Deletes the entries that have lain unused too long, and then the oldest beyond a size."""
        if not (self._folder and self._has_grown):
            return
        entries = []
        for file in self._folder.glob("v[0-9]/??/" + "[0-9a-f]" * 16 + "*"):
            with contextlib.suppress(OSError):  # a parallel run has taken it
                status = file.stat()
                entries.append((status.st_mtime, max(status.st_size, _BLOCK), file))
        total = 0
        for used, size, file in sorted(entries, reverse=True):
            total += size
            unused_for = self._started - used
            if unused_for > _MOST_DAYS * 86_400 or (total > _MOST_BYTES and unused_for > 60):
                with contextlib.suppress(OSError):
                    file.unlink()

    def _read(self, origin: Origin, key: str) -> Entry | None:
        """Gives None for an entry that is missing, damaged, doubted or outdated."""
        if self._folder is None or key in self._doubted:
            return None
        file = _file(self._folder, key)
        try:
            checksum, _, body = file.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, body):
            return None
        with contextlib.suppress(OSError):
            os.utime(file)  # so that `prune` knows it to be in use
        entry = Entry(key, *json.loads(body))
        return None if (origin, entry.snapshot) in self._outdated else entry

    def _write(self, origin: Origin, key: str, answer: Answer) -> Entry:
        """Stores an answer. If a parallel run stored one of that model first, that one stands."""
        entry = Entry(key, answer.value, answer.snapshot, self._started)
        if self._folder is None or not answer.is_lasting:
            return entry
        file, body = _file(self._folder, key), json.dumps(entry[1:]).encode()
        self._has_grown = True
        draft = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}.tmp")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(key, body) + b"\n" + body)
            try:
                os.link(draft, file)
            except OSError:  # the entry exists, or the file system has no hard links
                if (first := self._read(origin, key)) and first.snapshot == entry.snapshot:
                    return first._replace(paid_at=self._started)
                draft.replace(file)
        except OSError as error:
            self._meter.warn(
                f"The cache folder {self._folder} cannot be written: {error.strerror}."
            )
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
        return entry


def _file(folder: Path, key: str) -> Path:
    return folder / f"{_LAYOUT}/{key[:2]}/{key[2:]}"


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def safe_folder(folder: Path | None, git: Git | None, meter: Meter) -> Path | None:
    """Gives the cache's folder, unless a commit could have put results into it."""
    folder = Path(os.path.abspath(folder or default_folder()))
    if git and _reaches_tracked_files(folder, git):
        meter.warn(
            f"The cache folder {folder.name} holds committed files, which could supply results, so "
            "it was not used. Remove them from git, or move cache-dir out of the repository."
        )
        return None
    return folder


def default_folder() -> Path:
    if folder := os.environ.get("MUSTKEEP_CACHE_DIR"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "mustkeep"


def _reaches_tracked_files(folder: Path, git: Git) -> bool:
    """Counts a committed symlink or a submodule on the way to the folder too."""
    entries = folder / _LAYOUT
    steps = [step.parent.resolve() / step.name for step in (entries, *entries.parents)]
    inside = [step for step in (entries.resolve(), *steps) if git.root in step.parents]
    if not inside:
        return False
    names = [step.relative_to(git.root).as_posix().casefold() for step in inside]
    tracked = {path.casefold() for path in git.fields("ls-files", "-z")}
    below = f"{names[0]}/" if inside[0] == entries.resolve() else None
    return any(path in names or (below and path.startswith(below)) for path in tracked)
