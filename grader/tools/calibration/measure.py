"""Puts labelled rows to a judge and sums up how it did."""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass

from grader.core.errors import CallError
from grader.core.verdicts import USUAL_GROUNDEDNESS
from grader.sample.session import Session
from grader.tools.calibration import agreement
from grader.tools.calibration.agreement import ErrorRate, Interval, LabelPair
from grader.tools.calibration.rows import LabelledRow, LabelledSet, Task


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
        balanced_accuracy=None if rated else agreement.balanced_accuracy(groups),
        false_positives=None if rated else agreement.error_rate(pairs, False),
        false_negatives=None if rated else agreement.error_rate(pairs, True),
        spearman=agreement.rank_correlation(groups) if rated else None,
        disagreements=heapq.nlargest(worst, wrong, key=wrong.__getitem__),
        errors=errors,
    )
