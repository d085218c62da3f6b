"""Whether head writes numbers and dates that the document lacks more often than base does.

One document can show that by itself: it is given rows for the purpose, which are sampled and tested
as a fact's are. A small fall in many documents shows in their first samples together. Values are
told apart, so one that base always writes does not hide another.
"""

from collections import Counter
from collections.abc import Sequence, Set
from statistics import fmean

from grader.core.results import Document, Row, Sample
from grader.core.settings import Sampling
from grader.core.verdicts import Verdict
from grader.gate.independence import without_copies
from grader.gate.looks import Look
from grader.gate.permutation import Scores, decline_p_value
from grader.gate.rows import Assessment, assess, counts_of

_ROW = Row(label="figures", kind="number", role="forbidden")
# A smaller fall in one document's first samples is not worth paying for more.
_NOTABLE = 0.5
_ACROSS_LEVEL = 0.005  # of the test across documents, shared among the suites


def figures_in_doubt(document: Document, sampling: Sampling) -> bool:
    return any(row.open for row in _assess(document, sampling))


def find_fall(
    documents: Sequence[Document], sampling: Sampling
) -> tuple[dict[str, str], list[str]]:
    """Gives an invented value by each document that fell, or else those that are unsettled."""
    rows = [(document, row) for document in documents for row in _assess(document, sampling)]
    fallen = [document for document, row in rows if row.status in ("lost", "unstable")]
    if not fallen:
        current = [(doc, _scores(doc, sampling)) for doc in documents if not doc.removed]
        if decline_p_value(scores for _, scores in current) <= _ACROSS_LEVEL / max(
            1, sampling.suites
        ):
            fallen = [
                document
                for document, scores in current
                if scores.varies and fmean(scores.head) < fmean(scores.base)
            ]
    unsettled = [document.id for document, row in rows if row.open and not fallen]
    return {document.id: _invention(document) for document in fallen}, unsettled


def _assess(document: Document, sampling: Sampling) -> list[Assessment]:
    """Tests each value that head writes notably more often, and all together that base seldom
    writes, as head may invent another each time.
    """
    base, head = ([*map(_invented, _first(side, sampling))] for side in document.sides)
    if not (base and head):
        return []
    every = {value for sample in document.samples for value in _invented(sample)}
    rare = {value for value in every if _share(base, {value}) < _NOTABLE}
    groups = [
        group
        for group in (rare, *({value} for value in every))
        if round(_share(head, group) - _share(base, group), 9) >= _NOTABLE
    ]
    if not groups:
        return []
    before, after = ([_graded(sample, groups) for sample in side] for side in document.sides)
    rows = Document(
        id=document.id, facts=[_ROW] * len(groups), base_samples=before, head_samples=after
    )
    look = Look.at(rows, sampling)
    return [assess(counts, look) for counts in counts_of(rows, look)]


def _invented(sample: Sample) -> set[str]:
    return {passage.value or passage.text for passage in sample.unsupported_values}


def _first(samples: Sequence[Sample], sampling: Sampling) -> list[Sample]:
    return [sample for sample in samples[: sampling.samples] if not sample.error]


def _share(summaries: Sequence[Set[str]], group: Set[str]) -> float:
    return fmean(bool(values & group) for values in summaries)


def _graded(sample: Sample, groups: Sequence[Set[str]]) -> Sample:
    verdicts = [Verdict(not group & _invented(sample), "") for group in groups]
    return sample if sample.error else sample.replace(verdicts=verdicts)


def _scores(document: Document, sampling: Sampling) -> Scores:
    """Scores each first sample by how many values it has that the document lacks."""

    def side(samples: Sequence[Sample]) -> list[float]:
        first = _first(samples, sampling)
        counted = without_copies(first) if sampling.variations else first
        return [-len(_invented(sample)) for sample in counted]

    return Scores(*map(side, document.sides))


def _invention(document: Document) -> str:
    """Gives the value that head has most in excess of base, as head writes it."""
    base, head = (
        Counter(value for sample in side for value in _invented(sample)) for side in document.sides
    )
    passages = (
        passage for sample in document.head_samples for passage in sample.unsupported_values
    )
    head.subtract(base)
    return max(passages, key=lambda passage: head[passage.value or passage.text]).text
