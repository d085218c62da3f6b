"""The pull request's comment and the step summary. The cause comes first, then the facts."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from itertools import chain, zip_longest
from urllib.parse import quote

from grader.core.english import counted
from grader.core.escaping import printable
from grader.core.results import Report, Suite
from grader.report.grouping import FactGroup, by_fact, entries_in, foremost
from grader.report.selection import Concern, RowEntry, ran_several, run_suites, shown_entries
from grader.report.sentences import advice, background, causes, legend, lists, rows, untested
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
_MAX_OPEN_DIFF = 20  # lines


class _Rank(IntEnum):
    """The order in which sections are given room."""

    HEADLINE = auto()
    FAILURES = auto()
    CAUSES = auto()
    WAY_OUT = auto()
    ERRORS = auto()
    CONCERNS = auto()
    OWN_CHANGES = auto()
    REPRODUCE = auto()
    FOOTER = auto()
    WARNINGS = auto()
    EVERY_ROW = auto()
    EVIDENCE = auto()
    METRICS = auto()
    LONG_LISTS = auto()
    BACKGROUND = auto()
    OTHER_FACTS = auto()
    DOCUMENT_METRICS = auto()


def render_markdown(
    report: Report, *, limit: int | None = None, rest_url: str | None = None, origin: str = ""
) -> str:
    """Stays within `limit` UTF-8 bytes. A report that is cut says so, and links to `rest_url`.

    `origin` is Markdown of our own for the footer, which says what run this is.
    """
    where = "the JSON report"
    if rest_url:
        where = f"[the step summary]({quote(rest_url, safe=':/?#&=%@+,;')}) and {where}"
    notice = f"✂️ This report was cut to fit. The rest is in {where}."
    sections = list(_Comment(report).sections(origin))
    text = fit(sections, limit, essential=_Rank.WARNINGS, notice=notice)
    if limit is None or (sections[0].whole and size(text) <= limit):
        return text
    return f"mustkeep: {report.verdict}. The rest is in the JSON report."[: max(limit, 0)]


class _Comment:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.entries = shown_entries(report)
        self.suites = run_suites(report)
        self.several = ran_several(report)

    def sections(self, origin: str) -> Iterator[Section]:
        report = self.report
        result = report_headline(report, gfm.code)
        yield _paragraph(_Rank.HEADLINE, f"### {_TONE_ICONS[result.tone]} {result.text}")
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(advice.explanation(report)))
        yield from _causes(causes.causes(report, self.entries))
        suites = [
            f"- {_TONE_ICONS[tone]} {gfm.name(name)}: {text}"
            for name, (tone, text) in suite_headlines(report, gfm.code)
        ]
        yield Section(_Rank.WARNINGS, suites)
        if report.estimate:
            plan = background.estimate_lines(report.estimate)
            yield _table(_Rank.FAILURES, ["Plan", ""], plan, len(plan))
        news, floods, others = self._partition()
        errors = _notes(_Rank.ERRORS, "What could not be checked", lists.errors(report))
        findings = self._findings(news)
        yield from chain(findings, errors) if report.regressions else chain(errors, findings)
        yield _bullets(_Rank.ERRORS, untested.messages(report), f"**{untested.TITLE}**\n\n")
        remedy = gfm.prose(untested.advice(report))
        if report.unguarded_config:
            remedy += f"\n\n{_code_block(report.unguarded_config, 'yaml')}"
        yield _paragraph(_Rank.OWN_CHANGES, remedy)
        changes = lists.own_changes(report)
        yield from _notes(_Rank.OWN_CHANGES, "Changes to the test itself", changes)
        yield from _notes(_Rank.WARNINGS, "Warnings", lists.warnings(report))
        yield _paragraph(_Rank.FOOTER, background.costs(report, gfm.code))
        yield _evidence(news)
        for title, entries in floods.items():
            yield self._folded_rows(_Rank.BACKGROUND, entries, title.format(len(entries)))
        title = f"{'The other' if news or floods else 'The'} {counted(len(others), 'fact')}"
        yield self._folded_rows(_Rank.OTHER_FACTS, others, title)
        yield from self._background()
        yield from self._closing(origin)

    def _closing(self, origin: str) -> Iterator[Section]:
        report = self.report
        footer = " · ".join(filter(None, [*background.footer(report, gfm.code), origin]))
        yield _paragraph(_Rank.FOOTER, f"<sub>{footer}</sub>")
        yield _paragraph(_Rank.WAY_OUT, gfm.prose(advice.way_out(report)))
        if retry := advice.retry(report, self.entries):
            yield _paragraph(_Rank.WARNINGS, f"{advice.RETRY} {gfm.code(retry, len(retry))}")
        command = advice.reproduction(report)
        yield _paragraph(
            _Rank.REPRODUCE, command and f"{advice.REPRODUCE}\n\n{_code_block(command, 'sh')}"
        )

    def _partition(self) -> tuple[list[FactGroup], dict[str, list[RowEntry]], list[RowEntry]]:
        """Parts the rows into the news, floods that would bury it, and the rest."""
        news, floods = [], {}
        for concern in (Concern.BLOCKS, Concern.WARNS, *_FLOODS):
            entries = [entry for entry in self.entries if entry.concern == concern]
            if concern in _FLOODS and len(entries) > _MOST_UNFOLDED:
                floods[_FLOODS[concern]] = entries
            else:
                news += by_fact(entries)
        return news, floods, [entry for entry in self.entries if entry.concern == Concern.NONE]

    def _findings(self, news: list[FactGroup]) -> Iterator[Section]:
        shown, entries = foremost(news), entries_in(news)
        blocks = any(entry.concern == Concern.BLOCKS for entry in entries)
        yield self._rows(_Rank.FAILURES if blocks else _Rank.CONCERNS, shown)
        if seen := entries_in(shown):
            key = f"{legend.counts(self.report, seen)} {legend.meanings(seen)}".rstrip()
            yield _paragraph(_Rank.WARNINGS, f"<sub>{key}</sub>")
        if len(shown) < len(entries):
            title = "Each document's counts"
            if unseen := len(entries) - len(seen):
                title = f"{counted(unseen, 'more fact')}, and each document's counts"
            yield self._folded_rows(_Rank.EVERY_ROW, entries, title)
        failures = [f"❌ {gfm.prose(message)}" for message in lists.other_failures(self.report)]
        yield Section(_Rank.FAILURES, failures, gap="\n\n")
        for meaning in rows.mark_meanings(entries):
            yield _paragraph(_Rank.WARNINGS, gfm.prose(meaning))

    def _folded_rows(self, rank: _Rank, entries: list[RowEntry], title: str) -> Section:
        return self._rows(rank, [FactGroup([entry]) for entry in entries], title)

    def _rows(self, rank: _Rank, groups: list[FactGroup], fold: str = "") -> Section:
        notes = list(map(rows.group_note, groups))
        noted = any(notes)
        headers = ["", *["Suite"] * self.several, "Document", "Fact", "Base", "Head", "Result"]
        cells = (
            _cells(group) + [gfm.text(note, _MAX_REASON)] * noted
            for group, note in zip(groups, notes, strict=True)
        )
        return _table(rank, headers + ["Why"] * noted, cells, len(groups), fold)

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


def _cells(group: FactGroup) -> list[str]:
    entry, row = group.first, group.first.row
    red = entry.concern == Concern.BLOCKS and row.status != "unstable"
    icon = "🔴" if red else _STATUS_ICONS[row.status]
    names = [*[entry.suite.id] * entry.is_one_of_several, rows.group_documents(group), row.label]
    counts = map(rows.count_text, (group.base, group.head))
    return [icon, *map(gfm.name, names), *counts, rows.group_result(group)]


def _evidence(groups: list[FactGroup]) -> Section:
    # Every fact has its turn before any has a second, as the end may be cut.
    in_turn = filter(None, chain(*zip_longest(*(group.entries for group in groups))))
    told = [(entry, lines) for entry in in_turn if (lines := rows.evidence_lines(entry))]
    items = (
        f"**{' › '.join(map(gfm.code, entry.place))}**\n\n"
        + "\n".join(_evidence_line(*line) for line in lines)
        for entry, lines in told
    )
    fold = _fold("What the summaries said")
    return Section(_Rank.EVIDENCE, items, *fold, gap="\n\n", count=len(told))


def _evidence_line(caption: str, text: str) -> str:
    escape = gfm.prose if caption in (rows.WHERE, rows.CAUSE) else gfm.lines
    return f"- {caption}: {escape(text)}"


def _causes(found: list[causes.Cause]) -> Iterator[Section]:
    """Only the first cause has its diff in the open, which keeps the table on the first screen."""
    told = [_cause(cause, is_first=not number) for number, cause in enumerate(found)]
    first, rest = told[: causes.MOST_OPEN], told[causes.MOST_OPEN :]
    yield Section(_Rank.CAUSES, first, gap="\n\n")
    yield Section(_Rank.EVERY_ROW, rest, *_fold(f"{len(rest):,} more on the causes"), gap="\n\n")


def _cause(cause: causes.Cause, is_first: bool) -> str:
    line = f"🔎 **{gfm.prose(cause.finding)}** {gfm.prose(cause.sequel)}".rstrip()
    if not cause.diff:
        return line
    block = _code_block(cause.diff, "diff")
    if is_first and cause.diff.count("\n") <= _MAX_OPEN_DIFF:
        return f"{line} {cause.caption}:\n\n{block}"
    return f"{line}\n\n{block.join(_fold(cause.caption))}"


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
