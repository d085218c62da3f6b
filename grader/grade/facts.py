"""Grades one fact, in the part of a reply where it is sought."""

import dataclasses
from collections.abc import Callable, Sequence

from grader.core.facts import AnswerPart, ClaimFact, Fact, NumberFact, Verdict
from grader.core.reasoning import blanked, reasoning_spans
from grader.grade.parts import Absent, select, shown_part
from grader.matching.match import SourceDocument, match_fact
from grader.matching.reading import MappedText

AskClaim = Callable[[str, str], Verdict]  # whether a summary states a claim

_CLEAN = Verdict(True, "not found")


def grade_fact(
    reply: str,
    fact: Fact,
    language: str,
    ask: AskClaim | None = None,
    forbidden: bool = False,
    answer: Sequence[AnswerPart | None] = (),
    source: SourceDocument | None = None,
) -> Verdict:
    """Grades one fact. A forbidden fact is "kept" where the summary is clean of it."""

    def seek(text: str) -> Verdict:
        if isinstance(fact, ClaimFact):
            return ask(text, fact.text) if ask else Verdict(None, "no judge")
        guarded = dataclasses.replace(fact, negation=False) if forbidden else fact
        return match_fact(text, guarded, language, source)

    def seek_in(shown: MappedText | Absent) -> Verdict:
        if isinstance(shown, Absent):
            return _without_part(shown, reply, seek, forbidden)
        return shown.placed(_at_path(shown.text, fact, seek, forbidden))

    # Where base names no part, the application may show all: forbidden words count anywhere.
    # A fact's own path says where it is sought, even if that is in the model's working.
    is_anywhere = (forbidden and not (answer and answer[0])) or (fact.at and not answer)
    whole = MappedText(blanked(reply, reasoning_spans(reply)))
    try:
        shown = whole if is_anywhere else shown_part(reply, tuple(answer))
        verdict = seek_in(shown)
    except TimeoutError:
        return Verdict(None, "the path takes too much work; simplify it")
    is_hidden = not forbidden and shown != whole and verdict.kept is False and not verdict.span
    if is_hidden and not isinstance(fact, ClaimFact) and not fact.at and seek(reply).kept:
        return Verdict(False, f"{verdict.reason}; only a part that readers do not see has it")
    if not forbidden or verdict.kept is None:
        return verdict
    if verdict.kept:
        return Verdict(False, f"says '{verdict.evidence}'", verdict.evidence, verdict.span)
    return _CLEAN


def _at_path(summary: str, fact: Fact, seek: Callable[[str], Verdict], forbidden: bool) -> Verdict:
    if fact.at is None:
        return seek(summary)
    selection = select(summary, fact.at)
    if isinstance(selection, Absent):
        return _without_part(selection, summary, seek, forbidden)
    if isinstance(fact, NumberFact):  # its scale or unit may be a field of its own
        part = selection.as_json(with_words_beside=True)
        verdict = part.placed(seek(part.text))
        if verdict.span and selection.holds(verdict.span):
            return verdict
    part = selection.as_json()
    verdict = part.placed(seek(part.text))
    if verdict.kept is not False or verdict.span:
        return verdict
    shown = selection.as_shown()
    there = " ".join(shown.text.split())
    span = shown.original_span(0, len(shown.text)) if there else None
    return dataclasses.replace(
        verdict, reason=f"{verdict.reason} at {fact.at}", evidence=there, span=span
    )


def _without_part(
    absent: Absent, text: str, seek: Callable[[str], Verdict], forbidden: bool
) -> Verdict:
    """Grades a fact whose part is missing. An unreadable text is clean only if all of it is."""
    return seek(text) if forbidden and absent.is_unreadable else Verdict(False, absent.reason)
