"""Reads the calls of a recorded suite: how its requests changed, and where each fact was lost."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.core.cases import Case, Check
from grader.core.hashing import digest
from grader.core.notes import LostAt, Note, SameRequests
from grader.core.results import BLOCKING_ROLES, Sample
from grader.gate.decision import Decision, RowDecision
from grader.grade.summary import grade_check
from grader.models.recorder.asking import gist
from grader.plan.suite import SuitePlan
from grader.plan.variants import Variant
from grader.sample.session import Session
from grader.tools.trace.chains import Step, steps_of
from grader.tools.trace.losses import Loss, find_loss, find_source, for_any_text, usual_loss
from grader.tools.trace.request_diff import request_diff
from grader.tools.trace.source_lines import SourceLines

_RUNS_FOLLOWED = 5
_RUNS_JUDGED = 1  # as a judge is paid for each text


@dataclass(frozen=True)
class Traced:
    diff: str = ""
    notes: Sequence[Note] = ()
    losses: Mapping[RowDecision, Loss] = field(default_factory=dict)

    @property
    def lost_at(self) -> dict[RowDecision, LostAt]:
        return {
            row: LostAt(row.criterion.label, loss.at, len(loss.head), loss.last_kept)
            for row, loss in self.losses.items()
            if row.criterion.role != "forbidden"
        }


def trace(suite: SuitePlan, decision: Decision, session: Session, source: SourceLines) -> Traced:
    """Calls no model but the judge, for facts that are claims."""
    if not suite.head.writer.is_recorded:
        return Traced()

    @functools.cache
    def steps(variant: Variant, case: Case, index: int) -> list[Step]:
        return steps_of(session.receipts(variant, case).calls().get(index, ()), case.fixture.text)

    def runs(
        variant: Variant | None, case: Case, samples: Sequence[Sample], most: int
    ) -> dict[int, list[Step]]:
        chosen = samples[:most]
        found = {each.index: steps(variant, case, each.index) for each in chosen if variant}
        return {index: run for index, run in found.items() if run}

    losses = {}
    compared: list[tuple[str, Sequence[Step], Sequence[Step]]] = []
    for case, document in zip(suite.cases, decision.documents, strict=True):
        base = suite.base_for(case)
        before, after = (
            [each for each in side or () if not each.error]
            for side in (document.drawn.base_samples, document.drawn.head_samples)
        )
        old, new = runs(base, case, before, 1), runs(suite.head, case, after, 1)
        compared += [(case.fixture.id, a, b) for a in old.values() for b in new.values()]
        for at, (check, row) in enumerate(zip(case.checks, document.rows, strict=True)):
            if _has_failed(row):
                most = _RUNS_JUDGED if check.needs_judge else _RUNS_FOLLOWED
                failed = [each for each in after if each.verdicts[at].kept is False]
                kept = [each for each in before if each.verdicts[at].kept]
                find = functools.partial(_follow, check, case, suite, session)
                sides = runs(suite.head, case, failed, most), runs(base, case, kept, most)
                if loss := usual_loss(*sides, find):
                    losses[row] = loss
                    if loss.base:  # a program may send its harmful request in some runs alone
                        compared.append((case.fixture.id, loss.base, loss.head))
    diff = request_diff(compared, source.quotable)
    return Traced(diff, _sameness(suite, decision, session) if compared else [], losses)


def _has_failed(row: RowDecision) -> bool:
    is_bad = row.blocking or row.status in ("lost", "unstable", "missing")
    return is_bad and row.criterion.role in BLOCKING_ROLES


def _follow(
    check: Check,
    case: Case,
    suite: SuitePlan,
    session: Session,
    head: Sequence[Step],
    base: Sequence[Step],
) -> Loss | None:
    if check.fact is None:
        return None
    judge = session.judge(suite.judge) if suite.judge else None
    is_forbidden = check.role == "forbidden"
    sought = for_any_text(replace(case, checks=(check,)))

    def states(text: str) -> bool | None:
        if not text.strip():
            return False
        kept = grade_check(text, sought.checks[0], sought.fixture, judge).kept
        return None if kept is None else kept != is_forbidden

    if is_forbidden:
        return find_source(head, base, states)
    return find_loss(head, base, states, case.fixture.text)


def _sameness(suite: SuitePlan, decision: Decision, session: Session) -> list[Note]:
    outputs_differ = False
    for case, document in zip(suite.cases, decision.documents, strict=True):
        base = suite.base_for(case)
        old, new = (
            session.receipts(base, case).calls() if base else {},
            session.receipts(suite.head, case).calls(),
        )
        shared = old.keys() & new.keys()
        for index in shared:
            sent = [sorted(digest(gist(call.sent)) for call in side[index]) for side in (old, new)]
            if sent[0] != sent[1]:
                return []
        drawn = document.drawn
        before, after = (
            {each.index: each.text for each in side or () if each.index in shared}
            for side in (drawn.base_samples, drawn.head_samples)
        )
        if not shared:
            return []
        outputs_differ |= before != after
    return [SameRequests(outputs_differ)]
