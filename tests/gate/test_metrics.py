import pytest

from grader.core.results import Document, Sample
from grader.core.settings import Target
from tests.gate.build import decided

TARGETS = {
    "format": Target(low=1),
    "coherence": Target(low=0.8),
    "compression": Target(0.05, 0.15),
    "grounded": Target(low=0.8),
}
ALL, NONE = [1] * 5, [0] * 5


def measured(name, base, head, number=0, **fields):
    def side(values):
        return [
            Sample(index=n, text="Sold.", metrics={name: value}) for n, value in enumerate(values)
        ]

    base_samples = None if base is None else side(base)
    return Document(id=f"d{number}", base_samples=base_samples, head_samples=side(head), **fields)


def gated(name, sides, **sampling):
    documents = [measured(name, *pair, number) for number, pair in enumerate(sides)]
    sampling.setdefault("samples", len(sides[0][1]))
    return decided(*documents, targets={name: TARGETS[name]}, **sampling)


@pytest.mark.parametrize(
    ("name", "sides", "verdict"),
    [
        ("format", [(ALL, ALL)], "pass"),
        ("format", [(ALL, NONE)], "fail"),
        ("format", [([1, 1, 1], [0, 0, 0])], "fail"),
        ("format", [([1], [0])] * 2, "fail"),
        ("format", [([1], [0]), ([1], [1])], "pass"),
        ("format", [([1, 1, 1, 1, 0], NONE)], "fail"),
        ("format", [([1, 1, 1], [0, 0, 0])] + [([1, 1, 1], [1, 1, 1])] * 19, "fail"),
        ("format", [(ALL, NONE)] + [([1, 1, 1, 1, 0], [1, 0, 1, 1, 1])] * 8, "fail"),
        ("format", [(ALL, [1, 1, 1, 1, 0])] * 2, "pass"),
        ("format", [(ALL, [1, 1, 1, 1, 0])] * 8, "fail"),
        ("format", [(NONE, NONE)], "pass"),
        ("format", [(None, [1, 1, 1, 1, 0])], "fail"),
        ("format", [(None, ALL)], "pass"),
        ("coherence", [(ALL, [0.8] * 5)] * 9, "pass"),
        ("coherence", [([0.5] * 5, [0.75] * 5)] * 9, "pass"),
        ("coherence", [([1, 1, 0.75, 0.75, 1], [0.75, 0.5, 0.75, 0.5, 1])], "pass"),
        ("coherence", [([1, 1, 0.75, 0.75, 1], [0.75, 0.5, 0.75, 0.5, 1])] * 3, "fail"),
        ("compression", [([0.1, 0.11, 0.12], [0.3, 0.2, 0.4])], "fail"),
        ("compression", [([0.1, 0.11, 0.12], [0.01, 0.02, 0.03])], "fail"),
        ("compression", [([0.3, 0.31, 0.32], [0.6, 0.62, 0.61])], "fail"),
        ("compression", [([0.3, 0.35, 0.32], [0.31, 0.36, 0.34])], "pass"),
        ("compression", [([0.3, 0.35, 0.32], [0.31, 0.36, 0.34])] * 40, "fail"),
        ("compression", [([0.5] * 5, [0.04] * 5)], "pass"),
        ("grounded", [(ALL, NONE)], "pass"),
        ("coherence", [(ALL, [1, 1, 1, 1, None])], "error"),
        ("coherence", [([None] * 5, ALL)], "error"),
        ("coherence", [(ALL, [0, 0, 0, 0, None])], "fail"),
        ("coherence", [(None, [0.5, None, None, None, None])], "error"),
    ],
)
def test_a_metric_blocks_when_it_misses_its_target_and_is_worse_beyond_noise(name, sides, verdict):
    suite = gated(name, sides)
    assert suite.verdict == verdict
    assert suite.metrics[0].blocking == (verdict == "fail")


@pytest.mark.parametrize(
    ("sides", "sampling", "verdict"),
    [
        ((NONE, NONE), {"gate": "strict"}, "fail"),
        ((NONE, ALL), {"gate": "strict"}, "pass"),
        ((ALL, NONE), {"gate": "report"}, "pass"),
        ((None, NONE), {"gate": "report"}, "pass"),
        ((ALL, [None] * 5), {"gate": "report"}, "error"),
        ((ALL, [1, 1, 1, 1, 0]), {"max_samples": 5}, "fail"),
        ((NONE, NONE), {"max_samples": 5}, "pass"),
    ],
)
def test_the_other_gates_and_resampling_off(sides, sampling, verdict):
    assert gated("format", [sides], **sampling).verdict == verdict


def test_a_mean_of_part_of_the_suite_does_not_fail_it():
    documents = [measured("coherence", None, [0.7] * 5), measured("coherence", None, [], 1)]
    assert decided(*documents, targets=TARGETS, gate="strict").verdict == "error"


@pytest.mark.parametrize("targets", [{}, {"coherence": Target()}])
def test_a_metric_that_is_only_shown_neither_blocks_nor_errs(targets):
    suite = decided(measured("coherence", ALL, [0, 0, 0, 0, None]), targets=targets)
    (metric,) = suite.metrics
    assert suite.verdict == "pass"
    assert metric.base == 1
    assert metric.head == 0
    assert metric.met is None


def test_means_use_the_first_samples_of_documents_that_are_still_there():
    suite = decided(
        measured("words", [10, 20, 900], [30, 50, 900]),
        measured("words", [25, 25], [60, 60], 1),
        measured("words", [900, 900], [900, 900], 2, removed=True),
        samples=2,
    )
    means = [[(m.base, m.head) for m in part.metrics] for part in [suite, *suite.documents]]
    assert means == [[(20, 50)], [(15, 40)], [(25, 60)], []]


def test_grounded_is_met_only_where_every_summary_is_above_the_value():
    assert gated("grounded", [(ALL, [1, 1, 1, 1, 0.8])]).metrics[0].met is False


@pytest.mark.parametrize(
    ("name", "sides", "message"),
    [
        (
            "compression",
            [([0.1] * 5, [0.2] * 5), ([0.1] * 5, [0.4] * 5)],
            "The metric compression is 0.30 (base: 0.10) and misses its target of 0.05 to 0.15, "
            "most of all in d1 (0.40) and d0 (0.20).",
        ),
        (
            "coherence",
            [(None, [0.799] * 5)],
            "The metric coherence is 0.799 and misses its target of at least 0.8, "
            "most of all in d0 (0.799).",
        ),
    ],
)
def test_a_failure_names_the_metric_its_target_and_the_worst_documents(name, sides, message):
    (failure,) = gated(name, sides).failures
    assert failure.kind == "metric"
    assert failure.message == message
