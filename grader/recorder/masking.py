"""Leaves the document and earlier answers out of a recorded text, so that its own words remain."""

import functools
import html
import itertools
import json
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
    documents = _written_forms(document.strip(), text)
    answers = [form for each in answers for form in _written_forms(each.strip(), text)]
    for source in filter(None, documents):
        found += _places(source, DOCUMENT, text, found)
    parts = [] if found else documents
    for source in sorted(answers, key=len, reverse=True):
        found += _places(source, ANSWERS, text, found) if len(source) >= _SHORTEST else []
    sources = [*((each, PART) for each in parts), *((each, ANSWERS) for each in answers)]
    for start, end in _gaps(found, len(text)):
        for each in _quotations(text[start:end], sources):
            found.append(Quoted(start + each.start, start + each.end, each.hole))
    for line in _short_lines(document) if parts else ():
        found += _places(line, PART, text, found)
    template, values, last = "", [], 0
    for start, end, hole in _joined(sorted(found), text):
        is_all = hole == PART and text[start:end].split() == document.split()
        template += text[last:start] + (DOCUMENT if is_all else hole)
        values.append((DOCUMENT if is_all else hole, text[start:end]))
        last = end
    return Masked(template + text[last:], tuple(values))


def _written_forms(source: str, text: str) -> list[str]:
    """Gives the source, and the ways of escaping it for JSON or HTML that the text may have."""
    forms = [source]
    if "\\" in text:
        forms += (json.dumps(source, ensure_ascii=each)[1:-1] for each in (True, False))
    if "&" in text:
        forms += (html.escape(source, quote=each) for each in (True, False))
    return list(dict.fromkeys(forms))


@functools.lru_cache(maxsize=8)
def _short_lines(document: str) -> list[str]:
    """Gives the lines that hold no run of words, the longest first. One word could be anyone's."""
    lines = dict.fromkeys(line.strip() for line in document.splitlines())
    short = (each for each in lines if " " in each and len(_WORD.findall(each)) < _RUN)
    return sorted(short, key=len, reverse=True)


def _places(source: str, hole: str, text: str, found: Sequence[Quoted]) -> list[Quoted]:
    return [
        Quoted(start + at.start(), start + at.end(), hole)
        for start, end in (_gaps(found, len(text)) if source in text else ())
        for at in re.finditer(re.escape(source), text[start:end])
    ]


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


@functools.lru_cache(maxsize=256)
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
        # The full stop of an instruction is also the one before a chunk that starts a sentence.
        is_attached = at and own.spans[at - 1][1] == own.spans[at][0] and own.words[at] in ".:!?"
        if is_attached or not runs:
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
