"""The cells of a text's Markdown tables."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from grader.core.verdicts import Span

_RULE = re.compile(r"[-|: ]*+")
_CELL = re.compile(r"(?:^ ?\||\||^)([^|]++|(?=\|))")


class Cell(NamedTuple):
    span: Span
    column: int
    row: list[Span]
    header: list[str]
    caption: str  # the line above the table

    @property
    def heading(self) -> str:
        return self.header[self.column] if self.column < len(self.header) else ""


class Tables:
    def __init__(self, text: str) -> None:
        self._cells = list(_cells(text)) if "|" in text else []

    def __bool__(self) -> bool:
        return bool(self._cells)

    def cell_at(self, offset: int) -> Cell | None:
        """Returns the cell, below a header, that holds a character."""
        place = bisect_right(self._cells, offset, key=lambda cell: cell.span[0])
        return self._cells[place - 1] if place and offset < self._cells[place - 1].span[1] else None


def _cells(text: str) -> Iterator[Cell]:
    header: list[str] = []
    caption = last = ""
    start = 0
    for line in text.split("\n"):
        if "|" not in line:
            header, caption, last = [], line.strip() or caption * (not header), ""
        elif _RULE.fullmatch(line):
            header = header or [cell.strip() for cell in _CELL.findall(last.rstrip())]
        elif header:
            found = _CELL.finditer(line.rstrip())
            row = [(start + cell.start(1), start + cell.end(1)) for cell in found]
            yield from (Cell(span, place, row, header, caption) for place, span in enumerate(row))
        else:
            last = line
        start += len(line) + 1
