"""What the template syntaxes have in common."""

import enum
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from grader.core import limits
from grader.core.errors import InputError


@dataclass(frozen=True)
class Source:
    """Holds a template's text, and the file and line where it starts."""

    text: str
    path: str
    first_line: int | None = 1  # None for a string inside a data file

    def line(self, number: int | None) -> int | None:
        """Converts a line number of the text to one of the file."""
        return self.first_line + number - 1 if self.first_line and number else None

    def error(self, message: str, number: int | None = None) -> InputError:
        return InputError.at(self.path, message, self.line(number))


class Own(str):
    """Output that the template itself wrote. Any other output is a value, and is never trimmed."""

    def __str__(self) -> str:
        return self  # Jinja calls str() on what it prints


class Unset(str):
    """The value of a variable that the file declares optional."""


@dataclass(frozen=True)
class Constant:
    """A number, a text or a truth value that is written out in a tag."""

    value: object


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


class Template(Protocol):
    """A parsed template, safe to render from many threads."""

    uses: Uses

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        """Returns the output in pieces, with the template's own text as `Own`."""


class LineSpan(NamedTuple):
    """Names a run of lines in a file, counted from 1."""

    path: str
    first: int
    last: int


class Lines(NamedTuple):
    """Where a prompt in source code is written."""

    covered: tuple[LineSpan, ...] = ()  # what is sent: its text and its settings
    uncovered: tuple[LineSpan, ...] = ()  # text that only running the code would show


class TracedTemplate(ABC):
    """A template in source code, which knows the lines that its text comes from."""

    uses: Uses

    @abstractmethod
    def lines(self, values: Mapping[str, object]) -> Lines: ...

    @abstractmethod
    def needed(self, values: Mapping[str, object]) -> dict[str, object]:
        """Maps each variable that still needs a value to a suggestion, or to None."""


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


def no_value(name: str) -> str:
    return f"the variable '{name}' has no value; set it under `vars`"
