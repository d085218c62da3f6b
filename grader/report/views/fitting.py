"""Cuts a text made of sections to a size, so that what matters most goes last."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import length_hint

_GLIMPSE = 5
_MORE = "\n\n… and {:,} more."
_SECTION_GAP = "\n\n"


def size(text: str) -> int:
    return len(text.encode())


@dataclass
class Section:
    """Items between an opening and a closing. It is valid with any number of them, or absent."""

    rank: int  # a lower one is kept longer
    items: Iterable[str]
    opening: str = ""
    closing: str = ""
    gap: str = "\n"
    count: int = 0  # needed for a generator, whose items are drawn only if they may have room
    shown: int = 0
    _drawn: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.count = self.count or length_hint(self.items)
        self._undrawn = iter(self.items)

    @property
    def whole(self) -> bool:
        return self.shown == self.count

    def take(self, room: float, most: int | None = None) -> float:
        """Show more items while they fit, and return the room that is left."""
        more = size(_MORE.format(self.count))
        while not self.whole and self.shown != most:
            if self.shown == len(self._drawn):
                self._drawn.append(next(self._undrawn))
            cost = size(self._drawn[self.shown] + self.gap)
            if self.shown == 0:
                cost += size(self.opening + self.closing + _SECTION_GAP) + more
            if self.shown + 1 == self.count:
                cost -= more
            if cost > room:
                break
            room -= cost
            self.shown += 1
        return room

    def __str__(self) -> str:
        if not self.shown:
            return ""
        more = "" if self.whole else _MORE.format(self.count - self.shown)
        return self.opening + self.gap.join(self._drawn[: self.shown]) + more + self.closing


def fit(sections: Sequence[Section], limit: int | None, *, essential: int, notice: str) -> str:
    """Joins the sections, with the notice before the last if any was cut to fit `limit` bytes.

    Sections of rank `essential` or lower all get their first few items before any gets the rest.
    """
    # Costs err on the high side, so whether everything fits is tried with room to spare.
    _share_out(sections, math.inf if limit is None else 2 * limit, essential)
    text = _joined(map(str, sections))
    if limit is None or (all(section.whole for section in sections) and size(text) <= limit):
        return text
    _share_out(sections, limit - size(notice + _SECTION_GAP), essential)
    return _joined([*map(str, sections[:-1]), notice, str(sections[-1])])


def _share_out(sections: Sequence[Section], room: float, essential: int) -> None:
    ranked = sorted(sections, key=lambda section: section.rank)
    for section in ranked:
        section.shown = 0
        if section.rank <= essential:
            room = section.take(room, _GLIMPSE)
    for section in ranked:
        room = section.take(room)
        if not section.whole:
            return


def _joined(parts: Iterable[str]) -> str:
    return _SECTION_GAP.join(filter(None, parts)) + "\n"
