"""The data that the page's script draws from, which keeps thousands of samples out of the DOM."""

import json
from collections.abc import Sequence

from grader.core.results import Document, Sample
from grader.core.verdicts import Passage
from grader.report.selection import RowEntry
from grader.report.sentences import rows


def page_data(entries: Sequence[RowEntry]) -> str:
    """Returns JSON that is safe inside a script element."""
    documents = {id(entry.document): entry.document for entry in entries}
    suites = {id(entry.document): entry.suite.id for entry in entries}
    numbers = {key: number for number, key in enumerate(documents)}
    columns = {id(row): i for d in documents.values() for i, row in enumerate(d.facts)}
    data = {
        "documents": [_document(each) | {"suite": suites[key]} for key, each in documents.items()],
        "facts": [
            _fact(entry)
            | {"document": numbers[id(entry.document)], "column": columns[id(entry.row)]}
            for entry in entries
        ],
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _fact(entry: RowEntry) -> dict[str, object]:
    row = entry.row
    return {
        "label": row.label,
        "kind": row.kind,
        "result": rows.result(entry),
        "removed": entry.document.removed or row.change == "removed",
        "forbidden": row.role == "forbidden",
        "sought": row.sought,
        "base": row.base and rows.count_text(row.base),
        "head": rows.count_text(row.head),
        "marks": rows.marks(entry),
        "evidence": rows.evidence_lines(entry),
        "trend": [point.model_dump() for point in row.trend],
    }


def _document(document: Document) -> dict[str, object]:
    return {
        "id": document.id,
        "path": document.path,
        "errors": document.errors,
        "labels": [row.label for row in document.facts],
        "forbidden": [row.role == "forbidden" for row in document.facts],
        "base": _distinct(document.base_samples or []),
        "head": _distinct(document.head_samples),
    }


def _distinct(samples: list[Sample]) -> list[dict[str, object]]:
    """Lists each summary once, with how often it was written."""
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        key = (sample.text, sample.error, sample.truncated, *sample.verdicts, *sample.invented)
        groups.setdefault(key, []).append(sample)
    return [_sample(group[0]) | {"times": len(group)} for group in groups.values()]


def _sample(sample: Sample) -> dict[str, object]:
    fields = {
        "text": sample.text,
        "error": sample.error,
        "truncated": sample.truncated,
        "verdicts": [(v.kept, v.reason, v.span) for v in sample.verdicts],
        "invented": _passages(sample.invented),
        "values": _passages(sample.unsupported_values),
        "metrics": " · ".join(
            f"{name} {rows.metric_value(name, value)}" for name, value in sample.metrics.items()
        ),
    }
    return {name: value for name, value in fields.items() if value}


def _passages(passages: list[Passage]) -> list[object]:
    return [(passage.text, passage.reason, passage.span) for passage in passages]
