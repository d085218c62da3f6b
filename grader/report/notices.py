"""What the views say beside the rows. All of it is plain text, which each view escapes."""

from collections import Counter
from collections.abc import Iterable, Iterator

from grader.core.english import counted, listed
from grader.core.results import Estimate, ModelInfo, Sample, Uncovered
from grader.inputs.prompts.document_var import SEPARATE
from grader.report.model import Document, Failure, Report, Suite
from grader.report.selection import run_suites, untested_edits
from grader.report.wording import Quote, plain_name


def _each_suite(report: Report) -> Iterator[tuple[Suite, str]]:
    """Each suite, with the prefix that tells it from the others where there are any."""
    run = [suite.id for suite in run_suites(report)]
    for suite in report.suites:
        alone = len(report.suites) == 1 or run == [suite.id]
        yield suite, "" if alone else f"{suite.id}: "


def failures_without_row(suite: Suite) -> list[Failure]:
    rows = {(d.id, row.label) for d in suite.documents for row in d.facts if row.blocking}
    return [
        failure
        for failure in suite.failures
        if failure.kind in ("aggregate", "metric") or (failure.document, failure.label) not in rows
    ]


def other_failures(report: Report) -> list[str]:
    return [
        prefix + failure.message + (" (accepted)" if failure.accepted else "")
        for suite, prefix in _each_suite(report)
        for failure in failures_without_row(suite)
    ]


def errors(report: Report) -> list[str]:
    """Every error once, with the documents that share it."""
    messages = list(report.errors)
    for suite, prefix in _each_suite(report):
        messages += [prefix + error for error in suite.errors if error not in report.errors]
        said = "\n".join(report.errors + suite.errors)
        documents: dict[str, list[str]] = {}
        for document in suite.documents:
            for error in dict.fromkeys(document.errors):
                documents.setdefault(error, []).append(document.id)
        messages += [
            f"{prefix}{_some(ids)}: {error}"
            for error, ids in documents.items()
            if f"{ids[0]}: {error}" not in said and error not in report.errors
        ]
    return list(dict.fromkeys(messages))


def warnings(report: Report) -> list[str]:
    messages = list(report.warnings)
    for suite, prefix in _each_suite(report):
        messages += [
            prefix + text for text in (*prompt_notes(suite), *_truncations(suite), *suite.warnings)
        ]
    return list(dict.fromkeys(messages))


def prompt_notes(suite: Suite) -> Iterator[str]:
    """Where what is tested may not be what the application sends."""
    why = "only running the code would show when and how that text is sent"
    if edited := untested_edits(suite):
        yield f"The edit of {_lines(edited)} was not tested: {why}."
    if suite.state == "unchanged":
        return
    if others := [each for each in suite.uncovered if each not in edited]:
        yield f"The test does not cover {_lines(others)}: {why}."
    if suite.document_var_guessed:
        yield (
            f"The document went into `{suite.document_var}`, the only variable without a value. "
            "If that is right, name it as `documentVar`; if not, give it a value under `vars`."
        )


def _lines(places: list[Uncovered]) -> str:
    return listed(
        (
            f"`{each.path}:{each.line}"
            + (f"-{each.last_line}`" if each.last_line > each.line else "`")
            + " (removed)" * each.removed
            for each in places
        ),
        most=10,
    )


def document_place(suite: Suite, quote: Quote = plain_name) -> str:
    if suite.document_var in (None, SEPARATE):
        return "document as its own message"
    return f"document in the variable {quote(suite.document_var or '')}"


def _truncations(suite: Suite) -> Iterator[str]:
    for side in ("base", "head"):
        cut = [
            document.id
            for document in suite.documents
            for sample in (document.head_samples if side == "head" else document.base_samples or [])
            if sample.truncated
        ]
        if cut:
            summaries = counted(len(cut), f"{side} summary was", f"{side} summaries were")
            yield f"{summaries} cut off by the token limit and graded that way ({_some(cut)})."


def _some(names: Iterable[str]) -> str:
    return listed(dict.fromkeys(names), most=3)


def own_changes(report: Report) -> list[str]:
    """What the pull request changes about its own test. Additions, the safest, go last."""
    changes = [("", change) for change in report.changes]
    changes += [(prefix, c) for suite, prefix in _each_suite(report) for c in suite.changes]
    changes.sort(key=lambda pair: (pair[1].action == "added", pair[1].subject == "fact"))
    return [prefix + change.message for prefix, change in changes]


def unsupported_values(report: Report) -> list[str]:
    """For each document, the numbers and dates that head wrote and the document lacks."""
    return [
        f"{prefix}{document.id}: {found}"
        for suite, prefix in _each_suite(report)
        for document in suite.documents
        if (found := _unsupported_in(document))
    ]


def _unsupported_in(document: Document) -> str:
    def tally(samples: list[Sample]) -> Counter[str]:
        return Counter(
            text for s in samples for text in dict.fromkeys(v.text for v in s.unsupported_values)
        )

    head, base = tally(document.head_samples), tally(document.base_samples or [])
    return _some(
        f"“{text}” in {count} of {len(document.head_samples)}"
        + (" (base too)" if text in base else "")
        for text, count in head.most_common()
    )


def why_it_ran(suite: Suite) -> str:
    renamed = suite.base_prompt not in (None, suite.prompt)
    subject = f"`{suite.prompt}`" + (f" (was `{suite.base_prompt}`)" if renamed else "")
    reasons = "; ".join(suite.reasons)
    if suite.prompt in reasons and not renamed:
        return reasons
    return f"{subject}: {reasons}" if reasons else subject


def estimate_lines(estimate: Estimate) -> list[tuple[str, str]]:
    lines = [
        ("Summaries", f"{estimate.summaries:,}"),
        ("Judge calls", f"{estimate.judge_calls:,}"),
        ("Already cached", f"{estimate.cached_calls:,}"),
        ("Calls at most, with resampling", f"{estimate.max_calls:,}"),
        ("Estimated input tokens", f"{estimate.input_tokens:,}"),
        ("Estimated output tokens", f"{estimate.output_tokens:,}"),
    ]
    return lines if estimate.cost is None else [*lines, ("Estimated cost", _money(estimate.cost))]


def _money(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def explanation(report: Report) -> str:
    """What a headline leaves unsaid, where there are no rows to say it."""
    if report.missing_key:
        passes = report.verdict != "error" and not report.accepted
        return (
            "A prompt needs testing, and its model cannot be called without a key: set `api-key` "
            "or `OPENAI_API_KEY`. Pull requests from forks and Dependabot get no secrets; a "
            "maintainer can evaluate one by running the workflow by hand with `pull-request`."
        ) + (" The check passes only because `on-missing-key` is `skip`." if passes else "")
    if any(map(untested_edits, report.suites)) or report.unguarded or report.unsearched:
        return ""
    if report.verdict == "skipped" and all(s.state == "unchanged" for s in report.suites):
        return (
            "No model was called. If an earlier push edited a prompt, that edit has been reverted "
            "and its result no longer applies."
        )
    return ""


def way_out(report: Report) -> str:
    """How to pass a red check, or how long its acceptance lasts."""
    if report.estimate or report.shard or not report.suites:  # no label mends bad input
        return ""
    if report.accepted and report.accepted.by:
        return (
            "The label `mustkeep:accept` covers the prompts and fixtures as they were when it was "
            "given. A later push that changes them needs it again."
        )
    if report.verdict not in ("fail", "error"):
        return ""
    if report.drift:  # there is no pull request to label
        return "Pin an earlier snapshot, or adapt the prompt." if report.regressions else ""
    question = "Intended, or a false alarm?" if report.verdict == "fail" else "Cannot wait?"
    return (
        f"{question} Add the label `mustkeep:accept` to the pull request (locally, `--accept`) "
        "to pass the check and leave a record."
    )


def footer(report: Report, quote: Quote = plain_name) -> list[str]:
    """Commits, models, judges and what the run used."""
    parts = [f"base {quote(report.base[:7])}"] if report.base else []
    parts.append(f"head {quote(report.head[:7])}" if report.head else "head: work tree")
    for suite in run_suites(report):
        if suite.model:
            model = _model_text(suite.model, quote)
            before = _model_text(suite.base_model, quote) if suite.base_model else model
            parts.append(f"model {model}" if before == model else f"model {before} → {model}")
        if suite.document_var:
            parts.append(document_place(suite, quote))
        if suite.judge:
            parts.append(f"judge {_snapshots(suite.judge.name, suite.judge.snapshots, quote)}")
    usage = report.usage
    if usage.calls or usage.cached_calls:
        parts.append(f"{counted(usage.calls, 'call')}, {usage.cached_calls:,} cached")
    if usage.input_tokens or usage.output_tokens:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out")
    if usage.cost is not None and not report.estimate:
        parts.append(f"cost {_money(usage.cost)}")
    return list(dict.fromkeys(parts))


def _model_text(model: ModelInfo, quote: Quote) -> str:
    return _snapshots(model.name, model.snapshots, quote)


def _snapshots(name: str, snapshots: list[str], quote: Quote) -> str:
    answered = ", ".join(map(quote, snapshots[:3]))
    if snapshots and all(snapshot.startswith(name) for snapshot in snapshots):
        return answered
    return f"{quote(name)} ({answered})" if snapshots else quote(name)
