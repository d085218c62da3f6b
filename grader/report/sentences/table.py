"""The one table from each kind of note to its words."""

from collections.abc import Callable
from typing import Any, TypeVar

from grader.core.notes import Note, Remark

_Note = TypeVar("_Note", bound=Note)
WORDS: dict[type[Note], Callable[[Any], str]] = {}


def say(kind: type[_Note], words: Callable[[_Note], str] | str) -> None:
    """Gives a kind of note its words: a function, or a format string of the note's fields."""
    WORDS[kind] = (lambda note: words.format_map(vars(note))) if isinstance(words, str) else words


def sentence(remark: Remark) -> str:
    """Plain text, which each view escapes for itself."""
    return WORDS[type(remark)](remark) if isinstance(remark, Note) else str(remark)
