"""The report as one HTML file that needs no network and lets no text of the report run."""

import base64
import hashlib
import json
from bisect import bisect
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from grader.core.results import Count, Document, Report, Sample
from grader.core.text import printable
from grader.report import layout, rows, sentences
from grader.report.gfm import split_names
from grader.report.rows import ShownRow, foremost, grouped, shown_rows


def page_data(entries: Sequence[ShownRow], documents: Sequence[Sequence[ShownRow]]) -> str:
    """Returns JSON that is safe inside a script element. `documents` groups the same rows."""
    numbers = {entry: number for number, own in enumerate(documents) for entry in own}
    data = {
        "documents": [_document(own[0].document, own[0].suite.id) for own in documents],
        "meanings": rows.MEANINGS,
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
        "standing": rows.standing(entry),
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
        "noLongerSaid": document.no_longer_said,
        "newlySaid": document.newly_said,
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


_MOST_PLOTS = 12


def render_html(report: Report) -> str:
    entries = shown_rows(report)
    documents = grouped(entries, lambda entry: id(entry.document))  # worst first
    return render_page(
        "page.html",
        script=_asset("page.js"),
        report=report,
        sections=layout.sections(report, entries),
        layout=layout,
        sentences=sentences,
        rows=rows,
        listed=foremost(entries),
        numbers={entry: number for number, entry in enumerate(entries)},
        plotted=[entry for entry in entries if entry.row.trend][:_MOST_PLOTS],
        heat_map=documents,
        data=Markup(page_data(entries, documents)),
    )


def render_page(template: str, script: str, **values: object) -> str:
    """Fills a template. Its policy allows the one style sheet, and `script` alone."""
    style = _asset("page.css")
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters.update(prose=_prose, heat=_heat)
    environment.tests["instance"] = isinstance
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.from_string(_asset(template)).render(
        values, style=Markup(style), script=Markup(script), policy=Markup(policy)
    )


def _asset(name: str) -> str:
    return files("grader.report").joinpath("page", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    parts = split_names(printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


def _heat(count: Count | None) -> str:
    """Returns the CSS class of a rate: from h0, never kept, to h4, always kept."""
    if count is None or not count.samples:
        return "none"
    return f"h{bisect([0.5, 0.8, 1], count.rate) + 1}" if count.kept else "h0"
