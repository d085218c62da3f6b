"""What a value is computed from, as a graph in which variables, layout and types do not appear."""

import enum
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from grader.code.naming import names_failure, names_incidental
from grader.code.syntax import SyntaxNode
from grader.code.values import spend

TermKind = Literal[
    "nothing",  # what a log line gives
    "literal",
    "input",  # a parameter of the function at which a walk starts
    "name",  # that the repository does not define
    "file",  # or a key within one
    "member",
    "pair",
    "join",  # of texts, items or pairs
    "if",  # with its test and its two values
    "call",
    "ask",  # the call of a model
    "function",
    "object",
    "other",
]
_LENGTHS = ("len", "length", "size", "count", "strlen")
_EMPTY = ("", "0", "none", "null", "nil", "undefined", "false")


class Mark(enum.Flag):
    """What flows into a value."""

    NONE = 0
    INPUT = enum.auto()
    PROMPT = enum.auto()
    REPLY = enum.auto()


@dataclass(eq=False)
class Term:
    """One step of a computation. A variable is the very term that it was last given."""

    kind: TermKind
    label: str = ""
    parts: tuple["Term", ...] = ()
    node: SyntaxNode | None = None
    marks: Mark = Mark.NONE
    meaning: object = None  # a function's or an object's definition, or an input's position
    members: dict[str, "Term"] = field(default_factory=dict)  # that have been read
    sites: list[SyntaxNode] = field(default_factory=list)  # the expressions that give it
    has_value: bool = False  # whether a literal that is not empty goes into it

    def __post_init__(self) -> None:
        spend(1 + len(self.parts))
        for part in self.parts:
            self.marks |= part.marks
        is_value = self.kind == "literal" and not self.is_empty
        self.has_value = is_value or any(part.has_value for part in self.parts)
        if self.kind == "ask":
            self.marks = Mark.REPLY

    @property
    def has_prompt(self) -> bool:
        return Mark.PROMPT in self.marks

    @property
    def has_reply(self) -> bool:
        return Mark.REPLY in self.marks

    @property
    def is_empty(self) -> bool:
        if self.kind == "literal":
            return self.label.lower() in _EMPTY
        return self.kind in ("nothing", "join") and all(part.is_empty for part in self.parts)

    @property
    def read_from(self) -> tuple["Term", str]:
        """Gives `a` and ".b.c" for `a.b.c`, and any other term with no way."""
        owner, way = self.parts[0].read_from if self.kind == "member" else (self, None)
        return owner, "" if way is None else f"{way}.{self.label}"

    @property
    def is_input(self) -> bool:
        """Whether it is a parameter, or a field of one."""
        return self.read_from[0].kind == "input"

    @property
    def is_container(self) -> bool:
        """Whether it may be a list or an object, which a call can change, and is no plain text."""
        if self.kind == "join":
            return self.label == "items" or any(part.is_container for part in self.parts[:1])
        return self.kind == "call" or (
            self.label in ("", "loop") and any(p.is_container for p in self.parts[-1:])
        )

    @property
    def is_measure(self) -> bool:
        """Whether it tests an input, or a reply's length, for more than being there."""
        if not self.has_reply:
            return self.has_value and Mark.INPUT in self.marks
        for test in self.within(_of_reply):
            limits = (part for part in test.parts if part.kind == "literal" and part.label != "1")
            is_limited = re.search("[<>=]", test.label) and not all(at.is_empty for at in limits)
            if is_limited and any(at.label.lower() in _LENGTHS for at in test.within(_of_reply)):
                return True
        return False

    def within(
        self, parts_of: Callable[["Term"], Iterable["Term"]] = lambda term: term.parts
    ) -> Iterator["Term"]:
        """Yields it and all that it is computed from, each once."""
        pending, seen = [self], {self}
        while pending:
            yield (term := pending.pop())
            spend(1)
            fresh = [part for part in parts_of(term) if part not in seen]
            seen.update(fresh)
            pending += fresh


NOTHING = Term("nothing")


def _of_reply(term: Term) -> list[Term]:
    """Gives the parts that come from the reply, and so not those of the request."""
    return [part for part in term.parts if part.has_reply]


def either(test: Term, then: Term, otherwise: Term, node: SyntaxNode | None) -> Term:
    """The value of a condition. A stand-in for a reply that is missing is error handling."""
    if then is otherwise:
        return then
    for value, other in ((then, otherwise), (otherwise, then)):
        if Mark.REPLY in test.marks & value.marks and other.is_empty and not test.is_measure:
            return value
    return Term("if", "", (test, then, otherwise), node)


def pair(key: str, value: Term, node: SyntaxNode | None) -> Term:
    return NOTHING if names_incidental(key) else Term("pair", key, (value,), node)


def with_part(owner: Term, part: Term, node: SyntaxNode | None) -> Term:
    """The list or object once the item is added, or the field is set."""
    return owner if part is NOTHING else Term("join", "", (owner, part), node)


class Exit(NamedTuple):
    """A value that is returned or handed on, with the tests that lead there."""

    tests: tuple[Term, ...]
    value: Term
    node: SyntaxNode | None

    def or_else(self, other: Term) -> Term:
        test = Term("other", "and", self.tests, self.node)
        return either(test, self.value, other, self.node) if self.tests else self.value

    @property
    def is_failure(self) -> bool:
        return self.node is not None and names_failure(self.node.text)


def result_of(exits: Sequence[Exit]) -> Term:
    """A function's result, without the early returns that only handle an error."""
    answers = [way for way in exits if way.value.marks & (Mark.REPLY | Mark.PROMPT)]
    answers = [way for way in answers if not way.is_failure] or answers
    wanted = answers or [way for way in exits if not way.value.is_empty]

    def counts(way: Exit) -> bool:
        is_text = Mark.INPUT in way.value.marks and not way.is_failure
        return way in wanted or is_text or any(test.is_measure for test in way.tests[-1:])

    result = NOTHING
    for way in reversed([*filter(counts, exits)]):
        tests = tuple(test for test in way.tests if result is not NOTHING or test.is_measure)
        result = way._replace(tests=tests).or_else(result)
    return result
