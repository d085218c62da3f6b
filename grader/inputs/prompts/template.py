"""What the template syntaxes have in common."""

import enum
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from grader.core import limits
from grader.core.errors import InputError

Values = Mapping[str, object]


@dataclass(frozen=True)
class TemplateText:
    """A template's text, with the file and line where it starts."""

    text: str
    path: str
    first_line: int | None = 1  # None for a string inside a data file

    def error(self, message: str, number: int | None = None) -> InputError:
        """Makes an error at a line of the text."""
        line = self.first_line + number - 1 if self.first_line and number else None
        return InputError.at(self.path, message, line)


class Own(str):
    """Output that the template itself wrote. Any other output is a value, and is never trimmed."""

    def __str__(self) -> str:
        return self  # Jinja calls str() on what it prints


class Unset(str):
    """The value of a variable that the file declares optional."""


class Use(enum.IntEnum):
    """How a template uses a variable. Of several uses, the highest counts."""

    SOMETIMES = 1  # printed inside a condition or a loop
    CONTROL = 2  # tested, looped over or given a fallback: the document only by its name
    ALWAYS = 3


class Uses(dict[str, Use]):
    """A template's variables, in order of appearance."""

    def add(self, name: str, use: Use) -> None:
        self[name] = max(use, self.get(name, use))

    @property
    def always(self) -> list[str]:
        return [name for name, use in self.items() if use is Use.ALWAYS]

    @property
    def printed(self) -> list[str]:
        return [name for name, use in self.items() if use is not Use.CONTROL]


@dataclass(frozen=True)
class UseFinder:
    """Works out a template's variables. An engine tells it where it is, and what it meets."""

    uses: Uses = field(default_factory=Uses)
    use: Use = Use.ALWAYS  # of a name that is met here
    bound: set[str] = field(default_factory=set)  # the names that the template has set itself

    def note(self, name: str) -> None:
        if name not in self.bound:
            self.uses.add(name, self.use)

    def in_test(self) -> "UseFinder":
        return replace(self, use=Use.CONTROL)

    def in_branch(self) -> "UseFinder":
        return self if self.use is Use.CONTROL else replace(self, use=Use.SOMETIMES)

    def in_scope(self, *names: str) -> "UseFinder":
        return replace(self, bound={*self.bound, *names})


class Budget:
    """Limits the output and the CPU time of one rendering. Load does not inflate CPU time."""

    def __init__(self, path: str, given_chars: int) -> None:
        self.path = path
        # A template may repeat its document, or escape it.
        self.max_chars = limits.MAX_TEMPLATE_CHARS + 6 * given_chars
        self._printed = 0
        self._deadline = time.thread_time() + limits.MAX_TEMPLATE_SECONDS

    def check_time(self) -> float:
        """Returns the seconds that are left, and raises InputError if there are none."""
        if (left := self._deadline - time.thread_time()) <= 0:
            raise too_slow(self.path)
        return left

    def spend(self, seconds: float) -> None:
        """Counts time that another process spent on this rendering."""
        self._deadline -= seconds

    def allow(self, size: int) -> None:
        if size > self.max_chars:
            raise too_large(self.path)

    def collect(self, output: Iterable[str]) -> list[str]:
        """Gathers the output, and raises InputError once it passes a limit."""
        pieces = []
        try:
            for piece in output:
                self._printed += len(piece) + 1
                self.allow(self._printed)
                self.check_time()
                pieces.append(piece)
        except RecursionError:
            raise InputError.at(self.path, "is nested too deeply to render") from None
        return pieces


def too_slow(path: str) -> InputError:
    limit = f"{limits.MAX_TEMPLATE_SECONDS:g} seconds"
    return InputError.at(path, f"the template runs longer than the limit of {limit}")


def too_large(path: str) -> InputError:
    limit = f"{limits.MAX_TEMPLATE_CHARS:,} characters"
    return InputError.at(path, f"the template builds more than the limit of {limit}")


class LineSpan(NamedTuple):
    """Names a run of lines in a file, counted from 1."""

    path: str
    first: int
    last: int


class Lines(NamedTuple):
    """Where a prompt in source code is written."""

    covered: tuple[LineSpan, ...] = ()  # what is sent: its text and its settings
    uncovered: tuple[LineSpan, ...] = ()  # text that only running the code would show


class Template(ABC):
    """A parsed template, safe to render from many threads."""

    uses: Uses
    in_code = False

    @abstractmethod
    def render(self, values: Values, budget: Budget) -> list[str]:
        """Returns the output in pieces, with the template's own text as `Own`."""

    def needed(self, values: Values) -> dict[str, object]:
        """Maps each variable that still needs a value to a suggestion, or to None."""
        return dict.fromkeys(unfilled(self.uses.printed, values))

    def lines(self, values: Values) -> Lines:
        """Finds the lines of source code that hold it. A prompt file has none."""
        return Lines()


MISSING = object()


def look_up(value: object, keys: list[str]) -> object:
    """Follows keys and list positions, never attributes, and returns the value or MISSING."""
    for key in keys:
        if isinstance(value, Mapping):
            value = value.get(key, MISSING)
        elif isinstance(value, list | tuple) and key.isdecimal() and len(key) < 10:
            value = value[int(key)] if int(key) < len(value) else MISSING
        else:
            return MISSING
    return value


def value_of(name: str, values: Values) -> object:
    """`a.b` is a variable of that name, or else a key of `a`."""
    return values[name] if name in values else look_up(values, name.split("."))


def unfilled(names: Iterable[str], values: Values) -> list[str]:
    return [name for name in names if value_of(name, values) is MISSING]


def no_value(name: str) -> str:
    return f"the variable '{name}' has no value; set it under `vars`"
