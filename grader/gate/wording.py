"""The words for the gate's failures and doubts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grader.core.results import Count, Metric, Row
from grader.core.settings import Target
from grader.core.text import counted, some
from grader.gate.rows import Fault


class DocumentRow(NamedTuple):
    """A row with the id of its document."""

    document: str
    row: Row


def row_failure(document: str, row: Row, fault: Fault) -> str:
    if fault == "record":
        return (
            f"{document}: {row.label} fell from {row.base} on record to {row.head} with "
            "no change to the prompt, which points to a model update by the provider."
        )
    sentence = f"In {document}, {_subject(row)} {_finding(row)}"
    if row.base:
        sentence += f" (base: {_occurrences(row, row.base)})"
    is_forbidden = row.role == "forbidden"
    if fault == "floor" or (fault == "strict" and row.min_rate and not is_forbidden):
        sentence += f", which is under its minRate of {row.min_rate:g}"
    elif fault == "strict":
        allowed = "allows it in none" if is_forbidden else "needs it in all"
        sentence += f", and the strict gate {allowed}"
    if row.unconfirmed:
        sentence += ". This is unconfirmed, as maxSamples allows no more samples"
    return f"{sentence}."


def _subject(row: Row) -> str:
    if row.kind == "grounded":
        return "content that the document does not support"
    if row.kind == "shape":
        return f"the shape '{row.label}' ({row.sought})"
    noun = "forbidden content" if row.role == "forbidden" else "fact"
    aside = ", which this change stops checking," if row.change == "removed" else ""
    return f"the {noun} '{row.label}'{aside}"


def _finding(row: Row) -> str:
    if row.role == "forbidden":
        return f"appears in {_occurrences(row, row.head)} summaries"
    state = f"{row.status}, " if row.status in ("lost", "unstable", "missing", "brittle") else ""
    return f"is {state}kept in {row.head} summaries"


def _occurrences(row: Row, count: Count) -> str:
    found = count.samples - count.kept if row.role == "forbidden" else count.kept
    return f"{found}/{count.samples}"


def decline(rows: Sequence[DocumentRow], label: str | None, clearest: Sequence[str] = ()) -> str:
    """Tells of a loss across documents: of one label, or else of the whole suite."""
    documents = counted(len({document for document, _ in rows}), "document")
    base = sum((row.base for _, row in rows if row.base), Count())
    head = sum((row.head for _, row in rows), Count())
    fallen = sorted(
        (placed for placed in rows if placed.row.fall > 0), key=lambda placed: -placed.row.fall
    )
    subject = f"Taken together, {len(rows)} facts in {documents} do"
    if label is not None:
        subject = f"Across {documents}, '{label}' does"
    names = some(f"'{name}'" for name in clearest)
    return (
        f"{subject} worse than chance explains: {base} checks pass at base and {head} at head. "
        f"The drops are in {some_rows(fallen)}."
    ) + (f" The loss is clearest for {names}." if names else "")


def metric_missed(metric: Metric, target: Target, means: Iterable[tuple[str, float]]) -> str:
    misses = sorted(means, key=lambda mean: -target.miss(mean[1]))
    worst = [f"{name} ({_figure(value, target)})" for name, value in misses if target.miss(value)]
    base = "" if metric.base is None else f" (base: {_figure(metric.base, target)})"
    bounds = "1 (every summary)" if metric.name == "format" and target.low == 1 else target.bounds
    return (
        f"The metric {metric.name} is {_figure(metric.head or 0, target)}{base} and misses its "
        f"target of {bounds}, most of all in {some(worst)}."
    )


def figures_fell(metric: Metric, inventions: Iterable[tuple[str, str]]) -> str:
    values = some(f"“{value}” in {document}" for document, value in inventions)
    means = f": the metric figures is {metric.head or 0:.2f} (base: {metric.base or 0:.2f})"
    ending = "." if metric.head == metric.base else f"{means}."
    return f"Head writes numbers or dates that the document lacks, such as {values}{ending}"


def _figure(value: float, target: Target) -> str:
    """Writes two decimals, or as many as it takes for a miss to look like one."""
    missed = bool(target.miss(value))
    places = next((n for n in range(2, 9) if bool(target.miss(round(value, n))) == missed), 9)
    return f"{value:.{places}f}"


def some_rows(rows: Sequence[DocumentRow]) -> str:
    return some(
        f"'{row.label}' in {document} ({f'{row.base} → ' if row.base else ''}{row.head})"
        for document, row in rows
    )
