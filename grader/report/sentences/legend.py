"""The words that explain a report to a reader who has not seen one before."""

from collections import Counter
from collections.abc import Iterator, Sequence

from grader.report.selection import Concern, ShownRow, grouped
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


def tallies(entries: Sequence[ShownRow]) -> Iterator[tuple[Concern, str, Counter[str]]]:
    """Counts the rows first by what they do to the check, so that the headline's figure shows."""
    has_base = any(entry.row.base for entry in entries)
    names = {
        Concern.BLOCKS: "accepted" if entries[0].report.accepted else "failing",
        Concern.WARNS: "to look at, not failing",
        Concern.UNJUDGED: "not judged",
        Concern.IMPROVED: "better",
        Concern.NONE: "not shown to be worse" if has_base else "not failing",
    }
    for group in grouped(entries, lambda entry: entry.concern):
        concern = group[0].concern
        yield concern, f"{len(group):,} {names[concern]}", Counter(map(result, group))


def mark_meanings(entries: Sequence[ShownRow]) -> Iterator[str]:
    if any(entry.row.unconfirmed for entry in entries):
        yield (
            "Unconfirmed: too few samples are allowed to tell this from chance, so it counts as it "
            "stands. Raise `maxSamples` to test it."
        )
    if any(entry.row.status == "brittle" for entry in entries):
        yield (
            "Brittle: whether the model keeps this fact turns on the document's white space, so "
            "any edit can flip it, and this one is not shown to be at fault. Ask for it in the "
            "prompt, or move it to `keyFacts`."
        )
    if any(entry.row.unsettled for entry in entries):
        yield (
            "Unsettled: the run ended before it had the samples to tell this drop from chance. "
            "Run it again, or raise `max-requests` or `timeout`."
        )
