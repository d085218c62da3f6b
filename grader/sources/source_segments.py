"""Cuts the edit of a source file into sentences, and leaves the quotes around them whole."""

import itertools
import re
from collections.abc import Collection, Iterator
from os.path import commonprefix

from grader.sources.alignment import align
from grader.sources.edit import FileEdit
from grader.sources.segments import Segment, texts_of

# A line end, also an escaped one; a quote that is no apostrophe; or the space after a sentence.
_BREAK = re.compile(r"""(\\n|\n|(?<!\\)(?:["`]|(?<!\w)'|'(?!\w))|(?<=[^\d\s][.!?])[ \t])""")
_Change = tuple[str, str]  # at base and at head


class SegmentedSource:
    def __init__(self, edit: FileEdit) -> None:
        self.path = edit.path
        self.head = edit.head
        self._pieces: list[str | Segment] = []
        line = 1
        for old, new in _changes(edit.base, edit.head):
            lead, *sentences = _split(new)
            start = line + (lead.count("\n") if sentences else 0)
            is_same = old.split() == new.split()
            self._pieces.append(new if is_same else Segment(old, new, start))
            line += new.count("\n")
        self.segments = [piece for piece in self._pieces if isinstance(piece, Segment)]

    def text(self, undone: Collection[Segment]) -> str:
        return "".join(texts_of(self._pieces, undone))


def words_of(text: str) -> str:
    """Strips the quotes and signs around a single sentence, and leaves more text as it is."""
    sentences = _split(text)[1::2]
    return sentences[0] if len(sentences) == 1 else text


def _split(text: str) -> list[str]:
    """Splits a text so that sentences are at odd positions and what joins them at even ones."""
    pieces = [""]
    for position, piece in enumerate(_BREAK.split(text)):
        if position % 2 or not re.search(r"\w", piece):
            pieces[-1] += piece
        else:
            before, sentence, after = piece.partition(piece.strip())
            pieces[-1] += before
            pieces += [sentence, after]
    return pieces


def _changes(base: str, head: str) -> Iterator[_Change]:
    """Yields both texts in full, as pairs of pieces."""
    old, new = _split(base), _split(head)
    old_start = new_start = old_end = new_end = 0
    for before, after in align(old[1::2], new[1::2]):
        if before and after:
            yield from _gap(old[old_start : old_end + 1], new[new_start : new_end + 1])
            yield before, after
            old_start, new_start = old_end + 2, new_end + 2
        old_end, new_end = old_end + 2 * bool(before), new_end + 2 * bool(after)
    yield from _gap(old[old_start:], new[new_start:])


def _gap(old: list[str], new: list[str]) -> Iterator[_Change]:
    """Pairs up what lies between two sentences that both sides have."""
    quotes_pair_up = not any("".join(old + new).count(quote) % 2 for quote in '"`')
    if len(old) == 1 < len(new) and quotes_pair_up:
        yield from _insertion(old[0], new)
    elif len(old) == 1 < len(new):  # as when a prompt moves into code: only the words can go
        yield from (("" if position % 2 else each, each) for position, each in enumerate(new))
    elif len(new) == 1 < len(old) and quotes_pair_up:
        yield from ((long, short) for short, long in _insertion(new[0], old))
    else:
        yield "".join(old), "".join(new)


def _insertion(short: str, long: list[str]) -> Iterator[_Change]:
    """Pairs `short` with `long`, which has sentences where `short` has none."""
    opening = commonprefix([short, long[0]])  # noqa: RUF071 (these are no paths)
    closing = commonprefix([short[len(opening) :][::-1], long[-1][::-1]])[::-1]  # noqa: RUF071
    rest = short[len(opening) : len(short) - len(closing)]
    run = [long[0].removeprefix(opening), *long[1:-1], long[-1].removesuffix(closing)]
    yield opening, opening
    yield from [(rest, "".join(run))] if rest else (("", each) for each in _repeats(run))
    yield closing, closing


def _repeats(run: list[str]) -> list[str]:
    """Splits a run of added sentences, each with the signs that join it to the next."""
    lead, tail = run[0], run[-1]
    units = [lead + run[1]]
    for signs, sentence in itertools.zip_longest(run[2::2], run[3::2], fillvalue=""):
        repeats = "".join(signs.split()) == "".join((tail + lead).split())
        if sentence and repeats and (not lead or signs.startswith(tail)):
            cut = len(tail) if lead else len(signs)
            units[-1] += signs[:cut]
            units.append(signs[cut:] + sentence)
        else:
            units[-1] += signs + sentence
    return units
