from collections import Counter, defaultdict
from itertools import combinations, product
from math import comb, gcd
from random import Random
from statistics import NormalDist, fmean, pstdev

import pytest

from grader.core.results import Count
from grader.gate.rows import Counts, Look, RowCounts, assess
from grader.gate.statistics import (
    Scores,
    compare_counts,
    decline_p_value,
    drop_p_value,
    shortfall_p_value,
)


@pytest.mark.parametrize(
    ("before", "after", "p_value"),
    [
        ((5, 5), (0, 5), 1 / 252),
        ((5, 5), (3, 5), 2 / 9),
        ((3, 4), (1, 4), 17 / 70),
        ((0, 5), (5, 5), 1),
        ((5, 5), (0, 0), 1),
    ],
)
def test_fishers_test(before, after, p_value):
    assert drop_p_value(Count(*before), Count(*after)) == pytest.approx(p_value)


@pytest.mark.parametrize(
    ("count", "rate", "p_value"),
    [((1, 5), 0.5, 6 / 32), ((4, 5), 1, 0), ((5, 5), 1, 1), ((999, 1000), 0.999, 1 - 0.999**1000)],
)
def test_the_binomial_test(count, rate, p_value):
    assert shortfall_p_value(Count(*count), rate) == pytest.approx(p_value)


@pytest.mark.parametrize(
    ("before", "after", "tests", "expected"),
    [
        ((5, 5), (0, 5), 1, "worse"),
        ((0, 5), (5, 5), 1, "better"),
        ((5, 5), (3, 5), 1, "unclear"),
        ((5, 5), (0, 5), 10, "unclear"),
        ((10, 10), (0, 10), 1000, "worse"),
        ((0, 0), (0, 5), 1, "unclear"),
    ],
)
def test_compare_counts(before, after, tests, expected):
    counts = [Count(kept=kept, samples=samples) for kept, samples in (before, after)]
    assert compare_counts(*counts, tests) == expected


def shuffles(documents):
    """Returns head's total, and its total under every shuffle."""
    shares = [map(sum, combinations(document.pooled, len(document.head))) for document in documents]
    return sum(sum(document.head) for document in documents), [
        sum(parts) for parts in product(*shares)
    ]


def test_the_permutation_test_agrees_with_trying_every_shuffle():
    """It is exact from 1.5 deviations below the mean, and nearer it follows the normal curve."""
    chance, tried = Random(0), Counter()
    for _ in range(200):
        documents = [
            Scores(
                *(
                    chance.choices(scores, k=chance.randint(1, 3))
                    for scores in (range(1, 5), range(3))
                )
            )
            for _ in range(chance.randint(1, 3))
        ]
        observed, totals = shuffles(documents)
        mean, deviation = fmean(totals), pstdev(totals)
        if deviation and mean - observed == pytest.approx(1.5 * deviation):
            continue  # rounding decides the method here
        is_exact = mean - observed >= 1.5 * deviation
        if is_exact:
            expected = sum(total <= observed for total in totals) / len(totals)
        else:
            step = gcd(*(total - observed for total in totals))
            expected = NormalDist(mean, deviation).cdf(observed + step / 2)
        assert decline_p_value(documents) == pytest.approx(expected), documents
        tried[is_exact] += 1
    assert min(tried[True], tried[False]) >= 50


@pytest.mark.parametrize(("losses", "gains"), [(9, 0), (45, 20), (130, 85)])
@pytest.mark.parametrize("scale", [1, 6])
def test_the_permutation_test_of_single_misses_is_the_sign_test(losses, gains, scale):
    clean, one_miss = [scale] * 5, [0] + [scale] * 4
    documents = [Scores(clean, one_miss)] * losses + [Scores(one_miss, clean)] * gains
    exact = sum(comb(losses + gains, n) for n in range(gains + 1)) / 2 ** (losses + gains)
    assert decline_p_value(documents) == pytest.approx(exact, rel=0.15)


def chance_of_failing(base_rate, head_rate, rows):
    """For one row, summed exactly over every path that resampling can take."""

    def outcomes(size, rate):
        return [(n, comb(size, n) * rate**n * (1 - rate) ** (size - n)) for n in range(size + 1)]

    undecided, drawn, size, failing = {(0, 0): 1.0}, 0, 5, 0.0
    while undecided:
        reached = defaultdict(float)
        batch = list(product(outcomes(size - drawn, base_rate), outcomes(size - drawn, head_rate)))
        for (base, head), chance in undecided.items():
            for (more_base, base_chance), (more_head, head_chance) in batch:
                reached[base + more_base, head + more_head] += chance * base_chance * head_chance
        look, undecided = Look(size, 5, 40, rows, strict=False), {}
        for (base, head), chance in reached.items():
            both = Counts(Count(base, size), Count(head, size))
            finding = assess(RowCounts(*both, exact=both, independent=both), look)
            if finding.open:
                undecided[base, head] = chance
            elif finding.fault:
                failing += chance
        drawn, size = size, look.next_size
    return failing


@pytest.mark.parametrize("rows", [1, 12, 120, 2000])
@pytest.mark.parametrize("rate", [0.3, 0.5, 0.7, 0.8, 0.9, 0.98])
def test_rows_raise_few_false_alarms_even_if_every_one_is_flaky(rate, rows):
    assert rows * chance_of_failing(rate, rate, rows) < 0.05


@pytest.mark.parametrize(
    ("base", "head", "at_least"), [(1, 0, 1), (1, 0.6, 0.91), (0.6, 0, 0.98), (0.8, 0.3, 0.8)]
)
def test_real_drops_are_caught(base, head, at_least):
    assert chance_of_failing(base, head, 120) >= at_least
