"""Chooses the facts that a document's summaries reliably keep, for `learn` and for `documents`.

The choice follows from the summaries and the judge's answers alone, so the cache repeats it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.authoring.article import SALIENT, Article, ProposedFact
from grader.authoring.claims import proven_claims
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
from grader.core.results import Check, Count, Sample
from grader.grade.parts import measured_part
from grader.grade.summary import grade_checks
from grader.matching.match import match_fact, stating_figures
from grader.matching.reading import sentence_spans
from grader.matching.ties import like_figures, tied_figures
from grader.matching.vocabulary import stem, stems
from grader.sample.session import Session

RELIABLE = 0.8  # the share of summaries that must keep a fact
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


@dataclass(frozen=True, eq=False)
class _Graded:
    proposal: ProposedFact
    verdicts: Sequence[Verdict]  # one for each summary
    is_term: bool = False

    @property
    def count(self) -> Count:
        return Count(sum(map(bool, self.verdicts)), len(self.verdicts))


def choose_facts(summaries: Summaries, judge: str | None, session: Session) -> Choice:
    """Chooses up to ten facts. Raises CallError where a summary or a verdict is missing."""
    for _, sample in summaries:
        if sample.error:
            raise CallError(sample.error)
    if not summaries:
        raise CallError("the run had stopped")
    document = summaries[0][0]
    parts = (measured_part(sample.text, fixture.answer) for fixture, sample in summaries)
    shown = list(dict.fromkeys(part.text if part else "" for part in parts))
    article = Article(document.text, document.language)
    retold = [Article(text, document.graded_language) for text in shown]
    terms = list(propose_terms(article, retold))
    proposals = [*_candidates(article, retold[:_MOST_READ]), *terms]
    graded = [
        _Graded(proposal, verdicts, proposal in terms)
        for proposal, verdicts in zip(
            proposals, grade_facts([own.fact for own in proposals], summaries), strict=True
        )
    ]
    remarks = {own: _doubt(own, summaries) for own in graded}
    reliable = [own for own in graded if not remarks[own] and _is_sound(own.proposal, document)]

    def stated(claims: Sequence[ProposedFact]) -> dict[ProposedFact, Sequence[Verdict]]:
        verdicts = grade_facts([claim.fact for claim in claims], summaries, judge, session)
        pairs = zip(claims, verdicts, strict=True)
        return {claim: own for claim, own in pairs if _Graded(claim, own).count.rate >= RELIABLE}

    if judge and (typical := _typical(shown)).strip():
        claims = proven_claims(document, typical, judge, session, stated)
        reliable += (_Graded(*claim) for claim in claims.items())
    chosen = _spread(reliable, [sample.text for _, sample in summaries])
    facts = [_tied(own.proposal, article, retold) for own in chosen]
    left = [own for own in graded if remarks[own] and not own.is_term]
    left = [own for own in left if own.proposal.score >= SALIENT / 2]
    weighty = (own.proposal for own in left if own.count.never and own.proposal.score >= SALIENT)
    return Choice(
        [fact.as_learnt() for fact in facts],
        {own.proposal: remarks[own] for own in left if not own.count.never},
        list(sound(weighty, document))[:_MOST_DROPPED],
    )


def _candidates(article: Article, retold: Sequence[Article]) -> Iterator[ProposedFact]:
    """Yields each value and name once, with its weight in the document."""
    values = by_score(propose_values(article))
    # A value is written as the document's language has it, so a translated one is of no use.
    echoed = [value for own in retold if own.tag == article.tag for value in propose_values(own)]
    said = {_any_year(value).fact.sought() for value in echoed}
    found: dict[str, ProposedFact] = {}
    for position, value in enumerate(map(_any_year, values)):
        if position < _MOST_WEIGHED or value.fact.sought() in said:
            found.setdefault(value.fact.sought(), value)
    for value in map(_any_year, echoed):  # such as the year of a date, or "5%" for "five percent"
        found.setdefault(value.fact.sought(), replace(value, score=value.score / 3))
    yield from (value for value in found.values() if not _is_stray_count(value))
    yield from propose_names(article, retold)


def _any_year(value: ProposedFact) -> ProposedFact:
    """Lets a day or a quarter go without its year, which `figures` guards where it is written."""
    fact = value.fact
    if not (isinstance(fact, DateFact) and (fact.value.day or fact.value.quarter)):
        return value
    return replace(value, entry={**value.entry, "value": str(replace(fact.value, year=0))})


def _is_stray_count(proposal: ProposedFact) -> bool:
    """Says whether it is a lesser number such as "four", which a summary holds for any reason."""
    fact = proposal.fact
    is_small = isinstance(fact, NumberFact) and not fact.unit and abs(fact.value) < 10
    return is_small and proposal.score < SALIENT / 2


def _is_sound(proposal: ProposedFact, document: Fixture) -> bool:
    return any(sound([proposal], document))


def grade_facts(
    facts: Sequence[Fact],
    summaries: Summaries,
    judge: str | None = None,
    session: Session | None = None,
) -> list[Sequence[Verdict]]:
    """Gives each fact's verdicts, as a run would reach them."""

    def grade(summary: tuple[Fixture, Sample]) -> list[Verdict]:
        fixture, sample = summary
        checks = [Check(fact, "must-keep", fixture.graded_language) for fact in facts]
        asked = session.judge(judge) if session and judge else None
        verdicts = grade_checks(sample.text, checks, fixture, asked)
        if reason := next((verdict.reason for verdict in verdicts if verdict.kept is None), None):
            raise CallError(reason)
        return verdicts

    return list(zip(*(session.workers.map if session else map)(grade, summaries), strict=True))


def _doubt(graded: _Graded, summaries: Summaries) -> str:
    """Says why a fact is not reliable, if it is not."""
    count = graded.count
    if count.rate < (1 if graded.is_term else RELIABLE):
        return f", kept in {count}"
    for (_, sample), verdict in zip(summaries, graded.verdicts, strict=True):
        # A few more words before it would push it past the token limit.
        if sample.truncated and verdict.span and verdict.span[1] > _SAFE_SHARE * len(sample.text):
            return f", kept in {count}, but just before the token limit"
    return ""


def _typical(texts: Sequence[str]) -> str:
    """Picks the summary that has the most of what the others say, and the least else."""
    uses = Counter(word for text in texts for word in stems(text))
    return max(texts, key=lambda text: sum(2 * uses[word] - len(texts) for word in stems(text)))


def _spread(reliable: Sequence[_Graded], texts: Sequence[str]) -> list[_Graded]:
    """Takes the claims, and then facts by their weight and by the sentences that they guard.

    A fact guards a sentence that alone states it, as it is then lost with that sentence.
    """
    sentences = list(map(sentence_spans, texts))
    guards = {own: set(_guarded(own, texts, sentences)) for own in reliable}
    chosen = [own for own in reliable if own.proposal.fact.kind == "claim"]
    left = [own for own in reliable if own not in chosen]
    guarded = set[tuple[int, Span]]().union(*map(guards.__getitem__, chosen))

    def worth(own: _Graded) -> float:
        gain = len(guards[own] - guarded) / len(texts)
        weight = own.proposal.score + (0 if own.proposal.fact.kind == "regex" else _EXACT)
        return (weight + _SPREAD * gain / (1 + own.is_term)) * own.count.rate**2

    while left and len(chosen) < MOST_FACTS:
        if worth(best := max(left, key=worth)) < _WEIGHTY and len(chosen) >= _LEAST_FACTS:
            break
        chosen.append(best)
        guarded |= guards[best]
        has_room = sum(own.is_term for own in chosen) < _MOST_TERMS
        left = [own for own in left if not _overlap(own, best) and (has_room or not own.is_term)]
    return sorted(chosen, key=lambda own: next((v.span for v in own.verdicts if v.span), (0, 0)))


def _guarded(
    graded: _Graded, texts: Sequence[str], sentences: Sequence[Sequence[Span]]
) -> Iterator[tuple[int, Span]]:
    fact = graded.proposal.fact
    for number, (text, verdict) in enumerate(zip(texts, graded.verdicts, strict=True)):
        if verdict.kept and verdict.evidence:
            words = fact.pattern if isinstance(fact, RegexFact) else re.escape(verdict.evidence)
            starts = [found.start() for found in re.finditer(words, text, re.IGNORECASE)]
            holding = [(a, b) for a, b in sentences[number] if any(a <= at < b for at in starts)]
            if len(holding) == 1:
                yield number, holding[0]


def _overlap(first: _Graded, second: _Graded) -> bool:
    """Tells whether two facts are mostly the same words of a summary, and would fail together."""
    spans = [
        (a.span, b.span) for a, b in zip(first.verdicts, second.verdicts, strict=True) if a and b
    ]
    shared = sum(bool(a and b and a[0] < b[1] and b[0] < a[1]) for a, b in spans)
    return first is second or 2 * shared > len(spans)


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
    return replace(value, entry={**value.entry, "beside": list(beside)})
