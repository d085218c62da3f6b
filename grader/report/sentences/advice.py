"""The words that tell a reader what to do next."""

import shlex
from collections.abc import Sequence

from grader.core.results import Report
from grader.report.selection import Concern, ShownRow, touched_suites, untested_edits


def explanation(report: Report) -> str:
    """Says what the headline leaves unsaid, where there are no rows to say it."""
    if report.missing_key:
        passes = report.verdict != "error" and not report.accepted
        return (
            "A prompt needs testing, and its model cannot be called without a key: set `api-key` "
            "or `OPENAI_API_KEY`. Pull requests from forks and Dependabot get no secrets; a "
            "maintainer can evaluate one by running the workflow by hand with `pull-request`."
        ) + (" The check passes only because `on-missing-key` is `skip`." if passes else "")
    if any(map(untested_edits, report.suites)) or report.unguarded or report.unsearched:
        return ""
    if report.verdict == "skipped" and not touched_suites(report):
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
    if report.verdict not in ("fail", "error"):
        return ""
    if report.drift:  # there is no pull request to label
        return "Pin an earlier snapshot, or adapt the prompt." if report.regressions else ""
    question = "Intended, or a false alarm?" if report.verdict == "fail" else "Cannot wait?"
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
