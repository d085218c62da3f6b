"""Cuts the edit of one file into lines and sentences that can each be undone alone."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from grader.sources.alignment import align
from grader.sources.edit import FileEdit, split_lines

# After a sentence's end, or after the \n of a string in JSON or Python.
_SENTENCE_BREAK = re.compile(r"(?<=[^\d\s][.!?]\s)(?=\S)|(?<=\d\d[.!?]\s)(?=\S)|(?<=\\n)(?!\\n)")
_LINE = re.compile(r"""(\s*(?:[-*] |["']?\w+["']?\s*[:=] ?["']+)?)(.*?)(["']*,?\s{0,80})""", re.S)


@dataclass(frozen=True, eq=False)
class Segment:
    """Text that base and head disagree on. Either side may be empty."""

    base: str
    head: str
    line: int  # in the head's file; for a removal, where it stood


def texts_of(pieces: Sequence[str | Segment], undone: Collection[Segment]) -> list[str]:
    """Gives each piece's text as it is at head, or at base if it is undone."""
    return [p if isinstance(p, str) else p.base if p in undone else p.head for p in pieces]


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
        sentences = texts_of(self.pieces, undone)
        spaced = (each if each.endswith((" ", "\\n")) else f"{each} " for each in sentences if each)
        return opening + "".join(spaced).rstrip() + closing


class SegmentedEdit:
    def __init__(self, edit: FileEdit) -> None:
        self.path = edit.path
        self.head = edit.head
        self._lines = []
        number = 1
        for base, head in align(split_lines(edit.base), split_lines(edit.head)):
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
        for old, new in align(list(filter(None, before)), list(filter(None, after)))
    ]
    changed = any(isinstance(piece, Segment) for piece in pieces)
    return pieces if changed else [Segment(base, head, line)]


def _frame(line: str) -> tuple[str, str, str]:
    """Splits a line into its indent or opening quote, its words, and what closes it."""
    found = _LINE.fullmatch(line)
    return (found[1], found[2], found[3]) if found else ("", line, "")
