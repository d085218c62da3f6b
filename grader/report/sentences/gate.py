"""The words for the gate's failures and doubts."""

from collections.abc import Iterable, Sequence

from grader.core.english import counted, listed
from grader.core.options import Target
from grader.core.results import Count, Metric
from grader.gate import decision
from grader.gate.decision import RowDecision
from grader.report.sentences.table import say

_MOST_NAMED = 3


def row_failure(row: RowDecision) -> str:
    criterion = row.criterion
    if row.fault == "record":
        return (
            f"{row.document}: {criterion.label} fell from {row.base} on record to {row.head} with "
            "no change to the prompt, which points to a model update by the provider."
        )
    sentence = f"In {row.document}, {_subject(row)} {_finding(row)}"
    if row.base:
        sentence += f" (base: {_occurrences(row, row.base)})"
    is_forbidden = criterion.role == "forbidden"
    if row.fault == "floor" or (row.fault == "strict" and criterion.min_rate and not is_forbidden):
        sentence += f", which is under its minRate of {criterion.min_rate:g}"
    elif row.fault == "strict":
        allowed = "allows it in none" if is_forbidden else "needs it in all"
        sentence += f", and the strict gate {allowed}"
    if row.unconfirmed:
        sentence += ". This is unconfirmed, as maxSamples allows no more samples"
    return f"{sentence}."


def _subject(row: RowDecision) -> str:
    if row.criterion.kind == "grounded":
        return "content that the document does not support"
    noun = "forbidden content" if row.criterion.role == "forbidden" else "fact"
    aside = ", which this change stops checking," if row.criterion.change == "removed" else ""
    return f"the {noun} '{row.criterion.label}'{aside}"


def _finding(row: RowDecision) -> str:
    if row.criterion.role == "forbidden":
        return f"appears in {_occurrences(row, row.head)} summaries"
    state = f"{row.status}, " if row.status in ("lost", "unstable", "missing", "brittle") else ""
    return f"is {state}kept in {row.head} summaries"


def _occurrences(row: RowDecision, count: Count) -> str:
    found = count.samples - count.kept if row.criterion.role == "forbidden" else count.kept
    return f"{found}/{count.samples}"


def _decline(note: decision.Decline) -> str:
    documents = counted(len({row.document for row in note.rows}), "document")
    base = sum((row.base for row in note.rows if row.base), Count())
    head = sum((row.head for row in note.rows), Count())
    fallen = sorted((row for row in note.rows if row.fall > 0), key=lambda row: -row.fall)
    subject = f"Taken together, {len(note.rows)} facts in {documents} do"
    if note.label is not None:
        subject = f"Across {documents}, '{note.label}' does"
    clearest = _some(f"'{label}'" for label in note.clearest)
    return (
        f"{subject} worse than chance explains: {base} checks pass at base and {head} at head. "
        f"The drops are in {_rows(fallen)}."
    ) + (f" The loss is clearest for {clearest}." if clearest else "")


def _metric_missed(note: decision.MetricMissed) -> str:
    metric, target = note.metric, note.target
    misses = sorted(note.means, key=lambda mean: -target.miss(mean[1]))
    worst = [f"{name} ({_figure(value, target)})" for name, value in misses if target.miss(value)]
    base = "" if metric.base is None else f" (base: {_figure(metric.base, target)})"
    return (
        f"The metric {metric.name} is {_figure(metric.head or 0, target)}{base} and misses its "
        f"target of {_range(metric, target)}, most of all in {_some(worst)}."
    )


def _figures_fell(note: decision.FiguresFell) -> str:
    metric = note.metric
    values = _some(f"“{value}” in {document}" for document, value in note.inventions)
    is_named = metric.target is not None and metric.target.gates
    means = f": the metric figures is {metric.head or 0:.2f} (base: {metric.base or 0:.2f})"
    return (
        f"Head writes numbers or dates that the document lacks, such as {values}"
        + ("." if metric.head == metric.base else f"{means}.")
        + ("" if is_named else " Name figures under `metrics` to make this block.")
    )


def _figure(value: float, target: Target) -> str:
    """Writes two decimals, or as many as it takes for a miss to look like one."""
    missed = bool(target.miss(value))
    places = next((n for n in range(2, 9) if bool(target.miss(round(value, n))) == missed), 9)
    return f"{value:.{places}f}"


def _range(metric: Metric, target: Target) -> str:
    if metric.name == "format" and target.low == 1:
        return "1 (every summary)"
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}"
    return f"at least {target.low:g}" if target.low is not None else f"at most {target.high:g}"


def _rows(rows: Sequence[RowDecision]) -> str:
    counts = (f"{row.base} → {row.head}" if row.base else row.head for row in rows)
    named = zip(rows, counts, strict=True)
    return listed((f"'{r.criterion.label}' in {r.document} ({n})" for r, n in named), _MOST_NAMED)


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), _MOST_NAMED)


say(decision.Decline, _decline)
say(decision.FiguresFell, _figures_fell)
say(decision.MetricMissed, _metric_missed)
say(decision.RowUnjudged, "{label}: {reason}")
say(decision.AllEmpty, "every head summary is empty; a reasoning model may need more maxTokens")
say(decision.Unjudged, lambda n: f"The gate could not judge every summary of {_some(n.documents)}.")
say(
    decision.Undrawn,
    lambda note: (
        f"The gate could not judge {_some(note.documents)}: the run ended before it had "
        f"{counted(note.samples, 'sample')} of each prompt."
    ),
)
say(
    decision.MetricUnjudged,
    lambda n: f"The gate could not judge the {n.name} of every summary of {_some(n.documents)}.",
)
say(
    decision.Unsettled,
    lambda note: (
        f"The gate could not settle {_rows(note.rows)}: the run ended before there were "
        "enough samples. Run it again, with a larger budget if that was spent."
    ),
)
say(
    decision.TooFewAllowed,
    lambda note: (
        f"The gate could not tell a drop from chance for {_rows(note.rows)}, as "
        f"maxSamples is only {note.most}. Raise it to see drops of this size."
    ),
)
