import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import grader
from tests.support.provider import Provider, api_error

SUMMARY = "Halden pays $4.2 billion. The port must approve."
CLAIM = {"kind": "claim", "text": "The sale needs approval."}
YES = {"reasoning": "It says so.", "quote": "The port must approve.", "present": True}
JUDGE = "judge-2026-01-01"


def test_importing_the_package_loads_nothing_else():
    code = "import grader, sys; print([m for m in sys.modules if m.startswith('grader.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("name", grader.__all__)
def test_every_public_name_loads(name):
    assert getattr(grader, name).__name__ == name


@pytest.mark.parametrize(
    ("fact", "kept"),
    [
        ({"kind": "number", "value": 4.2e9}, True),
        ({"kind": "number", "value": 4.2e6}, False),
        ("must approve", True),
    ],
)
def test_a_matched_fact_needs_no_judge(fact, kept):
    assert grader.check_fact(SUMMARY, fact).kept is kept


@pytest.mark.parametrize(
    ("summary", "fact", "judge", "message"),
    [
        (SUMMARY, CLAIM, None, "a judge is needed"),
        (SUMMARY, CLAIM, JUDGE, "could not be read"),
        (SUMMARY, {"kind": "numbr", "value": 1}, None, "numbr"),
        (None, "phrase", None, "summary must be a str, not NoneType"),
    ],
)
def test_what_cannot_be_told_is_raised(answers, summary, fact, judge, message):
    answers("Maybe.")
    with pytest.raises(grader.MustkeepError, match=message):
        grader.check_fact(summary, fact, judge=judge)


def test_a_missing_key_is_raised():
    with pytest.raises(grader.MissingKeyError, match="OPENAI_API_KEY"):
        grader.grade_groundedness(SUMMARY, SUMMARY, judge=JUDGE)


def test_a_failure_does_not_outlast_its_cause(answers):
    answers(api_error(401, "Incorrect API key"), YES)
    with pytest.raises(grader.MustkeepError):
        grader.check_fact(SUMMARY, CLAIM, judge=JUDGE)
    assert grader.check_fact(SUMMARY, CLAIM, judge=JUDGE).kept is True


def test_calls_follow_the_environment(answers, monkeypatch):
    answers(YES)
    assert grader.check_fact(SUMMARY, CLAIM, judge=JUDGE).kept is True
    with Provider(lambda _: {**YES, "present": False}) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        assert grader.check_fact(SUMMARY, CLAIM, judge=JUDGE).kept is False


def test_threads_get_their_own_answers(provider):
    def respond(request):
        claims = ["It rained."] * ("It rained." in request.text)
        return {"reasoning": "", "score": 1, "hallucinated_claims": claims}

    provider.respond = respond
    summaries = [SUMMARY, "It rained."] * 8
    with ThreadPoolExecutor(8) as pool:
        grades = pool.map(lambda each: grader.grade_groundedness(SUMMARY, each, JUDGE), summaries)
        assert [grade.score for grade in grades] == [1.0, 0.4] * 8


def test_a_bare_assert_on_a_verdict_can_fail():
    assert grader.check_fact("Halden won.", "Halden")
    assert not grader.check_fact("Nobody won.", "Halden")
