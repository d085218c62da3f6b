"""The metrics of one summary that need no model."""

import json
import re
from collections.abc import Callable

from grader.core.facts import Fixture
from grader.core.options import Metrics, Style
from grader.core.per_document import per_document
from grader.matching.reading import sentence_spans
from grader.matching.vocabulary import count_words, share_found, stems

MIN_BULLETS = 3
MAX_HEADLINE_WORDS = 20
_ECHOED = 0.9  # of the document
_RUN = 20  # letters, as not every script has words

_BULLET = r"(?m)^[ \t]*(?:[-*+–—][ \t]+|[•◦▪‣●·][ \t]*|\(?\d{1,2}[.)][ \t]+)(?=.*\w)"
_NOT_PROSE = r"(?m)^[ \t]*(?:#{1,6}[ \t]|```|\|.*\|[ \t]*$)"
_EXECUTIVE_MARKER = (
    r"(?im)\btl[;:,/]? ?dr\b|\bbluf\b|(?:^|[.!?] )[^\w\n]{0,12}(?:\d[.)][^\w\n]{1,4})?(?:the )?(?:"
    r"(?:executive summary|bottom line|key takeaways?|at a glance|in (?:short|brief|a nutshell))\b"
    r"|(?:summary|in summary|overview|takeaways?|key (?:points?|findings?))[*_ \t]*(?:[:–—]|$))"
)


def free_metrics(summary: str, fixture: Fixture, metrics: Metrics) -> dict[str, float]:
    """Measures `words`, and where they apply `compression`, `overlap` and `format`."""
    values = {"words": float(count_words(summary))}
    if document_length := _document_length(fixture.text):
        values["compression"] = _length(summary) / document_length
    if fixture.reference_summary:
        values["overlap"] = share_found(stems(fixture.reference_summary), stems(summary))
    if metrics.style or metrics.max_words is not None:
        values["format"] = float(format_problem(summary, metrics) is None)
    return values


def format_problem(summary: str, metrics: Metrics) -> str | None:
    """Says how the summary departs from the style and length that were asked for, if it does."""
    if metrics.style:
        problem = _STYLES[metrics.style](summary.strip()) if summary.strip() else "is empty"
        if problem:
            return problem
    if metrics.max_words is not None and (count := count_words(summary)) > metrics.max_words:
        return f"has {count} words; the limit is {metrics.max_words}"
    return None


def is_echo(summary: str, document: str) -> bool:
    """Tells whether the summary holds nearly all of the document, whatever its case and marks."""
    if _length(summary) < _ECHOED * _document_length(document):
        return False
    whole, copy = (re.sub(r"[\W_]+", "", text).casefold() for text in (document, summary))
    if whole in copy:
        return bool(whole)
    runs = {copy[at : at + _RUN] for at in range(len(copy))}
    pieces = [whole[at : at + _RUN] for at in range(0, len(whole), _RUN)]
    return sum(piece in runs for piece in pieces) >= _ECHOED * len(pieces)


def _length(text: str) -> int:
    """Counts characters, as not every script has words. A run of whitespace counts as one."""
    return len(" ".join(text.split()))


_document_length = per_document(_length)


def _bullets(summary: str) -> str | None:
    count = len(re.findall(_BULLET, summary))
    return f"has {count} of the {MIN_BULLETS} bullets needed" if count < MIN_BULLETS else None


def _executive(summary: str) -> str | None:
    return None if re.search(_EXECUTIVE_MARKER, summary) else "has no TL;DR or like marker"


def _paragraph(summary: str) -> str | None:
    if re.search(_BULLET, summary):
        return "has a list, not only prose"
    if re.search(_NOT_PROSE, summary):
        return "has a heading, table or code block, not only prose"
    return None if _json(summary) else "is JSON, not prose"


def _headline(summary: str) -> str | None:
    if len(summary.splitlines()) > 1:
        return "has more than one line"
    if re.match(_BULLET, summary) or not _json(summary):
        return "is a bullet or JSON, not a headline"
    if (count := count_words(summary)) > MAX_HEADLINE_WORDS:
        return f"has {count} words; a headline has at most {MAX_HEADLINE_WORDS}"
    return "has more than one sentence" if len(sentence_spans(summary)) > 1 else None


def _json(summary: str) -> str | None:
    if summary.startswith("```"):
        return "is in a code fence, which a JSON parser does not accept"
    try:
        value = json.loads(summary, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return "is not valid JSON"
    return None if isinstance(value, dict | list) else "is not a JSON object or array"


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_STYLES: dict[Style, Callable[[str], str | None]] = {
    "bullets": _bullets,
    "executive": _executive,
    "paragraph": _paragraph,
    "headline": _headline,
    "json": _json,
}
