"""The report as one HTML file that needs no network and lets no text of the report run."""

import base64
import hashlib
import json
from bisect import bisect
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from grader.core.lists import grouped
from grader.core.results import Count, Document, Report, Sample
from grader.core.text import printable
from grader.report import layout, rows, sentences
from grader.report.gfm import split_names
from grader.report.rows import ShownRow, shown_rows


def _fact(entry: ShownRow, document: int) -> dict[str, object]:
    row = entry.row
    return row.model_dump(include={"label", "kind", "role", "sought", "trend"}) | {
        "document": document,
        "column": entry.position,
        "result": rows.result(entry),
        "standing": rows.standing(entry),
        "removed": entry.document.removed or row.change == "removed",
        "base": row.base and rows.count_text(row.base),
        "head": rows.count_text(row.head),
        "marks": rows.marks(entry),
        "evidence": rows.evidence_lines(entry),
    }


def _document(document: Document, suite: str) -> dict[str, object]:
    base, head = map(_distinct, document.sides)
    shown = {"id", "path", "errors", "no_longer_said", "newly_said"}
    return document.model_dump(include=shown, by_alias=True) | {
        "suite": suite,
        "rows": [(row.label, row.role) for row in document.facts],
        "base": base,
        "head": head,
    }


def _distinct(samples: list[Sample]) -> list[dict[str, object]]:
    """Lists each summary once, with how often it was written."""
    groups = grouped(
        samples, lambda own: (own.text, own.error, own.truncated, *own.verdicts, *own.invented)
    )
    return [_sample(group[0]) | {"times": len(group)} for group in groups]


def _sample(sample: Sample) -> dict[str, object]:
    metrics = (f"{name} {rows.metric_value(name, value)}" for name, value in sample.metrics.items())
    shown = {"text", "error", "truncated", "invented", "unsupported_values"}
    return sample.model_dump(include=shown, by_alias=True, exclude_defaults=True) | {
        "verdicts": [(verdict.kept, verdict.reason, verdict.span) for verdict in sample.verdicts],
        "metrics": " · ".join(metrics),
    }


def render_html(report: Report) -> str:
    entries = shown_rows(report)
    documents = grouped(entries, lambda entry: id(entry.document))  # worst first
    numbers = {entry: number for number, own in enumerate(documents) for entry in own}
    data = {
        "meanings": rows.MEANINGS,
        "documents": [_document(own[0].document, own[0].suite.id) for own in documents],
        "facts": [_fact(entry, numbers[entry]) for entry in entries],
    }
    return render_page(
        "page.html",
        script=_asset("page.js"),
        report=report,
        sections=layout.sections(report, entries),
        layout=layout,
        sentences=sentences,
        rows=rows,
        grouped=grouped,
        numbers={entry: number for number, entry in enumerate(entries)},
        entries=entries,
        heat_map=documents,
        # With no "<", no text of the report can end its script element.
        data=Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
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
