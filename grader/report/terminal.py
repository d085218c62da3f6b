"""The report on standard output: a coloured table on a terminal, and plain lines in a log."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from grader.core.lists import grouped
from grader.core.results import Report
from grader.core.text import counted, for_log, one_line, shorten
from grader.report import layout, rows, sentences
from grader.report.rows import Concern, ShownRow, by_fact, plain_name, shown_rows, unquoted

_SMALL_SUITE = 60  # lines; up to here every one is listed
_MOST_ITEMS = 20  # of a list that holds no failure
_MOST_QUOTED = 5  # facts whose summaries are shown
_MAX_CELL = 60
_MAX_TEXT = 400
_ELSEWHERE = "(--markdown and --html list them)"

_COLOURS = {
    "error": "yellow",
    "accepted": "yellow",
    "warn": "yellow",
    "fail": "red",
    "pass": "green",
    "neutral": "cyan",
}
_SIGNS = {
    Concern.BLOCKS: ("✗", "red"),
    Concern.WARNS: ("!", "yellow"),
    Concern.UNJUDGED: ("?", "yellow"),
    Concern.IMPROVED: ("↑", "cyan"),
}


def render_terminal(report: Report, *, colour: bool) -> str:
    verdict = f"{sentences.verdict_word(report)}: {sentences.headline(report)}"
    texts = [_paint(verdict, _COLOURS[sentences.report_headline(report).tone], bold=True)]
    for section in layout.sections(report, shown_rows(report)):
        if section.priority <= layout.Priority.EVIDENCE:
            texts.append("\n".join(_draw(section, colour)).strip("\n"))
    text = "\n\n".join(filter(None, texts)) + "\n"
    return text if colour else click.unstyle(text)


def _paint(text: str, colour: str | None = None, bold: bool | None = None) -> str:
    """All text from the report passes through here, which makes it harmless."""
    return click.style(for_log(text), colour, bold=bold)


def _draw(section: layout.AnySection, is_terminal: bool) -> Iterator[str]:
    if section.title:
        yield _paint(f"{section.title}:", _COLOURS[section.tone], bold=True)
    match section:
        case layout.Paragraphs(paragraphs):
            for text, lead, code, _ in paragraphs[:_MOST_ITEMS]:
                if lead:
                    yield _paint(one_line(lead), bold=True)
                if text:
                    yield _paint(one_line(text))
                for line in code.splitlines():
                    yield _paint(line, {"+": "green", "-": "red"}.get(line[:1]))
                yield ""
        case layout.Notes(messages):
            yield from (_paint(f"  - {one_line(text)}") for text in messages[:_MOST_ITEMS])
        case layout.Grid(_, cells):
            yield from (_paint(": ".join(line)) for line in cells)
        case layout.Facts(entries):
            yield from _rows(entries, is_terminal)
            yield from rows.mark_meanings(entries)
        case layout.Details(entries):
            yield from _evidence(entries)
        case layout.Footnotes(parts):
            yield _paint(unquoted(" · ".join(parts)))
    if isinstance(section, layout.Paragraphs | layout.Notes) and section.items[_MOST_ITEMS:]:
        yield f"  … and {len(section.items) - _MOST_ITEMS:,} more {_ELSEWHERE}"


def _rows(entries: Sequence[ShownRow], is_terminal: bool) -> Iterator[str]:
    """Lists every row of a small suite. Of a large one, it tallies what did not change."""
    lines: list[ShownRow] = []
    for line in by_fact(entries):
        # A log has a line for each row, to be searched. Only a suite's own fact would flood it.
        is_summed = is_terminal or (line.row.suite_wide and line.concern != Concern.NONE)
        lines += [line] if is_summed else line.members
    listed, rest = [], Counter[str]()
    for group in grouped(lines, lambda line: line.concern):
        room = 0 if group[0].concern == Concern.NONE else _MOST_ITEMS
        if group[0].concern <= Concern.WARNS or len(lines) <= _SMALL_SUITE:
            room = len(group)
        listed += group[:room]
        rest.update(entry.row.status for line in group[room:] for entry in line.members)
    yield from _table(listed) if is_terminal and listed else map(_log_line, listed)
    if rest:
        facts = counted(rest.total(), "other fact" if listed else "fact")
        yield f"{facts}: {rows.tally(rest)} {_ELSEWHERE}"


def _table(lines: Sequence[ShownRow]) -> list[str]:
    from tabulate import tabulate

    cells = []
    for line in lines:
        steady = ("✓", "green") if line.row.status == "kept" else ("·", "yellow")
        sign, colour = _SIGNS.get(line.concern, steady)
        names = rows.documents(line, 2), line.row.label
        cells.append(
            [
                _paint(sign, colour),
                *(shorten(plain_name(name), _MAX_CELL) for name in names),
                rows.count_text(line.row.base),
                rows.count_text(line.row.head),
                _paint(rows.results(line), colour),
                "; ".join(rows.marks(line)),
            ]
        )
    headers = ["", "Document", "Fact", "Base", "Head", "Status", ""]
    return tabulate(cells, headers, "plain", disable_numparse=True).split("\n")


def _evidence(entries: Sequence[ShownRow]) -> Iterator[str]:
    """Quotes one document for each of the first few facts."""
    told = [
        entry for entry in entries if entry.concern <= Concern.WARNS and rows.evidence_lines(entry)
    ]
    quoted = [line.members[0] for line in by_fact(told)[:_MOST_QUOTED]]
    for entry in quoted:
        yield _paint(plain_name(rows.place(entry)), bold=True)
        for caption, text in rows.evidence_lines(entry):
            yield _paint(f"  {caption + ':':<11}{shorten(one_line(text), _MAX_TEXT)}")
        yield ""
    if rest := len(told) - len(quoted):
        yield f"--html has the evidence for {counted(rest, 'more fact')}."


def _log_line(line: ShownRow) -> str:
    notes = rows.marks(line)
    if line.concern == Concern.BLOCKS:
        notes.insert(0, "blocking")
    many = f"{len(line.summed):,} documents: " if line.summed else ""
    text = f"{line.row.status:<9}{many}{one_line(rows.place(line))}: {rows.counts_text(line.row)}"
    return for_log(f"{text} ({'; '.join(notes)})" if notes else text)
