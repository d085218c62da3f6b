"""Finds the config files below a folder, as a monorepo has one for each application."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from grader.core import paths
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import CommitTree, Tree

_INSTALLED = {"node_modules", "site-packages", ".venv", ".git"}
_WORKFLOW = r"(?:^|/)\.\w+/workflows/[^/]+$"  # which often has the same name
_VENDORED = {"vendor", "third_party", "third-party"}


def configs_below(tree: Tree, folder: str, revisions: Revisions) -> list[str]:
    """Lists all but those of installed packages, and those that git ignores."""
    found = (
        path
        for path in _candidates(tree, revisions)
        if path.endswith(CONFIG_NAMES) and posixpath.basename(path) in CONFIG_NAMES
        if not re.search(_WORKFLOW, path)
        if path.startswith(f"{folder}/" if folder else "") and posixpath.dirname(path) != folder
    )
    return sorted({path for path in found if _INSTALLED.isdisjoint(_steps(path, folder))})


def is_vendored(path: str, folder: str) -> bool:
    return not _VENDORED.isdisjoint(_steps(path, folder))


def _steps(path: str, folder: str) -> list[str]:
    return path[len(folder) :].split("/")


def _candidates(tree: Tree, revisions: Revisions) -> Iterator[str]:
    root = revisions.root
    if isinstance(tree, CommitTree):
        yield from (entry.path for entry in tree.listing)
    elif revisions.git:
        listed = revisions.git.fields("ls-files", "-zco", "--exclude-standard")
        named = (path for path in listed if path.endswith(CONFIG_NAMES))
        yield from (path for path in named if os.path.lexists(root / path))
    else:
        for parent, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name[0] != "." and name not in _INSTALLED]
            prefix = Path(parent).relative_to(root).as_posix()
            yield from (paths.join(prefix, name) for name in names if name in CONFIG_NAMES)
