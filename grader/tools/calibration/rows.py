"""Labelled rows, read from JSON Lines or a spreadsheet whose first row shows its shape."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from grader.core.errors import InputError, Problem
from grader.core.stored import short_digest
from grader.inputs.files.structured import SHEET_SUFFIXES
from grader.inputs.files.tables import json_lines
from grader.inputs.files.text import read_user_file
from grader.tools.calibration.sheets import sheet_records

Task = Literal["presence", "groundedness", "coherence"]

_LABEL_KEYS: dict[Task, str] = {
    "presence": "present",
    "groundedness": "grounded",
    "coherence": "coherence",
}
_SHAPES = (
    "{summary, claim, present}, {document, summary, grounded} or {document or doc_id, summary, "
    "coherence}"
)
_MAX_PROBLEMS = 10


@dataclass(frozen=True, kw_only=True)
class LabelledRow:
    id: str
    group: str  # rows about one document are related, and are resampled together
    summary: str
    label: float  # 1 or 0, or a rating from 1 to 5
    claim: str = ""
    document: str = ""
    language: str = "en"
    consensus: float = 1.0  # the share of voters who gave this label


@dataclass(frozen=True)
class LabelledSet:
    task: Task
    rows: list[LabelledRow]


def read_rows(path: str, *, limit: int | None = None, documents: str | None = None) -> LabelledSet:
    """Reads up to `limit` rows. Coherence rows without a `document` take it from `documents`."""
    records = dict(itertools.islice(_records(path), limit))
    if not records:
        raise InputError.at(path, "has no rows")
    task = _task(path, *next(iter(records.items())))
    texts: Mapping[str, str] = {}
    if task == "coherence" and any("document" not in record for record in records.values()):
        texts = _read_documents(documents or _sibling(path))
    rows, problems = [], []
    for line, record in records.items():
        try:
            rows.append(_row(task, record, line, texts))
        except ValueError as error:
            problems.append(Problem(path, str(error), line))
    if problems:
        raise InputError(problems[:_MAX_PROBLEMS])
    return LabelledSet(task, rows)


def _records(path: str) -> Iterator[tuple[int, dict[str, object]]]:
    if path.lower().endswith(SHEET_SUFFIXES):
        return sheet_records(path)
    return json_lines(read_user_file(path), path)


def _task(path: str, line: int, record: Mapping[str, object]) -> Task:
    for task, key in _LABEL_KEYS.items():
        if key in record:
            return task
    raise InputError.at(path, f"has no label; rows must have the keys {_SHAPES}", line)


def _sibling(path: str) -> str:
    suffix = Path(path).suffix if path.lower().endswith(SHEET_SUFFIXES) else ".jsonl"
    sibling = Path(path).parent / f"{Path(path).stem}-documents{suffix}"
    if not sibling.is_file():
        raise InputError.at(
            path, f"its rows have no 'document' and there is no {sibling}; give --documents"
        )
    return str(sibling)


def _read_documents(path: str) -> dict[str, str]:
    texts = {}
    for line, record in _records(path):
        document = record.get("document")
        if "doc_id" not in record or not isinstance(document, str):
            raise InputError.at(path, "rows must have the keys {doc_id, document}", line)
        texts[str(record["doc_id"])] = document
    return texts


def _row(
    task: Task, record: Mapping[str, object], line: int, documents: Mapping[str, str]
) -> LabelledRow:
    summary = _text(record, "summary")
    document = "" if task == "presence" else _document(record, documents)
    label = _rating(record) if task == "coherence" else _flag(record, _LABEL_KEYS[task])
    return LabelledRow(
        id=str(record.get("id", f"line {line}")),
        group=str(record.get("doc_id") or short_digest(document or summary)),
        summary=summary,
        label=label,
        claim=_text(record, "claim") if task == "presence" else "",
        document=document,
        language=_text(record, "language") if "language" in record else "en",
        consensus=_consensus(record.get("votes"), label),
    )


def _text(record: Mapping[str, object], key: str) -> str:
    value = record.get(key)
    if not isinstance(value, str):
        raise ValueError(f"'{key}' must be text" if key in record else f"'{key}' is missing")
    return value


def _document(record: Mapping[str, object], documents: Mapping[str, str]) -> str:
    if "document" in record or not documents:
        return _text(record, "document")
    if (doc_id := str(record.get("doc_id"))) not in documents:
        raise ValueError(f"the documents file has no doc_id {doc_id!r}")
    return documents[doc_id]


def _flag(record: Mapping[str, object], key: str) -> float:
    if record.get(key) not in (True, False):
        raise ValueError(f"'{key}' must be true or false")
    return float(bool(record[key]))


def _rating(record: Mapping[str, object]) -> float:
    value = record.get("coherence")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 1 <= value <= 5:
        raise ValueError("'coherence' must be a number from 1 to 5")
    return float(value)


def _consensus(votes: object, label: float) -> float:
    match votes:
        case [int(said_yes), int(voters)] if 0 <= said_yes <= voters and voters:
            return said_yes / voters if label else 1 - said_yes / voters
    return 1.0
