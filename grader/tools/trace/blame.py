"""Answers "which words did it?" for the rows that an edit made worse. It changes no verdict."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from grader.gate import compare_counts
from grader.gate.rows import BLOCKING_ROLES
from grader.plan.cases import Case
from grader.plan.variants import PromptVariant
from grader.report.model import Blame, Count, Row
from grader.sample.collect import Work
from grader.sample.sampler import Draw
from grader.sample.session import Session
from grader.tools.trace.inquiry import Inquiry
from grader.tools.trace.parts import MAX_PARTS, Edit
from grader.tools.trace.search import Cause

SUMMARIES_A_DOCUMENT = 60
_FEWEST_SUMMARIES = 12  # fewer cannot both find a part and confirm it


@dataclass
class _Question:
    """One document's worsened rows, and a case that grades those alone."""

    edit: Edit
    case: Case
    rows: list[Row]
    judge: str | None

    @property
    def requests_a_summary(self) -> int:
        return 1 + sum(check.needs_judge for check in self.case.checks)


def explain(work: Work, session: Session, budget: int) -> None:
    """Cached answers count against the budget too, so that a re-run explains the same rows."""
    waiting = list(_questions(work))
    left = budget
    while waiting and not session.answers.stopped:
        # Each inquiry reserves its full allowance. What it leaves goes to the next wave.
        wave: list[tuple[_Question, Inquiry]] = []
        unreserved = left
        for question in waiting:
            allowance = min(SUMMARIES_A_DOCUMENT, unreserved // question.requests_a_summary)
            if allowance < (SUMMARIES_A_DOCUMENT if wave else _FEWEST_SUMMARIES):
                break
            unreserved -= allowance * question.requests_a_summary
            wave.append((question, _inquiry(question, session, allowance)))
        if not wave:
            break
        session.sampler.run([inquiry.job() for _, inquiry in wave])
        for question, inquiry in wave:
            left -= len(inquiry.samples) * question.requests_a_summary
            for position, row in enumerate(question.rows):
                row.blame = _finding(question.edit, inquiry, position)
        waiting = waiting[len(wave) :]
    cause = session.answers.stopped or f"the explain-budget of {budget} requests is spent"
    for question in waiting:
        for row in question.rows:
            row.blame = Blame(message=f"The cause was not sought: {cause}.")


def _questions(work: Work) -> Iterator[_Question]:
    for suite, cases in work.items():
        base, head, edit = suite.base, suite.head, None
        if not (isinstance(base, PromptVariant) and isinstance(head, PromptVariant)):
            continue
        for case, document in zip(cases, suite.outline.documents, strict=False):
            worse = {
                position: row
                for position, row in enumerate(document.facts)
                if row.status in ("lost", "unstable") and row.role in BLOCKING_ROLES
            }
            if not worse:
                continue
            # A fixture's variables may bring files of their own.
            edit = edit if edit and not case.fixture.vars else Edit(base, head, case)
            if edit.needs_trials:
                yield _Question(edit, case.only(list(worse)), list(worse.values()), suite.judge)
            else:
                for row in worse.values():
                    row.blame = _without_trials(edit, row)


def _inquiry(question: _Question, session: Session, allowance: int) -> Inquiry:
    @functools.cache
    def drawer(undone: int) -> Draw | None:
        variant = question.edit.undoing(undone, question.case)
        return session.drawer(variant, question.case, question.judge) if variant else None

    return Inquiry(question.rows, len(question.edit.parts), drawer, allowance)


def _without_trials(edit: Edit, row: Row) -> Blame | None:
    if len(edit.parts) > MAX_PARTS:
        return Blame(message=f"The cause was not sought: the edit has over {MAX_PARTS} parts.")
    # With its only part undone, head is base, whose rate is known.
    return _named(edit, row, Cause("one", 1), row.base) if edit.parts and row.base else None


def _finding(edit: Edit, inquiry: Inquiry, position: int) -> Blame:
    row = inquiry.rows[position]
    if cause := inquiry.cause(position):
        return _named(edit, row, cause, inquiry.count(position, cause.smallest_cures()[0]))
    if inquiry.cut_short:
        return Blame(message="The search for the cause was cut short by the budget or an error.")
    return Blame(
        message=f"No part of the edit, and no pair of its {len(edit.parts)} parts, was shown to "
        f"explain `{row.label}` in {len(inquiry.samples)} more summaries."
    )


def _named(edit: Edit, row: Row, cause: Cause, undone: Count) -> Blame:
    parts = [part.shown for part in edit.chosen(cause.parts)]
    names = ", and ".join(part.description for part in parts)
    partly = "partly " if row.base and compare_counts(row.base, undone) == "worse" else ""
    cure = f"clears `{row.label}`" if row.role == "forbidden" else f"brings `{row.label}` back"
    effect = f"{partly}{cure}: {row.head} → {undone}."
    messages = {
        "one": f"Undoing {names}, {effect}",
        "together": f"Two parts do it only together: {names}. Undoing either {effect}",
        "each": f"Two parts each do it: {names}. Only undoing the two together {effect}",
    }
    patch = edit.patch(cause.smallest_cures()[0])
    return Blame(message=messages[cause.kind], parts=parts, undone=undone, patch=patch)
