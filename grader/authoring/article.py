"""A document as weighed sentences, and the cue words of its language."""

import math
import re
import tomllib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from grader.authoring.wording import is_verb, small_words
from grader.config.fixtures import parse_fact
from grader.core.facts import Fact
from grader.matching.json_parts import json_blocks
from grader.matching.language import load_language
from grader.matching.reading import read, sentence_spans
from grader.matching.scan import scan
from grader.matching.vocabulary import stem, words


class Cues:
    """Looks up a language's cue words, and falls back on the English ones."""

    def __init__(self, code: str) -> None:
        table = tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))
        self.entries = table["en"] | table.get(code, {})

    def __getitem__(self, name: str) -> re.Pattern[str]:
        return at_word_start(self.entries[name])


_cues = cache(Cues)


@cache
def at_word_start(pattern: str) -> re.Pattern[str]:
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
_HARD_WRAP = r"(?m)(^[^\n|#]{60,120}[^\n.!?:|])\n(?=[^\W\d]|[$€£]|\d+[^.)\d])"  # ends no sentence
# Tables hold detail, and a thread's quoted messages hold what has been superseded.
_DETAIL = r"(?i)\s*(?:[|>]|(?:from|to|cc|date|sent|published|updated):|on .{5,80} wrote:)"


@dataclass(frozen=True, eq=False)
class ProposedFact:
    """A fact that a fixture might hold."""

    label: str
    entry: dict[str, object]  # as a fixture file writes it
    language: str  # in which that is read
    evidence: str = ""  # the document's words for it
    score: float = SALIENT

    @cached_property
    def fact(self) -> Fact:
        return parse_fact(self.entry, self.language)

    @property
    def written(self) -> dict[str, object]:
        return {"label": self.label, **self.entry}

    def having(self, **keys: object) -> "ProposedFact":
        return replace(self, entry=self.entry | keys)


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
        self.language, self.tag = load_language(language), language
        self.cues, text = _cues(self.language.code), document[:_MOST_CHARS]
        if not json_blocks(text):  # whose keys give units
            text = re.sub(_HARD_WRAP, r"\1 ", read(text).text)
        self.scan = scan(text, language)
        self.tokens, self.text = self.scan.tokens, self.scan.reading.text
        self.small_words = small_words(self.language)
        self.spans = sentence_spans(self.text) or [(0, len(self.text))]

    def sentence_at(self, token: int) -> int:
        return max(0, bisect_right(self.spans, (self.tokens.starts[token], math.inf)) - 1)

    def around(self, place: range) -> tuple[str, str]:
        """Returns what a sentence says before and after some of its tokens."""
        start, stop = self.spans[self.sentence_at(place.start)]
        left, right = self.tokens.span(place.start, place.stop)
        return self.text[max(start, left - 200) : left], self.text[right : min(stop, right + 200)]

    def propose(
        self, label: str, places: Sequence[range], weight: float, **entry: object
    ) -> ProposedFact:
        """Proposes a fact that these tokens state, with the words around the first as evidence."""
        before, after = self.around(first := places[0])
        before = re.sub(r"^(?=.{46}).+?\s(?=.{0,45}$)", "…", before)
        after = re.sub(r"^(?=.{31})(.{0,30})\s.*", r"\1…", after)
        evidence = f"{before}{self.tokens.between(first.start, first.stop)}{after}"
        score = weight * max(self.weights[self.sentence_at(place.start)] for place in places)
        return ProposedFact(label, entry, self.tag, evidence, score)

    def is_content(self, word: str) -> bool:
        """Says whether a word names something, and is no figure, month or word of grammar."""
        known, lower = self.language, word.lower()
        lists = (self.small_words, known.number_words, known.months, _FILLERS)
        return word.isalpha() and len(word) > 2 and not any(lower in own for own in lists)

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
        topic = Counter(self._nouns(self.text)).most_common(_TOPIC_WORDS)
        main = {word for word, count in topic if count > 1}
        main.update(self._nouns(self.text[slice(*self.spans[0])]))
        weights = []
        for number, (start, end) in enumerate(self.spans):
            sentence = self.text[start:end]
            shared = len(main.intersection(map(stem, words(sentence))))
            weight = 1 + 1.2 / math.sqrt(1 + number / 2) + 0.15 * min(shared, 5)
            if self.cues["weighty"].search(sentence):
                weight *= 1.4
            if number > 1 and self.cues["aside"].search(sentence):
                weight *= 0.55
            line = self.text[self.text.rfind("\n", 0, start) + 1 : start + 100]
            weights.append(weight * 0.3 if re.match(_DETAIL, line) else weight)
        return weights

    def _nouns(self, text: str) -> Iterator[str]:
        return map(stem, filter(self.is_noun, words(text)))
