"""Builders of reports, for tests of what is drawn from them."""

from grader.core.facts import Passage, Verdict
from grader.core.results import (
    Blame,
    Count,
    Document,
    EditPart,
    Evidence,
    Failure,
    JudgeInfo,
    Metric,
    ModelInfo,
    Report,
    Row,
    Sample,
    Suite,
    SuiteChange,
    TrendPoint,
    Usage,
)
from grader.core.settings import Target

BASE = "a1b2c3d" + "0" * 33
HEAD = "e4f5a6b" + "0" * 33

BASE_SUMMARY = "Halden buys the harbour for $1.8 billion. The handover is in early 2028."
HEAD_SUMMARY = "Halden buys the harbour in a $4.2 million deal. The mayor resigned."
CAUSE = "line 7, 'Avoid figures unless essential'"
PATCH = """\
--- a/prompts/summarise.md
+++ b/prompts/summarise.md
@@ -6,2 +6,1 @@
 Write three sentences.
-Avoid figures unless essential.
"""


def count(text):
    kept, samples = map(int, text.split("/"))
    return Count(kept=kept, samples=samples)


def row(label="price", base="5/5", head="5/5", status="kept", **fields):
    """A lost or unstable row blocks unless it is told not to."""
    fields = {"kind": "number", "blocking": status in ("lost", "unstable"), **fields}
    return Row(label=label, base=base and count(base), head=count(head), status=status, **fields)


def lost(label="price", **fields):
    return row(label, "10/10", "0/10", "lost", **fields)


def document(*rows, id="harbour-sale", **fields):
    return Document(id=id, facts=[each.model_copy() for each in rows], **fields)


def suite(*parts, id="summarise", failures=(), **fields):
    """A suite of documents, or of one document's rows, with a failure for each blocking row."""
    documents = [document(*parts)] if parts and isinstance(parts[0], Row) else list(parts)
    failures = [
        Failure(kind="fact", message=f"{fact.label} fell", document=each.id, label=fact.label)
        for each in documents
        for fact in each.facts
        if fact.blocking
    ] + list(failures)
    verdict = "fail" if failures else "error" if fields.get("errors") else "pass"
    if fields.get("state") in ("unchanged", "deleted"):
        verdict = "skipped"
    fields = {"prompt": f"prompts/{id}.md", "verdict": verdict, **fields}
    return Suite(id=id, documents=documents, failures=failures, **fields)


def report(*suites, **fields):
    verdicts = {each.verdict for each in suites} | ({"error"} if fields.get("errors") else set())
    verdict = next((v for v in ("fail", "error", "pass") if v in verdicts), "skipped")
    return Report(suites=list(suites), **{"verdict": verdict, "base": BASE, "head": HEAD, **fields})


def span_of(text, words):
    start = text.index(words)
    return start, start + len(words)


def verdict(kept, text="", words="", reason="found"):
    return Verdict(kept, reason, words, span_of(text, words) if words else None)


def samples(text, verdicts, times=10, **fields):
    return [Sample(index=i, text=text, verdicts=verdicts, **fields) for i in range(times)]


def harbour_sale():
    price = lost(
        sought="1,800,000,000 USD",
        p_value=5.4e-6,
        evidence=Evidence(
            base="Halden buys the harbour for $1.8 billion.",
            head=HEAD_SUMMARY,
            reason="found $4.2 million",
            near_miss="$4.2 million",
        ),
        blame=Blame(
            message="Undoing line 7, 'Avoid figures unless essential', brings `price` back: "
            "0/10 → 10/10.",
            parts=[EditPart(description=CAUSE, path="prompts/summarise.md", line=7)],
            undone=count("10/10"),
            patch=PATCH,
        ),
        trend=[
            TrendPoint(commit="1" * 40, date="2026-11-02T09:00:00Z", kept=5, samples=5),
            TrendPoint(commit="2" * 40, date="2026-11-09T09:00:00Z", kept=4, samples=5),
            TrendPoint(
                commit="3" * 40, date="2026-11-20", kept=5, samples=5, broken="judge changed"
            ),
        ],
    )
    old, new = BASE_SUMMARY, HEAD_SUMMARY
    clean = verdict(True, reason="not found")
    return document(
        row("buyer", "10/10", "10/10", kind="regex", sought="/Halden/"),
        price,
        row("invented bidder", "10/10", "10/10", kind="regex", role="forbidden", sought="/Maersk/"),
        metrics=[Metric(name="compression", base=0.12, head=0.08)],
        base_samples=samples(
            old, [verdict(True, old, "Halden"), verdict(True, old, "$1.8 billion"), clean]
        ),
        head_samples=samples(
            new,
            [
                verdict(True, new, "Halden"),
                verdict(False, new, "$4.2 million", "found $4.2 million"),
                clean,
            ],
            invented=[Passage("The mayor resigned.", span_of(new, "The mayor resigned."))],
            unsupported_values=[Passage("$4.2 million", span_of(new, "$4.2 million"))],
        ),
    )


def typical():
    """A failing report with something in every part."""
    earnings = document(
        row("guidance", "30/30", "17/30", "unstable", kind="claim"),
        row("revenue", "28/30", "27/30", "flaky"),
        id="q3-earnings",
        metrics=[Metric(name="compression", base=0.1, head=0.09)],
    )
    return report(
        suite(
            harbour_sale(),
            earnings,
            reasons=["the prompt changed"],
            diff="@@ -6,1 +6,2 @@\n Write three sentences.\n+Avoid figures unless essential.\n",
            changes=[SuiteChange(subject="gate", action="changed", message="`samples`: 5 → 3")],
            warnings=["The judge `gpt-4o-mini` is a floating alias."],
            metrics=[
                Metric(
                    name="compression", base=0.11, head=0.09, target=Target(0.05, 0.15), met=True
                ),
                Metric(name="words", base=61, head=48),
            ],
            model=ModelInfo(name="gpt-4o", snapshots=["gpt-4o-2024-08-06"]),
            judge=JudgeInfo(name="gpt-4o-mini", snapshots=["gpt-4o-mini-2024-07-18"]),
        ),
        usage=Usage(calls=140, cached_calls=20, input_tokens=91000, output_tokens=6400, cost=0.29),
        reproduce="mustkeep compare --base a1b2c3d --head e4f5a6b",
        rerun="mustkeep compare --base a1b2c3d",
    )


def blamed(label="price", words=CAUSE, undone="10/10", patch=PATCH, **fields):
    parts = [EditPart(description=words)]
    blame = Blame(message=f"Undoing {words}", parts=parts, undone=count(undone), patch=patch)
    return lost(label, blame=blame, **fields)


def spread(documents=12, **fields):
    """One line of an edit costs every document its price, which the last keeps now and then."""
    price = blamed(p_value=5.4e-6, evidence=Evidence(reason="not found"))
    last = {"status": "unstable", "head": count("3/10"), "p_value": 0.0015}
    prices = [price] * (documents - 1) + [price.model_copy(update=last)]
    never = row("jobs", "0/10", "0/10", "missing")
    return suite(
        *(
            document(row("buyer"), price, *[never] * (n == 2), id=f"d{n}")
            for n, price in enumerate(prices, 1)
        ),
        **fields,
    )


def saturated(text):
    """The typical report with `text` in every place that a pull request or a model controls."""
    value = typical().model_dump()
    value["suites"].append(typical().suites[0].model_dump())
    value |= {"reproduce": text, "errors": [text], "warnings": [text], "accepted": {"by": text}}
    for number, each in enumerate(value["suites"]):
        each["prompt"] = each["diff"] = each["changes"][0]["message"] = text
        each |= {"id": text + str(number), "reasons": [text], "warnings": [], "errors": []}
        each |= {"model": {"name": text}, "judge": {"name": text, "snapshots": [text]}}
        each["failures"] = [Failure(kind="aggregate", message=text)]
        sale = each["documents"][0]
        sale["id"] = sale["path"] = text
        unsupported = [Passage(text, (0, 1), text)]
        sale["head_samples"] = samples(text, [], 1, unsupported_values=unsupported)
        price = sale["facts"][1]
        price["label"] = price["sought"] = price["trend"][-1]["broken"] = text
        price["blame"] |= {"message": text, "patch": text, "parts": [{"description": text}]}
        price["evidence"] = Evidence(
            base=text, head=text, reason=text, near_miss=text, invented=[text]
        )
    return Report.model_validate(value)
