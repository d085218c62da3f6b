"""The part of a reply that is graded, with the way back to what the model wrote."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

from grader.core.facts import AnswerPart
from grader.core.reasoning import blanked, reasoning_spans
from grader.core.verdicts import Span
from grader.grade.hidden import without_comments, without_working
from grader.matching.json_parts import JsonPlace, NoJsonError, longest_json
from grader.matching.json_paths import locations
from grader.matching.reading import MappedText

_NOT_READ = ("true", "false", "null")  # the matchers pass over these, unless they are in quotes


class Absent(NamedTuple):
    """Says why a text lacks the part that was asked for."""

    reason: str
    is_unreadable: bool = True  # otherwise it was read, and has nothing there


def shown_part(reply: str, parts: Sequence[AnswerPart | None]) -> MappedText | Absent:
    """Cuts out the first of these parts that the reply has. None stands for what readers see."""
    reply = without_comments(blanked(reply, reasoning_spans(reply)))
    for part in filter(None, parts):
        found = _at(reply, part.at) if part.at else _tagged(reply, part.tag or "")
        if isinstance(found, MappedText):
            return found
    return found if parts and None not in parts else MappedText(without_working(reply))


def measured_part(reply: str, parts: Sequence[AnswerPart | None]) -> MappedText | None:
    with suppress(TimeoutError):  # which each row reports
        if isinstance(shown := shown_part(reply, parts), MappedText):
            return shown
    return None


def _tagged(reply: str, tag: str) -> MappedText | Absent:
    """Cuts out a tag's content. A stop sequence may take the closing tag, and a prefilled answer
    the opening one.
    """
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
    return MappedText(reply).only((span, False) for span in spans)


def _at(reply: str, path: str) -> MappedText | Absent:
    found = select(reply, path, "reply")
    return found if isinstance(found, Absent) else found.as_shown()


@dataclass(frozen=True)
class JsonSelection:
    """The values that a path selects in a text."""

    source: str
    root: JsonPlace
    chosen: Sequence[JsonPlace]

    def holds(self, span: Span) -> bool:
        return any(place.start < span[1] and span[0] < place.end for place in self.chosen)

    def as_shown(self) -> MappedText:
        """Gives strings as their text, one a line, and other values as the JSON that they are."""
        if len(self.chosen) > 1 and any(place.children for place in self.chosen):
            return self.as_json()
        return MappedText(self.source).only(
            (place.content or (place.start, place.end), bool(place.content))
            for place in self.chosen
        )

    def as_json(self, with_words_beside: bool = False) -> MappedText:
        """Gives the JSON without its other values. The keys stay, as they may name a unit."""
        chosen = set(self.chosen)
        for parent in {place.parent for place in chosen} if with_words_beside else ():
            chosen.update(filter(self._is_words, parent.children if parent else ()))
        on_the_way = set(chosen)
        for place in chosen:
            while place.parent:
                on_the_way.add(place := place.parent)

        def cuts(place: JsonPlace) -> Iterator[tuple[int, int, str]]:
            if place in chosen:
                if self.source[place.start : place.end] in _NOT_READ:
                    yield from ((at, at, '"') for at in (place.start, place.end))
                return
            done, separator = place.start + 1, ""
            for child in filter(on_the_way.__contains__, place.children):
                yield done, child.key[0] if child.key else child.start, separator
                yield from cuts(child)
                done, separator = child.end, ", "
            yield done, place.end - 1, ""

        before, after = (0, self.root.start, ""), (self.root.end, len(self.source), "")
        return MappedText(self.source).edited([before, *cuts(self.root), after])

    def _is_words(self, place: JsonPlace) -> bool:
        written = self.source[place.start : place.end]
        return bool(place.key) and written[0] == '"' and not any(map(str.isdecimal, written))


def select(text: str, path: str, subject: str = "summary") -> JsonSelection | Absent:
    """Applies a JSONPath to the JSON in a text. Raises TimeoutError if that takes too long."""
    try:
        value, root = longest_json(text)
        chosen = locations(path, value)
    except NoJsonError as error:
        return Absent(f"the {subject} {error}")
    except RecursionError:
        return Absent(f"the {subject} is nested too deeply")
    if not chosen:
        return Absent(f"{path} selects nothing", is_unreadable=False)

    @cache
    def children(place: JsonPlace) -> dict[int | str, JsonPlace]:
        return {
            json.loads(text[slice(*child.key)], strict=False) if child.key else position: child
            for position, child in enumerate(place.children)
        }

    places = (reduce(lambda place, step: children(place)[step], steps, root) for steps in chosen)
    return JsonSelection(text, root, list(dict.fromkeys(places)))
