"""Finds the JSON in a reply, and where each of its values is written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from grader.core.verdicts import Span

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]|[^\s\[\]{}",:]++', re.DOTALL)
# Among prose, "[1]" is a citation mark and "{name}" a placeholder.
_OPENING = re.compile(
    r"""\{\s*+["'}]|\[\s*+[\[{"]|(?:\A\s*+|```\w*+\s*+)\[(?=[^\[\]]*+\][\s`]*+\Z)"""
)


class NoJsonError(ValueError):
    """Its message finishes a sentence about the text: "… is not JSON"."""


@dataclass(slots=True)
class JsonPlace:
    """Where one value is written."""

    start: int
    end: int
    key: Span | None = None
    children: dict[int | str, "JsonPlace"] = field(default_factory=dict)


@lru_cache(maxsize=32)
def find_json(text: str) -> tuple[object, JsonPlace]:
    """Reads the longest object or array, which may stand in a fence or among prose."""
    span = max(_bracketed(text), key=lambda each: each[1] - each[0], default=None)
    if span is None:
        raise NoJsonError("is not JSON")
    try:
        value = json.loads(text[span[0] : span[1]], strict=False)
    except (ValueError, RecursionError) as error:
        cause = "it is too large or too deep"
        if isinstance(error, json.JSONDecodeError):
            near = " ".join(error.doc[error.pos : error.pos + 20].split())
            cause = f"it breaks at '{near}'" if near else "it is cut off"
        raise NoJsonError(f"is not valid JSON: {cause}") from None
    return value, _layout(text, span)


def _bracketed(text: str) -> Iterator[Span]:
    """Yields the outermost brackets, so that a part of broken JSON is not taken for the whole."""
    end = 0
    while opening := _OPENING.search(text, end):
        start = opening.start() if opening[0][0] in "[{" else opening.end() - 1
        end = value_end(text, start)
        yield start, end


def value_end(text: str, start: int) -> int:
    """Gives the end of the value that starts here, or of the text if the value is cut off."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if not depth:
            return token.end()
    return len(text)


def _layout(text: str, span: Span) -> JsonPlace:
    root = JsonPlace(*span)
    parents, key = [root], None
    for token in _TOKEN.finditer(text, span[0] + 1, span[1]):
        parent = parents[-1]
        if token[0] in ("]", "}"):
            parents.pop().end = token.end()
        elif key is None and text[parent.start] == "{":
            key = token
        else:
            name = json.loads(key[0], strict=False) if key else len(parent.children)
            place = parent.children[name] = JsonPlace(*token.span(), key.span() if key else None)
            key = None
            if token[0] in ("[", "{"):
                parents.append(place)
    return root
