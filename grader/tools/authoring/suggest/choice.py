"""Chooses among the proposals, and keeps only those that the loader and the linter accept."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from grader.core.errors import InputError
from grader.core.facts import Fact, Fixture
from grader.inputs.files.fixtures import parse_fact
from grader.matching import language_warning
from grader.tools.authoring.lint import lint_fixtures
from grader.tools.authoring.suggest.article import Article, ProposedFact
from grader.tools.authoring.suggest.claims import Proposer
from grader.tools.authoring.suggest.names import propose_names, propose_terms
from grader.tools.authoring.suggest.values import propose_values

LEAST_FACTS, MOST_FACTS = 3, 8
_MOST_MATCHED = 6
_MOST_CLAIMS = 3
_MOST_OF_A_KIND = {"regex": 2, "number": 4, "date": 2}
SALIENT = 1.25  # a fact that scores less is taken only to reach the least number
_SAME_SENTENCE = 0.9  # each fact already taken from a sentence makes its next count for less
_MOST_WEIGHED = 60


@dataclass
class Draft:
    """Collects the facts chosen for one document, each under a label that no other has."""

    document: str
    language: str
    must_keep: list[ProposedFact] = field(default_factory=list)
    must_not_contain: list[ProposedFact] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(each.entry["kind"] == kind for each in self.must_keep)

    def add(self, proposal: ProposedFact, *, forbidden: bool = False) -> None:
        """Adds a proposal, unless it is there already or the document does not bear it out."""
        chosen = [*self.must_keep, *self.must_not_contain]
        try:
            fact = parse_fact(proposal.entry, self.language)
        except InputError:
            return
        if any(_same(each, proposal) for each in chosen) or not self._is_sound(fact, forbidden):
            return
        taken = {each.labels[0].casefold() for each in chosen}
        labels = (*proposal.labels, f"{proposal.labels[0]} ({fact.sought()})")
        label = next(each for each in labels if each.casefold() not in taken)
        facts = self.must_not_contain if forbidden else self.must_keep
        facts.append(replace(proposal, labels=(label,)))

    def _is_sound(self, fact: Fact, forbidden: bool) -> bool:
        fixture = Fixture(
            id="draft",
            text=self.document,
            language=self.language,
            must_keep=() if forbidden else (fact,),
            must_not_contain=(fact,) if forbidden else (),
        )
        return not lint_fixtures([fixture])


def draft_fixture(document: str, language: str, proposer: Proposer | None = None) -> Draft:
    """Chooses matched facts first, then claims. A very thin document may give fewer than three."""
    article, draft = Article(document, language), Draft(document, language)
    claims = Draft(document, language)
    for claim in proposer.propose(document, article) if proposer else ():
        claims.add(claim)
        if len(claims.must_keep) == _MOST_CLAIMS:
            break
    room = min(_MOST_MATCHED, MOST_FACTS - len(claims.must_keep))
    ranked = by_weight([*propose_values(article), *propose_names(article)])
    for proposal in ranked:
        kind = str(proposal.entry["kind"])
        is_salient = proposal.score >= SALIENT
        if is_salient and len(draft.must_keep) < room and draft.count(kind) < _MOST_OF_A_KIND[kind]:
            draft.add(proposal)
    fair = [each for each in ranked if each.score >= SALIENT / 2]
    for proposal in (*fair, *propose_terms(article), *ranked):
        if len(draft.must_keep) + len(claims.must_keep) < LEAST_FACTS:
            draft.add(proposal)
    for claim in claims.must_keep:
        draft.add(claim)
    for label, pattern in article.cues.inventions(article.text):
        if not draft.must_not_contain:
            draft.add(
                ProposedFact((label,), {"kind": "regex", "pattern": pattern}, ""), forbidden=True
            )
    draft.remarks += _remarks(draft, proposer)
    return draft


def _remarks(draft: Draft, proposer: Proposer | None) -> Iterator[str]:
    if warning := language_warning(draft.language):
        yield warning
    if proposer and not draft.count("claim"):
        yield f"{proposer.model} proposed no single claim that the document bears out"
    if len(draft.must_keep) < LEAST_FACTS:
        yield f"fewer than {LEAST_FACTS} facts were found; add your own"


def by_weight(proposals: Iterable[ProposedFact]) -> list[ProposedFact]:
    uses = Counter[int | None]()
    spread = []
    for proposal in sorted(proposals, key=lambda each: -each.score)[:_MOST_WEIGHED]:
        spread.append(
            replace(proposal, score=proposal.score * _SAME_SENTENCE ** uses[proposal.sentence])
        )
        uses[proposal.sentence] += proposal.sentence is not None
    return sorted(spread, key=lambda each: -each.score)


def _same(one: ProposedFact, other: ProposedFact) -> bool:
    """Says whether a proposal repeats a fact, or is a word of a name already taken."""
    if str(one.entry).casefold() == str(other.entry).casefold():
        return True
    both_patterns = one.entry["kind"] == other.entry["kind"] == "regex"
    return both_patterns and other.labels[0].casefold() in one.labels[0].casefold().split()
