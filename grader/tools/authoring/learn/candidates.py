"""The facts of a document that its summaries might keep."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.core.facts import Fact, RegexFact
from grader.inputs.files.fixtures import parse_fact
from grader.matching import match_fact
from grader.tools.authoring.suggest.article import Article, ProposedFact
from grader.tools.authoring.suggest.choice import SALIENT, Draft, by_weight
from grader.tools.authoring.suggest.names import propose_names
from grader.tools.authoring.suggest.values import propose_values

MOST_CLAIMS = 4  # each costs a judge's call for every summary


@dataclass(frozen=True)
class Contender:
    proposal: ProposedFact
    fact: Fact
    is_weighty: bool  # in the document, so that a reader might miss it


def contenders(
    document: str, language: str, summary: str, claims: Sequence[ProposedFact]
) -> list[Contender]:
    """Lists the facts that the document bears out, the weightiest first and claims last.

    The summary adds what the document's own ranking passes over, such as a name's short form.
    """
    found: dict[str, Contender] = {}
    own, echoed = _matched(document, language), _matched(summary, language)
    for proposal in (*own, *echoed, *claims[:MOST_CLAIMS]):
        draft = Draft(document, language)
        draft.add(proposal)
        if not draft.must_keep:
            continue
        fact = parse_fact(proposal.entry, language)
        if proposal not in own and _is_common_word(fact, document, language):
            continue
        is_weighty = fact.kind == "claim" or (proposal in own and proposal.score >= SALIENT)
        found.setdefault(fact.sought().casefold(), Contender(proposal, fact, is_weighty))
    return list(found.values())


def _matched(text: str, language: str) -> list[ProposedFact]:
    article = Article(text, language)
    ranked = by_weight([*propose_values(article), *propose_names(article)])
    return [each for each in ranked if each.score >= SALIENT / 2]


def _is_common_word(fact: Fact, document: str, language: str) -> bool:
    """Tells a summary's heading from a name: only a name has its capital in the document."""
    if not isinstance(fact, RegexFact) or document.islower():
        return False
    return match_fact(document, fact, language).evidence.islower()
