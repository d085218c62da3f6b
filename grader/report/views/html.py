"""The report as one HTML file that needs no network and lets no text of the report run."""

import base64
import hashlib
from bisect import bisect
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from grader.core.escaping import printable
from grader.core.results import Count, Report
from grader.report import layout
from grader.report.selection import Concern, foremost, grouped, shown_rows
from grader.report.sentences import (
    headline,
    legend,
    rows,
)
from grader.report.views.gfm import split_names
from grader.report.views.page.data import page_data

_MOST_PLOTS = 12
_SIGNS = {
    "lost": "✕",
    "forbidden": "✕",
    "invented": "✕",
    "unstable": "▼",
    "brittle": "≈",
    "missing": "∅",
    "error": "?",
    "flaky": "~",
    "improved": "▲",
    "kept": "✓",
}
_TONES = {
    Concern.BLOCKS: "fail",
    Concern.WARNS: "warn",
    Concern.UNJUDGED: "error",
    Concern.IMPROVED: "improved",
    Concern.NONE: "steady",
}


def render_html(report: Report) -> str:
    entries = shown_rows(report)
    documents = grouped(entries, lambda entry: id(entry.document))  # worst first
    return render_page(
        "page.html",
        script=_asset("page.js"),
        report=report,
        sections=layout.sections(report, entries),
        layout=layout,
        headline=headline,
        legend=legend,
        rows=rows,
        signs=_SIGNS,
        tones=_TONES,
        listed=foremost(entries),
        numbers={entry: number for number, entry in enumerate(entries)},
        plotted=[entry for entry in entries if entry.row.trend][:_MOST_PLOTS],
        heat_map=[sorted(cells, key=lambda entry: entry.position) for cells in documents],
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
    return files("grader.report.views.page").joinpath(name).read_text(encoding="utf-8")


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
