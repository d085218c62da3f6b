"""Sorts a document's facts by how its summaries treat them."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.core.results import Count, Sample
from grader.core.verdicts import Span
from grader.tools.authoring.learn.candidates import Contender
from grader.tools.authoring.learn.documents import Specimen
from grader.tools.authoring.suggest.choice import MOST_FACTS, Draft

_MOST_DROPPED = 3
_MOST_NAMES = 2  # further ones are mostly asides, which an idle edit may drop
_SAFE_SHARE = 0.75  # of a summary that the token limit cut short


@dataclass(frozen=True)
class Lesson:
    """What was learnt of one document. With an `error`, nothing was."""

    document: Specimen
    draft: Draft  # the facts that every summary kept
    brittle: Sequence[tuple[Contender, Count]] = ()
    dropped: Sequence[Contender] = ()  # weighty, and in no summary
    error: str | None = None


def lesson_of(
    document: Specimen, contenders: Sequence[Contender], samples: Sequence[Sample]
) -> Lesson:
    """Takes samples whose first verdicts are those of the contenders."""
    draft = Draft(document.text, document.language)
    verdicts = [verdict for sample in samples for verdict in sample.verdicts[: len(contenders)]]
    errors = [sample.error for sample in samples if sample.error]
    if errors := errors + [verdict.reason for verdict in verdicts if verdict.kept is None]:
        return Lesson(document, draft, error=errors[0])
    counts = [
        Count(kept=sum(bool(each.verdicts[n].kept) for each in samples), samples=len(samples))
        for n in range(len(contenders))
    ]
    late = [any(_is_near_the_cut(each, n) for each in samples) for n in range(len(contenders))]
    reliable = [
        (contender, samples[0].verdicts[n].span)
        for n, contender in enumerate(contenders)
        if counts[n].rate == 1 and not late[n]
    ]
    claims = [each for each, _ in reliable if each.fact.kind == "claim"]
    for contender in _distinct(reliable):
        has_enough = contender.fact.kind == "regex" and draft.count("regex") == _MOST_NAMES
        if not has_enough and len(draft.must_keep) + len(claims) < MOST_FACTS:
            draft.add(contender.proposal)
    for contender in claims:
        draft.add(contender.proposal)
    others = [
        (contender, count)
        for contender, count, is_late in zip(contenders, counts, late, strict=True)
        if (count.rate < 1 or is_late) and not _is_longer_name(contender, draft)
    ]
    dropped = [each for each, count in others if each.is_weighty and not count.kept]
    return Lesson(
        document, draft, [each for each in others if each[1].kept], dropped[:_MOST_DROPPED]
    )


def _is_near_the_cut(sample: Sample, position: int) -> bool:
    """Says whether a few more words before this fact would push it past the token limit."""
    span = sample.verdicts[position].span
    return sample.truncated and span is not None and span[1] > _SAFE_SHARE * len(sample.text)


def _distinct(reliable: Sequence[tuple[Contender, Span | None]]) -> list[Contender]:
    """Takes one matched fact for each stretch of a summary, since two would fail together."""
    taken: set[int] = set()
    chosen = []
    for contender, span in reliable:
        place = range(*span or (0,))
        if contender.fact.kind != "claim" and taken.isdisjoint(place):
            taken.update(place)
            chosen.append(contender)
    return chosen


def _is_longer_name(contender: Contender, draft: Draft) -> bool:
    """Says whether summaries keep this name after all, in a shorter form."""
    words = set(contender.proposal.labels[0].casefold().split())
    names = (each.labels[0] for each in draft.must_keep if each.entry["kind"] == "regex")
    return contender.fact.kind == "regex" and any(
        words.issuperset(name.casefold().split()) for name in names
    )
