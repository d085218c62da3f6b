"""A document as weighed sentences, and the cue words of its language."""

import math
import re
import tomllib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from grader.authoring.wording import is_verb, small_words
from grader.config.fixtures import parse_fact
from grader.core.facts import Fact
from grader.matching.json_parts import json_blocks
from grader.matching.language import load_language
from grader.matching.reading import read, sentence_spans
from grader.matching.scan import scan
from grader.matching.vocabulary import stem, words


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))


class Cues:
    """Looks up a language's cue words, and falls back on the English ones."""

    def __init__(self, language: str) -> None:
        self.entries = _file()["en"] | _file().get(load_language(language).code, {})

    def __getitem__(self, name: str) -> re.Pattern[str]:
        return _at_word_start(self.entries[name])

    def labels(self, table: str, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        """Yields each label that a word of the text suggests, with that word."""
        for label, pattern in self.entries[table].items():
            yield from ((label, found) for found in _at_word_start(pattern).finditer(text))

    def inventions(self, document: str) -> Iterator[tuple[str, str]]:
        """Yields labels and patterns to forbid, the most fitting first."""
        for entry in self.entries["forbidden"]:
            fits = _at_word_start(entry.get("about", "")).search(document)
            if fits and not _at_word_start(entry.get("unless", "(?!)")).search(document):
                yield entry["label"], entry["pattern"]
        yield "unfilled placeholder", r"\{\{\s*\w+\s*\}\}|\[insert\b"
        yield "special token", r"<\|\w+\|>"


@cache
def _at_word_start(pattern: str) -> re.Pattern[str]:
    joined = re.sub(r"\n *", "", pattern)
    return re.compile(rf"\b(?:{joined})", re.IGNORECASE)


SALIENT = 1.25  # the score from which a reader would miss a fact
_MOST_CHARS = 200_000  # of a longer document, only the start is searched
_TOPIC_WORDS = 15
_NO_NOUNS = """not more less most least much many very each every other others another such same any
own new one first last next per out off down back here how why ago later earlier after before until
since because while than only even well like get just year years time times today people once away
way thing things including according nicht mehr auch noch nur neue neuen sich dass rund etwa plus
pas dont environ más unos unas"""
_FILLERS = frozenset(_NO_NOUNS.split())
_MAIL_HEADER = r"(?i)(?:from|to|cc|date|sent|published|updated):|on .{5,80} wrote:"


@dataclass(frozen=True, eq=False)
class ProposedFact:
    """A fact that a fixture might hold."""

    label: str
    entry: dict[str, object]  # as a fixture file writes it
    language: str  # in which that is read
    evidence: str = ""  # the document's words for it
    score: float = SALIENT
    place: range | None = None  # its tokens in the document

    @cached_property
    def fact(self) -> Fact:
        return parse_fact(self.entry, self.language)

    @property
    def written(self) -> dict[str, object]:
        return {"label": self.label, **self.entry}

    def as_learnt(self) -> "ProposedFact":
        return replace(self, entry={**self.entry, "learnt": True})


def distinctly_labelled(
    proposals: Iterable[ProposedFact], taken: Iterable[str] = ()
) -> Iterator[ProposedFact]:
    """Adds what a fact seeks to its label, where another has that label."""
    labels = set(map(str.casefold, taken))
    for proposal in proposals:
        if proposal.label.casefold() in labels:
            proposal = replace(proposal, label=f"{proposal.label} ({proposal.fact.sought()})")
        labels.add(proposal.label.casefold())
        yield proposal


class Article:
    """Holds a document's weighed sentences. Offsets are those of the text as a reader sees it."""

    def __init__(self, document: str, language: str) -> None:
        self.cues, self.language, self.tag = Cues(language), load_language(language), language
        # A hard-wrapped line ends no sentence.
        plain = read(document[:_MOST_CHARS]).text
        unwrapped = re.sub(
            r"(?m)(^[^\n|#]{60,120}[^\n.!?:|])\n(?=[^\W\d]|[$€£]|\d+[^.)\d])", r"\1 ", plain
        )
        is_json = bool(json_blocks(document[:_MOST_CHARS]))  # whose keys give units
        self.scan = scan(document[:_MOST_CHARS] if is_json else unwrapped, language)
        self.tokens, self.text = self.scan.tokens, self.scan.reading.text
        self.small_words = small_words(self.language)
        self.spans = sentence_spans(self.text) or [(0, len(self.text))]

    def sentence_at(self, token: int) -> int:
        return max(0, bisect_right(self.spans, (self.tokens.starts[token], math.inf)) - 1)

    def around(self, first: int, end: int) -> tuple[str, str]:
        """Returns what a sentence says before and after some of its tokens."""
        start, stop = self.spans[self.sentence_at(first)]
        left, right = self.tokens.span(first, end)
        return self.text[max(start, left - 200) : left], self.text[right : min(stop, right + 200)]

    def propose(
        self, label: str, entry: dict[str, object], first: int, end: int, score: float
    ) -> ProposedFact:
        """Proposes a fact that these tokens state, with the words around them as its evidence."""
        before, after = self.around(first, end)
        before = re.sub(r"^.+?\s(?=.{0,45}$)", "…", before, count=1) if before[45:] else before
        after = re.sub(r"^(.{0,30})\s.*", r"\1…", after) if after[30:] else after
        evidence = f"{before}{self.tokens.between(first, end)}{after}"
        return ProposedFact(label, entry, self.tag, evidence, score, place=range(first, end))

    def is_content(self, word: str) -> bool:
        """Says whether a word names something, and is no figure, month or word of grammar."""
        known = self.language
        is_small = word.lower() in self.small_words or word.lower() in known.number_words
        is_filler = word.lower() in _FILLERS or word.lower() in known.months
        return word.isalpha() and len(word) > 2 and not (is_small or is_filler)

    def is_noun(self, word: str) -> bool:
        """Says whether a word is a noun, as far as word lists can tell."""
        return self.is_content(word) and not is_verb(word, self.language)

    def opens_noun(self, index: int) -> bool:
        """Says whether a preposition leads to a token, or an article and at most one word."""
        known, words = self.language, self.tokens.words
        articles = known.articles | known.definite
        if words[index - 1] in articles | (known.prepositions - {"to"}):
            return True
        return words[index - 2] in articles and self.is_content(words[index - 1])

    @cached_property
    def weights(self) -> list[float]:
        topic = Counter(stem(word) for word in words(self.text) if self.is_noun(word))
        main = {word for word, count in topic.most_common(_TOPIC_WORDS) if count > 1}
        opening = self.text[slice(*self.spans[0])]
        main |= {stem(word) for word in words(opening) if self.is_noun(word)}
        return [self._weight(number, main) for number in range(len(self.spans))]

    def _weight(self, number: int, main: set[str]) -> float:
        start, end = self.spans[number]
        sentence = self.text[start:end]
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start + 100].lstrip()
        shared = len(main & {stem(word) for word in words(sentence)})
        weight = 1 + 1.2 / math.sqrt(1 + number / 2) + 0.15 * min(shared, 5)
        if self.cues["weighty"].search(sentence):
            weight *= 1.4
        if number > 1 and self.cues["aside"].search(sentence):
            weight *= 0.55
        # Tables hold detail, and a thread's quoted messages hold what has been superseded.
        is_detail = line.startswith(("|", ">")) or re.match(_MAIL_HEADER, line)
        return weight * 0.3 if is_detail else weight
