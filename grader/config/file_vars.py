"""Variables that take a file's text."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from grader.config.nodes import changed_values, leaves, quoted
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.revisions.tree import Tree

_REFERENCE = r"\$\{file:([^{}\n]++)\}|\Afile://([^\n]++)\n?\Z"


@dataclass(frozen=True)
class FileText:
    """A value that each revision fills from its own files, so that an edit of one is tested."""

    written: str  # with each path from the root, as `${file:path}`
    origin: Tree = field(compare=False)

    def __str__(self) -> str:
        return self.written

    def read(self, tree: Tree | None = None) -> str:
        """Fills in the files' text, from the revision that named one if the tree lacks it."""

        def content(path: str) -> str:
            holder = tree if tree and tree.is_file(path) else self.origin
            return read_text(holder, path).removesuffix("\n")

        return re.sub(_REFERENCE, lambda reference: content(reference[1]), self.written)


def named_files(written: str, folder: str) -> list[str]:
    return [paths.join(folder, "".join(named).strip()) for named in re.findall(_REFERENCE, written)]


def _with_paths(written: str, path_of: Callable[[str], str]) -> str:
    return re.sub(_REFERENCE, lambda at: f"${{file:{path_of((at[1] or at[2]).strip())}}}", written)


def linked(
    variables: Mapping[str, object], tree: Tree, file: str, report: Callable[[str], None]
) -> dict[str, object]:
    """Returns the variables that a file sets, with a FileText for each value that names a file."""

    def link(value: object) -> object:
        if not (isinstance(value, str) and re.search(_REFERENCE, value)):
            return value
        text = FileText(_with_paths(value, partial(paths.join, posixpath.dirname(file))), tree)
        try:
            text.read()
        except InputError as error:
            problem = error.problems[0]
            report(f"'vars' takes the text of {quoted(problem.path)}: {problem.message}")
        return text

    return dict(changed_values(variables, link))


def filled(variables: Mapping[str, object], tree: Tree | None = None) -> dict[str, object]:
    """Returns the variables with each FileText as this tree has it."""

    def fill(value: object) -> object:
        return value.read(tree) if isinstance(value, FileText) else value

    return dict(changed_values(variables, fill))


def as_written_in(folder: str, variables: Mapping[str, object]) -> dict[str, object]:
    """Returns the variables as a file in this folder would write them."""

    moved = partial(paths.from_folder, folder=folder)

    def write(value: object) -> object:
        return _with_paths(str(value), moved) if isinstance(value, FileText) else value

    return dict(changed_values(variables, write))


def files_in(value: object) -> Iterator[str]:
    for leaf in leaves(value):
        if isinstance(leaf, FileText):
            yield from named_files(leaf.written, "")
