"""Tells the steps that publish on one commit apart, so that none replaces another's result."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from grader.core.escaping import printable
from grader.core.stored import short_digest

# No address is among them: a preview's changes with each push, and a fork's job lacks a secret one.
_WHAT_IS_TESTED = (
    *("working-directory", "config", "prompt", "fixtures", "document-var", "model"),
    *("temperature", "judge", "gate", "target-command", "merge"),
)
_LONGEST_NAME = 80


class Poster(NamedTuple):
    comment_id: str
    leg: str | None = None  # None where the comment-id names the step
    in_matrix: bool = False

    @classmethod
    def of(cls, inputs: Mapping[str, str], hide: Callable[[str], str]) -> "Poster":
        """Names a step with no comment-id by its matrix's values, and by what it tests."""
        if comment_id := inputs.get("comment-id"):
            return cls(comment_id)
        matrix = _matrix_values(inputs.get("matrix", ""))
        tested = filter(None, map(inputs.get, _WHAT_IS_TESTED))
        values = [*matrix, *(value for value in tested if value not in matrix)]
        name = " ".join(hide(", ".join(values)).split())
        if len(name) > _LONGEST_NAME:
            name = f"{name[:_LONGEST_NAME]}… {short_digest(name)[:6]}"
        return cls("", printable(name), bool(matrix))


def _matrix_values(text: str) -> list[str]:
    """Reads `toJSON(matrix)`, which is null outside a matrix."""
    with suppress(ValueError):
        if isinstance(matrix := json.loads(text), dict):
            return [
                value if isinstance(value, str) else json.dumps(value) for value in matrix.values()
            ]
    return []
