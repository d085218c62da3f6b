"""Means of the summary metrics, invented figures, and the failures of those that gate.

One document can show that by itself: it is given rows for the purpose, which are sampled and tested
as a fact's are. A small fall in many documents shows in their first samples together. Values are
told apart, so one that base always writes does not hide another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from statistics import fmean
from typing import Any, Literal, NamedTuple, get_args

from grader.core.facts import Verdict
from grader.core.results import Document, Failure, Metric, Row, Sample, Suite
from grader.core.settings import USUAL_COVERAGE, MetricName, Sampling, Target
from grader.core.text import some
from grader.gate import wording
from grader.gate.rows import STARK_DROP, Assessment, Look, assess, counts_of, without_copies
from grader.gate.statistics import Scores, decline_p_value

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


MeasureName = MetricName | Literal["overlap", "words"]

_NAMES: tuple[MeasureName, ...] = (*get_args(MetricName), "overlap", "words")
# Shared among the gating metrics and the suites. It only matters once a target is missed.
_LEVEL = 0.01
# With fewer samples than this on a side, one document can look stark by chance.
_TELLING_SAMPLES = 3


class _MetricValues(NamedTuple):
    """One metric's values in the first samples of one document."""

    document: Document
    base: list[float]
    head: list[float]
    unjudged: bool  # some summary exists, and could not be given a value


class Measures:
    """A suite's metrics, with what the gate has to say of them."""

    def __init__(self, suite: Suite) -> None:
        self.of_suite: list[Metric] = []
        self.of_documents: dict[str, list[Metric]] = defaultdict(list)  # by id
        self.failures: list[Failure] = []
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self._documents, self._sampling = suite.documents, suite.sampling
        targets: dict[Any, Target] = dict(suite.targets)
        if by_coverage := "coverage" not in targets and _has_only_key_facts(suite.documents):
            targets["coverage"] = Target(USUAL_COVERAGE)
        # `grounded` gates through its row in each document.
        self._gating = {name for name in targets if targets[name].gates} - {"grounded"}
        if (figures := suite.sampling.figures) == "report":
            self._gating.discard("figures")
        self._figures_block = figures == "block" or "figures" in self._gating
        for name in _NAMES:
            series, target = self._series(name), targets.get(name)
            if name == "coverage" and by_coverage and suite.sampling.gate == "regression":
                # It stands in for must-keep facts, so a fall from base counts above the target too.
                target = Target(_mean(values.base for values in series) or USUAL_COVERAGE)
            if series:
                self.of_suite.append(self._measured(name, series, target))

    def _series(self, name: MeasureName) -> list[_MetricValues]:
        first, gate = self._sampling.samples, self._sampling.gate
        # Deleting the fixture whose key facts are lost must not mend a coverage that gates.
        with_removed = name == "coverage" and name in self._gating and gate != "strict"
        found = []
        for document in self._documents:
            base, head = (_values(side[:first], name) for side in document.sides)
            if (base or head) and (with_removed or not document.removed):
                found.append(
                    _MetricValues(document, _known(base), _known(head), None in base + head)
                )
        return found

    def _measured(
        self, name: MeasureName, series: list[_MetricValues], target: Target | None
    ) -> Metric:
        for values in series:
            self.of_documents[values.document.id].append(_metric(name, [values], target))
        metric = _metric(name, series, target)
        if name == "figures":
            metric = self._with_fall(metric)
        if target is None or name not in self._gating or metric.blocking:
            return metric
        self._could_not_judge(name, [values.document.id for values in series if values.unjudged])
        if not self._blocks(metric, target, series):
            return metric
        means = [(values.document.id, fmean(values.head)) for values in series if values.head]
        message = wording.metric_missed(metric, target, means)
        self.failures.append(Failure(kind="metric", message=message, label=name))
        return metric.replace(blocking=True)

    def _could_not_judge(self, name: str, documents: Sequence[str]) -> None:
        if documents and (name in self._gating or (name == "figures" and self._figures_block)):
            names = some(documents)
            self.errors.append(f"The gate could not judge the {name} of every summary of {names}.")

    def _with_fall(self, metric: Metric) -> Metric:
        """Tells of a proven fall of `figures`, which needs no target."""
        inventions, unsettled = find_fall(self._documents, self._sampling)
        self._could_not_judge(metric.name, unsettled)
        if not inventions:
            return metric
        message = wording.figures_fell(metric, inventions.items())
        if blocks := self._figures_block and self._sampling.gate != "report":
            self.failures.append(Failure(kind="metric", message=message, label=metric.name))
        else:
            self.warnings.append(message)
        return metric.replace(fell=True, blocking=blocks)

    def _blocks(self, metric: Metric, target: Target, series: list[_MetricValues]) -> bool:
        sampling = self._sampling
        if sampling.gate == "report" or sampling.drift or metric.head is None or metric.met:
            return False
        too_low = target.low is not None and metric.head < target.low
        if not self._surely_misses(series, target, too_low):
            return False
        if sampling.gate == "strict" or all(v.document.base_samples is None for v in series):
            return True
        if metric.name == "figures":  # against a base, only a proven fall blocks
            return False
        paired = [
            Scores(values.base, values.head) for values in series if values.base and values.head
        ]
        base, head = _mean(pair.base for pair in paired), _mean(pair.head for pair in paired)
        if base is None or head is None or target.miss(head) <= target.miss(base):
            return False
        if sampling.max_samples <= sampling.samples or _stark(paired, target):
            return True
        if sampling.variations:
            paired = [
                _distinct(values.document, metric.name, sampling.samples) for values in series
            ]
        oriented = paired if too_low else [Scores(pair.head, pair.base) for pair in paired]
        return decline_p_value(oriented) <= _LEVEL / len(self._gating) / max(1, sampling.suites)

    def _surely_misses(self, series: list[_MetricValues], target: Target, too_low: bool) -> bool:
        """Tells whether head would miss the target even if every lacking value were the best."""
        heads: dict[str, list[float]] = {
            document.id: []
            for document in self._documents
            if not document.removed and all(sample.error for sample in document.head_samples)
        }
        heads |= {values.document.id: values.head for values in series}
        best = [1.0 if too_low else 0.0] * self._sampling.samples
        mean = fmean(fmean(head + best[len(head) :]) for head in heads.values())
        bound = Target(low=target.low) if too_low else Target(high=target.high)
        return bound.miss(mean) > 0


def _has_only_key_facts(documents: Sequence[Document]) -> bool:
    """Tells whether no row could show a loss. One that the pull request adds does not count."""
    roles = {
        row.role
        for document in documents
        for row in document.facts
        if row.change != "added" or row.role == "key" or document.base_samples is None
    }
    return "key" in roles and "must-keep" not in roles


def _values(samples: Sequence[Sample], name: MeasureName) -> list[float | None]:
    return [sample.metrics[name] for sample in samples if name in sample.metrics]


def _known(values: Iterable[float | None]) -> list[float]:
    return [round(value, 9) for value in values if value is not None]


def _mean(documents: Iterable[Sequence[float]]) -> float | None:
    """Averages the documents' means, so that each counts once however many samples it has."""
    means = [fmean(values) for values in documents if values]
    return round(fmean(means), 9) if means else None


def _metric(name: MeasureName, series: Sequence[_MetricValues], target: Target | None) -> Metric:
    base, head = _mean(values.base for values in series), _mean(values.head for values in series)
    met = None
    if target is not None and target.gates and head is not None:
        met = not target.miss(head)
        if name == "grounded" and target.low is not None:
            lowest = min(score for values in series for score in values.head)
            met = lowest > target.low or lowest == 1
    return Metric(name=name, base=base, head=head, target=target, met=met)


def _distinct(document: Document, name: MeasureName, first: int) -> Scores:
    return Scores(*(_known(_values(without_copies(side[:first]), name)) for side in document.sides))


def _stark(documents: Sequence[Scores], target: Target) -> bool:
    """Tells whether the sides are plainly apart, though the samples may be too few for a test."""
    misses = [Scores(*([*map(target.miss, side)] for side in document)) for document in documents]
    fewest = min(len(side) for pair in misses for side in pair)
    if fewest < _TELLING_SAMPLES:
        return all(map(_turned, misses))
    varied = [pair for pair in misses if pair.varies]
    # Even a coin toss turns a document from all met to all missed only once in 4 ** samples.
    if len(varied) / 4**fewest <= _LEVEL and any(_turned(pair, 1) for pair in varied):
        return True
    return all(_turned(pair) or _apart(pair) for pair in varied)


def _turned(misses: Scores, by: float = STARK_DROP) -> bool:
    """Tells whether the share of summaries that miss the target rose by this much."""
    base, head = (fmean(map(bool, side)) for side in misses)
    return round(head - base, 9) >= by


def _apart(misses: Scores) -> bool:
    """Tells whether the gap between the sides is wider than either side's own spread."""
    return min(misses.head) - max(misses.base) > max(max(side) - min(side) for side in misses)
