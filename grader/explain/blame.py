"""Answers "which words did it?" for the rows that an edit made worse. It changes no verdict."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from grader.core.results import Blame, Count, Document, Row, Sample, Suite
from grader.explain.search import Cause, CauseSearch
from grader.gate.exact import compare_counts
from grader.gate.independence import count_row
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw
from grader.sample.session import Session
from grader.sources.prompt_parts import MAX_PARTS
from grader.sources.source import Suspect, Undoable

SUMMARIES_A_DOCUMENT = 60
_FEWEST_SUMMARIES = 12  # fewer cannot both find a part and confirm it
_SURE = 0.98
_SURE_OF_A_PAIR = 0.9  # its cure is measured, but that it takes two parts is inferred
_CONFIRMING_SAMPLES, _MOST_CONFIRMING_SAMPLES = 10, 25
_CONFIRMING_BATCH = 5


def with_blame(
    plans: Sequence[SuitePlan], suites: Sequence[Suite], session: Session
) -> list[Suite]:
    """Gives the suites with a cause in each row that got worse, or the reason why it has none."""
    blames: dict[tuple[str, str], dict[int, dict[str, Blame]]] = defaultdict(dict)
    waiting: list[_Inquiry] = []

    def tell(place: tuple[str, str], suspect: Suspect, found: Sequence[Blame]) -> None:
        blames[place] |= {
            at: {"blame": blame} for at, blame in zip(suspect.positions, found, strict=False)
        }

    for plan, suite in zip(plans, suites, strict=True):
        for document, suspect in _suspects(plan, suite, session):
            rows, edit = [document.facts[position] for position in suspect.positions], suspect.edit
            if not isinstance(edit, str) and edit.needs_trials:
                waiting.append(_Inquiry(plan, document, suspect, edit, session))
            else:
                tell((suite.id, document.id), suspect, list(_without_trials(edit, rows)))
    _inquire(waiting, session)
    for inquiry in waiting:
        tell(inquiry.place, inquiry.suspect, inquiry.findings())
    return [
        suite.model_copy(
            update={
                "documents": [one.with_rows(blames[suite.id, one.id]) for one in suite.documents]
            }
        )
        for suite in suites
    ]


def _suspects(
    plan: SuitePlan, suite: Suite, session: Session
) -> Iterator[tuple[Document, Suspect]]:
    for case, document in zip(plan.cases_of(suite), suite.documents, strict=True):
        if plan.base and document.base_samples is not None:
            yield from ((document, one) for one in plan.head.suspects(plan.base, case, document))


def _inquire(waiting: Sequence["_Inquiry"], session: Session) -> None:
    """Cached answers count against the budget too, so that a re-run explains the same rows."""
    left = session.settings.explain_budget
    while waiting and not session.meter.stopped:
        # Each inquiry reserves its full allowance. What it leaves goes to the next wave.
        wave: list[_Inquiry] = []
        unreserved = left
        for inquiry in waiting:
            allowance = min(SUMMARIES_A_DOCUMENT, unreserved // inquiry.requests_a_summary)
            if allowance < (SUMMARIES_A_DOCUMENT if wave else _FEWEST_SUMMARIES):
                break
            unreserved -= allowance * inquiry.requests_a_summary
            inquiry.allowance = allowance
            wave.append(inquiry)
        if not wave:
            return
        session.map(_Inquiry.run, wave)
        left -= sum(inquiry.drawn * inquiry.requests_a_summary for inquiry in wave)
        waiting = waiting[len(wave) :]


class _Inquiry:
    """The trials for one document. Every row learns from every trial."""

    def __init__(
        self,
        plan: SuitePlan,
        document: Document,
        suspect: Suspect,
        edit: Undoable,
        session: Session,
    ) -> None:
        self.place, self.suspect = (plan.id, document.id), suspect
        self.requests_a_summary = 1 + sum(check.needs_judge for check in suspect.case.checks)
        self.allowance = self.drawn = 0  # of summaries
        self._plan, self._edit, self._session = plan, edit, session
        self._rows = [document.facts[position] for position in suspect.positions]
        self._searches = [
            CauseSearch(len(edit.parts), row.base or Count(), row.head) for row in self._rows
        ]
        self._trials: dict[int, Series | None] = {}  # by the parts that are undone
        self._is_cut_short = False

    def run(self) -> None:
        """Searches for each row's cause, and then measures its cure."""
        while left := self.allowance - self.drawn:
            steps = (self._next_step(position, left) for position in range(len(self._rows)))
            if not (
                (step := next(filter(None, steps), None)) and (series := self._series(step[0]))
            ):
                return
            before = len(series.samples)
            is_drawn = draw([series], before + min(step[1], left))
            for sample in series.samples[before:]:
                self.drawn += 1
                self._is_cut_short |= sample.error is not None
                for search, verdict in zip(self._searches, sample.verdicts, strict=False):
                    if verdict.kept is not None:
                        search.observe(step[0], verdict.kept)
            if not is_drawn:
                self._is_cut_short = True
                return

    def findings(self) -> list[Blame]:
        return [self._finding(position, row) for position, row in enumerate(self._rows)]

    def _finding(self, position: int, row: Row) -> Blame:
        if not self.allowance:
            spent = (
                f"the explain-budget of {self._session.settings.explain_budget} requests is spent"
            )
            return _not_sought(str(self._session.meter.stopped or spent))
        cause, chance = self._searches[position].likeliest()
        cures = cause.smallest_cures() if cause.kind == "one" or chance >= _SURE_OF_A_PAIR else []
        if cures and all(self._cures(position, undone) for undone in cures):
            return _named(self._edit, row, cause, self._count(position, cures[0]))
        if self._is_cut_short:
            return Blame(
                message="The search for the cause was cut short by the budget or an error."
            )
        parts = len(self._edit.parts)
        pairs = f", and no pair of its {parts} parts," if parts > 1 else ""
        return Blame(
            message=f"No part of the edit{pairs} was shown to explain `{row.label}` in "
            f"{self.drawn} more summaries."
        )

    def _series(self, undone: int) -> Series | None:
        if undone not in self._trials:
            source, plan = self._edit.undoing(undone), self._plan
            grading = self.suspect.case, plan.judge, plan.sampling.variations
            self._trials[undone] = Series(self._session, source, *grading) if source else None
        return self._trials[undone]

    def _samples(self, undone: int) -> Sequence[Sample]:
        series = self._trials.get(undone)
        return series.samples if series else []

    def _count(self, position: int, undone: int) -> Count:
        return count_row(self._samples(undone), position)

    def _cures(self, position: int, undone: int) -> bool:
        return compare_counts(self._rows[position].head, self._count(position, undone)) == "better"

    def _next_step(self, position: int, left: int) -> tuple[int, int] | None:
        """Chooses which parts to undo next for this row, and for how many samples."""
        search = self._searches[position]
        cause, chance = search.likeliest()
        cures = [each for each in cause.smallest_cures() if self._series(each)]
        owed = {each: _CONFIRMING_SAMPLES - len(self._samples(each)) for each in cures}
        if chance < _SURE and left > sum(max(0, count) for count in owed.values()):
            trial = search.next_trial(lambda undone: self._series(undone) is not None)
            if trial is not None:
                return trial, 1
        for undone, count in owed.items():
            if count > 0:
                return undone, min(count, _CONFIRMING_BATCH)
            more = len(self._samples(undone)) < _MOST_CONFIRMING_SAMPLES
            if more and not self._cures(position, undone):
                return undone, _CONFIRMING_BATCH
        return None


def _not_sought(because: str) -> Blame:
    return Blame(message=f"The cause was not sought: {because}.")


def _without_trials(edit: Undoable | str, rows: Sequence[Row]) -> Iterator[Blame]:
    for row in rows:
        if isinstance(edit, str):
            yield _not_sought(edit)
        elif len(edit.parts) > MAX_PARTS:
            yield _not_sought(f"the edit has over {MAX_PARTS} parts")
        elif (
            edit.parts and row.base
        ):  # with its only part undone, head is base, whose rate is known
            yield _named(edit, row, Cause("one", 1), row.base)


def _named(edit: Undoable, row: Row, cause: Cause, undone: Count) -> Blame:
    parts = [part for position, part in enumerate(edit.parts) if cause.parts >> position & 1]
    names = ", and ".join(part.description for part in parts)
    cure = f"clears `{row.label}`" if row.role == "forbidden" else f"brings `{row.label}` back"
    if row.base and compare_counts(row.base, undone) == "worse":
        cure = f"partly {cure}"
    effect = f"{cure}: {row.head} → {undone}."
    message = {
        "one": f"Undoing {names}, {effect}",
        "together": f"Two parts do it only together: {names}. Undoing either {effect}",
        "each": f"Two parts each do it: {names}. Only undoing the two together {effect}",
    }[cause.kind]
    patch = edit.patch(cause.smallest_cures()[0])
    return Blame(message=message, parts=parts, undone=undone, patch=patch)
