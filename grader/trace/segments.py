"""Cuts the edit of one file into lines and sentences that can each be undone alone."""

import difflib
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from grader.plan.edit import FileEdit, split_lines

# After a sentence's end, or after the \n of a string in JSON or Python.
_SENTENCE_BREAK = re.compile(r"(?<=[^\d\s][.!?]\s)(?=\S)|(?<=\d\d[.!?]\s)(?=\S)|(?<=\\n)(?!\\n)")
_LINE = re.compile(r"""(\s*(?:[-*] |["']?\w+["']?\s*[:=] ?["']+)?)(.*?)(["']*,?\s{0,80})""", re.S)
_SIMILAR = 0.4
_LONGEST_ALIGNED = 40  # lines or sentences in one block; longer ones are paired in order


@dataclass(frozen=True, eq=False)
class Segment:
    """Text that base and head disagree on. Either side may be empty."""

    base: str
    head: str
    line: int  # in the head's file; for a removal, where it stood


@dataclass(frozen=True)
class _Line:
    base: str
    head: str
    pieces: Sequence[str | Segment]

    def text(self, undone: Collection[Segment]) -> str:
        choices = [piece in undone for piece in self.pieces if isinstance(piece, Segment)]
        if not any(choices) or all(choices):
            return self.base if any(choices) else self.head
        opening, _, closing = _frame(self.head or self.base)
        sentences = (
            piece if isinstance(piece, str) else piece.base if piece in undone else piece.head
            for piece in self.pieces
        )
        spaced = (each if each.endswith((" ", "\\n")) else f"{each} " for each in sentences if each)
        return opening + "".join(spaced).rstrip() + closing


class SegmentedEdit:
    def __init__(self, edit: FileEdit) -> None:
        self.path = edit.path
        self.head = edit.head
        self._lines = []
        number = 1
        for base, head in _align(split_lines(edit.base), split_lines(edit.head)):
            line = max(1, min(number, edit.head.count("\n") + (not edit.head.endswith("\n"))))
            self._lines.append(_Line(base, head, _pieces(base, head, line)))
            number += bool(head)
        self.segments = [p for line in self._lines for p in line.pieces if isinstance(p, Segment)]

    def text(self, undone: Collection[Segment]) -> str:
        *lines, last = [text for line in self._lines if (text := line.text(undone))] or [""]
        return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines) + last


def _pieces(base: str, head: str, line: int) -> list[str | Segment]:
    if base.strip() == head.strip():
        return [head]
    before, after = (_SENTENCE_BREAK.split(_frame(text)[1]) for text in (base, head))
    pieces: list[str | Segment] = [
        new if old.strip() == new.strip() else Segment(old, new, line)
        for old, new in _align(list(filter(None, before)), list(filter(None, after)))
    ]
    changed = any(isinstance(piece, Segment) for piece in pieces)
    return pieces if changed else [Segment(base, head, line)]


def _frame(line: str) -> tuple[str, str, str]:
    """A line's indent or opening quote, its words, and its closing quote and line end."""
    found = _LINE.fullmatch(line)
    return (found[1], found[2], found[3]) if found else ("", line, "")


def _align(base: list[str], head: list[str]) -> Iterator[tuple[str, str]]:
    """Each item with its form on the other side, or with ""."""
    before, after = ([item.strip() for item in side] for side in (base, head))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(head) > 2000)
    for tag, base_start, base_end, head_start, head_end in matcher.get_opcodes():
        old, new = base[base_start:base_end], head[head_start:head_end]
        yield from _pair_rewordings(old, new) if tag == "replace" else _in_order(old, new)


def _pair_rewordings(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    if not old or not new or max(len(old), len(new)) > _LONGEST_ALIGNED:
        yield from _in_order(old, new)
        return
    places = itertools.product(range(len(old)), range(len(new)))
    score, (i, j) = max((_similarity(old[i], new[j]), (i, j)) for i, j in places)
    if score < _SIMILAR:
        yield from _in_order(old, new)
        return
    yield from _pair_rewordings(old[:i], new[:j])
    yield old[i], new[j]
    yield from _pair_rewordings(old[i + 1 :], new[j + 1 :])


def _in_order(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    return itertools.zip_longest(old, new, fillvalue="")


def _similarity(first: str, second: str) -> float:
    """The share of the shorter text's words that the other has."""
    words = [set(re.findall(r"\w+", text.lower())) for text in (first, second)]
    return len(words[0] & words[1]) / (min(map(len, words)) + 0.01 * max(map(len, words)) + 1e-9)
