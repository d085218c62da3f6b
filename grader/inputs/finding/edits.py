"""Finds the edits of a pull request to prompt-like text. It parses only where a cue is near."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.inputs.files.text import read_text
from grader.inputs.finding.likeness import has_cue
from grader.inputs.finding.texts import LARGEST_BYTES, JudgedText, texts_in
from grader.inputs.revisions.tree import Tree

_NAMED_HOLE = r"\{[\w$@][^{}\n]*\}"
_NEAR = 120  # lines between an edit and the cue that shows it to be in a prompt
_MOST_FILES = 3_000
_MOST_PARSED_CHARS = 2_000_000


class EditedText(NamedTuple):
    """An edited prompt at head. Where words were only removed, `lines` are the base's."""

    text: JudgedText
    line: int
    lines: frozenset[int]
    is_removal: bool = False


@dataclass
class _Version:
    """One file at one revision."""

    tree: Tree
    path: str
    source: str
    new: set[int] = field(default_factory=set)  # lines that the other revision lacks
    seams: set[int] = field(default_factory=set)  # lines that have another neighbour there

    @cached_property
    def rows(self) -> list[tuple[int, str]]:
        rows = enumerate((line.strip() for line in self.source.split("\n")), 1)
        return [(0, ""), *(row for row in rows if row[1])]

    @cached_property
    def texts(self) -> list[JudgedText]:
        return texts_in(self.tree, self.path) if self.source else []

    @cached_property
    def prompts(self) -> list[JudgedText]:
        """The prompts and their parts, which need not look like prompts by themselves."""
        whole = [text for text in self.texts if text.likeness.is_prompt]
        names = {text.selector for text in whole} | {text.stem for text in whole}
        return [
            text
            for text in self.texts
            if text.likeness.is_prompt or (names & {*text.within} and not text.likeness.ruled_out)
        ]

    def compare(self, other: "_Version") -> None:
        known = {line for _, line in other.rows}
        pairs = {(above[1], below[1]) for above, below in itertools.pairwise(other.rows)}
        self.new = {number for number, line in self.rows if line not in known}
        for above, below in itertools.pairwise(self.rows):
            if (above[1], below[1]) not in pairs:
                self.seams |= {above[0], below[0]} - {0}

    def has_cue_near(self, lines: Iterable[int]) -> bool:
        near = {line // _NEAR + step for line in lines for step in (-1, 0, 1)}
        excerpt = "\n".join(line for number, line in self.rows if number // _NEAR in near)
        return bool(near) and has_cue(self.path, excerpt)

    def edited_lines(self, text: JudgedText) -> frozenset[int]:
        return text.lines & self.new or text.lines & self.seams


def find_edits(base: Tree, head: Tree, files: Sequence[str]) -> tuple[list[EditedText], list[str]]:
    """Gives the edits, and the files that a bound left unread."""
    files = sorted(files, key=lambda path: not re.search("(?i)prompt|summar", path))
    files, unread = files[:_MOST_FILES], files[_MOST_FILES:]
    base.preload(files)
    head.preload(files)
    pairs, room = [], _MOST_PARSED_CHARS
    for path in files:
        old, new = _version(base, path), _version(head, path)
        old.compare(new)
        new.compare(old)
        if _may_edit_prompt(old, new):
            room -= len(old.source) + len(new.source)
            if room < 0:
                unread.append(path)
            else:
                pairs.append((old, new))
    before, after = _all_words(old for old, _ in pairs), _all_words(new for _, new in pairs)
    edits = [
        edit for old, new in pairs for edit in (*_added(new, before), *_removed(old, new, after))
    ]
    return edits, unread


def _version(tree: Tree, path: str) -> _Version:
    try:
        is_small = (tree.size(path) or 0) <= LARGEST_BYTES
        return _Version(tree, path, read_text(tree, path) if is_small else "")
    except InputError:
        return _Version(tree, path, "")


def _may_edit_prompt(old: _Version, new: _Version) -> bool:
    """Asks the cheap questions: is a cue near the edit, and, in code, does it change any prose?"""
    if not (new.has_cue_near(new.seams) or old.has_cue_near(old.seams)):
        return False
    if not is_source_file(new.path):
        return True
    # This loads tree-sitter, which a change with no cue does not need.
    from grader.inputs.prompts.code.literals import prose_on_lines

    before, after = (
        [*prose_on_lines(version.source, version.path, version.seams)] for version in (old, new)
    )
    is_reworded = [literal.written for literal in before] != [literal.written for literal in after]
    for version, prose in ((new, after), (old, before)):
        lines = {line for literal in prose for line in literal.lines}
        # A number or a name on a literal's line can change the text too.
        if (is_reworded or lines & version.new) and version.has_cue_near(lines):
            return True
    return False


def _added(new: _Version, before: str) -> Iterator[EditedText]:
    for text in new.prompts:
        if (lines := new.edited_lines(text)) and _words(text) not in before:
            yield EditedText(text, min(lines), lines)


def _removed(old: _Version, new: _Version, after: str) -> Iterator[EditedText]:
    """A prompt that is deleted whole leaves nothing to test, so it is no edit."""
    for text in old.prompts:
        if not (lines := old.edited_lines(text)) or (words := _words(text)) in after:
            continue
        names = {text.stem, *text.within}
        for rest in new.prompts:
            if rest.stem in names or (rest.likeness.is_prompt and _words(rest) in words):
                line = min(new.edited_lines(rest) or rest.lines or {1})
                yield EditedText(rest, line, lines, is_removal=True)
                break


def _all_words(versions: Iterable[_Version]) -> str:
    """Joins the texts of all the files, so that one which moves between them is found again."""
    return "\0".join(_words(text) for version in versions for text in version.texts)


def _words(text: JudgedText) -> str:
    """Gives the text without its layout, and in code without the names of its holes."""
    words = re.sub(_NAMED_HOLE, "{}", text.text) if is_source_file(text.path) else text.text
    return " ".join(words.split())
