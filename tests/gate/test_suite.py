import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.core.results import Suite
from grader.gate.suite import samples_wanted
from tests.gate.build import decided, document

KEPT = {"price": ("11111", "11111")}
LOST = {"price": ("1" * 10, "0" * 10)}
UNJUDGED = {"price": ("11111", "1111?")}


@pytest.mark.parametrize(
    ("documents", "verdict"),
    [([], "skipped"), ([KEPT], "pass"), ([KEPT, UNJUDGED], "error"), ([UNJUDGED, LOST], "fail")],
)
@pytest.mark.parametrize("gate", ["regression", "strict"])
def test_blocking_outranks_an_error_and_an_error_a_pass(documents, verdict, gate):
    assert decided(*map(document, documents), gate=gate).verdict == verdict


def test_a_documents_own_error_is_never_a_pass():
    suite = decided(document({"price": ("00000", "00000")}, text=""))
    assert suite.verdict == "error"
    assert suite.errors == []
    assert suite.documents[0].errors[0].startswith("every head summary is empty")


def test_too_few_samples_are_an_error():
    assert decided(document({"price": ("11111", "11")})).errors == [
        "The gate could not judge sale: the run ended before it had 5 samples of each prompt."
    ]


def test_every_row_of_a_removed_document_fails_as_removed():
    gone = document(LOST).model_copy(update={"removed": True})
    assert [failure.kind for failure in decided(gone).failures] == ["removed"]


patterns = st.text("1111000?x", max_size=12) | st.text("01", min_size=5, max_size=12)
documents = st.builds(
    document,
    st.fixed_dictionaries({"price": st.tuples(st.none() | patterns, patterns)}),
    role=st.sampled_from(["must-keep", "forbidden", "key", "shown"]),
    min_rate=st.sampled_from([None, 0, 0.5, 1]),
    change=st.sampled_from([None, "added", "removed"]),
)
plans = st.fixed_dictionaries(
    {
        "gate": st.sampled_from(["regression", "strict", "report"]),
        "samples": st.sampled_from([1, 3, 5]),
        "max_samples": st.sampled_from([5, 12, 40]),
        "rows": st.sampled_from([0, 6, 120]),
    }
)


@given(st.lists(documents, min_size=1, max_size=4), plans)
def test_a_pass_means_that_everything_was_judged_and_settled(documents, plan):
    suite = decided(*documents, **plan)
    for drawn in documents:
        sides = [side for side in (drawn.base_samples, drawn.head_samples) if side is not None]
        unsettled = samples_wanted(drawn, suite.sampling) > min(map(len, sides))
        unjudged = any(s.error or s.verdicts[0].kept is None for side in sides for s in side)
        assert not (suite.verdict == "pass" and (unsettled or unjudged))


@given(st.lists(documents, min_size=1, max_size=4), plans)
def test_shards_and_a_second_decision_agree_with_a_single_run(documents, plan):
    alone = [decided(drawn, **plan).documents[0] for drawn in documents]
    suite = decided(*documents, **plan)
    assert suite.documents == alone
    stored = Suite.model_validate_json(suite.model_dump_json())
    assert decided(*stored.documents, **plan) == suite
