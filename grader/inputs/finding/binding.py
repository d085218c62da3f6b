"""Chooses the hole of a prompt that takes the document, and a value for each of the others."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from grader.core.errors import InputError
from grader.inputs.prompts import Prompt
from grader.inputs.prompts.composition import ComposedPrompt
from grader.inputs.prompts.document_var import (
    SEPARATE,
    is_document_name,
    names_something_else,
    words_of,
)
from grader.inputs.prompts.template import Use

UNKNOWN_VALUE = "TODO"

_SURE = (
    r"\b(?:document|doc|text|transcript(?:ion)?|article|content|body|chunk|conversation|diff"
    r"|passage|subtitle|caption|to summari[sz]e|texte|texto|inhalt|dokument)s?\b"
)
_LIKELY = (
    r"\b(?:input|message|msg|e?mail|post|section|segment|history|thread|chat|note|page|paper|line"
    r"|comment|review|data|source|summaries|dialog(?:ue)?|excerpt|story|log|raw|abstract|markdown"
    r"|combined|report|news|item|entries|ticket)s?\b"
)
_SETTING = (
    r"\b(?:title|name|lang(?:uage)?|locale|count|length|len|size|max|min|limit|num(?:ber)?|id|url"
    r"|date|time|type|kind|format|style|tone|topic|subject|audience|instructions?|template|schema"
    r"|rules?|examples?|prior|previous|existing|index|total|author|level|emoji|description|info"
    r"|custom|system|category|label|words?|sentences?|focus|hint|guidance|question)\b"
)
_MARK = "\ue000"  # a private-use character, which no prompt has


class Binding(NamedTuple):
    document_var: str | None  # None where the config need not say it
    variables: Mapping[str, object]
    hole: str | None  # None where the document is a message of its own


def bind(prompt: Prompt) -> Binding:
    """Takes the likeliest hole that renders, and raises InputError if there is none."""
    errors = []
    for hole in [*_document_holes(prompt), None]:
        try:
            return _bound(prompt, hole)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _bound(prompt: Prompt, hole: str | None) -> Binding:
    variables = _values(prompt, hole or SEPARATE)
    sent = prompt.render("The document.", variables, hole or SEPARATE)
    try:
        goes_unsaid = not variables and prompt.render("The document.", {}, None) == sent
    except InputError:
        goes_unsaid = False
    return Binding(None if goes_unsaid else hole or SEPARATE, variables, hole)


def _values(prompt: Prompt, document_var: str) -> dict[str, object]:
    values: dict[str, object] = {}
    # A value for a condition can bring a branch with further holes.
    while (needed := prompt.needed(values, document_var)).keys() - values.keys():
        values |= {
            name: UNKNOWN_VALUE if value is None else value for name, value in needed.items()
        }
    return values


def _document_holes(prompt: Prompt) -> Iterator[str]:
    """Yields the holes that could take the document, the likeliest first."""
    parts = [part for _, part in prompt.parts] if isinstance(prompt, ComposedPrompt) else [prompt]
    uses = (use for part in parts for reading in part.readings for use in reading.uses.items())
    # A hole that only controls is a condition, or stands for text of the prompt itself.
    holes = [name for name, use in uses if use is not Use.CONTROL or is_document_name(name)]
    weights = {hole: _weight(hole, prompt) for hole in reversed(holes)}
    yield from sorted((hole for hole in weights if weights[hole] > 0), key=lambda h: -weights[h])


def _weight(hole: str, prompt: Prompt) -> int:
    words = words_of(hole)
    by_name = 4 if re.search(_SURE, words) else 2 if re.search(_LIKELY, words) else 0
    if names_something_else(hole) or (re.fullmatch(r"\w+\(\)", hole) and not by_name):
        return 0
    return by_name - (3 if re.search(_SETTING, words) else 0) + _weight_of_place(hole, prompt)


def _weight_of_place(hole: str, prompt: Prompt) -> int:
    """A document stands apart: on a line of its own, after a colon, in tags or at the end."""
    try:
        messages = prompt.render(_MARK, _values(prompt, hole), hole)
    except InputError:
        return 0
    holding = next((message for message in messages if _MARK in message.content), None)
    if holding is None:
        return 0
    before, _, after = holding.content.replace("\\n", "\n").partition(_MARK)
    starts = re.search(r"(?:^|[\n:：>])[ \t\"'`]*$", before[-40:])
    ends = re.match(r"[ \t\"'`.]*(?:$|\n|<)", after)
    is_announced = re.search(rf"{_SURE}\W*$|summari[sz]e\W*$", words_of(before[-40:]))
    is_apart = bool(starts and ends) or not after.strip(" \n.")
    return sum([is_apart, is_apart and holding.role == "user", bool(is_announced)])
