"""Follows a fact through the calls of a recorded program, to the step at which it is lost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.core.cases import Case
from grader.models.apis import texts_of
from grader.recorder.chains import Step, partner
from grader.recorder.masking import DOCUMENT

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
