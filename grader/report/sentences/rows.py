"""The words for one row of a table: a fact with its marks and evidence, or a metric."""

from collections import Counter
from collections.abc import Sequence

from grader.core.english import counted, listed
from grader.core.options import Target
from grader.core.results import Count, Metric, Report, Row, TrendPoint
from grader.report.selection import (
    Concern,
    ShownRow,
    dropped,
    found_forbidden,
    suite_prefix,
)

ABSENT = "–"
# The captions of evidence that is in our own words, with `quoted names`.
_WHERE, _CAUSE = OWN_WORDS = "Where", "Cause"
_RECENT_POINTS = 8
_P_MEANS = "the chance of so large a drop if nothing had changed"


def count_text(count: Count | None) -> str:
    if count is None:
        return ABSENT
    return f"{count} ({counted(count.errors, 'error')})" if count.errors else str(count)


def counts_text(row: Row) -> str:
    head = f"head {count_text(row.head)}"
    return f"base {count_text(row.base)}, {head}" if row.base else head


def marks(entry: ShownRow) -> list[str]:
    """Lists what a reader needs to know of a row beyond its counts and status."""
    row = entry.row
    clean = row.head.samples > 0 and not found_forbidden(row)
    beside_failures = entry.concern == Concern.WARNS and entry.suite.failures and not row.unsettled
    applies = [
        ("forbidden content found", found_forbidden(row)),
        ("forbidden content absent", row.role == "forbidden" and clean),
        ("key fact", row.role == "key"),
        ("new fact", row.change == "added"),
        ("removed from the fixtures", row.change == "removed"),
        ("before the fixture's edit", entry.document.removed and row.change != "removed"),
        (f"needs {100 * (row.min_rate or 0):g}%", row.min_rate is not None),
        ("unconfirmed", row.unconfirmed),
        ("unsettled", row.unsettled),
        ("does not block", row.role in ("key", "shown") or beside_failures),
        ("accepted", entry.report.accepted and entry.concern == Concern.BLOCKS),
    ]
    return [mark for mark, shown in applies if shown]


def note(line: ShownRow) -> str:
    """Joins the marks and the reason. Of several reasons, it gives the first and says whose."""
    reasons = [entry.row.evidence and entry.row.evidence.reason for entry in line.members]
    said = marks(line)
    if reasons[0] and line.concern <= Concern.UNJUDGED:
        said.append(f"in {line.document.id}, {reasons[0]}" if len({*reasons}) > 1 else reasons[0])
    return "; ".join(said)


def documents(line: ShownRow, most: int = 3) -> str:
    ids = listed((entry.document.id for entry in line.members), most)
    return suite_prefix(line.report, line.suite, " / ") + ids


def place(line: ShownRow) -> str:
    return f"{documents(line, 2)} / {line.row.label}"


def results(line: ShownRow) -> str:
    return tally(Counter(map(result, line.summed))) or result(line)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in counts.items())


def result(entry: ShownRow) -> str:
    """Gives the status, but tells unwanted content from a lost fact, as the headline does."""
    row = entry.row
    if found_forbidden(row) and row.status not in ("error", "improved", "brittle"):
        return "forbidden"
    return "invented" if row.kind == "grounded" and dropped(row) else row.status


def evidence_lines(entry: ShownRow) -> list[tuple[str, str]]:
    """Pairs each piece of a row's evidence with its caption."""
    row = entry.row
    lines: list[tuple[str, str | None]] = []
    if evidence := row.evidence:
        close = "Found" if row.role == "forbidden" else "Near miss"
        lines += [("Base said", evidence.base), ("Head said", evidence.head)]
        lines += [(close, evidence.near_miss), ("Why", evidence.reason)]
        if any(
            sample.truncated and sample.text == evidence.head
            for sample in entry.document.head_samples
        ):
            lines.append(("Note", "that summary was cut off by the token limit"))
        lines += [("Invented", claim) for claim in evidence.invented]
    lines.append((_WHERE, row.lost_at_message))
    if row.blame and len(row.blame.parts) > 1:  # the cause's line does not say how the two act
        lines.append((_CAUSE, row.blame.message))
    lines.append(("Trend", _trend_text(row.trend, row.trend_broken)))
    if not any(text for _, text in lines):
        return []
    lines.insert(0, ("Forbidden" if row.role == "forbidden" else "Sought", row.sought))
    if row.p_value is not None and dropped(row) and not row.unconfirmed:
        lines.append(("Test", f"p = {row.p_value:.2g}, {_P_MEANS}"))
    return [(caption, text) for caption, text in lines if text]


def _trend_text(trend: Sequence[TrendPoint], broken: str | None) -> str:
    """Writes the recent counts, with no arrow between two that cannot be compared."""
    if not (points := trend[-_RECENT_POINTS:]):
        return ""
    text = f"{points[0].kept}/{points[0].samples}"
    for point in points[1:]:
        text += f" ‖ {point.broken} ‖ " if point.broken else " → "
        text += f"{point.kept}/{point.samples}"
    return f"{text} (since {points[0].date[:10]})" + (f" ‖ then {broken}" if broken else "")


def metric_value(name: str, value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.0f}" if name == "words" else f"{value:.2f}"


def metric_lines(report: Report) -> list[str]:
    """Lists each suite's metrics, with their targets and whether those are met."""
    lines = []
    for suite in report.suites:
        for metric in suite.metrics:
            line = f"{suite_prefix(report, suite)}{metric.name} {_move(metric)}"
            if metric.target and metric.target.gates:
                met = {True: "met", False: "missed", None: "not judged"}[metric.met]
                line += f" (target {_range(metric.target)}: {'fails' if metric.blocking else met})"
            lines.append(line)
    return lines


def metric_table(report: Report) -> tuple[list[str], list[list[str]]]:
    """Gives the headers and the cells of a table with each document's metrics."""
    moves = {
        suite_prefix(report, suite, " / ") + document.id: {
            metric.name: _move(metric) + (" ✗" if metric.met is False else "")
            for metric in document.metrics
        }
        for suite in report.suites
        for document in suite.documents
        if document.metrics
    }
    names = dict.fromkeys(name for own in moves.values() for name in own)
    cells = [[title, *(own.get(name, ABSENT) for name in names)] for title, own in moves.items()]
    return ["Document", *names], cells


def _move(metric: Metric) -> str:
    head = metric_value(metric.name, metric.head)
    return head if metric.base is None else f"{metric_value(metric.name, metric.base)} → {head}"


def _range(target: Target) -> str:
    if target.high is None:
        return f"≥ {target.low:g}"
    return f"≤ {target.high:g}" if target.low is None else f"{target.low:g} to {target.high:g}"
