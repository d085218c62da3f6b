"""The cells of a text's tables."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, zip_longest
from typing import NamedTuple

from grader.core.verdicts import Span

_RULE = re.compile(r"[-|: ]*+")
_CELL = re.compile(r"(?:^ ?\||\||^)([^|]++|(?=\|))")
# A line below a table is about that table, unless it is the title of the next.
_FOOTNOTE = re.compile(r"(?!#)(?!.*: ?$) ?\S")


class Cell(NamedTuple):
    span: Span
    column: int
    row: list[Span]
    header: list[str]
    notes: list[str]  # the title of its section of rows, the lines above the table, and that below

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
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    done = 0
    for rule, line in enumerate(lines):
        if rule <= done or "|" not in line or not _RULE.fullmatch(line):
            continue
        header = [cell.strip() for cell in _CELL.findall(lines[rule - 1].rstrip())]
        first, done = done, rule + 1
        while done < len(lines) and "|" in lines[done]:
            done += 1
        above = [each for each in lines[max(first, rule - 5) : rule - 1] if each.strip()]
        below = [each for each in lines[done : done + 2] if _FOOTNOTE.match(each)]
        around = notes = [*above[:-3:-1], *below[:1]]
        for number in range(rule + 1, done):
            found = list(_CELL.finditer(lines[number].rstrip()))
            texts = [cell[1].strip() for cell in found]
            if number == rule + 1 and _is_row_of_units(texts):
                header = [" ".join(each) for each in zip_longest(header, texts, fillvalue="")]
            elif len(texts) > 1 and not any(texts[1:]):
                notes = [texts[0], *around]
            row = [(starts[number] + each.start(1), starts[number] + each.end(1)) for each in found]
            yield from (Cell(span, place, row, header, notes) for place, span in enumerate(row))


def _is_row_of_units(texts: list[str]) -> bool:
    has_name = bool(texts) and texts[0].lower() not in ("", "unit", "units")
    return not has_name and not re.search("[1-9]", "".join(texts))
