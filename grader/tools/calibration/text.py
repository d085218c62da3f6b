"""Words a calibration for a person to read."""

from collections.abc import Iterator

from grader.core.escaping import one_line, shorten
from grader.tools.calibration.agreement import ErrorRate, Interval
from grader.tools.calibration.measure import Calibration

_LABELS = {"presence": ("absent", "present"), "groundedness": ("not grounded", "grounded")}
_SHOWN_ERRORS = 5
_SHOWN_CHARS = 300


def describe(result: Calibration) -> Iterator[str]:
    """Yields the lines to print, which hold unescaped text from the rows and the judge."""
    cut = "" if result.threshold is None else f" (grounded above {result.threshold:g})"
    identity = ", ".join([*result.snapshots, f"prompt version {result.prompt_version}"])
    figures = {
        "Task": result.task + cut,
        "Judge": f"{result.judge} ({identity})",
        "Rows": f"{result.judged} of {result.rows} judged",
        "Documents": str(result.documents),
        "Errors": f"{len(result.errors)}" + (", left out of the figures" if result.errors else ""),
    }
    names = _LABELS.get(result.task, ())
    if result.false_positives and result.false_negatives:
        figures["Balanced accuracy"] = _estimate(
            result.balanced_accuracy, "it needs rows of both labels"
        )
        figures["False positive rate"] = _rate(result.false_positives, *names)
        figures["False negative rate"] = _rate(result.false_negatives, *names[::-1])
    else:
        figures["Spearman correlation"] = _estimate(
            result.spearman, "the labels and the ratings must both vary"
        )
    yield from (f"{name:<21}{value}" for name, value in figures.items())
    if result.disagreements:
        yield "\nWorst disagreements"
    for row in result.disagreements:
        label, judged = (
            names[int(value)] if names else f"{value:.3g}" for value in (row.label, row.judged)
        )
        yield f"  {row.id}: labelled {label}, judged {judged}"
        for name, text in (("claim", row.claim), ("summary", row.summary), ("judge", row.reason)):
            if text:
                yield f"    {name}: {shorten(one_line(text), _SHOWN_CHARS)}"
    if result.errors:
        yield "\nThe first that could not be judged"
        yield from (f"  {row.id}: {row.message}" for row in result.errors[:_SHOWN_ERRORS])


def _estimate(estimate: Interval | None, why_not: str) -> str:
    if estimate is None:
        return f"undefined: {why_not}"
    return f"{estimate.value:.3f} (95% interval {estimate.low:.3f} to {estimate.high:.3f})"


def _rate(errors: ErrorRate, label: str, judged: str) -> str:
    if errors.rate is None:
        return f"undefined: no judged row is labelled {label}"
    return f"{errors.rate:.3f} ({errors.wrong} of {errors.rows} labelled {label}, judged {judged})"
