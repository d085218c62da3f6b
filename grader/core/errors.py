"""Failures that the user can act on. The shells print them without a traceback and exit 2."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class MustkeepError(Exception):
    """The run could not tell. The message names the culprit and what to do."""


@dataclass(frozen=True)
class Problem:
    """One thing wrong with one file."""

    path: str
    message: str
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.message}"


class InputError(MustkeepError):
    """Files that cannot be used as they are. Holds every problem found, one a line."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))

    @classmethod
    def at(cls, path: str, message: str, line: int | None = None) -> "InputError":
        return cls([Problem(path, message, line)])


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Adds an InputError's problems to the list and goes on, so that one run reports them all."""
    try:
        yield
    except InputError as error:
        problems += error.problems


class CallError(MustkeepError):
    """One model call failed. Other calls may still succeed."""


class RequestRejectedError(CallError):
    """The provider will not take this request, however often it is sent."""


class TooLongError(RequestRejectedError):
    """The request is beyond what this model can read."""


class StopError(MustkeepError):
    """A failure after which no model call is worth making: a bad key, no quota, an outage."""


class MissingKeyError(StopError):
    """A model call is needed and there is no key."""


class UnusableModelError(StopError):
    """A model that is unknown or retired, or refuses its parameters. Other models may work."""


class BudgetSpentError(StopError):
    """The run reached its limit of requests or time."""
