"""What `suggest` makes of a document alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from grader.core.errors import InputError
from grader.tools.authoring.suggest.article import SALIENT, Article, ProposedFact
from grader.tools.authoring.suggest.choice import choose, ranked, sound
from grader.tools.authoring.suggest.names import propose_terms
from grader.tools.authoring.suggest.writing import Draft

SUGGESTED = """\
# A draft by `mustkeep suggest`. Each fact is in the document, but only you know which ones matter:
# keep those that a reader would be harmed by missing, and add any that are not here.
"""
LEAST_FACTS = 3
_MOST_CLAIMS = 3
_FORBIDDEN = "Not in the document. Put here what your model is likeliest to invent."


def suggest(draft: Draft, claims: Sequence[ProposedFact] = ()) -> Draft:
    """Chooses the salient facts. Lesser ones are taken only to reach the least number."""
    document = draft.document
    article = Article(document.text, document.language)
    proposals = ranked(article)
    salient = [proposal for proposal in proposals if proposal.score >= SALIENT]
    chosen = choose([*sound(salient, document), *islice(sound(claims, document), _MOST_CLAIMS)])
    if len(chosen) < LEAST_FACTS:
        fair = [proposal for proposal in proposals if proposal.score >= SALIENT / 2]
        more = sound([*chosen, *fair, *propose_terms(article), *proposals], document)
        chosen = list(islice(more, LEAST_FACTS))
    if not chosen:
        raise InputError.at(document.id, "has no amount, date, name or term to propose")
    inventions = (
        ProposedFact(label, {"kind": "regex", "pattern": pattern}, document.language, _FORBIDDEN)
        for label, pattern in article.cues.inventions(article.text)
    )
    forbidden = list(islice(sound(inventions, document, forbidden=True), 1))
    return replace(draft, must_keep=chosen, must_not_contain=forbidden)
