"""Losses too small to show in any one row: of one label across documents, or of the suite."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from grader.core.results import BLOCKING_ROLES, Document, Failure, Row, Sample
from grader.core.settings import Sampling
from grader.gate.independence import comparable, count_row
from grader.gate.looks import Look
from grader.gate.permutation import Scores, decline_p_value
from grader.gate.wording import DocumentRow, decline

# Each is shared among the suites of the plan, and the second also among a suite's labels.
_SUITE_LEVEL, _LABEL_LEVEL = 0.003, 0.004
# Where more labels than this fall, or the rest falls too at this level, the whole suite is the
# news. These choose how a failure is told, and never whether there is one.
_MOST_LABELS, _WIDER_LEVEL = 3, 0.01
# With fewer samples than this, "never to always" happens by chance too often to set aside.
_SURE_IMPROVEMENT = 5
# The early test on the first samples. It leaves out rows that moved this far: they speak for
# themselves.
_WIDESPREAD_LEVEL, _LARGE_MOVE = 0.001, 0.6


class _Member(NamedTuple):
    document: str
    samples: tuple[Sequence[Sample], Sequence[Sample]]  # of base and of head
    position: int
    row: Row


def is_widespread(documents: Sequence[Document], sampling: Sampling) -> bool:
    """Tells whether the first samples alone show a loss across the suite. More cannot undo that."""
    if sampling.gate == "strict" or sampling.max_samples <= sampling.samples:
        return False
    scores, seen = [], set[str]()
    for document in documents:
        base, head = (
            [sample for sample in side if sample.index < sampling.samples]
            for side in comparable(document, sampling.variations)
        )
        positions = [
            position
            for position, row in enumerate(document.facts)
            if row.role in BLOCKING_ROLES
            and row.definition not in seen
            and round(abs(count_row(base, position).rate - count_row(head, position).rate), 9)
            < _LARGE_MOVE
        ]
        seen.update(row.definition for row in document.facts if row.definition)
        scores.append(Scores(_facts_kept(base, positions), _facts_kept(head, positions)))
    return decline_p_value(scores) <= _WIDESPREAD_LEVEL / max(1, sampling.suites)


def declines(
    documents: Sequence[Document], sampling: Sampling, proven: bool = False
) -> list[Failure]:
    """Tests the rows that did not fail by themselves, taken together.

    `proven` is a loss that has been shown already, and that no other failure tells.
    """
    members = list(_members(documents, sampling))
    suites = max(1, sampling.suites)
    labels = _shared_labels(members)
    level = _LABEL_LEVEL / max(1, len(labels)) / suites
    fallen = [label for label, group in labels.items() if _declined(group, level)]
    rest = [member for member in members if member.row.label not in fallen]
    widely = _declined(rest, _WIDER_LEVEL if fallen else _SUITE_LEVEL / suites)
    if widely or (proven and not fallen) or len(fallen) > _MOST_LABELS:
        return [_failure(members, None, fallen)]
    return [_failure(labels[label], label) for label in fallen]


def _failure(
    members: Sequence[_Member], label: str | None, clearest: Sequence[str] = ()
) -> Failure:
    rows = [DocumentRow(member.document, member.row) for member in members]
    return Failure(kind="aggregate", message=decline(rows, label, clearest), label=label)


def _members(documents: Sequence[Document], sampling: Sampling) -> Iterator[_Member]:
    """Yields the rows to test. Copies of a fixture share their summaries, and count once."""
    seen = set()
    for document in documents:
        samples = comparable(document, Look.at(document, sampling).varies)
        for position, row in enumerate(document.facts):
            definition = row.definition
            if _takes_part(row) and not (definition and definition in seen):
                seen.add(definition)
                yield _Member(document.id, samples, position, row)


def _takes_part(row: Row) -> bool:
    """Leaves out a row that fails by itself, and a large gain that would hide losses."""
    if row.role not in BLOCKING_ROLES or row.blocking or row.base is None:
        return False
    return row.status != "improved" or row.head.samples < _SURE_IMPROVEMENT


def _shared_labels(members: Sequence[_Member]) -> dict[str, list[_Member]]:
    labels = defaultdict(list)
    for member in members:
        labels[member.row.label].append(member)
    return {
        label: group
        for label, group in sorted(labels.items())
        if group[0].document != group[-1].document
    }


def _declined(members: Sequence[_Member], level: float) -> bool:
    # One row has had its own test, which allows for the number of rows.
    if sum(member.row.fall > 0 for member in members) < 2:
        return False
    by_document = groupby(members, key=lambda member: member.document)
    return decline_p_value(_scores(list(group)) for _, group in by_document) <= level


def _scores(members: Sequence[_Member]) -> Scores:
    positions = [
        at for _, _, at, row in members if row.base and row.base.samples and row.head.samples
    ]
    return Scores(*(_facts_kept(side, positions) for side in members[0].samples))


def _facts_kept(samples: Sequence[Sample], positions: Sequence[int]) -> list[int]:
    """Counts the rows that each summary keeps, where all of them could be judged."""
    graded = ([s.verdicts[position].kept for position in positions] for s in samples if s.verdicts)
    return [outcomes.count(True) for outcomes in graded if None not in outcomes]
