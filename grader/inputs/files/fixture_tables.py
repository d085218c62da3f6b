"""The rows of a CSV, TSV or XLSX file as the values that a YAML file of fixtures would hold."""

import re
from collections.abc import Iterable
from contextlib import suppress

from grader.core.errors import InputError
from grader.core.spelling import fold
from grader.inputs.files import values
from grader.inputs.files.fixture_record import CHECK_KEYS, FixtureRecord
from grader.inputs.files.nodes import Builder, Node, quoted
from grader.inputs.files.tables import SheetCell, TableRow, table_rows
from grader.matching.values import parse_period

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
    mistaken = filter(FixtureRecord.stands_for_facts, "|".join(FixtureRecord.advice).split("|"))
    return table_rows(data, path, [*FixtureRecord.known_keys(), *mistaken])


def mentions_facts(data: bytes, key_pattern: str) -> bool:
    """Seeks a key of facts in a file that is not parsed, whatever its encoding."""
    return _names_facts(re.findall(key_pattern, data.replace(b"\0", b"").decode("latin-1")))


def _names_facts(keys: Iterable[str]) -> bool:
    first = list(dict.fromkeys(keys))[:_MOST_KEYS]
    return any(
        re.match("must[kn]|keyfacts", fold(key)) or FixtureRecord.stands_for_facts(key)
        for key in first
    )


def _fixture(row: TableRow, builder: Builder) -> Node:
    pairs: list[tuple[Node, Node]] = []
    variables: list[tuple[Node, Node]] = []
    for column, cell in row.cells.items():
        # A variable's name minds letter case, which a header set in capitals has lost.
        variable = _VARIABLE.fullmatch(column.lower() if column.isupper() else column)
        if variable or fold(column) in FixtureRecord.known_keys():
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
                items += values.one_or_more(node)
        elif text:
            items.append(builder.string(text, line))
    return builder.sequence(items, line)


def _yaml(text: str, cell: SheetCell, line: int, builder: Builder) -> Node | None:
    from grader.inputs.files.yaml_reader import read_yaml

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
