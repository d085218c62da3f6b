"""Finds the text of a reply that its readers never see, where the suite names no `answer`."""

import re
from collections.abc import Iterator
from itertools import islice

from grader.core.reasoning import blanked
from grader.core.spelling import fold
from grader.core.verdicts import Span
from grader.matching.json_parts import json_places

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
    for tag in re.finditer(r"(?<!`)<(/?)([\w:-]{1,60})(?:\s[^<>]*+)?>", reply):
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
