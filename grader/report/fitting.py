"""Cutting a text made of sections to a size, so that what matters most goes last."""

from collections.abc import Iterable, Sequence

_GLIMPSE = 5
_MORE = "\n\n… and {:,} more."
_SECTION_GAP = "\n\n"


def size(text: str) -> int:
    return len(text.encode())


class Section:
    """Items between an opening and a closing. It is valid with any number of them, or absent.

    Items are drawn only when there may be room for them. A lower rank is kept longer.
    """

    def __init__(
        self,
        rank: int,
        items: Iterable[str],
        count: int,
        opening: str = "",
        closing: str = "",
        gap: str = "\n",
    ) -> None:
        self.rank = rank
        self._items, self._count = iter(items), count
        self._opening, self._closing, self._gap = opening, closing, gap
        self._taken: list[str] = []
        self._next: str | None = None

    @property
    def whole(self) -> bool:
        return len(self._taken) == self._count

    def take(self, room: float, most: int | None = None) -> float:
        """Take items while they fit, and return the room that is left."""
        while not self.whole and len(self._taken) != most:
            if self._next is None:
                self._next = next(self._items)
            cost = size(self._next) + size(self._gap)
            more = size(_MORE.format(self._count))
            if not self._taken:
                cost += size(self._opening + self._closing + _SECTION_GAP) + more
            if len(self._taken) + 1 == self._count:
                cost -= more
            if cost > room:
                break
            room -= cost
            self._taken.append(self._next)
            self._next = None
        return room

    def __str__(self) -> str:
        if not self._taken:
            return ""
        more = "" if self.whole else _MORE.format(self._count - len(self._taken))
        return self._opening + self._gap.join(self._taken) + more + self._closing


def fit(sections: Sequence[Section], limit: int | None, *, essential: int, notice: str) -> str:
    """The sections in their order, in at most `limit` bytes, with the notice if any was cut.

    Sections of rank `essential` or lower all get their first few items before any gets the rest.
    """
    room = float("inf") if limit is None else limit - size(notice + _SECTION_GAP)
    ranked = sorted(sections, key=lambda section: section.rank)
    for section in ranked:
        if section.rank <= essential:
            room = section.take(room, _GLIMPSE)
    for section in ranked:
        room = section.take(room)
        if not section.whole:
            break
    parts = [text for section in sections if (text := str(section))]
    if not all(section.whole for section in sections):
        parts.append(notice)
    return _SECTION_GAP.join(parts) + "\n"
