"""The words that a report leads with: each cause once, with what it costs and how to undo it."""

from collections.abc import Iterator, Sequence
from statistics import mode
from typing import NamedTuple

from grader.core.english import counted, listed
from grader.core.results import Count, Report
from grader.gate.exact import compare_counts
from grader.report.selection import (
    Concern,
    ShownRow,
    code_name,
    dropped,
    grouped,
    plain_name,
    suite_prefix,
)

_MOST_NAMED = 3


class Paragraph(NamedTuple):
    """Some sentences, with any finding that leads them in bold and any code that follows."""

    text: str
    lead: str = ""
    code: str = ""
    language: str = "diff"


def causes(report: Report, entries: Sequence[ShownRow]) -> list[Paragraph]:
    """Lists the costliest cause first, and then what is known of losses that have none."""
    blamed = filter(_parts, entries)
    rest = [entry for entry in entries if not _parts(entry)]
    untraced = [entry for entry in rest if entry.concern == Concern.BLOCKS]
    groups = grouped(blamed, lambda entry: _patch(entry) or _parts(entry))
    found = [_cause(group, untraced) for group in sorted(groups, key=len, reverse=True)]
    found += _unexplained(rest)
    lost = [entry for entry in untraced if dropped(entry.row) and entry.suite.diff]
    if lost and not (found or report.drift or report.shard):
        how = (
            "To find the words that did it, run with `--explain` (in the Action, `explain: true`)."
        )
        return [Paragraph(how, f"The edit {_harm(lost)}.")]
    return found


def _parts(entry: ShownRow) -> tuple[str, ...]:
    return tuple(part.description for part in entry.row.blame.parts) if entry.row.blame else ()


def _patch(entry: ShownRow) -> str:
    return (entry.row.blame and entry.row.blame.patch) or ""


def _cause(entries: list[ShownRow], untraced: list[ShownRow]) -> Paragraph:
    # One line of a program is a different call in a longer document, so the words may differ.
    parts, patch = mode(map(_parts, entries)), _patch(entries[0])
    is_pair = len(parts) > 1
    harm = _harm(entries, "" if is_pair else "s")
    remedy = "Undoing it" if not is_pair else "The fix" if patch else "Undoing them"
    said = list(_effect(remedy, entries))
    facts = {(entry.suite.id, entry.row.label) for entry in entries}
    alike = {entry.document.id for entry in untraced if (entry.suite.id, entry.row.label) in facts}
    if more := len(alike - {entry.document.id for entry in entries}):
        said.append(f"The same fails in {counted(more, 'more document')}, with no cause traced.")
    if patch:
        said.append("The fix, as a patch:")
    lead = f"Cause{_in_suites(entries, 'in')}: {', and '.join(parts)}, which {harm}."
    return Paragraph(" ".join(said), lead, patch)


def _harm(entries: list[ShownRow], ending: str = "s") -> str:
    def verb(entry: ShownRow) -> str:
        is_unwanted = entry.row.role == "forbidden" or entry.row.kind == "grounded"
        return f"bring{ending} in" if is_unwanted else f"lose{ending}"

    return ", and ".join(f"{verb(group[0])} {_facts(group)}" for group in grouped(entries, verb))


def _effect(remedy: str, entries: list[ShownRow]) -> Iterator[str]:
    base = head = undone = Count()
    is_partial = False
    for entry in entries:
        row = entry.row
        if row.base and row.blame and row.blame.undone:
            base, head, undone = base + row.base, head + row.head, undone + row.blame.undone
            is_partial |= compare_counts(row.base, row.blame.undone) == "worse"
    if is_partial:
        yield f"{remedy} partly mends that: {head} → {undone}, against {base} before the edit."
    elif undone.samples:
        yield f"{remedy} mends that: {head} → {undone}."


def _facts(entries: list[ShownRow]) -> str:
    facts = grouped(entries, _label)
    if len(facts) <= _MOST_NAMED:
        return listed(f"{_label(group[0])} in {_documents(group)}" for group in facts)
    examples = listed(_label(group[0]) for group in sorted(facts, key=len, reverse=True)[:2])
    return f"{counted(len(entries), 'fact')} in {_documents(entries)}, such as {examples}"


def _unexplained(entries: list[ShownRow]) -> Iterator[Paragraph]:
    """Tells the losses for which no words are to blame, by the call in which they happen.

    With no patch to show, a recorded program's first loss in a call brings the calls' diff.
    """
    known = (entry for entry in entries if entry.row.blame or entry.row.lost_at_message)
    groups = grouped(known, lambda entry: (entry.suite.id, entry.row.lost_at))
    diffed = set()
    for group in sorted(groups, key=len, reverse=True):
        row, suite = group[0].row, group[0].suite
        first, *said = filter(None, [row.lost_at_message, row.blame.message if row.blame else ""])
        if others := list(dict.fromkeys(map(_label, group)))[1:]:
            said.append(f"No cause was traced for {listed(others, _MOST_NAMED)} either.")
        diff = ""
        if row.lost_at and suite.diff and suite.id not in diffed:
            diffed.add(suite.id)
            said.append("What changed in the calls:")
            diff = suite.diff
        lead = f"In {_documents(group)}{_in_suites(group, 'of')}: {first}"
        yield Paragraph(" ".join(said), lead, diff)


def _label(entry: ShownRow) -> str:
    return code_name(entry.row.label)


def _documents(entries: list[ShownRow]) -> str:
    ids = {entry.document.id for entry in entries}
    return plain_name(ids.pop()) if len(ids) == 1 else counted(len(ids), "document")


def _in_suites(entries: list[ShownRow], preposition: str) -> str:
    ids = dict.fromkeys(suite_prefix(entry.report, entry.suite, "") for entry in entries)
    return f" {preposition} {listed(map(plain_name, ids), _MOST_NAMED)}" if any(ids) else ""
