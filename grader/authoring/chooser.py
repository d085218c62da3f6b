"""Chooses the facts that a document's summaries reliably keep, for `learn` and for `documents`.

The choice follows from the summaries and the judge's answers alone, so the cache repeats it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

from grader.authoring.article import SALIENT, Article, ProposedFact
from grader.authoring.claims import RELIABLE, Graded, count_of, proven_claims, settled
from grader.authoring.names import propose_names, propose_terms
from grader.authoring.proposals import by_score, propose_values, sound
from grader.core.errors import CallError
from grader.core.facts import (
    MOST_FACTS,
    DateFact,
    Fact,
    Fixture,
    NumberFact,
    RegexFact,
    Span,
    Verdict,
)
from grader.core.lists import unique
from grader.core.results import Check, Sample
from grader.grade.parts import measured_part
from grader.matching.match import match_fact, stating_figures
from grader.matching.reading import sentence_spans
from grader.matching.ties import like_figures, tied_figures
from grader.matching.vocabulary import stem, stems
from grader.sample.session import Session

_LEAST_FACTS = 3  # beyond these, only a weighty one is taken
_WEIGHTY = 1.5  # the least worth of such a fact
_EXACT = 1.5  # what a figure adds to its score, as no other words can stand for it
_MOST_TERMS = 3
_MOST_WEIGHED = 60  # of the document's own values; the summaries add theirs
_MOST_READ = 6  # summaries in which candidates are sought
_MOST_DROPPED = 3
_MOST_TIES = 3
_SAFE_SHARE = 0.75  # of a summary that the token limit cut short
_SPREAD = 3.0  # what guarding one more sentence of every summary adds to a fact's score

Summaries = Sequence[tuple[Fixture, Sample]]  # each with the document as its suite reads it


class Choice(NamedTuple):
    """What a document's summaries say of its facts."""

    facts: list[ProposedFact]  # to keep, in the order in which a summary has them
    brittle: dict[ProposedFact, str]  # that too few summaries keep, each with a remark
    dropped: list[ProposedFact]  # weighty ones that none keeps


def choose_facts(summaries: Summaries, judge: str | None, session: Session) -> Choice:
    """Chooses up to ten facts. Raises CallError where a summary or a verdict is missing."""
    if not summaries:
        raise CallError("the run had stopped")
    document, samples = summaries[0][0], [sample for _, sample in summaries]
    for sample in samples:
        if sample.error:
            raise CallError(sample.error)
    parts = (measured_part(sample.text, fixture.answer) for fixture, sample in summaries)
    shown = unique(part.text if part else "" for part in parts)
    article = Article(document.text, document.language)
    retold = [Article(text, document.graded_language) for text in shown]

    def graded(proposals: Sequence[ProposedFact]) -> Graded:
        verdicts = grade_facts([own.fact for own in proposals], summaries, judge, session)
        return dict(zip(proposals, verdicts, strict=True))

    terms, reliable = list(propose_terms(article, retold)), Graded()
    brittle, dropped = {}, []
    for own, verdicts in graded([*_candidates(article, retold[:_MOST_READ]), *terms]).items():
        if not (remark := _doubt(verdicts, samples, 1 if own in terms else RELIABLE)):
            reliable |= dict.fromkeys(sound([own], document), verdicts)
        elif own not in terms and any(verdicts) and own.score >= SALIENT / 2:
            brittle[own] = remark
        elif own not in terms and own.score >= SALIENT:
            dropped.append(own)
    if judge and (typical := _typical(shown)).strip():
        reliable |= proven_claims(document, typical, judge, session, graded)
    chosen = _spread(reliable, terms, [sample.text for sample in samples])
    facts = [_tied(own, article, retold).having(learnt=True) for own in chosen]
    return Choice(facts, brittle, list(sound(dropped, document))[:_MOST_DROPPED])


def _candidates(article: Article, retold: Sequence[Article]) -> Iterator[ProposedFact]:
    """Yields each value and name once, with its weight in the document."""
    # A value is written as the document's language has it, so a translated one is of no use.
    echoed = [_any_year(v) for own in retold if own.tag == article.tag for v in propose_values(own)]
    said = {value.fact.sought() for value in echoed}
    found: dict[str, ProposedFact] = {}
    for position, value in enumerate(map(_any_year, by_score(propose_values(article)))):
        if position < _MOST_WEIGHED or value.fact.sought() in said:
            found.setdefault(value.fact.sought(), value)
    for value in echoed:  # such as the year of a date, or "5%" for "five percent"
        found.setdefault(value.fact.sought(), replace(value, score=value.score / 3))
    yield from filterfalse(_is_stray_count, found.values())
    yield from propose_names(article, retold)


def _any_year(value: ProposedFact) -> ProposedFact:
    """Lets a day or a quarter go without its year, which `figures` guards where it is written."""
    fact = value.fact
    if not (isinstance(fact, DateFact) and (fact.value.day or fact.value.quarter)):
        return value
    return value.having(value=str(replace(fact.value, year=0)))


def _is_stray_count(proposal: ProposedFact) -> bool:
    """Says whether it is a lesser number such as "four", which a summary holds for any reason."""
    fact = proposal.fact
    is_small = isinstance(fact, NumberFact) and not fact.unit and abs(fact.value) < 10
    return is_small and proposal.score < SALIENT / 2


def grade_facts(
    facts: Sequence[Fact], summaries: Summaries, judge: str | None, session: Session
) -> list[Sequence[Verdict]]:
    """Gives each fact's verdicts, as a run would reach them."""

    def grade(summary: tuple[Fixture, Sample]) -> list[Verdict]:
        fixture, sample = summary
        checks = [Check(fact, "must-keep", fixture.graded_language) for fact in facts]
        return settled(sample.text, checks, fixture, session.judge(judge) if judge else None)

    is_asking = any(fact.kind == "claim" for fact in facts)
    return list(zip(*(session.workers.map if is_asking else map)(grade, summaries), strict=True))


def _doubt(verdicts: Sequence[Verdict], samples: Sequence[Sample], least: float) -> str:
    """Says why a fact is not reliable, if it is not."""
    if (count := count_of(verdicts)).rate < least:
        return f", kept in {count}"
    for sample, verdict in zip(samples, verdicts, strict=True):
        # A few more words before it would push it past the token limit.
        if sample.truncated and verdict.span and verdict.span[1] > _SAFE_SHARE * len(sample.text):
            return f", kept in {count}, but just before the token limit"
    return ""


def _typical(texts: Sequence[str]) -> str:
    """Picks the summary that has the most of what the others say, and the least else."""
    uses = Counter(word for text in texts for word in stems(text))
    return max(texts, key=lambda text: sum(2 * uses[word] - len(texts) for word in stems(text)))


def _spread(
    reliable: Graded, terms: Sequence[ProposedFact], texts: Sequence[str]
) -> list[ProposedFact]:
    """Takes the claims, and then facts by their weight and by the sentences that they guard."""
    guards = {own: set(_guarded(own.fact, reliable[own], texts)) for own in reliable}
    chosen = [own for own in reliable if own.fact.kind == "claim"]
    left = [own for own in reliable if own not in chosen]

    def worth(own: ProposedFact) -> float:
        gain = len(guards[own].difference(*map(guards.__getitem__, chosen))) / len(texts)
        weight = own.score + (0 if own.fact.kind == "regex" else _EXACT)
        spread = _SPREAD / 2 if own in terms else _SPREAD
        return (weight + spread * gain) * count_of(reliable[own]).rate ** 2

    while left and len(chosen) < MOST_FACTS:
        left.remove(best := max(left, key=worth))
        if worth(best) < _WEIGHTY and len(chosen) >= _LEAST_FACTS:
            break
        chosen.append(best)
        left = [own for own in left if not _overlap(reliable[own], reliable[best])]
        if sum(own in terms for own in chosen) == _MOST_TERMS:
            left = [own for own in left if own not in terms]
    return sorted(chosen, key=lambda own: next((v.span for v in reliable[own] if v.span), (0, 0)))


def _guarded(
    fact: Fact, verdicts: Sequence[Verdict], texts: Sequence[str]
) -> Iterator[tuple[int, Span]]:
    """Yields each summary's sentence that alone states the fact, which is then lost with it."""
    for number, (text, verdict) in enumerate(zip(texts, verdicts, strict=True)):
        if verdict.kept and verdict.evidence:
            words = fact.pattern if isinstance(fact, RegexFact) else re.escape(verdict.evidence)
            starts = [found.start() for found in re.finditer(words, text, re.IGNORECASE)]
            holding = [(a, b) for a, b in sentence_spans(text) if any(a <= at < b for at in starts)]
            if len(holding) == 1:
                yield number, holding[0]


def _overlap(first: Sequence[Verdict], second: Sequence[Verdict]) -> bool:
    """Tells whether two facts are mostly the same words of a summary, and would fail together."""
    spans = [(a.span, b.span) for a, b in zip(first, second, strict=True) if a and b]
    return 2 * sum(bool(a and b and a[0] < b[1] and b[0] < a[1]) for a, b in spans) > len(spans)


def _tied(value: ProposedFact, article: Article, retold: Sequence[Article]) -> ProposedFact:
    """Ties a value that has rivals to the words that the document and the summaries give to it."""
    fact = value.fact
    if not isinstance(fact, NumberFact | DateFact):
        return value
    texts = [text for text in retold if stating_figures(text.scan, fact)]
    votes, rivalled = Counter[str](), 0
    for text in texts:
        stating = stating_figures(text.scan, fact)
        figures = like_figures(text.scan, stating[0])
        rivalled += len(figures) > len(stating)
        for word, tied in tied_figures(text.scan, figures).items():
            votes[word] += 1 if all(figure in stating for figure in tied) else -1
    tokens = article.tokens
    nearby = sorted(
        (abs(index - figure.first), tokens.written[index])
        for figure in stating_figures(article.scan, fact)
        for index in tokens.sentence(figure.first)
        if index not in figure.places and article.is_content(tokens.written[index])
    )
    words: dict[str, str] = {}
    for _, word in nearby:
        if 2 * votes[stem(word.lower())] >= len(texts):
            words.setdefault(stem(word.lower()), word)
    beside = tuple(words.values())[:_MOST_TIES]
    breaks = (
        match_fact(text.scan.original, fact, text.tag)
        and not match_fact(text.scan.original, replace(fact, beside=beside), text.tag)
        for text in (article, *texts)
    )
    if not beside or 2 * rivalled <= len(texts) or any(breaks):
        return value
    return value.having(beside=list(beside))
