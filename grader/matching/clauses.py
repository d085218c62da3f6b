"""Where clauses and lists begin and end, judged by punctuation and small words."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from grader.matching.language import Language
from grader.matching.reading import sentence_ends
from grader.matching.tokens import Tokens

_REACH = 80  # tokens that one walk covers at most
_LONGEST_ITEM = 6  # tokens of an item in a list
_LONGEST_MODIFIER = 2  # words before a value in its noun phrase
_LONGEST_CONDITION = 14
_LONGEST_SUBJECT = 14
_BREAKS = frozenset(["", "\n", ";", ":", "|", "•", "—", "→", ")", "]"])


class Clauses:
    def __init__(self, tokens: Tokens, language: Language, cues: set[int]) -> None:
        self._tokens, self._words, self._language = tokens, tokens.words, language
        self.cues = cues
        ends = sentence_ends(tokens.text) if cues else ()
        self._sentences = [bisect_left(tokens.starts, end) for end in ends]
        self.sentence_starts = set(self._sentences)
        self.links = language.conjunctions | language.alternatives

    def share_sentence(self, one: int, other: int) -> bool:
        return bisect_right(self._sentences, one) == bisect_right(self._sentences, other)

    def opens_name(self, index: int) -> bool:
        """Says whether a name, a number or a currency starts here."""
        first = self._tokens.written[index][:1] or " "
        return first.isupper() or first.isdecimal() or unicodedata.category(first) == "Sc"

    def opens_noun_phrase(self, index: int) -> bool:
        word, language = self._words[index], self._language
        return self.opens_name(index) or word in language.definite or word in language.articles

    def ends_predicate(self, index: int) -> bool:
        word = self._words[index]
        is_small = word in self._language.prepositions or word in self.links
        return is_small or word in (".", ",") or self.ends_clause(index)

    def is_inside_phrase(self, cue: int) -> bool:
        """Says whether a cue is part of a longer phrase, as in "a ship with no crew was sold"."""
        if not self._tokens.is_word(cue - 1) or self._words[cue - 1] in self.links:
            return False
        return not self.ends_clause(cue - 1) and not self.is_verb(cue - 1)

    def is_main_verb(self, index: int) -> bool:
        word, language = self._words[index], self._language
        is_listed = word in language.auxiliaries or word in language.verbs
        return is_listed and self._words[index - 1] not in language.complements

    def is_conditional(self, cue: int) -> bool:
        """Says whether a cue is in a condition, which denies nothing: "if it does not close"."""
        for index in range(cue - 1, max(-1, cue - _LONGEST_CONDITION), -1):
            if self._words[index] == "," or self.is_break(index + 1, backwards=True):
                break
            if self._words[index] in self._language.conditions:
                return True
            if self._words[index] in self._language.contrasts:
                break
        return False

    def verb_start(self, cue: int) -> int:
        """Finds where a negation starts: at the "ne" of "ne l'a pas", or else at the cue."""
        for index in range(cue - 1, max(-1, cue - 8), -1):
            if self._words[index] in self._language.cue_openers:
                is_born = (
                    self._tokens.written[index] in ("N", "NE") and self._words[index + 1] != "'"
                )
                return cue if is_born else index
            if self._words[index] in (",", ".", "que", "qu") or index in self.cues:
                break
        return cue

    def before(self, cue: int) -> range:
        """Returns the tokens that a cue reaches backwards: its verb, and that verb's subject. A
        late negation, such as "nicht", has all of its clause before it.
        """
        language = self._language
        verb_group = language.auxiliaries | language.adverbs
        first = last = self._tokens.skip(self.verb_start(cue) - 1, verb_group, 5, step=-1) + 1
        while last - first < _LONGEST_SUBJECT and self._extends_subject(first, last):
            first -= 1
        return range(first, cue)

    def _extends_subject(self, first: int, end: int) -> bool:
        index, language = first - 1, self._language
        word = self._words[index]
        if self.is_break(first, backwards=True) or word == "(" or index in self.cues:
            return False
        if word == "," or word in self.links:
            return first < end and self._joins_subjects(index, end)
        if language.late_negation:
            return word not in language.contrasts
        if self.ends_clause(index) and index not in self.sentence_starts:
            return False
        if self.is_verb(index):
            return False
        is_complete = self._words[first] in language.definite | language.articles
        return not is_complete or word in language.prepositions

    def _joins_subjects(self, link: int, end: int) -> bool:
        """Says whether a link joins two subjects, as in "fever and rash are absent", and not two
        clauses.
        """
        if self.links.isdisjoint(self._words[link:end]):
            return False
        for index in range(link - 1, link - _LONGEST_SUBJECT, -1):
            if self.is_break(index + 1, backwards=True):
                return True
            is_object = self._tokens.written[index - 1].islower() and self.opens_name(index)
            if (
                is_object
                or self.is_verb(index)
                or self._words[index] in self._language.prepositions
            ):
                break
        return False

    def after(self, start: int, *, nominal: bool, past_commas: bool) -> Iterator[tuple[int, bool]]:
        """Yields the tokens that a cue reaches forwards, and whether it would negate a
        value there.
        """
        words, language = self._words, self._language
        index, holds_value, paused = start + (words[start] == ":"), True, False
        opening = start  # of the noun phrase that the walk is in
        while index < start + _REACH and not self._ends_scope(index, start):
            word = words[index]
            if word == "(":
                index = self._past_bracket(index)
                continue
            if word == "," or word in self.links:
                closed = self._is_closed_list(index)
                if word == "," and not closed and not past_commas:
                    return
                is_or = word in language.alternatives
                if not is_or and not self._continues_list(index, closed=closed, nominal=nominal):
                    return
                holds_value = holds_value and (closed or (word != "," and not nominal))
                paused, opening = False, index + 1
            elif index > start and word in language.prepositions:
                holds_value = holds_value and (not nominal or word in language.complements)
                paused = paused or self._is_given(index + 1)
                opening = index + 1
            if not paused:  # in "without an account pay $5", the value is past the phrase
                yield index, holds_value and not (nominal and index - opening > _LONGEST_MODIFIER)
            index += 1

    def _is_given(self, index: int) -> bool:
        """Says whether a phrase is definite, and so taken for granted: "no comment on the deal"."""
        is_day = self._tokens.is_digits(index + 1) and len(self._words[index + 1]) < 3
        return self._words[index] in self._language.definite and not is_day

    def _ends_scope(self, index: int, start: int) -> bool:
        if index in self.cues or self._language.limits.at(self._tokens, index):
            return True
        carries_on = index == start or self._words[index - 1] in self._language.carriers
        if carries_on and self._words[index] in self._language.relatives:
            return False  # "denied that", "not true that"
        return self.ends_clause(index)

    def ends_clause(self, index: int) -> bool:
        word, language = self._words[index], self._language
        if self.is_break(index) or word in language.contrasts or word in language.conditions:
            return True
        if word in language.relatives and word not in language.definite:
            return True
        return bool(language.clause_words.at(self._tokens, index))

    def is_break(self, index: int, *, backwards: bool = False) -> bool:
        """Says whether punctuation, or a new sentence, stops a walk that comes to this token."""
        if index in self.sentence_starts:
            return True
        index -= backwards
        word, tokens = self._words[index], self._tokens
        if word == "-":
            return not tokens.joined(index) and not tokens.joined(index + 1)
        return word in _BREAKS and not (word == ":" and tokens.joined(index + 1))

    def _past_bracket(self, index: int) -> int:
        inside = self._words[index : index + _REACH]
        return index + (inside.index(")") + 1 if ")" in inside else _REACH)

    def _item(self, index: int) -> range:
        """Returns the tokens from here to the next comma, conjunction or break."""
        end = index
        while end <= index + _LONGEST_ITEM and not self.ends_clause(end):
            if self._words[end] in (",", ".", "(") or self._words[end] in self.links:
                break
            end += 1
        return range(index, end)

    def _is_closed_list(self, index: int) -> bool:
        """Says whether short items lead from this comma to an "or"."""
        for _ in range(_REACH // 4):
            if self._words[index] != ",":
                break
            item = self._item(index + 1)
            if any(map(self.is_verb, item[1:])):
                return False
            index = item.stop
        return self._words[index] in self._language.alternatives

    def is_list_with_and(self, index: int) -> bool:
        """Says whether items lead from here to a comma and an "and"."""
        for _ in range(_REACH // 4):
            index = self._item(index).stop
            if self._words[index] != ",":
                break
            index += 1
            if self._words[index] in self._language.conjunctions:
                return True
        return False

    def _continues_list(self, link: int, *, closed: bool, nominal: bool) -> bool:
        words, language = self._words, self._language
        if words[link + 1] in language.alternatives:
            return True
        if words[link + 1] in language.conjunctions:  # the next step judges it
            return nominal
        item = self._item(link + 1)
        if not item or len(item) > _LONGEST_ITEM:
            return False
        opening = words[item[0]]
        if opening in language.pronouns or opening in language.prepositions:
            return False
        if not closed and words[link] == "," and any(map(self._tokens.is_digits, item)):
            return False  # "no recurrence, surgery in 2015" is a history
        if closed:
            return opening not in language.auxiliaries and opening not in language.verbs
        if any(self.is_verb(index) and not self._is_adjective(index) for index in item):
            return False
        if opening in language.definite | language.articles | language.affirming:
            return False
        return nominal if words[link] == "," else len(item) <= (4 if nominal else 2)

    def is_verb(self, index: int) -> bool:
        word, language = self._tokens.written[index], self._language
        if word in language.auxiliaries or word in language.verbs:
            return True
        if len(word) < 5 or not word.islower() or self._tokens.is_hyphen(index - 1):
            return False
        return word.endswith(language.verb_endings) and not word.endswith("eed")

    def _is_adjective(self, index: int) -> bool:
        """Says whether a participle stands before its noun, as in "blurred vision"."""
        language, following = self._language, self._words[index + 1]
        if self._words[index] in language.verbs or self._words[index] in language.auxiliaries:
            return False
        is_small = following in language.prepositions or following in self.links
        is_noun = self._tokens.is_word(index + 1) and not self.opens_noun_phrase(index + 1)
        return is_noun and not is_small and not self._tokens.is_word(index - 1)
