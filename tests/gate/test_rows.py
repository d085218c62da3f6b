import pytest

from grader.core.settings import Sampling
from grader.gate.suite import samples_wanted
from tests.gate.build import decided, document, only_row, rate, sampled

FORBIDDEN = {"role": "forbidden"}
REMOVED = {"change": "removed"}


def outcome(suite):
    row = only_row(suite)
    assert row.blocking == bool(suite.failures) == (suite.verdict == "fail")
    return f"{row.status} {row.head} {suite.verdict}" + (" unconfirmed" if row.unconfirmed else "")


@pytest.mark.parametrize(
    ("base", "head", "row", "expected"),
    [
        ("1", "1", {}, "kept 5/5 pass"),
        ("1", "0", {}, "lost 0/10 fail"),
        ("1", "11100", {}, "unstable 18/30 fail"),
        ("11100", "0", {}, "lost 0/20 fail"),
        ("1", "0" + "1" * 39, {}, "flaky 14/15 pass"),
        ("11100", "00111", {}, "flaky 3/5 pass"),
        ("11110", "1", {}, "kept 5/5 pass"),
        ("0", "1", {}, "improved 5/5 pass"),
        ("0", "0", {}, "missing 0/5 error"),  # as the suite keeps no other fact
        ("1", "0", FORBIDDEN, "lost 0/10 fail"),
        ("0", "0", FORBIDDEN, "missing 0/5 pass"),
        ("1", "0", {"role": "key"}, "lost 0/5 pass"),
        ("1", "11100", {"role": "shown"}, "flaky 3/5 pass"),
        ("10", "10", {"min_rate": 0.9}, "flaky 10/20 fail"),
        ("11110", "11110", {"min_rate": 0.8}, "flaky 4/5 pass"),
        ("11110", "11110", {"min_rate": 1}, "flaky 4/5 fail"),
        ("0", "0", {"min_rate": 0.5}, "missing 0/15 fail"),
        ("1", "11100", {"min_rate": 0.5}, "unstable 18/30 fail"),
        ("1", "0", REMOVED, "lost 0/10 fail"),
        ("0", "0", {"min_rate": 0.9, **REMOVED}, "missing 0/5 pass"),
        (None, "1", {}, "kept 5/5 pass"),
        (None, "0", {}, "missing 0/15 fail"),
        (None, "0000001", {}, "flaky 2/20 fail"),
        (None, "00101", {}, "flaky 16/40 fail unconfirmed"),
        (None, "01111", {}, "flaky 4/5 pass"),
        (None, "0", {"min_rate": 0}, "missing 0/5 pass"),
        (None, "10", {"min_rate": 0.9}, "flaky 10/20 fail"),
        (None, "0", {"role": "key"}, "missing 0/5 pass"),
        (None, "11110", FORBIDDEN, "flaky 4/5 fail"),
        (None, "1", FORBIDDEN, "kept 5/5 pass"),
    ],
)
def test_the_regression_gate(base, head, row, expected):
    assert outcome(sampled(base, head, row)) == expected


@pytest.mark.parametrize(
    ("base", "head", "row", "expected"),
    [
        ("1", "1", {}, "kept 5/5 pass"),
        ("0", "1", {}, "improved 5/5 pass"),
        ("1", "11110", {}, "flaky 4/5 fail"),
        ("1", "0", {}, "lost 0/5 fail"),
        ("0", "0", {}, "missing 0/5 fail"),
        (None, "11110", {}, "flaky 4/5 fail"),
        ("1", "11110", {"min_rate": 0.8}, "flaky 4/5 pass"),
        (None, "11100", {"min_rate": 0.8}, "flaky 3/5 fail"),
        (None, "0", {"min_rate": 0}, "missing 0/5 pass"),
        ("11110", "11110", FORBIDDEN, "flaky 4/5 fail"),
        (None, "11110", {"min_rate": 0.5, **FORBIDDEN}, "flaky 4/5 fail"),
        (None, "0", {"role": "key"}, "missing 0/5 pass"),
        ("1", "11110", REMOVED, "flaky 4/5 fail"),
        ("0", "0", REMOVED, "missing 0/5 pass"),
        (None, "1111?", {}, "error 4/4 error"),
        (None, "1110?", {}, "flaky 3/4 fail"),
        (None, "1110?", {"min_rate": 0.8}, "error 3/4 error"),
    ],
)
@pytest.mark.parametrize("max_samples", [5, 40])
def test_the_strict_gate(base, head, row, expected, max_samples):
    assert outcome(sampled(base, head, row, gate="strict", max_samples=max_samples)) == expected


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("1", "0", "lost 0/10 pass"),
        ("1", "11100", "unstable 18/30 pass"),
        (None, "0", "missing 0/15 pass"),
        ("1", "1111?", "error 4/4 error"),
        ("1", "0000?", "lost 0/8 error"),
    ],
)
def test_the_report_gate_blocks_nothing_and_keeps_its_errors(base, head, expected):
    assert outcome(sampled(base, head, gate="report")) == expected


@pytest.mark.parametrize(
    ("base", "head", "row", "expected"),
    [
        ("1", "11110", {}, "unstable 4/5 fail unconfirmed"),
        ("1", "0", {}, "lost 0/5 fail unconfirmed"),
        ("11110", "01111", {}, "flaky 4/5 pass"),
        ("11100", "11100", {"min_rate": 0.7}, "flaky 3/5 fail unconfirmed"),
        (None, "0", {}, "missing 0/5 fail unconfirmed"),
        ("1", "1110?", {}, "unstable 3/4 fail unconfirmed"),
        ("11110", "1110?", {}, "error 3/4 error"),
    ],
)
def test_any_drop_counts_with_resampling_off(base, head, row, expected):
    assert outcome(sampled(base, head, row, max_samples=5)) == expected


@pytest.mark.parametrize("rows", [1, 120, 100_000])
@pytest.mark.parametrize(("first", "most"), [(1, 1), (1, 2), (1, 40), (3, 6), (5, 8), (9, 4)])
@pytest.mark.parametrize("base", ["1", "1110", None])
def test_a_total_loss_fails_however_few_samples_are_allowed(base, first, most, rows):
    suite = sampled(base, "0", samples=first, max_samples=most, rows=rows)
    assert suite.verdict == "fail"
    assert only_row(suite).status == ("lost" if base else "missing")


def test_a_stark_drop_at_a_small_cap_is_unconfirmed():
    assert outcome(sampled("1", "0", samples=3, max_samples=5)) == "lost 0/5 fail unconfirmed"


def test_a_likely_drop_that_the_cap_cannot_show_gets_a_warning():
    suite = sampled("1", "11100", max_samples=10)
    assert suite.verdict == "pass"
    assert suite.warnings == [
        "The gate could not tell a drop from chance for 'price' in sale (10/10 → 6/10), "
        "as maxSamples is only 10. Raise it to see drops of this size."
    ]


def test_a_larger_cap_shows_a_smaller_drop():
    assert outcome(sampled("1", "1111011111")) == "flaky 18/20 pass"
    assert only_row(sampled("1", "1111011111", max_samples=200)).status == "unstable"


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ("11111", "1111?", "error 4/4 error"),
        ("1111x", "11111", "error 5/5 error"),
        ("11111", "xxxxx", "error 0/0 error"),
        ("11111", "111", "error 3/3 error"),
        ("", "11111", "error 5/5 error"),
        ("", "", "error 0/0 error"),
        (None, "00", "error 0/2 error"),
        ("1" * 10, "0" * 9 + "?", "lost 0/9 fail"),
        ("1" * 40, "0" + "?" * 39, "error 0/1 error"),
        (None, "0" + "?" * 39, "error 0/1 error"),
    ],
)
def test_an_unjudged_sample_is_never_a_pass_and_hides_no_proven_drop(base, head, expected):
    suite = decided(document({"price": (base, head)}))
    assert outcome(suite) == expected
    assert suite.errors


@pytest.mark.parametrize(
    ("base", "head", "row"),
    [
        ("11111", "11100", {}),
        ("11111", "00000", {}),
        ("1111111", "1110011100", {}),
        ("11100", "11100", {"min_rate": 0.8}),
        (None, "00000", {}),
    ],
)
@pytest.mark.parametrize("gate", ["regression", "report"])
def test_a_spent_budget_leaves_a_drop_unsettled(base, head, row, gate):
    suite = decided(document({"price": (base, head)}, **row), gate=gate)
    assert suite.verdict == "error"
    assert only_row(suite).unsettled is True
    assert suite.failures == []
    assert suite.errors[0].startswith("The gate could not settle 'price' in sale (")


@pytest.mark.parametrize(
    ("base", "head", "sampling", "wanted"),
    [
        ("", "", {}, 5),
        ("11111", "11", {}, 5),
        ("11111", "11111", {}, 5),
        ("11111", "11110", {}, 10),
        ("111", "110", {"samples": 3}, 10),
        ("1", "0", {"samples": 1}, 5),
        ("11111", "11110", {"max_samples": 8}, 8),
        ("1" * 20, rate(13, 20), {}, 30),
        ("1" * 40, rate(33, 40), {}, 40),
        ("11111", "xxxxx", {}, 5),
        ("11111", "00000", {"gate": "strict"}, 5),
    ],
)
def test_samples_wanted(base, head, sampling, wanted):
    drawn = document({"price": (base, head)})
    assert samples_wanted(drawn, Sampling(rows=120, **sampling)) == wanted


@pytest.mark.parametrize(("rows", "status"), [(120, "unstable"), (12_000, "flaky")])
def test_a_larger_plan_needs_more_evidence(rows, status):
    suite = decided(document({"price": (rate(40, 40), rate(30, 40))}), rows=rows)
    assert only_row(suite).status == status


def test_a_rate_shown_to_be_better_is_improved():
    suite = decided(document({"price": (rate(10, 40), rate(35, 40))}))
    assert outcome(suite) == "improved 35/40 pass"


@pytest.mark.parametrize(
    ("base", "head", "row", "sampling", "message"),
    [
        ("1", "0", {}, {}, "the fact 'price' is lost, kept in 0/10 summaries (base: 10/10)."),
        (None, "0", {}, {}, "the fact 'price' is missing, kept in 0/15 summaries."),
        (
            *("1", "0", REMOVED, {}),
            "the fact 'price', which this change stops checking, is lost, "
            "kept in 0/10 summaries (base: 10/10).",
        ),
        (
            *("1", "0", FORBIDDEN, {}),
            "the forbidden content 'price' appears in 10/10 summaries (base: 0/10).",
        ),
        (
            *(None, "11110", {"kind": "grounded", **FORBIDDEN}, {}),
            "content that the document does not support appears in 1/5 summaries.",
        ),
        (
            *("10", "10", {"min_rate": 0.9}, {}),
            "the fact 'price' is kept in 10/20 summaries (base: 10/20), "
            "which is under its minRate of 0.9.",
        ),
        (
            *(None, "11110", {}, {"gate": "strict"}),
            "the fact 'price' is kept in 4/5 summaries, and the strict gate needs it in all.",
        ),
        (
            *("1", "11110", {}, {"max_samples": 5}),
            "the fact 'price' is unstable, kept in 4/5 summaries (base: 5/5). "
            "This is unconfirmed, as maxSamples allows no more samples.",
        ),
    ],
)
def test_a_failure_names_the_document_the_fact_and_the_counts(base, head, row, sampling, message):
    (failure,) = sampled(base, head, row, **sampling).failures
    assert failure.message == f"In sale, {message}"
    assert failure.document == "sale"
    assert failure.label == "price"
    assert failure.kind == ("removed" if row == REMOVED else "fact")
