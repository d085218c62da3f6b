"""The report on standard output: a coloured table on a terminal, and plain lines in a log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from grader.core.english import counted
from grader.core.escaping import for_log, one_line, shorten
from grader.core.results import Report
from grader.report.grouping import FactGroup, by_fact
from grader.report.selection import Concern, RowEntry, ran_several, run_suites, shown_entries
from grader.report.sentences import advice, background, causes, headline, lists, rows, untested
from grader.report.sentences.headline import Tone, plain_name

_SMALL_SUITE = 60  # lines; up to here every one is listed
_MOST_ITEMS = 20  # of a list that holds no failure
_MOST_QUOTED = 5  # facts whose summaries are shown
_MAX_CELL = 60
_MAX_TEXT = 400

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_TONES: dict[Tone, str] = {
    "fail": _RED,
    "error": _YELLOW,
    "accepted": _YELLOW,
    "warn": _YELLOW,
    "pass": _GREEN,
    "neutral": _CYAN,
}
_CONCERNS = {
    Concern.BLOCKS: ("✗", _RED),
    Concern.WARNS: ("!", _YELLOW),
    Concern.UNJUDGED: ("?", _YELLOW),
    Concern.IMPROVED: ("↑", _CYAN),
}


def render_terminal(report: Report, *, colour: bool) -> str:
    blocks = ("\n".join(block) for block in _Screen(report, colour).blocks())
    return "\n\n".join(filter(None, blocks)) + "\n"


def _apart(group: FactGroup) -> list[FactGroup]:
    """A log has a line for each row, to be searched. Only a suite's own fact would flood it."""
    if group.first.row.suite_wide and group.first.concern != Concern.NONE:
        return [group]
    return [FactGroup([entry]) for entry in group.entries]


class _Screen:
    def __init__(self, report: Report, colour: bool) -> None:
        self.report = report
        self.colour = colour
        self.entries = shown_entries(report)
        self.groups = by_fact(self.entries)
        self.several = ran_several(report)

    def blocks(self) -> Iterator[list[str]]:
        report = self.report
        yield list(self._headlines())
        yield from self._causes()
        if report.estimate:
            yield [f"{name}: {value}" for name, value in background.estimate_lines(report.estimate)]
        yield self._rows()
        yield [self._paint(one_line(text), _RED) for text in lists.other_failures(report)]
        yield [self._paint(meaning) for meaning in rows.mark_meanings(self.entries)]
        yield from self._evidence()
        yield self._list("Could not be checked", lists.errors(report), _YELLOW)
        yield self._list(untested.TITLE, untested.messages(report), _YELLOW)
        remedy = [untested.advice(report), *report.unguarded_config.splitlines()]
        yield [self._paint(line) for line in remedy if line]
        yield self._list("Changes to the test itself", lists.own_changes(report))
        yield self._list("Warnings", lists.warnings(report), _YELLOW)
        yield self._list("Not in the document", lists.unsupported_values(report))
        yield self._metrics()
        footer = " · ".join(background.footer(report))
        closing = [footer, background.costs(report), advice.way_out(report)]
        yield [self._paint(line, _DIM) for line in closing if line]
        yield list(self._commands())

    def _paint(self, text: str, *styles: str) -> str:
        """All text from the report passes through here, which makes it harmless."""
        safe = for_log(text)
        return f"\x1b[{';'.join(styles)}m{safe}\x1b[0m" if self.colour and styles and safe else safe

    def _headlines(self) -> Iterator[str]:
        report = self.report
        tone, text = headline.report_headline(report)
        yield self._paint(f"{headline.verdict_word(report)}: {text}", _BOLD, _TONES[tone])
        if report.missing_key and not report.errors:
            yield advice.explanation(report)
        for name, (tone, text) in headline.suite_headlines(report):
            yield self._paint(f"  {plain_name(name)}: {text}", _TONES[tone])

    def _rows(self) -> list[str]:
        """Lists every row of a small suite. Of a large one, it tallies what did not change."""
        room = Counter({Concern.UNJUDGED: _MOST_ITEMS, Concern.IMPROVED: _MOST_ITEMS})
        listed, rest = [], Counter[str]()
        groups = self.groups if self.colour else [*chain(*map(_apart, self.groups))]
        for group in groups:
            concern = group.first.concern
            room[concern] -= 1
            if concern <= Concern.WARNS or room[concern] >= 0 or len(groups) <= _SMALL_SUITE:
                listed.append(group)
            else:
                rest[group.first.row.status] += len(group.entries)
        lines = self._table(listed) if self.colour and listed else list(map(self._line, listed))
        if rest:
            tally = ", ".join(f"{count:,} {status}" for status, count in rest.items())
            facts = counted(rest.total(), "other fact" if listed else "fact")
            lines.append(self._paint(f"{facts}: {tally} (--markdown and --html list them)", _DIM))
        return lines

    def _line(self, group: FactGroup) -> str:
        entry = group.first
        *suite, document, label = map(plain_name, entry.place)
        notes = ["blocking"] * (entry.concern == Concern.BLOCKS) + rows.marks(entry)
        if len(group.entries) > 1:
            document = f"{counted(len(group.entries), 'document')}: "
            document += plain_name(rows.group_documents(group, 2))
        place = " / ".join([*suite, document, label])
        line = f"{entry.row.status:<9}{place}: {rows.counts_text(group)}"
        return self._paint(f"{line} ({'; '.join(notes)})" if notes else line)

    def _table(self, groups: Sequence[FactGroup]) -> list[str]:
        from tabulate import tabulate

        cells = []
        for group in groups:
            entry = group.first
            steady = ("✓", _GREEN) if entry.row.status == "kept" else ("·", _YELLOW)
            sign, colour = _CONCERNS.get(entry.concern, steady)
            documents = rows.group_documents(group, 2)
            names = [*[entry.suite.id] * self.several, documents, entry.row.label]
            cells.append(
                [
                    self._paint(sign, colour),
                    *(self._paint(shorten(one_line(name), _MAX_CELL)) for name in names),
                    rows.count_text(group.base),
                    rows.count_text(group.head),
                    self._paint(rows.group_result(group), colour),
                    self._paint("; ".join(rows.marks(entry)), _DIM),
                ]
            )
        headers = ["", *["Suite"] * self.several, "Document", "Fact", "Base", "Head", "Status", ""]
        header, *lines = tabulate(cells, headers, "plain", disable_numparse=True).split("\n")
        return [self._paint(header, _BOLD), *lines]

    def _title(self, entry: RowEntry) -> str:
        return " / ".join(map(plain_name, entry.place))

    def _evidence(self) -> Iterator[list[str]]:
        """Quotes one document for each of the first few facts."""
        pressing = [group for group in self.groups if group.first.concern <= Concern.WARNS]
        told = [[e for e in group.entries if rows.evidence_lines(e)] for group in pressing]
        quoted = [entries[0] for entries in told if entries][:_MOST_QUOTED]
        for entry in quoted:
            yield [self._paint(self._title(entry), _BOLD)] + [
                self._paint(f"  {caption + ':':<11}", _DIM)
                + self._paint(shorten(one_line(text), _MAX_TEXT))
                for caption, text in rows.evidence_lines(entry)
            ]
        if rest := sum(map(len, told)) - len(quoted):
            yield [f"--html has the evidence for {counted(rest, 'more fact')}."]

    def _causes(self) -> Iterator[list[str]]:
        found = causes.causes(self.report, self.entries)
        for cause in found[:_MOST_ITEMS]:
            lines = [self._paint(one_line(cause.finding), _BOLD)]
            sequel = f"{cause.sequel} {cause.caption}:" if cause.diff else cause.sequel
            lines += [self._paint(one_line(sequel))] if sequel else []
            for line in cause.diff.splitlines():
                lines.append(self._paint(line, {"+": _GREEN, "-": _RED}.get(line[:1], _DIM)))
            yield lines
        if rest := found[_MOST_ITEMS:]:
            yield [f"--html has {len(rest):,} more on the causes."]

    def _commands(self) -> Iterator[str]:
        """A run that passed needs no repeating."""
        command = advice.reproduction(self.report) if self.report.exit_code else ""
        retry = advice.retry(self.report, self.entries)
        for caption, lines in ((advice.RETRY, retry), (advice.REPRODUCE, command)):
            if lines:
                yield self._paint(caption, _DIM)
                yield from (self._paint(f"  {line}") for line in lines.splitlines())

    def _list(self, title: str, messages: list[str], *styles: str) -> list[str]:
        if not messages:
            return []
        lines = [self._paint(f"  - {one_line(message)}") for message in messages[:_MOST_ITEMS]]
        if rest := len(messages) - len(lines):
            lines.append(f"  … and {rest:,} more (--markdown and --html list them)")
        return [self._paint(f"{title}:", _BOLD, *styles), *lines]

    def _metrics(self) -> list[str]:
        lines = []
        for suite in run_suites(self.report):
            for metric in suite.metrics:
                name, _, _, target, result = rows.metric_cells(metric)
                line = f"{plain_name(suite.id)}: {name}" if self.several else name
                line = f"  {line} {rows.metric_move(metric)}"
                line += f" (target {target}: {result or 'not judged'})" if target else ""
                lines.append(self._paint(line, *[_RED] * metric.blocking))
        return [self._paint("Metrics:", _BOLD), *lines] if lines else []
