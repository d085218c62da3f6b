"""The copy of a revision in which a program runs, with the checkout's dependencies.

The repository is only read: no index, worktree entry, hook or filter is involved.
"""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from grader.core.errors import InputError
from grader.revisions.git import Git
from grader.revisions.tree import EXECUTABLE, SUBMODULE, SYMLINK, CommitTree, Tree, WorkTree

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


_PROBES = Path(__file__).with_name("probes")
_LINKED = {".venv", "venv", "__pypackages__", "bower_components"}
# Their loaders find the application from their own real path, which a symlink would give away.
_COPIED = {"vendor", "vendored", "_vendor", "third_party", "deps", "Pods", ".bundle", ".yarn"}
_COPIED |= {".pnp.cjs", ".pnp.loader.mjs"}
_LFS_POINTER = b"version https://git-lfs"


class Checkout:
    """The folder that a revision comes from, with its own files and those that are installed."""

    def __init__(self, tree: CommitTree | WorkTree) -> None:
        self._root = (tree.git.root if isinstance(tree, CommitTree) else tree.root).resolve()
        git = tree.git if isinstance(tree, CommitTree) else Git.find(tree.root)
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        listed = git.fields(f"--work-tree={self._root}", *listing) if git else []
        self._own = {path for path in listed if not _is_installed(path)}

    def lend_dependencies(self, copy: Path) -> None:
        folders = [Path(parent).relative_to(copy) for parent, _, _ in os.walk(copy)]
        for folder in folders:
            if _is_installed(folder.as_posix()) or _COPIED & {*folder.parts}:
                continue
            if not (self._root / folder).is_dir():
                continue
            for source in (self._root / folder).iterdir():
                self._lend(source, copy / folder / source.name, copy)

    def _lend(self, source: Path, place: Path, copy: Path) -> None:
        if source.name in _COPIED:
            self._copy_ignored(source, place, copy)
        elif os.path.lexists(place):
            return
        elif source.name == "node_modules" and source.is_dir():
            self._link_packages(source, place, copy)
        elif source.name in _LINKED or os.path.isfile(source / "pyvenv.cfg"):
            place.symlink_to(source)

    def _link_packages(self, source: Path, place: Path, copy: Path) -> None:
        place.mkdir()
        for package in source.iterdir():
            if (package.name.startswith("@") or package.name == ".bin") and package.is_dir():
                self._link_packages(package, place / package.name, copy)
            elif package.name != ".cache":  # which the two sides must not share
                (place / package.name).symlink_to(self._as_seen_from(copy, package))

    def _copy_ignored(self, source: Path, place: Path, copy: Path) -> None:
        if source.relative_to(self._root).as_posix() in self._own or place.is_symlink():
            return
        if source.is_dir() and not source.is_symlink() and not place.is_file():
            place.mkdir(exist_ok=True)
            for child in source.iterdir():
                self._copy_ignored(child, place / child.name, copy)
        elif source.is_symlink() and not place.exists():
            place.symlink_to(self._as_seen_from(copy, source))
        elif source.is_file() and not place.exists():
            shutil.copy(source, place)

    def _as_seen_from(self, copy: Path, entry: Path) -> Path:
        """Leads a link to a package of the repository, as a workspace has, to the copy's own."""
        real = Path(os.path.realpath(entry))
        if real.is_relative_to(self._root):
            inside = real.relative_to(self._root)
            if not _is_installed(inside.as_posix()):
                return copy / inside
        return real

    def watching(self, environment: Mapping[str, str], log: str) -> dict[str, str]:
        """Gives the variables with which Python and Node note what they load from the checkout."""
        python_path = filter(None, (str(_PROBES), environment.get("PYTHONPATH")))
        probe = json.dumps(str(_PROBES / "node.cjs"), ensure_ascii=False)
        return {
            "MUSTKEEP_CHECKOUT": f"{self._root}{os.sep}",
            "MUSTKEEP_READS": log,
            "MUSTKEEP_PROBES": str(_PROBES),
            "PYTHONPATH": os.pathsep.join(python_path),
            "NODE_OPTIONS": f"{environment.get('NODE_OPTIONS', '')} --require {probe}".strip(),
        }

    def named_in(self, command: str) -> list[str]:
        """Lists the files that a command names by their full path, or after a `cd` to one."""
        moved = re.search(r"""\bcd +["']?(/[^"';&|]*[^"';&|\s])""", command)
        words = [*re.findall(r"""["']([^"']+)["']""", command), *re.split(r"[\s=;&|<>]", command)]
        named = (os.path.join(moved[1] if moved else "", word) for word in words)
        return [os.path.realpath(path) for path in named if os.path.isabs(path)]

    def unlike(self, copy: Path, files: Iterable[str]) -> str | None:
        """Finds one of the checkout's own files among these that the copy has in another form."""
        for file in filter(os.path.isfile, sorted(set(files))):
            sources = self._sources_of(file)
            if sources and not any(_is_same(Path(file), copy / path) for path in sources):
                return sources[0]
        return None

    def _sources_of(self, file: str) -> list[str]:
        if installed := file.partition("/site-packages/")[2]:
            return sorted(path for path in self._own if f"/{path}".endswith(f"/{installed}"))
        return [*self._own.intersection([file.removeprefix(f"{self._root}{os.sep}")])]


def keeping_the_probe(command: str) -> str:
    """Keeps Python's probe on the path of a command that sets PYTHONPATH for itself."""
    assignment = r"""(?<![^\s;&"'])PYTHONPATH="""
    return re.sub(assignment, rf"\g<0>${{MUSTKEEP_PROBES}}{os.pathsep}", command)


def _is_same(file: Path, copied: Path) -> bool:
    """A checkout may hold a committed file with other line ends, or in place of its pointer."""
    if not copied.is_file():
        return False
    content = copied.read_bytes()
    return (
        content.startswith(_LFS_POINTER) or content.splitlines() == file.read_bytes().splitlines()
    )


def _is_installed(path: str) -> bool:
    return any(part == "node_modules" or part in _LINKED for part in path.split("/"))
