"""The pull request's comment and the step summary, cut to their size."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from operator import length_hint
from urllib.parse import quote

from grader.core.results import Report
from grader.core.text import counted, printable
from grader.report import gfm, layout, rows
from grader.report.layout import Priority
from grader.report.rows import Concern, ShownRow, by_fact, foremost, shown_rows
from grader.report.sentences import ICONS, Paragraph, report_headline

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


_STATUS_ICONS = {
    "error": "❓",
    "lost": "🔴",
    "unstable": "🟠",
    "brittle": "🟣",
    "improved": "🔵",
    "kept": "🟢",
    "missing": "⚫",
    "flaky": "🟡",
}
_MOST_OPEN_NOTES = 10
_MOST_OPEN_PARAGRAPHS = 3
_MAX_REASON = 120
_MAX_CODE = 6_000
_MAX_OPEN_DIFF = 20  # lines


def render_markdown(
    report: Report, *, limit: int | None = None, rest_url: str | None = None, origin: str = ""
) -> str:
    """Writes the report within `limit` UTF-8 bytes. One that is cut says so, and links `rest_url`.

    `origin` is Markdown of our own for the footer, which says what run this is.
    """
    where = "the JSON report"
    if rest_url:
        where = f"[the step summary]({quote(rest_url, safe=':/?#&=%@+,;')}) and {where}"
    tone, text = report_headline(report)
    chunks = [Chunk(Priority.FAILURES, [f"### {ICONS[tone]} {gfm.prose(text)}"])]
    for section in layout.sections(report, shown_rows(report)):
        chunks += _draw(section, origin)
    notice = f"✂️ This report was cut to fit. The rest is in {where}."
    return fit(chunks, limit, essential=Priority.WARNINGS, notice=notice)


def _draw(section: layout.AnySection, origin: str) -> Iterator[Chunk]:
    match section:
        case layout.Paragraphs(paragraphs):
            texts = [_paragraph(paragraph, paragraph is paragraphs[0]) for paragraph in paragraphs]
            yield from _listing(section, texts, _MOST_OPEN_PARAGRAPHS, "\n\n")
        case layout.Notes(messages):
            texts = [f"- {gfm.prose(message)}" for message in messages]
            yield from _listing(section, texts, _MOST_OPEN_NOTES, "\n")
        case layout.Grid(headers, cells):
            lines = gfm.table(headers, (map(gfm.name, line) for line in cells))
            yield Chunk(section.priority, lines, section.title, count=len(cells))
        case layout.Facts(entries):
            yield from _changed_rows(entries)
        case layout.Details(entries):
            yield _evidence([entry for entry in entries if entry.concern != Concern.NONE])
            others = [entry for entry in entries if entry.concern == Concern.NONE]
            title = f"{counted(len(others), 'fact')} with no news"
            yield _rows(Priority.OTHER_FACTS, others, title)
        case layout.Footnotes(parts):
            footer = " · ".join(filter(None, [*map(gfm.prose, parts), origin]))
            yield Chunk(section.priority, [f"<sub>{footer}</sub>"])


def _listing(section: layout.Section, texts: list[str], most: int, gap: str) -> Iterator[Chunk]:
    """Folds a section of low priority whole, and of any other the tail."""
    if section.priority > Priority.WARNINGS:
        yield Chunk(section.priority, texts, section.title, gap)
        return
    if section.title:
        texts[0] = f"**{section.title}**\n\n{texts[0]}"
    yield Chunk(section.priority, texts[:most], gap=gap)
    yield Chunk(Priority.EVIDENCE, texts[most:], f"{len(texts) - most:,} more", gap)


def _paragraph(paragraph: Paragraph, is_first: bool) -> str:
    """Only the first cause has its diff in the open, which keeps the table on the first screen."""
    text, lead, code, language = paragraph
    text = f"🔎 **{gfm.prose(lead)}** {gfm.prose(text)}".rstrip() if lead else gfm.prose(text)
    if not code:
        return text
    fenced = gfm.fence(code[:_MAX_CODE], language)
    if len(code) > _MAX_CODE or not gfm.verbatim(code) == printable(code) == code:  # people copy it
        fenced += "\n\nThis is shortened or altered for display. The JSON report has it exactly."
    if lead and (not is_first or code.count("\n") > _MAX_OPEN_DIFF):
        fenced = gfm.folded("The diff", fenced)
    return f"{text}\n\n{fenced}"


def _changed_rows(entries: Sequence[ShownRow]) -> Iterator[Chunk]:
    shown = foremost(entries)
    seen = [entry for line in shown for entry in line.members]
    yield _rows(Priority.FAILURES, shown)
    if seen:
        yield Chunk(Priority.WARNINGS, [f"<sub>{rows.counts(seen)} {rows.meanings(seen)}</sub>"])
    news = [entry for entry in entries if entry.concern != Concern.NONE]
    if len(shown) < len(news):
        yield _rows(Priority.EVERY_ROW, news, f"{counted(len(news), 'fact')}, document by document")
    yield Chunk(Priority.WARNINGS, list(map(gfm.prose, rows.mark_meanings(news))), gap="\n\n")


def _rows(priority: Priority, lines: list[ShownRow], fold: str = "") -> Chunk:
    headers = ["", "Document", "Fact", "Base", "Head", "Result", "Why"]
    return Chunk(priority, gfm.table(headers, map(_cells, lines)), fold, count=len(lines))


def _cells(line: ShownRow) -> list[str]:
    row = line.row
    is_red = line.concern == Concern.BLOCKS and row.status != "unstable"
    return [
        _STATUS_ICONS["lost" if is_red else row.status],
        gfm.name(rows.documents(line)),
        gfm.name(row.label),
        rows.count_text(row.base),
        rows.count_text(row.head),
        rows.results(line),
        gfm.text(rows.note(line), _MAX_REASON),
    ]


def _evidence(entries: list[ShownRow]) -> Chunk:
    def told(entry: ShownRow) -> str:
        lines = [f"**{gfm.name(rows.place(entry))}**\n"]
        for caption, text in rows.evidence_lines(entry):
            escape = gfm.prose if caption in rows.OWN_WORDS else gfm.lines
            lines.append(f"- {caption}: {escape(text)}")
        return "\n".join(lines)

    # Every fact has its turn before any has a second, as the end may be cut.
    in_turn = filter(None, chain(*zip_longest(*(line.members for line in by_fact(entries)))))
    shown = list(filter(rows.evidence_lines, in_turn))
    return Chunk(Priority.EVIDENCE, map(told, shown), "What the summaries said", "\n\n", len(shown))
