"""The facts of a document that its summaries might keep."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from grader.core.facts import Fact, NumberFact
from grader.inputs.files.fixtures import parse_fact
from grader.tools.authoring.learn.documents import Specimen
from grader.tools.authoring.suggest.article import Article, ProposedFact
from grader.tools.authoring.suggest.choice import SALIENT, Draft, by_weight
from grader.tools.authoring.suggest.names import name_pattern, propose_names
from grader.tools.authoring.suggest.values import propose_values

MOST_CLAIMS = 4  # each costs a judge's call for every summary


@dataclass(frozen=True)
class Contender:
    proposal: ProposedFact
    fact: Fact
    is_weighty: bool  # in the document, so that a reader might miss it


def contenders(document: Specimen, summary: str, claims: Sequence[ProposedFact]) -> list[Contender]:
    """Lists the facts that the document bears out, the weightiest first and claims last.

    The summary adds what the document's own ranking passes over, such as a name's short form.
    """
    text, language = document.text, document.language
    article, retold = Article(text, language), Article(summary, document.graded_language)
    own = _fair([*propose_values(article), *propose_names(article)])
    names = (name for each in propose_names(retold) for name in _as_named_in(text, each))
    # A value is written as the document's language has it, so a translated one is of no use.
    values = _fair(list(propose_values(retold))) if retold.tag == language else []
    echoed = [*values, *sorted(names, key=lambda each: -each.score)]
    found: dict[str, Contender] = {}
    for proposal in (*own, *echoed, *claims[:MOST_CLAIMS]):
        draft = Draft(text, language)
        draft.add(proposal)
        if draft.must_keep:
            fact = parse_fact(proposal.entry, language)
            is_weighty = fact.kind == "claim" or (proposal in own and proposal.score >= SALIENT)
            if is_weighty or not _is_small_count(fact):
                found.setdefault(fact.sought().casefold(), Contender(proposal, fact, is_weighty))
    return list(found.values())


def _is_small_count(fact: Fact) -> bool:
    """Says whether it is a number such as "four", which a summary may hold for any reason."""
    return isinstance(fact, NumberFact) and not fact.unit and abs(fact.value) < 10


def _fair(proposals: Sequence[ProposedFact]) -> list[ProposedFact]:
    return [each for each in by_weight(proposals) if each.score >= SALIENT / 2]


def _as_named_in(document: str, name: ProposedFact) -> Iterator[ProposedFact]:
    """Scores a summary's name by its mentions in the document, which may have only a word of it.

    Where the document also uses the last word alone, as with a surname, that is a second choice.
    """
    words = name.labels[0].split()

    def by_word(word: str, score: float) -> ProposedFact:
        entry = {**name.entry, "pattern": name_pattern((word,))}
        return replace(name, labels=(word,), entry=entry, score=score)

    counts = {word: _mentions(document, name_pattern((word,))) for word in words}
    if whole := _mentions(document, str(name.entry["pattern"])):
        yield replace(name, score=whole)
        if counts[words[-1]] > whole and _mentions(document, name_pattern(tuple(words))):
            yield by_word(words[-1], whole - 0.5)
    else:
        yield from (by_word(word, count) for word, count in counts.items() if count)


def _mentions(document: str, pattern: str) -> int:
    """Counts a name. A summary's heading is none: only a name has its capital in the document."""
    found = re.findall(pattern, document, re.IGNORECASE)
    return len(found) if document.islower() else sum(not each.islower() for each in found)
