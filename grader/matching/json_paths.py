"""JSONPath as RFC 9535 defines it, with a limit on the time of its regular expressions."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from grader.core.limits import MAX_PATTERN_SECONDS

if TYPE_CHECKING:
    from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathQuery

JsonLocation = tuple[int | str, ...]


def check_path(path: str) -> None:
    """Raises ValueError, which finishes a sentence, where a path cannot be used."""
    _compiled(path)


def locations(path: str, value: Any) -> list[JsonLocation]:
    """Finds what a path selects. Raises TimeoutError, or RecursionError if the value is deep."""
    from jsonpath_rfc9535 import JSONPathRecursionError

    try:
        return [node.location for node in _compiled(path).finditer(value)]
    except JSONPathRecursionError:
        raise RecursionError from None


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
    from jsonpath_rfc9535 import JSONPathEnvironment
    from jsonpath_rfc9535.function_extensions import Search

    class TimedSearch(Search):
        def __init__(self, find: Any) -> None:
            self._find = find

        def __call__(self, string: object, pattern: object) -> bool:
            if not isinstance(string, str) or not isinstance(pattern, str):
                return False
            try:
                found = self._find(pattern, string, concurrent=False, timeout=MAX_PATTERN_SECONDS)
            except regex.error:
                return False
            return bool(found)

    environment = JSONPathEnvironment()
    environment.function_extensions["search"] = TimedSearch(regex.search)
    environment.function_extensions["match"] = TimedSearch(regex.fullmatch)
    return environment
