"""The pull request's comment and the step summary."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from urllib.parse import quote

from grader.core.english import counted
from grader.core.escaping import printable
from grader.core.results import Report
from grader.report import layout
from grader.report.layout import Priority
from grader.report.selection import Concern, ShownRow, by_fact, foremost, shown_rows
from grader.report.sentences import legend, rows
from grader.report.sentences.causes import Paragraph
from grader.report.sentences.headline import ICONS, report_headline
from grader.report.views import gfm
from grader.report.views.fitting import Chunk, fit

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
        yield Chunk(
            Priority.WARNINGS, [f"<sub>{legend.counts(seen)} {legend.meanings(seen)}</sub>"]
        )
    news = [entry for entry in entries if entry.concern != Concern.NONE]
    if len(shown) < len(news):
        yield _rows(Priority.EVERY_ROW, news, f"{counted(len(news), 'fact')}, document by document")
    yield Chunk(Priority.WARNINGS, list(map(gfm.prose, legend.mark_meanings(news))), gap="\n\n")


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
