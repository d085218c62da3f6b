"""A reason quotes what a lost value became, and never another value of the document."""

import pytest

from grader.core.facts import AnswerPart
from grader.grade.facts import grade_fact
from grader.matching.match import SourceDocument, match_fact
from tests.matching.test_as_written import fact_of

DOCUMENT = SourceDocument(
    "On 4 March 2027 Halden agreed to pay $4.2bn and to take on $3.9bn of debt. "
    "The vote is on 20 May 2027, and the deal closes in Q3 2027.",
    "en",
)


@pytest.mark.parametrize(
    ("summary", "fact", "reason"),
    [
        ("It closes in Q3 2027.", "@2027-03-04", "not found"),
        ("The vote is on 20 May 2027.", "@2027-03-04", "not found"),
        ("The vote is on May 20.", "@March 4", "not found"),
        ("It closes in 2027.", "@2027-03-04", "not found"),
        ("Agreed on 5 April 2027, voted on 20 May 2027.", "@2027-03-04", "found 5 April 2027"),
        ("Agreed in March 2027.", "@2027-03-04", "found March 2027, which is less exact"),
        ("Agreed on 4 March.", "@2027-03-04", "found 4 March, with no year"),
        ("It takes on $3.9bn of debt.", "4.2e9 USD", "not found"),
        ("It takes on $3.9bn of debt and pays $5bn.", "4.2e9 USD", "found $5bn"),
        ("It pays about $4bn.", "4.2e9 USD", "found $4bn"),
        ("It pays €4.2bn.", "4.2e9 USD", "found €4.2bn"),
    ],
)
def test_a_reason_quotes_only_a_slip(summary, fact, reason):
    verdict = match_fact(summary, fact_of(fact), "en", DOCUMENT)
    assert verdict.kept is False
    assert verdict.reason == reason
    assert (verdict.span is None) == (reason == "not found")


def test_a_quarter_is_no_slip_for_a_day_outside_it_even_with_no_document():
    assert match_fact("It closes in Q3 2027.", fact_of("@2027-03-04")).reason == "not found"


def test_a_fact_that_readers_do_not_see_is_said_to_be_elsewhere():
    reply, answer = "<notes>Halden</notes><summary>A sale.</summary>", [AnswerPart(tag="summary")]
    reasons = [
        grade_fact(reply, fact_of(fact), "en", answer=answer).reason for fact in ('"Halden"', "5")
    ]
    assert reasons == ["not found; only a part that readers do not see has it", "not found"]
