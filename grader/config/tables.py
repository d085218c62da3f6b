"""The rows of a CSV, TSV, XLSX or JSON Lines table, and the fixtures that they hold."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from grader.config.fixture_record import CHECK_KEYS, FIXTURE, stands_for_facts
from grader.config.formats import read_yaml
from grader.config.nodes import Builder, Node, quoted
from grader.config.record import one_or_more
from grader.config.text import check_text_size, decode, office_archive, read_as, read_user_bytes
from grader.core import limits
from grader.core.errors import InputError
from grader.core.text import closest, fold
from grader.matching.scan import parse_period

NO_VALUE = "a formula with no saved value"
_HEADER_WITHIN = 30  # rows that are not empty


class SheetCell(NamedTuple):
    text: str
    name: str  # as a spreadsheet shows it, such as "C4"
    turned_into: str = ""  # such as "a date", where a workbook has lost what was typed


@dataclass(frozen=True)
class TableRow:
    line: int  # of the file, where the row starts; in a workbook, the row's number
    cells: Mapping[str, SheetCell]  # by header as written; none is empty
    columns: tuple[str, ...]  # the whole header; in JSON Lines, the row's own keys

    def text(self, column: str) -> str:
        """Returns a cell's text under any spelling of its header, or else an empty text."""
        wanted = fold(column)
        return next((cell.text for key, cell in self.cells.items() if fold(key) == wanted), "")


# A row before its header is known: its line, and its cells that are not empty, by column from 0.
_Line = tuple[int, dict[int, SheetCell]]


def table_rows(data: bytes, path: str, expected: Collection[str] = ()) -> list[TableRow]:
    """Returns the rows that are not empty. `expected` names columns that the table may have, which
    tell its header from a title above it.
    """
    known = {fold(name) for name in expected}
    if path.lower().endswith(".jsonl"):
        return list(_json_rows(decode(data, path), path, known))
    if not path.lower().endswith(".xlsx"):
        return list(_under_header(_delimited(decode(data, path), path, known), path, known))
    sheets = list(worksheets(data, path, _as_typed).values())
    headers = (sheet[_header(sheet, known)[2]][1].values() for sheet in sheets)
    matches = [sum(bool(closest(cell.text, known)) for cell in header) for header in headers]
    # Sheets of notes are passed over, but a set may be spread over several.
    enough = min(2, max(matches, default=0))
    chosen = [sheet for sheet, count in zip(sheets, matches, strict=True) if count >= enough]
    chosen = chosen if enough else chosen[:1]
    return [row for sheet in chosen for row in _under_header(sheet, path, known)]


def read_user_table(path: str, expected: Collection[str] = ()) -> list[TableRow]:
    """Reads a table named on the command line, which may be much larger than a document."""
    return table_rows(read_user_bytes(path, limits.MAX_EXPORT_BYTES), path, expected)


def _header(lines: Iterable[_Line], known: set[str]) -> tuple[int, int, int]:
    """Returns the known names, width and index of the row that would serve best as the header."""
    first = [cells.values() for _, cells in itertools.islice(lines, _HEADER_WITHIN)]
    rows = [
        (sum(fold(cell.text[:100]) in known for cell in cells), len(cells), index)
        for index, cells in enumerate(first)
    ]
    return max(rows, key=lambda row: (row[0], row[1] > 1), default=(0, 0, 0))


def _under_header(lines: list[_Line], path: str, known: set[str]) -> Iterator[TableRow]:
    if not lines:
        return
    start = _header(lines, known)[2]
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
        matches, width, index = _header(first, known)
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
            if cells := {at: SheetCell(cell, _cell_name(at, number)) for at, cell in texts if cell}:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        cause = 'a quoted cell is not closed where it ends; a quote inside one is written ""'
        raise InputError.at(path, cause, line) from None


def _cell_name(column: int, row: int | str = "") -> str:
    before = _cell_name(column // 26 - 1) if column >= 26 else ""
    return f"{before}{chr(ord('A') + column % 26)}{row}"


_AsText = Callable[[object, str], tuple[str, str]]


def worksheets(data: bytes, path: str, as_text: _AsText) -> dict[str, list[_Line]]:
    """Returns the visible sheets that are not empty, by name. `as_text` reads a value in its
    number format. A formula with no saved value stands as it is written.
    """
    import warnings

    archive = office_archive(data, path, limits.MAX_XLSX_BYTES)
    sheets: dict[str, list[_Line]] = {}
    size = 0
    # openpyxl warns of features that it could not write back.
    with read_as("an Excel workbook", path), warnings.catch_warnings(action="ignore"):
        # A program that does not calculate may save 0 for each formula, and ask Excel to do it.
        settings = b"".join(archive.read(name) for name in archive.namelist() if "book" in name)
        unsaved = (None, 0) if b'fullCalcOnLoad="1"' in settings else (None,)
        # openpyxl gives either formulas or their values, which are read only as far as needed.
        saved = _rows(data, path, data_only=True)
        for place, row in _rows(data, path, data_only=False):
            values = row
            if any(cell.data_type == "f" for cell in row):
                values = next(found for at, found in saved if at == place)
            title, prefix, number = place
            cells = {}
            for at, (written, cell) in enumerate(zip(row, values, strict=True)):
                text, kind = as_text(cell.value, cell.number_format or "General")
                if written.data_type == "f" and cell.data_type == "n" and cell.value in unsaved:
                    text, kind = str(getattr(written.value, "text", written.value)), NO_VALUE
                if text:
                    check_text_size(size := size + len(text), data, path)
                    cells[at] = SheetCell(text, prefix + cell.coordinate, kind)
            if cells:
                sheets.setdefault(title, []).append((number, cells))
    return sheets


def _rows(data: bytes, path: str, *, data_only: bool) -> Iterator[tuple[Any, Any]]:
    """Yields each visible sheet's rows, under its title, its cells' prefix and the row's number."""
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    room = limits.MAX_CELLS
    for sheet in visible:
        sheet.reset_dimensions()  # some programs state a wrong size
        for number, row in enumerate(sheet.iter_rows(), 1):
            if (room := room - 1 - len(row)) < 0:
                raise InputError.at(path, f"has more than the limit of {limits.MAX_CELLS:,} cells")
            yield (sheet.title, f"{sheet.title}!" if visible[1:] else "", number), row


def as_shown(value: object, style: str) -> tuple[str, str]:
    """Returns a number as the workbook shows it. Dates stay in ISO form, which is unambiguous."""
    from xlfmt import format_value

    if type(value) in (int, float) and style.lower() not in ("general", "@"):
        # openpyxl's Accounting format lacks its semicolons, and xlfmt shows a bare locale as "$".
        style = re.sub(r"\[\$-.*?\]", "", style.replace("_)_(", "_);_(").replace(r"\)_(", r"\);_("))
        with suppress(ArithmeticError):
            return format_value(value, style).strip(), ""
    return _as_typed(value, style)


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
        if "%" in re.sub(r'".*?"|[\\_*].', "", style):  # and not a sign that is only shown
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
                cells[key] = SheetCell(written, key)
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


_FACT_COLUMNS = {fold(key) for key in CHECK_KEYS}
_MOST_KEYS = 5_000  # each is tried as a misspelling
_VARIABLE = re.compile(r"vars\.(.+)", re.IGNORECASE)
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_YEAR = r"(?:\d\d){1,2}"
_TIME = r"(?: \d\d?:\d\d(?::\d\d)?(?: [AP]M)?)"
# What a spreadsheet writes to CSV in place of what was typed.
_REWRITTEN = {
    "a date": (
        rf"(?:\d\d?[-./ ]+{_MONTH}(?:[-./ ]+{_YEAR})?|{_MONTH}[-/]{_YEAR}"
        rf"|\d\d?/\d\d?/{_YEAR}|\d\d?[-.]\d\d?[-.]\d{{4}}|\d{{4}}/\d\d?/\d\d?){_TIME}?"
        rf"|\d{{4}}-\d\d-\d\d{_TIME}"
    ),
    "a percentage with two decimals": r"\d+[.,]\d0%",
    "a number with an exponent": r"\d(?:[.,]\d+)?E\+\d\d",
}
_IN_WORDS = r"(?=.*[^\W\d])[\w ,.:/-]{,60}"
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|DIV/0!|N/A|NUM!|ERROR!)|Err:5\d\d")


def fixture_rows(data: bytes, builder: Builder, *, is_named: bool) -> list[Node] | None:
    """Returns a value for each row, or None for a table in a folder that has no column of facts."""
    try:
        rows = fixture_table(data, builder.path)
    except InputError:
        is_workbook = builder.path.lower().endswith(".xlsx")  # whose bytes give no sign
        if is_named or is_workbook or mentions_facts(data[:10_000], r"\w[\w -]*"):
            raise
        return None
    if is_named or _names_facts(column for row in rows for column in row.columns):
        return [_fixture(row, builder) for row in rows]
    return None


def fixture_table(data: bytes, path: str) -> list[TableRow]:
    mistaken = filter(stands_for_facts, "|".join(FIXTURE.aliases).split("|"))
    return table_rows(data, path, [*FIXTURE.names, *mistaken])


def mentions_facts(data: bytes, key_pattern: str) -> bool:
    """Seeks a key of facts in a file that is not parsed, whatever its encoding."""
    return _names_facts(re.findall(key_pattern, data.replace(b"\0", b"").decode("latin-1")))


def _names_facts(keys: Iterable[str]) -> bool:
    first = list(dict.fromkeys(keys))[:_MOST_KEYS]
    return any(re.match("must[kn]|keyfacts", fold(key)) or stands_for_facts(key) for key in first)


def _fixture(row: TableRow, builder: Builder) -> Node:
    pairs: list[tuple[Node, Node]] = []
    variables: list[tuple[Node, Node]] = []
    for column, cell in row.cells.items():
        # A variable's name minds letter case, which a header set in capitals has lost.
        variable = _VARIABLE.fullmatch(column.lower() if column.isupper() else column)
        if variable or fold(column) in FIXTURE.names:
            _check_as_typed(column, row, builder)
        key = Node(variable[1] if variable else column, row.line)
        (variables if variable else pairs).append((key, _value(column, cell, row.line, builder)))
    if variables:
        pairs.append((Node("vars", row.line), builder.mapping(variables, row.line)))
    fixture = builder.mapping(pairs, row.line)
    builder.spend(len(fixture.entries), row.line)
    return fixture


def _check_as_typed(column: str, row: TableRow, builder: Builder) -> None:
    cell = row.cells[column]
    kind = "a formula's error" if _FORMULA_ERROR.fullmatch(cell.text) else cell.turned_into
    if not kind and fold(column) in _FACT_COLUMNS and not builder.path.lower().endswith(".xlsx"):
        kind = _rewritten_as(cell.text, row)
    if kind:
        advice = "format the column as text and type it again"
        if fold(column) in _FACT_COLUMNS:
            advice += ", or write it as {value: …} or in double quotes"
        cause = f"the spreadsheet seems to have turned it into {kind}"
        builder.report(f"cell {cell.name} holds {quoted(cell.text)}: {cause}; {advice}", row.line)


def _rewritten_as(text: str, row: TableRow) -> str:
    """Says what a spreadsheet seems to have made of a fact, if anything."""
    if "\n" in text or re.search(rf"(?<!\w){re.escape(text)}(?!\w)", row.text("text")):
        return ""
    if re.fullmatch(_IN_WORDS, text):
        with suppress(ValueError):
            if parse_period(text, row.text("language") or "en").day:
                return "a date"
    return next((kind for kind, shape in _REWRITTEN.items() if re.fullmatch(shape, text)), "")


def _value(column: str, cell: SheetCell, line: int, builder: Builder) -> Node:
    key = fold(column)
    if key == "vars":
        return _yaml(cell.text, cell, line, builder) or Node(None, line)
    if key not in _FACT_COLUMNS and key != "source":
        return builder.string(cell.text, line)
    is_yaml_list = cell.text.startswith("- ") and "\n " in cell.text
    items: list[Node] = []
    for written in [cell.text] if is_yaml_list else cell.text.split("\n"):
        text = written if is_yaml_list else re.sub(r"^[-•]\s+", "", written.strip())
        has_keys = key not in ("source", "keyfacts") and ": " in text
        # Other lines are taken whole, so that `#1` or `@ana` needs no quotes.
        if is_yaml_list or has_keys or text.startswith(("{", "[", '"', "'")):
            if node := _yaml(text, cell, line, builder):
                items += one_or_more(node)
        elif text:
            items.append(builder.string(text, line))
    return builder.sequence(items, line)


def _yaml(text: str, cell: SheetCell, line: int, builder: Builder) -> Node | None:
    own = Builder(builder.path)
    try:
        if re.search(r"[{:,]\s*[“„‘]", text) and text.startswith("{"):
            raise own.error('it has curly quotes; YAML needs the straight "', line)
        nodes = read_yaml(text, own)
        own.raise_problems()
    except InputError as error:
        builder.report(f"cell {cell.name}: {error.problems[0].message}", line)
        return None
    builder.spend(sum(node.size for node in nodes), line)
    return _on_row(nodes[0], line) if nodes else None


def _on_row(node: Node, line: int) -> Node:
    """Gives a value and all below it the row's line, since a cell's lines are not the file's."""
    node.line = line
    for child in node.children:
        _on_row(child, line)
    return node
