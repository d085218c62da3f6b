"""Every number in a text, with its sign and unit."""

import re

from grader.matching.amounts import is_unread_scale, read_amount
from grader.matching.labels import citations, label_end
from grader.matching.language import Language
from grader.matching.mentions import Measure, Number, is_year
from grader.matching.numerals import Amount, has_leading_point, read_slashed
from grader.matching.ranges import share_in_range
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import UnitMention, is_money, money_or_weight, read_prefix, read_unit

_TIGHT_BULLET = re.compile(r"\n ?-[^\W\d]")
_BEFORE_MINUS = frozenset('([:=|~",、。「')


def scan_numbers(tokens: Tokens, language: Language) -> list[Number]:
    """Finds the numbers, in the order of the text. Days and years are among them."""
    scanner = _Scanner(tokens, language)
    compound = language.compound_number.fullmatch if language.compounds else None
    openers = language.number_openers
    places = [
        index
        for index, word in enumerate(tokens.words)
        if word in openers or "0" <= word < ":" or (compound and compound(word))
    ]
    cited = citations(tokens, language)
    for index in places:
        if index >= scanner.done and index not in cited:
            scanner.read(index)
    for right in range(len(scanner.found) - 1, 0, -1):
        share_in_range(scanner.found[right - 1], scanner.found[right], tokens, language)
    return scanner.found


class _Scanner:
    def __init__(self, tokens: Tokens, language: Language) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, language
        self.found: list[Number] = []
        self.done = 0  # tokens before this one belong to an earlier number
        self.has_tight_bullets = bool(_TIGHT_BULLET.search("\n" + tokens.text))

    def read(self, index: int) -> None:
        tokens = self.tokens
        if self.words[index] in self.language.bare_articles and not self._may_follow_article(index):
            return
        start = index - (tokens.is_digits(index) and has_leading_point(tokens, index))
        inner_sign = self.words[start - 1] in ("-", "(")  # "$-40", "$(40)"
        prefix = self._prefix(index, start - inner_sign)
        is_bare = not prefix and tokens.is_digits(index)
        if is_bare and (end := label_end(tokens, index, self.done, self.language)):
            self.done = end
            return
        amount = read_amount(tokens, index, self.language, self._money(index, prefix))
        if not amount:
            return
        if tokens.is_word(index) and self.language.clock_words.at(tokens, amount.end):
            self.done = amount.end  # "nine p.m."
            return
        first = prefix.first if prefix else start
        first -= self.words[first - 1] in self.language.leading_fractions
        if first > self.done and (scale := self.language.leading_scales.get(self.words[first - 1])):
            amount, first = Amount(amount.value * scale, amount.end, scale), first - 1
        number = Number(amount.value, (), first, amount.end, index, amount.scale, 0, bool(prefix))
        bracketed = inner_sign and self._close_bracket(number, start)
        self._add_unit(number, prefix)
        if number.end == amount.end and is_unread_scale(tokens, number.end, self.language):
            self.done = number.end + 1 + tokens.joined(number.end + 1)
            return
        if bracketed or (prefix and inner_sign and self.words[start - 1] == "-"):
            number.value = -number.value
        else:
            self._add_sign(number)
        number.also = self._other_readings(index, amount, number)
        self.done = number.tail = number.end
        if not self._adds_cents(number):
            self.found.append(number)

    def _may_follow_article(self, index: int) -> bool:
        following = self.words[index + 1]
        return following in self.language.scales or following in self.language.fractions

    def _money(self, index: int, prefix: UnitMention | None) -> tuple[str, ...]:
        """Returns the currency before a number, or before the range that it ends: "₹5-8L"."""
        if prefix or not self.found:
            return prefix.codes if prefix else ()
        last, link = self.found[-1], self.words[index - 1]
        is_linked = last.end == index - 1 and (link == "-" or link in self.language.range_words)
        return last.units if is_linked and last.prefixed else ()

    def _prefix(self, index: int, end: int) -> UnitMention | None:
        tokens, word = self.tokens, self.words[index]
        leading = self.language.leading_units.before(tokens, end)
        if leading and leading[1] >= self.done:
            return UnitMention(leading[0], leading[1], end)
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

    def _add_unit(self, number: Number, prefix: UnitMention | None) -> None:
        unit = self._suffix(number)
        if prefix and unit and not self._refines(unit, prefix):
            unit = None
        if unit:
            number.end = unit.end
        if unit := unit or prefix:
            number.units = unit.codes
            if "lb" in unit.codes[1:]:
                number.units = money_or_weight(self.tokens, number, self.language)
            number.value, number.scale = number.value * unit.scale, number.scale * unit.scale

    def _suffix(self, number: Number) -> UnitMention | None:
        tokens, words, language, index = self.tokens, self.words, self.language, number.end
        if words[index] in (",", ".") and words[index + 1] == "-" and tokens.joined(index + 1):
            index += 2  # "5,- Euro"
        elif words[index] in ("-", "+") and (tokens.joined(index) or tokens.is_word(index + 1)):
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
        # After a price, a year or a day, "won" and "marks" are verbs.
        is_dated = is_year(words[number.numeral]) or words[number.first - 1] in language.months
        is_complete = number.prefixed or (number.is_plain and is_dated)
        is_weak = unit.end == index + 1 and words[index] in language.weak_units
        if is_weak and is_complete and (number.prefixed or not tokens.joined(index)):
            return None
        return None if self._opens_next_number(unit, is_complete) else unit

    def _opens_next_number(self, unit: UnitMention, is_complete: bool) -> bool:
        """Says whether a currency between two numbers belongs to the second: "in 2027 $5m"."""
        tokens = self.tokens
        if not tokens.is_digits(unit.end):
            return False
        if not read_prefix(tokens, unit.end, unit.first, self.language):
            return False
        if is_unspaced(self.words[unit.first]):
            return False
        return tokens.joined(unit.end) or is_complete

    def _refines(self, suffix: UnitMention, prefix: UnitMention) -> bool:
        """Says whether a unit after "$5 million" says which dollar it is."""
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
        if is_unspaced(self.words[index - 1]):  # but not "3月-5月"
            return index > self.done + 1 or not self.found
        return not tokens.joined(index) or self.words[index - 1] in _BEFORE_MINUS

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
