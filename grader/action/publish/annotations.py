"""Chooses which lines of the pull request to mark, and with what."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from grader.core.errors import Problem
from grader.core.paths import split_selector
from grader.core.results import Report, Suite
from grader.report.sentences import untested

Level = Literal["error", "warning"]

_SHOWN = 10  # the runner drops any more of one level; a check run would take 50
_MAX_MESSAGE = 4000
_UNGUARDED = "This edits text that reads like a prompt, and no suite in mustkeep.yml reads it."
_NOT_TESTED = "This edit was not tested: only running the code would show when it is sent."


@dataclass(frozen=True)
class Annotation:
    level: Level
    message: str
    path: str | None = None
    line: int | None = None
    title: str = "mustkeep"


def annotations_of(report: Report, problems: Sequence[Problem] = ()) -> list[Annotation]:
    """Lists the most important first. `problems` are the report's errors with their places."""
    level: Level = "error" if report.exit_code else "warning"
    found = [Annotation(level, problem.message, problem.path, problem.line) for problem in problems]
    for suite in report.suites:
        found += _failures(suite, level)
    if not problems:
        found += (Annotation(level, error) for error in report.errors)
    edits = [] if report.shard else report.unguarded
    for suite in report.suites:
        if suite.errors:
            found.append(Annotation(level, "\n".join(suite.errors), *_place(suite)))
        found += (
            Annotation("warning", _NOT_TESTED, lines.path, lines.line)
            for lines in suite.uncovered
            if lines.edited and not untested.is_among(lines, edits)
        )
    edit_level: Level = level if report.unguarded_blocks else "warning"
    found += (Annotation(edit_level, _UNGUARDED, edit.path, edit.line) for edit in edits)
    if len(found) > _SHOWN:
        rest = f"{len(found) - _SHOWN + 1} more are in the step summary."
        found[_SHOWN - 1 :] = [Annotation(level, rest)]
    return [replace(mark, message=mark.message[:_MAX_MESSAGE]) for mark in found]


def _failures(suite: Suite, level: Level) -> Iterator[Annotation]:
    """Gives one annotation for each line, however many facts that line costs."""
    blames = {
        (document.id, row.label): row.blame
        for document in suite.documents
        for row in document.facts
        if row.blame
    }
    messages = defaultdict(list)
    usual = _place(suite)
    for failure in suite.failures:
        text = f"Accepted: {failure.message}" if failure.accepted else failure.message
        places = []
        if blame := blames.get((failure.document or "", failure.label or "")):
            text = f"{text.rstrip('.')}. {blame.message}"
            places = [(part.path or usual[0], part.line) for part in blame.parts if part.line]
        for place in dict.fromkeys(places or [usual]):
            messages[place].append(text)
    for (path, line), texts in messages.items():
        yield Annotation(level, "\n".join(texts), path, line, f"mustkeep: {suite.id}")


def _place(suite: Suite) -> tuple[str, int]:
    return suite.changed_file or split_selector(suite.prompt)[0], suite.changed_line or 1
