"""Means of the summary metrics, and the failures of those that gate."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, cast, get_args

from grader.core.options import USUAL_COVERAGE, MetricName, Target
from grader.core.results import Document, Failure, Metric, Sample
from grader.core.settings import Sampling
from grader.gate import wording
from grader.gate.figures import find_fall
from grader.gate.independence import without_copies
from grader.gate.permutation import Scores, decline_p_value
from grader.gate.rows import STARK_DROP

MeasureName = MetricName | Literal["overlap", "words"]

_NAMES: tuple[MeasureName, ...] = (*get_args(MetricName), "overlap", "words")
# Shared among the gating metrics and the suites. It only matters once a target is missed.
_LEVEL = 0.01
# With fewer samples than this on a side, one document can look stark by chance.
_TELLING_SAMPLES = 3


Targets = Mapping[MetricName, Target]


class _Rules(NamedTuple):
    sampling: Sampling
    targets: Targets


class _Series(NamedTuple):
    """One metric's values in the first samples of one document."""

    document: Document
    base: list[float]
    head: list[float]
    unjudged: int  # summaries that exist and could not be given a value


class Measures(NamedTuple):
    of_suite: list[Metric]
    of_documents: dict[str, list[Metric]]  # by id
    failures: list[Failure]
    errors: list[str]
    warnings: list[str]


def measure(documents: Sequence[Document], sampling: Sampling, targets: Targets) -> Measures:
    result = Measures([], {document.id: [] for document in documents}, [], [], [])
    by_coverage = "coverage" not in targets and _has_only_key_facts(documents)
    rules = _Rules(
        sampling, {**targets, "coverage": Target(USUAL_COVERAGE)} if by_coverage else targets
    )
    for name in _NAMES:
        if not (series := _series(documents, rules, name)):
            continue
        target = rules.targets.get(cast(MetricName, name))
        if name == "coverage" and by_coverage and sampling.gate == "regression":
            # It stands in for must-keep facts, so a fall from base counts above the target too.
            target = Target(_mean(one.base for one in series) or USUAL_COVERAGE)
        own = {one.document.id: _metric(name, [one], target) for one in series}
        for document, metric in own.items():
            result.of_documents[document].append(metric)
        metric = _metric(name, series, target)
        if name == "figures":
            metric = _with_fall(metric, documents, rules, result)
        if target is not None and name in _gating(rules) and not metric.blocking:
            if unjudged := [one.document.id for one in series if one.unjudged]:
                result.errors.append(_unjudged(name, unjudged))
            if _blocks(documents, rules, metric, target, series):
                metric = metric.model_copy(update={"blocking": True})
                means = [
                    (document, one.head) for document, one in own.items() if one.head is not None
                ]
                message = wording.metric_missed(metric, target, means)
                result.failures.append(Failure(kind="metric", message=message, label=name))
        result.of_suite.append(metric)
    return result


def _unjudged(name: str, documents: Sequence[str]) -> str:
    return f"The gate could not judge the {name} of every summary of {wording.some(documents)}."


def _has_only_key_facts(documents: Sequence[Document]) -> bool:
    """Tells whether no row could show a loss. One that the pull request adds does not count."""
    roles = {
        row.role
        for document in documents
        for row in document.facts
        if row.change != "added" or row.role == "key" or document.base_samples is None
    }
    return "key" in roles and "must-keep" not in roles


def _with_fall(
    metric: Metric, documents: Sequence[Document], rules: _Rules, result: Measures
) -> Metric:
    """Adds a proven fall of `figures` to the result. It needs no target to be told."""
    finding, is_named = find_fall(documents, rules.sampling), "figures" in _gating(rules)
    if finding.unsettled and is_named:
        result.errors.append(_unjudged(metric.name, finding.unsettled))
    if not finding.fell:
        return metric
    blocks = is_named and rules.sampling.gate != "report"
    metric = metric.model_copy(update={"fell": True, "blocking": blocks})
    message = wording.figures_fell(metric, finding.inventions)
    if blocks:
        result.failures.append(Failure(kind="metric", message=message, label=metric.name))
    else:
        result.warnings.append(message)
    return metric


def _gating(rules: _Rules) -> list[MetricName]:
    # `grounded` gates through its row in each document.
    return [name for name, target in rules.targets.items() if target.gates and name != "grounded"]


def _series(documents: Sequence[Document], rules: _Rules, name: MeasureName) -> list[_Series]:
    first = rules.sampling.samples
    # Deleting the fixture whose key facts are lost must not mend a coverage that gates.
    with_removed = name == "coverage" and name in _gating(rules) and rules.sampling.gate != "strict"
    found = []
    for document in documents:
        base = _values((document.base_samples or [])[:first], name)
        head = _values(document.head_samples[:first], name)
        if (base or head) and (with_removed or not document.removed):
            found.append(_Series(document, _known(base), _known(head), (base + head).count(None)))
    return found


def _values(samples: Sequence[Sample], name: MeasureName) -> list[float | None]:
    return [sample.metrics[name] for sample in samples if name in sample.metrics]


def _known(values: Iterable[float | None]) -> list[float]:
    return [round(value, 9) for value in values if value is not None]


def _mean(documents: Iterable[Sequence[float]]) -> float | None:
    """Averages the documents' means, so that each counts once however many samples it has."""
    means = [fmean(values) for values in documents if values]
    return round(fmean(means), 9) if means else None


def _metric(name: MeasureName, series: Sequence[_Series], target: Target | None) -> Metric:
    base, head = _mean(one.base for one in series), _mean(one.head for one in series)
    met = None
    if target is not None and target.gates and head is not None:
        met = not target.miss(head)
        if name == "grounded" and target.low is not None:
            lowest = min(score for one in series for score in one.head)
            met = lowest > target.low or lowest == 1
    return Metric(name=name, base=base, head=head, target=target, met=met)


def _blocks(
    documents: Sequence[Document],
    rules: _Rules,
    metric: Metric,
    target: Target,
    series: Sequence[_Series],
) -> bool:
    sampling = rules.sampling
    if sampling.gate == "report" or sampling.drift or metric.head is None or metric.met:
        return False
    too_low = target.low is not None and metric.head < target.low
    if not _surely_misses(documents, sampling.samples, series, target, too_low):
        return False
    if sampling.gate == "strict" or all(one.document.base_samples is None for one in series):
        return True
    if metric.name == "figures":  # against a base, only a proven fall blocks
        return False
    paired = [Scores(one.base, one.head) for one in series if one.base and one.head]
    base, head = _mean(one.base for one in paired), _mean(one.head for one in paired)
    if base is None or head is None or target.miss(head) <= target.miss(base):
        return False
    if sampling.max_samples <= sampling.samples or _stark(paired, target):
        return True
    level = _LEVEL / len(_gating(rules)) / max(1, sampling.suites)
    distinct = [_without_copies(one.document, metric.name, sampling.samples) for one in series]
    tested = distinct if sampling.variations else paired
    oriented = tested if too_low else [Scores(one.head, one.base) for one in tested]
    return decline_p_value(oriented) <= level


def _without_copies(document: Document, name: MeasureName, first: int) -> Scores:
    sides = (document.base_samples or [], document.head_samples)
    return Scores(*(_known(_values(without_copies(side[:first]), name)) for side in sides))


def _surely_misses(
    documents: Sequence[Document],
    first: int,
    series: Sequence[_Series],
    target: Target,
    too_low: bool,
) -> bool:
    """Whether head would miss the target even if every value that is lacking were the best."""
    best = 1.0 if too_low else 0.0
    measured = {one.document.id for one in series}
    unsummarised = [
        document
        for document in documents
        if not document.removed
        and document.id not in measured
        and all(sample.error for sample in document.head_samples)
    ]
    heads = [one.head for one in series] + [[] for _ in unsummarised]
    mean = fmean(fmean([*head, *[best] * (first - len(head))]) for head in heads)
    bound = Target(low=target.low) if too_low else Target(high=target.high)
    return bound.miss(mean) > 0


def _stark(documents: Sequence[Scores], target: Target) -> bool:
    """Tells whether the sides are plainly apart, though the samples may be too few for a test."""
    misses = [Scores(*([*map(target.miss, side)] for side in one)) for one in documents]
    fewest = min(len(side) for one in misses for side in one)
    if fewest < _TELLING_SAMPLES:
        return all(map(_turned, misses))
    varied = [one for one in misses if one.varies]
    # Even a coin toss turns a document from all met to all missed only once in 4 ** samples.
    if len(varied) / 4**fewest <= _LEVEL and any(_turned(one, 1) for one in varied):
        return True
    return all(_turned(one) or _apart(one) for one in varied)


def _turned(misses: Scores, by: float = STARK_DROP) -> bool:
    """Tells whether the share of summaries that miss the target rose by this much."""
    base, head = (fmean(map(bool, side)) for side in misses)
    return round(head - base, 9) >= by


def _apart(misses: Scores) -> bool:
    """Tells whether the gap between the sides is wider than either side's own spread."""
    return min(misses.head) - max(misses.base) > max(max(side) - min(side) for side in misses)
