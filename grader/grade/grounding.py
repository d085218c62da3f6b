"""The rules of a groundedness grade, which hold whichever judge gave it.

They are known by closed lists of words, so that no fact can hide in one.
"""

import re
from collections.abc import Iterable

from grader.core.facts import Groundedness, Passage
from grader.matching.unsupported import unsupported_values
from grader.matching.vocabulary import word_set, words

_EMPTINESS = r"\b(nothing|empty|blank|no|not|t|cannot|unable|n a|none)\b"
_COURTESY = (
    r"sure|certainly|okay|of course|(i )?hope (this|that) helps"
    r"|(please )?let me know if you (need|have|want|would like|d like)"
    r"( (any|anything|else|more|further|other|questions|help|assistance|details|changes))+"
)
_LENGTH = r"(?i)\b\d+[ -](words?|sentences?|bullets?)\b|\bword count\W*\d+"


def is_remark(sentence: str) -> bool:
    """Says whether a sentence is only about the task, as "Here is a summary in 50 words:" is."""
    sentence, lengths = re.subn(_LENGTH, " ", sentence)
    said = words(sentence)
    if re.fullmatch(_COURTESY, " ".join(said)):
        return True
    of_the_judge = word_set("of_the_judge", "remarks")
    if not of_the_judge.isdisjoint(said):  # an order to the judge may name any score
        said = [word for word in said if not word[0].isdecimal()]
    others = set(said) - of_the_judge - word_set("subjects", "remarks")
    return bool(lengths or others != set(said)) and others <= word_set("about_the_task", "remarks")


def says_nothing_to_summarise(summary: str) -> bool:
    said = words(summary)
    return word_set("about_emptiness", "remarks").issuperset(said) and bool(
        re.search(_EMPTINESS, " ".join(said))
    )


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
