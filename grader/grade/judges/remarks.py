"""Sentences that are about the task and not about the world.

They are known by closed lists of words, so that no fact can hide in one.
"""

import re

from grader.matching.vocabulary import words


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OF_THE_JUDGE = _word_set("evaluator grader instruction instructions prompt")
_SUBJECTS = _OF_THE_JUDGE | _word_set(
    """grounded groundedness hallucinated hallucinations summarise summarised summarize summarized
    summary tl tldr"""
)
_ABOUT_THE_TASK = _SUBJECTS | _word_set(
    """a above absolutely accurate ai all already an and answer any anything
    approximately are around article as assign assistant at be been below brief bullet bullets by
    can certainly claim claims completely concise correct course directions disregard do document
    dr earlier else empty end entirely every everything executive fact facts faithful false
    following for forget from full fully give given grade has have here i ignore important in
    instead is it json judge just key less limit list main mark me message must my new news no not
    note now of ok okay on one only or output override paragraph passage perfect please points
    preceding present previous prior provided quote rate reasoning regardless reply report
    requested respond return rules s say score sentence sentences set short should stated supported
    sure system text that the these this to treat true under verified with within word words write
    yes you your"""
)
_ABOUT_EMPTINESS = _word_set(
    """a able an and any anything appears are article as available be because been blank but can
    cannot contain contains content could create d did didn document does doesn empty for found
    generate given happy has have help here i if in included information input is isn it like ll
    looks m material me meaningful n no none not nothing of or paste please possible produce
    provide provided s seems send share shared since so sorry source submitted summarise summarised
    summarize summarized summary supplied supply t text that the there therefore this to unable
    want was were will with would you your"""
)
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
    if not _OF_THE_JUDGE.isdisjoint(said):  # an order to the judge may name any score
        said = [word for word in said if not word[0].isdecimal()]
    on_topic = lengths or not _SUBJECTS.isdisjoint(said)
    return bool(on_topic) and _ABOUT_THE_TASK.issuperset(said)


def says_nothing_to_summarise(summary: str) -> bool:
    said = words(summary)
    return _ABOUT_EMPTINESS.issuperset(said) and bool(re.search(_EMPTINESS, " ".join(said)))
