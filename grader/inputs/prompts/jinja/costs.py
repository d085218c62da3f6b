"""The size of a value, and of what an operation would build, known before it is built."""

import re
import string
import sys
from collections.abc import Callable, Iterable, Mapping, MappingView, Sequence

from jinja2.environment import TemplateModule
from jinja2.utils import Namespace

MAX_INT_BITS = 4096
_ITEM = 16  # what an item of a list costs beside its text


def size_of(value: object, limit: int) -> int:
    """About the length of the value as text. Shared parts count each time; stops past `limit`."""
    size, pending = 0, [value]
    while pending and size <= limit:
        item = pending.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, int):
            size += item.bit_length() // 3 if item.bit_length() <= MAX_INT_BITS else limit + 1
        elif isinstance(item, TemplateModule):
            pending.append(item._body_stream)
        elif isinstance(item, Namespace):
            pending.append(item._Namespace__attrs)
        elif isinstance(item, list | tuple | set | Mapping | MappingView):
            size += _ITEM * len(item)
            if size <= limit:
                pending += item.items() if isinstance(item, Mapping) else item  # type: ignore[arg-type]
    return size


class Operation:
    """A filter or a method, about to be applied."""

    def __init__(self, subject: object, arguments: Sequence[object], limit: int) -> None:
        self.subject = subject
        self.arguments = arguments
        self.size = size_of(subject, limit)
        self.argument_size = size_of(arguments, limit) - _ITEM * len(arguments)

    @property
    def number(self) -> int:
        return _largest(self.arguments)

    @property
    def text(self) -> str:
        return str(self.subject)

    @property
    def widest(self) -> int:
        """The most that one use of an argument can add, as a width or as text."""
        return max(self.number, self.argument_size, 1)


def cost(name: str, subject: object, arguments: Sequence[object], limit: int) -> int:
    """An upper estimate, in characters, for a filter or method that could outgrow its inputs."""
    operation = Operation(subject, arguments, limit)
    given = max(operation.size, operation.argument_size)
    return given if given > limit or name not in _GROWTH else given + _GROWTH[name](operation)


def operator_cost(operator: str, left: object, right: object, limit: int) -> int:
    if operator == "%" and isinstance(left, str):
        return cost("format", left, right if isinstance(right, tuple) else [right], limit)
    if operator == "**" and isinstance(left, int) and isinstance(right, int):
        return limit + 1 if (left.bit_length() - 1) * right > MAX_INT_BITS else 0
    if operator == "*":
        for sequence, times in ((left, right), (right, left)):
            if isinstance(sequence, str | list | tuple) and isinstance(times, int):
                return size_of(sequence, limit) * times
    return 0


def in_order(args: Sequence[object], kwargs: Mapping[str, object]) -> list[object]:
    """All arguments, with the text that `replace` looks for first."""
    keys = sorted(kwargs.keys() - {"_loop_vars", "_block_vars"}, key=lambda key: key != "old")
    return [*args, *map(kwargs.get, keys)]


def _largest(values: Iterable[object]) -> int:
    return max((abs(value) for value in values if isinstance(value, int)), default=0)


def _widest_in(text: str) -> int:
    return max((int(run.lstrip("0")[:12] or 0) for run in re.findall(r"\d+", text)), default=0)


def _percent_formatted(operation: Operation) -> int:
    """Each field may repeat the largest argument, at the greatest width."""
    text = operation.text
    width = max(_widest_in(text), operation.number if "*" in text else 0)
    return text.count("%") * (width + operation.argument_size)


def _brace_formatted(operation: Operation) -> int:
    specs = [spec for _, _, spec, _ in string.Formatter().parse(operation.text) if spec is not None]
    nested = [spec for spec in specs if "{" in spec]
    if any(re.search(r"[\d}]\{|\}\d", spec) for spec in nested):
        return sys.maxsize  # a width put together from parts could be any
    width = _widest_in(f"{specs} {operation.arguments if nested else ''}")
    return len(specs) * (width + operation.argument_size)


def _replaced(operation: Operation) -> int:
    old = str(operation.arguments[0]) if operation.arguments else ""
    return operation.text.count(old) * max(operation.argument_size - len(old), 0)


def _indented(operation: Operation) -> int:
    return len(operation.text.splitlines() or [""]) * operation.widest


def _wrapped(operation: Operation) -> int:
    longest_word = max(map(len, operation.text.split(" ")))  # cutting one takes quadratic time
    return operation.size * max(operation.argument_size - 4, 0) + longest_word**2 // 1000


def _nested(operation: Operation) -> int:
    """Indented by depth, and no deeper than it has opening brackets."""
    if isinstance(operation.subject, str) or not operation.arguments:
        return operation.widest
    depth = min(sum(map(operation.text.count, "[{(")), 100)
    return (operation.size // _ITEM + 1) * depth * operation.widest


def _searched(operation: Operation) -> int:
    """Builds nothing large, but compares each character with each of the argument's."""
    return operation.size * operation.argument_size // 1000


def _length(value: object) -> int:
    return len(value) if isinstance(value, Sequence | Mapping | set | MappingView) else 0


_GROWTH: dict[str, Callable[[Operation], int]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), lambda op: op.number),
    **dict.fromkeys(("batch", "slice"), lambda op: op.number * (_ITEM + op.argument_size)),
    **dict.fromkeys(("trim", "strip", "lstrip", "rstrip", "rsplit", "rfind"), _searched),
    **dict.fromkeys(("str.format", "format_map"), _brace_formatted),
    **dict.fromkeys(("list", "sort"), lambda op: _ITEM * op.size * isinstance(op.subject, str)),
    "format": _percent_formatted,
    "replace": _replaced,
    "indent": _indented,
    "wordwrap": _wrapped,
    "tojson": _nested,
    "join": lambda op: _length(op.subject) * op.argument_size,
    "str.join": lambda op: op.size * max(map(_length, op.arguments), default=0),
    "round": lambda op: op.number * 1000,
    "sum": lambda op: _length(op.subject) * op.size // 10_000,
    "striptags": lambda op: op.text.count("<") * op.size // 1000,
}
