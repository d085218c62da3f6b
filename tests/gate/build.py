"""Suites written as strings, one character a sample: 1 kept, 0 lost, ? unjudged, x no summary."""

from itertools import cycle, islice

from grader.core.facts import Verdict
from grader.core.results import Document, Row, Sample, Suite
from grader.core.settings import Sampling
from grader.gate.suite import decide, samples_wanted

KEPT = {"1": True, "0": False, "?": None}


def rate(kept, samples):
    return "1" * kept + "0" * (samples - kept)


def samples(patterns, text="A summary."):
    """One pattern a row."""
    return [
        Sample(index=index, error="HTTP 500")
        if "x" in marks
        else Sample(
            index=index,
            text=text and f"{text} {index}",
            verdicts=[Verdict(KEPT[mark], "") for mark in marks],
        )
        for index, marks in enumerate(zip(*patterns, strict=True))
    ]


def document(facts, name="sale", text="A summary.", **row):
    """`facts` maps each label to its (base, head) patterns. A base of None is no base."""
    bases, heads = zip(*facts.values(), strict=True)
    return Document(
        id=name,
        facts=[Row(**{"label": label, "kind": "number", **row}) for label in facts],
        base_samples=None if bases[0] is None else samples(bases),
        head_samples=samples(heads, text),
    )


def decided(*documents, targets=None, **sampling):
    plan = Sampling(**{"rows": 120, **sampling})
    fields = {"sampling": plan, "targets": targets or {}, "documents": documents}
    return decide(Suite(id="summarise", prompt="summarise.md", **fields))


def sampled(base, head, row=None, **sampling):
    """Decide one fact whose patterns repeat for as long as the gate asks for samples."""
    plan, size = Sampling(**{"rows": 120, **sampling}), 0
    while True:
        sides = [side and "".join(islice(cycle(side), size)) for side in (base, head)]
        drawn = document({"price": sides}, **(row or {}))
        wanted = samples_wanted(drawn, plan)
        if wanted <= size:
            return decided(drawn, **sampling)
        size = wanted


def only_row(suite):
    (only,) = suite.documents
    (row,) = only.facts
    return row
