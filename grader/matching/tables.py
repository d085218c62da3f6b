"""The cells of a text's tables."""

import re
from bisect import bisect_right
from itertools import accumulate, zip_longest
from typing import NamedTuple

from grader.core.verdicts import Span

_RULE = r"(?=.*\|)[-|: ]*+"
_CELL = r"(?:^ ?\||\||^)([^|]++|(?=\|))"
# A line below a table is about that table, unless it is the title of the next.
_FOOTNOTE = r"(?!#)(?!.*: ?$) ?\S"


class Cell(NamedTuple):
    """A cell below a table's header."""

    span: Span
    column: int
    row: list[Span]
    header: list[str]
    notes: list[str]  # the title of its section of rows, the lines above the table, and that below

    @property
    def heading(self) -> str:
        return self.header[self.column] if self.column < len(self.header) else ""


def cell_at(cells: list[Cell], offset: int) -> Cell | None:
    """Returns the cell that holds a character."""
    place = bisect_right(cells, offset, key=lambda cell: cell.span[0])
    return cells[place - 1] if place and offset < cells[place - 1].span[1] else None


def table_cells(text: str) -> list[Cell]:
    lines = text.split("\n") if "|" in text else []
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    cells: list[Cell] = []
    done = 0
    for rule, line in enumerate(lines):
        if rule <= done or not re.fullmatch(_RULE, line):
            continue
        header = [cell.strip() for cell in re.findall(_CELL, lines[rule - 1].rstrip())]
        above = list(filter(str.strip, lines[max(done, rule - 5) : rule - 1]))
        done = rule + 1
        while done < len(lines) and "|" in lines[done]:
            done += 1
        below = list(filter(re.compile(_FOOTNOTE).match, lines[done : done + 2]))
        around = notes = above[:-3:-1] + below[:1]
        for number in range(rule + 1, done):
            found = re.finditer(_CELL, lines[number].rstrip())
            row = [(starts[number] + cell.start(1), starts[number] + cell.end(1)) for cell in found]
            name, *texts = [text[start:end].strip() for start, end in row] or [""]
            has_units = name.lower() in ("", "unit", "units") and not re.search(
                "[1-9]", lines[number]
            )
            if number == rule + 1 and has_units:
                header = list(map(" ".join, zip_longest(header, [name, *texts], fillvalue="")))
            elif texts and not any(texts):
                notes = [name, *around]
            cells += (Cell(span, place, row, header, notes) for place, span in enumerate(row))
    return cells
