"""The edit of a prompt that stands among other code, apart from all else that changed there."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.sources.alignment import SIMILAR, align, similarity


@dataclass(frozen=True)
class PromptLines:
    """A file, and which of its lines hold the prompt."""

    path: str
    lines: Sequence[str]  # each with its line end
    numbers: Sequence[int]  # from 0, rising


class _LineRun(NamedTuple):
    path: str
    start: int
    lines: list[str]


def with_base_prompt(base: Sequence[PromptLines], head: Sequence[PromptLines]) -> dict[str, str]:
    """Rewrites each of head's files with base's lines of the prompt in place of its own."""
    earlier = _followed(base, head)
    unused_before, unused_now = _other_code(base), _other_code(head)
    texts = {}
    for file in head:
        lines, above = list(file.lines), ""
        numbers, last = iter(file.numbers), None
        for old, new in align(earlier.get(file.path, []), [lines[n] for n in file.numbers]):
            # A constant that only came into use, or went out of it, is no edit.
            if new:
                last = next(numbers)
                lines[last] = old or (new if new in unused_before else "")
            elif old in unused_now:
                continue
            elif last is None:
                above += old
            else:
                lines[last] += old
        lines.insert(file.numbers[0] if file.numbers else 0, above)
        texts[file.path] = "".join(lines)
    return texts


def _followed(base: Sequence[PromptLines], head: Sequence[PromptLines]) -> dict[str, list[str]]:
    """Sorts base's lines into the files and the order in which head has them."""
    targets = [block for file in head for block in _blocks(file)]
    placed: list[tuple[str, int, list[str]]] = []
    for file in base:
        stays = any(other.path == file.path for other in head)
        place = file.path if stays else head[0].path, -1
        for old in _blocks(file):
            scores = {(new.path, new.start): _likeness(old, new) for new in targets}
            if max(scores.values(), default=0) >= SIMILAR:
                place = max(scores, key=scores.__getitem__)
            placed.append((*place, old.lines))
    found: dict[str, list[str]] = {}
    for path, _, lines in sorted(placed, key=lambda entry: entry[:2]):
        found.setdefault(path, []).extend(lines)
    return found


def _blocks(file: PromptLines) -> Iterator[_LineRun]:
    """Yields each run of adjacent lines of the prompt."""
    for _, run in itertools.groupby(enumerate(file.numbers), lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        yield _LineRun(file.path, numbers[0], [file.lines[number] for number in numbers])


def _likeness(old: _LineRun, new: _LineRun) -> float:
    before, after = "".join(old.lines), "".join(new.lines)
    return similarity(before, after) + (before == after) + 0.05 * (old.path == new.path)


def _other_code(files: Sequence[PromptLines]) -> set[str]:
    """Finds the lines outside the prompt that assign something."""
    return {
        line
        for file in files
        for number in set(range(len(file.lines))).difference(file.numbers)
        if re.search(r"\w\s*=", line := file.lines[number])
    }
