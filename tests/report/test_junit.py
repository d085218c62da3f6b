from xml.etree import ElementTree

import pytest

from grader.core.results import Acceptance, Failure
from grader.report.junit import render_junit
from tests.support.reports import lost, report, row, suite, typical

METRIC = Failure(kind="metric", message="too long")
CASES = {
    "a lost fact": (report(suite(lost(), row())), (2, 1, 0, 0)),
    "a metric": (report(suite(row(), failures=[METRIC])), (2, 1, 0, 0)),
    "an outage": (report(suite(row("a", "5/5", "0/0", "error"), errors=["down"])), (2, 0, 2, 0)),
    "a drop that does not block": (report(suite(lost(blocking=False))), (1, 0, 0, 0)),
    "accepted": (report(suite(lost()), verdict="pass", accepted=Acceptance()), (1, 0, 0, 1)),
    "no key": (report(suite(), missing_key=True, verdict="error"), (2, 0, 1, 1)),
    "no key, skipped": (report(suite(), missing_key=True, verdict="skipped"), (2, 0, 0, 2)),
    "nothing changed": (report(suite(state="unchanged")), (1, 0, 0, 1)),
    "no suite": (report(errors=["bad input"]), (1, 0, 1, 0)),
}


@pytest.mark.parametrize(("value", "totals"), CASES.values(), ids=CASES)
def test_cases_are_red_only_when_the_check_is(value, totals):
    root = ElementTree.fromstring(render_junit(value))
    assert tuple(int(root.get(key)) for key in ("tests", "failures", "errors", "skipped")) == totals


def test_a_failure_carries_its_counts_evidence_and_blame():
    case = ElementTree.fromstring(render_junit(typical())).find("testsuite/testcase")
    assert case.attrib == {"classname": "summarise.harbour-sale", "name": "price"}
    assert case[0].get("message") == "lost: base 10/10, head 0/10; found $4.2 million"
    assert "Base said: Halden buys" in case[0].text
    assert "Undoing line 7" in case[0].text
