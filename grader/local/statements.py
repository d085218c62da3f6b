"""Cuts a text into statements, and picks those that bear on a hypothesis."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from grader.core.facts import Span
from grader.grade.grounding import is_remark
from grader.matching.reading import read, sentence_spans
from grader.matching.vocabulary import FILLERS, stems, words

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


_ALREADY_FOUND = 0.3  # what a word is still worth once a chosen sentence has it
_NEIGHBOUR = 0.15  # it may say who "she" or "the firm" is
_OPENING = 0.2  # the first sentence often names the subject


class SentenceIndex:
    """Indexes a text's sentences by their words."""

    def __init__(self, text: str) -> None:
        self.sentences = statements(text)
        self._stems = [stems(sentence.text) for sentence in self.sentences]
        self._sizes = [len(words(sentence.text)) for sentence in self.sentences]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for index, own in enumerate(self._stems):
            for stem in own:
                self._holders[stem].append(index)
        self.stems = frozenset(self._holders)
        self._texts = frozenset(sentence.text.rstrip(".") for sentence in self.sentences)

    def has_sentence(self, text: str) -> bool:
        return text.rstrip(".") in self._texts

    def closest(self, hypothesis: str) -> str:
        """Returns the one sentence that bears on it most; empty where the text has none."""
        return self.premise(self.select(hypothesis, 1))

    def select(self, hypothesis: str, budget: int, without: Collection[int] = ()) -> list[int]:
        """Picks sentences of about `budget` words in all, the most useful first.

        Rare words count most, and so do words that no sentence chosen so far has.
        """
        worth = {
            stem: math.log(1 + len(self.sentences) / len(self._holders[stem]))
            for stem in stems(hypothesis) & self.stems
        }
        chosen: list[int] = []
        candidates = [index for index in range(len(self.sentences)) if index not in without]
        while candidates:
            usefulness = self._usefulness(worth, chosen)
            best = max(candidates, key=usefulness.__getitem__)
            chosen.append(best)
            budget -= self._sizes[best]
            for stem in self._stems[best] & worth.keys():
                worth[stem] *= _ALREADY_FOUND
            candidates = [i for i in candidates if i != best and self._sizes[i] <= budget]
        return chosen

    def premise(self, chosen: Iterable[int]) -> str:
        """Returns the sentences in their own order, each with a closing mark."""
        texts = (self.sentences[index].text for index in sorted(chosen))
        return " ".join(f"{text}." if text[-1].isalnum() else text for text in texts)

    def _usefulness(self, worth: dict[str, float], chosen: list[int]) -> list[float]:
        usefulness = [_OPENING] + [0.0] * len(self.sentences)
        for stem in sorted(worth):  # sums in a fixed order break ties alike in every process
            for index in self._holders[stem]:
                usefulness[index] += worth[stem]
        for index in {neighbour for place in chosen for neighbour in (place - 1, place + 1)}:
            usefulness[index] += _NEIGHBOUR
        return usefulness


@lru_cache(maxsize=32)
def source_of(text: str) -> SentenceIndex:
    """Indexes a text once, as many summaries share a document and many claims a summary."""
    return SentenceIndex(text)
