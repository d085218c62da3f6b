"""The files that make up one prompt, all read through one tree."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files.nodes import changed_values
from grader.inputs.files.structured import parse_data
from grader.inputs.files.text import read_text
from grader.inputs.prompts.front_matter import split_front_matter
from grader.inputs.prompts.roles import RoleStyle, mark_roles
from grader.inputs.prompts.template import TemplateText, too_large
from grader.inputs.revisions.tree import Tree

MAX_TOKENS = 20_000  # in the tags of one prompt; compiling them cannot be interrupted
_FILE_REFERENCE = r"\$\{file:([^{}\n]++)\}"


class Includes:
    """Finds and reads includes, and remembers which were read."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree = tree
        self._main = path
        self._texts: dict[str, str] = {}
        self._chain = [path]
        self._inserted = 0
        self._tokens = 0

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self._texts)

    def read(self, path: str) -> str:
        if path not in self._texts:
            if len(self._texts) > limits.MAX_INCLUDES:
                cause = f"includes more than the limit of {limits.MAX_INCLUDES} files"
                raise InputError.at(self._main, cause)
            self._texts[path] = read_text(self._tree, path)
            if sum(map(len, self._texts.values())) > 2 * limits.MAX_FILE_BYTES:
                raise too_large(self._main)
        return self._texts[path]

    def body(self, path: str, roles: RoleStyle | None = None) -> TemplateText:
        """Reads an included template, without its front matter and with its roles marked."""
        body = split_front_matter(self.read(path), path)[1]
        return replace(body, text=mark_roles(body.text, roles))

    def search(self, names: Sequence[str], source: TemplateText) -> str | None:
        """Finds the first name that is a file beside the source, beside the prompt or above."""
        folders = dict.fromkeys(
            [*paths.folders_above(source.path), *paths.folders_above(self._main)]
        )
        for name in names:
            beside, *further = (paths.join(folder, name) for folder in folders)
            inside = (path for path in further if not path.startswith("../"))
            if found := next(filter(self._tree.is_file, (beside, *inside)), None):
                return found
        return None

    def find(self, names: Sequence[str], source: TemplateText, line: int | None = None) -> str:
        if found := self.search(names, source):
            return found
        sought = " or ".join(f"'{name}'" for name in names)
        raise source.error(f"includes {sought}, which is not in its folder or any above", line)

    def beside(self, source: TemplateText, suffixes: tuple[str, ...], pattern: str) -> str | None:
        """Finds the first other file in the source's folder whose text has the pattern."""
        for path in self._tree.glob(paths.join(posixpath.dirname(source.path), "*")):
            is_candidate = path != source.path and path.endswith(suffixes)
            if is_candidate and re.search(pattern, read_text(self._tree, path)):
                return path
        return None

    @contextmanager
    def inside(self, path: str) -> Iterator[None]:
        """Marks the file as being included, to refuse cycles and deep nesting."""
        if path in self._chain:
            loop = " → ".join([*self._chain[self._chain.index(path) :], path])
            raise InputError.at(self._chain[-1], f"the includes form a cycle: {loop}")
        if len(self._chain) > limits.MAX_NESTING:
            cause = f"includes are nested deeper than the limit of {limits.MAX_NESTING}"
            raise InputError.at(self._main, cause)
        self._chain.append(path)
        try:
            yield
        finally:
            self._chain.pop()

    def count_tokens(self, count: int) -> None:
        self._tokens += count
        if self._tokens > MAX_TOKENS:
            cause = f"its tags hold more than the limit of {MAX_TOKENS:,} words and signs"
            raise InputError.at(self._main, cause)

    def insert_text(self, text: str, path: str) -> str:
        """Replaces each `${file:p}` by that file's text."""

        def content(reference: re.Match[str]) -> str:
            included = self.find([reference[1].strip()], TemplateText(text, path))
            with self.inside(included):
                return self.insert_text(self._insertion(included), included).removesuffix("\n")

        return re.sub(_FILE_REFERENCE, content, text)

    def insert_data(self, value: object, path: str) -> object:
        """Inserts files in every string. A whole `${file:p}` of JSON or YAML becomes data."""
        return changed_values(value, partial(self._with_files, path=path))

    def _with_files(self, value: object, path: str) -> object:
        if not isinstance(value, str):
            return value
        whole = re.fullmatch(_FILE_REFERENCE, value.strip())
        if not whole or not whole[1].strip().lower().endswith((".json", ".yaml", ".yml")):
            return self.insert_text(value, path)
        included = self.find([whole[1].strip()], TemplateText(value, path))
        with self.inside(included):
            return self.insert_data(parse_data(self._insertion(included), included), included)

    def _insertion(self, path: str) -> str:
        text = self.read(path)
        self._inserted += max(len(text), 1000)  # small files that multiply cost time, too
        if self._inserted > limits.MAX_TEMPLATE_CHARS:
            raise too_large(self._main)
        return text
