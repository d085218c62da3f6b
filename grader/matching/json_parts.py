"""The JSON in a text, and where each of its values stands."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from grader.core.verdicts import Span

# Inside a sentence JSON is a quotation, and a bare "[1]" among prose is a citation.
_OPENING = re.compile(
    r"""(?:\A\s*+|```\w*+\s*+)(?=[\[{])
    | (?:^|:|(?<=[.!>]))[ \t]*+(?=(?:\[\s*+)?\{\s*+"|\[\s*+")""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSING = re.compile(r"\s*+(?:```|\Z)|(?<=[}\"]\])|(?<=\})|(?<=\s\])")
_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?|-?\d[\d.eE+-]*|[{}]|// *(.*)')
# The pieces of JSON in any order, with comments, up to a bracket or to where the text is cut off.
_TO_BRACKET = re.compile(
    r"""(?: "(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+(?:"|\Z) | -?\d[\d.eE+-]*+
    | true | false | null | [\s,:]++ | //[^\n\\]*+ )*+ (?: ([\[{]) | ([\]}]) | (?=```) | \Z )""",
    re.VERBOSE,
)
_KEY = re.compile(r'"\s*+:')
_GROUPED_VALUE = re.compile(r'":\s*+-?\d++,\d')  # the 1,200 of `"staff": 1,200` is one number
_MOST_ATTEMPTS = 200


class Block(NamedTuple):
    """One JSON value in a text. `outer` takes in its fence."""

    inner: Span
    outer: Span


@dataclass
class JsonObject:
    key: str  # under which it stands in its parent
    parent: "JsonObject | None"
    texts: dict[str, str] = field(default_factory=dict)


class JsonValue(NamedTuple):
    """A string without its quotes, a number or a comment. An array's items have the array's key."""

    span: Span
    key: str
    holder: JsonObject


def json_blocks(text: str) -> list[Block]:
    if "{" not in text and "[" not in text:
        return []
    blocks: list[Block] = []
    tried = 0  # how far invalid JSON was followed
    for opening in islice(_OPENING.finditer(text), _MOST_ATTEMPTS):
        if blocks and opening.end() < blocks[-1].outer[1]:
            continue
        try:
            _, end = json.JSONDecoder(strict=False).raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            if opening.end() < tried:
                continue
            end, tried = _end_of_untidy(text, opening.end())
            if not end:
                continue
        if closing := _CLOSING.match(text, end):
            start = max(
                opening.start() + opening[0].startswith(":"), blocks[-1].outer[1] if blocks else 0
            )
            blocks.append(Block((opening.end(), end), (start, closing.end())))
    return blocks


def _end_of_untidy(text: str, start: int) -> tuple[int, int]:
    """Follows JSON that has a comma too many or too few, has comments, or is cut off. Returns
    its end, or 0 where it is no JSON, and how far it was followed.
    """
    depth, end = 0, start
    while piece := _TO_BRACKET.match(text, end):
        depth, end = depth + bool(piece[1]) - bool(piece[2]), piece.end()
        if not (depth and piece.lastindex):
            is_json = _KEY.search(text, start, end) and not _GROUPED_VALUE.search(text, start, end)
            return end if is_json else 0, end
    return 0, end


def json_values(text: str, block: Block) -> Iterator[JsonValue]:
    holder, key = JsonObject("", None), ""
    for token in _TOKEN.finditer(text, *block.inner):
        if token[0] == "{":
            holder = JsonObject(key, holder)
        elif token[0] == "}":
            holder, key = holder.parent or holder, holder.key
        elif token[3] is not None:
            yield JsonValue(token.span(3), "", holder)
        elif token[2]:
            key = token[1]
        else:
            if token[1]:
                holder.texts[key] = token[1]
            yield JsonValue(token.span(0 if token[1] is None else 1), key, holder)


def readable_parts(text: str) -> list[tuple[Span, bool]]:
    """Returns the values of a text's JSON and the prose around it, and says which are values. A
    text with no JSON gives none.
    """
    blocks, done = json_blocks(text), 0
    parts: list[tuple[Span, bool]] = []
    for block in blocks:
        parts += _prose(text, done, block.outer[0])
        parts += ((value.span, True) for value in json_values(text, block))
        done = block.outer[1]
    return [*parts, *_prose(text, done, len(text))] or [((0, 0), True)] if blocks else []


def _prose(text: str, start: int, end: int) -> list[tuple[Span, bool]]:
    part = text[start:end]
    first = end - len(part.lstrip())
    return [((first, start + len(part.rstrip())), False)] if first < end else []
