import re
import subprocess
import sys

from grader.core.results import Estimate
from grader.report.terminal import render_terminal
from tests.support.reports import document, lost, report, row, suite, typical


def test_a_log_gets_a_plain_line_for_every_row():
    assert render_terminal(typical(), colour=False).split("\n\n")[2].splitlines() == [
        "lost     harbour-sale / price: base 10/10, head 0/10 (blocking)",
        "unstable q3-earnings / guidance: base 30/30, head 17/30 (blocking)",
        "flaky    q3-earnings / revenue: base 28/30, head 27/30",
        "kept     harbour-sale / buyer: base 10/10, head 10/10",
        "kept     harbour-sale / invented bidder: base 10/10, head 10/10 "
        "(forbidden content absent)",
    ]


def test_the_cause_leads_and_the_command_ends():
    text = render_terminal(typical(), colour=False)
    expected = [
        "FAIL: prompts/summarise.md loses 2 of 5 facts",
        "Cause: line 7, 'Avoid figures unless essential'",
        "\n-Avoid figures unless essential.\n",
        "This run cost $0.29.",
        "Base said: Halden buys the harbour for $1.8 billion.",
        "Why:       found $4.2 million",
        "compression 0.11 → 0.09 (target 0.05 to 0.15: met)",
        "140 calls, 20 cached",
        "--accept",
    ]
    assert sorted(expected, key=text.index) == expected
    assert text.endswith("\nmustkeep compare --base a1b2c3d --head e4f5a6b\n")


def test_a_fact_that_many_documents_lose_is_one_line_on_a_terminal_and_one_each_in_a_log():
    value = report(suite(*(document(lost(), id=f"d{n}") for n in range(5))))
    assert "d0, d1 and 3 more" in render_terminal(value, colour=True)
    assert render_terminal(value, colour=False).count("/ price: base 10/10, head 0/10") == 5


def test_a_terminal_gets_a_coloured_table():
    text = render_terminal(report(suite(lost(), row("007"))), colour=True)
    assert "\x1b[31mlost\x1b[0m" in text
    assert re.sub(r"\x1b\[[\d;]+m", "", text).splitlines()[2:5] == [
        "    Document      Fact    Base    Head    Status",
        "✗   harbour-sale  price   10/10   0/10    lost",
        "✓   harbour-sale  007     5/5     5/5     kept",
    ]


def test_a_large_suite_lists_every_failure_and_tallies_the_rest():
    rows = [*(lost(f"gone-{n}") for n in range(70)), *(row(f"steady-{n}") for n in range(70))]
    text = render_terminal(report(suite(*rows)), colour=False)
    assert text.count("(blocking)") == 70
    assert "steady" not in text
    assert "70 other facts: 70 kept" in text


def test_a_dry_run_prints_calls_and_tokens():
    value = report(suite(), estimate=Estimate(summaries=200, input_tokens=91000))
    lines = render_terminal(value, colour=False).splitlines()
    assert lines[0] == "NO VERDICT: Dry run: 200 model calls planned, nothing was evaluated"
    assert "Estimated input tokens: 91,000" in lines


def test_a_log_needs_no_slow_import():
    script = """
import sys
import grader.core.progress, grader.report.files, grader.report.markdown
from grader.report.terminal import render_terminal
from tests.support.reports import typical
render_terminal(typical(), colour=False)
print({"tabulate", "tqdm", "jinja2"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
