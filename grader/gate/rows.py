"""What one document's samples say about each of its rows, and whether more would help.

A model at temperature 0 answers one request in one way, and any change of the request deals its
marginal facts again. So copies of an answer prove nothing, and a fact that flips on the exact
document has flipped once, however many samples say so.

The levels are nominal. Exact tests on few samples reject far less often than their level, and a
fact that is always kept cannot raise a false alarm at all. benchmarks/gate.py has the real rates.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from grader.core.results import BLOCKING_ROLES, Count, Document, RowRole, Sample, Status
from grader.core.settings import Sampling
from grader.gate.statistics import compare_counts, drop_p_value, shortfall_p_value

_FLIP = 0.9  # a fall on the exact document that one unlucky deal could explain


class SideSamples(NamedTuple):
    """One side's samples of a document."""

    exact: Sequence[Sample]
    distinct: Sequence[Sample]  # of those, one for each different answer
    varied: Sequence[Sample]  # of variations, likewise

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "SideSamples":
        exact = [sample for sample in samples if not sample.variation]
        varied = [sample for sample in samples if sample.variation]
        return cls(exact, without_copies(exact), without_copies(varied))

    @property
    def has_copies(self) -> bool:
        return len(self.distinct) < len(self.exact)


class Counts(NamedTuple):
    base: Count | None
    head: Count


def without_copies(samples: Sequence[Sample]) -> list[Sample]:
    return list({(s.variation, s.index if s.error else s.text): s for s in samples}.values())


def count_row(samples: Sequence[Sample], position: int) -> Count:
    outcomes = [sample.verdicts[position].kept if sample.verdicts else None for sample in samples]
    errors = outcomes.count(None)
    return Count(outcomes.count(True), len(outcomes) - errors, errors)


def has_flipped(exact: Counts) -> bool:
    base, head = exact
    return base is not None and head.samples > 0 and round(base.rate - head.rate, 9) >= _FLIP


def evidence(base: SideSamples | None, head: SideSamples, position: int, flipped: bool) -> Counts:
    """Counts the independent samples of one row."""

    def count(side: SideSamples, if_flipped: Count) -> Count:
        first = if_flipped if flipped else count_row(side.distinct, position)
        more = count_row(side.varied, position)
        return Count(first.kept + more.kept, first.samples + more.samples)

    return Counts(base and count(base, Count(1, 1)), count(head, Count(0, 1)))


def comparable(document: Document, varies: bool) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Gives base's and head's samples for a test across documents.

    Copies leave the exact document out altogether. Its facts were chosen because base keeps
    them, so in a deterministic model even one such sample would favour base.
    """
    base, head = map(SideSamples.of, document.sides)
    if varies and (base.has_copies or head.has_copies):
        return base.varied, head.varied
    return document.sides


# A drop: one level shared among the rows of the plan, with a ceiling for small plans.
_DROP_LEVEL, _DROP_CEILING = 0.075, 0.003
# Fisher's test is at its most cautious where one side has no miss, so that case gets more.
_SPOTLESS_BONUS = 2
# A `minRate`: more lenient, as only a rate that sits right on its floor can be wrongly blamed.
_FLOOR_LEVEL, _FLOOR_CEILING = 0.25, 0.01
# Looks before the last get a sliver of the level, so that repeating them costs little.
_EARLY_SHARE = 0.1

_SIZES = (5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640)
_SMALLEST_BATCH = 3
# For "usually": the chance of no miss in the first samples, and room for luck in the later ones.
_UNNOTICED, _MARGIN = 0.15, 0.05


class Look(NamedTuple):
    """One document's samples so far, against what the plan allows."""

    drawn: int  # on the side that has fewer
    first: int
    most: int
    rows: int
    strict: bool
    varies: bool = False  # whether later samples are of variations of the document
    drift: bool = False

    @classmethod
    def at(cls, document: Document, sampling: Sampling) -> "Look":
        drawn = len(document.head_samples)
        if document.base_samples is not None:
            drawn = min(drawn, len(document.base_samples))
        most = max(sampling.samples, sampling.max_samples)
        rows = max(1, sampling.rows)
        # A prompt that strips its document may be sent the same request whatever is varied.
        can_vary = drawn <= sampling.samples or any(sample.variation for sample in document.samples)
        varies = sampling.variations and most > sampling.samples and can_vary
        is_strict = sampling.gate == "strict" and not sampling.drift
        return cls(drawn, sampling.samples, most, rows, is_strict, varies, sampling.drift)

    @property
    def resamples(self) -> bool:
        return self.most > self.first

    @property
    def remaining(self) -> int:
        return max(0, self.most - self.drawn)

    @property
    def next_size(self) -> int:
        larger = (size for size in _SIZES if size >= self.drawn + _SMALLEST_BATCH)
        return min(next(larger, self.most), self.most)

    @property
    def share(self) -> float:
        """Gives the part of a significance level that this look may use."""
        return _EARLY_SHARE if self.remaining else 1.0

    def drop_level(self, before: Count) -> float:
        bonus = _SPOTLESS_BONUS if before.always else 1
        return min(_DROP_CEILING, bonus * _DROP_LEVEL / self.rows)

    @property
    def floor_level(self) -> float:
        return min(_FLOOR_CEILING, _FLOOR_LEVEL / self.rows)


def smallest_seen_rate(sampling: Sampling) -> float:
    """Gives the rate to which an always kept fact must fall for the gate usually to catch it.

    The first samples must show a miss, and all that are allowed must be able to prove it.
    """
    look = Look.at(Document(id=""), sampling)
    always = Count(look.most, look.most)
    provable = (
        kept / look.most
        for kept in range(look.most)
        if not look.resamples
        or drop_p_value(always, Count(kept, look.most)) <= look.drop_level(always)
    )
    noticed: float = _UNNOTICED ** (1 / look.first)
    return max(0, math.floor(20 * min(noticed, max(provable, default=0) - _MARGIN)) / 20)


# Sampling stops once a drop could not be shown even if the samples to come were this many
# standard errors better at base, and worse at head, than those so far.
_BASE_DOUBT, _HEAD_DOUBT = 1.0, 1.5
# With no base, a fact must be kept at least this often.
_USUALLY = 0.5
# A fall from base, and a gap below `minRate`, that never pass however few samples are allowed.
STARK_DROP, _STARK_SHORTFALL = 0.7, 0.5
# Once the suite as a whole has failed, only a row that fell this far is worth more samples. Once
# the document has a proven loss, which gives blame its work, only a stark fall is.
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
    from_base: bool = False  # a learnt fact or a shape, which no gate asks of every sample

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


def samples_for_rows(
    document: Document, sampling: Sampling, widespread: bool = False, asked: Collection[str] = ()
) -> int:
    """Gives the samples that each side should have. A settled document has them already."""
    look = Look.at(document, sampling)
    if look.drawn < look.first:
        return look.first
    if any(open_rows(document, counts_of(document, look), look, widespread, asked)):
        return look.next_size
    probes = _PROBES if look.strict and sampling.variations else 0
    return max(look.drawn, min(look.most, look.first + probes))


def open_rows(
    document: Document,
    counted: Iterable[RowCounts],
    look: Look,
    widespread: bool,
    asked: Collection[str] = (),
) -> list[bool]:
    """Tells for each row whether more samples could change the verdict or the fix.

    `widespread` says that the first samples have failed the suite as a whole. A partial run's
    verdict is of the labels that are `asked` alone.
    """
    rows = [(counts, assess(counts, look)) for counts in counted]
    has_loss = any(
        finding.fault == "drop" and row.label in (asked or [row.label])
        for row, (_, finding) in zip(document.facts, rows, strict=True)
    )
    least = STARK_DROP if has_loss else _NOTABLE_DROP if widespread else -1
    return [
        finding.open and (not counts.base or round(counts.base.rate - counts.head.rate, 9) >= least)
        for counts, finding in rows
    ]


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
            row.learnt or row.kind == "shape",
        )


@lru_cache(maxsize=65536)
def assess(counts: RowCounts, look: Look) -> Assessment:
    """Apply the status table and the gate's rules to one row."""
    base, head = counts.base, counts.head
    look = look._replace(strict=False) if counts.from_base else look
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
