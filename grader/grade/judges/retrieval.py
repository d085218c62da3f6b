"""Picks from a text of any length the sentences that bear on a hypothesis."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from grader.grade.judges.statements import statements
from grader.matching.vocabulary import stems, words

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
