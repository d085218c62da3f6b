"""Finds where a comparison says nothing, because there was nothing at base to lose."""

from collections.abc import Iterator, Sequence

from grader.core.english import listed
from grader.core.escaping import one_line, shorten
from grader.core.results import Document, Row, Sample

_QUOTED_CHARS = 160
# One claim that no summary makes may be a hard one. This many point to the judge.
_TELLING_CLAIMS = 3


def blind_suite(documents: Sequence[Document]) -> Iterator[str]:
    """Yields the error of a suite that would pass whatever head did."""
    if any(document.errors for document in documents):
        return
    rows = [row for document in documents for row in document.facts]
    written = [sample for document in documents for sample in document.head_samples]
    if written and not any(map(_has_words, written)):
        if any(_has_text(document) for document in documents):
            yield "Every head summary is empty, so nothing was checked."
    elif _keeps_nothing(rows):
        yield _nothing_kept(documents, is_whole=True)


def blind_spots(documents: Sequence[Document]) -> Iterator[str]:
    """Yields warnings of the documents and claims that test nothing, in a suite that does."""
    rows = [row for document in documents for row in document.facts]
    if _keeps_nothing(rows):
        return
    if blind := [
        document for document in documents if not document.errors and _keeps_nothing(document.facts)
    ]:
        yield _nothing_kept(blind, is_whole=False)
    texts = {sample.text for document in documents for sample in _samples(document)}
    only_forbids = all(row.role == "forbidden" for row in rows)
    if documents[1:] and only_forbids and len(texts) == 1 and (answer := texts.pop().strip()):
        yield (
            f"Every document gets the answer {_quote(answer)}. If that is a refusal or a proxy's "
            "error text, nothing was checked; a fact under `mustKeep` would tell."
        )
    claims = [row for row in rows if row.kind == "claim"]
    wanted = sum(row.role == "must-keep" for row in claims)
    if wanted >= _TELLING_CLAIMS and _keeps_nothing(claims):
        yield (
            "The judge finds no claim in any summary, so the loss of one could not show. Check it "
            f"with `mustkeep calibrate`. One reason is {_quote(_judges_reason(documents))}"
        )


def is_blank(document: Document) -> bool:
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


def _has_text(document: Document) -> bool:
    """An empty document, to which no words are the right answer, has no compression."""
    return any("compression" in sample.metrics for sample in document.head_samples)


def _keeps_nothing(rows: Sequence[Row]) -> bool:
    facts = [row for row in rows if row.role in ("must-keep", "key")]
    if any(row.head.kept or (row.base and row.base.kept) for row in facts):
        return False
    if any(row.blocking or row.status == "error" for row in facts):  # which is said already
        return False
    wanted = (row for row in facts if row.role == "must-keep" and row.change != "removed")
    return any(row.base and row.min_rate != 0 for row in wanted)


def _nothing_kept(documents: Sequence[Document], is_whole: bool) -> str:
    samples = [sample for document in documents for sample in _samples(document)]
    facts = [row for document in documents for row in document.facts if row.role == "must-keep"]
    if 2 * sum(sample.truncated for sample in samples) > len(samples):
        cause = "The token limit cuts the summaries off; raise maxTokens."
    elif documents[1:] and len({sample.text for sample in samples}) == 1:
        cause = "Every document gets the same answer, likely a refusal or a proxy's error text."
    elif all(row.kind == "claim" for row in facts):
        cause = (
            f"All are claims, so the judge may be at fault: {_quote(_judges_reason(documents))}."
        )
    else:
        cause = (
            "Likely the answers are refusals or a proxy's error text, the document is cut before "
            "the model reads it, or the facts do not fit it."
        )
    finding = "No fact is kept in any summary, so no loss could have shown."
    if not is_whole:
        names = listed((document.id for document in documents), 3)
        finding = f"No fact of {names} is kept, so no loss could show there."
    return f"{finding} {cause} One answer is {_quote(samples[-1].text)}"


def _quote(text: str) -> str:
    return f"“{shorten(one_line(text), _QUOTED_CHARS)}”"


def _judges_reason(documents: Sequence[Document]) -> str:
    return next(
        sample.verdicts[position].reason
        for document in documents
        for position, row in enumerate(document.facts)
        if row.kind == "claim" and row.role == "must-keep"
        for sample in _samples(document)
    )


def _samples(document: Document) -> list[Sample]:
    return [sample for sample in document.samples if not sample.error]
