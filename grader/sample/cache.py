"""Keeps each answer in a file, so that a killed run resumes and parallel runs cannot clash."""

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from grader.core.notes import CacheCommitted, CacheUnwritable, Note
from grader.inputs.revisions.git import Git

_LAYOUT = "v1"


class CacheEntry(NamedTuple):
    value: Any  # as JSON holds it
    snapshot: str  # the model that answered
    run: float  # when the run that paid for it began


class Cache:
    """Trouble with the folder costs money, not results: it goes to `warn` and the run goes on."""

    def __init__(self, folder: Path, warn: Callable[[Note], None]) -> None:
        self._folder = folder
        self._warn = warn

    def read(self, key: str) -> CacheEntry | None:
        """Returns None for an entry that is missing or damaged."""
        try:
            with open(self._path(key), "rb") as file:
                checksum, _, body = file.read().partition(b"\n")
            return CacheEntry(*json.loads(body)) if checksum == _checksum(key, body) else None
        except (OSError, ValueError, TypeError):
            return None

    def write(
        self, key: str, entry: CacheEntry, usable: Callable[[CacheEntry], bool]
    ) -> CacheEntry:
        """Returns the entry that stands. The first usable one wins, so that all runs agree."""
        path, body = self._path(key), json.dumps(entry).encode()
        draft = f"{path}.{os.getpid()}-{threading.get_ident()}.tmp"
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(draft, "wb") as file:
                file.write(_checksum(key, body) + b"\n" + body)
            try:
                os.link(draft, path)
            except OSError:  # the entry exists, or the file system has no hard links
                if (first := self.read(key)) and usable(first):
                    return first
                os.replace(draft, path)
        except OSError as error:
            self._warn(CacheUnwritable(str(self._folder), error.strerror))
        finally:
            with contextlib.suppress(OSError):
                os.unlink(draft)
        return entry

    def remove(self, key: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._path(key))

    def _path(self, key: str) -> str:
        return os.path.join(self._folder, _LAYOUT, key[:2], key[2:])


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def open_cache(folder: Path | None, git: Git | None, warn: Callable[[Note], None]) -> Cache | None:
    """Opens the cache, unless a commit could have put results into it."""
    folder = Path(os.path.abspath(folder or default_folder()))
    if git and _reaches_tracked_files(folder, git):
        warn(CacheCommitted(folder.name))
        return None
    return Cache(folder, warn)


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
