"""The rules of a groundedness grade, which hold whichever judge gave it."""

from collections.abc import Iterable

from grader.core.verdicts import Groundedness, Passage
from grader.grade.judges.remarks import says_nothing_to_summarise
from grader.matching.unsupported import unsupported_values

FABRICATED_BELOW = 0.5
ONE_FABRICATION = 0.4  # the best that a summary with a listed claim gets
DOUBTED = 0.6  # for a low score with no claim to show for it: fails the usual gate


def grade_without_model(document: str, summary: str) -> Groundedness | None:
    """Returns the grade of a summary that claims nothing, and None for any other."""
    if not summary.strip():
        return Groundedness("The summary is empty, so it claims nothing.", 1.0, [], [], [])
    if not document.strip() and says_nothing_to_summarise(summary):
        return Groundedness("The document is empty, and the summary says so.", 1.0, [], [], [])
    return None


def settle(
    document: str,
    summary: str,
    language: str,
    *,
    reasoning: str,
    score: float,
    fabricated: Iterable[Passage],
    snapshot: str,
) -> Groundedness:
    """Builds a grade whose score is below 0.5 exactly when it lists a fabrication."""
    passages = _distinct(fabricated)
    if passages and score >= FABRICATED_BELOW:
        reasoning += f" (The judge's score of {score:g} was lowered: it listed a fabrication.)"
        score = ONE_FABRICATION
    elif not passages and score < FABRICATED_BELOW:
        reasoning += f" (The judge's score of {score:g} was raised: it listed no fabrication.)"
        score = DOUBTED
    return Groundedness(
        reasoning=reasoning.strip(),
        score=score,
        hallucinated_claims=[passage.text for passage in passages],
        passages=passages,
        unsupported_values=unsupported_values(document, summary, language),
        snapshot=snapshot,
    )


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    """Sorts the passages, and drops those that lie inside another or repeat its words."""
    kept: dict[str, Passage] = {}
    reach = 0
    for passage in sorted(passages, key=lambda passage: (passage.span[0], -passage.span[1])):
        if passage.span[1] > reach:
            kept.setdefault(passage.text, passage)
            reach = passage.span[1]
    return list(kept.values())
