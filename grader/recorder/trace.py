"""Follows each fact through a recorded program's calls, to the step at which it is lost."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.core.results import BLOCKING_ROLES, Case, Document, Row, Sample, Suite
from grader.core.stored import digest
from grader.grade.summary import grade_checks
from grader.models.apis import texts_of
from grader.recorder.call_parts import CallEdit, SourceLines
from grader.recorder.chains import DOCUMENT, Step, partner, request_diff, steps_of
from grader.sample.session import Session
from grader.sources.source import Source, Suspect, worse_rows

States = Callable[[str], bool | None]  # whether a text states the fact; None if it cannot be told


class Loss(NamedTuple):
    at: int  # 0 before any call, a call's number, or one more than the last
    head: Sequence[Step]
    base: Sequence[Step]  # of a run that kept the fact; empty if there is none
    last_kept: int = 0  # the last call whose answer has it


def for_any_text(case: Case) -> Case:
    """Seeks the facts anywhere, as a text along the way lacks the shape of the final answer."""
    checks = (
        replace(check, fact=check.fact and replace(check.fact, at=None)) for check in case.checks
    )
    return replace(case, fixture=replace(case.fixture, answer=()), checks=tuple(checks))


def find_loss(
    head: Sequence[Step], base: Sequence[Step], states: States, document: str
) -> Loss | None:
    def is_given(step: Step) -> bool | None:
        has_all = any(hole == DOCUMENT for hole, _ in step.values)
        return has_all or states("\n\n".join(sent.text for sent in texts_of(step.request)))

    given, answered = [is_given(step) for step in head], [states(step.answer) for step in head]
    if None in (*given, *answered):
        return None
    keeping = [step.number for step, keeps in zip(head, answered, strict=True) if keeps]
    dropping = [s for s, has in zip(head, given, strict=True) if has and s.number not in keeping]
    last_kept = max(keeping, default=0)
    if base:
        # A call that drops it at base too, such as one for a title, is not where the edit bites.
        olds = {step: partner(step, head, base) for step in dropping}
        suspects = [
            s for s, old in olds.items() if not old or states(old.answer) or not is_given(old)
        ]
    else:
        suspects = [step for step in dropping if step.number > last_kept]
    if culprits := suspects or (dropping if not keeping else []):
        return Loss(culprits[-1].number, head, base, last_kept)
    if keeping:
        return Loss(len(head) + 1, head, base, last_kept)
    # A pattern for the summary's wording may not find the fact even in the whole document.
    return Loss(0, head, base) if states(document) else None


_RUNS_FOLLOWED = 5
_RUNS_JUDGED = 1  # as a judge is paid for each text


class Tracer:
    """What one suite's recorded calls show. It asks no model but the judge, for claims."""

    def __init__(self, head: Source, suite: Suite, cases: Sequence[Case], session: Session) -> None:
        self._head, self._suite, self._cases = head, suite, cases
        self._judge = next(
            (judge for judge in session.judges.values() if judge.info() == suite.judge), None
        )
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
        return suite.replace(documents=documents, diff=diff).with_warnings(*sameness)

    def suspects(self, case: Case, document: Document) -> Iterator[Suspect]:
        """Gives the change to each call that lost facts."""
        losses, by_call = self._losses[document.id], defaultdict(list)
        for position in worse_rows(document):
            if position in losses:
                by_call[losses[position].at].append(position)
        for positions in by_call.values():
            edit = self._edit(losses[positions[0]], case.fixture.text)
            yield Suspect(positions, for_any_text(case.only(positions)), edit)

    def _edit(self, loss: Loss, document: str) -> CallEdit | str:
        """Gives the change to the call that lost a fact, or why there is none to undo."""
        if not 0 < loss.at <= len(loss.head):
            return "no model call lost it, so there is none to replay"
        new = loss.head[loss.at - 1]
        old = partner(new, loss.head, loss.base)
        apis = {(step.request.provider, step.request.api) for step in (old, new) if step}
        if old is None or len(apis) > 1:
            return f"base makes no call like call {loss.at}, or sends it to another API"
        if (edit := CallEdit(self._head, old, new, len(loss.head), document, self._lines)).parts:
            return edit
        return (
            f"the words and parameters of call {loss.at} are as at base, and only what it is "
            "given differs"
        )

    def _with_losses(self, case: Case, document: Document) -> Document:
        base, head = ([sample for sample in side if sample.calls] for side in document.sides)
        if base and head:
            old, new = (steps_of(side[0].calls, case.fixture.text) for side in (base, head))
            self._compared.append((document.id, old, new))
        rows = list(document.facts)
        for position, row in enumerate(rows):
            if _has_failed(row) and (loss := self._usual_loss(case, position, base, head)):
                self._losses[document.id][position] = loss
                if loss.base:  # a program may send its harmful request in some runs alone
                    self._compared.append((document.id, loss.base, loss.head))
                if row.role != "forbidden":
                    message = _where(row.label, loss)
                    rows[position] = row.replace(lost_at=loss.at, lost_at_message=message)
        return document.replace(facts=rows)

    def _usual_loss(
        self, case: Case, position: int, base: Sequence[Sample], head: Sequence[Sample]
    ) -> Loss | None:
        """Gives the loss of one row on which most of head's failing runs agree."""
        case = for_any_text(case.only([position]))
        [check], document = case.checks, case.fixture.text
        most = _RUNS_JUDGED if check.needs_judge else _RUNS_FOLLOWED

        def runs(samples: Sequence[Sample], kept: bool) -> dict[int, list[Step]]:
            alike = [sample for sample in samples if sample.verdicts[position].kept is kept]
            return {sample.index: steps_of(sample.calls, document) for sample in alike[:most]}

        def states(text: str) -> bool | None:
            if not text.strip():
                return False
            kept = grade_checks(text, [check], case.fixture, self._judge)[0].kept
            return None if kept is None else kept != (check.role == "forbidden")

        losses: list[Loss] = []
        keeping = runs(base, kept=True)
        for index, steps in runs(head, kept=False).items():
            before = keeping.get(index) or next(iter(keeping.values()), [])
            if check.role == "forbidden":  # it came from the first call whose answer has it
                found = (Loss(step.number, steps, before) for step in steps if states(step.answer))
                losses += itertools.islice(found, 1)
            elif loss := find_loss(steps, before, states, document):
                losses.append(loss)
        votes = Counter(loss.at for loss in losses)
        return max(losses, key=lambda loss: votes[loss.at], default=None)


def _has_failed(row: Row) -> bool:
    is_bad = row.blocking or row.status in ("lost", "unstable", "missing")
    return is_bad and row.role in BLOCKING_ROLES and row.kind not in ("grounded", "shape")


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
            [sorted(digest(call.request) for call in sample.calls) for sample in pair]
            for pair in pairs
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
