"""Which tokens a negation reaches.

A cue reaches forwards to the end of its clause or list. One that negates a verb also reaches back
to the verb's subject, but denies it only by saying that it is not there or did not come about. A
name is taken for granted unless the cue is aimed at it. Every walk is bounded, so the whole is
linear in the length of the text.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from grader.core.verdicts import Span
from grader.matching.clauses import Clauses
from grader.matching.language import Language
from grader.matching.mentions import MINUTES
from grader.matching.tables import Cell, Tables
from grader.matching.tokens import Tokens

_LIMIT_WITHIN = 4  # words from "not" to the "until" of "will not close the deal until"
_REQUIREMENT_WITHIN = 6  # words from "cannot" to the "without" of "cannot close the deal without"
_TEST_WITHIN = 8  # words from "scan" to "negative"
_VALUE_WITHIN = 7  # tokens from "not" to the value of "not agree to pay a fee of $5m"
_CROSSES = frozenset("❌✗✘✕×🚫⛔")
_LONGEST_QUOTE = 8  # tokens
_NEAREST = 3  # cues on each side of a mention: a reach passes another only in an insert
_ASIDE_WITHIN = 3  # words from "not" to the "comment" of "did not immediately comment"


class Cue(NamedTuple):
    """A negation. Its kind is a key of the word lists' `cues` table."""

    kind: str
    first: int
    end: int


class _Reach(NamedTuple):
    after: dict[int, bool]  # each token, and whether a value there is negated too
    subject: frozenset[int]


class Negations:
    """Finds what negates a mention. A cue's reach is worked out when it is first needed."""

    def __init__(self, tokens: Tokens, language: Language) -> None:
        self._tokens, self._words, self._language = tokens, tokens.words, language
        self._cues = list(self._phrases())
        self._firsts = [cue.first for cue in self._cues]
        self._clauses = Clauses(tokens, language, set(self._firsts))
        self._reaches: dict[Cue, _Reach] = {}

    def of_phrase(self, place: range, is_name: bool = False) -> list[Cue]:
        """Returns the cues outside a phrase that negate it."""
        before = [cue for cue in self._before(place) if place[0] in self._reach(cue).after]
        if is_name:
            before = [cue for cue in before if self._is_aimed_at(cue, place)]
        return before + [
            cue
            for cue in self._after(place)
            if place[-1] in self._reach(cue).subject and self._denies_earlier(cue, place, is_name)
        ]

    def verbs_of(self, place: range) -> Iterator[tuple[Cue, str]]:
        """Yields each negated verb that a phrase is the subject or the object of, with its cue."""
        for cue in (*self._before(place), *self._after(place)):
            reach = self._reach(cue)
            if place[-1] in reach.subject or (reach.subject and place[0] in reach.after):
                yield cue, self._words[self._predicate(cue)]

    def of_value(self, place: range) -> list[Cue]:
        """Returns the cues that negate a number or date. "The $4bn deal did not close" keeps its
        price.
        """
        cues = [
            cue
            for cue in self._before(place)
            if self._reach(cue).after.get(place[0]) and not self._is_circumstance(place, cue)
        ]
        return cues + [
            cue
            for cue in self._after(place)
            if self._denies_value(cue)
            and self._is_head(place, cue)
            and place[-1] in self._reach(cue).subject
        ]

    def inside(self, place: range) -> list[Cue]:
        first, end = (bisect_left(self._firsts, index) for index in (place.start, place.stop))
        return [cue for cue in self._cues[first:end] if self._negates(cue)]

    def affix(self, span: Span) -> Cue | None:
        """Finds a negation joined to a match: "non-binding", "unapproved", "debt-free"."""
        tokens, place = self._tokens, self._tokens.touched(span)
        first, end = place.start, place.stop
        if tokens.is_hyphen(end) and self._words[end + 1] in self._language.negative_suffixes:
            return Cue("subject", first, end + 2)
        if span[0] == tokens.starts[first] and tokens.is_hyphen(first - 1):
            first -= 2
        before = tokens.text[tokens.starts[first] : span[0]].lower().removesuffix("-")
        is_negative = before in self._language.negative_prefixes and span[1] - span[0] > 3
        return Cue("noun", first, first + 1) if is_negative else None

    def _before(self, place: range) -> list[Cue]:
        end = bisect_left(self._firsts, place.start)
        cues = self._cues[max(0, end - _NEAREST) : end]
        return [cue for cue in cues if self._clauses.share_sentence(cue.first, place.start)]

    def _after(self, place: range) -> list[Cue]:
        first = bisect_left(self._firsts, place.stop)
        cues = self._cues[first : first + _NEAREST]
        return [cue for cue in cues if self._clauses.share_sentence(place[-1], cue.first)]

    def _is_aimed_at(self, cue: Cue, name: range) -> bool:
        """Says whether a cue denies a name itself, as in "not Maersk" and "no history of asthma or
        COPD", and not what was done to it, as in "did not buy Norrvik" and "no video from Oslo".
        """
        language, words = self._language, self._words
        if words[cue.first] in language.correlatives:
            return False  # "neither Halden nor Maersk bid" negates the verb
        opening = self._tokens.skip(cue.end, language.finding_leads, 4)
        if opening == name.start:
            return True
        link = words[name.start - 1]
        is_item = (link == "," or link in self._clauses.links) and self._is_nominal(cue)
        is_simple = language.prepositions.isdisjoint(words[opening : name.start])
        return is_item and is_simple and self._clauses.ends_predicate(name.stop)

    def _denies_earlier(self, cue: Cue, place: range, is_name: bool) -> bool:
        """Says whether a cue denies a phrase before it. "The permit was not issued" and "the strike
        did not happen" do, but "the university cannot sue" leaves the university standing.
        """
        tokens, words, language = self._tokens, self._words, self._language
        is_verb = place[-1] > self._clauses.verb_start(cue.first) or (
            language.late_negation and not tokens.is_capitalised(place[-1])
        )
        if is_verb or cue.kind == "subject" or self._is_answer(cue):
            return True
        predicate = self._predicate(cue)
        is_last = self._clauses.ends_predicate(predicate + 1)
        if is_name:
            return is_last and words[predicate] in language.presence_words
        if words[predicate + 1] in language.infinitive_marks:
            return False  # "is not allowed to sue"
        if is_last and words[predicate] in language.presence_words | language.happenings:
            return True
        if words[cue.first] in language.passives and self._clauses.ends_predicate(cue.end):
            return True  # "was refused"
        is_participle = self._clauses.is_verb(predicate) or words[predicate] in language.outcomes
        return is_participle and not language.passives.isdisjoint(words[place.stop : predicate])

    def _predicate(self, cue: Cue) -> int:
        return self._tokens.skip(cue.end, self._language.auxiliaries | self._language.adverbs, 3)

    def _is_circumstance(self, place: range, cue: Cue) -> bool:
        """Says whether a value only sets the scene of what is denied: it stands far off, or says
        how long, as in "has not changed in three months", or how old.
        """
        language, between = self._language, self._words[cue.end : place.start]
        if len(between) > _VALUE_WITHIN and language.alternatives.isdisjoint(between[-1:]):
            return True
        unit = language.units.before(self._tokens, place.stop)
        if not unit or unit[0][0] not in MINUTES:
            return False
        return self._tokens.is_hyphen(place.stop) or not language.prepositions.isdisjoint(between)

    def _denies_value(self, cue: Cue) -> bool:
        """Says whether a cue denies its subject, as "was not paid" does and "was not changed" does
        not.
        """
        following, language = self._following(cue), self._language
        if cue.kind == "subject" or following[0] in ("", ".", "\n"):
            return True
        return not (language.outcomes | language.value_nouns).isdisjoint(following)

    def _is_head(self, place: range, cue: Cue) -> bool:
        """Says whether a value is itself the subject, as in "$5m was not paid" or "a
        price of $5m".
        """
        language, tokens = self._language, self._tokens
        following = tokens.skip(place.stop, language.value_nouns, 2)
        following = tokens.skip(following, language.auxiliaries | language.adverbs, 4)
        if following < self._clauses.verb_start(cue.first):
            return False
        opening = tokens.skip(place.start - 1, language.hedges, 2, step=-1)
        if language.late_negation or self._words[opening] not in language.prepositions:
            return True
        return self._words[opening - 1] in language.value_nouns

    def quote(self, cue: Cue, place: range) -> range:
        """Returns the words that show a reader the negation: "did not acquire", "not $4.2bn"."""
        first = self._clauses.verb_start(cue.first)
        for _ in range(2):
            first -= self._words[first - 1] in self._language.auxiliaries
        if cue.first < place.stop and place.stop - cue.end <= _LONGEST_QUOTE:
            return range(first, max(place.stop, cue.end))
        end = cue.end + (cue.kind != "subject" and self._tokens.is_word(cue.end))
        return range(first, end)

    def _phrases(self) -> Iterator[Cue]:
        cues, done = self._language.cues, 0
        for index in self._tokens.places_of(cues.openers):
            if index >= done and (found := cues.at(self._tokens, index)):
                kind, done = found
                yield Cue(kind, index, done)

    def _negates(self, cue: Cue) -> bool:
        tokens, words, clauses = self._tokens, self._words, self._clauses
        if cue.kind == "none" or self._is_in_name(cue) or clauses.is_conditional(cue.first):
            return False
        if words[cue.first] in self._language.privatives:
            return not self._states_requirement(cue)
        if words[cue.first] in self._language.test_results and not self._is_test_result(cue):
            return False
        if cue.kind == "denial":  # "denied the charges" takes them for granted
            return words[cue.end] not in self._language.definite
        if cue.kind == "paired":
            return clauses.verb_start(cue.first) < cue.first
        if cue.kind == "infinitive":  # not "declined to $5m"
            return tokens.is_word(cue.end) and not (
                words[cue.end] in self._language.hedges or clauses.opens_noun_phrase(cue.end)
            )
        if cue.kind == "subject":  # "was negative", but not "negative growth"
            return not tokens.is_digits(cue.end) and clauses.ends_predicate(cue.end)
        return True

    def _is_test_result(self, cue: Cue) -> bool:
        """Says whether "negative" is what a test found, and not an outlook or a cash flow."""
        before = self._words[max(0, cue.first - _TEST_WITHIN) : cue.first]
        is_predicate = not self._language.auxiliaries.isdisjoint(before[-2:])
        is_graded = cue.kind == "subject" and self._clauses.is_verb(cue.first - 1)
        return not (is_predicate or is_graded) or not self._language.tests.isdisjoint(before)

    def _states_requirement(self, cue: Cue) -> bool:
        """Says whether two negations make a requirement, as in "cannot close without approval"."""
        earlier = self._before(range(cue.first, cue.end))[-1:]
        if not earlier or cue.first - earlier[0].end > _REQUIREMENT_WITHIN:
            return False
        between = range(earlier[0].end, cue.first)
        if any(self._words[index] == "," or self._clauses.ends_clause(index) for index in between):
            return False
        verb = self._words[max(0, earlier[0].first - 2) : cue.first]
        return not self._language.modals.isdisjoint(verb)

    def _is_in_name(self, cue: Cue) -> bool:
        """Says whether a cue is part of a name: "No. 5", "no-fly zone", "Doctors
        Without Borders".
        """
        tokens, words = self._tokens, self._words
        if tokens.is_hyphen(cue.end) or (tokens.is_hyphen(cue.first - 1) and cue.kind != "subject"):
            return tokens.is_word(cue.end + 1) or tokens.is_word(cue.first - 2)
        if words[cue.end - 1] == "no" and self._is_rank(cue.end):
            return True
        is_title = tokens.written[cue.first].istitle() and tokens.is_capitalised(cue.end)
        if not is_title or cue.end > cue.first + 1 or "'" in words[cue.first]:
            return False
        is_inside = tokens.is_word(cue.first - 1) and words[cue.first] != "cannot"
        return is_inside and words[cue.first - 1] not in self._language.auxiliaries

    def _is_rank(self, index: int) -> bool:
        """Says whether a rank starts here, as it does after the "No" of "No. 5" or "No 10"."""
        tokens = self._tokens
        if self._words[index] == ".":
            return tokens.is_digits(index + 1)
        is_small = self._words[index].isdecimal() and len(self._words[index]) < 3
        return is_small and tokens.is_capitalised(index - 1) and not tokens.joined(index + 1)

    def _reach(self, cue: Cue) -> _Reach:
        if cue not in self._reaches:
            self._reaches[cue] = self._walk(cue) if self._negates(cue) else _Reach({}, frozenset())
        return self._reaches[cue]

    def _walk(self, cue: Cue) -> _Reach:
        if cue.kind == "own":
            return _Reach(dict.fromkeys(range(cue.first, cue.end), False), frozenset())
        cell = self._tables.cell_at(self._tokens.starts[cue.first])
        if cell and cell.column and self._is_answer(cue):
            return _Reach({}, self._answered(cell))
        # "Does not include $5m of debt" denies no value.
        is_aside = not self._language.asides.isdisjoint(self._following(cue))
        after = {index: holds_value and not is_aside for index, holds_value in self._forwards(cue)}
        if not self._reaches_subject(cue, max(after, default=cue.end - 1) + 1):
            return _Reach(after, frozenset())
        return _Reach(after, frozenset(self._clauses.before(cue.first - self._is_answer(cue))))

    def _answered(self, cell: Cell) -> frozenset[int]:
        """Returns a row's name if a cell says whether it is there. "None" under "Late deliveries"
        denies the deliveries, and not the supplier.
        """
        heading = cell.heading.lower().strip("?").split()
        asks_presence = self._language.answer_headings.issuperset(heading[-1:])
        if cell.header[0].lower() in self._language.finding_headings and len(heading) == 1:
            asks_presence = asks_presence or heading[0].endswith(self._language.verb_endings)
        return frozenset(self._tokens.touched(cell.row[0]) if asks_presence else ())

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self._tokens.text)

    def _forwards(self, cue: Cue) -> Iterator[tuple[int, bool]]:
        if cue.kind == "subject":
            return
        clauses = self._clauses
        stops_at_verb = cue.kind == "noun" and clauses.is_inside_phrase(cue.first)
        # In "diabetes with no retinopathy, asthma and gout" the list is not the cue's.
        is_attached = stops_at_verb and (
            self._words[cue.first - 1] in self._language.prepositions
            or self._words[cue.first] in self._language.privatives
        )
        is_attached = is_attached and not clauses.is_verb(cue.first - 2)
        # Nor is it in "no setup fee, free seats, and support", as a denied list ends in "or".
        is_attached = is_attached or (
            self._words[cue.end - 1] == "no"
            and (self._is_listed(cue) or clauses.is_list_with_and(cue.end))
        )
        nominal = self._is_nominal(cue)
        for step in clauses.after(cue.end, nominal=nominal, past_commas=not is_attached):
            if step[0] > cue.end and (
                (stops_at_verb and clauses.is_main_verb(step[0]))
                or (cue.kind == "phrase" and clauses.is_verb(step[0]))
            ):
                return
            yield step

    def _is_nominal(self, cue: Cue) -> bool:
        """Says whether a cue negates things and not an act: "no fever", "does not have fever"."""
        near = self._words[cue.end - 1 : cue.end + _ASIDE_WITHIN]
        opens_list = not self._language.list_openers.isdisjoint(near)
        return opens_list or cue.kind in ("noun", "denial", "phrase")

    def _is_listed(self, cue: Cue) -> bool:
        """Says whether a cue opens one item among others: "asthma, no prior stroke, gout"."""
        return (
            self._words[cue.first - 1] == ","
            and self._words[cue.end] not in self._language.list_openers
        )

    def _following(self, cue: Cue) -> list[str]:
        return self._words[cue.end : cue.end + _ASIDE_WITHIN]

    def _is_answer(self, cue: Cue) -> bool:
        """Says whether a cue answers a label, as in "Allergies: none"."""
        end = self._tokens.skip(cue.end, self._language.presence_words, 1)
        is_last = self._words[end] in ("", ".", "\n", ";", "|", ",")
        before = self._words[self._tokens.skip(cue.first - 1, _CROSSES, 1, step=-1)]
        return (is_last or cue.kind == "subject") and before in (":", "-", "|")

    def _reaches_subject(self, cue: Cue, end: int) -> bool:
        if cue.kind == "subject" or self._is_answer(cue):
            return True
        if cue.kind in ("noun", "denial", "phrase", "object"):
            return False
        if end - cue.end <= _LIMIT_WITHIN and self._language.limits.at(self._tokens, end):
            return False  # "will not close until May" says that it will close
        is_passive = self._words[cue.end] in self._language.auxiliaries  # "has yet to be signed"
        verb = self._words[cue.first if is_passive else cue.end : end]
        return self._language.pending.isdisjoint(verb)  # "has not yet closed" is still to come
