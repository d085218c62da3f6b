"""Leaves the document and earlier answers out of a recorded text, so that its own words remain."""

import functools
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from grader.core.verdicts import Span

DOCUMENT, PART, ANSWERS = "‹document›", "‹part of the document›", "‹earlier answers›"
HOLE = re.compile("|".join((DOCUMENT, PART, ANSWERS)))
_RUN = 6  # words in a row that are taken to be a quotation
_SHORTEST = 12  # characters; a shorter text could stand in a prompt by chance
_WORD = re.compile(r"[^\W\u2e80-\ud7ff]+|\S")  # in Chinese and its like, each character


_Quotation = tuple[int, int, str]  # its start, its end and its hole


def masked(text: str, document: str, answers: Sequence[str], values: list[tuple[str, str]]) -> str:
    """Gives the text with holes, and adds each hole to `values` with the text that it hides."""
    documents = _written_forms(document.strip(), text)
    answers = [form for answer in answers for form in _written_forms(answer.strip(), text)]
    found: list[_Quotation] = []

    def take(hole: str, find: Callable[[str, str], Iterable[Span]], sources: Iterable[str]) -> None:
        """Seeks each source in what is left of the text."""
        for source in filter(None, sources):
            edges = [0, *(edge for quotation in sorted(found) for edge in quotation[:2]), len(text)]
            for at, until in zip(edges[::2], edges[1::2], strict=True):
                found.extend((at + a, at + b, hole) for a, b in find(text[at:until], source))

    take(DOCUMENT, _copies, documents)
    parts = [] if found else documents
    long_answers = (answer for answer in answers if len(answer) >= _SHORTEST)
    take(ANSWERS, _copies, sorted(long_answers, key=len, reverse=True))
    take(PART, _runs, parts)
    take(ANSWERS, _runs, answers)
    take(PART, _ending, [] if found else parts)
    take(PART, _copies, [line for line in _short_lines(document) if parts and line in text])

    template, last = "", 0
    for start, end, hole in sorted(found):
        if template.endswith(hole) and hole != DOCUMENT and not text[last:start].strip():
            start = last - len(values.pop()[1])
            template, last = template.removesuffix(hole), start
        if hole == PART and text[start:end].split() == document.split():
            hole = DOCUMENT
        template += text[last:start] + hole
        values.append((hole, text[start:end]))
        last = end
    return template + text[last:]


def _written_forms(source: str, text: str) -> list[str]:
    """Gives the source, and the ways of escaping it for JSON or HTML that the text may have."""
    forms = [source]
    if "\\" in text:
        forms += (json.dumps(source, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
    if "&" in text:
        forms += (html.escape(source, quote=quotes) for quotes in (True, False))
    return list(dict.fromkeys(forms))


@functools.lru_cache(maxsize=8)
def _short_lines(document: str) -> list[str]:
    """Gives the lines that hold no run of words, the longest first. One word could be anyone's."""
    lines = dict.fromkeys(line.strip() for line in document.splitlines())
    short = (line for line in lines if " " in line and len(_WORD.findall(line)) < _RUN)
    return sorted(short, key=len, reverse=True)


def _copies(text: str, source: str) -> Iterator[Span]:
    for copy in re.finditer(re.escape(source), text) if source in text else ():
        yield copy.span()


@functools.lru_cache(maxsize=256)
def _runs_in(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text)
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}


def _runs(text: str, source: str) -> Iterator[Span]:
    """Finds the stretches of the text whose every run of words stands in the source."""
    words, known, spans = list(_WORD.finditer(text)), _runs_in(source), list[Span]()
    for at in range(len(words) - _RUN + 1):
        run = words[at : at + _RUN]
        start, end = run[0].start(), run[-1].end()
        if tuple(word[0] for word in run) not in known:
            continue
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], end
        # The full stop of an instruction is also the one before a chunk that starts a sentence.
        elif run[0][0] not in ".:!?":
            spans.append((start, end))
    last = 0
    for start, end in spans:
        # A chunk may begin or end within a word.
        before, after = (re.match(r"\s*\w+", rest) for rest in (text[last:start][::-1], text[end:]))
        if before and text[start - before.end() : start + _SHORTEST] in source:
            start -= before.end()
        if after and text[max(start, end - _SHORTEST) : end + after.end()] in source:
            end += after.end()
        yield max(start, last), end
        last = end


def _ending(text: str, document: str) -> Iterator[Span]:
    """Finds a last chunk that is too short to hold a run of words."""
    tails = (document[-length:].lstrip() for length in range(_RUN * _SHORTEST, _SHORTEST // 2, -1))
    if len(document) >= _SHORTEST and (tail := next((t for t in tails if t in text), None)):
        yield text.rfind(tail), text.rfind(tail) + len(tail)
