"""The data that the page's script draws from, which keeps thousands of samples out of the DOM."""

import json
from collections.abc import Sequence

from grader.core.results import Document, Sample
from grader.report.selection import ShownRow
from grader.report.sentences import rows


def page_data(entries: Sequence[ShownRow], documents: Sequence[Sequence[ShownRow]]) -> str:
    """Returns JSON that is safe inside a script element. `documents` groups the same rows."""
    numbers = {entry: number for number, own in enumerate(documents) for entry in own}
    data = {
        "documents": [_document(own[0].document, own[0].suite.id) for own in documents],
        "facts": [_fact(entry, numbers[entry]) for entry in entries],
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _fact(entry: ShownRow, document: int) -> dict[str, object]:
    row = entry.row
    return {
        "document": document,
        "column": entry.position,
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


def _document(document: Document, suite: str) -> dict[str, object]:
    return {
        "suite": suite,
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
    metrics = (f"{name} {rows.metric_value(name, value)}" for name, value in sample.metrics.items())
    shown = {"text", "error", "truncated", "invented", "unsupported_values"}
    return sample.model_dump(include=shown, by_alias=True, exclude_defaults=True) | {
        "verdicts": [(verdict.kept, verdict.reason, verdict.span) for verdict in sample.verdicts],
        "metrics": " · ".join(metrics),
    }
