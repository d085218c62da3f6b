"""The rows of a CSV, TSV, XLSX or JSON Lines table, under its header."""

import csv
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple

from grader.core import limits
from grader.core.errors import InputError
from grader.core.spelling import fold
from grader.inputs.files.nodes import quoted
from grader.inputs.files.packed import office_archive, read_as
from grader.inputs.files.text import decode, read_user_bytes

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
TABLE_SUFFIXES = (*SHEET_SUFFIXES, ".jsonl")
_HEADER_WITHIN = 30  # rows that are not empty


class Cell(NamedTuple):
    text: str
    name: str  # as a spreadsheet shows it, such as "C4"
    turned_into: str = ""  # such as "a date", where a workbook has lost what was typed


@dataclass(frozen=True)
class TableRow:
    line: int  # of the file, where the row starts; in a workbook, the row's number
    cells: Mapping[str, Cell]  # by header as written; none is empty
    columns: tuple[str, ...]  # the whole header; in JSON Lines, the row's own keys

    def text(self, column: str) -> str:
        """Returns a cell's text under any spelling of its header, or else an empty text."""
        wanted = fold(column)
        return next((cell.text for key, cell in self.cells.items() if fold(key) == wanted), "")


# A row before its header is known: its line, and its cells that are not empty, by column from 0.
_Line = tuple[int, dict[int, Cell]]


def table_rows(data: bytes, path: str, expected: Collection[str] = ()) -> list[TableRow]:
    """Returns the rows that are not empty. `expected` names columns that the table may have, which
    tell its header from a title above it.
    """
    known = {fold(name) for name in expected}
    if path.lower().endswith(".jsonl"):
        return list(_json_rows(decode(data, path), path, known))
    if not path.lower().endswith(".xlsx"):
        return list(_under_header(_delimited(decode(data, path), path, known), path, known))
    sheets = _worksheets(data, path)
    matches = [_header(sheet, known)[0][0] for sheet in sheets]
    # Sheets of notes are passed over, but a set may be spread over several.
    enough = min(2, max(matches, default=0))
    chosen = [sheet for sheet, count in zip(sheets, matches, strict=True) if count >= enough]
    chosen = chosen if enough else chosen[:1]
    return [row for sheet in chosen for row in _under_header(sheet, path, known)]


def read_user_table(path: str, expected: Collection[str] = ()) -> list[TableRow]:
    """Reads a table named on the command line, which may be much larger than a document."""
    return table_rows(read_user_bytes(path, limits.MAX_EXPORT_BYTES), path, expected)


def workbook_text(data: bytes, path: str) -> str:
    """Returns a workbook that is itself a document: a line a row, with bars between its cells."""

    def line(cells: dict[int, Cell]) -> str:
        texts = (cells[at].text if at in cells else "" for at in range(max(cells) + 1))
        return " | ".join(" ".join(text.split()) for text in texts) + "\n"

    sheets = _worksheets(data, path)
    return "\n".join("".join(line(cells) for _, cells in sheet) for sheet in sheets)


def _header(lines: Iterable[_Line], known: set[str]) -> tuple[tuple[int, int], int]:
    """Returns how well the best of the first rows would serve as the header, and its index."""
    first = [cells.values() for _, cells in itertools.islice(lines, _HEADER_WITHIN)]
    matches = [sum(fold(cell.text[:100]) in known for cell in cells) for cells in first]
    if any(matches):
        index = max(range(len(first)), key=lambda index: (matches[index], len(first[index]) > 1))
    else:
        index = next((index for index, cells in enumerate(first) if len(cells) > 1), 0)
    return ((matches[index], len(first[index])) if first else (0, 0)), index


def _under_header(lines: list[_Line], path: str, known: set[str]) -> Iterator[TableRow]:
    if not lines:
        return
    start = _header(lines, known)[1]
    header_line, header = lines[start]
    names = {column: " ".join(cell.text.split()) for column, cell in header.items()}
    seen: set[str] = set()
    for column, name in names.items():
        if fold(name) in seen:
            cause = f"cell {header[column].name} repeats the header {quoted(name)}"
            raise InputError.at(path, cause, header_line)
        seen.add(fold(name))
    columns = tuple(names.values())
    first = min(names)  # what stands before it is a program's row numbers
    for line, cells in lines[start + 1 :]:
        if stray := [cells[column] for column in cells if column > first and column not in names]:
            advice = "name its column, or put a cell that holds the separator in double quotes"
            cause = f"cell {stray[0].name} ({quoted(stray[0].text)}) has no header; {advice}"
            raise InputError.at(path, cause, line)
        if named := {names[column]: cell for column, cell in cells.items() if column in names}:
            yield TableRow(line, named, columns)


def _delimited(text: str, path: str, known: set[str]) -> list[_Line]:
    """Splits the text at the separator that gives the best header."""

    def fitness(separator: str) -> tuple[int, int, int]:
        first: list[_Line] = []
        with suppress(InputError):
            first.extend(itertools.islice(_split(text, separator, path), _HEADER_WITHIN))
        (matches, width), index = _header(first, known)
        return matches, -index if width > 1 and not matches else -_HEADER_WITHIN, width

    separators = "\t,;" if path.lower().endswith(".tsv") else ",;\t"
    return list(_split(text, max(separators, key=fitness), path))


def _split(text: str, separator: str, path: str) -> Iterator[_Line]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for number, row in enumerate(reader, 1):
            texts = enumerate(map(str.strip, row))
            if cells := {at: Cell(each, _cell_name(at, number)) for at, each in texts if each}:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        cause = 'a quoted cell is not closed where it ends; a quote inside one is written ""'
        raise InputError.at(path, cause, line) from None


def _cell_name(column: int, row: int | str = "") -> str:
    before = _cell_name(column // 26 - 1) if column >= 26 else ""
    return f"{before}{chr(ord('A') + column % 26)}{row}"


def _worksheets(data: bytes, path: str) -> list[list[_Line]]:
    import warnings

    import openpyxl

    archive = office_archive(data, path, limits.MAX_XLSX_BYTES)
    sheets: list[list[_Line]] = []
    room = limits.MAX_CELLS
    with (
        read_as("an Excel workbook", path),
        warnings.catch_warnings(action="ignore"),  # of features that it could not write back
        closing(openpyxl.load_workbook(archive, read_only=True, data_only=True)) as book,
    ):
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            sheet.reset_dimensions()  # some programs state a wrong size
            prefix = f"{sheet.title}!" if visible[1:] else ""
            sheets.append([])
            for number, row in enumerate(sheet.iter_rows(), 1):
                if (room := room - 1 - len(row)) < 0:
                    cause = f"has more than the limit of {limits.MAX_CELLS:,} cells"
                    raise InputError.at(path, cause)
                cells = {}
                for at, cell in enumerate(row):
                    text, kind = _as_typed(cell.value, cell.number_format or "General")
                    if text:
                        cells[at] = Cell(text, prefix + _cell_name(at, number), kind)
                if cells:
                    sheets[-1].append((number, cells))
    return [sheet for sheet in sheets if sheet]


def _as_typed(value: object, style: str) -> tuple[str, str]:
    """Returns a workbook's value as text, and what it became if it was typed some other way."""
    if value is None or isinstance(value, str):
        # A workbook escapes control characters, the carriage return among them.
        text = (value or "").replace("_x000D_", "\r")
        return re.sub(r"\r\n?", "\n", text).strip(), ""
    if isinstance(value, bool):
        return str(value).lower(), ""
    if isinstance(value, int | float):
        number = Decimal(f"{value:.15g}")
        if "%" in style:
            return f"{(number * 100).normalize():f}%", ""
        return f"{number:f}", "" if style in ("General", "@", "0") else "a formatted number"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    is_as_shown = type(value) is date and style.lower().replace("\\", "") == "yyyy-mm-dd"
    return str(value), "" if is_as_shown else "a date or time"


def _json_rows(text: str, path: str, known: set[str]) -> Iterator[TableRow]:
    for line, record in json_lines(text, path):
        cells = {}
        for key, value in _fields(record, known):
            written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            # A log that cuts its texts short may leave half of a character.
            written = written.encode(errors="replace").decode().strip()
            if value is not None and written:
                cells[key] = Cell(written, key)
        if cells:
            yield TableRow(line, cells, tuple(record))


def _fields(record: Mapping[str, object], known: set[str]) -> Iterator[tuple[str, object]]:
    """Yields what a record holds under names such as `input.text` and `messages.1.content`.

    An object or a list that is known by its name is taken whole.
    """
    waiting = list(record.items())[::-1]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict | list) and fold(name) not in known:
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            # Numbers are no documents, and an embedding has thousands in each row.
            texts = [(key, part) for key, part in parts if isinstance(part, str | dict | list)]
            waiting += [(f"{name}.{key}", part) for key, part in reversed(texts)]
        else:
            yield name, value


def json_lines(text: str, path: str) -> Iterator[tuple[int, dict[str, object]]]:
    """Yields the object on each line of a JSON Lines file, with the line's number."""
    # Not splitlines: a JSON string may hold a line separator such as U+2028.
    for line, written in enumerate(text.split("\n"), start=1):
        if not written.strip():
            continue
        try:
            record = json.loads(written)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError.at(path, "each line must be one JSON object", line)
        yield line, record
