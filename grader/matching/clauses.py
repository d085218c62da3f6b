"""Where clauses and lists begin and end, judged by punctuation and small words."""

import re
from collections.abc import Iterator
from functools import cached_property

from grader.matching.tokens import Tokens

_REACH = 80  # tokens that one walk covers at most
_LONGEST_ITEM = 6  # tokens of an item in a list
_LONGEST_MODIFIER = 2  # words before a value in its noun phrase
_LONGEST_CLAUSE = 14  # tokens of a condition or a subject
_BREAK = re.compile(r"$|[\n;|•—→)\]]|:(?![^ ])|(?<= )- ")


class Clauses:
    """The clauses of a text, around the tokens at which its negations start."""

    def __init__(self, tokens: Tokens, cues: list[int]) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, tokens.language
        self.cues = set(cues)
        self.links = self.language.conjunctions | self.language.alternatives
        self.determiners = self.language.definite | self.language.articles
        self.verb_group = self.language.auxiliaries | self.language.adverbs

    @cached_property
    def sentence_starts(self) -> set[int]:
        return set(self.tokens.sentence_starts[1:])

    def opens_noun_phrase(self, index: int) -> bool:
        first = self.tokens.written[index][:1]
        return first.isupper() or first.isdecimal() or self.words[index] in self.determiners

    def ends_predicate(self, index: int) -> bool:
        word = self.words[index]
        return (
            word in self.language.prepositions
            or word in (".", ",", *self.links)
            or self.ends_clause(index)
        )

    def ends_clause(self, index: int) -> bool:
        word, language = self.words[index], self.language
        if self.is_break(index) or word in language.contrasts or word in language.conditions:
            return True
        is_relative = word in language.relatives and word not in language.definite
        return is_relative or bool(language.clause_words.at(self.tokens, index))

    def is_break(self, index: int, *, backwards: bool = False) -> bool:
        """Says whether punctuation, or a new sentence, stops a walk that comes to this token."""
        return index + backwards in self.sentence_starts or bool(self.tokens.match(_BREAK, index))

    def is_listed_verb(self, index: int) -> bool:
        word = self.tokens.written[index]
        return word in self.language.auxiliaries or word in self.language.verbs

    def is_verb(self, index: int) -> bool:
        word = self.tokens.written[index]
        return self.is_listed_verb(index) or (
            self.language.has_verb_ending(word) and not self.tokens.is_hyphen(index - 1)
        )

    def is_conditional(self, cue: int) -> bool:
        """Says whether a cue is in a condition, which denies nothing: "if it does not close"."""
        for index in range(cue - 1, cue - _LONGEST_CLAUSE, -1):
            word = self.words[index]
            if word in (",", *self.language.contrasts) or self.is_break(index, backwards=True):
                break
            if word in self.language.conditions:
                return True
        return False

    def verb_start(self, cue: int) -> int:
        """Finds where a negation starts: at the "ne" of "ne l'a pas", or else at the cue."""
        for index in range(cue - 1, cue - 8, -1):
            if self.words[index] in self.language.cue_openers:
                return index
            if self.words[index] in (",", ".", "que", "qu") or index in self.cues:
                break
        return cue

    def subject(self, cue: int) -> range:
        """Returns the tokens that a cue reaches backwards: its verb, and that verb's subject. A
        late negation, such as "nicht", has all of its clause before it.
        """
        first = last = self.tokens.skip(self.verb_start(cue) - 1, self.verb_group, 5, step=-1) + 1
        while last - first < _LONGEST_CLAUSE and self._extends_subject(first - 1, last):
            first -= 1
        return range(first, cue)

    def _extends_subject(self, index: int, end: int) -> bool:
        word, language = self.words[index], self.language
        if self.is_break(index, backwards=True) or word == "(" or index in self.cues:
            return False
        if word == "," or word in self.links:
            return self._joins_subjects(index, end)
        if language.late_negation:
            return word not in language.contrasts
        if self.is_verb(index) or (self.ends_clause(index) and index not in self.sentence_starts):
            return False
        return self.words[index + 1] not in self.determiners or word in language.prepositions

    def _joins_subjects(self, link: int, end: int) -> bool:
        """Says whether a link joins subjects, as in "fever and rash are absent", not clauses."""
        if link + 1 == end or self.links.isdisjoint(self.words[link:end]):
            return False
        for index in range(link - 1, link - _LONGEST_CLAUSE, -1):
            if self.is_break(index, backwards=True):
                return True
            is_object = self.tokens.written[index - 1].islower() and self.tokens.is_capitalised(
                index
            )
            if is_object or self.is_verb(index) or self.words[index] in self.language.prepositions:
                break
        return False

    def scope(self, start: int, *, nominal: bool, past_commas: bool) -> Iterator[tuple[int, bool]]:
        """Yields the tokens that a cue reaches forwards, and whether it negates a value there."""
        words, language = self.words, self.language
        index, holds_value, paused = self.tokens.skip(start, [":"]), True, False
        opening = start  # of the noun phrase that the walk is in
        while index < start + _REACH and not self._ends_scope(index, start):
            word = words[index]
            if word == "(":
                inside = words[index : index + _REACH]
                index += inside.index(")") + 1 if ")" in inside else _REACH
                continue
            if word == "," or word in self.links:
                closed = self._is_closed_list(index)
                if word == "," and not (closed or past_commas):
                    return
                if word not in language.alternatives and not self._continues_list(
                    index, closed, nominal
                ):
                    return
                holds_value = holds_value and (closed or not nominal)
                paused, opening = False, index + 1
            elif index > start and word in language.prepositions:
                holds_value = holds_value and (not nominal or word in language.complements)
                # What is definite, unless it is a day, is taken for granted: "no word on the deal".
                is_day = self.tokens.is_digits(index + 2) and len(words[index + 2]) < 3
                paused = paused or (words[index + 1] in language.definite and not is_day)
                opening = index + 1
            if not paused:  # in "without an account pay $5", the value is past the phrase
                yield index, holds_value and not (nominal and index - opening > _LONGEST_MODIFIER)
            index += 1

    def _ends_scope(self, index: int, start: int) -> bool:
        language = self.language
        if index in self.cues or language.limits.at(self.tokens, index):
            return True
        carries_on = index == start or self.words[index - 1] in language.carriers
        # "Denied that" and "not true that" go on.
        return self.ends_clause(index) and not (
            carries_on and self.words[index] in language.relatives
        )

    def _item(self, index: int) -> range:
        """Returns the tokens from here to the next comma, conjunction or break."""
        end, stops = index, (",", ".", "(", *self.links)
        while (
            end <= index + _LONGEST_ITEM
            and self.words[end] not in stops
            and not self.ends_clause(end)
        ):
            end += 1
        return range(index, end)

    def _items(self, index: int) -> list[range]:
        """Returns the items that follow from this token on, each after a comma."""
        items: list[range] = []
        while self.words[index] == "," and len(items) < _REACH // 4:
            items.append(self._item(index + 1))
            index = items[-1].stop
        return items

    def _is_closed_list(self, index: int) -> bool:
        """Says whether short items lead from this comma to an "or"."""
        for item in self._items(index):
            if any(map(self.is_verb, item[1:])):
                return False
            index = item.stop
        return self.words[index] in self.language.alternatives

    def is_list_with_and(self, index: int) -> bool:
        """Says whether items lead from here to a comma and an "and"."""
        items = self._items(self._item(index).stop)
        return any(self.words[item.start] in self.language.conjunctions for item in items)

    def _continues_list(self, link: int, closed: bool, nominal: bool) -> bool:
        language, item = self.language, self._item(link + 1)
        opening, is_comma = self.words[link + 1], self.words[link] == ","
        if opening in self.links:  # the next step judges it
            return nominal or opening in language.alternatives
        if (
            not 0 < len(item) <= _LONGEST_ITEM
            or opening in language.pronouns | language.prepositions
        ):
            return False
        if closed:
            return not self.is_listed_verb(link + 1)
        if opening in self.determiners | language.affirming or any(map(self._is_predicate, item)):
            return False
        if is_comma:  # "no recurrence, surgery in 2015" is a history
            return nominal and not any(map(self.tokens.is_digits, item))
        return len(item) <= (4 if nominal else 2)

    def _is_predicate(self, index: int) -> bool:
        """Says whether a token is a verb, and no participle before its noun: "blurred vision"."""
        has_noun = not self.ends_predicate(index + 1) and not self.opens_noun_phrase(index + 1)
        is_adjective = has_noun and not self.tokens.is_word(index - 1)
        return self.is_listed_verb(index) if is_adjective else self.is_verb(index)
