"""Claims that a model proposes. None is believed until the document is seen to make it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.core.errors import CallError, InputError
from grader.core.escaping import one_line
from grader.core.request import Message, ModelSpec, Request, chat_request, is_local
from grader.grade.judges import Judge
from grader.grade.judges.prompts import Question
from grader.grade.judges.quotes import find_quote, find_statement
from grader.inputs.files.structured import parse_json
from grader.matching.reading import sentence_around
from grader.matching.scan import scan
from grader.matching.vocabulary import share_found, stems, words
from grader.sample.session import Session
from grader.tools.authoring.suggest.article import Article, ProposedFact

_Offer = tuple[str, str, str]  # a label, a claim and a quote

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


@dataclass(frozen=True)
class Proposer:
    model: str
    session: Session
    judge: Judge | None = None
    provider: str = "openai"

    def propose(self, document: str, article: Article) -> list[ProposedFact]:
        """Returns the model's claims that the document bears out, in the model's order."""
        completion = self.session.complete(self._request(document))
        if completion.finish == "refusal":
            raise CallError(f"{self.model} refused to propose claims")
        offers = _read_offers(completion.text, complete=completion.finish == "stop")
        # A claim with a figure in it says two things, so it is the last resort.
        for with_figure in (False, True):
            fitting = [each for each in offers if bool(re.search(r"\d", each[1])) == with_figure]
            if proposals := list(self._supported(fitting[: _MOST_ASKED * 2], document, article)):
                return proposals
        return []

    def _supported(
        self, offers: list[_Offer], document: str, article: Article
    ) -> Iterator[ProposedFact]:
        for label, offered, quote in offers:
            claim = re.sub(r", which [^,]*$", ".", offered)  # a second statement
            if len(words(claim)) not in _WORDS:
                continue
            if passage := self._support(document, claim, quote, article):
                labels = filter(None, [label, _label(claim, article), claim])
                yield ProposedFact(tuple(labels), {"kind": "claim", "text": claim}, passage)

    def _request(self, document: str) -> Request:
        if is_local(self.model):
            message = Message("user", f"{document}\n\n{_PLAIN_QUESTION}")
            return chat_request(ModelSpec(self.model, temperature=0, max_tokens=200), (message,))
        messages = _QUESTION.messages({"document": document})
        return chat_request(
            ModelSpec(self.model, temperature=0),
            messages,
            {"response_format": _QUESTION.response_format},
            self.provider,
        )

    def _support(self, document: str, claim: str, quote: str, article: Article) -> str | None:
        """Returns the document's words for the claim, if it makes it."""
        if self.judge:
            verdict = self.judge.check_claim(document, claim)
            return (verdict.evidence or claim) if verdict.kept else None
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


def _read_offers(reply: str, *, complete: bool) -> list[_Offer]:
    """Reads the claims from JSON, or else from plain lines, which have no label or quote."""
    reply = reply.rpartition("</think>")[2]
    if not (found := re.search(r'(?s)(?:\[\s*)?\{\s*".*[}\]]', reply)):
        lines = reply.strip().splitlines()[: None if complete else -1]
        claims = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s*|\*\*", "", line).strip() for line in lines)
        return [("", one_line(claim), "") for claim in claims if claim and claim[-1] != ":"]
    try:
        data = parse_json(found[0], "answer")
    except InputError:
        data = None
    items = data.get("claims") if isinstance(data, Mapping) else data
    if not isinstance(items, list):
        raise CallError("the model's answer is not the list of claims that it was asked for")
    entries = (item if isinstance(item, Mapping) else {"claim": item} for item in items)
    return [
        (
            _text(entry, "label"),
            _text(entry, "claim") or _text(entry, "text"),
            _text(entry, "quote"),
        )
        for entry in entries
    ]


def _text(entry: Mapping[str, object], key: str) -> str:
    value = entry.get(key)
    return one_line(value) if isinstance(value, str) else ""


def _label(claim: str, article: Article) -> str:
    said = (word.strip(".,;:") for word in claim.split())
    return " ".join([word for word in said if article.is_noun(word)][:_LABEL_WORDS])
