"""Cuts a text into the pieces that dates are made of."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.matching.date_pieces import Piece
from grader.matching.language import Language
from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Tokens

_PARTS_OF_YEAR = {Piece.QUARTER: 4, Piece.HALF: 2}
_PUNCTUATION = {",": Piece.COMMA, "(": Piece.OPENING_BRACKET, ")": Piece.CLOSING_BRACKET}
_LINKS = (Piece.OF, Piece.FISCAL, Piece.IN, Piece.TO, Piece.WEEKDAY, Piece.SAME_YEAR)
_ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4}
_DAY_AND_YEAR = re.compile(r"(\d\d?)[,.]((?:19|20)\d\d)")
_RANK_AND_YEAR = re.compile(r"(\d)['.,]?((?:19|20)?\d\d)")
_GROUPED_YEAR = re.compile(r"[12]\.\d{3}")
_MARKS = frozenset(",-/.'()")
_LAST = -1


class DatePart(NamedTuple):
    kind: Piece
    value: int
    first: int
    end: int


def full_year(short: int) -> int:
    """Adds the century as POSIX does: 69 is 1969, and 68 is 2068."""
    return short + (1900 if short >= 69 else 2000)


def split_fiscal_year(tokens: Tokens, index: int, language: Language) -> int | None:
    """Returns the year in which "FY2025-26", "Q1 25/26" or "2025-26 fiscal year" ends."""
    start, dash, end = tokens.words[index : index + 3]
    if dash not in ("-", "/") or not (start + end).isdecimal() or {len(start), len(end)} - {2, 4}:
        return None
    if (int(start) + 1) % 100 != int(end) % 100 or tokens.is_hyphen(index + 3):
        return None
    before = index - (tokens.words[index - 1] == "'")
    beside = language.date_words.before(tokens, before), language.date_words.at(tokens, index + 3)
    is_fiscal = any(word and word[0] == Piece.FISCAL for word in beside)
    if not is_fiscal and tokens.words[index - 2] not in language.part_letters:
        return None
    return int(start) + 1 if len(start) == 4 else full_year(int(end) % 100)


class PartReader:
    def __init__(self, tokens: Tokens, numbers: list[Number], language: Language) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, language
        self.numbers = {number.numeral: number for number in numbers}
        spelled = (number for number in numbers if tokens.is_word(number.numeral))
        self._in_numbers = {index for each in spelled for index in range(each.first, each.end)}

    def parts(self, taken: set[int]) -> Iterator[DatePart]:
        """Yields the pieces outside the `taken` tokens, with a gap for the words between them."""
        done = 0
        for index in self._near_anchors():
            if index < done or index in taken:
                continue
            for part in self._read(index):
                if part.first > done:
                    yield DatePart(Piece.GAP, 0, done, part.first)
                yield part
                done = part.end

    def _near_anchors(self) -> Iterator[int]:
        """Yields the tokens around each month, quarter or year, as no others can be in a date."""
        anchors, done = self.language.date_anchors_and_years, 0
        for anchor in self.tokens.places_of(anchors):
            if anchor < done:
                continue
            first, end = anchor, anchor + 1
            while first > done and self._may_be_part(first - 1):
                first -= 1
            while self._may_be_part(end):
                end += 1
            yield from range(first, end)
            done = end

    def _may_be_part(self, index: int) -> bool:
        word = self.words[index]
        if word == ":":
            return self.words[index + 1] in self.language.ordinal_suffixes
        if word in self.language.date_vocabulary or word in _MARKS or index in self._in_numbers:
            return True
        return self.tokens.is_digits(index) or self.tokens.written[index] in _ROMAN

    def _read(self, index: int) -> list[DatePart]:
        word = self.words[index]
        if self.words[index - 1] in self.language.months and (
            both := _DAY_AND_YEAR.fullmatch(word)
        ):
            return [
                DatePart(Piece.DAY, int(both[1]), index, index + 1),
                DatePart(Piece.YEAR, int(both[2]), index, index + 1),
            ]
        if tight := self._tight_part(index):
            return tight
        part = None
        if quarter := self.language.quarters.at(self.tokens, index):
            part = DatePart(Piece.QUARTER, quarter[0], index, quarter[1])
        elif word not in _MARKS:
            part = self._part_of_year(index) or self._month(index) or self._count(index)
        part = part or self._link(index)
        return [part] if part else []

    def _tight_part(self, index: int) -> list[DatePart]:
        """Reads "Q3'27" and "Q3.2027", whose digits are one token."""
        kind = self.language.part_letters.get(self.words[index])
        both = _RANK_AND_YEAR.fullmatch(self.words[index + 1]) if kind else None
        part = self._numbered(kind, both[1], index, index + 2) if kind and both else None
        if not part or not both:
            return []
        year = int(both[2]) if len(both[2]) == 4 else full_year(int(both[2]))
        return [part, DatePart(Piece.YEAR, year, index + 1, index + 2)]

    def _month(self, index: int) -> DatePart | None:
        words, months, end = self.words, self.language.months, index + 1
        if words[index] not in months or (index in self.numbers and words[end] in months):
            return None  # in "sept mai", "sept" is seven
        is_short = len(words[index]) <= 4 and words[index] not in self.language.doubtful_months
        is_short = (
            is_short
            or words[index] in ("mar", "sept")
            or words[index] in self.language.short_months
        )
        end += is_short and words[end] == "."
        return DatePart(Piece.MONTH, months[words[index]], index, end)

    def _count(self, index: int) -> DatePart | None:
        """Reads a day or a year."""
        if ordinal := self._ordinal(index):
            return ordinal
        if year := split_fiscal_year(self.tokens, index, self.language):
            return DatePart(Piece.YEAR, year, index - (self.words[index - 1] == "'"), index + 3)
        number = self.numbers.get(index)
        if not self.tokens.is_digits(index):
            return self._spelled(number) if number else None
        word, before = self.words[index], self.words[index - 1]
        if self.language.era_offset and word.isdecimal() and len(word) == 4 and word[:2] == "25":
            return DatePart(
                Piece.POSSIBLE_YEAR, int(word) - self.language.era_offset, index, index + 1
            )
        if is_year(word) or _GROUPED_YEAR.fullmatch(word):
            return self._year(index, number)
        if not word.isdecimal() or (number and (not number.is_plain or number.end > index + 2)):
            return None
        if len(word) == 2 and (before in ("fy", "cy", "gj") or self._is_short_year(index)):
            return DatePart(
                Piece.SHORT_YEAR, full_year(int(word)), index - (before == "'"), index + 1
            )
        if len(word) > 2 or self._is_in_code(index):
            return None
        return DatePart(
            Piece.DAY if 1 <= int(word) <= 31 else Piece.TWO_DIGITS, int(word), index, index + 1
        )

    def _year(self, index: int, number: Number | None) -> DatePart | None:
        word = self.words[index]
        is_decade = self.words[index + 1] in ("s", "er") and self.tokens.joined(index + 1)
        if is_decade or self._is_in_code(index):
            return None
        year = int(word.replace(".", ""))
        if number and (number.prefixed or abs(number.value) != year or "%" in number.units):
            return None
        mark = self.language.year_marks.at(self.tokens, index + 1)
        if mark and self._opens_date(index, mark[1]):
            return DatePart(Piece.MARKED_YEAR, year, index, mark[1])
        stands_alone = word.isdecimal() and not (number and number.units)
        return DatePart(Piece.YEAR if stands_alone else Piece.POSSIBLE_YEAR, year, index, index + 1)

    def _opens_date(self, year: int, following: int) -> bool:
        """Says whether a year opens a date, and does not end one."""
        before = self.words[max(0, year - 2) : year]
        return self._may_be_part(following) and self.language.months.keys().isdisjoint(before)

    def _is_short_year(self, index: int) -> bool:
        """Says whether two digits are a year, as in "Sep '27", "3Q27" and "Q3/27"."""
        before, letters = self.words[index - 1], self.language.part_letters
        if before in self.language.months and self.tokens.is_digits(index - 2):  # "30 Sep 27."
            is_last = self.words[index + 1] in ("", ".", ")", "\n", "|", ";")
            return is_last and len(self.words[index - 2]) <= 2
        if before in ("-", "/"):
            return self.words[index - 3] in letters and self.tokens.joined(index)
        if before == "'" and self.words[index + 1] in self.language.months:
            return False  # Italian "l'11 ottobre"
        is_part = before in letters and self.tokens.is_digits(index - 2)
        return (before == "'" or is_part) and self.tokens.joined(index)

    def _is_in_code(self, index: int) -> bool:
        """Says whether digits end a code, as in "A2027" but not "FY2027", "3Q27" or "30Sep2027"."""
        word, language = self.words[index - 1], self.language
        if not self.tokens.joined(index) or word == word.upper():
            return False
        known = language.months, language.part_letters, language.date_words.openers
        is_part = word not in language.part_letters or self.tokens.is_digits(index - 2)
        return not (is_part and any(word in words for words in known))

    def _spelled(self, number: Number) -> DatePart | None:
        if number.units or number.value != int(number.value):
            return None
        value, following = int(number.value), self.numbers.get(number.end)
        if value in (19, 20) and following and following.is_plain and 10 <= following.value <= 99:
            return DatePart(
                Piece.POSSIBLE_YEAR, value * 100 + int(following.value), number.first, following.end
            )
        if 1 <= value <= 31:
            return DatePart(Piece.DAY, value, number.first, number.end)
        is_spelled_year = 1500 < value < 2100 and value != 2000
        return (
            DatePart(Piece.POSSIBLE_YEAR, value, number.first, number.end)
            if is_spelled_year
            else None
        )

    def _ordinal(self, index: int) -> DatePart | None:
        tokens, words, language = self.tokens, self.words, self.language
        if spelled := language.ordinals.at(tokens, index):
            return DatePart(Piece.ORDINAL, spelled[0], index, spelled[1])
        if not words[index].isdecimal() or len(words[index]) > 2:
            return None
        end = index + 1
        dotted = words[end] == "." and tokens.joined(end)
        suffix = end + (dotted or words[end] == ":")  # Swedish "3:e"
        if words[suffix] in language.ordinal_suffixes and (
            tokens.joined(suffix) or len(words[end]) > 1
        ):
            return DatePart(Piece.ORDINAL, int(words[index]), index, suffix + 1)
        if dotted and language.dotted_ordinals:
            return DatePart(Piece.ORDINAL, int(words[index]), index, end + 1)
        return None

    def _part_of_year(self, index: int) -> DatePart | None:
        """Reads "Q3", "3Q", "quarter 3", "third quarter", and each of "first and second half"."""
        tokens, words, letters = self.tokens, self.words, self.language.part_letters
        word, after = words[index], words[index + 1]
        if word in self.language.months or is_year(word):
            return None
        if word in letters and (tokens.joined(index + 1) or word == "q"):
            return self._numbered(letters[word], after, index, index + 2)
        if after in letters and tokens.joined(index + 1) and word.isdecimal():
            is_part = tokens.is_capitalised(index + 1) or tokens.joined(index + 2)
            return self._numbered(letters[after], word, index, index + 2) if is_part else None
        if (noun := self._period_noun(index)) and is_year(words[self._skip_links(noun[1] + 1)]):
            number = self.numbers.get(noun[1])
            return self._numbered(noun[0], str(number and number.value), index, noun[1] + 1)
        if word.isdecimal() and not after.endswith("s") and (noun := self._period_noun(index + 1)):
            return self._numbered(noun[0], word, index, noun[1])
        rank = self._rank(index)
        if not rank:
            return None
        noun, end = self._period_noun(rank.end), None
        if not noun and words[rank.end] in self.language.conjunctions | self.language.range_words:
            other = self._rank(self._skip_links(rank.end + 1))
            noun, end = self._period_noun(other.end) if other else None, rank.end
        if not noun:
            return None
        value = _PARTS_OF_YEAR[noun[0]] if rank.value == _LAST else rank.value
        return self._numbered(noun[0], str(value), index, end or noun[1])

    def _rank(self, index: int) -> DatePart | None:
        if roman := _ROMAN.get(self.tokens.written[index]):
            return DatePart(Piece.ORDINAL, roman, index, index + 1 + (self.words[index + 1] == "."))
        word = self.language.date_words.at(self.tokens, index)
        if word and word[0] == Piece.LAST:
            return DatePart(Piece.ORDINAL, _LAST, index, word[1])
        return self._ordinal(index)

    def _period_noun(self, index: int) -> tuple[Piece, int] | None:
        word = self.language.date_words.at(self.tokens, index + (self.words[index] == "-"))
        if word and word[0] == Piece.FISCAL:
            word = self.language.date_words.at(self.tokens, word[1])
        return word if word and word[0] in _PARTS_OF_YEAR else None

    def _skip_links(self, index: int) -> int:
        word = self.language.date_words.at(self.tokens, index)
        return word[1] if word and word[0] == Piece.OF else index + (self.words[index] == ",")

    def _numbered(self, kind: Piece, digit: str, first: int, end: int) -> DatePart | None:
        if digit not in ("1", "2", "3", "4")[: _PARTS_OF_YEAR[kind]]:
            return None
        return DatePart(kind, int(digit), first, end)

    def _link(self, index: int) -> DatePart | None:
        word, tokens = self.words[index], self.tokens
        if word == "-" and not tokens.joined(index) and not tokens.joined(index + 1):
            return DatePart(Piece.SPACED_DASH, 0, index, index + 1)
        if word in ("-", "/") or (
            word == "." and tokens.joined(index) and tokens.joined(index + 1)
        ):
            return DatePart(Piece.DASH, 0, index, index + 1)
        if word in _PUNCTUATION:
            return DatePart(_PUNCTUATION[word], 0, index, index + 1)
        found = self.language.date_words.at(tokens, index)
        return DatePart(found[0], 0, index, found[1]) if found and found[0] in _LINKS else None
