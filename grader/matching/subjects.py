"""The subject of a negated verb, found by walking back from the negation."""

from collections.abc import Iterator

from grader.matching.clauses import Clauses
from grader.matching.language import Language
from grader.matching.tokens import Tokens

_LONGEST_SUBJECT = 14  # tokens
_LONGEST_CLAUSE = 40


class Subjects:
    def __init__(self, tokens: Tokens, language: Language, clauses: Clauses) -> None:
        self._tokens, self._words, self._language = tokens, tokens.words, language
        self._clauses = clauses
        self._verb_group = language.auxiliaries | language.adverbs

    def before(self, cue: int, *, label: bool) -> Iterator[int]:
        """Yields the tokens that a cue reaches backwards. A `label` stands before a colon."""
        start = self._clauses.verb_start(cue) - label
        if self._language.late_negation:
            yield from self._whole_clause(start)
            return
        last = start - 1
        while start - last < 6 and self._is_in_verb_group(last):
            last -= 1
        yield from range(last + 1, cue)
        is_bare = last == cue - 1 and self._words[cue] in self._language.needs_auxiliary
        if is_bare and self._tokens.written[last].islower():
            yield last
            return
        head = self._before_insert(last)
        yield from self._noun_phrase(head)
        insert = range(head + 2, last)
        if self._tokens.written[head].islower() and all(map(self._clauses.opens_name, insert)):
            yield from insert  # "the buyer, Halden, did not"

    def _is_in_verb_group(self, index: int) -> bool:
        word = self._words[index]
        return word in self._verb_group and index + 1 not in self._clauses.sentence_starts

    def _before_insert(self, last: int) -> int:
        """Steps back over the middle of "Halden, which is based in Oslo, never bid"."""
        for _ in range(3):
            closer = self._words[last]
            if closer not in (",", ")", "—", "-"):
                break
            opener = self._opener(last, "(" if closer == ")" else closer)
            if opener is None:
                break
            last = opener - 1
        return last

    def _opener(self, closer: int, mark: str) -> int | None:
        """Finds the mark that opens an insert: of several commas, the nearest after a name or a
        definite noun.
        """
        found, is_open = None, True
        for index in range(closer - 1, max(0, closer - _LONGEST_CLAUSE), -1):
            if index + 1 in self._clauses.sentence_starts:
                break
            if self._words[index] != mark or self._tokens.is_hyphen(index):
                continue
            following = self._words[index + 1]
            if mark != "," or following in self._language.relatives:
                return index
            opens_subject = (
                self._clauses.opens_name(index + 1) or following in self._language.definite
            )
            is_open = is_open and not (found and opens_subject)
            found = index if is_open else found
        return found

    def _noun_phrase(self, last: int) -> range:
        words, language = self._words, self._language
        if words[last] in language.pronouns or words[last] in self._clauses.links:
            return range(last, last + 1)
        first = last + 1
        while last - first < _LONGEST_SUBJECT and self._extends_subject(first, last):
            first -= 1
        if self._clauses.is_verb(first - 1) and words[first - 2] in language.relatives:
            return range(0)  # "the firm that bought Halden did not"
        return range(first, last + 1)

    def _extends_subject(self, first: int, last: int) -> bool:
        index, words, language = first - 1, self._words, self._language
        word = words[index]
        if (
            self._clauses.is_break(first, backwards=True)
            or word == "("
            or index in self._clauses.cues
        ):
            return False
        if word == "," or word in self._clauses.links:
            return first <= last and self._joins_subjects(index, last)
        if index == last and self._tokens.is_capitalised(index):
            return True
        if self._clauses.ends_clause(index) and index not in self._clauses.sentence_starts:
            return False
        if (
            word in language.relatives
            or word in language.subject_openers
            or self._clauses.is_verb(index)
        ):
            return False
        is_complete = words[first] in language.definite or words[first] in language.articles
        return (
            not is_complete or word in language.prepositions or self._tokens.is_capitalised(first)
        )

    def _joins_subjects(self, link: int, last: int) -> bool:
        """Says whether a link joins two subjects, as in "Halden and Maersk did not", and not two
        clauses.
        """
        words, tokens = self._words, self._tokens
        if words[link] == "," and self._clauses.links.isdisjoint(words[link + 1 : last + 1]):
            return False
        plain = 0
        for index in range(link - 1, link - 1 - _LONGEST_SUBJECT, -1):
            if self._clauses.is_break(index + 1, backwards=True):
                return not (words[link - 1] == "," and plain)
            if self._clauses.is_verb(index) or words[index] in self._language.prepositions:
                return False
            plain += tokens.is_word(index) and not self._clauses.opens_noun_phrase(index)
            if (
                plain
                and tokens.is_capitalised(link - 1)
                and words[index] not in self._clauses.links
            ):
                return False
        return False

    def _whole_clause(self, cue: int) -> Iterator[int]:
        """Yields all of a clause before its cue, which a late negation such as "nicht" reaches."""
        words, language, index = self._words, self._language, cue - 1
        while cue - index < _LONGEST_CLAUSE and not self._clauses.is_break(
            index + 1, backwards=True
        ):
            if words[index] == ",":
                resumes = self._clauses.is_verb(index + 1) or not (
                    self._clauses.opens_noun_phrase(index + 1)
                    or self._clauses.ends_clause(index + 1)
                    or words[index + 1] in language.pronouns | language.prepositions
                )
                opener = self._opener(index, ",") if resumes else None
                if opener is None:
                    return
                index = opener
            elif (
                words[index] == "("
                or words[index] in language.contrasts
                or index in self._clauses.cues
                or (words[index] in self._clauses.links and not self._joins_subjects(index, cue))
            ):
                return
            yield index
            index -= 1

    def is_modifier(self, index: int) -> bool:
        """Says whether a word only narrows a subject: "Halden's chief", "a lawyer for Halden"."""
        before = self._words[max(0, index - 3) : index]
        return self._words[index + 1] == "'" or not self._language.prepositions.isdisjoint(before)
