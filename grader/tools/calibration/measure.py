"""Puts labelled rows to a judge and sums up how it did."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.core.errors import CallError
from grader.core.verdicts import USUAL_GROUNDEDNESS
from grader.grade.judges import Judge
from grader.sample.session import Session
from grader.tools.calibration import agreement
from grader.tools.calibration.agreement import ErrorRate, Interval, LabelPair
from grader.tools.calibration.rows import LabelledRow, LabelledSet, Task


class Judged(NamedTuple):
    """What the judge said about one row."""

    row: LabelledRow
    value: float  # on the label's scale
    grade: float  # before any threshold
    reason: str
    snapshot: str


@dataclass(frozen=True)
class UnjudgedRow:
    id: str
    message: str


@dataclass(frozen=True)
class Disagreement:
    id: str
    label: bool | float
    judged: bool | float
    claim: str
    summary: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Rows that could not be judged are in `errors`, and in none of the figures."""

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
    disagreements: list[Disagreement]  # worst first
    errors: list[UnjudgedRow]


def calibrate(
    labelled: LabelledSet,
    session: Session,
    judge_name: str,
    *,
    threshold: float = USUAL_GROUNDEDNESS,
    worst: int = 10,
) -> Calibration:
    """Raises StopError as soon as no call is worth making."""
    judge = session.judge(judge_name)
    session.progress.add(len(labelled.rows))

    def ask(row: LabelledRow) -> Judged | UnjudgedRow:
        outcome = _ask(judge, labelled.task, row, threshold)
        session.progress.advance()
        return outcome

    outcomes = session.map(ask, labelled.rows)
    judged = [each for each in outcomes if isinstance(each, Judged)]
    groups = _by_document(judged)
    pairs = list(itertools.chain(*groups))
    rated = labelled.task == "coherence"
    return Calibration(
        task=labelled.task,
        judge=judge.name,
        snapshots=sorted({each.snapshot for each in judged} - {""}),
        prompt_version=judge.prompt_version,
        rows=len(outcomes),
        judged=len(judged),
        documents=len(groups),
        threshold=threshold if labelled.task == "groundedness" else None,
        balanced_accuracy=None if rated else agreement.balanced_accuracy(groups),
        false_positives=None if rated else agreement.error_rate(pairs, False),
        false_negatives=None if rated else agreement.error_rate(pairs, True),
        spearman=agreement.rank_correlation(groups) if rated else None,
        disagreements=_disagreements(judged, rated)[:worst],
        errors=[each for each in outcomes if isinstance(each, UnjudgedRow)],
    )


def _ask(judge: Judge, task: Task, row: LabelledRow, threshold: float) -> Judged | UnjudgedRow:
    try:
        if task == "presence":
            verdict = judge.check_claim(row.summary, row.claim)
            kept = float(bool(verdict.kept))
            return Judged(row, kept, kept, verdict.reason, verdict.snapshot)
        if task == "groundedness":
            grade = judge.grade_groundedness(row.document, row.summary, row.language)
            reason = f"score {grade.score:g}. {grade.reasoning}"
            return Judged(row, float(grade.score > threshold), grade.score, reason, grade.snapshot)
        coherence = judge.rate_coherence(row.document, row.summary)
        rating = 1 + 4 * coherence.score
        return Judged(row, rating, rating, coherence.reasoning, coherence.snapshot)
    except CallError as error:
        return UnjudgedRow(row.id, str(error))


def _by_document(judged: Sequence[Judged]) -> list[list[LabelPair]]:
    groups: defaultdict[str, list[LabelPair]] = defaultdict(list)
    for each in judged:
        groups[each.row.group].append((each.row.label, each.value))
    return list(groups.values())


def _disagreements(judged: Sequence[Judged], rated: bool) -> list[Disagreement]:
    """Lists the disagreements, first those where the judge is furthest from the surest labels."""
    wrong = [each for each in judged if abs(each.value - each.row.label) >= 1]
    wrong.sort(key=lambda each: -abs(each.grade - each.row.label) * each.row.consensus)
    shown = float if rated else bool
    return [
        Disagreement(row.id, shown(row.label), shown(value), row.claim, row.summary, reason)
        for row, value, _, reason, _ in wrong
    ]
