"""Claims that a model proposes. None is believed until the document is seen to make it."""

import re
from dataclasses import replace
from itertools import islice

from pydantic import BaseModel, ValidationError

from grader.authoring.article import Article, ProposedFact
from grader.core.errors import CallError
from grader.core.facts import Fixture
from grader.core.reasoning import without_reasoning
from grader.core.request import Message, ModelSpec, Reply, chat_request, is_local
from grader.core.text import one_line
from grader.grade.judge import Judge
from grader.grade.questions import Question
from grader.grade.quotes import find_quote, find_statement
from grader.matching.reading import sentence_around
from grader.matching.scan import scan
from grader.matching.vocabulary import share_found, stems, words
from grader.sample.session import Session

_MOST_ASKED = 6
_WORDS = range(3, 31)  # of one claim
_LEAST_IN_PASSAGE = 0.6  # of a claim's words; the others may name its subject
_LEAST_IN_DOCUMENT = 0.85
_LABEL_WORDS = 3
_TEXT = {"type": "string"}
_QUESTION = Question(
    name="proposed_claims",
    task=f"""\
You list what any summary of a document must say: up to {_MOST_ASKED} decisions, conditions, \
causes or outcomes that a reader would be harmed by missing, the most important first.

- Each claim is one short sentence that says one thing, and can be understood alone.
- Stay close to the document's words, and write in its language.
- Leave out amounts and dates, which are checked in another way.
- The label is a noun phrase of one to three words.
- The quote is the passage that states the claim, copied character for character.""",
    shape='{"claims": [{"label": "<label>", "claim": "<sentence>", "quote": "<passage>"}]}',
    fields={
        "claims": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"label": _TEXT, "claim": _TEXT, "quote": _TEXT},
                "required": ["label", "claim", "quote"],
                "additionalProperties": False,
            },
        }
    },
)
# A small local model cannot hold to a schema.
_PLAIN_QUESTION = "List the main facts of the text above. Write one short sentence on each line."


class _OfferedClaim(BaseModel):
    claim: str
    label: str = ""
    quote: str = ""


class _OfferedClaims(BaseModel):
    claims: list[_OfferedClaim]


def propose_claims(
    document: Fixture, model: str, session: Session, judge: Judge | None, provider: str = "openai"
) -> list[ProposedFact]:
    """Gives the model's claims that the document bears out, in the model's order."""
    spec = ModelSpec(model, temperature=0)
    if is_local(model):
        message = Message("user", f"{document.text}\n\n{_PLAIN_QUESTION}")
        request = chat_request(replace(spec, max_tokens=200), [message])
    else:
        messages = _QUESTION.messages({"document": document.text})
        options = {"response_format": _QUESTION.response_format}
        request = chat_request(spec, messages, options, provider)
    reply = session.complete(request)
    if reply.finish == "refusal":
        raise CallError(f"{model} refused to propose claims")
    offers = _read_offers(reply)
    # A claim with a figure in it says two things, so it is the last resort.
    offers = [offer for offer in offers if not re.search(r"\d", offer.claim)] or offers
    article, proposals = Article(document.text, document.language), []
    for offer in offers[: _MOST_ASKED * 2]:
        claim = re.sub(r", which [^,]*$", ".", one_line(offer.claim))  # a second statement
        nouns = filter(article.is_noun, re.findall(r"\w+", claim))
        label = one_line(offer.label) or " ".join(islice(nouns, _LABEL_WORDS)) or claim
        if len(words(claim)) in _WORDS:
            if judge:
                passage = judged_support(document, claim, judge)
            else:
                passage = _support(document.text, claim, offer.quote, article)
            if passage:
                entry: dict[str, object] = {"kind": "claim", "text": claim}
                proposals.append(ProposedFact(label, entry, document.language, passage))
    return proposals


def judged_support(document: Fixture, claim: str, judge: Judge) -> str | None:
    """Gives the document's words for the claim, if the judge finds that it makes it."""
    verdict = judge.check_claim(document.text, claim)
    return (verdict.evidence or claim) if verdict.kept else None


def _support(document: str, claim: str, quote: str, article: Article) -> str | None:
    """Gives the document's words for the claim, if they are nearly the claim's own."""
    span = find_quote(document, quote) if quote else find_statement(document, claim)
    if not span:
        return None
    passage = sentence_around(document, span)
    said = stems(" ".join(word for word in words(claim) if word not in article.small_words))
    names = stems(" ".join(word for word in claim.split() if word[0].isupper()))
    is_close = (
        share_found(said, stems(passage)) >= _LEAST_IN_PASSAGE
        and share_found(said, stems(document)) >= _LEAST_IN_DOCUMENT
        and names <= stems(document)
    )
    agrees = scan(claim, article.tag).has_negation == scan(passage, article.tag).has_negation
    return passage if is_close and agrees else None


def _read_offers(reply: Reply) -> list[_OfferedClaim]:
    """Reads the claims from JSON, or else from plain lines, which have no label or quote."""
    text = without_reasoning(reply.text)
    if found := re.search(r'(?s)\{\s*".*\}', text):
        try:
            return _OfferedClaims.model_validate_json(found[0]).claims
        except ValidationError:
            raise CallError("the model's answer is not a list of claims") from None
    lines = text.strip().splitlines()[: None if reply.finish == "stop" else -1]
    claims = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s*|\*\*", "", line).strip() for line in lines)
    return [_OfferedClaim(claim=claim) for claim in claims if not claim.endswith(":")]
