"""The words for one row of a table: a fact with its marks and evidence, or a metric."""

from collections import Counter
from collections.abc import Iterator, Sequence

from grader.core.english import counted, listed
from grader.core.options import Target
from grader.core.results import Count, Document, Metric, Row, TrendPoint
from grader.report.grouping import FactGroup
from grader.report.selection import Concern, RowEntry, dropped, found_forbidden

ABSENT = "–"
MOST_NAMED = 3  # documents of one line
WHERE, CAUSE = "Where", "Cause"  # the evidence that is in our own words, with `quoted names`
_RECENT_POINTS = 8
_P_MEANS = "the chance of so large a drop if nothing had changed"


def count_text(count: Count | None) -> str:
    if count is None:
        return ABSENT
    return f"{count} ({counted(count.errors, 'error')})" if count.errors else str(count)


def counts_text(row: Row | FactGroup) -> str:
    head = f"head {count_text(row.head)}"
    return f"base {count_text(row.base)}, {head}" if row.base else head


def marks(entry: RowEntry) -> list[str]:
    """Lists what a reader needs to know of a row beyond its counts and status."""
    row = entry.row
    clean = row.head.samples > 0 and not found_forbidden(row)
    beside_failures = (
        entry.concern == Concern.WARNS and bool(entry.suite.failures) and not row.unsettled
    )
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
        ("accepted", entry.accepted and entry.concern == Concern.BLOCKS),
    ]
    return [mark for mark, shown in applies if shown]


def mark_meanings(entries: Sequence[RowEntry]) -> Iterator[str]:
    if any(entry.row.unconfirmed for entry in entries):
        yield (
            "Unconfirmed: too few samples are allowed to tell this from chance, so it counts as it "
            "stands. Raise `maxSamples` to test it."
        )
    if any(entry.row.status == "brittle" for entry in entries):
        yield (
            "Brittle: whether the model keeps this fact turns on the document's white space, so "
            "any edit can flip it, and this one is not shown to be at fault. Ask for it in the "
            "prompt, or move it to `keyFacts`."
        )
    if any(entry.row.unsettled for entry in entries):
        yield (
            "Unsettled: the run ended before it had the samples to tell this drop from chance. "
            "Run it again, or raise `max-requests` or `timeout`."
        )


def _reason(entry: RowEntry) -> str | None:
    evidence = entry.row.evidence
    return evidence.reason if evidence and entry.concern <= Concern.UNJUDGED else None


def group_note(group: FactGroup) -> str:
    """Joins the marks and the reason. Of several reasons, it gives the first and says whose."""
    reason = _reason(group.first)
    if reason and any(_reason(entry) != reason for entry in group.entries):
        reason = f"in {group.first.document.id}, {reason}"
    return "; ".join(filter(None, [*marks(group.first), reason]))


def result(entry: RowEntry) -> str:
    """Gives the status, but tells unwanted content from a lost fact, as the headline does."""
    row = entry.row
    if found_forbidden(row) and row.status not in ("error", "improved", "brittle"):
        return "forbidden"
    return "invented" if row.kind == "grounded" and dropped(row) else row.status


def group_result(group: FactGroup) -> str:
    if len(group.entries) == 1:
        return result(group.first)
    tally = Counter(map(result, group.entries))
    return ", ".join(f"{count:,} {word}" for word, count in tally.items())


def group_documents(group: FactGroup, most: int = MOST_NAMED) -> str:
    return listed((entry.document.id for entry in group.entries), most)


def evidence_lines(entry: RowEntry) -> list[tuple[str, str]]:
    """Pairs each piece of a row's evidence with its caption."""
    row = entry.row
    lines: list[tuple[str, str | None]] = []
    if evidence := row.evidence:
        close = "Found" if row.role == "forbidden" else "Near miss"
        lines += [("Base said", evidence.base), ("Head said", evidence.head)]
        lines += [(close, evidence.near_miss), ("Why", evidence.reason)]
        if any(s.truncated and s.text == evidence.head for s in entry.document.head_samples):
            lines.append(("Note", "that summary was cut off by the token limit"))
        lines += [("Invented", claim) for claim in evidence.invented]
    lines.append((WHERE, row.lost_at_message))
    if row.blame and len(row.blame.parts) > 1:  # the cause's line does not say how the two act
        lines.append((CAUSE, row.blame.message))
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


def metric_move(metric: Metric) -> str:
    head = metric_value(metric.name, metric.head)
    return head if metric.base is None else f"{metric_value(metric.name, metric.base)} → {head}"


def metric_moves(document: Document, names: Sequence[str]) -> list[str]:
    moves: dict[str, str] = {
        metric.name: metric_move(metric) + (" ✗" if metric.met is False else "")
        for metric in document.metrics
    }
    return [moves.get(name, ABSENT) for name in names]


def metric_cells(metric: Metric) -> list[str]:
    """Returns the metric's name, base, head, target and result."""
    result = {True: "met", False: "missed", None: ""}[metric.met]
    return [
        metric.name,
        metric_value(metric.name, metric.base),
        metric_value(metric.name, metric.head),
        _target_text(metric.target),
        "fails" if metric.blocking else result,
    ]


def _target_text(target: Target | None) -> str:
    if target is None or not target.gates:
        return ""
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}"
    return f"≥ {target.low:g}" if target.high is None else f"≤ {target.high:g}"
