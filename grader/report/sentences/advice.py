"""The words that tell a reader what to do next."""

import re
import shlex
from collections.abc import Sequence

from grader.core.escaping import for_log, one_line
from grader.core.results import Report
from grader.report.selection import Concern, RowEntry, run_suites, untested_edits

RETRY = "To try a fix on one case, in your work tree:"
REPRODUCE = "To reproduce this run:"
_TAKES_A_CASE = re.compile(r"mustkeep (compare|run)\b")
_HEAD_FLAG = re.compile(r" --head \w+")
_MAX_RETRY = 400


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
    if report.verdict == "skipped" and all(s.state == "unchanged" for s in report.suites):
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


def reproduction(report: Report) -> str:
    return report.reproduce if run_suites(report) else ""


def retry(report: Report, entries: Sequence[RowEntry]) -> str:
    """Narrows the run's command to its worst row, and frees head so that it sees a new edit."""
    command = reproduction(report).rpartition("\n")[2]
    failing = (e for e in entries if e.concern == Concern.BLOCKS and not e.document.removed)
    worst = next(failing, None)
    if worst is None or report.partial or report.accepted or not _TAKES_A_CASE.search(command):
        return ""
    case = shlex.join(["--document", worst.document.id, "--fact", worst.row.label])
    command = f"{_HEAD_FLAG.sub('', command, count=1)} {case}"
    # A command that a view would have to alter would not find its case.
    return command if for_log(one_line(command)) == command and len(command) <= _MAX_RETRY else ""
