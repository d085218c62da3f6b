"""The part of a reply that is graded, with the way back to what the model wrote."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from itertools import islice
from typing import NamedTuple

from grader.core.facts import AnswerPart, Span
from grader.core.lists import unique
from grader.core.reasoning import blanked, reasoning_spans
from grader.core.text import fold
from grader.matching.json_parts import JsonPlace, NoJsonError, json_places, locations, longest_json
from grader.matching.reading import MappedText

# Names of tags and keys. A model's working is never shown, whatever else the reply has.
_WORKING = (
    r".*(think(ing)?|reasoning|scratch|rationale|monologue|deliberation|chainofthought).*"
    r"|(my|inner|internal|initial)?thoughts?(process)?|(self)?reflection|cot"
)
# These may be a part of a summary too, but not where they lead up to the answer.
_PREPARATION = r".*(analysis|plan(ning)?|notes|quotes|steps|draft|outline|explanation|evidence)"
_ANSWER = r"final.*|summary|answer|output|result|response"
_MOST_PARTS = 500

_Part = tuple[str, Span]  # with its name


def without_comments(reply: str) -> str:
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: " " * len(comment[0]), reply)


def without_working(reply: str) -> str:
    """Blanks the tags and JSON fields in which a prompt has the model prepare its summary."""
    parts = [*_elements(reply), *_fields(reply)]
    answer = max((span[0] for name, span in parts if re.fullmatch(_ANSWER, name)), default=0)
    return blanked(
        reply,
        (
            span
            for name, span in parts
            if re.fullmatch(_WORKING, name)
            or (re.fullmatch(_PREPARATION, name) and span[1] <= answer)
        ),
    )


def _elements(reply: str) -> Iterator[_Part]:
    """Yields each tag with its content. One that is never closed counts only at a line's start."""
    opened: dict[str, re.Match[str]] = {}
    answers = []
    for tag in re.finditer(r"<(?<!`<)(/?)([\w:-]{1,60})(?:\s[^<>]*+)?>", reply):
        name = fold(tag[2])
        if not tag[1]:
            opened.setdefault(name, tag)
            if re.fullmatch(_ANSWER, name):
                answers.append(tag.start())
        elif opening := opened.pop(name, None):
            yield name, (opening.start(), tag.end())
    for name, tag in opened.items():
        if tag.start() in answers or not reply[: tag.start()].rpartition("\n")[2].strip():
            end = next((start for start in answers if start > tag.start()), len(reply))
            yield name, (tag.start(), end)


def _fields(reply: str) -> Iterator[_Part]:
    """Yields what each string, list or object holds, by its key, also in JSON that is cut off."""
    keys = re.finditer(r'"([\w -]{1,60})"\s*+:\s*+(?=["\[{])', reply)
    for key in islice(keys, _MOST_PARTS):
        value = json_places(reply, key.end(), len(reply))[0]
        yield fold(key[1]), (value.start + 1, value.end - 1)


_NOT_READ = ("true", "false", "null")  # the matchers pass over these, unless they are in quotes


class Absent(NamedTuple):
    """Says why a text lacks the part that was asked for."""

    reason: str
    is_unreadable: bool = True  # otherwise it was read, and has nothing there


@lru_cache(maxsize=64)  # every fact of a summary asks
def shown_part(reply: str, parts: tuple[AnswerPart | None, ...]) -> MappedText | Absent:
    """Cuts out the first of these parts that the reply has. None stands for what readers see."""
    reply = without_comments(blanked(reply, reasoning_spans(reply)))
    for part in filter(None, parts):
        found = _at(reply, part.at) if part.at else _tagged(reply, part.tag or "")
        if isinstance(found, MappedText):
            return found
    return found if parts and None not in parts else MappedText(without_working(reply))


def measured_part(reply: str, parts: Sequence[AnswerPart | None]) -> MappedText | None:
    with suppress(TimeoutError):  # which each row reports
        if isinstance(shown := shown_part(reply, tuple(parts)), MappedText):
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
    return JsonSelection(text, root, unique(places))
