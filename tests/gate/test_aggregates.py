import pytest

from tests.gate.build import decided, document

ALWAYS = "1" * 20


def once_lost(index):
    return ALWAYS[:index] + "0" + ALWAYS[index + 1 :]


def one_label_slips(count, **row):
    facts = {"price": (ALWAYS, once_lost(0)), "buyer": (ALWAYS, ALWAYS)}
    return [document(facts, f"d{number}", **row) for number in range(count)]


def everything_slips(count, extra=None, **row):
    """Six facts a document, with labels of their own, each lost in another summary."""
    return [
        document(
            {f"f{number}.{n}": (ALWAYS, once_lost(n)) for n in range(6)} | (extra or {}),
            f"d{number}",
            **row,
        )
        for number in range(count)
    ]


def failures(suite):
    return [(failure.kind, failure.label) for failure in suite.failures]


def test_one_label_slipping_across_documents_is_named():
    suite = decided(*one_label_slips(12))
    assert failures(suite) == [("aggregate", "price")]
    assert suite.failures[0].message == (
        "Across 12 documents, 'price' does worse than chance explains: 240/240 checks pass at base "
        "and 228/240 at head. The drops are in 'price' in d0 (20/20 → 19/20), "
        "'price' in d1 (20/20 → 19/20), 'price' in d2 (20/20 → 19/20) and 9 more."
    )
    assert not any(row.blocking for document in suite.documents for row in document.facts)


def test_a_small_loss_everywhere_fails_even_a_small_suite():
    suite = decided(*everything_slips(2))
    assert failures(suite) == [("aggregate", None)]
    assert suite.failures[0].message.startswith("Taken together, 12 facts in 2 documents do worse")


def test_a_label_that_falls_with_the_whole_suite_is_one_failure():
    suite = decided(*everything_slips(12, {"price": (ALWAYS, once_lost(9))}))
    assert failures(suite) == [("aggregate", None)]
    assert suite.failures[0].message.endswith("The loss is clearest for 'price'.")


def test_one_bad_summary_is_one_piece_of_evidence_however_many_facts_it_loses():
    facts = {f"f{n}": (ALWAYS, once_lost(0)) for n in range(50)}
    assert decided(document(facts, "a"), document(facts, "b")).verdict == "pass"


def test_copies_of_one_fixture_are_one_piece_of_evidence():
    assert decided(*one_label_slips(12, definition="the same")).verdict == "pass"


def test_rows_that_fail_by_themselves_are_not_reported_again():
    documents = [document({"price": (ALWAYS, "0" * 20)}, f"d{n}") for n in range(10)]
    assert failures(decided(*documents)) == [("fact", "price")] * 10


def test_a_large_gain_does_not_pay_for_losses_elsewhere():
    suite = decided(*everything_slips(2, {"date": ("0" * 20, ALWAYS)}))
    assert failures(suite) == [("aggregate", None)]


def test_losses_and_gains_of_one_size_are_noise():
    gains = [document({"price": (once_lost(0), ALWAYS)}, f"g{n}") for n in range(10)]
    assert decided(*one_label_slips(12), *gains).verdict == "pass"


def test_a_row_that_was_never_judged_does_not_blind_the_others():
    suite = decided(*everything_slips(2, {"claim": ("?" * 20, "?" * 20)}))
    assert failures(suite) == [("aggregate", None)]


@pytest.mark.parametrize(
    ("row", "sampling", "verdict"),
    [
        ({}, {}, "fail"),
        ({"role": "forbidden"}, {}, "fail"),
        ({"change": "removed"}, {}, "fail"),
        ({"role": "key"}, {}, "pass"),
        ({}, {"gate": "report"}, "pass"),
        ({}, {"suites": 100}, "pass"),
    ],
)
def test_which_rows_and_gates_take_part(row, sampling, verdict):
    assert decided(*one_label_slips(10, **row), **sampling).verdict == verdict
