"""The two revisions that a run compares."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from grader.core import paths
from grader.core.errors import InputError, MustkeepError
from grader.core.stored import digest
from grader.revisions.git import Git, GitError
from grader.revisions.tree import CommitTree, Tree, WorkTree

_REPORT_OPENING = b'{"version":1,"verdict":'


@dataclass(frozen=True)
class Revisions:
    root: Path
    git: Git | None
    base: Tree | None
    head: Tree
    folder: str = ""  # where the user stands; paths in flags and inputs start here
    outputs: tuple[Path, ...] = ()  # what this run writes, which is no edit of the work tree
    moved: tuple[str, str] | None = None  # a folder at base, and its place at head

    def locate(self, path: str) -> str:
        """Converts a path from a flag or input to a path from the root."""
        if Path(path).is_absolute() and Path(path).resolve().is_relative_to(self.root):
            return paths.join("", Path(path).resolve().relative_to(self.root).as_posix())
        return paths.join(self.folder, path)

    def without_base(self) -> "Revisions":
        return replace(self, base=None)

    @cached_property
    def renames(self) -> dict[str, str]:
        """The base's path of each renamed file, by its path at head."""
        if not (self.git and self.base and self.base.commit):
            return {}
        renames = self.git.renames(self.base.commit, self.head.commit)
        if self.moved:  # git misses a file that was also rewritten, and confuses equal ones
            before, after = self.moved
            for new in (path for path in self.changed_paths if paths.matches(after, path)):
                old = paths.join(before, new[len(after) :].lstrip("/"))
                if self.base.is_file(old) and not (
                    self.head.is_file(old) or self.base.is_file(new)
                ):
                    renames[new] = old
        return renames

    @cached_property
    def changed_paths(self) -> list[str]:
        if not (self.git and self.base and self.base.commit):
            return []
        return self._without_outputs(self.git.changed(self.base.commit, self.head.commit))

    @cached_property
    def head_identity(self) -> str:
        """Identifies head by a text that changes whenever one of its files does."""
        if self.head.commit:
            return self.head.commit
        if self.git is None or (commit := self.git.commit("HEAD")) is None:
            return uuid.uuid4().hex
        edited = self._without_outputs(self.git.changed(commit, None))
        return digest(commit, self.content_hash(edited)) if edited else commit

    def mentioning(self, word: str) -> list[str]:
        """Lists the source files that hold the word, at base or at head."""
        if word not in self._mentions and self.git and self.base and self.base.commit:
            found, kinds = [], (f"*.{suffix}" for suffix in paths.LANGUAGES)
            search = ("grep", "-zlF", "-e", word, self.base.commit, "--", *kinds)
            with suppress(GitError):  # which is also how git says that there are none
                found = self.git.fields(*search) if self.base.source_files else []
            files = {name.partition(":")[2] for name in found}
            for path in filter(paths.is_source_file, self.changed_paths):
                with suppress(InputError):  # it is deleted
                    files.update([path] if word.encode() in self.head.read(path) else [])
            self._mentions[word] = sorted(files)
        return self._mentions.get(word, [])

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        return {}

    def content_hash(self, files: Iterable[str]) -> str:
        """Hashes these files as head has them."""
        return digest([(path, self.head.content_id(path)) for path in files])

    def _without_outputs(self, changed: list[str]) -> list[str]:
        if self.head.commit:
            return changed
        outputs = [output.resolve() for output in self.outputs]
        return [path for path in changed if not _is_output(self.root / path, outputs)]


def _is_output(file: Path, outputs: list[Path]) -> bool:
    """Whether this run writes the file, or an earlier one, such as a shard, left it as a report."""
    if any(file.is_relative_to(output) for output in outputs):
        return True
    if file.suffix != ".json" or not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(len(_REPORT_OPENING)) == _REPORT_OPENING


def of_commits(git: Git, base: str | None, head: str, folder: str = "") -> Revisions:
    base_tree = CommitTree(git, base) if base else None
    return Revisions(git.root, git, base_tree, CommitTree(git, head), folder)


def open_revisions(cwd: Path, base: str | None = None, head: str | None = None) -> Revisions:
    """Opens head, or else the work tree, and its merge base with `base`."""
    git = Git.find(cwd)
    if git is None:
        if base or head:
            raise MustkeepError(f"{cwd} is not in a git repository, so it has no revisions")
        return Revisions(cwd.resolve(), None, None, WorkTree(cwd.resolve()))
    folder = paths.join("", cwd.resolve().relative_to(git.root).as_posix())
    head_tree = CommitTree(git, require_commit(git, head)) if head else WorkTree(git.root)
    base_tree = CommitTree(git, _merge_base(git, base, head or "HEAD")) if base else None
    return Revisions(git.root, git, base_tree, head_tree, folder)


def require_commit(git: Git, revision: str) -> str:
    commit = git.commit(revision)
    if commit is None:
        raise MustkeepError(f"'{revision}' is not a commit here; check the name, or fetch it")
    return commit


def _merge_base(git: Git, base: str, head: str) -> str:
    if found := git.ask("merge-base", "--end-of-options", base, head):
        return found
    require_commit(git, base)
    require_commit(git, head)
    raise MustkeepError(
        f"'{base}' and '{head}' share no commit; in a shallow clone, run git fetch --unshallow"
    )
