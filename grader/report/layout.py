"""The sections of a report with their words, in the one order of every view.

A new section of paragraphs, notes or a table needs one `yield` here, and nothing else.
"""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from grader.core.lists import unique
from grader.core.results import (
    Document,
    Estimate,
    Failure,
    JudgeInfo,
    ModelInfo,
    Report,
    Suite,
    Usage,
)
from grader.core.text import counted, listed, some
from grader.prompts.template import SEPARATE
from grader.report import rows, sentences
from grader.report.rows import (
    Concern,
    ShownRow,
    code_name,
    plain_name,
    run_suites,
    suite_prefix,
    touched_suites,
)
from grader.report.sentences import ICONS, Paragraph, Tone, causes, cost_of_1000


def failures_without_row(suite: Suite) -> list[Failure]:
    rows = {
        (document.id, row.label)
        for document in suite.documents
        for row in document.facts
        if row.blocking
    }
    return [
        failure
        for failure in suite.failures
        if failure.kind in ("aggregate", "metric") or (failure.document, failure.label) not in rows
    ]


def other_failures(suite: Suite) -> Iterator[str]:
    for failure in failures_without_row(suite):
        yield f"{failure.message} (accepted)" if failure.accepted else failure.message


def suite_errors(suite: Suite) -> list[str]:
    """Lists every error once, with the documents that share it. Theirs, the causes, come first."""
    documents: dict[str, list[str]] = {}
    for document in suite.documents:
        for error in document.errors:
            documents.setdefault(error, []).append(document.id)
    return [f"{some(ids)}: {error}" for error, ids in documents.items()] + suite.errors


def _suite_warnings(suite: Suite) -> Iterator[str]:
    yield from sentences.prompt_notes(suite)
    for position, side in enumerate(("base", "head")):
        if cut := [
            document.id
            for document in suite.documents
            for sample in document.sides[position]
            if sample.truncated
        ]:
            summaries = counted(len(cut), f"{side} summary was", f"{side} summaries were")
            yield f"{summaries} cut off by the token limit and graded that way ({some(cut)})."
    yield from suite.warnings


def _of_suites(report: Report, messages: Callable[[Suite], Iterable[str]]) -> list[str]:
    return [
        suite_prefix(report, suite) + message
        for suite in report.suites
        for message in messages(suite)
    ]


def _own_changes(report: Report) -> list[str]:
    """Lists how the pull request changes its own test. Additions, the safest, go last."""
    changes = [("", change) for change in report.changes]
    changes += [
        (suite_prefix(report, suite), change) for suite in report.suites for change in suite.changes
    ]
    changes.sort(key=lambda pair: (pair[1].action == "added", pair[1].subject == "fact"))
    return [prefix + change.message for prefix, change in changes if not change.patch]


def _of_documents(report: Report, remark: Callable[[Document], str]) -> list[str]:
    return [
        f"{suite_prefix(report, suite)}{document.id}: {text}"
        for suite in report.suites
        for document in suite.documents
        if (text := remark(document))
    ]


def _unsupported_values(document: Document) -> str:
    """Lists the numbers and dates that head wrote and the document lacks."""
    base, head = (
        Counter(
            text
            for sample in samples
            for text in dict.fromkeys(value.text for value in sample.unsupported_values)
        )
        for samples in document.sides
    )
    total = len(document.head_samples)
    return some(
        f"“{text}” in {count} of {total}{' (base too)' if text in base else ''}"
        for text, count in head.most_common()
    )


def _other_differences(document: Document) -> str:
    """Lists what one side's summaries say beyond the document's rows."""
    sides = {"no longer": document.no_longer_said, "now": document.newly_said}
    return "; ".join(
        f"head {when} says {listed(f'“{phrase}”' for phrase in phrases)}"
        for when, phrases in sides.items()
        if phrases
    )


def explanation(report: Report) -> str:
    """Says what the headline leaves unsaid, where there are no rows to say it."""
    if report.missing_key:
        passes = report.verdict != "error" and not report.accepted
        return (
            "A prompt needs testing, and its model cannot be called without its provider's "
            "key. Pull requests from forks and Dependabot get no secrets; a "
            "maintainer can evaluate one by running the workflow by hand with `pull-request`."
        ) + (" The check passes only because `on-missing-key` is `skip`." if passes else "")
    if report.verdict == "skipped" and not (touched_suites(report) or sentences.finding(report)):
        return (
            "No model was called. If an earlier push edited a prompt, that edit has been reverted "
            "and its result no longer applies."
        )
    return ""


def way_out(report: Report) -> str:
    """Says how to pass a red check, or how long its acceptance lasts."""
    if report.estimate or report.shard or not report.suites:  # no label mends bad input
        return ""
    if report.accepted and report.accepted.by:
        return (
            "The label `mustkeep:accept` covers the prompts and fixtures as they were when it was "
            "given. A later push that changes them needs it again."
        )
    if report.verdict not in ("fail", "error") or report.untested_blocks:  # which says it too
        return ""
    if report.drift:  # there is no pull request to label
        return "Pin an earlier snapshot, or adapt the prompt." if report.regressions else ""
    question = (
        "Intended, or a false alarm?"
        if report.verdict == "fail"
        else "Need to merge without a verdict?"
    )
    return (
        f"{question} Add the label `mustkeep:accept` to the pull request (locally, `--accept`) "
        "to pass the check and leave a record."
    )


def retry(report: Report, entries: Sequence[ShownRow]) -> str:
    """Gives the command that runs the worst row alone, on the work tree."""
    if report.rerun and not (report.partial or report.accepted):
        for entry in entries:
            if entry.concern == Concern.BLOCKS and not entry.document.removed:
                case = ["--document", entry.document.id, "--fact", entry.row.label]
                return f"{report.rerun} {shlex.join(case)}"
    return ""


def why_it_ran(suite: Suite) -> str:
    was = f" (was `{suite.base_prompt}`)" if suite.base_prompt not in (None, suite.prompt) else ""
    return f"`{suite.prompt}`{was}: {'; '.join(suite.reasons)}"


def estimate_lines(estimate: Estimate) -> list[tuple[str, str]]:
    is_shared = estimate.requests not in (None, estimate.summaries)
    counts = {
        "Summaries": estimate.summaries,
        "Requests for them": estimate.requests if is_shared else None,
        "Judge calls": estimate.judge_calls,
        "Already cached": estimate.cached_calls,
        "Calls at most, with resampling": estimate.max_calls,
        "Estimated input tokens": estimate.input_tokens,
        "Estimated output tokens": estimate.output_tokens,
    }
    lines = [(name, f"{count:,}") for name, count in counts.items() if count is not None]
    if estimate.cost is not None:
        lines.append(("Estimated cost", money(estimate.cost)))
    if is_shared:
        tokens, cost = f"{estimate.input_tokens_without_n:,} input tokens", estimate.cost_without_n
        lines.append(("If the server gives one summary a request", money(cost) if cost else tokens))
    return lines


def money(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def document_place(variable: str) -> str:
    if variable == SEPARATE:
        return "document as its own message"
    return f"document in the variable {code_name(variable)}"


def footer(report: Report) -> list[str]:
    """Lists the commits, the models, the judges and what the run used."""
    parts = [f"base {code_name(report.base[:7])}"] if report.base else []
    parts.append(f"head {code_name(report.head[:7])}" if report.head else "head: work tree")
    for suite in run_suites(report):
        if suite.model:
            model = _model_text(suite.model)
            before = _model_text(suite.base_model) if suite.base_model else model
            kind = suite.model.kind
            parts.append(f"{kind} {model}" if before == model else f"{kind} {before} → {model}")
        if suite.document_var:
            parts.append(document_place(suite.document_var))
        if suite.judge:
            parts.append(f"judge {_model_text(suite.judge)}")
    return unique([*parts, *usage_parts(report.usage)])


def usage_parts(usage: Usage) -> Iterator[str]:
    if usage.calls or usage.cached_calls:
        yield f"{counted(usage.calls, 'call')}, {usage.cached_calls:,} cached"
    if usage.input_tokens or usage.output_tokens:
        yield f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"


def costs(report: Report) -> str:
    """Says what the run cost, and what the edit does to the bill. It leaves out what is unknown."""
    usage, said = report.usage, []
    if usage.cost is not None and usage.calls:
        said.append(f"This run cost {money(usage.cost)}.")
    elif usage.cost is not None and usage.cached_calls:
        said.append("This run cost nothing, as every answer was cached.")
    moves = [
        suite_prefix(report, suite, " ") + move
        for suite in run_suites(report)
        if (move := _production_cost(suite))
    ]
    if moves:
        said.append(f"1,000 summaries in production: {', '.join(moves)}.")
    return " ".join(said)


def _production_cost(suite: Suite) -> str | None:
    documents = [document for document in suite.documents if not document.removed]
    head = cost_of_1000(suite.model, (document.head_samples for document in documents))
    base = cost_of_1000(suite.base_model, (document.base_samples or () for document in documents))
    if head is None:
        return None
    if not base:
        return money(head)
    if not (percent := round(100 * (head / base - 1))):
        return f"{money(head)}, as before"
    return f"{money(base)} → {money(head)} ({percent:+,}%)"


def _model_text(model: ModelInfo | JudgeInfo) -> str:
    name, answered = code_name(model.name), ", ".join(map(code_name, model.snapshots[:3]))
    if all(snapshot.startswith(model.name) for snapshot in model.snapshots):
        return answered or name
    return f"{name} ({answered})"


class Priority(IntEnum):
    """The order in which sections are given room, where a comment must be cut."""

    FAILURES = 0
    CAUSES = 1
    ACTIONS = 2  # what went wrong, and what to do
    WARNINGS = 3  # the last that is shown in the open
    EVERY_ROW = 4
    EVIDENCE = 5  # the last that a terminal prints
    BACKGROUND = 6
    OTHER_FACTS = 7


@dataclass(frozen=True, kw_only=True)
class Section:
    """One section. Its texts are plain, with `quoted names`, and each view escapes them."""

    priority: Priority = Priority.ACTIONS
    title: str = ""
    tone: Tone = "neutral"
    id: str = ""  # of its element on the page


@dataclass(frozen=True)
class Paragraphs(Section):
    items: Sequence[Paragraph]


@dataclass(frozen=True)
class Notes(Section):
    items: Sequence[str]


@dataclass(frozen=True)
class Grid(Section):
    """A table of plain texts."""

    headers: Sequence[str]
    items: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Facts(Section):
    """The rows. Each view puts those that changed first, and lists as many as it has room for."""

    items: Sequence[ShownRow]


@dataclass(frozen=True)
class Details(Section):
    """What the summaries said of the rows."""

    items: Sequence[ShownRow]


@dataclass(frozen=True)
class Footnotes(Section):
    items: Sequence[str]


AnySection = Paragraphs | Notes | Grid | Facts | Details | Footnotes


def sections(report: Report, entries: Sequence[ShownRow]) -> list[AnySection]:
    """Lists what follows the headline. `entries` are the report's shown rows."""
    return [section for section in _in_order(report, entries) if section.items]


def _in_order(report: Report, entries: Sequence[ShownRow]) -> Iterator[AnySection]:
    yield Paragraphs(causes(report, entries), priority=Priority.CAUSES, id="cause")
    if not report.regressions:  # so these are what blocks, if anything does
        yield from _unchecked(report)
    yield _paragraph(explanation(report))
    lines = sentences.suite_headlines(report)
    suites = [f"{ICONS[tone]} {plain_name(name)}: {text}" for name, (tone, text) in lines]
    yield Notes(suites, priority=Priority.WARNINGS, title="By suite", id="suites")
    if report.estimate:
        yield Grid(["Plan", ""], estimate_lines(report.estimate))
    yield Facts(entries)
    title = "What else changed (this does not block)"
    yield Notes(_of_documents(report, _other_differences), priority=Priority.EVIDENCE, title=title)
    failures = _of_suites(report, other_failures)
    yield Notes(failures, priority=Priority.FAILURES, title="Other failures", tone="fail")
    if report.regressions:
        yield from _unchecked(report)
    patches = [
        Paragraph(change.message, code=change.patch) for change in report.changes if change.patch
    ]
    yield Paragraphs(patches, title="The config needs a patch", tone="warn")
    yield from _unguarded(report)
    yield Notes(_own_changes(report), title="Changes to the test itself", tone="warn")
    warnings = unique(report.warnings + _of_suites(report, _suite_warnings))
    yield Notes(warnings, priority=Priority.WARNINGS, title="Warnings")
    if not report.estimate:
        yield _paragraph(costs(report))
    yield Details(entries)
    title = "Numbers and dates that are not in the document"
    yield Notes(_of_documents(report, _unsupported_values), priority=Priority.EVIDENCE, title=title)
    yield Notes(
        _of_suites(report, rows.metric_lines),
        priority=Priority.EVIDENCE,
        title="Metrics",
        id="metrics",
    )
    yield Grid(
        *rows.metric_table(report), priority=Priority.OTHER_FACTS, title="Metrics by document"
    )
    edits = [
        Paragraph(why_it_ran(suite), code=suite.diff)
        for suite in run_suites(report)
        if suite.diff or suite.reasons
    ]
    yield Paragraphs(edits, priority=Priority.BACKGROUND, title="Why this ran", id="edit")
    yield Footnotes(footer(report))
    yield _paragraph(way_out(report))
    if command := retry(report, entries):
        yield _paragraph("To try a fix on one case, in your work tree:", command)
    if report.reproduce and run_suites(report):
        yield _paragraph("To reproduce this run:", report.reproduce)


def _unchecked(report: Report) -> Iterator[AnySection]:
    """Yields the errors, and the changes that no sample tried with the ways on."""
    errors = report.errors + _of_suites(report, suite_errors)
    yield Notes(errors, title="What could not be checked", tone="error")
    if report.untested_blocks and not report.accepted:
        yield _paragraph(
            "Review the changes below. If they are as meant, add the label `mustkeep:accept` "
            "(locally, `--accept`) to pass the check."
        )
    title = "Changes that were not tested"
    title += "" if report.untested_blocks else " (this does not block)"
    yield Notes([*sentences.untested_lines(report)], title=title, tone="warn")
    if report.untested_config:
        text = (
            "Let a suite run the application: add this to mustkeep.yml, and set `allow-commands`."
        )
        yield _paragraph(text, report.untested_config, "yaml", "How to have such changes tested")


def _unguarded(report: Report) -> Iterator[AnySection]:
    """Yields the edits that no suite reads, and how to test them: folded, beside worse news."""
    title = "Prompt edits that were not tested"
    yield Notes([*sentences.unguarded_lines(report)], title=title, tone="warn")
    if not report.unguarded:
        return
    text = "`unguarded: ignore` in mustkeep.yml turns this notice off."
    if report.unguarded_blocks:
        text = "`unguarded: fail` in mustkeep.yml makes this fail the check."
    how = "a suite's `prompt` and `vars` must send this text."
    text += f" To test such edits, {'add this there:' if report.unguarded_config else how}"
    fold = (
        "How to have such edits tested" if report.exit_code and not report.unguarded_blocks else ""
    )
    yield _paragraph(text, report.unguarded_config, "yaml", fold)


def _paragraph(text: str, code: str = "", language: str = "sh", fold: str = "") -> Paragraphs:
    """Makes a section of one paragraph, which a comment folds if `fold` gives it a title."""
    paragraphs = [Paragraph(text, code=code, language=language)] if text else []
    return Paragraphs(
        paragraphs, title=fold, priority=Priority.EVIDENCE if fold else Priority.ACTIONS
    )
