"""Ranks a document's facts and chooses among them, for both `suggest` and `learn`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from grader.core.errors import InputError
from grader.core.facts import Fixture
from grader.tools.authoring.lint import lint_fixtures
from grader.tools.authoring.suggest.article import Article, ProposedFact
from grader.tools.authoring.suggest.names import propose_names
from grader.tools.authoring.suggest.values import propose_values

_MOST_FACTS = 8
_MOST_NAMES = 2  # further ones are mostly asides, which an idle edit may drop
_SAME_SENTENCE = 0.9  # each fact already taken from a sentence makes its next count for less
_MOST_WEIGHED = 60


def ranked(article: Article) -> list[ProposedFact]:
    """Lists the amounts, dates and names of a text, the weightiest first."""
    uses = Counter[int | None]()
    spread = []
    for proposal in by_score([*propose_values(article), *propose_names(article)])[:_MOST_WEIGHED]:
        score = proposal.score * _SAME_SENTENCE ** uses[proposal.sentence]
        spread.append(replace(proposal, score=score))
        if proposal.sentence is not None:
            uses[proposal.sentence] += 1
    return by_score(spread)


def by_score(proposals: Iterable[ProposedFact]) -> list[ProposedFact]:
    return sorted(proposals, key=lambda proposal: -proposal.score)


def sound(
    proposals: Iterable[ProposedFact], document: Fixture, forbidden: bool = False
) -> Iterator[ProposedFact]:
    """Yields each fact once, if the loader accepts it and the linter finds no fault with it."""
    seen, plain = set(), Fixture(id=document.id, text=document.text, language=document.language)
    for proposal in proposals:
        with suppress(InputError):
            sought, facts = proposal.fact.sought().casefold(), (proposal.fact,)
            trial = (
                replace(plain, must_not_contain=facts)
                if forbidden
                else replace(plain, must_keep=facts)
            )
            if sought not in seen and not lint_fixtures([trial]):
                seen.add(sought)
                yield proposal


def choose(proposals: Sequence[ProposedFact]) -> list[ProposedFact]:
    """Takes the claims, and before them as many of the first other facts as there is room for."""
    claims = [proposal for proposal in proposals if proposal.fact.kind == "claim"]
    names = [proposal for proposal in proposals if proposal.fact.kind == "regex"]
    matched = [proposal for proposal in proposals if proposal not in claims + names[_MOST_NAMES:]]
    return matched[: _MOST_FACTS - len(claims)] + claims
