"""Finds lines of GitHub's test merge in the pull request's own commit, where annotations go."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from grader.action.publish.annotations import Annotation
from grader.action.store import Store
from grader.core.errors import Problem

_Placed = TypeVar("_Placed", Annotation, Problem)
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def in_head(store: Store, merge: str, head: str, placed: Sequence[_Placed]) -> list[_Placed]:
    """Leaves a place as it is where the head commit lacks its file."""
    paths = {item.path for item in placed if item.path and item.line}
    if merge == head or not paths or not store.find_commit(head):
        return list(placed)
    renames = store.renames(head, merge)
    diff = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "-U0", "--inter-hunk-context=0")
    patches = {
        path: store.ask(*diff, f"{merge}:{path}", f"{head}:{renames.get(path, path)}")
        for path in paths
    }

    def moved(item: _Placed) -> _Placed:
        if not (item.path and item.line) or (patch := patches[item.path]) is None:
            return item
        line = _line_after(_HUNK.findall(patch), item.line)
        return replace(item, path=renames.get(item.path, item.path), line=line)

    return list(map(moved, placed))


def _line_after(hunks: Iterable[Sequence[str]], line: int) -> int:
    """Follows a line through a patch. One that the patch drops goes to the place of its hunk."""
    shift = 0
    for hunk in hunks:
        start, dropped, new_start, added = (int(number or 1) for number in hunk)
        if line < start + (not dropped):  # a hunk that only adds names the line before it
            break
        if line < start + dropped:
            return max(1, new_start)
        shift += added - dropped
    return line + shift
