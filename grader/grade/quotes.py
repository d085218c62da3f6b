"""Finds the place in a summary that a judge's words refer to."""

import re

from grader.core.facts import Span
from grader.matching.reading import MappedText, read, sentence_spans
from grader.matching.vocabulary import share_found, stems

# A dash before a figure may be a sign or a range. Any other is typography, as a bullet's is.
_TYPOGRAPHY = r"""(?m)^[ \t]*[-—](?=\s)|([-—])(?=\s*\d)|[-—\s"'`*_#|•◦▪·]"""
_EDGE_MARKS = ".,;:!?。"
_MIN_QUOTE_CHARS = 4
_MIN_SHARED = 0.5  # of a reworded entry's words, that its sentence must have


def find_quote(summary: str, quote: str) -> Span | None:
    """Finds a quote in the summary, whatever its spacing, case, quote marks and emphasis."""
    sought = _folded(MappedText(quote)).text.strip(_EDGE_MARKS)
    if not sought:
        return None
    if (start := summary.find(quote)) >= 0:
        return start, start + len(quote)
    for text in map(_folded, (MappedText(summary), read(summary))):
        if found := re.search(re.escape(sought), text.text, re.IGNORECASE):
            return text.original_span(*found.span())
    return None


def is_trivial(quote: str, summary: str, claim: str) -> bool:
    """Says whether a quote says too little to show the claim, as "the" or a bare name does."""
    said = stems(quote)
    if said and said in (stems(summary), stems(claim)):
        return False
    return len(said) < 2 or sum(map(len, said)) < _MIN_QUOTE_CHARS


def find_statement(summary: str, statement: str) -> Span | None:
    """Finds where the summary makes a statement that the judge may have put in its own words."""
    sought = stems(statement)
    if not sought:
        return None
    if span := find_quote(summary, statement):
        return span
    shares = {
        (start, end): share_found(sought, stems(summary[start:end]))
        for start, end in sentence_spans(summary)
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _MIN_SHARED else None


def _folded(text: MappedText) -> MappedText:
    return text.in_plain_characters().replaced(_TYPOGRAPHY, lambda found: "-" if found[1] else "")
