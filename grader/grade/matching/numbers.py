"""Every number in a text, with its sign and unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from grader.grade.matching.amounts import ONE, Amount, read_amount
from grader.grade.matching.language import Language
from grader.grade.matching.numerals import (
    FRACTION_SIGNS,
    has_leading_point,
    is_number_word,
    read_slashed,
)
from grader.grade.matching.tokens import Tokens
from grader.grade.matching.units import Unit, is_money, read_prefix, read_unit

Measure = tuple[Decimal, str | None]

_YEAR = re.compile(r"1\d{3}|2[01]\d\d")
_CLOCK = re.compile(r"[0-2]?\d(?::[0-5]\d){1,2}(?![\d,])")
_CONVERSIONS = {
    "bp": (Decimal("0.01"), ("pp",)),
    "pp": (Decimal(100), ("bp",)),
    "cent": (Decimal("0.01"), ("USD", "EUR")),
    "pence": (Decimal("0.01"), ("GBP",)),
}


@dataclass(slots=True)
class Number:
    """A number among the tokens."""

    value: Decimal
    units: tuple[str, ...]  # all that its unit may mean
    first: int
    end: int
    numeral: int  # the token of its first digit or number word
    scale: Decimal
    tail: int  # the token after it, or after the range that it opens
    prefixed: bool = False
    also: tuple[Measure, ...] = ()  # other readings: "5m" in metres, "3/4" as 0.75

    @property
    def is_plain(self) -> bool:
        return not self.units and self.scale == 1

    def measures(self) -> Iterator[Measure]:
        """Every value and unit that this number states."""
        yield self.value, None
        for unit in self.units:
            yield self.value, unit
            if unit in _CONVERSIONS:
                factor, others = _CONVERSIONS[unit]
                yield from ((self.value * factor, other) for other in others)
        yield from self.also


def is_year(word: str) -> bool:
    return len(word) == 4 and bool(_YEAR.fullmatch(word))


def scan_numbers(tokens: Tokens, language: Language) -> list[Number]:
    """In the order of the text. Days and years are among them."""
    scanner = _Scanner(tokens, language)
    openers = language.number_openers | FRACTION_SIGNS
    for index, word in enumerate(tokens.words):
        opens = word in openers or word[:1].isdecimal()
        opens = opens or (language.compounds and is_number_word(word, language))
        if opens and index >= scanner.done:
            scanner.read(index)
    for right in range(len(scanner.found) - 1, 0, -1):
        _share_in_range(scanner.found[right - 1], scanner.found[right], tokens, language)
    return scanner.found


class _Scanner:
    def __init__(self, tokens: Tokens, language: Language) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, language
        self.found: list[Number] = []
        self.done = 0  # tokens before this one belong to an earlier number
        self.has_tight_bullets = bool(re.search(r"(?m)^ ?-[^\W\d]", tokens.text))
        self.has_inline_list = "(1) " in tokens.text and "(2) " in tokens.text

    def read(self, index: int) -> None:
        tokens = self.tokens
        start = index - (tokens.is_digits(index) and has_leading_point(tokens, index))
        inner_sign = self.words[start - 1] in ("-", "(")  # "$-40", "$(40)"
        prefix = self._prefix(index, start - inner_sign)
        if not prefix and (label_end := self._label_end(index)):
            self.done = label_end
            return
        amount = read_amount(tokens, index, self.language, money=bool(prefix))
        if not amount:
            return
        first = prefix.first if prefix else start
        number = Number(amount.value, (), first, amount.end, index, amount.scale, 0, bool(prefix))
        bracketed = self._close_bracket(number, start)
        self._add_unit(number, prefix)
        if bracketed or (prefix and inner_sign and self.words[start - 1] == "-"):
            number.value = -number.value
        else:
            self._add_sign(number)
        number.also = self._other_readings(index, amount, number)
        self.done = number.tail = number.end
        if not self._adds_cents(number):
            self.found.append(number)

    def _prefix(self, index: int, end: int) -> Unit | None:
        tokens, word = self.tokens, self.words[index]
        if not tokens.is_digits(index):
            return None
        prefix = read_prefix(tokens, end, self.done, self.language)
        if not prefix:
            return None
        if end < index and self.words[end] == "-" and not tokens.joined(index):
            return None
        if self.words[end] == "(" and ")" not in self.words[index + 1 : index + 3]:
            return None
        if prefix.end == prefix.first + 1 and self.words[prefix.first] in self.language.weak_units:
            after = self.words[index + 1]
            scaled = after in self.language.scales or after in self.language.scale_letters
            if not scaled and (len(word) < 3 or is_year(word)):
                return None  # "TOP 10", "COP 2027"
        return prefix

    def _label_end(self, index: int) -> int:
        """Where digits end that name something and count nothing: "B2B", "10-K", "1.", "09:30"."""
        tokens, words = self.tokens, self.words
        if not tokens.is_digits(index):
            return 0
        if name := self.language.names.at(tokens, index):
            return name[1]
        if words[index + 1] == ":" and (clock := _CLOCK.match(tokens.text, tokens.starts[index])):
            return tokens.touched(clock.span()).stop
        return index + 1 if self._is_in_name(index) or self._is_marker(index) else 0

    def _is_in_name(self, index: int) -> bool:
        tokens, written, language = self.tokens, self.tokens.written, self.language
        before = index - 1 - tokens.is_hyphen(index - 1)
        word = self.words[before]
        if tokens.joined(index) and before >= self.done and word not in language.number_prefixes:
            if word == "_" or (word != word.upper() and tokens.joined(before + 1)):
                return before == index - 1 or tokens.is_capitalised(before)
        after = index + 1 + tokens.is_hyphen(index + 1)
        if not tokens.joined(after) or len(written[after]) != 1 or not written[after].isupper():
            return False
        if after > index + 1 or (tokens.joined(after + 1) and tokens.is_digits(after + 1)):
            return True
        is_scale = self.words[after] in language.scale_letters and written[after] != "G"
        return not (is_scale or written[after] in "XCFVWL" or read_unit(tokens, after, language))

    def _is_marker(self, index: int) -> bool:
        """The number of a list's item or of a footnote."""
        before, after = self.words[index - 1], self.words[index + 1]
        if len(self.words[index]) > 2:
            return False
        if (before, after) == ("[", "]"):
            return True
        if (before, after) == ("(", ")") and self.has_inline_list:
            return True
        first = self.tokens.skip(index - 1, frozenset("#(>"), 6, step=-1) + 1
        has_item = self.words[index + 2] not in ("", "\n")
        return after in (".", ")") and has_item and self.tokens.opens_line(first)

    def _close_bracket(self, number: Number, start: int) -> bool:
        """Takes in the brackets of "$(40) million" and "(3.5)%", which can only be negative."""
        if self.words[start - 1] != "(" or self.words[number.end] != ")":
            return False
        after, language = self.words[number.end + 1], self.language
        scale = language.scales.get(after)
        if not scale and self.tokens.joined(number.end + 1):
            scale = language.scale_letters.get(after)
        if not (number.prefixed or scale or after == "%"):
            return False
        number.first, number.end = min(number.first, start - 1), number.end + 1 + bool(scale)
        if scale:
            number.value, number.scale = number.value * scale, scale
        return True

    def _add_unit(self, number: Number, prefix: Unit | None) -> None:
        unit = self._suffix(number)
        if prefix and unit and not self._refines(unit, prefix):
            unit = None
        if unit:
            number.end = unit.end
        if unit := unit or prefix:
            number.units = unit.codes
            number.value, number.scale = number.value * unit.scale, number.scale * unit.scale

    def _suffix(self, number: Number) -> Unit | None:
        tokens, words, language, index = self.tokens, self.words, self.language, number.end
        if words[index] in ("-", "+") and (tokens.joined(index) or tokens.is_word(index + 1)):
            if not tokens.is_word(index + 1):
                return None
            index += 1
        elif number.scale > 1:
            index += words[index] == "." and len(words[index - 1]) <= 4 and words[index - 1] != "m"
            index = tokens.skip(index, language.links, 2)
        if words[index] == "(" and words[index + 2] == ")" and number.prefixed:
            unit = read_unit(tokens, index + 1, language)
            return unit and unit._replace(end=index + 3)
        unit = read_unit(tokens, index, language)
        if not unit:
            return None
        year = number.is_plain and is_year(words[number.numeral])
        if unit.end == index + 1 and words[index] in language.weak_units:
            if year or number.prefixed or tokens.is_hyphen(unit.end) and len(words[index]) == 1:
                return unit if tokens.joined(index) and not number.prefixed else None
        return None if self._opens_next_number(unit, year or number.prefixed) else unit

    def _opens_next_number(self, unit: Unit, is_complete: bool) -> bool:
        """Whether a currency between two numbers belongs to the second: "in 2027 $5m"."""
        tokens = self.tokens
        if not tokens.is_digits(unit.end):
            return False
        if not read_prefix(tokens, unit.end, unit.first, self.language):
            return False
        is_day = self.words[unit.first - 2] in self.language.months
        return tokens.joined(unit.end) or is_complete or is_day

    def _refines(self, suffix: Unit, prefix: Unit) -> bool:
        """Whether a unit after "$5 million" says which dollar it is."""
        if not is_money(suffix.codes, self.language):
            return False
        if self.tokens.between(prefix.first, prefix.end) == "$":
            return True
        return set(suffix.codes) <= set(prefix.codes)

    def _add_sign(self, number: Number) -> None:
        words, sign = self.words, number.first - 1
        if sign < self.done:
            return
        if words[sign] == "(" and words[number.end] == ")":
            # In brackets, an amount is a loss only where a value is due: "Net income: ($40M)".
            is_due = words[sign - 1] in self.language.value_leads
            if not is_due or (number.is_plain and is_year(words[number.numeral])):
                return
            number.end += 1
        elif words[sign] in self.language.minus:
            if words[sign - 1] in self.language.not_minus or (self.found and sign == self.done):
                return
        elif words[sign] != "-" or not self._is_minus_sign(sign):
            return
        number.value, number.first = -number.value, sign

    def _is_minus_sign(self, index: int) -> bool:
        tokens = self.tokens
        if not tokens.joined(index + 1):
            return False
        if tokens.opens_line(index):
            return not self.has_tight_bullets
        return not tokens.joined(index) or self.words[index - 1] in (
            "(",
            "[",
            ":",
            "=",
            "|",
            "~",
            '"',
        )

    def _other_readings(self, index: int, amount: Amount, number: Number) -> tuple[Measure, ...]:
        if self.tokens.written[amount.end - 1] == "m" and not number.units:
            return ((number.value / amount.scale, "m"),)
        if self.words[index + 1] == "/" and (fraction := read_slashed(self.tokens, index)):
            return ((fraction[0], None),)
        return ()

    def _adds_cents(self, cents: Number) -> bool:
        """Joins "5 dollars and 20 cents" into one amount."""
        if not self.found or cents.units not in (("cent",), ("pence",)):
            return False
        whole = self.found[-1]
        gap = self.tokens.skip(whole.end, self.language.conjunctions, 1)
        if gap != cents.first or whole.prefixed or not is_money(whole.units, self.language):
            return False
        whole.value, whole.end = whole.value + cents.value / 100, cents.end
        return True


def _share_in_range(left: Number, right: Number, tokens: Tokens, language: Language) -> None:
    """Gives both ends of "$3-5 million" or "between 10 and 15%" the scale and the unit."""
    if not _is_range(left, right, tokens, language):
        return
    if left.units and right.units and left.units != right.units:
        return
    if right.prefixed and not left.prefixed:
        return  # "rose 3 to $5 million"
    if left.scale == 1 and right.scale > 1 and (left.prefixed or not left.units):
        # "From 800 to 1.2 million" starts at 800.
        if abs(left.value) < 10 * abs(right.value) / right.scale:
            left.value, left.scale = left.value * right.scale, right.scale
            left.also = tuple((left.value / right.scale, unit) for _, unit in right.also if unit)
    if not left.units:
        left.units, left.tail = right.units, right.tail
    elif left.prefixed and not right.units:
        is_amount = right.scale > ONE or not tokens.is_word(right.end) or tokens.is_hyphen(left.end)
        if is_amount and not is_year(tokens.words[right.numeral]):
            right.units = left.units


def _is_range(left: Number, right: Number, tokens: Tokens, language: Language) -> bool:
    words = tokens.words
    link = left.end + (words[left.end] == "." and left.scale > 1)
    if right.first - link != 1 and words[link : link + 3 : 2] != ["-", "-"]:
        return False
    if right.first - link > 3 or words[left.first - 1] in language.months:
        return False
    opened = words[left.first - 1] in language.range_openers
    if left.is_plain and is_year(words[left.numeral]):
        is_near = right.scale == 1 and left.value < right.value < 5 * left.value
        if not is_near:
            return False  # "rose in 2026 to 5%"
    if words[link] in language.conjunctions:
        return opened or (left.is_plain and right.units == ("%",))
    return words[link] == "-" or words[link] in language.range_words
