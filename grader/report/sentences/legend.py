"""The words that explain a report to a reader who has not seen one before."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.core.results import Report
from grader.report.grouping import grouped
from grader.report.selection import Concern, RowEntry
from grader.report.sentences.rows import result

MEANINGS = {
    "lost": "head never keeps it",
    "unstable": "head keeps it less often",
    "forbidden": "head writes what it must not",
    "invented": "head makes claims that the document lacks",
    "brittle": "it turns on white space",
    "missing": "no summary of head keeps it",
    "error": "it could not be judged",
    "flaky": "only some summaries keep it",
    "improved": "head keeps it more often",
    "kept": "every summary keeps it",
}


class Tally(NamedTuple):
    concern: Concern
    total: str
    results: Counter[str]


def counts(report: Report, entries: Sequence[RowEntry]) -> str:
    """Says what the columns Base and Head hold."""
    sides = "Base is before this change and head is after it. "
    if report.drift:
        sides = "Base is the last record, and head is today. "
    elif not any(entry.row.base for entry in entries):
        sides = "Head is the revision under test, and it has no base to compare with. "
    clean = any(entry.row.role == "forbidden" for entry in entries)
    passing = "kept the fact" + ", or had no forbidden content" * clean
    return f"{sides}4/5 means that 4 of 5 summaries {passing}."


def meanings(entries: Sequence[RowEntry]) -> str:
    """Explains the words of the column Result."""
    words = dict.fromkeys(map(result, entries))
    return " ".join(
        f"{word.capitalize()}: {MEANINGS[word]}." for word in words if word != "brittle"
    )


def tallies(entries: Sequence[RowEntry]) -> Iterator[Tally]:
    """Counts the rows first by what they do to the check, so that the headline's figure shows."""
    has_base = any(entry.row.base for entry in entries)
    names = {
        Concern.BLOCKS: "accepted" if any(entry.accepted for entry in entries) else "failing",
        Concern.WARNS: "to look at, not failing",
        Concern.UNJUDGED: "not judged",
        Concern.IMPROVED: "better",
        Concern.NONE: "not shown to be worse" if has_base else "not failing",
    }
    for group in grouped(entries, lambda entry: entry.concern):
        concern = group[0].concern
        yield Tally(concern, f"{len(group):,} {names[concern]}", Counter(map(result, group)))
