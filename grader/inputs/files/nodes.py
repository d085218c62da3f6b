"""Values that remember their line and how they were written, whatever the file's syntax."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from grader.core import limits
from grader.core.errors import InputError, Problem
from grader.core.spelling import suggestion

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

    def on_line(self, line: int | None) -> "Node":
        if line == self.line:
            return self
        return Node(self.value, line, self.written, self.size, self.depth, self.cut_at_hash)

    @property
    def text(self) -> str | None:
        """Returns a scalar as it was written, and None for a list, a mapping or a blank."""
        return self.value if isinstance(self.value, str) else self.written or None


class Builder:
    """Makes one file's nodes within the limits, and collects what does not stop the reading."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._made = 0

    def report(self, message: str, line: int | None) -> None:
        if len(self.problems) >= _MOST_PROBLEMS:
            raise self.error(f"has more than {_MOST_PROBLEMS} problems; the rest is not read", line)
        self.problems.append(Problem(self.path, message, line))

    def error(self, message: str, line: int | None) -> InputError:
        return InputError([*self.problems, Problem(self.path, message, line)])

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.problems)

    def string(self, text: str, line: int | None) -> Node:
        if not text.isascii():
            try:
                text = text.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeDecodeError:
                raise self.error("has a \\u escape for half of a character", line) from None
        return Node(text, line, None, self.spend(1 + len(text) // _CHARS_PER_NODE, line))

    def scalar(self, value: bool | int | float | None, written: str, line: int | None) -> Node:
        return Node(value, line, written, self.spend(1, line))

    def number(self, written: str, line: int | None) -> Node:
        if not math.isfinite(value := float(written)) or len(written) > 400:
            return self.string(written, line)
        return self.scalar(int(written) if written.lstrip("+-").isdigit() else value, written, line)

    def sequence(self, items: list[Node], line: int | None) -> Node:
        return Node(items, line, None, *self._measure(items, line))

    def mapping(
        self,
        pairs: Iterable[tuple[Node, Node]],
        line: int | None,
        inherited: dict[str, Node] | None = None,
    ) -> Node:
        entries: dict[str, Node] = {}
        for key, child in pairs:
            if (name := key.text) is None:
                cause = "a key must be text; put a value that starts with { or [ in quotes"
                raise self.error(cause, key.line)
            if name in entries:
                self.report(f"duplicate key {quoted(name)}{first_at(entries[name].line)}", key.line)
            else:
                entries[name] = child.on_line(key.line)
        if inherited:
            self.spend(len(inherited), line)
            entries = inherited | entries
        keys = sum(map(len, entries)) // _CHARS_PER_NODE
        return Node(entries, line, None, *self._measure(list(entries.values()), line, keys))

    def of(self, value: object, depth: int = 1) -> Node:
        """Returns the node of a value that a program passed in."""
        self.check_limits(None, depth=depth)
        if isinstance(value, Mapping):
            pairs = [(self.of(str(key)), self.of(each, depth + 1)) for key, each in value.items()]
            return self.mapping(pairs, None)
        if isinstance(value, list | tuple):
            return self.sequence([self.of(each, depth + 1) for each in value], None)
        if value is None or isinstance(value, bool):
            return self.scalar(value, "" if value is None else str(value), None)
        if isinstance(value, int | float | Decimal):
            return self.number(str(value), None)
        return self.string(str(getattr(value, "pattern", value)), None)

    def select(self, node: Node, keys: Iterable[str], line: int | None = None) -> Node:
        """Returns the value below a path of keys."""
        for key in keys:
            entries: dict[str, Node] = node.value if isinstance(node.value, dict) else {}
            if key not in entries:
                raise self.error(f"has no key {quoted(key)}{suggestion(key, entries)}", line)
            node = entries[key]
        return node

    def spend(self, size: int, line: int | None) -> int:
        """Counts work as it is done, so that a huge file is refused before its end."""
        self._made += size
        self.check_limits(line, size=self._made)
        return size

    def check_limits(self, line: int | None, *, size: int = 0, depth: int = 0) -> None:
        if depth > limits.MAX_NESTING:
            raise self.error(f"is nested deeper than the limit of {limits.MAX_NESTING}", line)
        if size > limits.MAX_NODES:
            raise self.error(f"expands to more than the limit of {limits.MAX_NODES:,} values", line)

    def _measure(self, nodes: Sequence[Node], line: int | None, extra: int = 0) -> tuple[int, int]:
        size = self.spend(1, line) + extra + sum([node.size for node in nodes])
        depth = 1 + max([node.depth for node in nodes], default=0)
        self.check_limits(line, size=size, depth=depth)
        return size, depth


def quoted(text: str) -> str:
    """Quotes a user's text for a message, on one line and not too long."""
    shown = text if len(text) <= 60 else f"{text[:59]}…"
    return "'" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + "'"


def first_at(line: int | None) -> str:
    return f", first on line {line}" if line else ""
