"""The pull request's comment and the step summary. What changed comes first; the rest is folded."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from itertools import chain, groupby
from urllib.parse import quote

from grader.core.english import counted
from grader.core.escaping import printable
from grader.report import gfm, notices, phrases, unguarded
from grader.report.fitting import Section, fit, size
from grader.report.model import Report, Suite
from grader.report.selection import (
    Concern,
    Entry,
    blame_groups,
    run_suites,
    shown_entries,
    touched_suites,
)
from grader.report.wording import Tone, report_headline, suite_headline

_TONE_ICONS: dict[Tone, str] = {
    "fail": "❌",
    "error": "❓",
    "accepted": "☑️",
    "warn": "⚠️",
    "pass": "✅",
    "neutral": "➖",
}
_STATUS_ICONS = {
    "error": "❓",
    "lost": "🔴",
    "unstable": "🟠",
    "improved": "🔵",
    "kept": "🟢",
    "missing": "⚫",
    "flaky": "🟡",
}
_FLOODS = {
    Concern.UNJUDGED: "{:,} facts that could not be judged",
    Concern.IMPROVED: "{:,} facts that improved",
}
_MOST_UNFOLDED = 10
_MAX_REASON = 120
_MAX_CODE = 6_000


class _Rank(IntEnum):
    """The order in which sections are given room."""

    HEADLINE = auto()
    FAILURES = auto()
    WAY_OUT = auto()
    ERRORS = auto()
    CONCERNS = auto()
    OWN_CHANGES = auto()
    FOOTER = auto()
    BLAME = auto()
    WARNINGS = auto()
    REPRODUCE = auto()
    EVIDENCE = auto()
    METRICS = auto()
    LONG_LISTS = auto()
    BACKGROUND = auto()
    OTHER_FACTS = auto()
    DOCUMENT_METRICS = auto()


def render_markdown(
    report: Report, *, limit: int | None = None, rest_url: str | None = None
) -> str:
    """At most `limit` UTF-8 bytes. A report that is cut says so, and links to `rest_url`."""
    where = "the JSON report"
    if rest_url:
        where = f"[the step summary]({quote(rest_url, safe=':/?#&=%@+,;')}) and {where}"
    notice = f"✂️ This report was cut to fit. The rest is in {where}."
    sections = list(_Comment(report).sections())
    text = fit(sections, limit, essential=_Rank.BLAME, notice=notice)
    if limit is None or (sections[0].whole and size(text) <= limit):
        return text
    return f"mustkeep: {report.verdict}. The rest is in the JSON report."[: max(limit, 0)]


class _Comment:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.entries = shown_entries(report)
        self.suites = run_suites(report)
        self.several = len(self.suites) > 1

    def sections(self) -> Iterator[Section]:
        report = self.report
        result = report_headline(report, gfm.code)
        yield _paragraph(_Rank.HEADLINE, f"### {_TONE_ICONS[result.tone]} {result.text}")
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(notices.explanation(report)))
        yield self._suite_list()
        if report.estimate:
            yield _table(_Rank.FAILURES, ["Plan", ""], notices.estimate_lines(report.estimate))
        unfolded, floods, others = self._partition()
        errors = _notes(_Rank.ERRORS, "What could not be checked", notices.errors(report))
        findings = self._findings(unfolded)
        yield from chain(findings, errors) if report.regressions else chain(errors, findings)
        yield from self._unguarded()
        changes = notices.own_changes(report)
        yield from _notes(_Rank.OWN_CHANGES, "Changes to the test itself", changes)
        yield from _notes(_Rank.WARNINGS, "Warnings", notices.warnings(report))
        yield self._evidence(unfolded)
        for title, entries in floods.items():
            yield self._rows(_Rank.BACKGROUND, entries, title.format(len(entries)))
        which = "The other" if unfolded or floods else "The"
        yield self._rows(_Rank.OTHER_FACTS, others, f"{which} {counted(len(others), 'fact')}")
        yield from self._background()
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(notices.way_out(report)))
        yield _paragraph(_Rank.FOOTER, f"<sub>{' · '.join(notices.footer(report, gfm.code))}</sub>")

    def _unguarded(self) -> Iterator[Section]:
        report = self.report
        yield from _notes(_Rank.ERRORS, unguarded.TITLE, unguarded.messages(report))
        advice = gfm.prose(unguarded.advice(report))
        if report.unguarded_config:
            advice += f"\n\n{_code_block(report.unguarded_config, 'yaml')}"
        yield _paragraph(_Rank.OWN_CHANGES, advice)

    def _partition(self) -> tuple[list[Entry], dict[str, list[Entry]], list[Entry]]:
        """The rows in the open, floods that would bury them by title, and the unremarkable rest."""
        unfolded, floods, others = [], {}, []
        for concern, group in groupby(self.entries, lambda entry: entry.concern):
            entries = list(group)
            if concern == Concern.NONE:
                others = entries
            elif concern in _FLOODS and len(entries) > _MOST_UNFOLDED:
                floods[_FLOODS[concern]] = entries
            else:
                unfolded += entries
        return unfolded, floods, others

    def _suite_list(self) -> Section:
        suites = touched_suites(self.report)
        lines = []
        for suite in suites if len(suites) > 1 else []:
            result = suite_headline(self.report, suite, gfm.code)
            lines.append(f"- {_TONE_ICONS[result.tone]} {gfm.name(suite.id)}: {result.text}")
        return Section(_Rank.WARNINGS, lines, len(lines))

    def _findings(self, entries: list[Entry]) -> Iterator[Section]:
        failures = [f"❌ {gfm.prose(message)}" for message in notices.other_failures(self.report)]
        blocks = any(entry.concern == Concern.BLOCKS for entry in entries)
        yield self._rows(_Rank.FAILURES if blocks else _Rank.CONCERNS, entries)
        yield Section(_Rank.FAILURES, failures, len(failures), gap="\n\n")
        for meaning in phrases.mark_meanings(entries):
            yield _paragraph(_Rank.WARNINGS, gfm.prose(meaning))
        groups = blame_groups(entries)
        yield Section(_Rank.BLAME, map(_blame, groups), len(groups), gap="\n\n")

    def _rows(self, rank: _Rank, entries: list[Entry], fold: str = "") -> Section:
        accepted = self.report.accepted is not None
        notes = [phrases.note(entry, accepted) for entry in entries]
        noted = any(notes)
        headers = ["", *["Suite"] * self.several, "Document", "Fact", "Base", "Head", ""]
        rows = (
            self._cells(entry) + [gfm.text(note, _MAX_REASON)] * noted
            for entry, note in zip(entries, notes, strict=True)
        )
        return _table(rank, headers + [""] * noted, rows, len(entries), fold)

    def _cells(self, entry: Entry) -> list[str]:
        row = entry.row
        red = entry.concern == Concern.BLOCKS and row.status != "unstable"
        return [
            "🔴" if red else _STATUS_ICONS[row.status],
            *map(gfm.name, entry.place(self.several)),
            phrases.count_text(row.base),
            phrases.count_text(row.head),
            row.status,
        ]

    def _title(self, entry: Entry) -> str:
        return " › ".join(map(gfm.code, entry.place(self.several)))

    def _evidence(self, entries: list[Entry]) -> Section:
        told = [(e, lines) for e in entries if (lines := phrases.evidence_lines(e))]
        items = (
            f"**{self._title(entry)}**\n\n"
            + "\n".join(f"- {caption}: {gfm.lines(text)}" for caption, text in lines)
            for entry, lines in told
        )
        opening, closing = _fold("What the summaries said")
        return Section(_Rank.EVIDENCE, items, len(told), opening, closing, gap="\n\n")

    def _background(self) -> Iterator[Section]:
        values = notices.unsupported_values(self.report)
        title = f"Numbers and dates that are not in the document ({len(values):,})"
        yield _bullets(_Rank.BACKGROUND, values, *_fold(title))
        rows = [
            [gfm.name(suite.id)] * self.several + phrases.metric_cells(metric)
            for suite in self.suites
            for metric in suite.metrics
        ]
        headers = [*["Suite"] * self.several, "Metric", "Base", "Head", "Target", ""]
        yield _table(_Rank.METRICS, headers, rows, fold="Metrics")
        yield self._document_metrics()
        edits = [_edit(suite) for suite in self.suites if suite.diff or suite.reasons]
        yield Section(_Rank.BACKGROUND, edits, len(edits), *_fold("Why this ran"), gap="\n\n")
        if self.suites and self.report.reproduce:
            command = _code_block(self.report.reproduce, "sh")
            yield Section(_Rank.REPRODUCE, [command], 1, *_fold("Reproduce locally"))

    def _document_metrics(self) -> Section:
        documents = [(s, d) for s in self.suites for d in s.documents if d.metrics]
        names = list(dict.fromkeys(m.name for _, document in documents for m in document.metrics))
        rows = (
            [gfm.name(suite.id)] * self.several
            + [gfm.name(document.id), *phrases.metric_moves(document, names)]
            for suite, document in documents
        )
        headers = [*["Suite"] * self.several, "Document", *names]
        return _table(_Rank.DOCUMENT_METRICS, headers, rows, len(documents), "Metrics by document")


def _blame(group: list[Entry]) -> str:
    parts = [f"🔎 {gfm.prose(message)}" for message in phrases.blame_messages(group)]
    if (blame := group[0].row.blame) and blame.patch:
        parts.append(_code_block(blame.patch, "diff"))
    return "\n\n".join(parts)


def _edit(suite: Suite) -> str:
    why = gfm.prose(notices.why_it_ran(suite))
    return f"{why}\n\n{_code_block(suite.diff, 'diff')}" if suite.diff else why


def _code_block(source: str, language: str) -> str:
    """Code that people copy, so it says when it is not exact."""
    shown = source[:_MAX_CODE]
    block = gfm.fence(shown, language)
    if shown == source and gfm.verbatim(source) == printable(source) == source:
        return block
    return f"{block}\n\nThis is shortened or altered for display. The JSON report has it exactly."


def _fold(title: str) -> tuple[str, str]:
    return f"<details><summary>{title}</summary>\n\n", "\n\n</details>"


def _paragraph(rank: _Rank, text: str) -> Section:
    return Section(rank, [text], 1 if text else 0)


def _bullets(rank: _Rank, messages: list[str], opening: str, closing: str = "") -> Section:
    items = (f"- {gfm.prose(message)}" for message in messages)
    return Section(rank, items, len(messages), opening, closing)


def _notes(rank: _Rank, title: str, messages: list[str]) -> Iterator[Section]:
    """A list in the open. The tail of a long one is folded."""
    yield _bullets(rank, messages[:_MOST_UNFOLDED], f"**{title}**\n\n")
    rest = messages[_MOST_UNFOLDED:]
    yield _bullets(_Rank.LONG_LISTS, rest, *_fold(f"{title}: {len(rest):,} more"))


def _table(
    rank: _Rank,
    headers: Sequence[str],
    rows: Iterable[Sequence[str]],
    count: int | None = None,
    fold: str = "",
) -> Section:
    if count is None:
        rows = list(rows)
        count = len(rows)
    opening, closing = _fold(fold) if fold else ("", "")
    return Section(rank, gfm.table(headers, rows), count, opening, closing)
