"""Cuts a text into the pieces that dates are made of."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Tokens

_PARTS_OF_YEAR = {"quarter": 4, "half": 2}
_ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4}
_LAST = -1
_NOUN_WITHIN = 10  # tokens from "first" to the "half" of "first and the second half"
_MARKS = frozenset(",-/.'():")
_MARK = re.compile(
    r"""(?P<spaced_dash>(?<=[ ])-[ ]) | (?P<dash>[-/]|(?<![ ])\.\S) | (?P<comma>,)
    | (?P<opening_bracket>\() | (?P<closing_bracket>\))""",
    re.VERBOSE,
)
# "Q3" or "3Q", perhaps with a year, as in "Q3'27", "Q3.2027" and "3Q27".
_LETTERED = re.compile(
    r"""(?: (?:[A-Za-z]|[Qq][ ])([1-4]) | ([1-4])(?:[A-Z]|[a-z](?=\d)) )
    (?:[-/'.,]?((?:19|20)?\d\d)(?!%))? (?![.,']?\d)""",
    re.VERBOSE,
)
_DAY_AND_YEAR = re.compile(r"(\d\d?)[,.]((?:19|20)\d\d)")
_TWO_YEARS = re.compile(r"(?:\d\d)?(\d\d) ?[-/] ?(?:\d\d)?(\d\d)(?![.,']?\d|-\S)")
_ENDS_SENTENCE = re.compile(r"\d\d ?(?:[.)\n|;]|$)")


class DatePart(NamedTuple):
    """A piece of a date. Its kind is one that `date_forms.toml` names."""

    kind: str
    value: int
    first: int
    end: int


def full_year(year: int) -> int:
    """Adds any missing century as POSIX does: 69 is 1969, and 68 is 2068."""
    return year if year > 99 else year + (1900 if year >= 69 else 2000)


def split_fiscal_year(tokens: Tokens, index: int) -> int | None:
    """Returns the year in which "FY2025-26", "Q1 25/26" or "2025-26 fiscal year" ends."""
    years, words, language = tokens.match(_TWO_YEARS, index), tokens.words, tokens.language
    if not years or (int(years[1]) + 1) % 100 != int(years[2]):
        return None
    before = language.date_words.before(tokens, index - (words[index - 1] == "'"))
    beside = filter(None, [before, language.date_words.at(tokens, index + 3)])
    if "fiscal" in dict(beside) or words[index - 2] in language.part_letters:
        return full_year(int(words[index]) + 1)
    return None


class PartReader:
    """Reads the pieces of a text's dates."""

    def __init__(self, tokens: Tokens, numbers: list[Number]) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, tokens.language
        self.numbers = {number.numeral: number for number in numbers}
        spelled = (number for number in numbers if tokens.is_word(number.numeral))
        self._in_numbers = {index for number in spelled for index in number.places}

    def parts(self, taken: set[int]) -> Iterator[DatePart]:
        """Yields the pieces outside the `taken` tokens, with a gap for the words between them.
        Only the tokens around a month, a quarter or a year can be in a date.
        """
        index = done = 0
        for anchor in self.tokens.places_of(self.language.date_anchors):
            while anchor > index and self._may_be_part(anchor - 1):
                anchor -= 1
            index = max(index, anchor)
            while self._may_be_part(index):
                if index >= done and index not in taken and (parts := self._read(index)):
                    if parts[0].first > done:
                        yield DatePart("gap", 0, done, index)
                    yield from parts
                    done = parts[-1].end
                index += 1

    def _may_be_part(self, index: int) -> bool:
        word = self.words[index]
        if word in self.language.date_vocabulary or word in _MARKS or index in self._in_numbers:
            return True
        return self.tokens.is_digits(index) or self.tokens.written[index] in _ROMAN

    def _read(self, index: int) -> list[DatePart]:
        tokens, words, language, end = self.tokens, self.words, self.language, index + 1
        if words[index - 1] in language.months and (both := _DAY_AND_YEAR.fullmatch(words[index])):
            return [
                DatePart("day", int(both[1]), index, end),
                DatePart("year", int(both[2]), index, end),
            ]
        kind = language.part_letters.get(words[index]) or language.part_letters.get(words[end])
        if kind and (found := tokens.match(_LETTERED, index)):
            end = tokens.after(found.end())
            parts = _numbered(kind, int(found[1] or found[2]), index, end)
            return (
                [*parts, DatePart("year", full_year(int(found[3])), index, end)]
                if parts and found[3]
                else parts
            )
        if quarter := language.quarters.at(tokens, index):
            return [DatePart("quarter", quarter[0], index, quarter[1])]
        if words[index] in _MARKS and (mark := tokens.match(_MARK, index)):
            return [DatePart(str(mark.lastgroup), 0, index, end)]
        if month := self._month(index):
            return [month]
        has_noun = not language.period_openers.isdisjoint(words[index : index + _NOUN_WITHIN])
        if has_noun and (parts := self._part_of_year(index)):
            return parts
        if part := self._ordinal(index) or self._count(index):
            return [part]
        link, end = self._date_word(index)
        return [] if link in ("", "last", *_PARTS_OF_YEAR) else [DatePart(link, 0, index, end)]

    def _date_word(self, index: int) -> tuple[str, int]:
        return self.language.date_words.at(self.tokens, index) or ("", index)

    def _month(self, index: int) -> DatePart | None:
        word, language, end = self.words[index], self.language, index + 1
        if word not in language.months or (
            index in self.numbers and self.words[end] in language.months
        ):
            return None  # in "sept mai", "sept" is seven
        is_short = len(word) <= 4 and word not in language.doubtful_months
        end += self.words[end] == "." and (is_short or word in language.short_months)
        return DatePart("month", language.months[word], index, end)

    def _count(self, index: int) -> DatePart | None:
        """Reads a day or a year."""
        tokens, language, number = self.tokens, self.language, self.numbers.get(index)
        if not tokens.is_digits(index):
            return self._spelled(number) if number else None
        word, before, end = self.words[index], self.words[index - 1], index + 1
        first = index - (before == "'")
        if year := split_fiscal_year(tokens, index):
            return DatePart("year", year, first, index + 3)
        if tokens.joined(index) and before.islower() and before not in language.date_vocabulary:
            return None  # "A2027" is a code, unlike "FY2027" and "30Sep2027"
        if language.era_offset and re.fullmatch(r"25\d\d", word):
            return DatePart("possible_year", int(word) - language.era_offset, index, end)
        if is_year(word) or re.fullmatch(r"[12]\.\d{3}", word):
            return self._year(index, number)
        if not word.isdecimal() or len(word) > 2 or (number and not number.is_plain):
            return None
        # "Sep '27" and "30 Sep 27.", but not the Italian "l'11 ottobre".
        is_cut = before == "'" and self.words[end] not in language.months
        follows_day = before in language.months and re.fullmatch(r"\d\d?", self.words[index - 2])
        is_last = follows_day and tokens.match(_ENDS_SENTENCE, index)
        if len(word) == 2 and (before in ("fy", "cy", "gj") or is_cut or is_last):
            return DatePart("short_year", full_year(int(word)), first, end)
        return DatePart("day" if 1 <= int(word) <= 31 else "two_digits", int(word), index, end)

    def _year(self, index: int, number: Number | None) -> DatePart | None:
        words, language, end = self.words, self.language, index + 1
        year = int(words[index].replace(".", ""))
        is_decade = words[end] in ("s", "er") and self.tokens.joined(end)
        if is_decade or (
            number and (number.prefixed or abs(number.value) != year or number.unit == "%")
        ):
            return None
        # A mark belongs to a year that opens a date, and not to one that ends it.
        mark = language.year_marks.at(self.tokens, end)
        if (
            mark
            and self._may_be_part(mark[1])
            and not language.months.keys() & words[max(0, index - 2) : index]
        ):
            return DatePart("marked_year", year, index, mark[1])
        stands_alone = words[index].isdecimal() and not (number and number.units)
        return DatePart("year" if stands_alone else "possible_year", year, index, end)

    def _spelled(self, number: Number) -> DatePart | None:
        value, end, following = int(number.value), number.end, self.numbers.get(number.end)
        if number.units or number.value != value:
            return None
        if value in (19, 20) and following and 10 <= following.value <= 99:
            value, end = value * 100 + int(following.value), following.end
        if 1500 < value < 2100 and value != 2000:
            return DatePart("possible_year", value, number.first, end)
        return DatePart("day", value, number.first, end) if 1 <= value <= 31 else None

    def _ordinal(self, index: int) -> DatePart | None:
        tokens, words, language, end = self.tokens, self.words, self.language, index + 1
        if spelled := language.ordinals.at(tokens, index):
            return DatePart("ordinal", spelled[0], index, spelled[1])
        if not words[index].isdecimal() or len(words[index]) > 2:
            return None
        suffix = tokens.skip(end, (".", ":"))  # "1.º", and the Swedish "3:e"
        if words[suffix] in language.ordinal_suffixes and tokens.joined(suffix):
            end = suffix
        elif words[end] != "." or not language.dotted_ordinals:
            return None
        return DatePart("ordinal", int(words[index]), index, end + 1)

    def _part_of_year(self, index: int) -> list[DatePart]:
        """Reads "quarter 3, 2027", "third quarter", and each of "first and second half"."""
        words, language = self.words, self.language
        kind, end = self._period_noun(index)
        if kind and end in self.numbers and is_year(words[self._past_link(end + 1)]):
            return _numbered(kind, int(self.numbers[end].value), index, end + 1)
        rank, after = self._rank(index)
        if not rank:
            return []
        kind, end = self._period_noun(after)
        if not kind and words[after] in language.conjunctions | language.range_words:
            other, end = self._rank(self._past_link(after + 1))
            kind, end = self._period_noun(end)[0] if other else "", after
        return (
            _numbered(kind, _PARTS_OF_YEAR[kind] if rank == _LAST else rank, index, end)
            if kind
            else []
        )

    def _rank(self, index: int) -> tuple[int, int]:
        """Returns the rank that starts at a token, or else 0, and the token after it."""
        if roman := _ROMAN.get(self.tokens.written[index]):
            return roman, self.tokens.skip(index + 1, ["."])
        if ordinal := self._ordinal(index):
            return ordinal.value, ordinal.end
        if self.words[index] in ("1", "2", "3", "4") and not self.words[index + 1].endswith("s"):
            return int(self.words[index]), index + 1  # "4 trimestre", but not "4 quarters"
        kind, end = self._date_word(index)
        return _LAST if kind == "last" else 0, end

    def _period_noun(self, index: int) -> tuple[str, int]:
        kind, end = self._date_word(self.tokens.skip(index, ["-"]))
        if kind == "fiscal":
            kind, end = self._date_word(end)
        return kind if kind in _PARTS_OF_YEAR else "", end

    def _past_link(self, index: int) -> int:
        kind, end = self._date_word(index)
        return end if kind == "of" else self.tokens.skip(index, [","])


def _numbered(kind: str, rank: int, first: int, end: int) -> list[DatePart]:
    return [DatePart(kind, rank, first, end)] if 1 <= rank <= _PARTS_OF_YEAR[kind] else []
