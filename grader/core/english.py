"""Counts and lists, as messages write them."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """Writes "a, b and c", or "a, b and 7 more" where there are more than `most`."""
    parts = list(names)
    if most is not None and len(parts) > most:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
