"""The gate of a scheduled run, whose base is the counts on record and not a second prompt."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from grader.core.results import BLOCKING_ROLES, Count, Criterion, Drawn, Sampling
from grader.gate.decision import Decision, RowDecision, Rules
from grader.gate.exact import compare_counts
from grader.gate.independence import tally_row
from grader.gate.suite import decide

Recorded = Callable[[Drawn, Criterion], Count | None]


def wanted_against_record(document: Drawn, sampling: Sampling, recorded: Recorded) -> int:
    """Doubles the samples until each row that looks worse than its record is settled."""
    for position, row in enumerate(document.facts if document.head_samples else ()):
        now, before = tally_row(document.head_samples, position).as_count(), recorded(document, row)
        is_lower = before is not None and row.role in BLOCKING_ROLES and now.rate < before.rate
        if before and is_lower and compare_counts(before, now, sampling.rows) == "unclear":
            return min(sampling.max_samples, 2 * len(document.head_samples))
    return sampling.samples


def decide_against_record(
    documents: Sequence[Drawn], rules: Rules, recorded: Recorded, stops: Collection[str] = ()
) -> Decision:
    """Decides a suite so that only a fall from the record blocks, and no old miss."""
    sampling = rules.sampling
    counting = sampling.model_copy(update={"gate": "report", "max_samples": sampling.samples})
    counted = decide(documents, replace(rules, sampling=counting), stops)
    compared = [
        replace(
            each,
            rows=[_row(row, recorded(each.drawn, row.criterion), sampling) for row in each.rows],
        )
        for each in counted.documents
    ]
    return replace(counted, documents=compared)


def _row(row: RowDecision, record: Count | None, sampling: Sampling) -> RowDecision:
    row = replace(row, base=record, unconfirmed=False)
    move = compare_counts(record, row.head, sampling.rows) if record else "unclear"
    if move == "worse":
        blocks = sampling.gate != "report" and row.criterion.role in BLOCKING_ROLES
        status = "unstable" if row.head.kept else "lost"
        return replace(row, status=status, fault="record" if blocks else None)  # type: ignore[arg-type]
    return replace(row, status="improved") if move == "better" and row.status != "error" else row
