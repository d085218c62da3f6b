"""Words a calibration for a person to read."""

import textwrap
from collections.abc import Iterator

from grader.tools.calibration.agreement import ErrorRate, Interval
from grader.tools.calibration.measure import Calibration, Disagreement

_LABELS = {"presence": ("absent", "present"), "groundedness": ("not grounded", "grounded")}
_SHOWN_ERRORS = 5
_SHOWN_CHARS = 300


def describe(result: Calibration) -> list[str]:
    """Returns the lines to print, which hold unescaped text from the rows and the judge."""
    lines = [f"{name:<21}{value}" for name, value in _figures(result).items()]
    if result.disagreements:
        lines += ["", "Worst disagreements"]
        for each in result.disagreements:
            lines += _disagreement(each, _LABELS.get(result.task))
    if result.errors:
        lines += ["", "Could not be judged"]
        lines += [f"  {each.id}: {each.message}" for each in result.errors[:_SHOWN_ERRORS]]
        if len(result.errors) > _SHOWN_ERRORS:
            lines.append(f"  and {len(result.errors) - _SHOWN_ERRORS} more")
    return lines


def _figures(result: Calibration) -> dict[str, str]:
    cut = "" if result.threshold is None else f" (grounded above {result.threshold:g})"
    identity = ", ".join([*result.snapshots, f"prompt version {result.prompt_version}"])
    figures = {
        "Task": result.task + cut,
        "Judge": f"{result.judge} ({identity})",
        "Rows": f"{result.judged} of {result.rows} judged",
        "Documents": str(result.documents),
        "Errors": f"{len(result.errors)}" + (", left out of the figures" if result.errors else ""),
    }
    if not (result.false_positives and result.false_negatives):
        correlation = _estimate(result.spearman, "the labels and the ratings must both vary")
        return {**figures, "Spearman correlation": correlation}
    no, yes = _LABELS[result.task]
    return {
        **figures,
        "Balanced accuracy": _estimate(result.balanced_accuracy, "it needs rows of both labels"),
        "False positive rate": _rate(result.false_positives, no, yes),
        "False negative rate": _rate(result.false_negatives, yes, no),
    }


def _estimate(estimate: Interval | None, why_not: str) -> str:
    if estimate is None:
        return f"undefined: {why_not}"
    return f"{estimate.value:.3f} (95% interval {estimate.low:.3f} to {estimate.high:.3f})"


def _rate(errors: ErrorRate, label: str, judged: str) -> str:
    if errors.rate is None:
        return f"undefined: no judged row is labelled {label}"
    return f"{errors.rate:.3f} ({errors.wrong} of {errors.rows} labelled {label}, judged {judged})"


def _disagreement(row: Disagreement, names: tuple[str, str] | None) -> Iterator[str]:
    label, judged = (
        names[bool(value)] if names else f"{value:.3g}" for value in (row.label, row.judged)
    )
    texts = {"claim": row.claim, "summary": row.summary, "judge": row.reason}
    yield f"  {row.id}: labelled {label}, judged {judged}"
    for name, text in texts.items():
        if text:
            yield f"    {name}: {textwrap.shorten(text, _SHOWN_CHARS, placeholder='…')}"
