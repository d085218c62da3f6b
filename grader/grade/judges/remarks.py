"""Sentences that are about the task and not about the world.

They are known by closed lists of words, so that no fact can hide in one.
"""

import re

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
