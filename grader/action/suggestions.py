"""Blame's patches, as suggested changes that the author can take with one click."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.action.github import GitHub
from grader.action.publish import Poster, marker
from grader.core.lists import grouped, unique
from grader.core.results import Report
from grader.core.stored import short_digest
from grader.core.text import listed
from grader.report import gfm
from grader.report.rows import code_name, shown_rows
from grader.report.sentences import patch_of

_MOST_SUGGESTIONS = 10


class Suggestion(NamedTuple):
    """New text for some lines of a file, as the pull request's own head numbers them."""

    path: str
    first: int
    last: int
    text: str


def suggest(github: GitHub, number: int, head: str, poster: Poster, report: Report) -> None:
    """Keeps one suggestion for each cause, and removes those of earlier runs."""
    own = f"{marker(poster.comment_id)}\n<!-- suggestion {short_digest(poster.leg)} -->\n"
    causes = _causes(report) if report.verdict == "fail" else {}
    diffs = {file.filename: file.patch for file in github.pull_files(number)} if causes else {}
    wanted = {}
    for patch, labels in list(causes.items())[:_MOST_SUGGESTIONS]:
        if found := _placed(patch, diffs):
            lead = f"This undoes the edit that costs {gfm.prose(listed(labels, most=5))}."
            block = gfm.fence(found.text, "suggestion") if found.text else "```suggestion\n```"
            wanted[found.path, found.last, f"{own}{lead}\n\n{block}"] = found
    for comment in github.review_comments(number):
        is_ours = comment.body.startswith(own) and github.is_own(comment)
        if is_ours and not wanted.pop((comment.path, comment.line, comment.body), None):
            github.delete_comment(comment.id, "pulls")
    for (path, last, body), found in wanted.items():
        start = {"start_line": found.first, "start_side": "RIGHT"} if found.first < last else {}
        place = {"commit_id": head, "path": path, "line": last, "side": "RIGHT", **start}
        github.create_review_comment(number, {"body": body, **place})


def _causes(report: Report) -> dict[str, list[str]]:
    """Gives each patch with the labels of the rows that it mends."""
    blamed = (entry for entry in shown_rows(report) if entry.row.blocking and patch_of(entry))
    return {
        patch_of(group[0]): unique(code_name(entry.row.label) for entry in group)
        for group in grouped(blamed, patch_of)
    }


def _placed(patch: str, diffs: Mapping[str, str]) -> Suggestion | None:
    """GitHub takes a suggestion only within one hunk of the pull request's diff.

    The patch is for the test merge, whose lines may have other numbers, so their text is sought.
    """
    paths, hunks = re.findall(r"(?m)^\+\+\+ b/(.+)\n@@", patch), list(_hunks(patch))
    if len(paths) != 1 or len(hunks) != 1:
        return None
    (start, _), lines = hunks[0]
    changed = [at for at, line in enumerate(lines) if line[0] != " "]
    first, end = changed[0], changed[-1] + 1
    if all(line[0] == "+" for line in lines[first:end]):  # it needs a line to stand on
        first, end = (first - 1, end) if first else (first, end + 1)
    old, new = _side(lines[first:end], "-"), _side(lines[first:end], "+")
    text = "".join(f"{line}\n" for line in new)
    near = start + len(_side(lines[:first], "-"))
    places = [
        number + at
        for (_, number), theirs in _hunks(diffs.get(paths[0], ""))
        for shown in [_side(theirs, "+")]
        for at in range(len(shown))
        if old and shown[at : at + len(old)] == old
    ]
    is_sure = near in places or len(places) == 1
    if not is_sure or gfm.verbatim(text) != text or new[-1:] == [""]:
        return None
    line = near if near in places else places[0]
    return Suggestion(paths[0], line, line + len(old) - 1, text)


def _hunks(diff: str) -> Iterator[tuple[tuple[int, int], list[str]]]:
    """Yields each hunk's first line before and after, and its lines with their signs."""
    pattern = r"(?m)^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ \\].*\n)*)"
    for before, after, body in re.findall(pattern, f"{diff}\n".replace("\r\n", "\n")):
        yield (
            (int(before), int(after)),
            [line for line in body.split("\n") if line[:1] in (*"-+ ",)],
        )


def _side(lines: Sequence[str], sign: str) -> list[str]:
    return [line[1:] for line in lines if line[0] in (sign, " ")]
