"""Reads the calls of a recorded suite: how its requests changed, and where each fact was lost."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.core.cases import Case, Check
from grader.core.results import BLOCKING_ROLES, Document, Row, Sample, Suite
from grader.core.stored import digest
from grader.grade.summary import grade_check
from grader.recorder.call_parts import call_edit
from grader.recorder.chains import Step, steps_of
from grader.recorder.losses import Loss, find_loss, find_source, for_any_text, usual_loss
from grader.recorder.request_diff import request_diff
from grader.recorder.source_lines import SourceLines
from grader.sample.session import Session
from grader.sources.source import Source, Suspect, worse_rows

_RUNS_FOLLOWED = 5
_RUNS_JUDGED = 1  # as a judge is paid for each text


class Tracer:
    """Calls no model but the judge, for facts that are claims."""

    def __init__(self, head: Source, suite: Suite, cases: Sequence[Case], session: Session) -> None:
        self._head, self._suite, self._cases = head, suite, cases
        self._judge = session.judge(suite.judge.name) if suite.judge else None
        fixtures = {path for case in cases for path in (case.fixture.path, *case.fixture.sources)}
        self._lines = SourceLines(head.context.revisions, fixtures)
        self._losses: dict[str, dict[int, Loss]] = defaultdict(dict)  # by document and row
        self._compared: list[tuple[str, Sequence[Step], Sequence[Step]]] = []

    def traced(self, whole: bool) -> Suite:
        """Gives the suite with its requests' diff. A shard cannot say that nothing differs."""
        suite = self._suite
        documents = list(map(self._with_losses, self._cases, suite.documents))
        diff = request_diff(self._compared, self._lines.quotable)
        sameness = _sameness(suite) if whole and self._compared else []
        return suite.model_copy(update={"documents": documents, "diff": diff}).with_warnings(
            *sameness
        )

    def suspects(self, case: Case, document: Document) -> Iterator[Suspect]:
        """Gives the change to each call that lost facts."""
        losses, by_call = self._losses[document.id], defaultdict(list)
        for position in worse_rows(document):
            if position in losses:
                by_call[losses[position].at].append(position)
        for positions in by_call.values():
            edit = call_edit(self._head, losses[positions[0]], case.fixture.text, self._lines)
            yield Suspect(positions, for_any_text(case.only(positions)), edit)

    def _with_losses(self, case: Case, document: Document) -> Document:
        steps = functools.cache(lambda side, n: steps_of(sides[side][n].calls, case.fixture.text))
        sides = [
            [sample for sample in samples or () if sample.calls]
            for samples in (document.base_samples, document.head_samples)
        ]
        if all(sides):
            self._compared.append((document.id, steps(0, 0), steps(1, 0)))
        changes: dict[int, dict[str, object]] = {}
        for at, (check, row) in enumerate(zip(case.checks, document.facts, strict=True)):
            if not (check.fact and _has_failed(row)):
                continue
            most = _RUNS_JUDGED if check.needs_judge else _RUNS_FOLLOWED
            kept, failed = (
                {
                    sides[side][n].index: steps(side, n)
                    for n in _graded(sides[side], at, not side)[:most]
                }
                for side in (0, 1)
            )
            if loss := usual_loss(failed, kept, functools.partial(self._follow, check, case)):
                self._losses[document.id][at] = loss
                if loss.base:  # a program may send its harmful request in some runs alone
                    self._compared.append((document.id, loss.base, loss.head))
                if row.role != "forbidden":
                    changes[at] = {"lost_at": loss.at, "lost_at_message": _where(row.label, loss)}
        return document.with_rows(changes)

    def _follow(
        self, check: Check, case: Case, head: Sequence[Step], base: Sequence[Step]
    ) -> Loss | None:
        is_forbidden = check.role == "forbidden"
        sought = for_any_text(replace(case, checks=(check,)))

        def states(text: str) -> bool | None:
            if not text.strip():
                return False
            kept = grade_check(text, sought.checks[0], sought.fixture, self._judge).kept
            return None if kept is None else kept != is_forbidden

        if is_forbidden:
            return find_source(head, base, states)
        return find_loss(head, base, states, case.fixture.text)


def _graded(samples: Sequence[Sample], position: int, kept: bool) -> list[int]:
    return [n for n, sample in enumerate(samples) if sample.verdicts[position].kept is kept]


def _has_failed(row: Row) -> bool:
    is_bad = row.blocking or row.status in ("lost", "unstable", "missing")
    return is_bad and row.role in BLOCKING_ROLES


def _where(label: str, loss: Loss) -> str:
    calls = len(loss.head)
    if loss.at == 0:
        return f"No call was given `{label}`: the program's own code never passed it on."
    if loss.at <= calls:
        return f"Call {loss.at} of {calls} was given `{label}`, and its answer dropped it."
    return (
        f"The answer of call {loss.last_kept} of {calls} had `{label}`, and the program's own code "
        "dropped it afterwards."
    )


def _sameness(suite: Suite) -> list[str]:
    """Says so where no request differs between the sides."""
    outputs_differ = False
    for document in suite.documents:
        before = {sample.index: sample for sample in document.base_samples or () if sample.calls}
        pairs = [
            (before[new.index], new)
            for new in document.head_samples
            if new.calls and new.index in before
        ]
        sent = (
            [sorted(digest(call.request) for call in one.calls) for one in pair] for pair in pairs
        )
        if not pairs or any(old != new for old, new in sent):
            return []
        outputs_differ |= any(old.text != new.text for old, new in pairs)
    if outputs_differ:
        return [
            "No request differs between base and head, so the outputs differ through the "
            "program's own code."
        ]
    return [
        "No request and no output differs between base and head: for these documents, the edit "
        "changes nothing that the program sends or prints."
    ]
