"""Finds where head was answered only because its request was altered, as production's is not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from grader.core.chat import Repair
from grader.core.results import Drawn, Sample


def unshared(head: Mapping[str, Repair], base: Mapping[str, Repair] | None) -> list[Repair]:
    """With no base to compare with, only a plain mistake counts: the endpoint may be a stand-in."""
    if base is None:
        return [each for each in head.values() if each.is_mistake]
    return [each for name, each in head.items() if name not in base]


def as_refused(document: Drawn, repairs: Sequence[Repair]) -> Drawn:
    """Turns head's samples into the error that the application would get."""
    if not repairs:
        return document
    name, cause, _ = min(repairs)
    error = (
        f"the model refuses head's own request over {name} ({cause}), so the application's "
        "would fail too; mend or remove that setting"
    )
    failed = [
        Sample(index=each.index, variation=each.variation, error=error)
        for each in document.head_samples
    ]
    return replace(document, head_samples=failed)
