"""The sections of a report, in the one order of the comment, the terminal and the page.

A new section of paragraphs, notes or a table needs one `yield` here, and nothing else.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from grader.core.results import Report
from grader.report.selection import ShownRow, run_suites
from grader.report.sentences import advice, background, headline, lists, rows, untested
from grader.report.sentences.causes import Paragraph, causes
from grader.report.sentences.headline import Tone


class Priority(IntEnum):
    """The order in which sections are given room, where a comment must be cut."""

    FAILURES = 0
    CAUSES = 1
    ACTIONS = 2  # what went wrong, and what to do
    WARNINGS = 3  # the last that is shown in the open
    EVERY_ROW = 4
    EVIDENCE = 5  # the last that a terminal prints
    BACKGROUND = 6
    OTHER_FACTS = 7


@dataclass(frozen=True, kw_only=True)
class Section:
    """One section. Its texts are plain, with `quoted names`, and each view escapes them."""

    priority: Priority = Priority.ACTIONS
    title: str = ""
    tone: Tone = "neutral"
    id: str = ""  # of its element on the page


@dataclass(frozen=True)
class Paragraphs(Section):
    items: Sequence[Paragraph]


@dataclass(frozen=True)
class Notes(Section):
    items: Sequence[str]


@dataclass(frozen=True)
class Grid(Section):
    """A table of plain texts."""

    headers: Sequence[str]
    items: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Facts(Section):
    """The rows. Each view puts those that changed first, and lists as many as it has room for."""

    items: Sequence[ShownRow]


@dataclass(frozen=True)
class Details(Section):
    """What the summaries said of the rows."""

    items: Sequence[ShownRow]


@dataclass(frozen=True)
class Footnotes(Section):
    items: Sequence[str]


AnySection = Paragraphs | Notes | Grid | Facts | Details | Footnotes


def sections(report: Report, entries: Sequence[ShownRow]) -> list[AnySection]:
    """Lists what follows the headline. `entries` are the report's shown rows."""
    return [section for section in _in_order(report, entries) if section.items]


def _in_order(report: Report, entries: Sequence[ShownRow]) -> Iterator[AnySection]:
    yield _paragraph(advice.explanation(report))
    yield Paragraphs(causes(report, entries), priority=Priority.CAUSES, id="cause")
    yield Notes(headline.suite_headlines(report), priority=Priority.WARNINGS, id="suites")
    if report.estimate:
        yield Grid(["Plan", ""], background.estimate_lines(report.estimate))
    unchecked = Notes(lists.errors(report), title="What could not be checked", tone="error")
    if not report.regressions:
        yield unchecked
    yield Facts(entries)
    failures = lists.other_failures(report)
    yield Notes(failures, priority=Priority.FAILURES, title="Other failures", tone="fail")
    if report.regressions:
        yield unchecked
    yield Notes(untested.messages(report), title="Prompt edits that were not tested", tone="warn")
    yield _paragraph(untested.advice(report), report.unguarded_config, "yaml")
    yield Notes(lists.own_changes(report), title="Changes to the test itself", tone="warn")
    yield Notes(lists.warnings(report), priority=Priority.WARNINGS, title="Warnings")
    yield _paragraph(background.costs(report))
    yield Details(entries)
    title = "Numbers and dates that are not in the document"
    yield Notes(lists.unsupported_values(report), priority=Priority.EVIDENCE, title=title)
    yield Notes(
        rows.metric_lines(report), priority=Priority.EVIDENCE, title="Metrics", id="metrics"
    )
    yield Grid(
        *rows.metric_table(report), priority=Priority.OTHER_FACTS, title="Metrics by document"
    )
    edits = [
        Paragraph(background.why_it_ran(suite), code=suite.diff)
        for suite in run_suites(report)
        if suite.diff or suite.reasons
    ]
    yield Paragraphs(edits, priority=Priority.BACKGROUND, title="Why this ran", id="edit")
    yield Footnotes(background.footer(report))
    yield _paragraph(advice.way_out(report))
    if retry := advice.retry(report, entries):
        yield _paragraph("To try a fix on one case, in your work tree:", retry)
    if report.reproduce and run_suites(report):
        yield _paragraph("To reproduce this run:", report.reproduce)


def _paragraph(text: str, code: str = "", language: str = "sh") -> Paragraphs:
    return Paragraphs([Paragraph(text, code=code, language=language)] if text else [])
