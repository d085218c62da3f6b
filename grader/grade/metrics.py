"""What is measured of a summary with no model, and the language that it is in."""

import json
import re
from collections.abc import Callable, Sequence

from grader.core.facts import Fixture
from grader.core.per_document import per_document
from grader.core.results import Sample
from grader.core.settings import Metrics, Style
from grader.grade.parts import measured_part
from grader.matching.language import load_language
from grader.matching.reading import MappedText, read, sentence_spans
from grader.matching.vocabulary import count_words, detect_language, share_found, stems

MIN_BULLETS = 3
MAX_HEADLINE_WORDS = 20
LONG_WORDS = 100  # a shorter document may fairly be its own summary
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


# A Latin word ends where Chinese begins, although no space parts them.
_WORD = re.compile(r"[A-Za-zÀ-ɏ]+|[^\x00-ɏ]+")
_ADDRESS = re.compile(r"https?://\S+")
_SURE = 0.7
_ONLY_HAN = r"\W*+(?:[\u4e00-\u9fff]++\W*+)++"


def _texts(samples: Sequence[Sample], fixture: Fixture) -> str:
    """Joins what a reader sees of these samples."""
    replies = (sample.text for sample in samples)
    parts = (measured_part(reply, fixture.answer) or MappedText(reply) for reply in replies)
    return _ADDRESS.sub("", "\n".join(read(part.text).text for part in parts))


def share_words(base: Sequence[Sample], head: Sequence[Sample], fixture: Fixture) -> bool:
    """Tells whether most of head's letters, names aside, are in words that base has too."""
    before, after = (_texts(side, fixture) for side in (base, head))
    known = set(_WORD.findall(before))
    words = [word for word in _WORD.findall(after) if not word[0].isupper()]
    return 3 * sum(len(word) for word in words if word in known) > 2 * sum(map(len, words))


@per_document
def _names(document: str) -> set[str]:
    return {word for word in _WORD.findall(document) if word[0].isupper()}


def language_of(sample: Sample, fixture: Fixture) -> str:
    """Names the language, or none where that is unsure. The document's names belong to none."""
    names = _names(fixture.text)
    text = " ".join(word for word in _WORD.findall(_texts([sample], fixture)) if word not in names)
    if re.fullmatch(_ONLY_HAN, text):  # the detector takes a short one for Japanese
        return "Chinese"
    tag = detect_language(text, _SURE, otherwise="")
    return tag and load_language(tag).name
