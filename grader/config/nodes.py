"""Values that remember their line and how they were written, whatever the file's syntax."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from grader.core import limits
from grader.core.errors import InputError, Problem

# Long text weighs as several values, so that a few aliases of it cannot fill the memory.
_CHARS_PER_NODE = 32
_MOST_PROBLEMS = 200  # of one file


@dataclass(slots=True)
class Node:
    value: "bool | int | float | str | list[Node] | dict[str, Node] | None"
    line: int | None  # for a mapping's entry, the line of its key
    written: str | None = None  # of a scalar that is not a string: `1.10` for 1.1
    size: int = 1
    depth: int = 0
    cut_at_hash: bool = False  # in YAML, `Invoice #42` is `Invoice` and a comment

    def plain(self) -> object:
        """Returns the value as ordinary dicts, lists and scalars."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    @property
    def children(self) -> list["Node"]:
        """The items of a list, or the values of a mapping."""
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else []

    @property
    def entries(self) -> dict[str, "Node"]:
        """The entries of a mapping. Any other value has none."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def text(self) -> str | None:
        """Returns a scalar as it was written, and None for a list, a mapping or a blank."""
        return self.value if isinstance(self.value, str) else self.written or None


class Builder:
    """Makes one file's nodes within the limits, and collects what does not stop the reading."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._read = 0

    def report(self, message: str, line: int | None) -> None:
        if len(self.problems) >= _MOST_PROBLEMS:
            raise self.error(f"has more than {_MOST_PROBLEMS} problems; the rest is not read", line)
        self.problems.append(Problem(self.path, message, line))

    def error(self, message: str, line: int | None) -> InputError:
        return InputError([*self.problems, Problem(self.path, message, line)])

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(sorted(self.problems, key=lambda problem: problem.line or 0))

    def string(self, text: str, line: int | None) -> Node:
        try:
            text = text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise self.error("has a \\u escape for half of a character", line) from None
        return Node(text, line, size=1 + len(text) // _CHARS_PER_NODE)

    def number(self, written: str, line: int | None) -> Node:
        if not math.isfinite(value := float(written)) or len(written) > 400:
            return self.string(written, line)
        return Node(int(written) if written.lstrip("+-").isdigit() else value, line, written)

    def sequence(self, items: list[Node], line: int | None) -> Node:
        return self._measured(Node(items, line))

    def mapping(
        self,
        pairs: Iterable[tuple[Node, Node]],
        line: int | None,
        inherited: Mapping[str, Node] | None = None,
    ) -> Node:
        entries: dict[str, Node] = {}
        for key, child in pairs:
            if (name := key.text) is None:
                cause = "a key must be text; put a value that starts with { or [ in quotes"
                raise self.error(cause, key.line)
            if name in entries:
                self.report(duplicate("key", name, entries[name].line), key.line)
            else:
                entries[name] = child if child.line == key.line else replace(child, line=key.line)
        size = 1 + sum(map(len, entries)) // _CHARS_PER_NODE
        return self._measured(Node({**(inherited or {}), **entries}, line, size=size))

    def of(self, value: object, line: int | None = None) -> Node:
        """Returns the node of a value that a program passed in."""
        if isinstance(value, Mapping):
            return self.mapping(((self.of(str(key)), self.of(value[key])) for key in value), line)
        if isinstance(value, list | tuple):
            return self.sequence(list(map(self.of, value)), line)
        if value is None or isinstance(value, bool):
            return Node(value, line, None if value is None else str(value))
        if isinstance(value, int | float | Decimal):
            return self.number(str(value), line)
        return self.string(str(getattr(value, "pattern", value)), line)

    def spend(self, size: int, line: int | None) -> None:
        """Counts values as they are read, so that a huge file is refused before its end."""
        self._read += size
        self._check_size(self._read, line)

    def too_deep(self, line: int | None = None) -> InputError:
        return self.error(f"is nested deeper than the limit of {limits.MAX_NESTING}", line)

    def _check_size(self, size: int, line: int | None) -> None:
        if size > limits.MAX_NODES:
            raise self.error(f"expands to more than the limit of {limits.MAX_NODES:,} values", line)

    def _measured(self, node: Node) -> Node:
        node.size += sum(child.size for child in node.children)
        node.depth = 1 + max((child.depth for child in node.children), default=0)
        self._check_size(node.size, node.line)
        if node.depth > limits.MAX_NESTING:
            raise self.too_deep(node.line)
        return node


def quoted(text: str) -> str:
    """Quotes a user's text for a message, on one line and not too long."""
    shown = text if len(text) <= 60 else f"{text[:59]}…"
    return "'" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + "'"


def duplicate(what: str, name: str, first_line: int | None) -> str:
    """Words the problem of a key, label or id that is given twice."""
    return f"duplicate {what} {quoted(name)}" + (
        f", first on line {first_line}" if first_line else ""
    )


def leaves(value: object) -> Iterator[object]:
    """Yields each value within plain data that is not itself a list or a mapping."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def changed_values(value: object, change: Callable[[Any], object]) -> Any:
    """Copies plain data, with the change applied to each of its leaves."""
    if isinstance(value, Mapping):
        return {key: changed_values(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [changed_values(item, change) for item in value]
    return change(value)
