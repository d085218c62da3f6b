"""The facts of a document that its summaries might keep."""

import re
from collections.abc import Iterator
from dataclasses import replace

from grader.core.facts import Fixture, NumberFact
from grader.core.request import is_local
from grader.grade.judges.statements import statements
from grader.sample.session import Session
from grader.tools.authoring.suggest.article import SALIENT, Article, ProposedFact
from grader.tools.authoring.suggest.choice import by_score, ranked, sound
from grader.tools.authoring.suggest.claims import judged_support, propose_claims
from grader.tools.authoring.suggest.names import name_entry, propose_names

MOST_CLAIMS = 4  # each costs a judge's call for every summary


def candidates(
    document: Fixture, summary: str, judge: str | None, session: Session
) -> list[ProposedFact]:
    """Lists the facts that the document bears out, the weightiest first and claims last.

    The summary adds what the document's own ranking passes over, such as a name's short form.
    """
    retold = Article(summary, document.graded_language)
    # A value is written as the document's language has it, so a translated one is of no use.
    values = _fair(retold) if retold.tag == document.language else []
    names = by_score(
        form for name in propose_names(retold) for form in _as_named_in(document.text, name)
    )
    echoed = [*(value for value in values if value.entry["kind"] != "regex"), *names]
    proposals = _fair(Article(document.text, document.language))
    proposals += (replace(proposal, score=0) for proposal in echoed)
    if judge:
        proposals += _claims(document, summary, judge, session)[:MOST_CLAIMS]
    return [proposal for proposal in sound(proposals, document) if not _is_stray_count(proposal)]


def _fair(article: Article) -> list[ProposedFact]:
    return [proposal for proposal in ranked(article) if proposal.score >= SALIENT / 2]


def _is_stray_count(proposal: ProposedFact) -> bool:
    """Says whether it is a lesser number such as "four", which a summary holds for any reason."""
    fact = proposal.fact
    is_small = isinstance(fact, NumberFact) and not fact.unit and abs(fact.value) < 10
    return is_small and proposal.score < SALIENT


def _as_named_in(document: str, name: ProposedFact) -> Iterator[ProposedFact]:
    """Scores a summary's name by its mentions in the document, which may have only a word of it.

    Where the document also uses the last word alone, as with a surname, that is a second choice.
    """

    def mentioned(form: ProposedFact) -> ProposedFact:
        """A summary's heading is no name: only a name has its capital in the document."""
        found = re.findall(str(form.entry["pattern"]), document, re.IGNORECASE)
        return replace(form, score=sum(document.islower() or not text.islower() for text in found))

    whole = mentioned(name)
    words = [
        mentioned(replace(name, label=word, entry=name_entry(word))) for word in name.label.split()
    ]
    if not whole.score:
        yield from (word for word in words if word.score)
        return
    yield whole
    if words[-1].score > whole.score:
        yield replace(words[-1], score=whole.score - 0.5)


def _claims(document: Fixture, summary: str, name: str, session: Session) -> list[ProposedFact]:
    """Has the judge's model propose claims. The local one cannot write, and takes the summary's."""
    judge = session.judge(name)
    judge.expect_language(document.language)
    if not is_local(name):
        return propose_claims(document, name, session, judge, provider="judge")
    said = (statement.text for statement in statements(summary) if not statement.is_heading)
    return [
        ProposedFact(claim, {"kind": "claim", "text": claim}, document.language, passage)
        for claim in said
        if (passage := judged_support(document, claim, judge))
    ]
