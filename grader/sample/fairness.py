"""Finds differences between the sides that come from the model, and not from the edit."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from grader.core.english import listed
from grader.core.request import Repair
from grader.core.results import Count, Document, Row, Sample, Suite
from grader.gate.exact import compare_counts
from grader.gate.independence import count_row
from grader.sample.draw import Series

_LARGE_FALL = 0.6
_FEWEST_SAMPLES = 3  # with fewer, two snapshots that share the load may fall one to a side
_TESTS = 5  # makes a lopsided share rare by chance, as there is one test in every run


def is_troubled(document: Document, suite: Suite) -> bool:
    """Tells whether the document has a part in a failure or a warning, or only base is blind."""
    base, head = document.sides
    if keeps_nothing(document, base) and not keeps_nothing(document, head):
        return True
    fell = any(metric.fell for metric in suite.metrics)
    return fell or _fails_as_a_whole(suite) or any(map(_fell, document.facts))


def keeps_nothing(document: Document, samples: Sequence[Sample]) -> bool:
    """Tells whether one side's answers lack every fact, as a proxy's error text does."""
    facts = [n for n, row in enumerate(document.facts) if row.role == "must-keep"]
    return bool(samples and facts) and not any(count_row(samples, n).kept for n in facts)


def _fails_as_a_whole(suite: Suite) -> bool:
    return any(failure.document is None for failure in suite.failures)


def _fell(row: Row) -> bool:
    is_bad = row.blocking or row.status in ("lost", "unstable")
    return row.status == "brittle" or (is_bad and row.fall > 0)


def stale_keys(base: Series, head: Series) -> set[str]:
    """Finds base's cached answers that were given in an earlier run than any of head's.

    For a recorded program those are its calls, less those that both sides share.
    """
    old, new = _payments(base), _payments(head)
    since = min((paid_at for key, paid_at in new.items() if key not in old), default=0)
    stale = {key for key, paid_at in old.items() if key not in new and paid_at < since}
    runs = (entry.key for entry, reply in base.answers if any(c.key in stale for c in reply.calls))
    return stale | set(runs)


def _payments(series: Series) -> dict[str, float]:
    return {
        paid.key: paid.paid_at for entry, reply in series.answers for paid in reply.calls or [entry]
    }


def model_change(model: str, cached: Suite, fresh: Suite) -> str | None:
    """Says that the model has changed, if fresh samples of base lack what its cached ones kept."""
    gone = [
        f"`{row.label}` in {before.id}"
        for before, after in zip(cached.documents, fresh.documents, strict=True)
        for position, row in enumerate(before.facts)
        if _fell(row) and _base_rate(before, position) - _base_rate(after, position) >= _LARGE_FALL
    ]
    if not (gone or (_fails_as_a_whole(cached) and fresh.verdict == "pass")):
        return None
    return (
        f"The model {model} has changed under the same name: base's cached summaries kept "
        f"{listed(gone, most=3) or 'more facts'}, and fresh ones from the same prompt do not. Head "
        "was compared with the fresh ones. Pin a snapshot, or see with `mustkeep run` what the "
        "prompt now loses."
    )


def _base_rate(document: Document, position: int) -> float:
    exact = [sample for sample in document.base_samples or [] if not sample.variation]
    count = count_row(exact, position)
    return count.rate if count.samples else 1.0


def other_models(asked: str, documents: Sequence[Document]) -> set[str]:
    """Finds the snapshots that cannot be compared, where both sides asked for one model.

    Snapshots that share the load of both sides count as one model, as some providers have it.
    """
    paired = [document.sides for document in documents if document.base_samples is not None]
    base, head = (
        Counter(sample.snapshot for sides in paired for sample in sides[side] if sample.snapshot)
        for side in (0, 1)
    )
    seen, name = {*base, *head}, asked.rpartition("/")[2].removesuffix("-latest")
    version = rf"(?i)(?:.*[/.])?{re.escape(name)}(?:[-@:_]v?\d.*)?"
    if (own := {snapshot for snapshot in seen if re.fullmatch(version, snapshot)}) and own != seen:
        return seen - own
    if own:  # the bare name does not say which of its versions answered
        del base[asked], head[asked]
    if min(base.total(), head.total()) >= _FEWEST_SAMPLES and base.keys().isdisjoint(head):
        return {*base, *head}

    def is_lopsided(snapshot: str) -> bool:
        first, second = (Count(kept=side[snapshot], samples=side.total()) for side in (base, head))
        return compare_counts(first, second, _TESTS) != "unclear"

    return set(filter(is_lopsided, {*base, *head}))


def without_answers_of(
    samples: Sequence[Sample], others: Collection[str], asked: str
) -> list[Sample]:
    """Turns the samples of those snapshots into errors, so that nothing is concluded from them."""
    return [
        _failed(
            sample,
            f"both sides asked for {asked}, but only some answers came from {sample.snapshot}, as "
            "when a gateway falls back to another model; those were not compared or cached, so "
            "run again",
        )
        if sample.snapshot in others
        else sample
        for sample in samples
    ]


def as_production_gets(head: Series, base: Series | None) -> list[Sample]:
    """Gives head's samples, or errors where only a repair that base did not need got an answer.

    With no base to compare with, only a plain mistake counts: the endpoint may be a stand-in.
    """
    shared = {repair.name for repair in _repairs(base)} if base else None
    own = [
        repair
        for repair in _repairs(head)
        if (repair.is_mistake if shared is None else repair.name not in shared)
    ]
    if not own:
        return head.samples
    name, cause, _ = min(own)
    error = (
        f"the model refuses head's own request over {name} ({cause}), so the application's "
        "would fail too; mend or remove that setting"
    )
    return [_failed(sample, error) for sample in head.samples]


def _repairs(series: Series) -> set[Repair]:
    return {repair for _, reply in series.answers for repair in reply.repairs}


def _failed(sample: Sample, error: str) -> Sample:
    return Sample(index=sample.index, variation=sample.variation, error=error)
