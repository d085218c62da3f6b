"""Whether a document supports each statement of a summary, by entailment."""

import math
import re
from collections.abc import Callable, Sequence
from statistics import fmean

from grader.core.escaping import shorten
from grader.core.verdicts import Groundedness, Passage
from grader.grade.judges.entailment import SURE, Entailer, Odds
from grader.grade.judges.grounding import ONE_FABRICATION, settle
from grader.grade.judges.hedges import drops_hedge, without_hedges
from grader.grade.judges.names import unknown_name
from grader.grade.judges.retrieval import SentenceIndex, source_of
from grader.grade.judges.statements import Statement, statements
from grader.matching.unsupported import unsupported_values
from grader.matching.vocabulary import share_found, stems

# Sizes of premise, in words; 1 gives the best sentence alone. The model is misled by unrelated
# sentences and by missing context, so where the first look is unsure, all three are averaged.
_FIRST_LOOK, _FURTHER_LOOKS = 90, (1, 220)
_OVERLAP_WEIGHT, _USUAL_OVERLAP = 10.0, 0.7
_NO_CONTRADICTION = -3.0  # lower odds than these are no further sign of support
_SMALL_COUNT = r"(?i)one|two|three|four|five|six|seven|eight|nine|ten"
_SHOWN_CHARS = 160

_OVERSTATED = 0.75  # a statement follows only once the document's hedges are taken out
_SLIGHTLY_OVERSTATED = 0.85  # it follows anyway, but a hedge was dropped


def grade(entailer: Entailer, document: str, summary: str, language: str) -> Groundedness:
    source = source_of(document)
    said = statements(summary)
    said = [statement for statement in said if not statement.is_heading] or said
    reworded = [statement for statement in said if not source.has_sentence(statement.text)]

    faults = _added_details(reworded, document, unsupported_values(document, summary, language))
    doubted = _unsupported(
        entailer, source, [statement for statement in reworded if statement not in faults]
    )
    firmed = _look(entailer, source, doubted, _FIRST_LOOK, without_hedges)
    invented = [statement for statement in doubted if firmed[statement].entailment <= SURE]
    faults |= dict.fromkeys(invented, "not supported by the document")
    unhedged = [
        statement
        for statement in reworded
        if drops_hedge(source.closest(statement.text), statement.text)
    ]

    if faults:
        score = round(ONE_FABRICATION * (1 - len(faults) / len(said)), 2)
    else:
        score = _OVERSTATED if doubted else _SLIGHTLY_OVERSTATED if unhedged else 1.0
    findings = dict.fromkeys([*doubted, *unhedged], "firmer than the document") | faults
    return settle(
        document,
        summary,
        language,
        reasoning=_reasoning(source, said, findings),
        score=score,
        fabricated=[
            Passage(summary[slice(*fault.span)], fault.span, why) for fault, why in faults.items()
        ],
        snapshot=entailer.model.snapshot,
    )


def _added_details(
    said: Sequence[Statement], document: str, values: Sequence[Passage]
) -> dict[Statement, str]:
    """Finds figures and names that the document lacks, which the model often overlooks."""
    # A small count in words is left to the model: it may be a tally of the document's items.
    figures = [value for value in values if not re.fullmatch(_SMALL_COUNT, value.text)]
    faults = {}
    for statement in said:
        own = (
            figure.text
            for figure in figures
            if statement.span[0] <= figure.span[0] < statement.span[1]
        )
        if detail := next(own, None) or unknown_name(statement.text, document):
            faults[statement] = f"the document does not have {_quoted(detail)}"
    return faults


def _unsupported(
    entailer: Entailer, source: SentenceIndex, said: Sequence[Statement]
) -> list[Statement]:
    first = _look(entailer, source, said, _FIRST_LOOK)
    unsure = [statement for statement in said if first[statement].entailment <= SURE]
    looks = [first, *(_look(entailer, source, unsure, size) for size in _FURTHER_LOOKS)]
    return [
        statement
        for statement in unsure
        if not _holds(source, statement, [look[statement] for look in looks])
    ]


def _look(
    entailer: Entailer,
    source: SentenceIndex,
    said: Sequence[Statement],
    size: int,
    rewrite: Callable[[str], str] = str,
) -> dict[Statement, Odds]:
    """Weighs each statement against the `size` words of the document that bear on it most."""
    if not source.sentences:
        return dict.fromkeys(said, Odds(entailment=-math.inf, contradiction=-math.inf))
    pairs = [
        (rewrite(source.premise(source.select(statement.text, size))), statement.text)
        for statement in said
    ]
    return dict(zip(said, entailer.weigh(pairs), strict=True))


def _holds(source: SentenceIndex, statement: Statement, looks: Sequence[Odds]) -> bool:
    """Decides where the model is unsure, taking words that the document lacks for invention."""
    margin = fmean(odds.entailment - max(odds.contradiction, _NO_CONTRADICTION) for odds in looks)
    overlap = share_found(stems(statement.text), source.stems)
    return margin + _OVERLAP_WEIGHT * (overlap - _USUAL_OVERLAP) > 0


def _reasoning(
    source: SentenceIndex, said: Sequence[Statement], findings: dict[Statement, str]
) -> str:
    if not said:
        return "The summary makes no statement about the document."
    lines = [f"Supported statements: {len(said) - len(findings)} of {len(said)}."]
    for statement in filter(findings.__contains__, said):
        closest = source.closest(statement.text)
        related = not stems(closest).isdisjoint(stems(statement.text))
        lines.append(
            f"{_quoted(statement.text)}: {findings[statement]}."
            + (f" The closest sentence is {_quoted(closest)}" if related else "")
        )
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return f'"{shorten(text, _SHOWN_CHARS)}"'
