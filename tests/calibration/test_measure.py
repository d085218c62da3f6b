import pytest

from grader.calibration.measure import balanced_accuracy, rank_correlation


def test_balanced_accuracy_weighs_both_labels_alike():
    pairs = [(1, 1)] * 9 + [(1, 0)] + [(0, 0), (0, 1)]
    estimate = balanced_accuracy([[pair] for pair in pairs])
    assert estimate.low < estimate.value == pytest.approx(0.7)
    assert 0.7 < estimate.high <= 1


def test_related_rows_widen_the_interval():
    right, wrong = [(1, 1), (0, 0)] * 10, [(1, 0), (0, 1)] * 10
    documents = [right] * 8 + [wrong] * 2
    together = balanced_accuracy(documents)
    apart = balanced_accuracy([[pair] for document in documents for pair in document])
    assert together.value == apart.value
    assert together.high - together.low > 3 * (apart.high - apart.low)


def test_a_few_rows_with_no_mistake_are_not_certainty():
    estimate = balanced_accuracy([[(1, 1), (0, 0)], [(1, 1), (0, 0)]])
    assert estimate.value == 1
    assert estimate.low < 0.6


@pytest.mark.parametrize(
    ("pairs", "value"),
    [
        ([(1, 1), (2, 4), (3, 4.5), (4, 5)], 1),
        ([(1, 5), (2, 3), (3, 2), (5, 1)], -1),
        ([(1, 2), (2, 1), (3, 4), (4, 3), (5, 5)], 0.8),
        ([(1, 1), (2, 3), (3, 3), (4, 5)], 0.9487),
        ([(1, 1), (2, 3)], 1),
    ],
)
def test_rank_correlation(pairs, value):
    estimate = rank_correlation([[pair] for pair in pairs])
    assert estimate.value == pytest.approx(value, abs=1e-4)
    assert estimate.low <= estimate.value <= estimate.high
    assert estimate.low < estimate.high


@pytest.mark.parametrize("groups", [[], [[(1, 1)]], [[(1, 1), (1, 0)]]])
def test_nothing_is_estimated_from_one_label(groups):
    assert balanced_accuracy(groups) is None
    assert rank_correlation(groups) is None
