"""The report as one HTML file that needs no network and lets no text of the report run."""

import base64
import hashlib
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from grader.core.escaping import printable
from grader.core.results import Count
from grader.report import notices, phrases, selection, unguarded, wording
from grader.report.model import Document, Report, Suite
from grader.report.page.data import page_data
from grader.report.selection import Concern, Entry

_MOST_PLOTS = 12
_SIGNS = {
    "lost": "✕",
    "unstable": "▼",
    "missing": "∅",
    "error": "?",
    "flaky": "~",
    "improved": "▲",
    "kept": "✓",
}
_NAME_START, _NAME_END = "\ufdd0", "\ufdd1"  # reserved by Unicode for a program's own use


@dataclass
class _MapRow:
    """One document of the heat map. Each cell has its entry's place in the page's data."""

    suite: Suite
    document: Document
    cells: list[tuple[int, Entry]] = field(default_factory=list)


def render_html(report: Report) -> str:
    entries = selection.shown_entries(report)
    style, script = _asset("page.css"), _asset("page.js")
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters.update(prose=_prose, names=_names, heat=_heat, diff_kind=_diff_kind)
    return environment.from_string(_asset("page.html")).render(
        report=report,
        notices=notices,
        phrases=phrases,
        unguarded=unguarded,
        wording=wording,
        selection=selection,
        quote=_quote,
        signs=_SIGNS,
        entries=entries,
        tally=Counter(entry.row.status for entry in entries),
        changed=[pair for pair in enumerate(entries) if pair[1].concern != Concern.NONE],
        plotted=[pair for pair in enumerate(entries) if pair[1].row.trend][:_MOST_PLOTS],
        heat_map=_heat_map(entries),
        data=Markup(page_data(report, entries)),
        style=Markup(style),
        script=Markup(script),
        policy=Markup(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )


def _asset(name: str) -> str:
    return files("grader.report.page").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _heat_map(entries: list[Entry]) -> list[_MapRow]:
    """The documents, worst first, each with its facts in the fixture's order."""
    numbers = {id(entry.row): number for number, entry in enumerate(entries)}
    rows = {id(entry.document): _MapRow(entry.suite, entry.document) for entry in entries}
    for row in rows.values():
        shown = [numbers[id(fact)] for fact in row.document.facts if id(fact) in numbers]
        row.cells = [(number, entries[number]) for number in shown]
    return list(rows.values())


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


def _quote(name: str) -> str:
    return (
        _NAME_START
        + wording.plain_name(name).replace(_NAME_START, "").replace(_NAME_END, "")
        + _NAME_END
    )


def _names(text: str) -> Markup:
    """A sentence whose names were marked by `_quote`."""
    return escape(text).replace(_NAME_START, Markup("<code>")).replace(_NAME_END, Markup("</code>"))


def _prose(text: str) -> Markup:
    parts = phrases.split_names(printable(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts)
    )


def _heat(count: Count | None) -> str:
    """The class of a rate: from h0, never kept, to h4, always."""
    if count is None or not count.samples:
        return "none"
    rate = count.rate
    return f"h{(rate > 0) + (rate >= 0.5) + (rate >= 0.8) + (rate == 1)}"


def _diff_kind(line: str) -> str:
    if line.startswith(("--- ", "+++ ", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")
