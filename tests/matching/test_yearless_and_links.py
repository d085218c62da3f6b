import pytest

from grader import check_fact
from grader.matching.scan import parse_period

ADDRESS = "https://example.org/v/7"


@pytest.mark.parametrize(
    ("summary", "value", "language", "kept"),
    [
        ("Review on March 14.", "March 14", "en", True),
        ("Review on Friday the 14th of March.", "March 14", "en", True),
        ("Review on 14 Mar 2031.", "March 14", "en", True),
        ("Review on 2027-03-14.", "14 March", "en", True),
        ("Review 12-14 March.", "March 14", "en", True),
        ("Review on 3/14.", "March 14", "en", True),
        ("Review on 3/4.", "March 4", "en", True),
        ("Review on 3/4.", "March 4", "en-GB", False),
        ("About 3/4 of them came.", "March 4", "en", False),
        ("It rose to 14.3.", "March 14", "en", False),
        ("Termin am 14.3. um zehn.", "14. März", "de", True),
        ("Termin am 14. März.", "March 14", "de", True),
        ("Due 29 February.", "February 29", "en", True),
        ("Due on May 5.", "5 May", "en", True),
        ("Review on March 15.", "March 14", "en", False),
        ("Review in March 2014.", "March 14", "en", False),
        ("Review is not on March 14.", "March 14", "en", False),
        ("It ships on 2 August 2027.", "Q3", "en", True),
        ("It ships in 2027.", "Q3", "en", False),
        ("It ships in March.", "March", "en", True),
        ("Review on March 14.", "2027-03-14", "en", False),
    ],
)
def test_a_date_with_no_year(summary, value, language, kept):
    assert check_fact(summary, {"kind": "date", "value": value}, language).kept is kept


def test_a_near_miss_of_a_date_with_no_year_is_quoted():
    assert check_fact("Due March 15.", {"value": "March 14"}).reason == "found March 15"


@pytest.mark.parametrize("written", ["March 14", "May 1", "December", "Q3", "H1"])
def test_a_date_with_no_year_is_written_as_it_is_read(written):
    assert str(parse_period(written)) == written


@pytest.mark.parametrize(
    "summary",
    [
        f"See [a](https://a.example) and the [levy]({ADDRESS}).",
        f'See the [levy]({ADDRESS} "Vote").',
        f'See the <a href="{ADDRESS}">levy</a>.',
        f"It did not pass {ADDRESS}.",
        f"It did not pass [1].\n\n[1]: <{ADDRESS}>",
        '{"text": "The [levy](https:\\/\\/example.org\\/v\\/7)."}',
    ],
)
@pytest.mark.parametrize("fact", [ADDRESS, {"pattern": r"example\.org/v/\d"}])
def test_an_address_is_found_in_a_link(summary, fact):
    verdict = check_fact(summary, fact)
    assert verdict.kept
    assert summary[slice(*verdict.span)].replace("\\", "") == ADDRESS


@pytest.mark.parametrize(
    ("summary", "fact"),
    [
        (f"The [levy]({ADDRESS}7).", ADDRESS),
        ("The levy.", ADDRESS),
        ("The [buyer](https://example.org/halden).", "Halden"),
        (f"The [levy]({ADDRESS}).", {"kind": "number", "value": 7}),
    ],
)
def test_an_address_keeps_nothing_else(summary, fact):
    assert not check_fact(summary, fact).kept
