"""What one document's samples say about each of its rows, and whether more would help."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from grader.core.results import BLOCKING_ROLES, Count, Document, RowRole, Status
from grader.core.settings import Sampling
from grader.gate.exact import compare_counts, drop_p_value, shortfall_p_value
from grader.gate.independence import Counts, SideSamples, count_row, evidence, has_flipped
from grader.gate.looks import Look

# Sampling stops once a drop could not be shown even if the samples to come were this many
# standard errors better at base, and worse at head, than those so far.
_BASE_DOUBT, _HEAD_DOUBT = 1.0, 1.5
# With no base, a fact must be kept at least this often.
_USUALLY = 0.5
# A fall from base, and a gap below `minRate`, that never pass however few samples are allowed.
STARK_DROP, _STARK_SHORTFALL = 0.7, 0.5
# Once the suite as a whole has failed, only a row that fell this far is worth more samples.
_NOTABLE_DROP = 0.3
# The share of the level for "always" against "never", which can come true at one look only.
_SPLIT_SHARE = 0.2
# The variations with which a strict run looks for brittle facts.
_PROBES = 6


Fault = Literal["drop", "floor", "missing", "forbidden", "strict", "record"]


class Proof(IntEnum):
    """How far the samples show that a row has some fault, from the weakest to the strongest."""

    NO = 0
    OPEN = 1  # more samples could tell
    UNCONFIRMED = 2  # it looks so, and no more samples are allowed
    SHOWN = 3


class RowCounts(NamedTuple):
    """All that the gate knows of one row."""

    base: Count | None
    head: Count
    exact: Counts  # on the document as it is written
    independent: Counts
    role: RowRole = "must-keep"
    min_rate: float | None = None
    removed: bool = False
    record: Count | None = None  # where there is no base

    @property
    def varied_samples(self) -> int:
        return self.head.samples - self.exact.head.samples

    def proof(self, look: Look) -> Counts:
        """Gives the counts that may prove a fault. Without variations, the exact text decides."""
        return self.independent if look.varies else Counts(self.base, self.head)


class Assessment(NamedTuple):
    status: Status
    fault: Fault | None  # why the row fails, under a gate that blocks
    unconfirmed: bool
    open: bool  # more samples are wanted
    p_value: float | None


def samples_for_rows(document: Document, sampling: Sampling, widespread: bool = False) -> int:
    """Gives the samples that each side should have. A settled document has them already.

    `widespread` says that the first samples have already failed the suite as a whole.
    """
    look = Look.at(document, sampling)
    if look.drawn < look.first:
        return look.first
    if look.strict:
        return min(look.most, look.first + _PROBES) if sampling.variations else look.drawn
    if any(is_open(counts, look, widespread) for counts in counts_of(document, look)):
        return look.next_size
    return look.drawn


def is_open(counts: RowCounts, look: Look, widespread: bool) -> bool:
    if widespread and counts.base and round(counts.base.rate - counts.head.rate, 9) < _NOTABLE_DROP:
        return False
    return assess(counts, look).open


def counts_of(document: Document, look: Look) -> Iterator[RowCounts]:
    base = None if document.base_samples is None else SideSamples.of(document.base_samples)
    head = SideSamples.of(document.head_samples)
    for position, row in enumerate(document.facts):
        exact = Counts(base and count_row(base.exact, position), count_row(head.exact, position))
        yield RowCounts(
            base and count_row(document.sides[0], position),
            count_row(document.head_samples, position),
            exact,
            evidence(base, head, position, look.varies and has_flipped(exact)),
            row.role,
            row.min_rate,
            document.removed or row.change == "removed",
            row.base if base is None else None,
        )


@lru_cache(maxsize=65536)
def assess(counts: RowCounts, look: Look) -> Assessment:
    """Apply the status table and the gate's rules to one row."""
    base, head = counts.base, counts.head
    drop = _drop(counts, look)
    faults = _faults(counts, look, drop)
    answer = max(faults.values(), default=Proof.NO)
    fails = answer >= Proof.UNCONFIRMED
    unjudged = look.drawn < look.first or bool(head.errors or (base and base.errors))
    return Assessment(
        # Where the judged samples are enough to fail the row, it could be judged.
        status="error" if unjudged and not fails else _status(counts, look, drop, answer),
        fault=max(faults, key=faults.__getitem__) if fails else None,
        unconfirmed=max(answer, drop) is Proof.UNCONFIRMED,
        # A row that fails its floor may still have to be told apart from its base.
        open=Proof.OPEN in faults.values(),
        p_value=_p_value(counts),
    )


def _p_value(counts: RowCounts) -> float | None:
    """Gives the chance of such a drop, unless copies of one answer are all that show it."""
    base, head = counts.independent
    if not (base and counts.base and counts.head.below(counts.base)):
        return None
    has_copies = base.samples < counts.base.samples or head.samples < counts.head.samples
    return None if has_copies and not counts.varied_samples else drop_p_value(base, head)


def _status(counts: RowCounts, look: Look, drop: Proof, fault: Proof) -> Status:
    base, head = counts.base or counts.record, counts.head
    if drop >= Proof.UNCONFIRMED:
        return "lost" if head.never else "unstable"
    if (look.strict or fault is Proof.NO) and _is_brittle(counts, look):
        return "brittle"
    if base and base.below(head) and _evident(head, base, look):
        return "improved"
    if head.always:
        return "kept"
    return "missing" if head.never else "flaky"


def _is_brittle(counts: RowCounts, look: Look) -> bool:
    """Tells whether white space, and not the prompt, decides if the fact is kept."""
    base, head = counts.exact
    if not (look.varies and counts.varied_samples):
        return False
    if base is not None:
        return has_flipped(counts.exact) or (head.never and head.below(base))
    return (head.never and not counts.head.never) or (
        look.strict and head.always and not counts.head.always
    )


def _evident(higher: Count, lower: Count, look: Look) -> bool:
    """Tells whether two rates differ, for a row that will not be resampled to find out."""
    if higher.always and lower.never:
        return True
    return drop_p_value(higher, lower) <= look.drop_level(higher)


def _faults(counts: RowCounts, look: Look, drop: Proof) -> dict[Fault, Proof]:
    """Answers each question that can fail this row. Of equal answers, the first is named."""
    if counts.role not in BLOCKING_ROLES or not counts.head.samples:
        return {}
    if look.strict:
        return {"strict": _shown_if(_fails_strictly(counts, look))}
    if look.drift:
        return {"record": drop}
    if counts.removed:
        return {"drop": drop}
    floor = _under_floor(counts, counts.min_rate, look) if counts.min_rate else Proof.NO
    # What base seldom kept is no news at head.
    if counts.base is not None or (counts.record and counts.record.rate <= _USUALLY):
        return {"drop": drop, "floor": floor}
    if counts.role == "forbidden":
        return {"forbidden": _shown_if(not counts.head.always)}
    if counts.min_rate == 0 or floor is Proof.SHOWN:
        return {"drop": drop, "floor": floor}
    return {"drop": drop, "missing": _missing(counts, look), "floor": floor}


def _shown_if(condition: bool) -> Proof:
    return Proof.SHOWN if condition else Proof.NO


def _unconfirmed_if(condition: bool) -> Proof:
    return Proof.UNCONFIRMED if condition else Proof.NO


def _fails_strictly(counts: RowCounts, look: Look) -> bool:
    floor = 1.0 if counts.min_rate is None or counts.role == "forbidden" else counts.min_rate
    head = _at_best(counts.exact.head, look)
    # A fact that base kept no better may be removed: that is how a bad fact is retired.
    if counts.removed and not (counts.base and head.below(_at_worst(counts.base, look))):
        return False
    return head.rate < floor


def _at_worst(count: Count, look: Look) -> Count:
    """Counts every unjudged sample, and every first sample not drawn, as a loss."""
    return Count(count.kept, max(look.first, count.samples + count.errors))


def _at_best(count: Count, look: Look) -> Count:
    """Counts every unjudged sample, and every first sample not drawn, as kept."""
    samples = _at_worst(count, look).samples
    return Count(count.kept + samples - count.samples, samples)


def _drop(counts: RowCounts, look: Look) -> Proof:
    """Tells whether head is worse than base."""
    base, head = counts.base, counts.head
    if counts.record and head.below(counts.record):
        if compare_counts(counts.record, counts.proof(look).head, look.rows) == "worse":
            return Proof.SHOWN
        return Proof.OPEN if look.remaining else Proof.NO
    if base is None or not head.below(base):
        return Proof.NO
    if look.strict or (look.resamples and counts.role not in BLOCKING_ROLES):
        return _shown_if(_evident(base, head, look))
    level = look.drop_level(base)
    before, after = counts.proof(look)
    assert before is not None
    shown = drop_p_value(before, after) <= level * look.share
    if not look.resamples:
        return _unconfirmed_if(shown or _at_best(head, look).below(_at_worst(base, look)))
    if shown or (look.varies and _split_chance(before, after) <= level * _SPLIT_SHARE):
        return Proof.SHOWN
    if not look.remaining:
        is_stark = _stark(_at_worst(base, look), _at_best(head, look))
        return _unconfirmed_if(is_stark and _stark(before, after))
    if has_flipped(counts.exact):  # which says little of what variations will show
        base, head = before, after
    if look.drawn <= look.first or _stark(base, head):
        return Proof.OPEN
    ahead = drop_p_value(
        base.projected(look.remaining, _BASE_DOUBT), head.projected(look.remaining, -_HEAD_DOUBT)
    )
    return Proof.OPEN if ahead <= level else Proof.NO


def _split_chance(base: Count, head: Count) -> float:
    """Bounds the chance of "always" against "never" under any one rate; a coin's is the highest."""
    return 0.25 ** min(base.samples, head.samples) if base.always and head.never else 1.0


def _stark(base: Count, head: Count) -> bool:
    return round(base.rate - head.rate, 9) >= STARK_DROP or (head.never and base.rate > 0.5)


def _under_floor(counts: RowCounts, floor: float, look: Look) -> Proof:
    """Tells whether head's rate is under an explicit `minRate`."""
    head = counts.head
    if head.rate >= floor:
        return Proof.NO
    if shortfall_p_value(counts.proof(look).head, floor) <= look.floor_level * look.share:
        return Proof.SHOWN
    best = _at_best(head, look)
    if not look.resamples:
        return _unconfirmed_if(best.rate < floor)
    if not look.remaining:
        return _unconfirmed_if(best.never or round(floor - best.rate, 9) >= _STARK_SHORTFALL)
    if look.drawn <= look.first or head.never:
        return Proof.OPEN
    ahead = shortfall_p_value(head.projected(look.remaining, -_HEAD_DOUBT), floor)
    return Proof.OPEN if ahead <= look.floor_level else Proof.NO


def _missing(counts: RowCounts, look: Look) -> Proof:
    """Tells whether a fact with no base is missed more often than it is kept."""
    head, needed = counts.head, min(_USUALLY, counts.min_rate or 1)
    if shortfall_p_value(counts.proof(look).head, needed) <= look.drop_level(head):
        return Proof.SHOWN
    if not look.remaining:
        return _unconfirmed_if(_at_best(head, look).rate < needed)
    return Proof.OPEN if head.projected(look.remaining, -_HEAD_DOUBT).rate < needed else Proof.NO
