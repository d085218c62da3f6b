"""The arguments of an operation, and what all operations share."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grader.inputs.prompts.code.values import (
    UNSET,
    Hole,
    Value,
    built,
    is_text,
    known_text,
    resolved,
)


@dataclass(frozen=True)
class Operands:
    """The arguments of a call. The owner of a method comes first."""

    name: str  # the call, as it is written
    items: Sequence[Value]
    entries: Sequence[tuple[str, Value]]
    variable: Callable[[str], Value]  # for a format string that names variables

    def __getitem__(self, position: int) -> Value:
        return resolved(self.items[position]) if position < len(self.items) else UNSET

    def with_items(self, *items: Value) -> "Operands":
        return dataclasses.replace(self, items=items)

    def text(self, position: int, default: str | None = None) -> str | None:
        if position >= len(self.items):
            return default
        known = known_text(self[position])
        return known.text if known else None


Operation = Callable[[Operands], Value | None]


def of_text(change: Callable[[str], str]) -> Operation:
    """Makes an operation that changes a text, at once or when its holes are filled."""

    def operation(given: Operands) -> Value | None:
        if is_text(text := given[0]):
            return built([text], lambda texts: change(texts[0]))
        if isinstance(text, Hole):
            return Hole(given.name, None, (text,), lambda value: change(text.finish(value)))
        return None

    return operation


def pairs(items: Sequence[Value]) -> list[tuple[str, Value]]:
    """Pairs up keys and values that alternate in a list."""
    keys = (known.text if (known := known_text(item)) else "" for item in items[::2])
    return list(zip(keys, items[1::2], strict=False))
