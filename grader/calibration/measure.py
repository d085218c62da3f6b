"""Puts labelled rows to a judge, and says how well it agrees with them."""

import heapq
import itertools
import math
import random
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.calibration.rows import LabelledRow, LabelledSet, Task
from grader.core.errors import CallError
from grader.core.facts import USUAL_GROUNDEDNESS
from grader.core.results import Count
from grader.core.text import one_line, shorten
from grader.sample.session import Session

LabelPair = tuple[float, float]  # the label, and what the judge said
Groups = Sequence[Sequence[LabelPair]]  # by document

_RESAMPLES = 1_000
_TAIL = 0.025
_Z = statistics.NormalDist().inv_cdf(1 - _TAIL)


@dataclass(frozen=True)
class Interval:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ErrorRate:
    wrong: int
    rows: int
    rate: float | None


def error_rate(pairs: Sequence[LabelPair], label: bool) -> ErrorRate:
    """Counts how often the judge disagrees among the rows with this label."""
    said = [judged for labelled, judged in pairs if labelled == label]
    wrong = len(said) - said.count(label)
    return ErrorRate(wrong, len(said), wrong / len(said) if said else None)


def balanced_accuracy(groups: Groups) -> Interval | None:
    """Averages the accuracies on the two labels, or returns None unless both occur."""
    pairs = list(itertools.chain(*groups))
    if (value := _balanced_accuracy(pairs)) is None:
        return None
    errors = error_rate(pairs, True), error_rate(pairs, False)
    counts = [Count(rate.rows - rate.wrong, rate.rows) for rate in errors]
    below, above = (
        math.hypot(*(count.bound(deviations) - count.rate for count in counts)) / 2
        for deviations in (-_Z, _Z)
    )
    return _widened(Interval(value, value - below, value + above), groups, _balanced_accuracy)


def rank_correlation(groups: Groups) -> Interval | None:
    """Computes Spearman's correlation, or None where the labels or the ratings never vary."""
    pairs = list(itertools.chain(*groups))
    value = _spearman(pairs)
    if value is None:
        return None
    if len(pairs) <= 3:
        return Interval(value, -1.0, 1.0)
    # Fisher's transformation. It has no width at ±1, so one row's doubt is taken off first.
    centre = math.atanh(value * (1 - 1 / len(pairs) ** 2))
    margin = _Z * math.sqrt(1.06 / (len(pairs) - 3))
    low, high = math.tanh(centre - margin), math.tanh(centre + margin)
    return _widened(Interval(value, min(low, value), max(high, value)), groups, _spearman)


def _widened(
    independent: Interval, groups: Groups, measure: Callable[[Sequence[LabelPair]], float | None]
) -> Interval:
    """Widens an interval that takes rows as independent to that of resampled documents.

    Resampling alone would claim certainty from one document, or from five rows with no mistake.
    """
    chance = random.Random(0)
    draws = (chance.choices(groups, k=len(groups)) for _ in range(_RESAMPLES))
    measured = (measure(list(itertools.chain(*draw))) for draw in draws)
    values = sorted(value for value in measured if value is not None)
    tail = int(len(values) * _TAIL)
    low, high = min(independent.low, values[tail]), max(independent.high, values[-1 - tail])
    return Interval(independent.value, low, high)


def _balanced_accuracy(pairs: Sequence[LabelPair]) -> float | None:
    misses, false_passes = error_rate(pairs, True).rate, error_rate(pairs, False).rate
    return None if misses is None or false_passes is None else 1 - (misses + false_passes) / 2


def _spearman(pairs: Sequence[LabelPair]) -> float | None:
    if len(set(pairs)) > 1:
        with suppress(statistics.StatisticsError):
            return statistics.correlation(*map(_ranks, zip(*pairs, strict=True)))
    return None


def _ranks(values: Sequence[float]) -> list[int]:
    """Gives each value twice its rank. Equal values share the mean of theirs."""
    ordered = sorted(values)
    return [bisect_left(ordered, value) + bisect_right(ordered, value) for value in values]


@dataclass(frozen=True)
class UnjudgedRow:
    id: str
    message: str


@dataclass(frozen=True)
class JudgedRow:
    """What the judge said about one row, on the scale of its label."""

    id: str
    label: float
    judged: float
    claim: str
    summary: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """How a judge did. Rows that it could not judge are in `errors`, and in no figure."""

    task: Task
    judge: str
    snapshots: list[str]
    prompt_version: str
    rows: int
    judged: int
    documents: int
    threshold: float | None  # a groundedness score above it counts as grounded
    balanced_accuracy: Interval | None
    false_positives: ErrorRate | None  # labelled no, judged yes
    false_negatives: ErrorRate | None  # labelled yes, judged no
    spearman: Interval | None
    disagreements: list[JudgedRow]  # worst first
    errors: list[UnjudgedRow]


def calibrate(
    labelled: LabelledSet,
    session: Session,
    judge_name: str,
    *,
    threshold: float = USUAL_GROUNDEDNESS,
    worst: int = 10,
) -> Calibration:
    """Measures the judge. Raises StopError as soon as no call is worth making."""
    judge, task = session.judge(judge_name), labelled.task
    session.progress.add(len(labelled.rows))

    def ask(row: LabelledRow) -> tuple[float, float, str] | CallError:
        """Gives the answer on the label's scale, the grade before any threshold, and the reason."""
        try:
            if task == "presence":
                verdict = judge.check_claim(row.summary, row.claim)
                return bool(verdict), bool(verdict), verdict.reason
            if task == "groundedness":
                grade = judge.grade_groundedness(row.document, row.summary, row.language)
                return (
                    grade.score > threshold,
                    grade.score,
                    f"score {grade.score:g}. {grade.reasoning}",
                )
            coherence = judge.rate_coherence(row.document, row.summary)
            return (rating := 1 + 4 * coherence.score), rating, coherence.reasoning
        except CallError as error:
            return error
        finally:
            session.progress.advance()

    by_document: defaultdict[str, list[LabelPair]] = defaultdict(list)
    errors, wrong = [], {}
    for row, answer in zip(labelled.rows, session.map(ask, labelled.rows), strict=True):
        if isinstance(answer, CallError):
            errors.append(UnjudgedRow(row.id, str(answer)))
            continue
        value, grade, reason = answer
        by_document[row.group].append((row.label, value))
        if abs(value - row.label) >= 1:  # worst where the judge is furthest from the surest label
            judged = JudgedRow(row.id, row.label, value, row.claim, row.summary, reason)
            wrong[judged] = abs(grade - row.label) * row.consensus
    groups = list(by_document.values())
    pairs, rated = list(itertools.chain(*groups)), task == "coherence"
    return Calibration(
        task=task,
        judge=judge.name,
        snapshots=judge.info().snapshots,
        prompt_version=judge.prompt_version,
        rows=len(labelled.rows),
        judged=len(pairs),
        documents=len(groups),
        threshold=threshold if task == "groundedness" else None,
        balanced_accuracy=None if rated else balanced_accuracy(groups),
        false_positives=None if rated else error_rate(pairs, False),
        false_negatives=None if rated else error_rate(pairs, True),
        spearman=rank_correlation(groups) if rated else None,
        disagreements=heapq.nlargest(worst, wrong, key=wrong.__getitem__),
        errors=errors,
    )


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
