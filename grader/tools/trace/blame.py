"""Answers "which words did it?" for the rows that an edit made worse. It changes no verdict."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.core.cases import Case
from grader.core.notes import (
    CauseFound,
    CauseNotSought,
    ExplainBudgetSpent,
    NoCauseFound,
    Note,
    NotRecorded,
    SearchCutShort,
    TooManyParts,
)
from grader.core.results import BLOCKING_ROLES, Count
from grader.gate.decision import Decision, DocumentDecision, RowDecision
from grader.gate.exact import compare_counts
from grader.plan.suite import SuitePlan
from grader.report.model import Blame
from grader.report.sentences import sentence
from grader.sample.drawer import Drawer
from grader.sample.sampler import Draw
from grader.sample.session import Session
from grader.tools.trace.call_parts import CallEdit, call_edit
from grader.tools.trace.inquiry import Inquiry
from grader.tools.trace.losses import Loss, for_any_text
from grader.tools.trace.parts import MAX_PARTS, PromptEdit
from grader.tools.trace.search import Cause
from grader.tools.trace.source_lines import SourceLines

SUMMARIES_A_DOCUMENT = 60
_FEWEST_SUMMARIES = 12  # fewer cannot both find a part and confirm it


@dataclass
class _Question:
    """One document's worsened rows, and a case that grades those alone."""

    edit: PromptEdit | CallEdit
    case: Case
    rows: list[RowDecision]
    suite: SuitePlan

    @property
    def requests_a_summary(self) -> int:
        return 1 + sum(check.needs_judge for check in self.case.checks)


def explain(
    decisions: Mapping[SuitePlan, Decision],
    losses: Mapping[RowDecision, Loss],
    source: SourceLines,
    session: Session,
    budget: int,
) -> dict[RowDecision, Blame]:
    """Cached answers count against the budget too, so that a re-run explains the same rows."""
    replays, unasked = _replays(decisions, losses, source)
    questions = [*_questions(decisions), *replays]
    waiting = [each for each in questions if each.edit.needs_trials]
    blames = unasked | {
        row: blame
        for question in questions
        for row in question.rows
        if not question.edit.needs_trials and (blame := _without_trials(question.edit, row))
    }
    left = budget
    while waiting and not session.slots.stopped:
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
                blames[row] = _finding(question.edit, inquiry, position)
        waiting = waiting[len(wave) :]
    stopped = session.slots.stopped
    cause = str(stopped) if stopped else ExplainBudgetSpent(budget)
    return blames | {row: _told(CauseNotSought(cause)) for each in waiting for row in each.rows}


def _questions(decisions: Mapping[SuitePlan, Decision]) -> Iterator[_Question]:
    for suite, decision in decisions.items():
        base, head, edit = suite.base.prompted if suite.base else None, suite.head.prompted, None
        for case, document in zip(suite.cases, decision.documents, strict=True):
            if (worse := _worse(document)) and base and head:
                # A fixture's variables may bring files of their own.
                edit = edit if edit and not case.fixture.vars else PromptEdit(base, head, case)
                yield _Question(edit, case.only(list(worse)), list(worse.values()), suite)


def _worse(document: DocumentDecision) -> dict[int, RowDecision]:
    return {
        position: row
        for position, row in enumerate(document.rows)
        if row.status in ("lost", "unstable") and row.criterion.role in BLOCKING_ROLES
    }


def _replays(
    decisions: Mapping[SuitePlan, Decision], losses: Mapping[RowDecision, Loss], source: SourceLines
) -> tuple[list[_Question], dict[RowDecision, Blame]]:
    """Asks about each recorded call that lost facts, and says why where it cannot."""
    questions = []
    unasked: dict[RowDecision, Blame] = {}
    for suite, decision in decisions.items():
        if not (suite.head.prompted or suite.head.writer.is_recorded):
            unseen = _told(CauseNotSought(NotRecorded(suite.head.writer.tree is not None)))
            unasked |= {row: unseen for each in decision.documents for row in _worse(each).values()}
        for case, document in zip(suite.cases, decision.documents, strict=True):
            by_call: dict[int, dict[int, RowDecision]] = {}
            for position, row in _worse(document).items():
                if row in losses:
                    by_call.setdefault(losses[row].at, {})[position] = row
            for worse in by_call.values():
                rows = list(worse.values())
                edit = call_edit(losses[rows[0]], case.fixture.text, source)
                if isinstance(edit, CallEdit):
                    sought = for_any_text(case.only(list(worse)))
                    questions.append(_Question(edit, sought, rows, suite))
                else:
                    unasked |= dict.fromkeys(rows, _told(CauseNotSought(edit)))
    return questions, unasked


def _told(why_none: Note) -> Blame:
    return Blame(message=sentence(why_none))


def _inquiry(question: _Question, session: Session, allowance: int) -> Inquiry:
    @functools.cache
    def drawer(undone: int) -> Draw | None:
        variant = question.edit.undoing(undone, question.case)
        graded = (question.case, question.suite.judge, question.suite.sampling.variations)
        return Drawer(session, variant, *graded) if variant else None

    return Inquiry(question.rows, len(question.edit.parts), drawer, allowance)


def _without_trials(edit: PromptEdit | CallEdit, row: RowDecision) -> Blame | None:
    if len(edit.parts) > MAX_PARTS:
        return _told(CauseNotSought(TooManyParts(MAX_PARTS)))
    # With its only part undone, head is base, whose rate is known.
    return _named(edit, row, Cause("one", 1), row.base) if edit.parts and row.base else None


def _finding(edit: PromptEdit | CallEdit, inquiry: Inquiry, position: int) -> Blame:
    row = inquiry.rows[position]
    if cause := inquiry.cause(position):
        return _named(edit, row, cause, inquiry.count(position, cause.smallest_cures()[0]))
    if inquiry.cut_short:
        return _told(SearchCutShort())
    return _told(NoCauseFound(row.criterion.label, len(edit.parts), len(inquiry.samples)))


def _named(edit: PromptEdit | CallEdit, row: RowDecision, cause: Cause, undone: Count) -> Blame:
    parts = [part.shown for part in edit.chosen(cause.parts)]
    found = CauseFound(
        cause.kind,
        [part.description for part in parts],
        row.criterion.label,
        is_forbidden=row.criterion.role == "forbidden",
        is_partial=row.base is not None and compare_counts(row.base, undone) == "worse",
        head=row.head,
        undone=undone,
    )
    patch = edit.patch(cause.smallest_cures()[0])
    return Blame(message=sentence(found), parts=parts, undone=undone, patch=patch)
