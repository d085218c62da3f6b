"""The rows that a report shows: their order, their words and their legend."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from grader.core.lists import grouped
from grader.core.results import Count, Document, Metric, Report, Row, Suite, TrendPoint
from grader.core.text import counted, for_log, listed, one_line, shorten

_STATUS_ORDER = ("lost", "unstable", "missing", "brittle", "error", "flaky", "improved", "kept")
_MAX_NAME = 150
_MOST_APART = 2  # documents with the same news of a fact, that still get a line each
_MOST_LISTED = 10  # lines of one concern in a report's first table


class Concern(IntEnum):
    """Why a reader should look at a row, most pressing first."""

    BLOCKS = 0
    WARNS = 1  # bad news that does not fail the check by itself
    UNJUDGED = 2
    IMPROVED = 3
    NONE = 4


@dataclass(frozen=True, eq=False)
class ShownRow:
    """One line of a table: a row in its place, or the sum of several with the same news."""

    report: Report
    suite: Suite
    document: Document
    position: int  # of the row in its document
    row: Row
    summed: Sequence["ShownRow"] = ()  # worst first; the first lends all but its counts

    @cached_property
    def concern(self) -> Concern:
        row = self.members[0].row
        if row.blocking and row.status != "error":
            return Concern.BLOCKS
        is_new = row.change == "added" or (row.base is None and row.role == "must-keep")
        is_new_miss = is_new and row.status == "missing"
        is_doubtful = row.status == "brittle" or row.unsettled
        if row.has_dropped or is_doubtful or found_forbidden(row) or is_new_miss:
            return Concern.WARNS
        if row.status == "error":
            return Concern.UNJUDGED
        return Concern.IMPROVED if row.status == "improved" else Concern.NONE

    @property
    def members(self) -> Sequence["ShownRow"]:
        return self.summed or [self]

    @property
    def changed(self) -> bool:
        return self.concern != Concern.NONE or self.row.change is not None


def found_forbidden(row: Row) -> bool:
    return row.role == "forbidden" and row.head.kept < row.head.samples


def shown_rows(report: Report, suites: Iterable[Suite] = ()) -> list[ShownRow]:
    """Lists the rows of these suites or else of all, worst first, and then in the fixtures' order.

    It leaves out the ungraded rows of a run that was never meant to grade them all.
    """
    is_part = report.estimate or report.missing_key or report.shard
    entries = (
        ShownRow(report, suite, document, position, row)
        for suite in suites or report.suites
        for document in suite.documents
        for position, row in enumerate(document.facts)
        if row.head.samples or not is_part
    )
    return sorted(entries, key=_order)


def _order(entry: ShownRow) -> tuple[int, int, float]:
    # Flaky rows are those behind a failure across documents, so the largest fall leads.
    fall = entry.row.fall if entry.row.status == "flaky" else 0
    return entry.concern, _STATUS_ORDER.index(entry.row.status), -fall


def by_fact(entries: Iterable[ShownRow]) -> list[ShownRow]:
    """Sums the rows that many documents share. Among those of equal concern, they come first."""
    groups = grouped(entries, _news)
    groups.sort(key=lambda group: (group[0].concern, -len(group) if group[0].changed else 0))
    lines = []
    for group in groups:
        lines += [_sum(group)] if len(group) > _MOST_APART else group
    return lines


def _news(entry: ShownRow) -> Hashable:
    """Gives what rows must share for one line to be true of them all."""
    row = entry.row
    fact = entry.suite.id, row.label, row.role, row.min_rate, row.change, entry.document.removed
    status = None if entry.concern == Concern.BLOCKS else row.status
    return fact, entry.concern, status, row.unconfirmed, row.unsettled


def _sum(group: list[ShownRow]) -> ShownRow:
    bases = [entry.row.base for entry in group if entry.row.base]
    head = sum((entry.row.head for entry in group), Count())
    row = group[0].row.replace(base=sum(bases, Count()) if bases else None, head=head)
    return replace(group[0], row=row, summed=group)


def foremost(entries: Iterable[ShownRow]) -> list[ShownRow]:
    """Gives the lines of a first screen. It never leaves out a brittle or an unsettled fact.

    A row with no judged summary is left out, as it adds nothing to the error that says why.
    """
    news = (
        entry
        for entry in entries
        if entry.concern != Concern.NONE
        if entry.concern != Concern.UNJUDGED or entry.row.head.samples
    )
    return [
        line
        for lines in grouped(by_fact(news), lambda line: line.concern)
        for position, line in enumerate(lines)
        if position < _MOST_LISTED or line.row.status == "brittle" or line.row.unsettled
    ]


def touched_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state != "unchanged"]


def run_suites(report: Report) -> list[Suite]:
    return [suite for suite in report.suites if suite.state in ("changed", "new")]


def suite_prefix(report: Report, suite: Suite, separator: str = ": ") -> str:
    """Gives the words that tell a suite from the others, unless it is the only one that counts."""
    ids = [other.id for other in run_suites(report) or report.suites]
    return "" if ids == [suite.id] else suite.id + separator


def has_errors(suite: Suite) -> bool:
    """Tells whether part of a suite is undecided, which its verdict hides once it is accepted."""
    errors = suite.errors or any(document.errors for document in suite.documents)
    return suite.verdict == "error" or bool(errors)


def plain_name(name: str) -> str:
    return for_log(shorten(one_line(name), _MAX_NAME))


def code_name(name: str) -> str:
    """Marks a path or a name within a sentence, for a view to set as code."""
    return f"`{unquoted(plain_name(name))}`"


def unquoted(sentence: str) -> str:
    return sentence.replace("`", "")


ABSENT = "–"
# The captions of evidence that is in our own words, with `quoted names`.
_WHERE, _CAUSE = OWN_WORDS = "Where", "Cause"
_RECENT_POINTS = 8


def count_text(count: Count | None) -> str:
    if count is None:
        return ABSENT
    return f"{count} ({counted(count.errors, 'error')})" if count.errors else str(count)


def counts_text(row: Row) -> str:
    head = f"head {count_text(row.head)}"
    return f"base {count_text(row.base)}, {head}" if row.base else head


def marks(entry: ShownRow) -> list[str]:
    """Lists what a reader needs to know of a row beyond its counts and status."""
    row = entry.row
    clean = row.head.samples > 0 and not found_forbidden(row)
    beside_failures = entry.concern == Concern.WARNS and entry.suite.failures and not row.unsettled
    applies = [
        ("forbidden content found", found_forbidden(row)),
        ("forbidden content absent", row.role == "forbidden" and clean),
        ("shape", row.kind == "shape"),
        ("learnt", row.entry is not None),
        ("key fact", row.role == "key"),
        ("new fact", row.change == "added"),
        ("removed from the fixtures", row.change == "removed"),
        ("before the fixture's edit", entry.document.removed and row.change != "removed"),
        (f"needs {100 * (row.min_rate or 0):g}%", row.min_rate is not None),
        ("unconfirmed", row.unconfirmed),
        ("unsettled", row.unsettled),
        ("does not block", row.role in ("key", "shown") or beside_failures),
        ("accepted", entry.report.accepted and entry.concern == Concern.BLOCKS),
    ]
    return [mark for mark, shown in applies if shown]


def note(line: ShownRow) -> str:
    """Joins the marks and the reason. Of several reasons, it gives the first and says whose."""
    reasons = [entry.row.evidence and entry.row.evidence.reason for entry in line.members]
    said = marks(line)
    if reasons[0] and line.concern <= Concern.UNJUDGED:
        said.append(f"in {line.document.id}, {reasons[0]}" if len({*reasons}) > 1 else reasons[0])
    return "; ".join(said)


def documents(line: ShownRow, most: int = 3) -> str:
    ids = listed((entry.document.id for entry in line.members), most)
    return suite_prefix(line.report, line.suite, " / ") + ids


def place(line: ShownRow) -> str:
    return f"{documents(line, 2)} / {line.row.label}"


def results(line: ShownRow) -> str:
    return tally(Counter(map(result, line.summed))) or result(line)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in counts.items())


def result(entry: ShownRow) -> str:
    """Gives the status, but tells unwanted content from a lost fact, as the headline does."""
    row = entry.row
    if found_forbidden(row) and row.status not in ("error", "improved", "brittle"):
        return "forbidden"
    return "invented" if row.kind == "grounded" and row.has_dropped else row.status


def evidence_lines(entry: ShownRow) -> list[tuple[str, str]]:
    """Pairs each piece of a row's evidence with its caption."""
    row = entry.row
    lines: list[tuple[str, str | None]] = []
    if evidence := row.evidence:
        close = "Found" if row.role == "forbidden" else "Near miss"
        lines += [("Base said", evidence.base), ("Head said", evidence.head)]
        lines += [(close, evidence.near_miss), ("Why", evidence.reason)]
        if any(
            sample.truncated and sample.text == evidence.head
            for sample in entry.document.head_samples
        ):
            lines.append(("Note", "that summary was cut off by the token limit"))
        lines += [("Invented", claim) for claim in evidence.invented]
    lines.append((_WHERE, row.lost_at_message))
    if row.blame and len(row.blame.parts) > 1:  # the cause's line does not say how the two act
        lines.append((_CAUSE, row.blame.message))
    lines.append(("Trend", _trend_text(row.trend, row.trend_broken)))
    if not any(text for _, text in lines):
        return []
    lines.insert(0, ("Forbidden" if row.role == "forbidden" else "Sought", row.sought))
    if row.p_value is not None and row.has_dropped and not row.unconfirmed:
        lines.append(("Test", _chance(row.p_value)))
    return [(caption, text) for caption, text in lines if text]


def _chance(p_value: float) -> str:
    """Puts a p-value into words."""
    odds = f"1 in {1 / p_value:,.0f}" if p_value > 0.001 else "under 1 in 1,000"
    return f"the chance of so large a drop, if nothing had changed, is {odds}"


def _trend_text(trend: Sequence[TrendPoint], broken: str | None) -> str:
    """Writes the recent counts, with no arrow between two that cannot be compared."""
    if not (points := trend[-_RECENT_POINTS:]):
        return ""
    text = f"{points[0].kept}/{points[0].samples}"
    for point in points[1:]:
        text += f" ‖ {point.broken} ‖ " if point.broken else " → "
        text += f"{point.kept}/{point.samples}"
    return f"{text} (since {points[0].date[:10]})" + (f" ‖ then {broken}" if broken else "")


def metric_value(name: str, value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.0f}" if name == "words" else f"{value:.2f}"


def metric_lines(suite: Suite) -> Iterator[str]:
    """Lists a suite's metrics, with their targets and whether those are met."""
    for metric in suite.metrics:
        line = f"{metric.name} {_move(metric)}"
        if metric.target and metric.target.gates:
            met = {True: "met", False: "missed", None: "not judged"}[metric.met]
            line += f" (target {metric.target.bounds}: {'fails' if metric.blocking else met})"
        yield line


def metric_table(report: Report) -> tuple[list[str], list[list[str]]]:
    """Gives the headers and the cells of a table with each document's metrics."""
    moves = {
        suite_prefix(report, suite, " / ") + document.id: {
            metric.name: _move(metric) + (" ✗" if metric.met is False else "")
            for metric in document.metrics
        }
        for suite in report.suites
        for document in suite.documents
        if document.metrics
    }
    names = dict.fromkeys(name for own in moves.values() for name in own)
    cells = [[title, *(own.get(name, ABSENT) for name in names)] for title, own in moves.items()]
    return ["Document", *names], cells


def _move(metric: Metric) -> str:
    head = metric_value(metric.name, metric.head)
    return head if metric.base is None else f"{metric_value(metric.name, metric.base)} → {head}"


MEANINGS = {
    "lost": "base kept it, and head never does",
    "unstable": "head keeps it less often",
    "forbidden": "head writes what it must not",
    "invented": "head makes claims that the document lacks",
    "brittle": "it turns on white space",
    "missing": "head never keeps it, but is not shown to be worse than base",
    "error": "it could not be judged",
    "flaky": "only some summaries keep it",
    "improved": "head keeps it more often",
    "kept": "every summary keeps it",
}


def counts(entries: Sequence[ShownRow]) -> str:
    """Says what the columns Base and Head hold."""
    sides = "Base is before this change and head is after it. "
    if entries[0].report.drift:
        sides = "Base is the last record, and head is today. "
    elif not any(entry.row.base for entry in entries):
        sides = "Head is the revision under test, and it has no base to compare with. "
    forbids = any(entry.row.role == "forbidden" for entry in entries)
    clean = ", or had no forbidden content" if forbids else ""
    return f"{sides}4/5 means that 4 of 5 summaries kept the fact{clean}."


def meanings(entries: Sequence[ShownRow]) -> str:
    """Explains the words of the column Result."""
    words = dict.fromkeys(map(result, entries))
    return " ".join(f"{word.capitalize()}: {MEANINGS[word]}." for word in words)


def standing(entry: ShownRow) -> str:
    """Says what a row does to the check."""
    return {
        Concern.BLOCKS: "accepted" if entry.report.accepted else "failing",
        Concern.WARNS: "to look at, not failing",
        Concern.UNJUDGED: "not judged",
        Concern.IMPROVED: "better",
        Concern.NONE: "not shown to be worse" if entry.row.base else "not failing",
    }[entry.concern]


_MARK_MEANINGS = {
    "learnt": "Learnt: mustkeep chose this fact, as base's summaries reliably have it. To choose "
    "your own, run `mustkeep learn` and edit what it writes.",
    "shape": "Shape: not a fact, but a form that base's answers have and your code may rely on.",
    "unconfirmed": "Unconfirmed: too few samples are allowed to tell this from chance, so it "
    "counts as it stands. Raise `maxSamples` to test it.",
    "brittle": "Brittle: whether the model keeps this fact turns on the document's white space, so "
    "any edit can flip it, and this one is not shown to be at fault. Ask for it in the prompt, or "
    "move it to `keyFacts`.",
    "unsettled": "Unsettled: the run ended before it had the samples to tell this drop from "
    "chance. Run it again, or raise `max-requests` or `timeout`.",
}


def mark_meanings(entries: Sequence[ShownRow]) -> list[str]:
    """Explains the marks of the rows that have bad news."""
    news = (entry for entry in entries if entry.concern <= Concern.WARNS)
    words = {word for entry in news for word in (entry.row.status, *marks(entry))}
    return [meaning for word, meaning in _MARK_MEANINGS.items() if word in words]
