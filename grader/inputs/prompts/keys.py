"""Keys of files that have no common schema, where `maxTokens` and `max_tokens` are one key."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from grader.core.spelling import fold

_Value = TypeVar("_Value")


def folded(value: object) -> dict[str, object]:
    """Returns the entries that are set, by folded key. Only a mapping has any."""
    if not isinstance(value, dict):
        return {}
    return {fold(key): item for key, item in value.items() if item is not None}


def first(entries: dict[str, object], *keys: str) -> object:
    """Returns the value of the first of these folded keys that is there."""
    return next((entries[key] for key in keys if key in entries), None)


def by_name(declared: object) -> dict[str, object]:
    """Reads declarations written as a mapping, or as a list of entries that have a `name`."""
    if isinstance(declared, list):
        return {str(entry["name"]): entry for entry in map(folded, declared) if "name" in entry}
    return declared if isinstance(declared, dict) else {}


def merged(mappings: Iterable[Mapping[str, _Value]]) -> dict[str, _Value]:
    """Joins mappings, of which a later one overrides an earlier one."""
    return {key: value for mapping in mappings for key, value in mapping.items()}
