"""The pull request's comment and the step summary. What changed comes first; the rest is folded."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from itertools import chain, groupby
from urllib.parse import quote

from grader.core.english import counted
from grader.core.escaping import printable
from grader.report.floods import without_floods
from grader.report.model import Report, Suite
from grader.report.selection import Concern, RowEntry, ran_several, run_suites, shown_entries
from grader.report.sentences import advice, background, lists, rows, untested
from grader.report.sentences.headline import Tone, report_headline, suite_headlines
from grader.report.views import gfm
from grader.report.views.fitting import Section, fit, size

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
    "brittle": "🟣",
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
    """Stays within `limit` UTF-8 bytes. A report that is cut says so, and links to `rest_url`."""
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
        self.entries = without_floods(shown_entries(report))
        self.suites = run_suites(report)
        self.several = ran_several(report)

    def sections(self) -> Iterator[Section]:
        report = self.report
        result = report_headline(report, gfm.code)
        yield _paragraph(_Rank.HEADLINE, f"### {_TONE_ICONS[result.tone]} {result.text}")
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(advice.explanation(report)))
        suites = [
            f"- {_TONE_ICONS[tone]} {gfm.name(name)}: {text}"
            for name, (tone, text) in suite_headlines(report, gfm.code)
        ]
        yield Section(_Rank.WARNINGS, suites)
        if report.estimate:
            plan = background.estimate_lines(report.estimate)
            yield _table(_Rank.FAILURES, ["Plan", ""], plan, len(plan))
        unfolded, floods, others = self._partition()
        errors = _notes(_Rank.ERRORS, "What could not be checked", lists.errors(report))
        findings = self._findings(unfolded)
        yield from chain(findings, errors) if report.regressions else chain(errors, findings)
        yield from _notes(_Rank.ERRORS, untested.TITLE, untested.messages(report))
        remedy = gfm.prose(untested.advice(report))
        if report.unguarded_config:
            remedy += f"\n\n{_code_block(report.unguarded_config, 'yaml')}"
        yield _paragraph(_Rank.OWN_CHANGES, remedy)
        changes = lists.own_changes(report)
        yield from _notes(_Rank.OWN_CHANGES, "Changes to the test itself", changes)
        yield from _notes(_Rank.WARNINGS, "Warnings", lists.warnings(report))
        yield _evidence(unfolded)
        for title, entries in floods.items():
            yield self._rows(_Rank.BACKGROUND, entries, title.format(len(entries)))
        which = "The other" if unfolded or floods else "The"
        yield self._rows(_Rank.OTHER_FACTS, others, f"{which} {counted(len(others), 'fact')}")
        yield from self._background()
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(advice.way_out(report)))
        footer = " · ".join(background.footer(report, gfm.code))
        yield _paragraph(_Rank.FOOTER, f"<sub>{footer}</sub>")

    def _partition(self) -> tuple[list[RowEntry], dict[str, list[RowEntry]], list[RowEntry]]:
        """Parts the rows into those in the open, floods that would bury them, and the rest."""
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

    def _findings(self, entries: list[RowEntry]) -> Iterator[Section]:
        failures = [f"❌ {gfm.prose(message)}" for message in lists.other_failures(self.report)]
        blocks = any(entry.concern == Concern.BLOCKS for entry in entries)
        yield self._rows(_Rank.FAILURES if blocks else _Rank.CONCERNS, entries)
        yield Section(_Rank.FAILURES, failures, gap="\n\n")
        for meaning in rows.mark_meanings(entries):
            yield _paragraph(_Rank.WARNINGS, gfm.prose(meaning))
        blames = [_blame(*each) for each in rows.blames(entries).items()]
        yield Section(_Rank.BLAME, blames, gap="\n\n")

    def _rows(self, rank: _Rank, entries: list[RowEntry], fold: str = "") -> Section:
        notes = list(map(rows.note, entries))
        noted = any(notes)
        headers = ["", *["Suite"] * self.several, "Document", "Fact", "Base", "Head", ""]
        cells = (
            _cells(entry) + [gfm.text(note, _MAX_REASON)] * noted
            for entry, note in zip(entries, notes, strict=True)
        )
        return _table(rank, headers + [""] * noted, cells, len(entries), fold)

    def _background(self) -> Iterator[Section]:
        values = lists.unsupported_values(self.report)
        title = f"Numbers and dates that are not in the document ({len(values):,})"
        yield _bullets(_Rank.BACKGROUND, values, *_fold(title))
        cells = [
            [gfm.name(suite.id)] * self.several + rows.metric_cells(metric)
            for suite in self.suites
            for metric in suite.metrics
        ]
        headers = [*["Suite"] * self.several, "Metric", "Base", "Head", "Target", ""]
        yield _table(_Rank.METRICS, headers, cells, len(cells), "Metrics")
        yield self._document_metrics()
        edits = [_edit(suite) for suite in self.suites if suite.diff or suite.reasons]
        yield Section(_Rank.BACKGROUND, edits, *_fold("Why this ran"), gap="\n\n")
        if self.suites and self.report.reproduce:
            command = _code_block(self.report.reproduce, "sh")
            yield Section(_Rank.REPRODUCE, [command], *_fold("Reproduce locally"))

    def _document_metrics(self) -> Section:
        documents = [(s, d) for s in self.suites for d in s.documents if d.metrics]
        names = list(dict.fromkeys(m.name for _, document in documents for m in document.metrics))
        cells = (
            [gfm.name(suite.id)] * self.several
            + [gfm.name(document.id), *rows.metric_moves(document, names)]
            for suite, document in documents
        )
        headers = [*["Suite"] * self.several, "Document", *names]
        return _table(_Rank.DOCUMENT_METRICS, headers, cells, len(documents), "Metrics by document")


def _cells(entry: RowEntry) -> list[str]:
    row = entry.row
    red = entry.concern == Concern.BLOCKS and row.status != "unstable"
    icon = "🔴" if red else _STATUS_ICONS[row.status]
    counts = map(rows.count_text, (row.base, row.head))
    return [icon, *map(gfm.name, entry.place), *counts, row.status]


def _evidence(entries: list[RowEntry]) -> Section:
    told = [(entry, lines) for entry in entries if (lines := rows.evidence_lines(entry))]
    items = (
        f"**{' › '.join(map(gfm.code, entry.place))}**\n\n"
        + "\n".join(f"- {caption}: {gfm.lines(text)}" for caption, text in lines)
        for entry, lines in told
    )
    fold = _fold("What the summaries said")
    return Section(_Rank.EVIDENCE, items, *fold, gap="\n\n", count=len(told))


def _blame(patch: str | None, messages: list[str]) -> str:
    parts = [f"🔎 {gfm.prose(message)}" for message in messages]
    return "\n\n".join([*parts, _code_block(patch, "diff")] if patch else parts)


def _edit(suite: Suite) -> str:
    why = gfm.prose(background.why_it_ran(suite))
    return f"{why}\n\n{_code_block(suite.diff, 'diff')}" if suite.diff else why


def _code_block(source: str, language: str) -> str:
    """People copy this code, so the block says when it is not exact."""
    shown = source[:_MAX_CODE]
    block = gfm.fence(shown, language)
    if shown == source and gfm.verbatim(source) == printable(source) == source:
        return block
    return f"{block}\n\nThis is shortened or altered for display. The JSON report has it exactly."


def _fold(title: str) -> tuple[str, str]:
    return f"<details><summary>{title}</summary>\n\n", "\n\n</details>"


def _paragraph(rank: _Rank, text: str) -> Section:
    return Section(rank, [text] if text else [])


def _bullets(rank: _Rank, messages: list[str], opening: str, closing: str = "") -> Section:
    items = (f"- {gfm.prose(message)}" for message in messages)
    return Section(rank, items, opening, closing, count=len(messages))


def _notes(rank: _Rank, title: str, messages: list[str]) -> Iterator[Section]:
    """Shows a list in the open, and folds the tail of a long one."""
    yield _bullets(rank, messages[:_MOST_UNFOLDED], f"**{title}**\n\n")
    rest = messages[_MOST_UNFOLDED:]
    yield _bullets(_Rank.LONG_LISTS, rest, *_fold(f"{title}: {len(rest):,} more"))


def _table(
    rank: _Rank, headers: list[str], cells: Iterable[Sequence[str]], count: int, fold: str = ""
) -> Section:
    opening, closing = _fold(fold) if fold else ("", "")
    return Section(rank, gfm.table(headers, cells), opening, closing, count=count)
