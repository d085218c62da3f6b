"""What is known of an expression without running it."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

from grader.config.nodes import Builder, Node, quoted
from grader.core import limits
from grader.core.errors import InputError
from grader.prompts.template import LineSpan, too_large

_CHARS_PER_STEP = 32
# Values are made and searched everywhere, and belong to no file that could keep the count.
_steps_left = ContextVar("steps_left", default=math.inf)


class _OutOfStepsError(Exception):
    """No InputError, as that of an imported file only leaves a hole."""


@contextmanager
def bounded(path: str, steps: int = 0) -> Iterator[None]:
    """Limits the work of reading one file, with all that it imports.

    Values share their parts, so a few lines can stand for a vast text or tree. Steps are counted,
    and not seconds, so that every machine reads the same files.
    """
    token = _steps_left.set(steps := steps or limits.MAX_SOURCE_STEPS)
    try:
        yield
    except _OutOfStepsError:
        cause = f"takes more than the limit of {steps:,} steps to read"
        raise InputError.at(path, f"{cause}; give its text a file of its own") from None
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to read") from None
    finally:
        _steps_left.reset(token)


def spend(steps: int) -> None:
    _steps_left.set(left := _steps_left.get() - steps)
    if left < 0:
        raise _OutOfStepsError


class LiteralPlace(NamedTuple):
    """One literal of the source, or one expression that is understood whole."""

    span: LineSpan
    column: int
    words: int
    size: int = 0  # which tells `"a"` from `"a".strip()`


@dataclass(frozen=True, eq=False)
class KnownText:
    text: str
    origins: tuple[LiteralPlace, ...] = ()


@dataclass(frozen=True, eq=False)
class Scalar:
    value: float | bool | None
    origins: tuple[LiteralPlace, ...] = ()


@dataclass(frozen=True, eq=False)
class Hole:
    """A variable of the prompt, named as the source writes it."""

    name: str
    fallback: "Value | None" = None  # what stands here if the variable is given no value
    unread: tuple["Value", ...] = ()  # what the expression is made from in ways that we cannot tell
    finish: Callable[[str], str] = str  # what the expression does to the text that it is given
    steps: tuple[LiteralPlace, ...] = ()  # where `finish` is written


@dataclass(frozen=True, eq=False)
class Built:
    """Text that is made from its parts once the holes are filled, as the program makes it."""

    parts: tuple["Value", ...]
    make: Callable[[Sequence[str]], str] = "".join


@dataclass(frozen=True, eq=False)
class Conditional:
    test: "Value"
    then: "Value"
    otherwise: "Value"
    certain: "Value | None" = None  # what is taken where the test has no value


@dataclass(frozen=True, eq=False)
class Data:
    """A list, a mapping, an object, or a call of which we know only the arguments."""

    name: str
    items: tuple["Value", ...] = ()
    entries: tuple[tuple[str, "Value"], ...] = ()
    callee: str | None = None  # None for a literal
    owner: "Value | None" = None  # of a method
    is_mapping: bool = False  # which tells an empty one from an empty list
    client: "Value | None" = None  # what the first name of a call such as `a.b.c()` stands for
    places: tuple[LiteralPlace, ...] = ()  # where a call is written

    @property
    def method(self) -> str:
        return (self.callee or "").rpartition(".")[2]

    def __post_init__(self) -> None:
        spend(len(self.items) + len(self.entries))

    def get(self, key: str) -> "Value | None":
        return next((value for name, value in reversed(self.entries) if name == key), None)


class Later:
    """A value that may take another file to work out, and so waits until a prompt needs it."""

    def __init__(self, guess: "Value", work_out: Callable[[], "Value | None"]) -> None:
        self.guess = guess
        self._work_out: Callable[[], Value | None] | None = work_out
        self._value = guess

    @property
    def value(self) -> "Value":
        if work_out := self._work_out:
            self._work_out = None  # first, so that a circular definition ends at the guess
            self._value = resolved(work_out() or self.guess)
        return self._value


Value = KnownText | Scalar | Hole | Built | Conditional | Data | Later

ABSENT = KnownText("")  # an item that a condition leaves out of its list
UNSET = KnownText("")  # a variable that is declared with no value


def resolved(value: Value) -> Value:
    """Works out a value that waited, which may read other files."""
    spend(1)
    return value.value if isinstance(value, Later) else value


def guessed(value: Value) -> Value:
    """Gives what is known of the value without reading other files."""
    spend(1)
    return guessed(value.guess) if isinstance(value, Later) else value


def name_of(value: Value) -> str:
    """Gives the source text of a hole or of data. Other values have no name."""
    return value.name if isinstance(value, Hole | Data) else ""


def is_open(value: Value) -> bool:
    """Whether the value can be printed only once a variable of its name is given."""
    return isinstance(value, Data) or (isinstance(value, Hole) and not value.fallback)


def is_null(value: Value | None) -> bool:
    return isinstance(value, Scalar) and value.value is None


def is_collection(value: Value) -> TypeGuard[Data]:
    """Whether it is a list or a mapping that is written out, and no call."""
    return isinstance(value, Data) and value.callee is None


def usual(value: Value) -> Value:
    """The value where no variable is given: a hole's default, or what is certain of a choice."""
    value = resolved(value)
    if isinstance(value, Hole) and value.fallback:
        return usual(value.fallback)
    return usual(value.certain) if isinstance(value, Conditional) and value.certain else value


def parts_of(value: Value) -> Iterable[Value | None]:
    match value:
        case Hole():
            return (value.fallback, *value.unread)
        case Built():
            return value.parts
        case Conditional():
            return (value.then, value.otherwise, value.certain)
        case Data():
            return (*value.items, *(item for _, item in value.entries))
    return ()


def walk(
    value: Value,
    within: Callable[[Value], Iterable[Value | None]] = parts_of,
    settle: Callable[[Value], Value] = resolved,
) -> Iterator[Value]:
    """The value and all that is within it, each once however often it is shared."""
    pending, seen = [value], set[Value]()
    while pending:
        if (current := settle(pending.pop())) not in seen:
            seen.add(current)
            yield current
            pending += reversed([part for part in within(current) if part])


def own_origins(value: Value) -> tuple[LiteralPlace, ...]:
    """Where a literal is written. Any other value has only the origins of its parts."""
    return value.origins if isinstance(value, KnownText | Scalar) else ()


def origins_of(
    value: Value, settle: Callable[[Value], Value] = resolved
) -> frozenset[LiteralPlace]:
    """The literals that are known to go into the text."""

    def within(part: Value) -> Iterable[Value | None]:
        return parts_of(part) if is_collection(part) else printed_parts(part)

    origins = [origin for part in walk(value, within, settle) for origin in own_origins(part)]
    spend(len(origins))
    return frozenset(origins)


def words_in(value: Value, settle: Callable[[Value], Value] = resolved) -> int:
    return sum(origin.words for origin in origins_of(value, settle))


def is_text(value: Value) -> bool:
    """Whether the value is text of which at least a part is known."""
    value = resolved(value)
    if isinstance(value, Hole | Conditional):
        return any(
            isinstance(part, KnownText) and part.origins for part in walk(value, printed_parts)
        )
    return isinstance(value, KnownText | Built) and value is not UNSET


def printed_parts(value: Value) -> Iterable[Value | None]:
    """Gives the parts that can appear in the value's text."""
    if isinstance(value, Hole):
        return (value.fallback,)
    return () if isinstance(value, Data) else parts_of(value)


def built(parts: Iterable[Value], make: Callable[[Sequence[str]], str] = "".join) -> Value:
    """Text made from the parts: at once if all are known, so that a format string can be read."""
    parts = tuple(parts)
    texts = [part for part in parts if isinstance(part, KnownText)]
    if len(texts) < len(parts):
        return Built(parts, make)
    spend(sum(len(part.origins) + len(part.text) // _CHARS_PER_STEP for part in texts))
    origins = tuple(dict.fromkeys(origin for part in texts for origin in part.origins))
    text = make([part.text for part in texts])
    if len(text) > limits.MAX_TEMPLATE_CHARS:
        raise too_large(origins[0].span.path if origins else "the prompt")
    return KnownText(text, origins)


def with_step(result: Value, place: LiteralPlace, operands: Sequence[Value]) -> Value:
    """Notes on a text the operation that made it, so that a request which holds it shows that."""
    subjects = [operand for operand in map(resolved, operands) if isinstance(operand, Hole)]
    known = filter(None, (known_text(usual(operand)) for operand in operands[1:]))
    steps = (place, *(origin._replace(words=0) for text in known for origin in text.origins))
    if isinstance(result, Hole):
        inner = (step for subject in subjects for step in subject.steps)
        return dataclasses.replace(result, steps=(*steps, *inner))
    return built([result, KnownText("", steps)]) if is_text(result) else result


def known_text(value: Value) -> KnownText | None:
    """The text, if it has no hole."""
    value = resolved(value)
    if isinstance(value, Built):
        parts = []
        for part in value.parts:
            if not (known := known_text(part)):
                return None
            parts.append(known)
        value = built(parts, value.make)
    return value if isinstance(value, KnownText) else None


def plain_text(value: Value) -> str | None:
    """The text without its origins, if it has no hole."""
    return known.text if (known := known_text(value)) else None


def map_texts(value: Value, change: Callable[[KnownText], Value]) -> Value:
    """The value with each piece of known text changed, and its holes left as they are."""

    @functools.cache
    def changed(part: Value) -> Value:
        match settled := known_text(part) or resolved(part):
            case KnownText() if settled is not ABSENT:
                return change(settled)
            case Built():
                return Built(tuple(map(changed, settled.parts)), settled.make)
            case Conditional(test, then, otherwise, certain):
                return Conditional(
                    test, changed(then), changed(otherwise), certain and changed(certain)
                )
            case Hole(fallback=fallback) if fallback:
                return dataclasses.replace(settled, fallback=changed(fallback))
        return settled

    return changed(value)


def named(value: Value, name: str) -> Value:
    """The value of a variable. What is not known of it goes by the variable's name."""
    if isinstance(value, Later):
        return Later(named(value.guess, name), lambda: named(value.value, name))
    return dataclasses.replace(value, name=name) if isinstance(value, Hole | Data) else value


def choice(name: str, options: Conditional) -> Value:
    """The value of a conditional. If neither side is known, it is one plain hole."""

    def work_out() -> Value:
        test = known_text(options.test) or resolved(options.test)
        if isinstance(test, KnownText | Scalar):
            holds = test.text if isinstance(test, KnownText) else test.value
            return options.then if holds else options.otherwise
        sides = (resolved(options.then), resolved(options.otherwise))
        if any(isinstance(side, Data) or origins_of(side) for side in sides):
            return Hole(name, options)
        return Hole(name, unread=sides)

    return Later(Hole(name, options), work_out)


def equality(name: str, left: Value, right: Value, holds: bool = True) -> Value:
    """A comparison, which can be given a value itself, or through what it compares."""

    def work_out() -> Value:
        sides = (known_text(left) or resolved(left), known_text(right) or resolved(right))
        result = built(sides, lambda texts: "1" if (texts[0] == texts[1]) == holds else "")
        return result if isinstance(result, KnownText) else Hole(name, result)

    return Later(Hole(name), work_out)


def optional_items(test: Value, then: Sequence[Value], otherwise: Sequence[Value]) -> list[Value]:
    """The items of a list that differ with a test. Without its value, none is certain."""
    present = [Conditional(test, item, ABSENT, ABSENT) for item in then]
    return [*present, *(Conditional(test, ABSENT, item, ABSENT) for item in otherwise)]


def as_node(value: Value, builder: Builder) -> Node:
    """Raises InputError for any part that only running the code would show."""
    match known := known_text(value) or resolved(value):
        case KnownText(literal, origins) | Scalar(literal, origins) if known is not UNSET:
            return builder.of(literal, origins[0].span.first if origins else None)
        case Data(items=items, entries=(), callee=None) if items or not known.is_mapping:
            nodes = [as_node(item, builder) for item in items]
            return builder.sequence(nodes, nodes[0].line if nodes else None)
        case Data(items=(), entries=entries, callee=None):
            children = {key: as_node(item, builder) for key, item in entries}
            pairs = [(Node(key, child.line), child) for key, child in children.items()]
            return builder.mapping(pairs, pairs[0][0].line if pairs else None)
    what = quoted(name_of(known)) if name_of(known) else "a part of it"
    raise builder.error(f"{what} is not a literal value, and the file is never run", None)


def as_plain(value: Value) -> object:
    """Gives ordinary lists, dicts and scalars, or None where the value is not wholly literal."""
    try:
        return as_node(value, Builder("")).plain()
    except InputError:
        return None
