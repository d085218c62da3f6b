"""The words that a report leads with: each cause once, with what it costs and how to undo it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from grader.core.english import counted, listed
from grader.core.escaping import one_line, shorten
from grader.core.results import Count, Report
from grader.gate.exact import compare_counts
from grader.report.grouping import grouped
from grader.report.selection import Concern, RowEntry, dropped

MOST_OPEN = 3
_MOST_NAMED = 3
_MAX_NAME = 80
# One line of a program is a different call in a longer document, which is cut into more parts.
_CALL = re.compile(r"(?<= in )call \d+ of \d+")


class Cause(NamedTuple):
    finding: str
    sequel: str = ""
    caption: str = ""  # of the diff
    diff: str = ""


def causes(report: Report, entries: Sequence[RowEntry]) -> list[Cause]:
    """Lists the costliest cause first, and then what is known of losses that have none."""
    blamed = [entry for entry in entries if _parts(entry)]
    traced = [e for e in entries if not _parts(e) and (e.row.blame or e.row.lost_at_message)]
    found = sorted(grouped(blamed, _words_and_patch), key=len, reverse=True)
    rest = sorted(grouped(traced, _story), key=len, reverse=True)
    untraced = [e for e in entries if e.concern == Concern.BLOCKS and not _parts(e)]
    named = [_found(each, untraced) for each in found]
    return [*named, *_unexplained(rest), *_unsought(report, entries)]


def _parts(entry: RowEntry) -> list[str]:
    return [part.description for part in entry.row.blame.parts] if entry.row.blame else []


def _patch(entry: RowEntry) -> str:
    return (entry.row.blame and entry.row.blame.patch) or ""


def _words_and_patch(entry: RowEntry) -> Hashable:
    return *(_CALL.sub("", part) for part in _parts(entry)), _patch(entry)


def _found(entries: list[RowEntry], untraced: list[RowEntry]) -> Cause:
    parts, patch = _parts(entries[0]), _patch(entries[0])
    words = ", and ".join(parts)
    if any(_parts(entry) != parts for entry in entries):
        words = _CALL.sub("a call", words)
    is_pair = len(parts) > 1
    cost = _harm(entries, is_pair)
    remedy = "Undoing it" if not is_pair else "The fix" if patch else "Undoing them"
    finding = f"Cause{_in_suites(entries)}: {words}, which {cost}."
    sequel = _effect(remedy, entries)
    facts = {(entry.suite.id, entry.row.label) for entry in entries}
    alike = {e.document.id for e in untraced if (e.suite.id, e.row.label) in facts}
    if more := len(alike - {entry.document.id for entry in entries}):
        sequel += f" The same fails in {counted(more, 'more document')}, with no cause traced."
    return Cause(finding, sequel, "The fix, as a patch", patch)


def _harm(entries: list[RowEntry], is_plural: bool = False) -> str:
    lose, bring = ("lose", "bring in") if is_plural else ("loses", "brings in")
    harms: dict[str, list[RowEntry]] = {}
    for entry in entries:
        is_unwanted = entry.row.role == "forbidden" or entry.row.kind == "grounded"
        harms.setdefault(bring if is_unwanted else lose, []).append(entry)
    return ", and ".join(f"{verb} {_facts(harmed)}" for verb, harmed in harms.items())


def _effect(remedy: str, entries: list[RowEntry]) -> str:
    base, head, undone = Count(), Count(), Count()
    is_partial = False
    for row in (entry.row for entry in entries):
        if row.base and row.blame and row.blame.undone:
            base, head, undone = base + row.base, head + row.head, undone + row.blame.undone
            is_partial |= compare_counts(row.base, row.blame.undone) == "worse"
    if not undone.samples:
        return ""
    if is_partial:
        return f"{remedy} partly mends that: {head} → {undone}, against {base} before the edit."
    return f"{remedy} mends that: {head} → {undone}."


def _facts(entries: list[RowEntry]) -> str:
    facts = grouped(entries, lambda entry: entry.row.label)
    if len(facts) <= _MOST_NAMED:
        return listed(f"{_label(each[0])} in {_documents(each)}" for each in facts)
    examples = listed(_label(each[0]) for each in sorted(facts, key=len, reverse=True)[:2])
    return f"{counted(len(entries), 'fact')} in {_documents(entries)}, such as {examples}"


def _story(entry: RowEntry) -> Hashable:
    """Rows have the same story if only their label and the size of their search differ."""
    row, label = entry.row, f"`{entry.row.label}`"
    why_none = re.sub(r"\d+", "", row.blame.message.replace(label, "")) if row.blame else ""
    return entry.suite.id, (row.lost_at_message or "").replace(label, ""), why_none


def _unexplained(groups: list[list[RowEntry]]) -> Iterator[Cause]:
    """With no patch to show, a recorded program's first loss in a call brings the calls' diff."""
    diffed = set()
    for entries in groups:
        row, suite = entries[0].row, entries[0].suite
        told = [row.lost_at_message, row.blame and row.blame.message]
        first, *sequel = (message for message in told if message)
        others = dict.fromkeys(_label(e) for e in entries if e.row.label != row.label)
        if others and f"`{row.label}`" in first:
            sequel.insert(0, f"The same goes for {listed(others, _MOST_NAMED)}.")
        diff = ""
        if row.lost_at and suite.id not in diffed:
            diffed.add(suite.id)
            diff = suite.diff
        finding = f"In {_documents(entries)}{_in_suites(entries, 'of')}: {first}"
        yield Cause(finding, " ".join(sequel), "What changed in the calls", diff)


def _unsought(report: Report, entries: Sequence[RowEntry]) -> Iterator[Cause]:
    if report.drift or report.shard or any(entry.row.blame for entry in entries):
        return
    lost = [e for e in entries if e.concern == Concern.BLOCKS and dropped(e.row) and e.suite.diff]
    if lost and not any(entry.row.lost_at_message for entry in lost):
        yield Cause(
            f"The edit {_harm(lost)}.",
            "To find the words that did it, run with `--explain` (in the Action, `explain: true`).",
        )


def _name(name: str) -> str:
    return shorten(one_line(name), _MAX_NAME)


def _label(entry: RowEntry) -> str:
    return f"`{_name(entry.row.label)}`"


def _documents(entries: list[RowEntry]) -> str:
    ids = {entry.document.id for entry in entries}
    return _name(ids.pop()) if len(ids) == 1 else counted(len(ids), "document")


def _in_suites(entries: list[RowEntry], preposition: str = "in") -> str:
    ids = dict.fromkeys(_name(entry.suite.id) for entry in entries if entry.is_one_of_several)
    return f" {preposition} {listed(ids, _MOST_NAMED)}" if ids else ""
