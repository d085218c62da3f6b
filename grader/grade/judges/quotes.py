"""Finds the place in a summary that a judge's words refer to."""

import re
import unicodedata

from grader.core.verdicts import Span
from grader.matching.reading import read, sentence_spans
from grader.matching.vocabulary import share_found, stems

_DASHES = "-‐‑‒–—―−"
_TYPOGRAPHY = frozenset("\"'`´‘’‚‛“”„‟«»‹›′″ʼ*_#|•◦▪·")
_EDGE_MARKS = ".,;:!?。"
_MIN_QUOTE_CHARS = 4
_MIN_SHARED = 0.5  # of a reworded entry's words, that its sentence must have


def find_quote(summary: str, quote: str) -> Span | None:
    """Finds where the summary has the quote, whatever its spacing, case, quote marks
    and emphasis.
    """
    sought = _fold(quote)[0].strip(_EDGE_MARKS)
    if not sought:
        return None
    if (start := summary.find(quote)) >= 0:
        return start, start + len(quote)
    if span := _find_folded(summary, sought):
        return span
    reading = read(summary)
    span = _find_folded(reading.text, sought)
    return reading.original_span(*span) if span else None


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


def _find_folded(text: str, sought: str) -> Span | None:
    folded, origins = _fold(text)
    start = folded.find(sought)
    return (origins[start], origins[start + len(sought) - 1] + 1) if start >= 0 else None


def _fold(text: str) -> tuple[str, list[int]]:
    """Returns the text without its typography, and where each remaining character came from."""
    bullets = {found.end() - 1 for found in re.finditer(rf"(?m)^[ \t]*[{_DASHES}](?=\s)", text)}
    # A dash before a figure may be a sign or a range. Any other is typography.
    signs = {found.start() for found in re.finditer(rf"[{_DASHES}](?=\s*\d)", text)} - bullets
    kept: list[str] = []
    origins: list[int] = []
    for index, character in enumerate(text):
        if character.isspace() or character in _TYPOGRAPHY:
            continue
        if character in _DASHES:
            plain = "-" if index in signs else ""
        elif unicodedata.category(character) == "Cf":
            plain = ""
        else:
            plain = unicodedata.normalize("NFKD", character).casefold()
        kept.append(plain)
        origins.extend([index] * len(plain))
    return "".join(kept), origins
