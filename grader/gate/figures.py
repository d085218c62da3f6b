"""Whether head writes numbers and dates that the document lacks more often than base does.

One document can show that by itself: it is given a row for the purpose, which is sampled and tested
as a fact's is. A small fall in many documents shows in their first samples together.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from grader.core.results import Criterion, Drawn, Sample, Sampling
from grader.core.verdicts import Verdict
from grader.gate.independence import without_copies
from grader.gate.looks import Look
from grader.gate.permutation import Scores, decline_p_value
from grader.gate.rows import Assessment, assess, counts_of

_ROW = Criterion(label="figures", kind="number", role="forbidden")
# A smaller fall in one document's first samples is not worth paying for more.
_NOTABLE = 0.5
_LEVEL = 0.005  # of the test across documents, shared among the suites


class Invention(NamedTuple):
    document: str
    value: str  # the one that head writes most often, and base never


class FiguresFinding(NamedTuple):
    fell: bool
    inventions: Sequence[Invention]
    unsettled: Sequence[str]  # documents for which the run ended too early


def figures_in_doubt(document: Drawn, sampling: Sampling) -> bool:
    found = _assess(document, sampling)
    return found is not None and found.open


def find_fall(documents: Sequence[Drawn], sampling: Sampling) -> FiguresFinding:
    found = {each: one for each in documents if (one := _assess(each, sampling))}
    fallen = [each for each, one in found.items() if one.status in ("lost", "unstable")]
    if not fallen:
        current = [each for each in documents if not each.removed]
        scores = [_scores(each, sampling, distinct=sampling.variations) for each in current]
        if decline_p_value(scores) <= _LEVEL / max(1, sampling.suites):
            fallen = [each for each in current if _fall(each, sampling) > 0]
    unsettled = [each.id for each, one in found.items() if one.open and not fallen]
    return FiguresFinding(bool(fallen), list(map(_invention, fallen)), unsettled)


def _assess(document: Drawn, sampling: Sampling) -> Assessment | None:
    if _fall(document, sampling) < _NOTABLE:
        return None
    base, head = (_graded(side or []) for side in (document.base_samples, document.head_samples))
    row = replace(document, facts=[_ROW], base_samples=base, head_samples=head)
    look = Look.at(row, sampling)
    return assess(next(counts_of(row, look)), look)


def _graded(samples: Sequence[Sample]) -> list[Sample]:
    return [
        each
        if each.error
        else each.model_copy(update={"verdicts": [Verdict(not each.unsupported_values, "")]})
        for each in samples
    ]


def _scores(document: Drawn, sampling: Sampling, distinct: bool = False) -> Scores:
    def side(samples: Sequence[Sample]) -> list[float]:
        first = [each for each in samples[: sampling.samples] if not each.error]
        counted = without_copies(first) if distinct else first
        return [float(not each.unsupported_values) for each in counted]

    return Scores(side(document.base_samples or []), side(document.head_samples))


def _fall(document: Drawn, sampling: Sampling) -> float:
    base, head = _scores(document, sampling)
    return round(sum(base) / len(base) - sum(head) / len(head), 9) if base and head else 0.0


def _invention(document: Drawn) -> Invention:
    base, head = (
        Counter(value.text for each in side or [] for value in each.unsupported_values)
        for side in (document.base_samples, document.head_samples)
    )
    return Invention(document.id, max(head, key=lambda text: (text not in base, head[text])))
