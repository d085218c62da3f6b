"""Finds the part of an edit that cost a fact, with as few summaries as it can.

It keeps a probability for each possible cause and undoes the set of parts whose outcome it can
predict least. With clear-cut rates that is a binary search; with noisy ones it repeats itself
where it must. A fix that is found for one row is tried first on the others, and they search only
if it leaves them worse than base. A set of parts is a bit mask.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from grader.core.lists import unique
from grader.core.results import Blame, Case, Count, Row, Sample, Suite
from grader.gate.rows import count_row
from grader.gate.statistics import compare_counts
from grader.plan.suite import SuitePlan
from grader.sample.draw import Series, draw
from grader.sample.session import Session
from grader.sources.source import MAX_PARTS, Undoable

_PAIRS_UP_TO = 24  # parts; pairs grow with the square
_PRIOR_OF_PAIRS, _PRIOR_OF_NONE = 0.1, 0.03
_NEGLIGIBLE = 1e-5


class Hypothesis(NamedTuple):
    """A possible cause: one part, two that harm only `together`, or two that `each` do."""

    kind: Literal["one", "together", "each", "none"]
    parts: int

    def cured_by(self, undone: int) -> bool:
        if self.kind == "together":
            return bool(undone & self.parts)
        return undone & self.parts == self.parts

    def smallest_cures(self) -> list[int]:
        if self.kind != "together":
            return [] if self.kind == "none" else [self.parts]
        lowest = self.parts & -self.parts
        return [lowest, self.parts ^ lowest]


class CauseSearch:
    """The probability of each possible cause of one row's loss."""

    def __init__(self, parts: int, base: Count, head: Count) -> None:
        self._singles = [1 << position for position in range(parts)]
        self._everything = (1 << parts) - 1
        # Neither rate is taken as certain, so that one odd sample cannot rule out the truth.
        self._cured_rate, self._harmed_rate = (count.smoothed_rate for count in (base, head))
        weights = {Hypothesis("one", part): 1 / parts for part in self._singles}
        pairs = [
            a | b for a, b in itertools.combinations(self._singles, 2) if parts <= _PAIRS_UP_TO
        ]
        for pair in pairs:
            for cause in (Hypothesis("together", pair), Hypothesis("each", pair)):
                weights[cause] = _PRIOR_OF_PAIRS / len(pairs)
        if parts > 2:
            weights[Hypothesis("none", self._everything)] = _PRIOR_OF_NONE
        self._weights = _normalised(weights)

    def observe(self, undone: int, kept: bool) -> None:
        cured, harmed = (r if kept else 1 - r for r in (self._cured_rate, self._harmed_rate))
        self._weights = _normalised(
            {
                cause: weight * (cured if cause.cured_by(undone) else harmed)
                for cause, weight in self._weights.items()
            }
        )

    def likeliest(self) -> tuple[Hypothesis, float]:
        return max(self._weights.items(), key=lambda entry: entry[1])

    def next_trial(self, possible: Callable[[int], bool]) -> int | None:
        """Chooses the most telling set of parts to undo, of those that leave a valid prompt."""
        live = [entry for entry in self._weights.items() if entry[1] > _NEGLIGIBLE]
        worth: dict[int, float] = {}

        def rate(undone: int) -> float:
            if undone not in worth:
                worth[undone] = self._information(sum(w for c, w in live if c.cured_by(undone)))
            return worth[undone]

        suspect = self.likeliest()[0].parts
        for undone in (0, suspect, self._everything ^ suspect):
            while rate(step := max((undone ^ p for p in self._singles), key=rate)) > rate(undone):
                undone = step
        ranked = sorted(worth, key=worth.__getitem__, reverse=True)
        return next((trial for trial in ranked if worth[trial] > 1e-9 and possible(trial)), None)

    def _information(self, chance_of_cure: float) -> float:
        """Tells how many bits one sample is expected to reveal about the cause."""
        rates = ((chance_of_cure, self._cured_rate), (1 - chance_of_cure, self._harmed_rate))
        overall = sum(chance * rate for chance, rate in rates)
        return _entropy(overall) - sum(chance * _entropy(rate) for chance, rate in rates)


def _entropy(rate: float) -> float:
    return -rate * math.log2(rate) - (1 - rate) * math.log2(1 - rate)


def _normalised(weights: dict[Hypothesis, float]) -> dict[Hypothesis, float]:
    total = sum(weights.values())
    return {cause: weight / total for cause, weight in weights.items()}


SUMMARIES_A_DOCUMENT = 60
_FEWEST_SUMMARIES = 12  # fewer cannot both find a part and confirm it
_SURE = 0.98
_SURE_OF_A_PAIR = 0.9  # its cure is measured, but that it takes two parts is inferred
_CONFIRMING_SAMPLES, _MOST_CONFIRMING_SAMPLES = 10, 25
_SEARCHING_BATCH, _CONFIRMING_BATCH = 3, 5

_Blames = dict[int, Blame]  # of one document, by the row's position


def with_blame(
    plans: Sequence[SuitePlan], suites: Sequence[Suite], session: Session
) -> list[Suite]:
    """Gives the suites with a cause in each row that got worse, or the reason why it has none."""
    blames: dict[tuple[str, str], _Blames] = defaultdict(dict)  # by suite and document
    waiting: list[_Inquiry] = []
    for plan, suite in zip(plans, suites, strict=True):
        for case, document in zip(plan.cases_of(suite), suite.documents, strict=True):
            if not (plan.base and document.base_samples):
                continue
            found = blames[suite.id, document.id]
            for suspect in plan.head.suspects(plan.base, case, document):
                edit, rows = suspect.edit, {at: document.facts[at] for at in suspect.positions}
                if not isinstance(edit, str) and len(edit.parts) > MAX_PARTS:
                    edit = f"the edit has over {MAX_PARTS} parts"
                if isinstance(edit, str):
                    found |= dict.fromkeys(rows, _not_sought(edit))
                elif edit.parts and edit.needs_trials:
                    waiting.append(_Inquiry(plan, rows, suspect.case, edit, session, found))
                elif edit.parts:  # with its only part undone, head is base, whose rate is known
                    for position, row in rows.items():
                        found[position] = _named(
                            edit, row, Hypothesis("one", 1), row.base or Count()
                        )
    _inquire(waiting, session)
    for inquiry in waiting:
        inquiry.report()
    return [
        suite.replace(
            documents=[
                document.with_rows("blame", blames[suite.id, document.id])
                for document in suite.documents
            ]
        )
        for suite in suites
    ]


def _inquire(waiting: Sequence["_Inquiry"], session: Session) -> None:
    """Cached answers count against the budget too, so that a re-run explains the same rows."""
    left = session.settings.explain_budget
    session.progress.stage("Finding the cause", min(left, SUMMARIES_A_DOCUMENT * len(waiting)))
    fixes: dict[Undoable, list[int]] = {}
    while waiting and not session.meter.stopped:
        # Each inquiry reserves its full allowance. What it leaves goes to the next wave.
        wave: list[_Inquiry] = []
        unreserved = left
        for inquiry in waiting:
            # An edit's first document searches alone, and the others start from what it finds.
            if inquiry.edit not in fixes and any(own.edit is inquiry.edit for own in wave):
                continue
            allowance = min(SUMMARIES_A_DOCUMENT, unreserved // inquiry.requests_a_summary)
            if allowance < (SUMMARIES_A_DOCUMENT if wave else _FEWEST_SUMMARIES):
                break
            unreserved -= allowance * inquiry.requests_a_summary
            inquiry.allowance, inquiry.fixes = allowance, [*fixes.get(inquiry.edit, ())]
            wave.append(inquiry)
        if not wave:
            return
        session.map(_Inquiry.run, wave)
        left -= sum(inquiry.drawn * inquiry.requests_a_summary for inquiry in wave)
        for inquiry in wave:
            fixes[inquiry.edit] = unique(fixes.get(inquiry.edit, []) + inquiry.fixes)
        waiting = [inquiry for inquiry in waiting if not inquiry.allowance]


class _Inquiry:
    """The trials for one document. Every row learns from every trial."""

    def __init__(
        self,
        plan: SuitePlan,
        rows: Mapping[int, Row],
        case: Case,
        edit: Undoable,
        session: Session,
        blames: _Blames,
    ) -> None:
        self.requests_a_summary = 1 + sum(check.needs_judge for check in case.checks)
        self.allowance = self.drawn = 0  # of summaries
        self.fixes: list[int] = []  # sets of parts whose undoing has mended a row
        self.edit, self._session, self._blames = edit, session, blames
        self._grading = case, plan.judge, plan.sampling.variations
        self._positions, self._rows = list(rows), list(rows.values())
        self._searches = [
            CauseSearch(len(edit.parts), row.base or Count(), row.head) for row in self._rows
        ]
        self._trials: dict[int, Series | None] = {}  # by the parts that are undone
        self._is_cut_short = False

    def run(self) -> None:
        """Finds a fix for each row, the worst first, as its cause is the quickest to see."""
        for position in sorted(range(len(self._rows)), key=lambda at: -self._rows[at].fall):
            while (left := self.allowance - self.drawn) and (step := self._step(position, left)):
                if not self._try(step[0], min(step[1], left)):
                    return
            if cause := self._cause(position):
                self.fixes = unique([*self.fixes, cause.smallest_cures()[0]])

    def _try(self, undone: int, count: int) -> bool:
        """Draws with these parts undone. Tells whether the run let it."""
        series = self._series(undone)
        assert series
        before = len(series.samples)
        is_drawn = draw([series], before + count)
        for sample in series.samples[before:]:
            self.drawn += 1
            self._is_cut_short |= sample.error is not None
            for search, verdict in zip(self._searches, sample.verdicts, strict=False):
                if verdict.kept is not None:
                    search.observe(undone, verdict.kept)
        self._is_cut_short |= not is_drawn
        return is_drawn

    def report(self) -> None:
        for own, position in enumerate(self._positions):
            self._blames[position] = self._finding(own, self._rows[own])

    def _finding(self, position: int, row: Row) -> Blame:
        if not self.allowance:
            spent = (
                f"the explain-budget of {self._session.settings.explain_budget} requests is spent"
            )
            return _not_sought(str(self._session.meter.stopped or spent))
        if cause := self._cause(position):
            return _named(self.edit, row, cause, self._count(position, cause.smallest_cures()[0]))
        if self._is_cut_short:
            return Blame(
                message="The search for the cause was cut short by the budget or an error."
            )
        parts = len(self.edit.parts)
        pairs = f", and no pair of its {parts} parts," if parts > 1 else ""
        return Blame(
            message=f"No part of the edit{pairs} was shown to explain `{row.label}` in "
            f"{self.drawn} more summaries."
        )

    def _cause(self, position: int) -> Hypothesis | None:
        """Gives the row's cause if its cure is shown, and a known fix where that serves."""
        cause, chance = self._searches[position].likeliest()
        cures = cause.smallest_cures() if cause.kind == "one" or chance >= _SURE_OF_A_PAIR else []
        if not all(self._cures(position, undone) for undone in cures):
            cures = []
        for fix in self.fixes:
            if self._cures(position, fix) and not self._is_still_worse(position, fix):
                return cause if cures[:1] == [fix] else Hypothesis("one", fix)
        return cause if cures else None

    def _series(self, undone: int) -> Series | None:
        if undone not in self._trials:
            source = self.edit.undoing(_chosen(self.edit, undone))
            self._trials[undone] = Series(self._session, source, *self._grading) if source else None
        return self._trials[undone]

    def _samples(self, undone: int) -> Sequence[Sample]:
        series = self._trials.get(undone)
        return series.samples if series else []

    def _count(self, position: int, undone: int) -> Count:
        return count_row(self._samples(undone), position)

    def _cures(self, position: int, undone: int) -> bool:
        return compare_counts(self._rows[position].head, self._count(position, undone)) == "better"

    def _is_still_worse(self, position: int, undone: int) -> bool:
        base = self._rows[position].base or Count()
        return compare_counts(base, self._count(position, undone)) == "worse"

    def _step(self, position: int, left: int) -> tuple[int, int] | None:
        """Chooses which parts to undo next for this row, and for how many samples."""
        for fix in self.fixes:
            if not self._is_still_worse(position, fix):
                is_known = len(self._samples(fix)) >= _CONFIRMING_SAMPLES
                return None if is_known or self._cures(position, fix) else (fix, _CONFIRMING_BATCH)
        search = self._searches[position]
        cause, chance = search.likeliest()
        cures = [cure for cure in cause.smallest_cures() if self._series(cure)]
        owed = {cure: _CONFIRMING_SAMPLES - len(self._samples(cure)) for cure in cures}
        if chance < _SURE and left > sum(max(0, count) for count in owed.values()):
            trial = search.next_trial(lambda undone: self._series(undone) is not None)
            if trial is not None:
                return trial, _SEARCHING_BATCH
        for undone, count in owed.items():
            if count > 0:
                return undone, count
            more = len(self._samples(undone)) < _MOST_CONFIRMING_SAMPLES
            if more and not self._cures(position, undone):
                return undone, _CONFIRMING_BATCH
        return None


def _not_sought(because: str) -> Blame:
    return Blame(message=f"The cause was not sought: {because}.")


def _chosen(edit: Undoable, mask: int) -> list[object]:
    return [change for position, change in enumerate(edit.parts) if mask >> position & 1]


def _named(edit: Undoable, row: Row, cause: Hypothesis, undone: Count) -> Blame:
    parts = [edit.parts[change] for change in _chosen(edit, cause.parts)]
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
    patch = edit.patch(_chosen(edit, cause.smallest_cures()[0])) or None
    return Blame(message=message, parts=parts, undone=undone, patch=patch)
