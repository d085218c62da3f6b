import pytest

from grader.core.facts import SHAPES
from grader.core.results import Acceptance, Estimate, Failure, Place, Sample, ShardInfo, Untested
from grader.report.sentences import headline, report_headline
from tests.support.reports import document, lost, report, row, suite

ONLY = "; figures were checked, but not meaning"
PROMPT = "prompts/summarise.md"
FORBIDDEN = {"role": "forbidden", "kind": "regex"}
UNJUDGED = row("buyer", "5/5", "0/0", "error")
UNTESTED = {"untested": [Untested(path="app.py", line=n, reason="Unrun.") for n in range(7, 25)]}
REFUSED = [Sample(index=0, error="HTTP 400")]
UNGUARDED = {"unguarded": [Place(path="other.py", line=5)]}


def failing(kind):
    return report(suite(row(), failures=[Failure(kind=kind, message="worse")]))


CASES = {
    "a lost fact": (report(suite(lost(), row())), "fail", f"{PROMPT} loses 1 of 2 facts"),
    "under the strict gate": (
        report(suite(row("price", None, "3/5", "flaky", blocking=True), state="new"), base=None),
        "fail",
        f"{PROMPT} misses 1 of 1 fact",
    ),
    "lost and missing facts": (
        report(suite(lost(), row("a", "0/5", "0/5", "missing", blocking=True), row("b"))),
        "fail",
        f"{PROMPT} loses 1 of 3 facts and misses 1 more",
    ),
    "forbidden and invented content": (
        report(suite(lost(), lost("bidder", **FORBIDDEN), lost("grounded", kind="grounded"))),
        "fail",
        f"{PROMPT} loses 1 of 3 facts, writes forbidden content for 1 document "
        "and makes unsupported claims about 1 document",
    ),
    "a small loss everywhere": (
        failing("aggregate"),
        "fail",
        f"{PROMPT} keeps facts less often across documents",
    ),
    "a metric": (failing("metric"), "fail", f"{PROMPT} misses 1 metric target"),
    "a failure outranks an error": (
        report(suite(lost(), UNJUDGED, errors=["down"]), errors=["down"]),
        "fail",
        f"{PROMPT} loses 1 of 2 facts",
    ),
    "unjudged facts": (
        report(suite(row(), UNJUDGED, errors=["down"])),
        "error",
        f"Could not tell whether {PROMPT} keeps its facts: 1 of 2 could not be judged",
    ),
    "a spent budget": (
        report(suite(row("price", "5/5", "3/5", "flaky", unsettled=True), errors=["spent"])),
        "error",
        f"Could not tell whether {PROMPT} keeps its facts: the run ended with 1 drop unsettled",
    ),
    "an error outside the suites": (
        report(suite(row()), errors=["a shard is missing"]),
        "error",
        "Could not tell: the run stopped on an error",
    ),
    "no key": (
        report(suite(UNJUDGED), missing_key=True, verdict="error"),
        "error",
        "Nothing was evaluated: there is no API key",
    ),
    "no key, skipped": (
        report(suite(), missing_key=True, verdict="skipped"),
        "warn",
        "Nothing was evaluated: there is no API key",
    ),
    "all kept": (report(suite(row(), row("buyer"))), "pass", f"{PROMPT} keeps all 2 facts{ONLY}"),
    "noise and an improvement": (
        report(suite(row("a", "4/5", "4/5", "flaky"), row("b", "0/5", "5/5", "improved"))),
        "pass",
        f"{PROMPT} shows no regression in 2 facts and improves 1{ONLY}",
    ),
    "the report gate": (
        report(suite(lost(blocking=False), sampling={"gate": "report"})),
        "warn",
        f"{PROMPT} loses 1 of 1 fact; the gate only reports",
    ),
    "a new fact that is missing": (
        report(suite(row("price", "0/5", "0/5", "missing", change="added"), row())),
        "warn",
        f"{PROMPT} misses 1 of 2 facts; that does not block",
    ),
    "accepted by a label": (
        report(suite(lost(), verdict="pass"), accepted=Acceptance(by="maintainer")),
        "accepted",
        f"Accepted by maintainer: {PROMPT} loses 1 of 1 fact",
    ),
    "an accepted outage": (
        report(suite(UNJUDGED, errors=["down"], verdict="pass"), accepted=Acceptance()),
        "accepted",
        f"Accepted with --accept: Could not tell whether {PROMPT} keeps its facts: "
        "1 of 1 could not be judged",
    ),
    "nothing changed": (
        report(suite(state="unchanged")),
        "neutral",
        "Nothing to test: the edit reaches no suite",
    ),
    "a new prompt": (
        report(suite(row("a", None), row("b", None, "4/5", "flaky"), state="new")),
        "pass",
        f"{PROMPT} (no base to compare with) keeps 1 of 2 facts in every sample{ONLY}",
    ),
    "a deleted prompt": (
        report(suite(state="deleted")),
        "neutral",
        f"{PROMPT} was deleted, so there is nothing to test",
    ),
    "one of several suites fails": (
        report(suite(row(), id="a"), suite(lost(), id="b"), suite(id="c", state="unchanged")),
        "fail",
        "prompts/b.md loses 1 of 1 fact (1 of 2 suites)",
    ),
    "several suites fail": (
        report(suite(lost(), row(), id="a"), suite(lost(), id="b")),
        "fail",
        "This change loses 2 of 3 facts (2 suites)",
    ),
    "several suites pass": (
        report(suite(row(), id="a"), suite(row(), id="b")),
        "pass",
        f"This change keeps all 2 facts{ONLY} (2 suites)",
    ),
    "a shape": (
        report(suite(row(), lost("no reasoning", kind="shape", role="shape"))),
        "fail",
        f"{PROMPT} changes the answers' shape (leaked reasoning)",
    ),
    "a refused request": (
        report(suite(document(UNJUDGED, head_samples=REFUSED), errors=["x"])),
        "error",
        f"Could not tell whether {PROMPT} keeps its facts: head got no summary",
    ),
    "what blocks leads": (
        report(suite(row()), **UNTESTED, **UNGUARDED, untested_blocks=True, verdict="error"),
        "error",
        "Not tested: 18 changes, such as app.py:7",
    ),
    "an unguarded edit that blocks leads": (
        report(suite(row()), **UNTESTED, **UNGUARDED, unguarded_blocks=True, verdict="fail"),
        "fail",
        "Not tested: no suite reads 1 edit to a prompt",
    ),
    "a loss comes before an untested change": (
        report(suite(lost()), **UNTESTED, untested_blocks=True),
        "fail",
        f"{PROMPT} loses 1 of 1 fact. Not tested: 18 changes, such as app.py:7",
    ),
    "green with an unguarded edit": (
        report(suite(row()), **UNGUARDED),
        "warn",
        f"{PROMPT} keeps its 1 fact{ONLY}. Not tested: no suite reads 1 edit to a prompt",
    ),
    "a dry run": (
        report(suite(UNJUDGED), estimate=Estimate(summaries=1000, judge_calls=200)),
        "neutral",
        "Dry run: 1,200 model calls planned, nothing was evaluated",
    ),
    "one shard": (
        report(suite(row()), shard=ShardInfo(number=2, total=3, plan="")),
        "neutral",
        "Shard 2 of 3 is a partial report: mustkeep merge gives the verdict",
    ),
}


@pytest.mark.parametrize(("value", "tone", "text"), CASES.values(), ids=CASES)
def test_the_headline_is_honest(value, tone, text):
    assert report_headline(value).tone == tone
    assert headline(value) == text


@pytest.mark.parametrize("label", SHAPES)
def test_every_shape_has_words_of_its_own(label):
    text = headline(report(suite(lost(label, kind="shape", role="shape"))))
    assert text.startswith(f"{PROMPT} changes the answers' shape (")
    assert not text.endswith(f"({label})")
