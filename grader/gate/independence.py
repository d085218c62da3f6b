"""Which of a document's samples are separate pieces of evidence.

A model at temperature 0 answers one request in one way, and any change of the request deals its
marginal facts again. So copies of an answer prove nothing, and a fact that flips on the exact
document has flipped once, however many samples say so.
"""

from collections.abc import Sequence
from typing import NamedTuple

from grader.core.results import Count, Document, Sample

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
