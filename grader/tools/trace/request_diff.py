"""Shows how the requests that a program sent differ between base and head."""

import difflib
from collections.abc import Iterable, Iterator, Sequence

from grader.core.english import counted
from grader.tools.trace.chains import Step, partner
from grader.tools.trace.masking import ANSWERS

_MOST_CHANGES = 12  # a value that a program takes from each document would make one a document


def request_diff(runs: Iterable[tuple[str, Sequence[Step], Sequence[Step]]]) -> str:
    """Takes a run of base and one of head for each document, and shows each change once."""
    changes: dict[str, str] = {}
    cut = ""
    for document, base, head in runs:
        places: dict[str, tuple[list[int], list[int]]] = {}
        for old, new in _pairs(base, head):
            if change := _changed_lines(old.shown if old else "", new.shown if new else ""):
                for numbers, step in zip(
                    places.setdefault(change, ([], [])), (old, new), strict=True
                ):
                    numbers += [step.number] if step else []
        for change, (before, after) in places.items():
            title = f"--- base: {_calls(before, base)}\n+++ head: {_calls(after, head)}"
            changes.setdefault(change, f"{title}\n{change}\n")
        if not cut and (shares := [_share(base), _share(head)])[0] != shares[1]:
            title = f"--- base: what is sent of {document}\n+++ head: what is sent of {document}"
            cut = f"{title}\n@@ -1 +1 @@\n-{shares[0]}\n+{shares[1]}\n"
    shown = list(changes.values())[:_MOST_CHANGES]
    if rest := len(changes) - len(shown):
        shown.append(f"… and {counted(rest, 'more change')}\n")
    return "".join([*shown, cut])


def _pairs(base: Sequence[Step], head: Sequence[Step]) -> Iterator[tuple[Step | None, Step | None]]:
    pairs = [(partner(step, head, base), step) for step in head]
    yield from pairs
    paired = {old.shown for old, _ in pairs if old}
    yield from ((step, None) for step in base if step.shown not in paired)


def _changed_lines(before: str, after: str) -> str:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="")
    return "\n".join(list(lines)[2:])


def _calls(numbers: Sequence[int], steps: Sequence[Step]) -> str:
    if not (numbers := sorted(set(numbers))):
        return "no such call"
    return f"call{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))} of {len(steps)}"


def _share(steps: Sequence[Step]) -> str:
    pieces = [text for step in steps for hole, text in step.values if hole != ANSWERS]
    return (
        f"{counted(sum(len(e.split()) for e in pieces), 'word')} in {counted(len(pieces), 'piece')}"
    )
