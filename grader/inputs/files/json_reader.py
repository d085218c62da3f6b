"""JSON as people edit it: comments, trailing commas, single quotes and bare keys are allowed.

It is rewritten as strict JSON with the same lines, which the standard library then checks.
"""

import json
import re
from bisect import bisect

from grader.inputs.files.nodes import Builder, Node, quoted
from grader.matching.json_parts import JsonPlace, json_places

_COMMENT = r"//[^\n]*+|\#[^\n]*+|/\*.*?(?:\*/|\Z)"
_TOKEN = rf"""(?xs)(?P<gap>{_COMMENT}|,(?=(?>\s++|{_COMMENT})*+[\]}}]))
    | (?P<string>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
    | (?P<key>(?!\d)[\w$.-]++(?=\s*+:)) | (?P<word>[\w$.+-]++) | (?P<quote>["'“”„‘’]) | [\[{{]"""
_JSON5_NUMBER = r"\+?(-?)(?=\.?\d)(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?"
_JSON_WORDS = {"true": "true", "false": "false", "null": "null", "none": "null"}
_JSON5_ESCAPES = {"\\'": "'", '"': '\\"', "\\\n": ""}


def read_json(text: str, builder: Builder) -> list[Node]:
    """Returns the values that stand one after another in the text: one, but for JSON Lines."""

    def node_at(place: JsonPlace) -> Node:
        line, first = 1 + bisect(line_ends, place.start), strict[place.start]
        if first == "[":
            return builder.sequence(list(map(node_at, place.children)), line)
        if first == "{":
            keys = (
                JsonPlace(*child.key, None, None, None) for child in place.children if child.key
            )
            pairs = zip(map(node_at, keys), map(node_at, place.children), strict=True)
            return builder.mapping(pairs, line)
        written = strict[place.start : place.end]
        if first == '"':
            return builder.string(decoder.decode(written), line)
        if first.isalpha():
            return Node(json.loads(written), line, written)
        return builder.number(written, line)

    decoder, nodes, end = json.JSONDecoder(strict=False, parse_int=str), [], 0
    try:
        strict = re.sub(_TOKEN, lambda token: _strict(token, builder), text).rstrip()
        line_ends = [found.start() for found in re.finditer("\n", strict)]
        while start := re.compile(r"\S").search(strict, end):
            end = decoder.raw_decode(strict, start.start())[1]
            nodes.append(node_at(json_places(strict, start.start(), end)[0]))
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :].partition("\n")[0]
        cause = f"{error.msg} at {quoted(rest[:12])}" if rest else "the file ends too soon"
        advice = "; double the backslash" if rest.startswith("\\") else ""
        raise builder.error(f"invalid JSON: {cause}{advice}", error.lineno) from None
    except RecursionError:
        raise builder.too_deep() from None
    return nodes


def _strict(token: re.Match[str], builder: Builder) -> str:
    builder.spend(1, None)
    written, line_ends = token[0], "\n" * token[0].count("\n")
    if token["gap"]:
        return f" {line_ends}"
    if token["string"]:
        body = re.sub(
            r'(?s)\\.|"', lambda mark: _JSON5_ESCAPES.get(mark[0], mark[0]), written[1:-1]
        )
        return f'"{body}"{line_ends}'
    if token["key"]:
        return f'"{written}"'
    if number := re.fullmatch(_JSON5_NUMBER, written):
        return "{}{:0>1}{}{}".format(*number.groups(""))
    if not token.lastgroup or written.lower() in _JSON_WORDS:
        return _JSON_WORDS.get(written.lower(), written)
    if token["word"]:
        cause = "Text and dates need double quotes"
    else:
        cause = 'Text needs a straight " at each end, and \\n for a line break'
    raise json.JSONDecodeError(cause, token.string, token.start())
