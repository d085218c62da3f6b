"""Cuts Markdown made of chunks to a size, so that what matters most goes last."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import length_hint

from grader.report.views import gfm

_GLIMPSE = 5
_MORE = "\n\n… and {:,} more."


@dataclass
class Chunk:
    """Items, in a fold if that has a title. It is valid with any number of them, or absent."""

    priority: int  # a lower one is kept longer
    items: Iterable[str]
    fold: str = ""
    gap: str = "\n"
    count: int = 0  # needed for a generator, whose items are drawn only if they may have room
    shown: int = 0
    _drawn: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.count = self.count or length_hint(self.items)
        self._undrawn = iter(self.items)

    def take(self, room: float, most: int | None = None) -> float:
        """Shows more items while they fit, and returns the room that is left."""
        more = _size(_MORE.format(self.count))
        while self.shown not in (self.count, most):
            if self.shown == len(self._drawn):
                self._drawn.append(next(self._undrawn))
            cost = _size(self._drawn[self.shown] + self.gap)
            if self.shown == 0:
                cost += _size(gfm.folded(self.fold, "\n\n")) + more
            if self.shown + 1 == self.count:
                cost -= more
            if cost > room:
                break
            room -= cost
            self.shown += 1
        return room

    def __str__(self) -> str:
        more = _MORE.format(self.count - self.shown) if self.shown < self.count else ""
        text = self.gap.join(self._drawn[: self.shown])
        return text and gfm.folded(self.fold, text + more)


def fit(chunks: Sequence[Chunk], limit: int | None, *, essential: int, notice: str) -> str:
    """Joins the chunks, with the notice before the last if any was cut to fit `limit` bytes.

    Those of priority `essential` or lower all get their first few items before any gets the rest.
    """
    room = limit or math.inf
    # Costs err on the high side, so whether everything fits is tried with room to spare.
    if _share_out(chunks, 2 * room, essential) and _size(text := _joined(chunks)) <= room:
        return text
    _share_out(chunks, room - _size(f"{notice}\n\n"), essential)
    return _joined([*chunks[:-1], notice, chunks[-1]])


def _share_out(chunks: Sequence[Chunk], room: float, essential: int) -> bool:
    """Gives the room to the chunks, and tells whether it was enough."""
    ranked = sorted(chunks, key=lambda chunk: chunk.priority)
    for chunk in ranked:
        chunk.shown = 0
        if chunk.priority <= essential:
            room = chunk.take(room, _GLIMPSE)
    for chunk in ranked:
        room = chunk.take(room)
        if chunk.shown < chunk.count:
            return False
    return True


def _joined(parts: Iterable[object]) -> str:
    return "\n\n".join(filter(None, map(str, parts))) + "\n"


def _size(text: str) -> int:
    return len(text.encode())
