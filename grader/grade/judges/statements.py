"""Cuts a text into the statements that the local judge weighs one by one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from grader.core.verdicts import Span
from grader.grade.judges.remarks import is_remark
from grader.matching.reading import read, sentence_spans
from grader.matching.vocabulary import FILLERS, words

_MAX_CHARS = 450  # a longer sentence would leave the model no room for its premise
_BREAKS = (r"[;:.!?]\s", r",\s+(?=and\b|but\b|while\b|which\b)", r",\s", r"\s")
_PHRASE_WORDS = 5  # a heading has no more, and a JSON value with no more needs its key
_CONTEXT_CHARS = 60


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence, or a piece of a long one."""

    text: str  # as a reader sees it
    span: Span  # in the text as it was written
    is_heading: bool = False  # names a topic and asserts nothing, as "Next steps:" does


def statements(text: str) -> list[Statement]:
    """Returns the sentences of a text, leaving out remarks about the task."""
    found = (_statement(text, span) for whole in _sentences(text) for span in _pieces(text, *whole))
    return [
        statement for statement in found if words(statement.text) and not is_remark(statement.text)
    ]


def _sentences(text: str) -> list[Span]:
    """Finds the sentences, and joins those that were wrapped over several lines."""
    spans: list[Span] = []
    for start, end in sentence_spans(text):
        if spans and _runs_on(text, spans[-1], start):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _runs_on(text: str, previous: Span, start: int) -> bool:
    last_word = text[max(previous[0], previous[1] - _CONTEXT_CHARS) : previous[1]].split()[-1]
    if not re.fullmatch(r"[ \t]*\r?\n[ \t]*", text[previous[1] : start]):
        return False
    unfinished = last_word in FILLERS or last_word.endswith(",")
    return unfinished or (last_word[-1].isalnum() and text[start].islower())


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    """Cuts a long sentence at the strongest break that leaves a part of some size."""
    while end - start > _MAX_CHARS:
        earliest, latest = start + _MAX_CHARS // 3, min(start + _MAX_CHARS, end - _MAX_CHARS // 5)
        cuts = (list(re.compile(mark).finditer(text, earliest, latest)) for mark in _BREAKS)
        cut = next((found[-1].end() for found in cuts if found), latest)
        yield start, start + len(text[start:cut].rstrip())
        start = cut
    yield start, end


def _statement(text: str, span: Span) -> Statement:
    start, end = span
    plain = " ".join(read(_unescaped(text[start:end])).text.split())
    if len(plain.split()) > _PHRASE_WORDS:
        return Statement(plain, span)
    before = text[max(0, start - _CONTEXT_CHARS) : start].rpartition("\n")[2]
    if key := re.search(r'"([\w ]+)"\s*:\s*"?$', before):
        return Statement(f"{key[1].replace('_', ' ')}: {plain}", span)
    line = before + text[start:end] + text[end : end + _CONTEXT_CHARS].partition("\n")[0]
    looks_like_one = re.fullmatch(r"#+ .*|.*:[*_]*|[-*\d. ]*\*\*[^*.]+\*\*", line.strip())
    return Statement(plain, span, bool(looks_like_one) and not re.search(r"\d|\w{3}ed\b", plain))


def _unescaped(sentence: str) -> str:
    """Undoes the escapes in a sentence that was taken from a JSON string."""
    if "\\" in sentence:
        with suppress(ValueError):
            sentence = json.loads(f'"{sentence}"')
    return sentence.encode(errors="replace").decode()  # a lone surrogate breaks the tokenizer
