"""Shows how the requests that a program sent differ between base and head."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence

from grader.core.english import counted
from grader.recorder.chains import Step, partner
from grader.recorder.masking import ANSWERS

_Pair = tuple[Step | None, Step | None]
_Rewording = tuple[tuple[str, str], ...]

_MOST_CHANGES = 12  # a value that a program takes from each document would make one a document


def request_diff(
    runs: Iterable[tuple[str, Sequence[Step], Sequence[Step]]], quotable: Callable[[str], str]
) -> str:
    """Takes a run of base and one of head for each document, and shows each change once."""
    changes: dict[_Rewording, str] = {}
    cut = ""
    for document, base, head in runs:
        alike: dict[_Rewording, list[_Pair]] = {}
        for old, new in _pairs(base, head):
            if _text(old) != _text(new):
                alike.setdefault(_rewording(_text(old), _text(new)), []).append((old, new))
        for rewording, pairs in alike.items():
            before, after = zip(*pairs, strict=True)
            title = f"--- base: {_calls(before, base)}\n+++ head: {_calls(after, head)}"
            if rewording not in changes:
                changes[rewording] = f"{title}\n{_changed_lines(before[0], after[0], quotable)}\n"
        if not cut and (shares := [_share(base), _share(head)])[0] != shares[1]:
            title = f"--- base: what is sent of {document}\n+++ head: what is sent of {document}"
            cut = f"{title}\n@@ -1 +1 @@\n-{shares[0]}\n+{shares[1]}\n"
    shown = list(dict.fromkeys(changes.values()))
    if rest := shown[_MOST_CHANGES:]:
        shown[_MOST_CHANGES:] = [f"… and {counted(len(rest), 'more change')}\n"]
    return "".join([*shown, cut])


def _pairs(base: Sequence[Step], head: Sequence[Step]) -> Iterator[_Pair]:
    pairs = [(partner(step, head, base), step) for step in head]
    yield from pairs
    paired = {old.shown for old, _ in pairs if old}
    yield from ((step, None) for step in base if step.shown not in paired)


def _changed_lines(before: Step | None, after: Step | None, quotable: Callable[[str], str]) -> str:
    old, new = (step.written(quotable).splitlines() if step else [] for step in (before, after))
    lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    return "\n".join(lines) or "Only words that are in no changed file differ."


def _text(step: Step | None) -> str:
    return step.shown if step else ""


def _rewording(before: str, after: str) -> _Rewording:
    """Gives the words that differ, which the calls for all chunks share whatever else they hold."""
    old, new = before.split(), after.split()
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return tuple(
        (" ".join(old[first:last]), " ".join(new[start:end]))
        for tag, first, last, start, end in edits
        if tag != "equal"
    )


def _calls(chosen: Iterable[Step | None], steps: Sequence[Step]) -> str:
    if not (numbers := sorted({step.number for step in chosen if step})):
        return "no such call"
    first, *rest = numbers
    is_run = rest[1:] and rest[-1] == first + len(rest)
    named = f"{first} to {rest[-1]}" if is_run else ", ".join(map(str, numbers))
    return f"{'calls' if rest else 'call'} {named} of {len(steps)}"


def _share(steps: Sequence[Step]) -> str:
    pieces = [text for step in steps for hole, text in step.values if hole != ANSWERS]
    words = sum(len(piece.split()) for piece in pieces)
    return f"{counted(words, 'word')} in {counted(len(pieces), 'piece')}"
