"""How a suite names its prompt: as one place, or as a composition of several."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from grader.core import paths
from grader.core.request import Role


class Part(NamedTuple):
    role: Role
    reference: str  # a path, perhaps with a #selector


class Composition(str):
    """One request that is kept in several places. As text, it is its name in reports."""

    parts: tuple[Part, ...]

    def __new__(cls, parts: Iterable[Part]) -> Self:
        parts = tuple(parts)
        name = super().__new__(cls, " + ".join(f"{role}: {place}" for role, place in parts))
        name.parts = parts
        return name

    def __getnewargs__(self) -> tuple[tuple[Part, ...]]:  # type: ignore[override]
        return (self.parts,)


def places(reference: str) -> list[str]:
    """Lists each path, with its #selector, that a reference names."""
    if isinstance(reference, Composition):
        return [part.reference for part in reference.parts]
    return [reference]


def files_of(reference: str) -> list[str]:
    return [paths.split_selector(place)[0] for place in places(reference)]


def with_places(reference: str, change: Callable[[str], str]) -> str:
    """Applies a change to each place of the reference."""
    if isinstance(reference, Composition):
        return Composition(Part(role, change(place)) for role, place in reference.parts)
    return change(reference)
