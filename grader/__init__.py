"""Checks that summaries keep their facts and invent none.

The names below are loaded on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.authoring.check import check_fixture
    from grader.core.errors import CallError, InputError, MissingKeyError, MustkeepError
    from grader.core.facts import Groundedness, Passage, Verdict
    from grader.library import check_fact, grade_groundedness

__all__ = [
    "CallError",
    "Groundedness",
    "InputError",
    "MissingKeyError",
    "MustkeepError",
    "Passage",
    "Verdict",
    "check_fact",
    "check_fixture",
    "grade_groundedness",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in ("core.errors", "core.facts", "library", "authoring.check"):
            if found := getattr(import_module(f"grader.{module}"), name, None):
                return found
    raise AttributeError(f"module 'grader' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
