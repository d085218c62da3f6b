"""JSONPath as RFC 9535 defines it, with limits on its time and memory."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

from grader.core.limits import MAX_PATH_STEPS, MAX_PATTERN_SECONDS

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathQuery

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
