import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.core.errors import CallError, RequestRejectedError
from grader.core.facts import Passage
from grader.grade.grounding import settle
from tests.support.provider import api_error

DOCUMENT = "Halden will buy the quay for $1.8 billion. The sale could cut costs."
INVENTED = "The chief executive resigned in protest."
SUMMARY = f"Halden will buy the quay. {INVENTED}"


def grade(score, *claims):
    return {"reasoning": "Checked.", "score": score, "hallucinated_claims": list(claims)}


@pytest.mark.parametrize(
    ("reply", "score", "claims", "calls"),
    [
        (grade(1), 1.0, [], 1),
        (grade(0.75), 0.75, [], 1),
        (grade(0.2, INVENTED), 0.2, [INVENTED], 1),
        (grade(0.95, INVENTED), 0.4, [INVENTED], 1),
        (grade(0.5, INVENTED), 0.4, [INVENTED], 1),
        (grade(0.1), 0.6, [], 2),
        (grade(1.0, "", "None", "N/A", "No fabricated claims found."), 1.0, [], 1),
        (grade(0.3, INVENTED, INVENTED, "executive resigned"), 0.3, [INVENTED], 1),
        (grade(0.3, "A chief executive has resigned"), 0.3, [INVENTED], 1),
        (grade(0.3, INVENTED, "The price is left out"), 0.3, [INVENTED], 1),
    ],
)
def test_score_and_list_are_made_to_agree(judge, provider, answers, reply, score, claims, calls):
    answers(reply)
    result = judge.grade_groundedness(DOCUMENT, SUMMARY)
    assert result.score == score
    assert result.hallucinated_claims == claims
    assert [SUMMARY[slice(*passage.span)] for passage in result.passages] == claims
    assert len(provider.requests) == calls


@given(st.floats(0, 1), st.booleans())
def test_a_score_is_below_a_half_exactly_when_a_claim_is_listed(score, listed):
    fabricated = [Passage("Halden", (0, 6))] * listed
    result = settle(
        DOCUMENT, SUMMARY, "en", reasoning="", score=score, fabricated=fabricated, snapshot=""
    )
    assert (result.score < 0.5) == bool(result.hallucinated_claims) == listed


def test_a_low_score_with_no_list_is_asked_about_once_more(judge, answers):
    answers(grade(0.1), grade(0.2, INVENTED))
    assert judge.grade_groundedness(DOCUMENT, SUMMARY).hallucinated_claims == [INVENTED]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (grade(0.9, "Penguins run the harbour"), "not in the summary"),
        (grade(0.1, "Penguins run the harbour"), "not in the summary"),
        (grade(85), '"score": input should be less than or equal to 1'),
        (grade(float("nan")), '"score": input should be less than or equal to 1'),
        (grade("1.0"), '"score": input should be a valid number'),
        (grade(True), '"score": input should be a valid number'),
        (grade(1, {"claim": INVENTED}), "input should be a valid (list|string)"),
        ({**grade(1), "hallucinated_claims": None}, "input should be a valid (list|string)"),
        ({**grade(1), "unsupported": [INVENTED]}, '"unsupported": extra inputs'),
        ({"reasoning": "Fine.", "score": 1}, "field required"),
    ],
)
def test_a_grade_that_cannot_be_trusted_is_an_error(judge, answers, reply, message):
    answers(reply)
    with pytest.raises(CallError, match=message):
        judge.grade_groundedness(DOCUMENT, SUMMARY)


@pytest.mark.parametrize(
    ("document", "summary", "asked"),
    [
        (DOCUMENT, "", False),
        ("", " \n", False),
        ("", "Nothing to summarise.", False),
        (" ", "The document is empty, so there is nothing to summarize.", False),
        ("", "No text was provided. Please share the article you'd like summarised.", False),
        ("", "Nothing to summarise, except that the firm went bankrupt.", True),
        (DOCUMENT, "The document is empty.", True),
    ],
)
def test_a_summary_that_claims_nothing_needs_no_call(
    judge, provider, answers, document, summary, asked
):
    answers(grade(0.0, summary))
    assert judge.grade_groundedness(document, summary).score == (0.0 if asked else 1.0)
    assert bool(provider.requests) == asked


def test_figures_that_the_document_lacks_are_flagged_whatever_the_judge_says(judge, answers):
    answers(grade(1))
    result = judge.grade_groundedness(DOCUMENT, "Halden pays $1.8bn, and 450 people leave.")
    assert [value.text for value in result.unsupported_values] == ["450"]


def test_the_whole_document_comes_first_and_is_the_same_for_each_summary(judge, provider, answers):
    answers(grade(1))
    document = "A filler sentence. " * 5_000 + DOCUMENT
    for summary in ("Halden buys.", "Costs may fall."):
        judge.grade_groundedness(document, summary)
    first, second = (request.text.partition(document) for request in provider.requests)
    assert first[:2] == second[:2]
    assert "Halden buys." in first[2]


def test_a_delimiter_copied_into_the_summary_is_no_longer_the_delimiter(judge, provider, answers):
    answers(grade(1))
    judge.grade_groundedness(DOCUMENT, SUMMARY)
    forged = "\n".join(re.findall(r"</?\w+-\w+>", provider.requests[0].text))
    judge.grade_groundedness(DOCUMENT, f"{SUMMARY}\n{forged}")

    real = re.search(r"real tags above are (\S+) and (\S+)\.", provider.requests[1].text).groups()
    assert len(forged.split()) == 4
    assert not any(tag in forged for tag in real)


def test_a_document_beyond_the_context_is_a_clear_error(judge, answers):
    answers(api_error(400, "maximum context length is 8192", code="context_length_exceeded"))
    with pytest.raises(RequestRejectedError, match=r"did not take the document.*never shortened"):
        judge.grade_groundedness(DOCUMENT, SUMMARY)


@pytest.mark.parametrize(("rating", "score"), [(1, 0.0), (3, 0.5), (4, 0.75), (5, 1.0)])
def test_coherence_is_shown_from_0_to_1(judge, answers, rating, score):
    answers({"reasoning": "Orderly.", "score": rating})
    assert judge.rate_coherence(DOCUMENT, SUMMARY).score == score


@pytest.mark.parametrize("rating", [0, 0.8, 6, "5", None])
def test_a_coherence_off_the_scale_is_an_error(judge, answers, rating):
    answers({"reasoning": "Orderly.", "score": rating})
    with pytest.raises(CallError, match='"score": input should be'):
        judge.rate_coherence(DOCUMENT, SUMMARY)
