"""A history in a file or on a branch, and a run's use of it."""

import random
import time
from collections.abc import Sequence
from pathlib import Path

from grader.core.errors import InputError, MustkeepError
from grader.core.results import Report
from grader.history.records import Parsed, RunRecord, addition, parse, records_of
from grader.revisions.git import Git, GitError
from grader.revisions.pair import Revisions

FILE_NAME = "history.jsonl"


class HistoryFile:
    def __init__(self, path: Path) -> None:
        self.path = path / FILE_NAME if path.is_dir() else path

    def read(self) -> Parsed:
        return parse(self._content(), str(self.path))

    def append(self, records: Sequence[RunRecord]) -> None:
        if not (lines := addition(self._content(), str(self.path), records)):
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # One append, so that racing runs cannot mix or overwrite their lines. Unbuffered, it
            # would stop short on a full disk with no error.
            with self.path.open("ab") as file:
                file.write(lines)
        except OSError as error:
            raise InputError.at(str(self.path), f"cannot be written: {error.strerror}") from None

    def _content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError.at(str(self.path), f"cannot be read: {error.strerror}") from None


DEFAULT_BRANCH = "mustkeep-history"
_ATTEMPTS = 30


class HistoryBranch:
    """A history on a branch of `origin`. It takes a repository that it may fetch and commit in."""

    def __init__(self, git: Git, branch: str) -> None:
        self._git = git
        self._branch = branch
        self._ref = f"refs/heads/{branch}"

    def read(self) -> Parsed:
        return parse(read_branch(self._git, self._fetch(), self._branch), self._branch)

    def append(self, records: Sequence[RunRecord]) -> None:
        """Pushes the records. A job that loses a race starts again from the winner's commit."""
        git, tip = self._git, self._fetch() if records else None
        for attempt in range(1, _ATTEMPTS + 1):
            content = read_branch(git, tip, self._branch)
            if not (lines := addition(content, self._branch, records)):
                return
            commit = _commit(git, tip, content + lines, f"Record {records[0].commit[:12]}")
            try:
                git.run("push", "--quiet", "origin", f"{commit}:{self._ref}")
                return
            except GitError:
                time.sleep(random.uniform(0.1, min(2.0, 0.3 * attempt)))
                earlier, tip = tip, self._fetch()
                if tip == earlier or attempt == _ATTEMPTS:  # refused, not overtaken
                    raise

    def _fetch(self) -> str | None:
        if not self._git.text("ls-remote", "origin", self._ref):
            return None
        self._git.run("fetch", "--quiet", "--no-tags", "--depth=1", "origin", self._ref)
        return self._git.commit("FETCH_HEAD")


def read_branch(git: Git, tip: str | None, branch: str) -> bytes:
    if tip is None:
        return b""
    try:
        return git.run("cat-file", "blob", f"{tip}:{FILE_NAME}")
    except GitError:
        raise MustkeepError(f"branch {branch} is not a history: it has no {FILE_NAME}") from None


def _commit(git: Git, parent: str | None, content: bytes, message: str) -> str:
    blob = git.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
    git.run("read-tree", parent or "--empty")
    git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{FILE_NAME}")
    parents = ("-p", parent) if parent else ()
    return git.text("commit-tree", "--no-gpg-sign", git.text("write-tree"), *parents, "-m", message)


class RunHistory:
    """The history that one run reads and adds to, with the warnings that this gave."""

    def __init__(self, store: HistoryFile | HistoryBranch) -> None:
        self._store = store
        self.warnings: list[str] = []

    def read(self, *, needed: bool = False) -> list[RunRecord]:
        """Gives the records. It raises only if they are `needed`, as where there is no base."""
        try:
            records, skipped = self._store.read()
        except MustkeepError as error:
            if needed:
                raise
            self.warnings.append(f"The history could not be read: {error}")
            return []
        self.warnings += [
            f"A line of the history was skipped: {problem}" for problem in skipped[:1]
        ]
        return records

    def record(self, report: Report, revisions: Revisions, advice: str = "") -> None:
        try:
            self._store.append(records_of(report, revisions))
        except MustkeepError as error:
            self.warnings.append(f"This run was not recorded: {error}. {advice}".rstrip())
