"""The gate's sentences. They are plain text: each view escapes them for itself."""

from collections.abc import Sequence

from grader.core.english import counted, listed
from grader.core.options import Target
from grader.gate.rows import Fault, is_removed
from grader.report.model import Count, Document, Metric, Row

Placed = tuple[Document, Row]

# Begins each of the gate's errors and warnings, so that a second decision can replace them.
OPENING = "The gate could not "

_MOST_NAMED = 3


def row_failure(document: Document, row: Row, fault: Fault) -> str:
    sentence = f"In {document.id}, {_subject(document, row)} {_finding(row)}"
    if row.base:
        sentence += f" (base: {_occurrences(row, row.base)})"
    if fault == "floor" or (fault == "strict" and row.min_rate and row.role != "forbidden"):
        sentence += f", which is under its minRate of {row.min_rate:g}"
    elif fault == "strict":
        allowed = "allows it in none" if row.role == "forbidden" else "needs it in all"
        sentence += f", and the strict gate {allowed}"
    if row.unconfirmed:
        sentence += ". This is unconfirmed, as maxSamples allows no more samples"
    return f"{sentence}."


def _subject(document: Document, row: Row) -> str:
    if row.kind == "grounded":
        return "content that the document does not support"
    noun = "forbidden content" if row.role == "forbidden" else "fact"
    aside = ", which this change stops checking," if is_removed(document, row) else ""
    return f"the {noun} '{row.label}'{aside}"


def _finding(row: Row) -> str:
    if row.role == "forbidden":
        return f"appears in {_occurrences(row, row.head)} summaries"
    state = f"{row.status}, " if row.status in ("lost", "unstable", "missing") else ""
    return f"is {state}kept in {row.head} summaries"


def _occurrences(row: Row, count: Count) -> str:
    found = count.samples - count.kept if row.role == "forbidden" else count.kept
    return f"{found}/{count.samples}"


def fall(row: Row) -> float:
    """How far a row's rate is below its base's."""
    if row.base is None or not row.base.samples or not row.head.samples:
        return 0.0
    return row.base.rate - row.head.rate


def suite_decline(rows: Sequence[Placed], labels: Sequence[str]) -> str:
    sentences = f"Taken together, {len(rows)} facts in {_document_count(rows)} do {_decline(rows)}"
    named = _listed([f"'{label}'" for label in labels])
    return f"{sentences} The loss is clearest for {named}." if labels else sentences


def label_decline(rows: Sequence[Placed]) -> str:
    return f"Across {_document_count(rows)}, '{rows[0][1].label}' does {_decline(rows)}"


def _document_count(rows: Sequence[Placed]) -> str:
    return counted(len({document.id for document, _ in rows}), "document")


def _decline(rows: Sequence[Placed]) -> str:
    base = sum((row.base for _, row in rows if row.base), Count())
    head = sum((row.head for _, row in rows), Count())
    fallen = sorted((one for one in rows if fall(one[1]) > 0), key=lambda one: -fall(one[1]))
    return (
        f"worse than chance explains: {base} checks pass at base and {head} at head. "
        f"The drops are in {_rows(fallen)}."
    )


def metric_failure(
    metric: Metric, target: Target, documents: Sequence[tuple[Document, Metric]]
) -> str:
    misses = [(document.id, one.head) for document, one in documents if one.head is not None]
    misses.sort(key=lambda miss: -target.miss(miss[1]))
    worst = [f"{name} ({_figure(value, target)})" for name, value in misses if target.miss(value)]
    base = "" if metric.base is None else f" (base: {_figure(metric.base, target)})"
    return (
        f"The metric {metric.name} is {_figure(metric.head or 0, target)}{base} and misses its "
        f"target of {_range(metric, target)}, most of all in {_listed(worst)}."
    )


def _figure(value: float, target: Target) -> str:
    """Two decimals, or as many as it takes for a miss to look like one."""
    missed = bool(target.miss(value))
    places = next((n for n in range(2, 9) if bool(target.miss(round(value, n))) == missed), 9)
    return f"{value:.{places}f}"


def _range(metric: Metric, target: Target) -> str:
    if metric.name == "format" and target.low == 1:
        return "1 (every summary)"
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}"
    return f"at least {target.low:g}" if target.low is not None else f"at most {target.high:g}"


def unjudged(documents: Sequence[Document]) -> str:
    return f"{OPENING}judge every summary of {_documents(documents)}."


def undrawn(documents: Sequence[Document], samples: int) -> str:
    return (
        f"{OPENING}judge {_documents(documents)}: "
        f"the run ended before it had {counted(samples, 'sample')} of each prompt."
    )


def unjudged_metric(name: str, documents: Sequence[Document]) -> str:
    return f"{OPENING}judge the {name} of every summary of {_documents(documents)}."


def unsettled(rows: Sequence[Placed]) -> str:
    return (
        f"{OPENING}settle {_rows(rows)}: the run ended before there were enough samples. "
        "Run it again, with a larger budget if that was spent."
    )


def too_few_allowed(rows: Sequence[Placed], most: int) -> str:
    return (
        f"{OPENING}tell a drop from chance for {_rows(rows)}, as maxSamples is only {most}. "
        "Raise it to see drops of this size."
    )


def _rows(rows: Sequence[Placed]) -> str:
    return _listed([f"'{row.label}' in {document.id} ({_counts(row)})" for document, row in rows])


def _counts(row: Row) -> str:
    return f"{row.base} → {row.head}" if row.base else str(row.head)


def _documents(documents: Sequence[Document]) -> str:
    return _listed(list(dict.fromkeys(document.id for document in documents)))


def _listed(names: Sequence[str]) -> str:
    return listed(names, _MOST_NAMED)
