"""The JSON in a text: where each of its values stands, and what a path selects."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from grader.core.facts import Span
from grader.core.limits import MAX_PATH_STEPS, MAX_PATTERN_SECONDS

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathQuery


# Inside a sentence JSON is a quotation, and a bare "[1]" among prose is a citation.
_OPENING = re.compile(
    r"""(?:\A\s*+|```\w*+\s*+)(?=[\[{])
    | (?:^|:|(?<=[.!>]))[ \t]*+(?=(?:\[\s*+)?\{\s*+"|\[\s*+")""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSING = re.compile(r"\s*+(?:```|\Z)|(?<=[}\"]\])|(?<=\})|(?<=\s\])")
_TOKEN = re.compile(
    r"""(?P<key>"(?:[^"\\]++|\\.)*+")\s*+: | "(?P<text>(?:[^"\\]++|\\.)*+)"?
    | (?<!:)//[ ]*(?P<comment>[^\n]*) | [\[\]{}] | [^\s\[\]{}",:]++""",
    re.VERBOSE | re.DOTALL,
)
# Among prose, "[1]" is a citation mark and "{name}" a placeholder.
_ANY_OPENING = re.compile(
    r"""\{\s*+["'}]|\[\s*+[\[{"]|(?:\A\s*+|```\w*+\s*+)\[(?=[^\[\]]*+\][\s`]*+\Z)"""
)
# The pieces of JSON in any order, with comments, up to a bracket or to where the text is cut off.
_TO_BRACKET = re.compile(
    r"""(?: "(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+(?:"|\Z) | -?\d[\d.eE+-]*+
    | true | false | null | [\s,:]++ | //[^\n\\]*+ )*+ (?: ([\[{]) | ([\]}]) | (?=```) | \Z )""",
    re.VERBOSE,
)
_KEY = re.compile(r'"\s*+:')
_GROUPED_VALUE = re.compile(r'":\s*+-?\d++,\d')  # the 1,200 of `"staff": 1,200` is one number
_MOST_ATTEMPTS = 200


class JsonBlock(NamedTuple):
    """One JSON value in a text. `outer` takes in its fence."""

    inner: Span
    outer: Span


class NoJsonError(ValueError):
    """Its message finishes a sentence about the text: "… is not JSON"."""


@dataclass(slots=True, eq=False)
class JsonPlace:
    """Where one value, or a comment, is written."""

    start: int
    end: int
    key: Span | None  # with its quotes
    parent: "JsonPlace | None"
    content: Span | None  # of a string without its quotes, a number or a comment
    children: list["JsonPlace"] = field(default_factory=list)


def json_places(text: str, start: int, end: int) -> list[JsonPlace]:
    """Lists the value that starts here and all within it. It need not be valid or complete."""
    places: list[JsonPlace] = []
    parent = key = None
    for token in _TOKEN.finditer(text, start, end):
        if token["key"]:
            key = token.span("key")
            continue
        if parent and token[0] in "]}":
            parent.end, parent = token.end(), parent.parent
        else:
            is_read = token.lastgroup or token[0].lstrip("-")[:1].isdecimal()
            content = token.span(token.lastgroup or 0) if is_read else None
            places.append(place := JsonPlace(*token.span(), key, parent, content))
            if token.lastgroup == "comment":
                place.key = None
                continue
            if parent:
                parent.children.append(place)
            if token[0] in "[{":
                place.end, parent = end, place
        if not parent:
            break
        key = None
    return places


@lru_cache(maxsize=32)
def longest_json(text: str) -> tuple[object, JsonPlace]:
    """Reads the longest object or array, which may stand in a fence or among prose."""
    outermost, end = [], 0  # so that a part of broken JSON is not taken for the whole
    while opening := _ANY_OPENING.search(text, end):
        start = opening.start() if opening[0][0] in "[{" else opening.end() - 1
        outermost.append(json_places(text, start, len(text))[0])
        end = outermost[-1].end
    if not outermost:
        raise NoJsonError("is not JSON")
    root = max(outermost, key=lambda place: place.end - place.start)
    try:
        return json.loads(text[root.start : root.end], strict=False), root
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[error.pos : error.pos + 20].split())
        cause = f"it breaks at '{near}'" if near else "it is cut off"
    except (ValueError, RecursionError):
        cause = "it is too large or too deep"
    raise NoJsonError(f"is not valid JSON: {cause}")


def json_blocks(text: str) -> list[JsonBlock]:
    """Finds the JSON that a reader takes for data, even where it is untidy or cut off."""
    if "{" not in text and "[" not in text:
        return []
    blocks: list[JsonBlock] = []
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
            blocks.append(JsonBlock((opening.end(), end), (start, closing.end())))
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


def readable_parts(text: str) -> list[tuple[Span, bool]]:
    """Returns the values of a text's JSON and the prose around it, and says which are values. A
    text with no JSON gives none.
    """
    blocks, done = json_blocks(text), 0
    parts: list[tuple[Span, bool]] = []
    for block in blocks:
        parts += _prose(text, done, block.outer[0])
        places = json_places(text, *block.inner)
        parts += ((place.content, True) for place in places if place.content)
        done = block.outer[1]
    return [*parts, *_prose(text, done, len(text))] or [((0, 0), True)] if blocks else []


def _prose(text: str, start: int, end: int) -> list[tuple[Span, bool]]:
    part = text[start:end]
    first = end - len(part.lstrip())
    return [((first, start + len(part.rstrip())), False)] if first < end else []


JsonLocation = tuple[int | str, ...]

# These are each thread's own, while a compiled path is shared.
_deadline = ContextVar[float]("deadline")
_steps = ContextVar[int]("steps")


def check_path(path: str) -> None:
    """Raises ValueError, which finishes a sentence, where a path cannot be used."""
    _compiled(path)


def locations(path: str, value: Any) -> list[JsonLocation]:
    """Finds what a path selects. Raises TimeoutError, or RecursionError if the value is deep."""
    from jsonpath_rfc9535 import JSONPathRecursionError

    query = _compiled(path)
    _deadline.set(time.thread_time() + MAX_PATTERN_SECONDS)
    _steps.set(0)
    try:
        return [node.location for node in query.finditer(value)]
    except JSONPathRecursionError:
        raise RecursionError from None


def _seconds_left() -> float:
    if (left := _deadline.get() - time.thread_time()) <= 0:
        raise TimeoutError
    return left


def _bounded(resolve: Callable[[Any], Iterable[Any]], nodes: Iterable[Any]) -> Iterator[Any]:
    """Applies one segment of a path. Each node holds its location, so a deep one counts more."""
    for found in resolve(node for node in nodes if _seconds_left()):
        _steps.set(steps := _steps.get() + len(found.location))
        if steps > MAX_PATH_STEPS:
            raise TimeoutError
        yield found


@lru_cache(maxsize=1024)
def _compiled(path: str) -> "JSONPathQuery":
    from jsonpath_rfc9535 import JSONPathError

    if not path.startswith("$"):
        raise ValueError("must be a JSONPath, which starts with $, such as $.summary")
    try:
        return _environment().compile(path)
    except (JSONPathError, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(f"is not a valid JSONPath: {error}") from None


@cache
def _environment() -> "JSONPathEnvironment":
    import regex
    from jsonpath_rfc9535 import JSONPathEnvironment, Parser
    from jsonpath_rfc9535.function_extensions import Search

    class BoundedParser(Parser):
        """Bounds each segment, also within a filter, as each can multiply the work of the next."""

        def parse_query(self, *args: Any, **options: Any) -> Iterator[Any]:
            for segment in super().parse_query(*args, **options):
                segment.resolve = partial(_bounded, segment.resolve)  # type: ignore[method-assign]
                yield segment

    class TimedSearch(Search):
        def __init__(self, find: Any) -> None:
            self._find = find

        def __call__(self, string: object, pattern: object) -> bool:
            if not isinstance(string, str) or not isinstance(pattern, str):
                return False
            try:
                found = self._find(pattern, string, concurrent=False, timeout=_seconds_left())
            except regex.error:
                return False
            return bool(found)

    environment = JSONPathEnvironment()
    environment.parser = BoundedParser(env=environment)
    environment.function_extensions["search"] = TimedSearch(regex.search)
    environment.function_extensions["match"] = TimedSearch(regex.fullmatch)
    return environment
