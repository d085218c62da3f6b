"""Finds the line of source code that holds some words of a recorded request."""

import contextlib
import difflib
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from operator import itemgetter

from grader.core.english import counted
from grader.core.errors import InputError
from grader.core.results import Place
from grader.inputs.files.text import read_text
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.recorder.masking import HOLE
from grader.sources.edit import split_lines

_ENOUGH_WORDS = 4
_QUOTABLE_RUN = 2
_LARGEST_FILE = 500_000
_NOT_THE_PROGRAM = r"(?i)(^|[/._-])(tests?|specs?|fixtures?|docs?|readme|changelog|snap)([/._-]|$)"


class SourceLines:
    """A search for words in the changed files, and then in all, as an edit may switch them on."""

    def __init__(self, revisions: Revisions, documents: Collection[str | None] = ()) -> None:
        self._revisions, self._documents = revisions, documents
        self.base, self.head = revisions.base or revisions.head, revisions.head

    def quotable(self, text: str) -> str:
        """Keeps the words that the changed files hold, and counts the others.

        A request may hold the program's secrets, or its document in any form.
        """
        return "".join(
            piece if HOLE.fullmatch(piece) else only_known(piece, self._changed_words)
            for piece in re.split(rf"({HOLE.pattern}|\n)", text)
        )

    @cached_property
    def _changed_words(self) -> str:
        paths = [path for path in self._revisions.changed_paths if path not in self._documents]
        texts = ("".join(_lines(tree, path)) for tree in (self.base, self.head) for path in paths)
        return f" {' '.join(word for text in texts for word in plain_words(text))} "

    def of_words(self, words: str, is_added: bool) -> Place | None:
        """Gives the line of head that has the words, or at which they stood."""
        return _best(words, self._edited(is_added)) or _best(words, self._everywhere())

    def of_setting(self, name: str, value: object) -> Place | None:
        """Gives an edited line that names the parameter, in any spelling, or else its value."""
        lines = [*self._edited(added=True), *self._edited(added=False)]
        plain = [(place, line.replace("_", "").lower()) for place, line in lines]
        sought = [str(term).replace("_", "").lower() for term in (name, value) if term is not None]
        patterns = (rf"(?<![\w.]){re.escape(word)}(?![\w.])" for word in sought)
        return next(
            (at for pattern in patterns for at, line in plain if re.search(pattern, line)), None
        )

    def _edited(self, added: bool) -> Iterator[tuple[Place, str]]:
        for path in self._revisions.changed_paths:
            old, new = _lines(self.base, path), _lines(self.head, path)
            edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
            for tag, first, last, start, end in edits:
                if tag != "equal" and added:
                    yield from ((Place(path=path, line=n + 1), new[n]) for n in range(start, end))
                elif tag != "equal" and new:
                    for offset, line in enumerate(old[first:last]):
                        number = min(start + offset + 1, max(end, start + 1), len(new))
                        yield Place(path=path, line=number), line

    def _everywhere(self) -> Iterator[tuple[Place, str]]:
        self.head.preload(paths := self.head.source_files)
        for path in paths:
            for number, line in enumerate(_lines(self.head, path), 1):
                yield Place(path=path, line=number), line


def _lines(tree: Tree, path: str) -> list[str]:
    with contextlib.suppress(InputError):
        if 0 < (tree.size(path) or 0) <= _LARGEST_FILE:
            return split_lines(read_text(tree, path))
    return []


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\\[nrt]", " ", HOLE.sub(" ", text)))


def only_known(line: str, known: str) -> str:
    """Writes "‹4 words›" for each stretch that is in no run of words of the known text."""
    words = re.findall(r"\W*+\w++\W*+", line)
    run = min(_QUOTABLE_RUN, len(words))
    is_known = [False] * len(words)
    for start in range(len(words) - run + 1):
        plain = plain_words("".join(words[start : start + run]))
        if not plain or f" {' '.join(plain)} " in known:
            is_known[start : start + run] = [True] * run
    shown = ""
    for quotable, group in itertools.groupby(zip(is_known, words, strict=True), itemgetter(0)):
        stretch = [word for _, word in group]
        space = stretch[-1][len(stretch[-1].rstrip()) :]
        shown += "".join(stretch) if quotable else f"‹{counted(len(stretch), 'word')}›{space}"
    return shown or line


def _best(sought: str, lines: Iterable[tuple[Place, str]]) -> Place | None:
    """Chooses the line with the longest run of the words, as a string may be split over lines."""
    words = plain_words(sought)
    enough, vocabulary = min(_ENOUGH_WORDS, (len(words) + 2) // 2), set(words)
    scored = []
    for place, line in lines if words else ():
        own = plain_words(line)
        if sum(word in vocabulary for word in own) >= enough:
            run = (
                difflib.SequenceMatcher(None, words, own, autojunk=False).find_longest_match().size
            )
            if run >= enough:
                scored.append((not re.search(_NOT_THE_PROGRAM, place.path), run, place))
    return max(scored, key=lambda score: score[:2])[2] if scored else None
