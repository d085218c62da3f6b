"""Chooses which lines of the pull request to mark, and with what."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from grader.core.errors import Problem
from grader.core.paths import split_selector
from grader.core.results import Blame, Failure, Report, Suite
from grader.report.sentences import untested

Level = Literal["error", "warning", "notice"]

_SHOWN = 10  # the runner drops any more of one level; a check run would take 50
_MAX_MESSAGE = 4000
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
    found = [Annotation(level, each.message, each.path, each.line) for each in problems]
    found += (each for suite in report.suites for each in _failures(suite, level))
    if not problems:
        found += (Annotation(level, error) for error in report.errors)
    edits = [] if report.shard else report.unguarded
    for suite in report.suites:
        if suite.errors:
            found.append(Annotation(level, "\n".join(suite.errors), *_place(suite)))
        found += (
            Annotation("warning", _NOT_TESTED, each.path, each.line)
            for each in suite.uncovered
            if each.edited and not untested.is_among(each, edits)
        )
    edit_level: Level = level if report.unguarded_blocks else "warning"
    found += (Annotation(edit_level, untested.ANNOTATION, at.path, at.line) for at in edits)
    if len(found) > _SHOWN:
        rest = f"{len(found) - _SHOWN + 1} more are in the step summary."
        found[_SHOWN - 1 :] = [Annotation(level, rest)]
    return [replace(each, message=each.message[:_MAX_MESSAGE]) for each in found]


def _failures(suite: Suite, level: Level) -> Iterator[Annotation]:
    """Gives one annotation for each line, however many facts that line costs."""
    blames = {
        (document.id, row.label): row.blame
        for document in suite.documents
        for row in document.facts
        if row.blame
    }
    messages = defaultdict(list)
    for failure in suite.failures:
        blame = blames.get((failure.document or "", failure.label or ""))
        for place in _blamed(suite, blame) or [_place(suite)]:
            messages[place].append(_message(failure, blame))
    for (path, line), texts in messages.items():
        yield Annotation(level, "\n".join(texts), path, line, f"mustkeep: {suite.id}")


def _message(failure: Failure, blame: Blame | None) -> str:
    text = f"Accepted: {failure.message}" if failure.accepted else failure.message
    return f"{text.rstrip('.')}. {blame.message}" if blame else text


def _blamed(suite: Suite, blame: Blame | None) -> list[tuple[str | None, int | None]]:
    parts = blame.parts if blame else []
    places = ((part.path or _place(suite)[0], part.line) for part in parts if part.line)
    return list(dict.fromkeys(places))


def _place(suite: Suite) -> tuple[str | None, int | None]:
    return suite.changed_file or split_selector(suite.prompt)[0], suite.changed_line or 1
