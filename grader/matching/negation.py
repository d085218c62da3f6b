"""Which tokens a negation reaches.

A cue reaches forwards to the end of its clause or list. One that negates a verb also reaches back
to the verb's subject, but denies it only by saying that it is not there or did not come about. A
name is taken for granted unless the cue is aimed at it. Every walk is bounded, so the whole is
linear in the length of the text.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from grader.core.facts import Span
from grader.matching.fields import Cell, cell_at, table_cells
from grader.matching.language import MINUTES, Tokens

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


_LIMIT_WITHIN = 4  # words from "not" to the "until" of "will not close the deal until"
_REQUIREMENT_WITHIN = 6  # words from "cannot" to the "without" of "cannot close the deal without"
_TEST_WITHIN = 8  # words from "scan" to "negative"
_VALUE_WITHIN = 7  # tokens from "not" to the value of "not agree to pay a fee of $5m"
_ASIDE_WITHIN = 3  # words from "not" to the "comment" of "did not immediately comment"
_LONGEST_QUOTE = 8  # tokens
_NEAREST = 3  # cues on each side of a mention: a reach passes another only in an insert
_CROSSES = frozenset("❌✗✘✕×🚫⛔")
_RANK = re.compile(r"(?i:no)\. ?\d|N[oO] \d\d?(?![^ ])")  # "No. 5", "No 10"
_OF_THINGS = ("noun", "denial", "phrase")  # the kinds of cue that negate no verb


class Cue(NamedTuple):
    """A negation. Its kind is a key of the word lists' `cues` table."""

    kind: str
    first: int
    end: int


class _Reach(NamedTuple):
    after: dict[int, bool]  # each token, and whether a value there is negated too
    subject: range = range(0)


class Negations(Clauses):
    """Finds what negates a mention. A cue's reach is worked out when it is first needed."""

    def __init__(self, tokens: Tokens) -> None:
        self._cues = [Cue(*found) for found in tokens.language.cues.find_all(tokens)]
        self._firsts = [cue.first for cue in self._cues]
        self._reaches: dict[Cue, _Reach] = {}  # `cache` would make a cycle, and keep the text
        super().__init__(tokens, self._firsts)

    def of_phrase(self, place: range, is_name: bool = False) -> list[Cue]:
        """Returns the cues outside a phrase that negate it."""
        before = self._reaching_forwards(place)
        return [cue for cue in before if not is_name or self._is_aimed_at(cue, place)] + [
            cue for cue in self._reaching_back(place) if self._denies_earlier(cue, place, is_name)
        ]

    def verbs_of(self, place: range) -> Iterator[tuple[Cue, str]]:
        """Yields each negated verb that a phrase is the subject or the object of, with its cue."""
        for cue in self._reaching_forwards(place) + self._reaching_back(place):
            if self._reach(cue).subject:
                yield cue, self.words[self._predicate(cue)]

    def of_value(self, place: range) -> Cue | None:
        """Finds what negates a number or date. "The $4bn deal did not close" keeps its price."""
        for cue in self._reaching_forwards(place):
            if self._reach(cue).after[place.start] and not self._is_circumstance(cue, place):
                return cue
        return next(
            (cue for cue in self._reaching_back(place) if self._denies_value(cue, place)), None
        )

    def inside(self, place: range) -> list[Cue]:
        first, end = (bisect_left(self._firsts, index) for index in (place.start, place.stop))
        return list(filter(self._negates, self._cues[first:end]))

    def affix(self, span: Span) -> Cue | None:
        """Finds a negation joined to a match: "non-binding", "unapproved", "debt-free"."""
        tokens, place = self.tokens, self.tokens.touched(span)
        first, end = place.start, place.stop
        if tokens.is_hyphen(end) and self.words[end + 1] in self.language.negative_suffixes:
            return Cue("subject", first, end + 2)
        if span[0] == tokens.starts[first] and tokens.is_hyphen(first - 1):
            first -= 2
        before = tokens.text[tokens.starts[first] : span[0]].lower().removesuffix("-")
        is_negative = before in self.language.negative_prefixes and span[1] - span[0] > 3
        return Cue("noun", first, first + 1) if is_negative else None

    def quote(self, cue: Cue, place: range) -> str:
        """Returns the words that show a reader the negation: "did not acquire", "not $4.2bn"."""
        first = self.tokens.skip(self.verb_start(cue.first) - 1, self.language.auxiliaries, 2, -1)
        end = cue.end + (cue.kind != "subject" and self.tokens.is_word(cue.end))
        if cue.first < place.stop <= cue.end + _LONGEST_QUOTE:
            end = max(place.stop, cue.end)
        return self.tokens.between(first + 1, end)

    def _reaching_forwards(self, place: range) -> list[Cue]:
        end = bisect_left(self._firsts, place.start)
        cues = self._cues[max(0, end - _NEAREST) : end]
        return [cue for cue in cues if place.start in self._reach(cue).after]

    def _reaching_back(self, place: range) -> list[Cue]:
        first = bisect_left(self._firsts, place.stop)
        cues = self._cues[first : first + _NEAREST]
        return [cue for cue in cues if place[-1] in self._reach(cue).subject]

    def _is_aimed_at(self, cue: Cue, name: range) -> bool:
        """Says whether a cue denies a name itself, as in "not Maersk" and "no history of asthma or
        COPD", and not what was done to it, as in "did not buy Norrvik" and "no video from Oslo".
        """
        language, words = self.language, self.words
        if words[cue.first] in language.correlatives:
            return False  # "neither Halden nor Maersk bid" negates the verb
        opening = self.tokens.skip(cue.end, language.finding_leads, 4)
        is_item = words[name.start - 1] in (",", *self.links) and self._is_nominal(cue)
        is_simple = language.prepositions.isdisjoint(words[opening : name.start])
        return opening == name.start or (is_item and is_simple and self.ends_predicate(name.stop))

    def _denies_earlier(self, cue: Cue, place: range, is_name: bool) -> bool:
        """Says whether a cue denies a phrase before it. "The permit was not issued" and "the strike
        did not happen" do, but "the university cannot sue" leaves the university standing.
        """
        words, language, predicate = self.words, self.language, self._predicate(cue)
        is_verb = place[-1] > self.verb_start(cue.first) or (
            language.late_negation and not self.tokens.is_capitalised(place[-1])
        )
        if is_verb or cue.kind == "subject" or self._is_answer(cue):
            return True
        absent = (
            language.presence_words if is_name else language.presence_words | language.happenings
        )
        if words[predicate + 1] in language.infinitive_marks:
            return False  # "is not allowed to sue"
        if words[predicate] in absent and self.ends_predicate(predicate + 1):
            return True
        is_refused = words[cue.first] in language.passives and self.ends_predicate(cue.end)
        is_participle = self.is_verb(predicate) or words[predicate] in language.outcomes
        is_passive = is_participle and not language.passives.isdisjoint(
            words[place.stop : predicate]
        )
        return not is_name and (is_refused or is_passive)

    def _predicate(self, cue: Cue) -> int:
        return self.tokens.skip(cue.end, self.verb_group, 3)

    def _is_circumstance(self, cue: Cue, place: range) -> bool:
        """Says whether a value only sets the scene of what is denied: it stands far off, or says
        how long, as in "has not changed in three months", or how old.
        """
        language, between = self.language, self.words[cue.end : place.start]
        if len(between) > _VALUE_WITHIN and between[-1] not in language.alternatives:
            return True
        unit = language.units.before(self.tokens, place.stop)
        if not unit or unit[0][0] not in MINUTES:
            return False
        return self.tokens.is_hyphen(place.stop) or not language.prepositions.isdisjoint(between)

    def _denies_value(self, cue: Cue, place: range) -> bool:
        """Says whether a cue denies a value that is itself its subject, as "$5m was not paid" and
        "a price of $5m was not agreed" do, and "was not changed" does not.
        """
        tokens, words, language = self.tokens, self.words, self.language
        is_bare = cue.kind == "subject" or words[cue.end] in ("", ".", "\n")
        if not is_bare and (language.outcomes | language.value_nouns).isdisjoint(
            words[cue.end : cue.end + _ASIDE_WITHIN]
        ):
            return False
        following = tokens.skip(
            tokens.skip(place.stop, language.value_nouns, 2), self.verb_group, 4
        )
        opening = tokens.skip(place.start - 1, language.hedges, 2, step=-1)
        is_object = (
            words[opening] in language.prepositions
            and words[opening - 1] not in language.value_nouns
        )
        return following >= self.verb_start(cue.first) and (language.late_negation or not is_object)

    def _negates(self, cue: Cue) -> bool:
        tokens, language = self.tokens, self.language
        kind, first, end = cue
        word, following = self.words[first], self.words[end]
        if kind == "none" or self._is_in_name(cue) or self.is_conditional(first):
            return False
        if word in language.privatives:
            return not self._states_requirement(first)
        if word in language.test_results and not self._is_test_result(first):
            return False
        if kind == "denial":  # "denied the charges" takes them for granted
            return following not in language.definite
        if kind == "paired":
            return self.verb_start(first) < first
        if kind == "infinitive":  # not "declined to $5m"
            return (
                tokens.is_word(end)
                and following not in language.hedges
                and not self.opens_noun_phrase(end)
            )
        return kind != "subject" or self.ends_predicate(end)  # not "negative growth"

    def _is_test_result(self, index: int) -> bool:
        """Says whether "negative" is what a test found, and not an outlook or a cash flow."""
        before = self.words[max(0, index - _TEST_WITHIN) : index]
        is_predicate = self.is_verb(index - 1) or self.language.auxiliaries.intersection(
            before[-2:]
        )
        return not is_predicate or not self.language.tests.isdisjoint(before)

    def _states_requirement(self, index: int) -> bool:
        """Says whether two negations make a requirement, as in "cannot close without approval"."""
        for before in range(index - 1, index - _REQUIREMENT_WITHIN - 2, -1):
            if before in self.cues:
                return not self.language.modals.isdisjoint(self.words[max(0, before - 2) : index])
            if self.words[before] in (",", ".") or self.ends_clause(before):
                break
        return False

    def _is_in_name(self, cue: Cue) -> bool:
        """Says whether a cue is in a name: "No. 5", "no-fly zone", "Doctors Without Borders"."""
        tokens, first, end = self.tokens, cue.first, cue.end
        if tokens.is_hyphen(end) or tokens.match(_RANK, end - 1):
            return True
        word = tokens.written[first]
        is_title = word.istitle() and word != "Cannot" and tokens.is_capitalised(end)
        is_inside = (
            tokens.is_word(first - 1) and self.words[first - 1] not in self.language.auxiliaries
        )
        return is_title and is_inside and end == first + 1

    def _reach(self, cue: Cue) -> _Reach:
        if cue not in self._reaches:
            self._reaches[cue] = self._walk(cue)
        return self._reaches[cue]

    def _walk(self, cue: Cue) -> _Reach:
        tokens, language, is_answer = self.tokens, self.language, self._is_answer(cue)
        kind, first, end = cue
        if not self._negates(cue):
            return _Reach({})
        if kind == "own":
            return _Reach(dict.fromkeys(range(first, end), False))
        if is_answer and (cell := cell_at(self._cells, tokens.starts[first])) and cell.column:
            return _Reach(
                {}, tokens.touched(cell.row[0]) if self._asks_presence(cell) else range(0)
            )
        after = {} if kind == "subject" else dict(self._forwards(cue))
        if not language.asides.isdisjoint(self.words[end : end + _ASIDE_WITHIN]):
            after = dict.fromkeys(after, False)  # "does not include $5m of debt" denies no value
        stop = max(after, default=end - 1) + 1
        # "Will not close until May" says that it will close, and so does "has not yet closed".
        is_limited = stop - end <= _LIMIT_WITHIN and language.limits.at(tokens, stop)
        is_passive = self.words[end] in language.auxiliaries  # "has yet to be signed"
        is_pending = language.pending.intersection(self.words[first if is_passive else end : stop])
        is_of_verb = kind not in (*_OF_THINGS, "object") and not (is_limited or is_pending)
        if is_of_verb or is_answer or kind == "subject":
            return _Reach(after, self.subject(first - is_answer))
        return _Reach(after)

    def _asks_presence(self, cell: Cell) -> bool:
        """Says whether a cell tells if its row's name is there. "None" under "Late deliveries"
        denies the deliveries, and not the supplier.
        """
        language, heading = self.language, cell.heading.lower().strip("?").split()
        is_finding = cell.header[0].lower() in language.finding_headings and len(heading) == 1
        return language.answer_headings.issuperset(heading[-1:]) or (
            is_finding and heading[0].endswith(language.verb_endings)
        )

    @cached_property
    def _cells(self) -> list[Cell]:
        return table_cells(self.tokens.text)

    def _forwards(self, cue: Cue) -> Iterator[tuple[int, bool]]:
        words, language = self.words, self.language
        kind, first, end = cue
        before = words[first - 1]
        # The cue may be inside a longer phrase, as in "a ship with no crew was sold".
        opens_clause = (
            before in self.links or self.ends_clause(first - 1) or self.is_verb(first - 1)
        )
        is_inside = kind == "noun" and self.tokens.is_word(first - 1) and not opens_clause
        # In "diabetes with no retinopathy, asthma and gout" the list is not the cue's.
        is_attached = before in language.prepositions or words[first] in language.privatives
        is_attached = is_attached and is_inside and not self.is_verb(first - 2)
        # Nor is it in "asthma, no prior stroke, gout", or where it ends in "and" and not in "or".
        is_listed = before == "," and words[end] not in language.list_openers
        is_item = words[end - 1] == "no" and (is_listed or self.is_list_with_and(end))
        for index, holds_value in self.scope(
            end, nominal=self._is_nominal(cue), past_commas=not (is_attached or is_item)
        ):
            is_main_verb = (
                is_inside
                and self.is_listed_verb(index)
                and words[index - 1] not in language.complements
            )
            if index > end and (is_main_verb or (kind == "phrase" and self.is_verb(index))):
                return
            yield index, holds_value

    def _is_nominal(self, cue: Cue) -> bool:
        """Says whether a cue negates things and not an act: "no fever", "does not have fever"."""
        near = self.words[cue.end - 1 : cue.end + _ASIDE_WITHIN]
        return cue.kind in _OF_THINGS or not self.language.list_openers.isdisjoint(near)

    def _is_answer(self, cue: Cue) -> bool:
        """Says whether a cue answers a label, as in "Allergies: none"."""
        after = self.words[self.tokens.skip(cue.end, self.language.presence_words)]
        before = self.words[self.tokens.skip(cue.first - 1, _CROSSES, step=-1)]
        return before in (":", "-", "|") and (cue.kind == "subject" or after in ("", *".\n;|,"))
