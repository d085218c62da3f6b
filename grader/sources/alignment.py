"""Pairs the lines or sentences of two versions of a text, through rewordings."""

import difflib
import itertools
import re
from collections.abc import Iterator

SIMILAR = 0.4
_LONGEST_ALIGNED = 40  # lines or sentences in one block; longer ones are paired in order


def align(base: list[str], head: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs each item with its form on the other side, or with "" where it has none."""
    before, after = ([item.strip() for item in side] for side in (base, head))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(head) > 2000)
    for tag, base_start, base_end, head_start, head_end in matcher.get_opcodes():
        old, new = base[base_start:base_end], head[head_start:head_end]
        yield from _pair_rewordings(old, new) if tag == "replace" else _in_order(old, new)


def _pair_rewordings(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    if not old or not new or max(len(old), len(new)) > _LONGEST_ALIGNED:
        yield from _in_order(old, new)
        return
    places = itertools.product(range(len(old)), range(len(new)))
    score, (i, j) = max((similarity(old[i], new[j]), (i, j)) for i, j in places)
    if score < SIMILAR:
        yield from _in_order(old, new)
        return
    yield from _pair_rewordings(old[:i], new[:j])
    yield old[i], new[j]
    yield from _pair_rewordings(old[i + 1 :], new[j + 1 :])


def _in_order(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    return itertools.zip_longest(old, new, fillvalue="")


def similarity(first: str, second: str) -> float:
    """Gives the share of the shorter text's words that the other has."""
    words = [set(re.findall(r"\w+", text.lower())) for text in (first, second)]
    return len(words[0] & words[1]) / (min(map(len, words)) + 0.01 * max(map(len, words)) + 1e-9)
