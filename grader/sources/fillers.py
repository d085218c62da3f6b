"""What the rest of a repository shows of how a prompt's variables are filled."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from grader.core import paths
from grader.core.cases import Case
from grader.core.errors import InputError
from grader.inputs.files.text import read_text
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree

# Notebooks, flows, scripts and components fill variables too, though no prompt is read from them.
_OTHER_CODE = (".ipynb", ".yml", ".yaml", ".json", ".toml", ".sh", ".vue", ".svelte")
_MOST_SEARCHED = 2000


class Fillers:
    """The files that may fill the variables of a prompt that is made of `files`."""

    def __init__(self, revisions: Revisions, files: Sequence[str], cases: Sequence[Case]) -> None:
        self._revisions, self._files = revisions, files
        self._data = {*files, *(at for c in cases for at in (c.fixture.path, *c.fixture.sources))}
        self.is_in_code = any(map(paths.source_language, files))

    def gained(self, pattern: str) -> int:
        """Counts the matches that the pull request adds to code."""
        changed = list(filter(self._is_code, self._revisions.changed_paths))
        before, after = (
            Counter(found for text in _texts(tree, changed) for found in re.findall(pattern, text))
            for tree in (self._revisions.base, self._revisions.head)
        )
        return (after - before).total()

    def mentions(self, name: str) -> int:
        """Counts a name in the prompt's own files."""
        texts = _texts(self._revisions.head, self._files)
        return sum(len(re.findall(rf"\b{name}\b", text)) for text in texts)

    def given(self, *names: str) -> set[str]:
        """Finds the names to which the code that uses the prompt gives a value, as `name=` does."""
        code = "\n".join(self._users())
        gives = r"""\b{}["']?\s*(?::|=(?!=))"""
        return {name for name in names if re.search(gives.format(re.escape(name)), code)}

    def _users(self) -> Iterable[str]:
        head, path = self._revisions.head, self._files[0]
        if self.is_in_code:
            return _texts(head, self._files)
        nearest = sorted(head.source_files, key=lambda at: -len(posixpath.commonprefix([at, path])))
        head.preload(searched := nearest[:_MOST_SEARCHED])
        return (text for text in _texts(head, searched) if posixpath.basename(path) in text)

    def _is_code(self, path: str) -> bool:
        is_other = path.endswith(_OTHER_CODE) and path not in self._data
        return is_other or paths.source_language(path) is not None


def _texts(tree: Tree | None, files: Sequence[str]) -> Iterator[str]:
    for path in files:
        with suppress(InputError):  # only one side has the file
            yield read_text(tree, path) if tree else ""
