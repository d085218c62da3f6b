"""Leaves the document and earlier answers out of a recorded text, so that its own words remain."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

DOCUMENT, PART, ANSWERS = "‹document›", "‹part of the document›", "‹earlier answers›"
HOLE = re.compile("|".join((DOCUMENT, PART, ANSWERS)))
_RUN = 6  # words in a row that are taken to be a quotation
_SHORTEST = 12  # characters; a shorter text could stand in a prompt by chance
_MOST_PLACES = 8  # at which a run of words that a text repeats is followed up
_WORD = re.compile(r"[^\W\u2e80-\ud7ff]+|\S")  # in Chinese and its like, each character


class Quoted(NamedTuple):
    start: int
    end: int
    hole: str


class Masked(NamedTuple):
    template: str
    values: tuple[tuple[str, str], ...]  # each hole, with the text that it stands for


def masked(text: str, document: str, answers: Sequence[str]) -> Masked:
    found: list[Quoted] = []
    whole = [(document, DOCUMENT), *((a, ANSWERS) for a in sorted(answers, key=len, reverse=True))]
    for source, hole in whole:
        if len(source := source.strip()) >= (1 if hole == DOCUMENT else _SHORTEST):
            for start, end in _gaps(found, len(text)):
                places = re.finditer(re.escape(source), text[start:end])
                found += (Quoted(start + at.start(), start + at.end(), hole) for at in places)
    has_all = any(each.hole == DOCUMENT for each in found)
    sources = [*[(document, PART)] * (not has_all), *((each, ANSWERS) for each in answers)]
    for start, end in _gaps(found, len(text)):
        for each in _quotations(text[start:end], sources):
            found.append(Quoted(start + each.start, start + each.end, each.hole))
    template, values, last = "", [], 0
    for start, end, hole in _joined(sorted(found), text):
        is_all = hole == PART and text[start:end].split() == document.split()
        template += text[last:start] + (DOCUMENT if is_all else hole)
        values.append((DOCUMENT if is_all else hole, text[start:end]))
        last = end
    return Masked(template + text[last:], tuple(values))


def _gaps(found: Sequence[Quoted], length: int) -> list[tuple[int, int]]:
    edges = [0, *(edge for each in sorted(found) for edge in each[:2]), length]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _joined(found: Sequence[Quoted], text: str) -> list[Quoted]:
    joined: list[Quoted] = []
    for each in found:
        last = joined[-1] if joined else None
        if last and last.hole == each.hole != DOCUMENT and not text[last.end : each.start].strip():
            joined[-1] = last._replace(end=each.end)
        else:
            joined.append(each)
    return joined


class _Indexed(NamedTuple):
    words: list[str]
    spans: list[tuple[int, int]]
    places: dict[tuple[str, ...], list[int]]  # of each run of words


@functools.lru_cache(maxsize=64)
def _indexed(text: str) -> _Indexed:
    spans = [word.span() for word in _WORD.finditer(text)]
    indexed = _Indexed([text[start:end] for start, end in spans], spans, {})
    for at in range(len(spans) - _RUN + 1):
        indexed.places.setdefault(tuple(indexed.words[at : at + _RUN]), []).append(at)
    return indexed


def _quotations(text: str, sources: Sequence[tuple[str, str]]) -> Iterator[Quoted]:
    """Yields, from left to right, the longest runs of words that the text takes from a source."""
    own, at, last = _indexed(text), 0, 0
    indexes = [(source, hole, _indexed(source)) for source, hole in sources]
    while at < len(own.words):
        runs = [
            (_shared(own.words[at:], index.words[place:]), hole, place, source)
            for source, hole, index in indexes
            for place in index.places.get(tuple(own.words[at : at + _RUN]), ())[:_MOST_PLACES]
        ]
        if not runs:
            at += 1
            continue
        length, hole, place, source = max(runs, key=lambda run: run[0])
        spans = _indexed(source).spans
        start, end = own.spans[at][0], own.spans[at + length - 1][1]
        # A chunk may begin or end within a word.
        start -= _overhang(text[last:start][::-1], source[: spans[place][0]][::-1])
        end += _overhang(text[end:], source[spans[place + length - 1][1] :])
        yield Quoted(start, end, hole)
        last = end
        at += length
        while at < len(own.words) and own.spans[at][0] < end:
            at += 1
    if not last:
        yield from _ending(text, next((source for source, hole in sources if hole == PART), ""))


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def _overhang(text: str, source: str) -> int:
    """Counts the characters of a piece of the source's next word, if the text goes on with one."""
    piece = re.match(r"\s*\w+", text)
    return piece.end() if piece and source.startswith(piece[0]) else 0


def _ending(text: str, document: str) -> Iterator[Quoted]:
    """Finds a last chunk that is too short to hold a run of words."""
    tail = document.rstrip()[-_RUN * _SHORTEST :]
    if len(tail) >= _SHORTEST and (start := text.rfind(tail[-_SHORTEST // 2 :])) >= 0:
        end = start + _SHORTEST // 2
        shared = tail[-_shared(text[:end][::-1], tail[::-1]) :].lstrip()
        yield Quoted(end - len(shared), end, PART)
