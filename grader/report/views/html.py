"""The report as one HTML file that needs no network and lets no text of the report run."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from grader.core.escaping import printable
from grader.core.results import Count, Report
from grader.report import selection
from grader.report.grouping import by_fact, entries_in, foremost
from grader.report.selection import Concern, RowEntry
from grader.report.sentences import (
    advice,
    background,
    causes,
    headline,
    legend,
    lists,
    rows,
    untested,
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
_NAME_START, _NAME_END = "\ufdd0", "\ufdd1"  # reserved by Unicode for a program's own use


def render_html(report: Report) -> str:
    entries = selection.shown_entries(report)
    news = list(filter(_is_news, entries))
    listed = foremost(by_fact(news))
    numbers = {id(entry.row): number for number, entry in enumerate(entries)}
    return render_page(
        "page.html",
        script=_asset("page.js"),
        report=report,
        advice=advice,
        background=background,
        causes=causes,
        headline=headline,
        legend=legend,
        lists=lists,
        rows=rows,
        untested=untested,
        selection=selection,
        quote=_quote,
        signs=_SIGNS,
        entries=entries,
        tones=_TONES,
        listed=listed,
        unlisted=len(news) - len(entries_in(listed)),
        number_of=lambda entry: numbers[id(entry.row)],
        plotted=[entry for entry in entries if entry.row.trend][:_MOST_PLOTS],
        heat_map=_heat_map(entries),
        data=Markup(page_data(entries)),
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
    environment.filters.update(prose=_prose, names=_names, heat=_heat, diff_kind=_diff_kind)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.from_string(_asset(template)).render(
        values, style=Markup(style), script=Markup(script), policy=Markup(policy)
    )


def _is_news(entry: RowEntry) -> bool:
    """A row with no judged summary adds nothing to the error that says why."""
    is_blank = entry.concern == Concern.UNJUDGED and not entry.row.head.samples
    return entry.concern != Concern.NONE and not is_blank


def _asset(name: str) -> str:
    return files("grader.report.views.page").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _heat_map(entries: list[RowEntry]) -> list[list[RowEntry]]:
    """Lists the documents, worst first, each as its entries in the fixture's order."""
    by_row = {id(entry.row): entry for entry in entries}
    documents = {id(entry.document): entry.document for entry in entries}.values()
    return [[by_row[id(row)] for row in each.facts if id(row) in by_row] for each in documents]


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


def _quote(name: str) -> str:
    plain = headline.plain_name(name).replace(_NAME_START, "").replace(_NAME_END, "")
    return _NAME_START + plain + _NAME_END


def _names(text: str) -> Markup:
    """Sets as code the names in a sentence that `_quote` marked."""
    return escape(text).replace(_NAME_START, Markup("<code>")).replace(_NAME_END, Markup("</code>"))


def _prose(text: str) -> Markup:
    parts = split_names(printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts)
    )


def _heat(count: Count | None) -> str:
    """Returns the CSS class of a rate: from h0, never kept, to h4, always kept."""
    if count is None or not count.samples:
        return "none"
    rate = count.rate
    return f"h{(rate > 0) + (rate >= 0.5) + (rate >= 0.8) + (rate == 1)}"


def _diff_kind(line: str) -> str:
    if line.startswith(("--- ", "+++ ", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")
