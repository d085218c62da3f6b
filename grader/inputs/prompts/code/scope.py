"""What is known at one point of a function, and what has been seen in it so far."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from grader.inputs.prompts.code.syntax import SyntaxNode
from grader.inputs.prompts.code.values import (
    UNSET,
    Data,
    Hole,
    KnownText,
    Later,
    Value,
    is_null,
    named,
    resolved,
    usual,
)

if TYPE_CHECKING:
    from grader.inputs.prompts.code.source_file import SourceFile

Names = tuple[str, ...]
# The nodes' ids of the function or file that is read, and of each function that was called since.
Callers = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Function:
    names: Names  # with those of the classes and functions around it
    node: SyntaxNode
    file: "SourceFile"
    outer: Mapping[Names, Value]  # the locals of the function around it
    callers: Callers  # of the function around it


@dataclass
class Seen:
    """What the walk of one function met, in its order."""

    variables: dict[Names, Value] = field(default_factory=dict)  # each as it was last set
    texts: list[Value] = field(default_factory=list)
    data: list[Data] = field(default_factory=list)
    returned: list[Value] = field(default_factory=list)
    passed_to: dict[Value, str] = field(default_factory=dict)
    # Calls that hand some text on, perhaps to the function that asks the model.
    helpers: list[tuple[Callable[[], Function | None], Data]] = field(default_factory=list)


@dataclass
class CodeScope:
    file: "SourceFile"
    names: Names = ()
    in_function: bool = False
    variables: dict[Names, Value] = field(default_factory=dict)
    seen: Seen = field(default_factory=Seen)
    # Each `return` so far, as a way to make the result from that of the code after it.
    returns: list[Callable[[Value | None], Value]] = field(default_factory=list)
    has_ended: bool = False
    naming: Names = ()  # the variable and keys whose value is being read, to name its functions
    callers: Callers = ()

    def evaluate(self, node: SyntaxNode | None) -> Value:
        return self.file.evaluate(node, self) if node else UNSET

    def branch(self) -> "CodeScope":
        """Gives a scope for code that may not run, whose assignments leave this one as it is."""
        return replace(self, variables=dict(self.variables), returns=[], has_ended=False)

    def set(self, names: Names, value: Value) -> None:
        if names:
            self.variables[names] = self.seen.variables[names] = value

    def reference(self, names: Names, written: str) -> Value:
        """The value of a variable, or of something within one."""
        hole = Hole(written)
        for length in range(len(names), 0, -1):
            if value := self.variables.get(names[:length]):
                rest = names[length:]
                return Later(hole, partial(member, value, rest, written)) if rest else value
        return Later(hole, lambda: self._defined(names, written))

    def _defined(self, names: Names, written: str) -> Value | None:
        found = self.file.look_up(names, self.names)
        if isinstance(found, Function):  # a property, or a method that needs no brackets
            found = self.file.property_value(found, self.callers)
        if found is None or (found := resolved(found)) is UNSET or is_null(found):
            return None
        # A field that starts empty is set by code that we do not follow.
        is_empty = isinstance(found, KnownText) and not found.text
        return Hole(written, found) if is_empty else named(found, written)


def member(owner: Value, keys: Names, written: str) -> Value | None:
    """Follows the keys into data. The arguments of a constructor count as its fields."""
    found: Value | None = owner
    for key in keys:
        data = usual(found) if found else None
        if not isinstance(data, Data):
            return None
        if data.callee and data.callee.rpartition(".")[2][:1].islower():
            return None  # a function, as a class has a capital
        is_position = key.isdecimal() and not data.callee and int(key[:9]) < len(data.items)
        found = data.items[int(key[:9])] if is_position else data.get(key)
    return found and named(found, written)
