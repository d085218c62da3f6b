"""Variables that take a file's text, written as `${file:path}` or `file://path`."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from grader.core import paths
from grader.core.errors import InputError
from grader.inputs.files.nodes import quoted
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import Tree

_REFERENCE = r"\$\{file:([^{}\n]++)\}|\Afile://([^\n]++)\n?\Z"


class FileText:
    """A value that each revision fills from its own files, so that an edit of one is tested."""

    def __init__(self, written: str, folder: str, origin: Tree) -> None:
        self._written = written
        self._folder = folder
        self._origin = origin
        self.paths = named_files(written, folder)

    def __str__(self) -> str:
        return re.sub(_REFERENCE, lambda at: f"${{file:{_path(at, self._folder)}}}", self._written)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileText) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def read(self, tree: Tree | None = None) -> str:
        """Fills in the files' text. A file that the tree lacks comes from the revision that named
        it.
        """

        def content(reference: re.Match[str]) -> str:
            path = _path(reference, self._folder)
            holder = tree if tree and tree.is_file(path) else self._origin
            return read_text(holder, path).removesuffix("\n")

        return re.sub(_REFERENCE, content, self._written)


def named_files(written: str, folder: str) -> list[str]:
    return [_path(reference, folder) for reference in re.finditer(_REFERENCE, written)]


def linked(
    variables: Mapping[str, object], tree: Tree, file: str, report: Callable[[str], None]
) -> dict[str, object]:
    """Returns the variables that a file sets, with a FileText for each value that names a file."""

    def link(value: object) -> object:
        if not (isinstance(value, str) and re.search(_REFERENCE, value)):
            return value
        text = FileText(value, posixpath.dirname(file), tree)
        try:
            text.read()
        except InputError as error:
            problem = error.problems[0]
            report(f"'vars' takes the text of {quoted(problem.path)}: {problem.message}")
        return text

    return {name: changed_values(value, link) for name, value in variables.items()}


def filled(variables: Mapping[str, object], tree: Tree | None = None) -> dict[str, object]:
    """Returns the variables with each FileText as this tree has it."""

    def fill(value: object) -> object:
        return value.read(tree) if isinstance(value, FileText) else value

    return {name: changed_values(value, fill) for name, value in variables.items()}


def as_written_in(folder: str, variables: Mapping[str, object]) -> dict[str, object]:
    """Returns the variables as a file in this folder would write them."""

    def moved(at: re.Match[str]) -> str:
        path = posixpath.relpath(f"/{at[1]}", f"/{folder}")
        return f"${{file:{path}}}"

    def write(value: object) -> object:
        return re.sub(_REFERENCE, moved, str(value)) if isinstance(value, FileText) else value

    return {name: changed_values(value, write) for name, value in variables.items()}


def files_in(value: object) -> Iterator[str]:
    if isinstance(value, FileText):
        yield from value.paths
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from files_in(item)


def changed_values(value: object, change: Callable[[object], object]) -> object:
    """Applies the change to each value that is not itself a list or a mapping."""
    if isinstance(value, dict):
        return {key: changed_values(item, change) for key, item in value.items()}
    return (
        [changed_values(item, change) for item in value]
        if isinstance(value, list)
        else change(value)
    )


def _path(reference: re.Match[str], folder: str) -> str:
    return paths.join(folder, (reference[1] or reference[2]).strip())
