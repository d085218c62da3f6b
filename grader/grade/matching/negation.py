"""Which tokens a negation reaches.

A cue reaches forwards to the end of its clause or list. One that negates a verb also reaches back
to the verb's subject. Every walk is bounded, so the whole is linear in the length of the text.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grader.grade.matching.clauses import Clauses
from grader.grade.matching.language import Language
from grader.grade.matching.tokens import Tokens

_LIMIT_WITHIN = 4  # words from "not" to the "until" of "will not close the deal until"
_ASIDE_WITHIN = 3  # words from "not" to the "comment" of "did not immediately comment"


class Cue(NamedTuple):
    """A negation. Its kind is a key of the word lists' `cues` table."""

    kind: str
    first: int
    end: int


class Negations:
    def __init__(self, tokens: Tokens, language: Language) -> None:
        self._tokens, self._words, self._language = tokens, tokens.words, language
        self._after: dict[int, list[Cue]] = defaultdict(list)  # tokens that follow their cue
        self._values: dict[int, list[Cue]] = defaultdict(list)  # those where a value is negated too
        self._subjects: dict[int, list[Cue]] = defaultdict(list)
        self._cue_at: dict[int, Cue] = {}
        found = list(self._phrases())
        if not found:
            return
        self._clauses = Clauses(tokens, language, {cue.first for cue in found})
        for cue in found:
            if self._negates(cue):
                self._mark(cue)

    def of_phrase(self, place: range) -> list[Cue]:
        """The cues outside a phrase that negate it."""
        cues = [*self._after.get(place[0], ()), *self._subjects.get(place[-1], ())]
        return [cue for cue in cues if cue.end <= place.start or cue.first >= place.stop]

    def inside(self, place: range) -> list[Cue]:
        return [self._cue_at[index] for index in place if index in self._cue_at]

    def of_value(self, place: range) -> list[Cue]:
        """The cues that negate a number or date. "The $4bn deal did not close" keeps its price."""
        cues = list(self._values.get(place[0], ()))
        language, tokens = self._language, self._tokens
        following = tokens.skip(place.stop, language.value_nouns, 2)
        following = tokens.skip(following, language.auxiliaries | language.adverbs, 4)
        opening = tokens.skip(place.start - 1, language.hedges, 2, step=-1)
        is_adjunct = self._words[opening] in language.prepositions - language.complements
        for cue in self._subjects.get(place[-1], ()):
            is_head = following >= self._clauses.verb_start(cue.first)
            if is_head and (language.late_negation or not is_adjunct):
                cues.append(cue)
        return cues

    def quote(self, cue: Cue, place: range) -> range:
        """The words that show a reader the negation: "did not acquire", "not $4.2bn"."""
        first = self._clauses.verb_start(cue.first)
        for _ in range(2):
            first -= self._words[first - 1] in self._language.auxiliaries
        if cue.first < place.stop and place.stop - cue.end <= 8:
            return range(first, max(place.stop, cue.end))
        end = cue.end + (cue.kind != "subject" and self._tokens.is_word(cue.end))
        return range(first, end)

    def _phrases(self) -> Iterator[Cue]:
        cues, done = self._language.cues, 0
        for index, word in enumerate(self._words):
            if word in cues.openers and index >= done and (found := cues.at(self._tokens, index)):
                kind, done = found
                yield Cue(kind, index, done)

    def _negates(self, cue: Cue) -> bool:
        tokens, words, clauses = self._tokens, self._words, self._clauses
        if cue.kind == "none" or self._is_in_name(cue) or clauses.is_conditional(cue.first):
            return False
        if cue.kind == "paired":
            return clauses.verb_start(cue.first) < cue.first
        if cue.kind == "infinitive":  # not "declined to $5m"
            return tokens.is_word(cue.end) and not (
                words[cue.end] in self._language.hedges or clauses.opens_noun_phrase(cue.end)
            )
        if cue.kind == "subject":  # "was negative", but not "negative growth"
            return not tokens.is_digits(cue.end) and clauses.ends_predicate(cue.end)
        return True

    def _is_in_name(self, cue: Cue) -> bool:
        """ "No. 5", "no-fly zone", "Doctors Without Borders"."""
        tokens, words = self._tokens, self._words
        if tokens.is_hyphen(cue.end) or (tokens.is_hyphen(cue.first - 1) and cue.kind != "subject"):
            return tokens.is_word(cue.end + 1) or tokens.is_word(cue.first - 2)
        if words[cue.first] == "no" and tokens.is_digits(cue.end + (words[cue.end] == ".")):
            return words[cue.end] == "." or (
                tokens.is_capitalised(cue.first) and words[cue.end].isdecimal()
                and len(words[cue.end]) < 3 and not tokens.joined(cue.end + 1)
            )  # fmt: skip
        is_title = tokens.written[cue.first].istitle() and tokens.is_capitalised(cue.end)
        if not is_title or cue.end > cue.first + 1 or "'" in words[cue.first]:
            return False
        is_inside = tokens.is_word(cue.first - 1) and words[cue.first] != "cannot"
        return is_inside and words[cue.first - 1] not in self._language.auxiliaries

    def _mark(self, cue: Cue) -> None:
        self._cue_at[cue.first] = cue
        end = cue.end
        if cue.kind != "subject":
            for index, holds_value in self._clauses.after(cue.end, nominal=cue.kind == "noun"):
                self._after[index].append(cue)
                if holds_value:
                    self._values[index].append(cue)
                end = index + 1
        if self._reaches_subject(cue, end):
            aside = self._language.reticence.intersection(
                self._words[cue.end : cue.end + _ASIDE_WITHIN]
            )
            for index in self._clauses.subject(cue.first, label=self._is_answer(cue)):
                if not (aside and self._clauses.is_modifier(index)):
                    self._subjects[index].append(cue)

    def _is_answer(self, cue: Cue) -> bool:
        """As in "Allergies: none"."""
        is_last = self._words[cue.end] in ("", ".", "\n", ";", "|", ",")
        return (is_last or cue.kind == "subject") and self._words[cue.first - 1] in (":", "-", "|")

    def _reaches_subject(self, cue: Cue, end: int) -> bool:
        if cue.kind == "subject" or self._is_answer(cue):
            return True
        if cue.kind in ("noun", "object") or self._is_contrast(cue):
            return False
        if end - cue.end <= _LIMIT_WITHIN and self._language.limits.at(self._tokens, end):
            return False  # "will not close until May" says that it will close
        return not self._clauses.affirms_after(end)

    def _is_contrast(self, cue: Cue) -> bool:
        """ "Halden, not Maersk" negates no verb."""
        clauses, before = self._clauses, self._words[cue.first - 1]
        if cue.end > cue.first + 1 or clauses.verb_start(cue.first) < cue.first:
            return False
        if before in self._language.auxiliaries or "'" in self._words[cue.first]:
            return False
        if not self._tokens.is_word(cue.first - 1) or before in self._language.conjunctions:
            is_phrase = self._words[cue.end] in self._language.prepositions
            return is_phrase or clauses.opens_noun_phrase(cue.end)
        return not self._language.late_negation and clauses.opens_name(cue.end)
