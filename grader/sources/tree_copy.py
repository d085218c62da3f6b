"""Writes a revision's files to a folder, so that a program can run there.

The repository is only read: no index, worktree entry, hook or filter is involved.
"""

import itertools
import os
import shutil
from pathlib import Path

from grader.core.errors import InputError
from grader.inputs.revisions.git import Git
from grader.inputs.revisions.tree import (
    EXECUTABLE,
    SUBMODULE,
    SYMLINK,
    CommitTree,
    Tree,
    WorkTree,
)

_BATCH_BYTES = 32 * 1024 * 1024


def copy_tree(tree: CommitTree | WorkTree, destination: Path) -> None:
    """Leaves out ignored files, and symlinks that lead out of the repository or into .git."""
    if isinstance(tree, CommitTree):
        _copy_commit(tree, destination)
    else:
        _copy_work_tree(tree, destination)


def _copy_commit(tree: CommitTree, destination: Path) -> None:
    blobs = []
    for entry in tree.listing:
        if not _stays_inside(tree, entry.path):
            continue
        if entry.mode != SUBMODULE:
            blobs.append(entry)
        elif (inner := _submodule(tree.git.root / entry.path)) and inner.commit(entry.id):
            _copy_commit(CommitTree(inner, entry.id), destination / entry.path)
    # Symlinks come last, so that no file is written through one.
    blobs.sort(key=lambda blob: blob.mode == SYMLINK)
    totals = itertools.accumulate(blob.size for blob in blobs)
    for _, group in itertools.groupby(blobs, lambda _: next(totals) // _BATCH_BYTES):
        batch = list(group)
        for blob, content in zip(batch, tree.git.blobs([blob.id for blob in batch]), strict=True):
            file = _place(destination, blob.path)
            if blob.mode == SYMLINK:
                file.symlink_to(os.fsdecode(content))
            else:
                file.write_bytes(content)
                file.chmod(0o755 if blob.mode == EXECUTABLE else 0o644)


def _copy_work_tree(tree: WorkTree, destination: Path) -> None:
    if Git.find(tree.root):
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = sorted(set(Git(tree.root).fields(*listing)))
    else:
        paths = tree.glob("")
    for path in (path.rstrip("/") for path in paths):
        source = tree.root / path
        if not _stays_inside(tree, path):
            continue
        if source.is_symlink() or source.is_file():
            shutil.copy(source, _place(destination, path), follow_symlinks=False)
        elif _submodule(source):
            _copy_work_tree(WorkTree(source), destination / path)


def _submodule(folder: Path) -> Git | None:
    return Git(folder) if (folder / ".git").exists() else None


def _stays_inside(tree: Tree, path: str) -> bool:
    try:
        tree.resolve(path)
    except InputError:
        return False
    return True


def _place(destination: Path, path: str) -> Path:
    (destination / path).parent.mkdir(parents=True, exist_ok=True)
    return destination / path
