"""The two revisions that a run compares."""

from dataclasses import dataclass
from pathlib import Path

from grader.errors import MustkeepError
from grader.revisions import paths
from grader.revisions.git import Git, GitError
from grader.revisions.tree import CommitTree, Tree, WorkTree


@dataclass(frozen=True)
class Revisions:
    root: Path
    git: Git | None
    base: Tree | None
    head: Tree
    folder: str = ""  # where the user stands; paths in flags and inputs start here

    def locate(self, path: str) -> str:
        """A path from a flag or input, as a path from the root."""
        if Path(path).is_absolute() and Path(path).resolve().is_relative_to(self.root):
            return paths.join("", Path(path).resolve().relative_to(self.root).as_posix())
        return paths.join(self.folder, path)


def of_commits(git: Git, base: str | None, head: str, folder: str = "") -> Revisions:
    """Exactly these two commits."""
    base_tree = CommitTree(git, base) if base else None
    return Revisions(git.root, git, base_tree, CommitTree(git, head), folder)


def open_revisions(cwd: Path, base: str | None = None, head: str | None = None) -> Revisions:
    """Head, or else the work tree, beside its merge base with `base`."""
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
    commits = require_commit(git, base), require_commit(git, head)
    try:
        return git.text("merge-base", *commits)
    except GitError:
        raise MustkeepError(
            f"'{base}' and '{head}' share no commit; in a shallow clone, run git fetch --unshallow"
        ) from None
