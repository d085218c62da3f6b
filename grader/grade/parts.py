"""The part of a reply that is graded, with the way back to what the model wrote."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from grader.core.facts import AnswerPart
from grader.core.reasoning import blanked, reasoning_spans
from grader.core.verdicts import Passage, Span, Verdict
from grader.grade.hidden import without_comments, without_working
from grader.grade.json_layout import JsonPlace, NoJsonError, find_json
from grader.matching.json_paths import JsonLocation, locations

_STRING_PIECE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|[^\\]+", re.IGNORECASE)
_NOT_READ = ("true", "false", "null")  # the matchers pass over these, unless they are in quotes


class _Piece(NamedTuple):
    """A run of an excerpt, and where it stands in the source."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Excerpt:
    """A text that is cut from another. With no pieces it is the whole."""

    text: str
    pieces: Sequence[_Piece] = ()

    @classmethod
    def of(cls, pieces: Iterable[_Piece]) -> "Excerpt":
        pieces = list(pieces)
        return cls("".join(piece.text for piece in pieces), pieces)

    def source_span(self, span: Span) -> Span:
        if not self.pieces:
            return span
        return self._source(span[0])[0], self._source(max(span[0], span[1] - 1))[1]

    def placed(self, verdict: Verdict) -> Verdict:
        if not (self.pieces and verdict.span):
            return verdict
        return replace(verdict, span=self.source_span(verdict.span))

    def all_placed(self, passages: Iterable[Passage]) -> list[Passage]:
        return [replace(each, span=self.source_span(each.span)) for each in passages]

    def _source(self, index: int) -> Span:
        ends = accumulate(len(piece.text) for piece in self.pieces)
        for piece, end in zip(self.pieces, ends, strict=True):
            if index < end and len(piece.text) == piece.end - piece.start:
                return piece.end - (end - index), piece.end - (end - index) + 1
            if index < end:
                return piece.start, piece.end
        return self.pieces[-1].end, self.pieces[-1].end


class Absent(NamedTuple):
    """Says why a text lacks the part that was asked for."""

    reason: str
    is_unreadable: bool = True  # otherwise it was read, and has nothing there


def shown_part(reply: str, parts: Sequence[AnswerPart | None]) -> Excerpt | Absent:
    """Cuts out the first of these parts that the reply has. None stands for what readers see."""
    reply = without_comments(blanked(reply, reasoning_spans(reply)))
    for part in filter(None, parts):
        found = _at(reply, part.at) if part.at else _tagged(reply, part.tag or "")
        if isinstance(found, Excerpt):
            return found
    return found if parts and None not in parts else Excerpt(without_working(reply))


def measured_part(reply: str, parts: Sequence[AnswerPart | None]) -> Excerpt | None:
    with suppress(TimeoutError):  # which each row reports
        if isinstance(shown := shown_part(reply, parts), Excerpt):
            return shown
    return None


def _tagged(reply: str, tag: str) -> Excerpt | Absent:
    """A stop sequence may take the closing tag, and a prefilled answer the opening one."""
    spans: list[Span] = []
    start = None
    marks = re.finditer(rf"<(/?){re.escape(tag)}(?:\s[^<>]*+)?>", reply, re.IGNORECASE)
    for number, mark in enumerate(marks):
        if mark[1] and (start is not None or not number):
            spans.append((start or 0, mark.start()))
        start = None if mark[1] else mark.end()
    if start is not None and not spans:
        spans.append((start, len(reply)))
    if not spans:
        return Absent(f"the reply has no <{tag}>")
    return _lines([_Piece(reply[first:end], first, end)] for first, end in spans)


def _at(reply: str, path: str) -> Excerpt | Absent:
    found = select(reply, path, "reply")
    return found if isinstance(found, Absent) else found.as_shown()


def _lines(lines: Iterable[list[_Piece]]) -> Excerpt:
    pieces: list[_Piece] = []
    for line in lines:
        pieces += [_mark("\n", pieces[-1].end), *line] if pieces else line
    return Excerpt.of(pieces)


def _mark(text: str, position: int) -> _Piece:
    return _Piece(text, position, position)


@dataclass(frozen=True)
class JsonSelection:
    """The values that a path selects in a text."""

    source: str
    root: JsonPlace
    chosen: Sequence[JsonLocation]

    def holds(self, span: Span) -> bool:
        return any(each.start < span[1] and span[0] < each.end for each in self._places())

    def as_shown(self) -> Excerpt:
        """Gives strings as their text, one a line, and other values as the JSON that they are."""
        places = self._places()
        if len(places) > 1 and any(place.children for place in places):
            return self.as_json()
        return _lines(list(self._decoded(place)) for place in places)

    def as_json(self, with_words_beside: bool = False) -> Excerpt:
        """Gives the JSON without its other values. The keys stay, as they may name a unit."""
        chosen = set(self.chosen)
        if with_words_beside:
            chosen |= {each for location in self.chosen for each in self._words_beside(location)}
        on_the_way = {location[:size] for location in chosen for size in range(len(location) + 1)}

        def pruned(place: JsonPlace, location: JsonLocation) -> Iterator[_Piece]:
            if place.key:
                yield from (self._piece(*place.key), _mark(": ", place.start))
            if location in chosen:
                whole = self._piece(place.start, place.end)
                quote = '"' * (whole.text in _NOT_READ)
                yield from (_mark(quote, place.start), whole, _mark(quote, place.end))
                return
            yield self._piece(place.start, place.start + 1)
            names = (name for name in place.children if (*location, name) in on_the_way)
            for number, name in enumerate(names):
                yield _mark(", " if number else "", place.children[name].start)
                yield from pruned(place.children[name], (*location, name))
            yield self._piece(place.end - 1, place.end)

        return Excerpt.of(pruned(self.root, ()))

    def _words_beside(self, location: JsonLocation) -> Iterator[JsonLocation]:
        for name, place in self._place(location[:-1]).children.items():
            written = self.source[place.start : place.end]
            if place.key and written[0] == '"' and not any(map(str.isdecimal, written)):
                yield *location[:-1], name

    def _decoded(self, place: JsonPlace) -> Iterator[_Piece]:
        if self.source[place.start] != '"':
            yield self._piece(place.start, place.end)
            return
        for found in _STRING_PIECE.finditer(self.source, place.start + 1, place.end - 1):
            text: str = json.loads(f'"{found[0]}"', strict=False)
            yield _Piece(text.encode(errors="replace").decode(), *found.span())

    def _places(self) -> list[JsonPlace]:
        return [self._place(location) for location in dict.fromkeys(self.chosen)]

    def _place(self, location: JsonLocation) -> JsonPlace:
        place = self.root
        for step in location:
            place = place.children[step]
        return place

    def _piece(self, start: int, end: int) -> _Piece:
        return _Piece(self.source[start:end], start, end)


def select(text: str, path: str, subject: str = "summary") -> JsonSelection | Absent:
    """Applies a JSONPath to the JSON in a text. Raises TimeoutError if that takes too long."""
    try:
        value, root = find_json(text)
        chosen = locations(path, value)
    except NoJsonError as error:
        return Absent(f"the {subject} {error}")
    except RecursionError:
        return Absent(f"the {subject} is nested too deeply")
    if not chosen:
        return Absent(f"{path} selects nothing", is_unreadable=False)
    return JsonSelection(text, root, chosen)
