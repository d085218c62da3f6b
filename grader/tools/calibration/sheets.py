"""Labels kept in a spreadsheet, as the values that JSON Lines would hold."""

import re
from collections.abc import Iterator

from grader.core.errors import InputError
from grader.core.spelling import fold
from grader.inputs.files import values
from grader.inputs.files.nodes import quoted
from grader.inputs.files.tables import SheetCell, read_user_table

_TEXTS = ("id", "doc_id", "document", "summary", "claim", "language")
_LABELS = ("present", "grounded", "coherence")
_KEYS = {fold(key): key for key in (*_TEXTS, *_LABELS, "votes")}
# A spreadsheet writes its truth values to CSV in its own language.
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False),
}


def sheet_records(path: str) -> Iterator[tuple[int, dict[str, object]]]:
    rows = read_user_table(path, _KEYS)
    columns = {fold(column) for row in rows for column in row.cells}
    for row in rows:
        # A label left blank is a fault of its row, and must not hide what the sheet is for.
        record: dict[str, object] = dict.fromkeys(columns.intersection(_LABELS))
        for column, cell in row.cells.items():
            if key := _KEYS.get(fold(column)):
                try:
                    record[key] = _value(key, cell)
                except ValueError as error:
                    cause = f"cell {cell.name} holds {quoted(cell.text)}, but '{key}' {error}"
                    raise InputError.at(path, cause, row.line) from None
        yield row.line, record


def _value(key: str, cell: SheetCell) -> object:
    if key == "coherence":
        if (rating := values.setting(cell.text)) is None or not 1 <= rating <= 5:
            raise ValueError("must be a number from 1 to 5")
        return float(rating)
    if key == "votes":
        if not (votes := re.fullmatch(r"\[?(\d{1,9}) ?(?:[,;/]|of) ?(\d{1,9})\]?", cell.text)):
            raise ValueError("must be written as [2, 3] or 2 of 3")
        return [int(votes[1]), int(votes[2])]
    if key in _LABELS:
        if cell.text.lower() not in _FLAGS:
            raise ValueError("must be true or false")
        return _FLAGS[cell.text.lower()]
    if cell.turned_into and key not in ("id", "doc_id"):
        raise ValueError(f"must be text, not {cell.turned_into}; format the column as text")
    return cell.text
