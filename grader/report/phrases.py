"""Words and figures that the views share. All of it is plain text, which each view escapes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from grader.options import Target
from grader.report.model import (
    Count,
    Document,
    Estimate,
    Failure,
    Metric,
    ModelInfo,
    Report,
    Row,
    Sample,
    Suite,
    TrendPoint,
)
from grader.report.selection import Concern, Entry, dropped, found_forbidden, run_suites
from grader.report.wording import Quote, counted, plain_name

ABSENT = "–"
RECENT_POINTS = 8
_MOST_BLAMED = 5
_QUOTED_NAME = re.compile(r"(?<!`)`([^`\s](?:[^`]*[^`\s])?)`(?!`)")
_ROLES = {"key": "key fact, does not block", "shown": "does not block"}


def count_text(count: Count | None) -> str:
    if count is None:
        return ABSENT
    return f"{count} ({counted(count.errors, 'error')})" if count.errors else str(count)


def counts_text(row: Row) -> str:
    head = f"head {count_text(row.head)}"
    return f"base {count_text(row.base)}, {head}" if row.base else head


def split_names(message: str) -> list[str]:
    """A message's words and its `quoted names` in turn. With a stray backtick it is all words."""
    parts = _QUOTED_NAME.split(message)
    return [message] if any("`" in part for part in parts) else parts


def marks(entry: Entry, accepted: bool) -> list[str]:
    """What a reader needs to know of a row beyond its counts and status."""
    row = entry.row
    forbidden = "forbidden content found" if found_forbidden(row) else "forbidden content absent"
    applies = [
        (forbidden, row.role == "forbidden"),
        (_ROLES.get(row.role, ""), row.role in _ROLES),
        ("new fact", row.change == "added"),
        ("removed from the fixtures", row.change == "removed" or entry.document.removed),
        (f"needs {100 * (row.min_rate or 0):g}%", row.min_rate is not None),
        ("unconfirmed", row.unconfirmed),
        ("unsettled", row.unsettled),
        ("accepted", accepted and entry.concern == Concern.BLOCKS),
    ]
    return [mark for mark, shown in applies if shown]


def mark_meanings(entries: Sequence[Entry]) -> Iterator[str]:
    if any(entry.row.unconfirmed for entry in entries):
        yield (
            "Unconfirmed: too few samples are allowed to tell this from chance, so it counts as it "
            "stands. Raise `maxSamples` to test it."
        )
    if any(entry.row.unsettled for entry in entries):
        yield (
            "Unsettled: the run ended before it had the samples to tell this drop from chance. "
            "Run it again, or raise `max-requests` or `timeout`."
        )


def note(entry: Entry, accepted: bool) -> str:
    """A row's marks and, where it is worth a look, why head fell short."""
    evidence = entry.row.evidence
    reason = evidence.reason if evidence and entry.concern <= Concern.UNJUDGED else None
    return "; ".join(filter(None, [*marks(entry, accepted), reason]))


def blame_messages(group: Sequence[Entry]) -> list[str]:
    messages = [f"{e.document.id}: {e.row.blame.message}" for e in group if e.row.blame]
    if rest := messages[_MOST_BLAMED:]:
        facts = counted(len(rest), "more fact")
        shared = group[0].row.blame and group[0].row.blame.patch
        last = f"The same patch helps {facts}." if shared else f"No patch was found for {facts}."
        return [*messages[:_MOST_BLAMED], last]
    return messages


def why_it_ran(suite: Suite) -> str:
    renamed = suite.base_prompt not in (None, suite.prompt)
    subject = f"`{suite.prompt}`" + (f" (was `{suite.base_prompt}`)" if renamed else "")
    return f"{subject}: {'; '.join(suite.reasons)}" if suite.reasons else subject


def evidence_lines(row: Row) -> list[tuple[str, str]]:
    """Each piece of a row's evidence under its caption."""
    lines: list[tuple[str, str | None]] = []
    if evidence := row.evidence:
        close = "Found" if row.role == "forbidden" else "Near miss"
        lines += [("Base said", evidence.base), ("Head said", evidence.head)]
        lines += [(close, evidence.near_miss), ("Why", evidence.reason)]
        lines += [("Invented", claim) for claim in evidence.invented]
    lines.append(("Trend", trend_text(row.trend)))
    if not any(text for _, text in lines):
        return []
    lines.insert(0, ("Forbidden" if row.role == "forbidden" else "Sought", row.sought))
    if row.p_value is not None and dropped(row) and not row.unconfirmed:
        lines.append(("Test", f"p = {row.p_value:.2g}"))
    return [(caption, text) for caption, text in lines if text]


def trend_text(trend: Sequence[TrendPoint]) -> str:
    """The recent counts. No arrow joins two that cannot be compared."""
    if not (points := trend[-RECENT_POINTS:]):
        return ""
    text = f"{points[0].kept}/{points[0].samples}"
    for point in points[1:]:
        text += f" ‖ {point.broken} ‖ " if point.broken else " → "
        text += f"{point.kept}/{point.samples}"
    return f"{text} (since {points[0].date[:10]})"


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
        messages += [prefix + text for text in (*_truncations(suite), *suite.warnings)]
    return list(dict.fromkeys(messages))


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


def _some(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    rest = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + rest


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


def metric_value(name: str, value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.0f}" if name == "words" else f"{value:.2f}"


def metric_move(metric: Metric) -> str:
    head = metric_value(metric.name, metric.head)
    return head if metric.base is None else f"{metric_value(metric.name, metric.base)} → {head}"


def metric_moves(document: Document, names: Sequence[str]) -> list[str]:
    moves: dict[str, str] = {
        metric.name: metric_move(metric) + (" ✗" if metric.met is False else "")
        for metric in document.metrics
    }
    return [moves.get(name, ABSENT) for name in names]


def metric_cells(metric: Metric) -> list[str]:
    """Name, base, head, target and result."""
    result = {True: "met", False: "missed", None: ""}[metric.met]
    return [
        metric.name,
        metric_value(metric.name, metric.base),
        metric_value(metric.name, metric.head),
        _target_text(metric.target),
        "fails" if metric.blocking else result,
    ]


def _target_text(target: Target | None) -> str:
    if target is None or not target.gates:
        return ""
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}"
    return f"≥ {target.low:g}" if target.high is None else f"≤ {target.high:g}"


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
    if report.verdict == "skipped" and all(s.state == "unchanged" for s in report.suites):
        return (
            "No model was called. If an earlier push edited a prompt, that edit has been reverted "
            "and its result no longer applies."
        )
    return ""


def way_out(report: Report) -> str:
    """How to pass a red check, or how long its acceptance lasts."""
    if report.estimate or report.shard:
        return ""
    if report.accepted and report.accepted.by:
        return (
            "The label `mustkeep:accept` covers the prompts and fixtures as they were when it was "
            "given. A later push that changes them needs it again."
        )
    if report.verdict not in ("fail", "error"):
        return ""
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
        if suite.judge:
            parts.append(f"judge {_snapshots(suite.judge.name, suite.judge.snapshots, quote)}")
    usage = report.usage
    if usage.calls or usage.cached_calls:
        parts.append(f"{counted(usage.calls, 'call')}, {usage.cached_calls:,} cached")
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
