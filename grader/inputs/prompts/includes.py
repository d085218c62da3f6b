"""The files that make up one prompt, all read through one tree."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files.structured import parse_json, parse_yaml
from grader.inputs.files.text import read_text
from grader.inputs.prompts.front_matter import split_front_matter
from grader.inputs.prompts.template import Source, too_large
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

    def body(self, path: str) -> Source:
        """Reads an included template, leaving out its front matter."""
        return split_front_matter(self.read(path), path)[1]

    def search(self, names: Sequence[str], source: Source) -> str | None:
        """Finds the first name that is a file beside the source, beside the prompt or above."""
        folders = dict.fromkeys([*_folders(source.path), *_folders(self._main)])
        for name in names:
            beside, *further = (paths.join(folder, name) for folder in folders)
            inside = (path for path in further if not path.startswith("../"))
            if found := next(filter(self._tree.is_file, (beside, *inside)), None):
                return found
        return None

    def find(self, names: Sequence[str], source: Source, line: int | None = None) -> str:
        if found := self.search(names, source):
            return found
        sought = " or ".join(f"'{name}'" for name in names)
        raise source.error(f"includes {sought}, which is not in its folder or any above", line)

    def beside(self, source: Source, suffixes: tuple[str, ...], pattern: str) -> str | None:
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
            included = self.find([reference[1].strip()], Source(text, path))
            with self.inside(included):
                return self.insert_text(self._insertion(included), included).removesuffix("\n")

        return re.sub(_FILE_REFERENCE, content, text) if "${file:" in text else text

    def insert_data(self, value: object, path: str) -> object:
        """Inserts files in every string. A whole `${file:p}` of JSON or YAML becomes data."""
        if isinstance(value, dict):
            return {key: self.insert_data(item, path) for key, item in value.items()}
        if isinstance(value, list):
            return [self.insert_data(item, path) for item in value]
        if not isinstance(value, str) or "${file:" not in value:
            return value
        whole = re.fullmatch(_FILE_REFERENCE, value.strip())
        if not whole or not whole[1].strip().lower().endswith((".json", ".yaml", ".yml")):
            return self.insert_text(value, path)
        included = self.find([whole[1].strip()], Source(value, path))
        parse = parse_json if included.lower().endswith(".json") else parse_yaml
        with self.inside(included):
            return self.insert_data(parse(self._insertion(included), included), included)

    def _insertion(self, path: str) -> str:
        text = self.read(path)
        self._inserted += max(len(text), 1000)  # small files that multiply cost time, too
        if self._inserted > limits.MAX_TEMPLATE_CHARS:
            raise too_large(self._main)
        return text


def _folders(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))
