"""Claims that a model proposes. None is believed until the document is seen to make it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, islice

from pydantic import BaseModel, ValidationError

from grader.authoring.article import Article, ProposedFact
from grader.authoring.proposals import sound
from grader.authoring.wording import second_statement
from grader.core.errors import CallError, TooLongError
from grader.core.facts import MOST_CLAIMS, Fixture, Verdict
from grader.core.reasoning import without_reasoning
from grader.core.request import Message, ModelSpec, Reply, chat_request, is_local
from grader.core.results import Check, Count
from grader.core.text import one_line
from grader.grade.api_judge import UnreadableAnswerError
from grader.grade.judge import Judge, batches
from grader.grade.questions import Question, list_of
from grader.grade.quotes import find_quote, find_statement
from grader.grade.summary import grade_checks
from grader.local.statements import statements
from grader.matching.reading import sentence_around
from grader.matching.scan import scan
from grader.matching.vocabulary import share_found, stems, words
from grader.sample.session import Session

Graded = dict[ProposedFact, Sequence[Verdict]]  # with a verdict for each summary
RELIABLE = 0.8  # the share of summaries that must keep a fact
_WORDS = range(3, 31)  # of one claim
_LEAST_IN_PASSAGE = 0.6  # of a claim's words; the others may name its subject
_LEAST_IN_DOCUMENT = 0.85
_LEAST_UNCHANGED = 0.5  # of a falsified quote's words
_LABEL_WORDS = 3
_TEXT = {"type": "string"}
_QUESTION = Question(
    name="proposed_claims",
    task=f"""\
You list what any summary of a document must say: {MOST_CLAIMS} things that a reader would be \
harmed to miss or to be told wrongly, or fewer if the text has no more. If a summary is given too, \
list only what both texts state.

- Go through the whole text. Take each task with its owner, each figure with its subject or its \
direction, and whatever is conditional, uncertain or denied.
- Each claim is one short sentence that says one thing, and can be understood alone. Keep its \
owner, figure, direction, "if", "might" or "not".
- Stay close to the text's words, and write in its language.
- The label is a noun phrase of one to three words, such as "renewal value".
- The quote is the passage that states the claim, copied character for character from the summary, \
or from the document if there is none.
- "falsified" is that quote made wrong by a small change: another owner or figure, the other \
direction, or no "if", "might" or "not". It must not mean the same. "Kim may sign" becomes "Kim \
has signed", and "costs fell 5%" becomes "costs rose 5%".""",
    shape="""\
{"claims": [{"label": "<label>", "claim": "<sentence>", "quote": "<passage>", \
"falsified": "<wrong passage>"}, <the next claim>, ...]}""",
    fields={"claims": list_of(dict.fromkeys(("label", "claim", "quote", "falsified"), _TEXT))},
)
# A small local model cannot hold to a schema.
_PLAIN_QUESTION = "List the main facts of the text above. Write one short sentence on each line."


class _OfferedClaim(BaseModel):
    claim: str
    label: str = ""
    quote: str = ""
    falsified: str = ""


class _OfferedClaims(BaseModel):
    claims: list[_OfferedClaim]


def count_of(verdicts: Sequence[Verdict]) -> Count:
    return Count(sum(map(bool, verdicts)), len(verdicts))


def settled(
    summary: str, checks: Sequence[Check], fixture: Fixture, judge: Judge | None
) -> list[Verdict]:
    """Grades a summary. Raises CallError where a verdict is missing."""
    verdicts = grade_checks(summary, checks, fixture, judge)
    for verdict in verdicts:
        if verdict.kept is None:
            raise CallError(verdict.reason)
    return verdicts


def propose_claims(
    document: Fixture, model: str, session: Session, judge: Judge | None
) -> list[ProposedFact]:
    """Gives the model's claims that the document bears out, in the model's order."""
    offers = _offers({"document": document.text}, model, session, "openai")
    return list(_borne_out(offers, document, Article(document.text, document.language), judge))


def proven_claims(
    document: Fixture,
    summary: str,
    name: str,
    session: Session,
    grade: Callable[[Sequence[ProposedFact]], Graded],
) -> Graded:
    """Gives a summary's claims that the judge can be trusted with, each with its verdicts.

    It must find one in the document and, by `grade`, in the summaries, and must miss it in a
    summary that is altered to lack it. So a weak judge yields few claims.
    """
    judge, article = session.judge(name), Article(summary, document.graded_language)
    judge.expect_language(document.language)
    try:
        if is_local(name):  # it cannot write, so the summary's own statements serve
            said = (own.text for own in statements(summary) if not own.is_heading)
            single = (part for text in said for part in _clauses(text, article.tag))
            offers = [_OfferedClaim(claim=claim) for claim in single][: 2 * MOST_CLAIMS]
        else:
            texts = {"document": document.text, "summary": summary}
            offers = _offers(texts, name, session, "judge")[:MOST_CLAIMS]
        offered = _borne_out(offers, document, article, judge, learnt=True)
    except (UnreadableAnswerError, TooLongError) as error:
        session.meter.warn(f"No claim of some documents is guarded, as {error}.")
        return {}
    graded = grade(list(sound(offered, document)))
    stated = [claim for claim in graded if count_of(graded[claim]).rate >= RELIABLE]

    def is_missed(claim: ProposedFact) -> bool:
        # Beside the others, as a run will ask.
        checks = [Check(own.fact, "must-keep" if own is claim else "key") for own in stated]
        altered, whole = _without(summary, offered[claim], article), replace(document, answer=())
        return not settled(altered, checks, whole, judge)[stated.index(claim)]

    proven = compress(stated, session.workers.map(is_missed, stated))
    return {claim: graded[claim] for claim in islice(proven, MOST_CLAIMS)}


def _clauses(sentence: str, language: str) -> Iterator[str]:
    """Cuts "Ana will sign, and Tom will pay" into its statements."""
    while rest := second_statement(sentence, language):
        yield sentence.removesuffix(rest).rstrip(" ,;") + "."
        sentence = re.sub(r"^(?:and|but|while|whereas) ", "", rest)
    yield sentence


def _borne_out(
    offers: Sequence[_OfferedClaim],
    document: Fixture,
    article: Article,
    judge: Judge | None,
    **more: object,
) -> dict[ProposedFact, _OfferedClaim]:
    """Proposes the claims that the document makes: by the judge's word, or else by their own."""
    if judge:
        passages = _passages(document.text, [offer.claim for offer in offers], judge)
    else:
        passages = (_support(document.text, offer, article) for offer in offers)
    found = {}
    for offer, passage in zip(offers, passages, strict=True):
        nouns = filter(article.is_noun, re.findall(r"\w+", offer.claim))
        label = one_line(offer.label) or " ".join(islice(nouns, _LABEL_WORDS)) or offer.claim
        if passage:
            entry = {"kind": "claim", "text": offer.claim, **more}
            found[ProposedFact(label, entry, article.tag, passage)] = offer
    return found


def _passages(document: str, claims: Sequence[str], judge: Judge) -> Iterator[str]:
    """Yields the document's words for each claim, or none where it does not make the claim."""
    for batch in batches(claims, judge):
        together = judge.check_claims(document, batch) if batch[1:] else [None]
        for claim, verdict in zip(batch, together, strict=True):
            verdict = verdict or judge.check_claim(document, claim)
            yield (verdict.evidence or claim) if verdict.kept else ""


def _without(summary: str, offer: _OfferedClaim, article: Article) -> str:
    """Alters a summary to lack a claim: in the model's way, by a rule, or by cutting its sentence.

    A small change is the harder test, and the one that a harmful edit will set the judge.
    """
    span = find_quote(summary, offer.quote)
    is_small = share_found(stems(offer.falsified), stems(offer.quote)) >= _LEAST_UNCHANGED
    if span and is_small and words(offer.falsified) != words(offer.quote):
        return summary[: span[0]] + offer.falsified + summary[span[1] :]
    if not (span := span or find_statement(summary, offer.claim)):
        return summary
    sentence = sentence_around(summary, span)
    for pattern, wrong in article.cues.entries["falsehoods"]:
        if re.search(pattern, offer.claim) and re.search(pattern, sentence):
            return summary.replace(sentence, re.sub(pattern, wrong, sentence))
    return summary.replace(sentence, "")


def _offers(
    texts: Mapping[str, str], model: str, session: Session, provider: str
) -> list[_OfferedClaim]:
    spec = ModelSpec(model, temperature=0)
    if is_local(model):
        message = Message("user", f"{texts['document']}\n\n{_PLAIN_QUESTION}")
        request = chat_request(replace(spec, max_tokens=200), [message])
    else:
        options = {"response_format": _QUESTION.response_format}
        request = chat_request(spec, _QUESTION.messages(texts), options, provider)
    reply = session.complete(request)
    if reply.finish == "refusal":
        raise UnreadableAnswerError(f"{model} refused to propose claims")
    offers = {}
    for offer in _read_offers(reply)[: 2 * MOST_CLAIMS]:
        claim = re.sub(r", which [^,]*$", ".", one_line(offer.claim))  # a second statement
        if len(words(claim)) in _WORDS:
            offers[claim] = offer.model_copy(update={"claim": claim})
    return list(offers.values())


def _support(document: str, offer: _OfferedClaim, article: Article) -> str:
    """Gives the document's words for the claim, if they are nearly the claim's own."""
    claim = offer.claim
    span = find_quote(document, offer.quote) if offer.quote else find_statement(document, claim)
    if not span:
        return ""
    passage = sentence_around(document, span)
    said = stems(" ".join(word for word in words(claim) if word not in article.small_words))
    names = stems(" ".join(word for word in claim.split() if word[0].isupper()))
    is_close = (
        share_found(said, stems(passage)) >= _LEAST_IN_PASSAGE
        and share_found(said, stems(document)) >= _LEAST_IN_DOCUMENT
        and names <= stems(document)
    )
    agrees = scan(claim, article.tag).has_negation == scan(passage, article.tag).has_negation
    return passage if is_close and agrees else ""


def _read_offers(reply: Reply) -> list[_OfferedClaim]:
    """Reads the claims from JSON, or else from plain lines, which have no label or quote."""
    text = without_reasoning(reply.text)
    if found := re.search(r'(?s)\{\s*".*\}', text):
        try:
            return _OfferedClaims.model_validate_json(found[0]).claims
        except ValidationError:
            raise UnreadableAnswerError("the model's answer is not a list of claims") from None
    lines = text.strip().splitlines()[: None if reply.finish == "stop" else -1]
    claims = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s*|\*\*", "", line).strip() for line in lines)
    return [_OfferedClaim(claim=claim) for claim in claims if not claim.endswith(":")]
