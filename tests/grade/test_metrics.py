import pytest

from grader.core.facts import Fixture
from grader.core.settings import Metrics
from grader.grade.metrics import format_problem, free_metrics


@pytest.mark.parametrize(
    ("style", "summary", "problem"),
    [
        ("bullets", "Key points:\n- one\n* two\n• three", None),
        ("bullets", "1. one\n2) two\n  + three", None),
        ("bullets", "- one\n- two", "has 2 of the 3 bullets needed"),
        (
            "bullets",
            "**Bold** start\n-5% fall\n* * *\n1.5 million",
            "has 0 of the 3 bullets needed",
        ),
        ("executive", "**TL;DR:** the quay is sold.", None),
        ("executive", "## Executive summary\nThe quay is sold.", None),
        ("executive", "The quay is sold. Bottom line: costs fall.", None),
        ("executive", "Summary: the quay is sold.", None),
        ("executive", "The sale helps the bottom line.", "has no TL;DR or like marker"),
        ("paragraph", "The quay is sold. Costs fall.\n\nStaff stay.", None),
        ("paragraph", "The quay is sold.\n- Costs fall.", "has a list, not only prose"),
        ("paragraph", "# Sale\nIt is sold.", "has a heading, table or code block, not only prose"),
        ("paragraph", '{"summary": "Sold."}', "is JSON, not prose"),
        ("paragraph", " ", "is empty"),
        ("headline", "# Halden buys U.S. quay for $1.8bn\n", None),
        ("headline", "Halden buys quay\nCosts fall", "has more than one line"),
        ("headline", "Halden buys the quay. Costs will fall.", "has more than one sentence"),
        ("headline", "word " * 21, "has 21 words; a headline has at most 20"),
        ("json", ' {"points": ["Sold."]}\n', None),
        ("json", "```json\n{}\n```", "is in a code fence, which a JSON parser does not accept"),
        ("json", '{"price": NaN}', "is not valid JSON"),
        ("json", "42", "is not a JSON object or array"),
    ],
)
def test_styles(style, summary, problem):
    assert format_problem(summary, Metrics(style=style)) == problem


@pytest.mark.parametrize(
    ("summary", "problem"),
    [
        ("- Halden's well-known\n1. $1.8bn —", None),
        ("Halden buys the quay", "has 4 words; the limit is 3"),
        ("港を売却", "has 4 words; the limit is 3"),
    ],
)
def test_max_words(summary, problem):
    assert format_problem(summary, Metrics(max_words=3)) == problem


@pytest.mark.parametrize(
    ("fixture", "metrics", "values"),
    [
        (Fixture(id="a", text="x" * 160), Metrics(), {"words": 3, "compression": 0.1}),
        (Fixture(id="a", text=" "), Metrics(max_words=2), {"words": 3, "format": 0}),
        (
            Fixture(id="a", text="", reference_summary="Halden is buying the old harbour."),
            Metrics(style="headline"),
            {"words": 3, "overlap": 0.5, "format": 1},
        ),
    ],
)
def test_free_metrics_are_those_that_apply(fixture, metrics, values):
    assert free_metrics("Halden   buys quay\n", fixture, metrics) == values
