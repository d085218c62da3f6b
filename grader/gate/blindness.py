"""Finds where a comparison says nothing, because there was nothing at base to lose."""

from collections.abc import Iterator, Sequence
from itertools import chain

from grader.core.notes import Note
from grader.core.results import Drawn, Sample
from grader.gate.decision import (
    BlindCause,
    DocumentDecision,
    NoClaimKept,
    NothingKept,
    NothingWritten,
    OneAnswer,
    RowDecision,
)

# One claim that no summary makes may be a hard one. This many point to the judge.
_TELLING_CLAIMS = 3


def blind_suite(documents: Sequence[DocumentDecision]) -> Iterator[NothingKept | NothingWritten]:
    """Yields the error of a suite that would pass whatever head did."""
    if any(each.errors for each in documents):
        return
    rows = [row for each in documents for row in each.rows]
    written = [sample for each in documents for sample in each.drawn.head_samples]
    if written and not any(map(_has_words, written)):
        if any(_has_text(each.drawn) for each in documents):
            yield NothingWritten()
    elif _keeps_nothing(rows):
        yield _nothing_kept(documents, is_whole=True)


def blind_spots(documents: Sequence[DocumentDecision]) -> Iterator[Note]:
    """Yields warnings of the documents and claims that test nothing, in a suite that does."""
    rows = [row for each in documents for row in each.rows]
    if _keeps_nothing(rows):
        return
    if blind := [each for each in documents if not each.errors and _keeps_nothing(each.rows)]:
        yield _nothing_kept(blind, is_whole=False)
    texts = {sample.text for each in documents for sample in _samples(each.drawn)}
    only_forbids = all(row.criterion.role == "forbidden" for row in rows)
    if documents[1:] and only_forbids and len(texts) == 1 and (answer := texts.pop().strip()):
        yield OneAnswer(answer)
    claims = [row for row in rows if row.criterion.kind == "claim"]
    wanted = sum(row.criterion.role == "must-keep" for row in claims)
    if wanted >= _TELLING_CLAIMS and _keeps_nothing(claims):
        yield NoClaimKept(_judges_reason(documents))


def is_blank(document: Drawn) -> bool:
    """Tells whether head writes nothing where words are needed, or where base has some."""
    written = [sample for sample in document.head_samples if sample.error is None]
    if not written or any(map(_has_words, written)):
        return False
    base_wrote = any(map(_has_words, document.base_samples or []))
    has_facts = any(row.role == "must-keep" for row in document.facts)
    return has_facts or (base_wrote and _has_text(document))


def _has_words(sample: Sample) -> bool:
    """Compression is measured on the part of a reply that readers see."""
    return bool(sample.text.strip()) and sample.metrics.get("compression") != 0


def _has_text(document: Drawn) -> bool:
    """An empty document, to which no words are the right answer, has no compression."""
    return any("compression" in sample.metrics for sample in document.head_samples)


def _keeps_nothing(rows: Sequence[RowDecision]) -> bool:
    facts = [row for row in rows if row.criterion.role in ("must-keep", "key")]
    if any(row.head.kept or (row.base and row.base.kept) for row in facts):
        return False
    if any(row.blocking or row.status == "error" for row in facts):  # which is said already
        return False
    wanted = (row for row in facts if row.criterion.role == "must-keep" and not row.removed)
    return any(row.base and row.criterion.min_rate != 0 for row in wanted)


def _nothing_kept(documents: Sequence[DocumentDecision], is_whole: bool) -> NothingKept:
    samples = [sample for each in documents for sample in _samples(each.drawn)]
    facts = [row for each in documents for row in each.drawn.facts if row.role == "must-keep"]
    cause: BlindCause = "unknown"
    if 2 * sum(sample.truncated for sample in samples) > len(samples):
        cause = "truncated"
    elif documents[1:] and len({sample.text for sample in samples}) == 1:
        cause = "same answer"
    reason = _judges_reason(documents) if all(row.kind == "claim" for row in facts) else None
    named = [] if is_whole else [each.drawn.id for each in documents]
    return NothingKept(named, cause, samples[-1].text, reason)


def _judges_reason(documents: Sequence[DocumentDecision]) -> str:
    return next(
        sample.verdicts[position].reason
        for each in documents
        for position, row in enumerate(each.drawn.facts)
        if row.kind == "claim" and row.role == "must-keep"
        for sample in _samples(each.drawn)
    )


def _samples(document: Drawn) -> Iterator[Sample]:
    return (
        each for each in chain(document.base_samples or [], document.head_samples) if not each.error
    )
