"""The JSON in a text: where each of its values stands, and what a path selects."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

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
    r"""\{(?=\s*+["'}])|\[(?=\s*+[\[{"])|(?:\A\s*+|```\w*+\s*+)\[(?=[^\[\]]*+\][\s`]*+\Z)"""
)
# The pieces of JSON in any order, with comments, up to a bracket or to where the text is cut off.
_TO_BRACKET = re.compile(
    r"""(?: "(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+(?:"|\Z) | -?\d[\d.eE+-]*+
    | true | false | null | [\s,:]++ | //[^\n\\]*+ )*+ (?: ([\[{]) | ([\]}]) | (?=```) | \Z )""",
    re.VERBOSE,
)
_GROUPED_VALUE = re.compile(r'":\s*+-?\d++,\d')  # the 1,200 of `"staff": 1,200` is one number
_MOST_ATTEMPTS = 200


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
        outermost.append(json_places(text, opening.end() - 1, len(text))[0])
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


def json_blocks(text: str) -> list[tuple[Span, list[JsonPlace]]]:
    """Finds the JSON that a reader takes for data, even where it has a comma too many or too few,
    has comments, or is cut off. Each block has its span, with any fence, and its values.
    """
    blocks, done = [], 0
    openings = _OPENING.finditer(text) if "{" in text or "[" in text else ()
    for opening in islice(openings, _MOST_ATTEMPTS):
        if (start := opening.end()) < done:
            continue
        depth, done = 0, start
        while piece := _TO_BRACKET.match(text, done):
            depth, done = depth + bool(piece[1]) - bool(piece[2]), piece.end()
            if not (depth and piece.lastindex):
                break
        written, closing = text[start:done], piece and _CLOSING.match(text, done)
        if closing and ('"' in written or not depth) and not _GROUPED_VALUE.search(written):
            values = [place for place in json_places(text, start, done) if place.content]
            done = closing.end()
            blocks.append(((opening.start() + opening[0].startswith(":"), done), values))
    return blocks


def readable_parts(text: str) -> list[tuple[Span, bool]]:
    """Returns the values of a text's JSON and the prose around it, and says which are values. A
    text with no JSON gives none.
    """
    blocks, done = json_blocks(text), 0
    parts: list[tuple[Span, bool]] = []
    for (start, end), values in blocks:
        parts += _prose(text, done, start)
        parts += ((value.content, True) for value in values if value.content)
        done = end
    return [*parts, *_prose(text, done, len(text))] or [((0, 0), True)] if blocks else []


def _prose(text: str, start: int, end: int) -> list[tuple[Span, bool]]:
    part = text[start:end]
    first = end - len(part.lstrip())
    return [((first, start + len(part.rstrip())), False)] if first < end else []


JsonLocation = tuple[int | str, ...]

# These are each thread's own, while a compiled path is shared.
_deadline = ContextVar[float]("deadline")
_steps = ContextVar[int]("steps")


def locations(path: str, value: Any) -> list[JsonLocation]:
    """Finds what a path selects. Raises TimeoutError, or RecursionError if the value is deep."""
    from jsonpath_rfc9535 import JSONPathRecursionError

    query = compiled_path(path)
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
def compiled_path(path: str) -> "JSONPathQuery":
    """Raises ValueError, which finishes a sentence, where a path cannot be used."""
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
        find = staticmethod(regex.search)

        def __call__(self, string: Any, pattern: Any) -> bool:
            with suppress(regex.error, TypeError):  # where either is no text
                return bool(self.find(pattern, string, concurrent=False, timeout=_seconds_left()))
            return False

    class TimedMatch(TimedSearch):
        find = staticmethod(regex.fullmatch)

    environment = JSONPathEnvironment()
    environment.parser = BoundedParser(env=environment)
    environment.function_extensions |= {"search": TimedSearch(), "match": TimedMatch()}
    return environment
