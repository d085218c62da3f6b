"""Labelled rows, read from JSON Lines or a spreadsheet."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.config.formats import SHEET_SUFFIXES
from grader.config.nodes import quoted
from grader.config.record import setting
from grader.config.tables import SheetCell, TableRow, json_lines, read_user_table
from grader.config.text import read_user_file
from grader.core.errors import InputError, Problem
from grader.core.stored import short_digest
from grader.core.text import fold

Task = Literal["presence", "groundedness", "coherence"]

_TASKS: dict[str, Task] = {
    "present": "presence",
    "grounded": "groundedness",
    "coherence": "coherence",
}
_COLUMNS = ("id", "doc_id", "document", "summary", "claim", "language", "votes", *_TASKS)
# A spreadsheet writes its truth values to CSV in its own language.
_TRUE = r"(?i)(true|yes|y|1|1\.0|wahr|vrai|verdadero)"
_FALSE = r"false|no|n|0|0\.0|falsch|faux|falso"
_MAX_PROBLEMS = 10


@dataclass(frozen=True, kw_only=True)
class LabelledRow:
    id: str
    group: str  # rows about one document are related, and are resampled together
    summary: str
    label: float  # true or false, or a rating from 1 to 5
    claim: str
    document: str
    language: str
    consensus: float  # the share of voters who gave this label


@dataclass(frozen=True)
class LabelledSet:
    task: Task
    rows: list[LabelledRow]


def read_rows(path: str, *, limit: int | None = None, documents: str | None = None) -> LabelledSet:
    """Reads up to `limit` rows. Coherence rows without a `document` take it from `documents`."""
    if not (table := list(itertools.islice(_table(path), limit))):
        raise InputError.at(path, "has no rows")
    if not (keys := [key for key in _TASKS if key in map(fold, table[0].columns)]):
        cause = "has no label; a row needs the key present, grounded or coherence"
        raise InputError.at(path, cause, table[0].line)
    texts = {}
    if keys[0] == "coherence" and not all(row.text("document") for row in table):
        documents = documents or str(Path(path).with_stem(f"{Path(path).stem}-documents"))
        if not Path(documents).exists():
            cause = f"its rows have no 'document' and there is no {documents}; give --documents"
            raise InputError.at(path, cause)
        texts = {row.text("doc_id"): row.text("document") for row in _table(documents)}
    rows, problems = [], []
    for row in table:
        try:
            rows.append(_labelled(row, keys[0], texts))
        except ValueError as error:
            problems.append(Problem(path, str(error), row.line))
    if problems:
        raise InputError(problems[:_MAX_PROBLEMS])
    return LabelledSet(_TASKS[keys[0]], rows)


def _table(path: str) -> Iterator[TableRow]:
    """Yields each row with its values as text, as a spreadsheet has them."""
    if path.lower().endswith(SHEET_SUFFIXES):
        yield from read_user_table(path, _COLUMNS)
        return
    for line, record in json_lines(read_user_file(path), path):
        cells = {
            key: SheetCell(value if isinstance(value, str) else json.dumps(value), key)
            for key, value in record.items()
            if value is not None
        }
        yield TableRow(line, cells, tuple(record))


def _labelled(row: TableRow, key: str, documents: Mapping[str, str]) -> LabelledRow:
    def required(name: str) -> str:
        for column, cell in row.cells.items():
            if fold(column) == name and not cell.turned_into:
                return cell.text
        raise ValueError(f"'{name}' is missing, or is not text")

    written = row.text(key)
    if key == "coherence":
        if not 1 <= (label := float(setting(written) or 0)) <= 5:
            raise ValueError(f"'coherence' must be a number from 1 to 5, not {quoted(written)}")
    elif flag := re.fullmatch(f"{_TRUE}|{_FALSE}", written):
        label = bool(flag[1])
    else:
        raise ValueError(f"'{key}' must be true or false, not {quoted(written)}")
    summary, doc_id = required("summary"), row.text("doc_id")
    document = (
        ""
        if key == "present"
        else row.text("document") or documents.get(doc_id) or required("document")
    )
    votes = re.fullmatch(r"\[?(\d+) ?(?:[,;/]|of) ?([1-9]\d*)\]?", row.text("votes"))
    said_yes = int(votes[1]) / int(votes[2]) if votes else bool(label)
    return LabelledRow(
        id=row.text("id") or f"line {row.line}",
        group=doc_id or short_digest(document or summary),
        summary=summary,
        label=label,
        claim=required("claim") if key == "present" else "",
        document=document,
        language=row.text("language") or "en",
        consensus=said_yes if label else 1 - said_yes,
    )
