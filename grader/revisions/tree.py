"""The files of one revision. No path or symlink leaves the repository or enters `.git`."""

import hashlib
import os
import posixpath
import re
import unicodedata
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.revisions.git import Git, GitError

_MAX_LINKS = 40
_LAST = "\U0010ffff"  # sorts after any name
_INSTALLED = {".git", "node_modules", "vendor", "target", ".venv", "venv", ".build", "Pods"}
_PRELOAD_BYTES = 256 * 1024  # larger files are read one by one, if anything asks for them
_NOT_CHECKED_OUT = (
    "is a submodule that is not checked out; run git submodule update --init, or give "
    "actions/checkout `submodules: true` and `fetch-depth: 0`"
)
EXECUTABLE, SYMLINK, SUBMODULE = "100755", "120000", "160000"  # git's modes


class Tree(ABC):
    """Read-only files, by their path from the repository's root."""

    commit: str | None = None  # None for files that are not a commit

    def read(self, path: str, most: int | None = None) -> bytes:
        """Raises InputError if the file is missing, too large or out of bounds."""
        if re.search("[\ud800-\udfff]", path):
            raise InputError.at(ascii(path), "this name is not valid UTF-8; rename the file")
        real = self.resolve(path)
        size = self._size(real)
        if size is None:
            raise InputError.at(path, "no such file")
        if size > (most := most or limits.MAX_FILE_BYTES):
            raise InputError.at(path, f"larger than the limit of {most >> 20} MB")
        return self._content(real)

    def is_file(self, path: str) -> bool:
        return self.size(path) is not None

    def size(self, path: str) -> int | None:
        return self._size(self.resolve(path))

    def glob(self, pattern: str) -> list[str]:
        """Lists the file itself, the files below a folder or those that a glob matches, sorted."""
        if self.is_file(pattern):
            return [pattern]
        below = self.below(paths.fixed_folder(pattern))
        return sorted(path for path in below if paths.matches(pattern, path))

    def below(self, folder: str) -> list[str]:
        return [paths.join(folder, path) for path in self._files(self.resolve(folder))]

    def links_below(self, folder: str) -> list[str]:
        """Lists the symlinks and submodules below a folder, which `glob` may not look into."""
        return sorted(paths.join(folder, path) for path in self._links(self.resolve(folder)))

    @cached_property
    def source_files(self) -> list[str]:
        """The application's own source code, without the packages that it has installed."""
        return sorted(filter(paths.source_language, self.own_files()))

    def own_files(self) -> Iterable[str]:
        return (path for path in self._files("") if _INSTALLED.isdisjoint(path.split("/")))

    def content_id(self, path: str) -> str | None:
        """Identifies a file of any size by its content, and a symlink by its target."""
        if self._size(path) is None or self._link(path):
            return self._link(path)
        return hashlib.sha256(self._content(path)).hexdigest()

    def preload(self, files: Iterable[str]) -> None:  # noqa: B027
        """Tells the tree that these files are about to be read."""

    def resolve(self, path: str) -> str:
        """Follows the symlinks in a path."""
        if "\0" in path:
            raise InputError.at(repr(path), "a path cannot hold a NUL character")
        pending, real, links = _steps(path), "", 0
        outside = _is_absolute(path)
        while pending and not outside:
            real, target = self._step(real, pending.pop())
            if real.rpartition("/")[2].lower() == ".git":
                raise InputError.at(path, "leads into .git, which is never read")
            outside = real == ".."
            if not outside and target is not None:
                if (links := links + 1) > _MAX_LINKS:
                    raise InputError.at(path, "is a loop of symlinks")
                outside, real = _is_absolute(target), posixpath.dirname(real)
                pending += _steps(target)
        if outside:
            raise InputError.at(path, "leads outside the repository, which is never read")
        return real

    @cached_property
    def _step(self) -> Callable[[str, str], tuple[str, str | None]]:
        """Goes from a folder to a name in it, and reads its link. Paths share most steps."""

        @cache
        def step(folder: str, name: str) -> tuple[str, str | None]:
            real = paths.join(folder, self._spelling(folder, name))
            return real, self._link(real)

        return step

    def _spelling(self, folder: str, name: str) -> str:
        """macOS and editors disagree on how an accent is encoded; take the form that exists."""
        if name.isascii():
            return name
        forms = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        return next((form for form in forms if self._exists(paths.join(folder, form))), name)

    def _exists(self, real: str) -> bool:
        return self._size(real) is not None or bool(self._link(real)) or any(self._files(real))

    @abstractmethod
    def _link(self, real: str) -> str | None: ...

    @abstractmethod
    def _size(self, real: str) -> int | None: ...

    @abstractmethod
    def _content(self, real: str) -> bytes: ...

    @abstractmethod
    def _files(self, folder: str) -> Iterable[str]:
        """Lists the files below a folder, by their paths from it."""

    @abstractmethod
    def _links(self, folder: str) -> Iterable[str]:
        """Lists its symlinks and submodules likewise."""


def _steps(path: str) -> list[str]:
    """Splits a path into names, last first. A backslash separates them too, as on Windows."""
    return path.replace("\\", "/").split("/")[::-1]


def _from(folder: str, files: Iterable[str]) -> list[str]:
    """Gives the paths from the folder of those files that are in it."""
    return [
        path[len(folder) :].lstrip("/")
        for path in files
        if f"{path}/".startswith(f"{folder}/".lstrip("/"))
    ]


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\")) or os.path.isabs(path)


class WorkTree(Tree):
    """The files on disk below a folder, which need not be a repository."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def _link(self, real: str) -> str | None:
        file = os.path.join(self.root, real)
        return os.readlink(file) if real and os.path.islink(file) else None

    def _size(self, real: str) -> int | None:
        file = os.path.join(self.root, real)
        return os.path.getsize(file) if os.path.isfile(file) else None

    def _content(self, real: str) -> bytes:
        try:
            return (self.root / real).read_bytes()
        except OSError as error:
            raise InputError.at(real, f"cannot be read: {error.strerror}") from None

    def own_files(self) -> Iterable[str]:
        return self._files("", _INSTALLED)

    @cached_property
    def _empty_submodules(self) -> list[str]:
        listed = self.read(".gitmodules") if self._size(".gitmodules") else b""
        named = re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$', os.fsdecode(listed))
        return [
            at for at in named if os.path.isdir(self.root / at) and not os.listdir(self.root / at)
        ]

    def _links(self, folder: str) -> Iterable[str]:
        yield from _from(folder, self._empty_submodules)
        for parent, folders, _ in os.walk(top := self.root / folder):
            links = (Path(parent, name) for name in folders)
            yield from (link.relative_to(top).as_posix() for link in links if link.is_symlink())
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]

    def _files(self, folder: str, skipped: Collection[str] = (".git",)) -> Iterable[str]:
        if inner := next((at for at in self._empty_submodules if paths.matches(at, folder)), None):
            raise InputError.at(inner, _NOT_CHECKED_OUT)
        for parent, folders, names in os.walk(top := self.root / folder):
            folders[:] = [name for name in folders if name not in skipped]
            prefix = Path(parent).relative_to(top).as_posix()
            yield from (paths.join(prefix, name) for name in names if name != ".git")


class TreeEntry(NamedTuple):
    path: str
    mode: str
    id: str
    size: int


class CommitTree(Tree):
    """The files of a commit, read from git's objects."""

    commit: str

    def __init__(self, git: Git, commit: str) -> None:
        self.git = git
        self.commit = commit
        self._contents = git.contents
        self._opened: dict[str, CommitTree] = {}

    @cached_property
    def listing(self) -> list[TreeEntry]:
        """Lists every file, symlink and submodule."""
        entries = []
        for row in self.git.fields("ls-tree", "-r", "-z", "--long", "--full-tree", self.commit):
            header, _, path = row.partition("\t")
            mode, _, id, size = header.split()
            entries.append(TreeEntry(path, mode, id, int(size) if size.isdigit() else 0))
        return entries

    @cached_property
    def _entries(self) -> dict[str, TreeEntry]:
        return {entry.path: entry for entry in self.listing if entry.mode != SUBMODULE}

    @cached_property
    def _submodules(self) -> dict[str, str]:
        return {entry.path: entry.id for entry in self.listing if entry.mode == SUBMODULE}

    def preload(self, files: Iterable[str]) -> None:
        entries = filter(None, map(self._entries.get, files))
        ids = list(
            {entry.id for entry in entries if entry.size <= _PRELOAD_BYTES} - {*self._contents}
        )
        if ids:
            self._contents.update(zip(ids, self.git.blobs(ids), strict=True))

    def _link(self, real: str) -> str | None:
        entry = self._entry(real)
        return os.fsdecode(self._content(real)) if entry and entry.mode == SYMLINK else None

    def _size(self, real: str) -> int | None:
        return entry.size if (entry := self._entry(real)) else None

    def _entry(self, real: str) -> TreeEntry | None:
        tree, path = self._holder(real)
        return tree._entries.get(path)

    def _content(self, real: str) -> bytes:
        tree, path = self._holder(real)
        if (id := tree._entries[path].id) not in self._contents:
            self._contents[id] = tree.git.blobs([id])[0]
        return self._contents[id]

    def _files(self, folder: str) -> list[str]:
        tree, prefix = self._holder(f"{folder}/".lstrip("/"))
        start, end = (bisect_left(tree._sorted_paths, prefix + end) for end in ("", _LAST))
        return [path.removeprefix(prefix) for path in tree._sorted_paths[start:end]]

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self._entries)

    def _links(self, folder: str) -> Iterable[str]:
        tree, prefix = self._holder(f"{folder}/")
        links = (entry.path for entry in tree.listing if entry.mode in (SYMLINK, SUBMODULE))
        return _from(prefix.rstrip("/"), links)

    def _holder(self, real: str) -> tuple["CommitTree", str]:
        """Gives this tree or the submodule that holds a path, and the path within that."""
        for top in self._submodules:
            if real.startswith(f"{top}/"):
                if top not in self._opened:
                    self._opened[top] = self._submodule(top)
                return self._opened[top]._holder(real.removeprefix(f"{top}/"))
        return self, real

    def _submodule(self, path: str) -> "CommitTree":
        """Opens the commit that this one records, from the submodule's own clone."""
        root, commit = self.git.root.resolve() / path, self._submodules[path]
        if root.resolve() != root or not (root / ".git").exists():
            raise InputError.at(path, _NOT_CHECKED_OUT)
        git = Git(root, [("safe.directory", str(root))])  # the Action is not the checkout's owner
        if not git.commit(commit):
            # No InputError, with which a base that lacks the commit would pass for no base.
            raise GitError(
                f"{path}: this submodule's clone lacks commit {commit[:7]}; fetch it there, or "
                "give actions/checkout `fetch-depth: 0`"
            )
        return CommitTree(git, commit)


class PatchedTree(Tree):
    """Another tree with some files replaced."""

    def __init__(self, under: Tree, files: Mapping[str, bytes]) -> None:
        self._under = under
        self._replaced = {under.resolve(path): content for path, content in files.items()}

    def _link(self, real: str) -> str | None:
        return self._under._link(real)

    def _size(self, real: str) -> int | None:
        return len(self._replaced[real]) if real in self._replaced else self._under._size(real)

    def _content(self, real: str) -> bytes:
        return self._replaced[real] if real in self._replaced else self._under._content(real)

    def _links(self, folder: str) -> Iterable[str]:
        return self._under._links(folder)

    def _files(self, folder: str) -> Iterable[str]:
        return {*self._under._files(folder), *_from(folder, self._replaced)}

    def own_files(self) -> Iterable[str]:
        return {*self._under.source_files, *self._replaced}


def glob_through_links(tree: Tree, pattern: str, is_lenient: bool = False) -> list[str]:
    """Raises InputError for a link or submodule that may hold a match and cannot be read.

    One that `is_lenient` passes over it.
    """
    found = tree.glob(pattern)
    if found == [pattern]:
        return found
    top = paths.fixed_folder(pattern)
    pending, entered, behind = [top], {tree.resolve(top)}, list[str]()
    while pending:
        folder = pending.pop()
        for link in tree.links_below(folder):
            if not (_may_hold(pattern, link, top) and _has_files(tree, link, is_lenient)):
                continue
            found = [path for path in found if path != link]
            real = tree.resolve(link)
            # A link to a folder above it would bring in everything beside the pattern's own.
            if real not in entered and not paths.matches(real, tree.resolve(folder)):
                entered.add(real)
                pending.append(link)
                behind += (path for path in tree.below(link) if paths.matches(pattern, path))
    known = {tree.resolve(path) for path in found if not _is_hidden(path, top)} if behind else set()
    more = {tree.resolve(at): at for at in behind if not _is_hidden(at, top) and tree.is_file(at)}
    return sorted({*found, *(path for real, path in more.items() if real not in known)})


def _has_files(tree: Tree, link: str, is_lenient: bool) -> bool:
    try:
        return not tree.is_file(link) and bool(tree.below(link))
    except InputError:
        if is_lenient:
            return False
        raise


def _may_hold(pattern: str, folder: str, top: str) -> bool:
    return not _is_hidden(folder, top) and paths.may_match_below(pattern, folder)


def _is_hidden(path: str, top: str) -> bool:
    names = path[len(top) :].split("/")
    return any(name.startswith(".") or name == "node_modules" for name in names)
