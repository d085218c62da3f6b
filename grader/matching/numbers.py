"""Every number in a text, with its sign and unit."""

import re
from itertools import pairwise

from grader.matching.amounts import is_unread_scale, read_amount, read_scale
from grader.matching.labels import citations, label_end
from grader.matching.mentions import Codes, Number, is_year
from grader.matching.numerals import has_leading_point, read_slashed
from grader.matching.tokens import Tokens, is_unspaced
from grader.matching.units import UnitMention, is_money, money_or_weight, read_prefix, read_unit

_TIGHT_BULLET = re.compile(r"\n ?-[^\W\d]")
_MINUS = re.compile(r"""(?<![^\s(\[:=|~",、。「])-(?! )""")
_BEFORE_UNIT = re.compile(r"[,.]-|[-+] ?(?=[^\W\d])")  # "5,- Euro", "5-year", "5+ years"


def scan_numbers(tokens: Tokens) -> list[Number]:
    """Finds the numbers, in the order of the text. Days and years are among them."""
    scanner, language, cited = _NumberScanner(tokens), tokens.language, citations(tokens)
    compound = language.compounds and language.compound_number.fullmatch
    openers = language.number_openers
    places = [
        index
        for index, word in enumerate(tokens.words)
        if word in openers or "0" <= word < ":" or (compound and compound(word))
    ]
    for index in places:
        if index >= scanner.done and index not in cited:
            scanner.read(index)
    for right, left in pairwise(reversed(scanner.found)):
        if right.first - left.end <= 3 and _is_range(tokens, left, right):
            _share_in_range(tokens, left, right)
    return scanner.found


class _NumberScanner:
    """Reads a text's numbers one after another."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.words, self.language = tokens, tokens.words, tokens.language
        self.found: list[Number] = []
        self.done = 0  # tokens before this one belong to an earlier number
        self.has_tight_bullets = _TIGHT_BULLET.search("\n" + tokens.text)

    def read(self, index: int) -> None:
        tokens, words, language = self.tokens, self.words, self.language
        if words[index] in language.bare_articles and not (
            words[index + 1] in language.scales or words[index + 1] in language.fractions
        ):
            return
        start = index - has_leading_point(tokens, index)
        inner_sign = words[start - 1]  # "$-40", "$(40)"
        prefix = self._prefix(index, start - (inner_sign in ("-", "(")))
        if not prefix and tokens.is_digits(index) and (end := label_end(tokens, index, self.done)):
            self.done = end
            return
        amount = read_amount(tokens, index, prefix.codes if prefix else self._range_money(index))
        if not amount:
            return
        value, end, scale = amount
        if is_unread_scale(tokens, end) and not read_unit(tokens, end):
            self.done = end + 1 + tokens.joined(end + 1)
            return
        if tokens.is_word(index) and language.clock_words.at(tokens, end):
            self.done = end  # "nine p.m."
            return
        number = Number(prefix.first if prefix else start, end, value, scale, index, bool(prefix))
        number.first -= words[number.first - 1] in language.leading_fractions
        if number.first > self.done and words[number.first - 1] in language.leading_scales:
            number.first -= 1
            number.multiply(language.leading_scales[words[number.first]])
        is_bracketed = inner_sign == "(" and self._close_bracket(number, start - 1)
        self._add_unit(number, prefix)
        if is_bracketed or (prefix and inner_sign == "-") or self._take_sign(number):
            number.value = -number.value
        if tokens.written[end - 1] == "m" and not number.units:
            number.also = ((number.value / scale, "m"),)
        elif fraction := read_slashed(tokens, index):
            number.also = ((fraction[0], None),)
        self.done = number.tail = number.end
        if not self._adds_cents(number):
            self.found.append(number)

    def _range_money(self, index: int) -> Codes:
        """Returns the currency before the range that a number ends: "₹5-8L"."""
        if self.done != index - 1 or not self.found or not self.found[-1].prefixed:
            return ()
        is_linked = self.words[index - 1] in ("-", *self.language.range_words)
        return self.found[-1].units if is_linked else ()

    def _prefix(self, index: int, end: int) -> UnitMention | None:
        tokens, words, language = self.tokens, self.words, self.language
        leading = language.leading_units.before(tokens, end)
        if leading and leading[1] >= self.done:
            return UnitMention(*leading, end)
        is_dash = words[end] == "-" and not tokens.joined(index)
        is_aside = words[end] == "(" and ")" not in words[index + 1 : index + 3]
        if not tokens.is_digits(index) or is_dash or is_aside:
            return None
        prefix = read_prefix(tokens, end, self.done)
        if prefix and prefix.first + 1 == prefix.end and words[prefix.first] in language.weak_units:
            is_scaled = words[index + 1] in {*language.scales, *language.scale_letters}
            if not is_scaled and (len(words[index]) < 3 or is_year(words[index])):
                return None  # "TOP 10", "COP 2027"
        return prefix

    def _close_bracket(self, number: Number, opening: int) -> bool:
        """Takes in the brackets of "$(40) million" and "(3.5)%", which can only be negative."""
        tokens, end = self.tokens, number.end + 1
        letter = tokens.joined(end) and self.language.scale_letters.get(self.words[end])
        scale = (letter, end + 1) if letter else read_scale(tokens, end)
        if self.words[number.end] != ")" or not (
            number.prefixed or scale or self.words[end] == "%"
        ):
            return False
        number.first, number.end = min(number.first, opening), end
        if scale:
            number.multiply(scale[0])
            number.end = scale[1]
        return True

    def _add_unit(self, number: Number, prefix: UnitMention | None) -> None:
        unit = self._suffix(number)
        if unit and (not prefix or self._refines(unit, prefix)):
            number.end = unit.end
        else:
            unit = prefix
        if unit:
            number.units = unit.codes
            if "lb" in unit.codes[1:]:
                number.units = money_or_weight(self.tokens, number)
            number.multiply(unit.scale)

    def _suffix(self, number: Number) -> UnitMention | None:
        tokens, words, language, index = self.tokens, self.words, self.language, number.end
        if mark := tokens.match(_BEFORE_UNIT, index):
            index = tokens.after(mark.end())
        elif number.scale > 1:
            index += words[index] == "." and 1 < len(words[index - 1]) <= 4  # "Mio. Euro"
            index = tokens.skip(index, language.links, 2)
        if words[index] == "(" and words[index + 2] == ")" and number.prefixed:
            unit = read_unit(tokens, index + 1)
            return unit and unit._replace(end=index + 3)
        unit = read_unit(tokens, index)
        if not unit:
            return None
        # After a price, a year or a day, "won" and "marks" are verbs.
        is_dated = is_year(words[number.numeral]) or words[number.first - 1] in language.months
        is_complete = number.prefixed or (number.is_plain and is_dated)
        is_weak = unit.end == index + 1 and words[index] in language.weak_units
        if is_weak and is_complete and not tokens.joined(index):
            return None
        # A currency between two numbers may belong to the second: "in 2027 $5m".
        opens_next = tokens.is_digits(unit.end) and (is_complete or tokens.joined(unit.end))
        if opens_next and not is_unspaced(words[index]) and read_prefix(tokens, unit.end, index):
            return None
        return unit

    def _refines(self, suffix: UnitMention, prefix: UnitMention) -> bool:
        """Says whether a unit after "$5 million" says which dollar it is."""
        is_dollar = self.tokens.between(prefix.first, prefix.end) == "$"
        return (
            is_money(suffix.codes, self.language)
            if is_dollar
            else {*suffix.codes} <= {*prefix.codes}
        )

    def _take_sign(self, number: Number) -> bool:
        """Takes in the minus before a number, or the brackets that stand for one, if it has any."""
        tokens, words, language, sign = self.tokens, self.words, self.language, number.first - 1
        before = words[sign - 1]
        if words[sign] == "(" and words[number.end] == ")":
            # In brackets, an amount is a loss only where a value is due: "Net income: ($40M)".
            is_dated = is_year(tokens.between(number.first, number.end))
            is_negative = before in language.value_leads and not is_dated
            number.end += is_negative
        elif words[sign] in language.minus:
            is_negative = before not in language.not_minus and not (
                self.found and sign == self.done
            )
        elif words[sign] != "-":
            return False
        elif is_unspaced(before):  # but not "3月-5月"
            is_negative = tokens.joined(number.first) and (sign > self.done + 1 or not self.found)
        else:
            is_bullet = self.has_tight_bullets and before in ("", "\n")
            is_negative = bool(tokens.match(_MINUS, sign)) and not is_bullet
        number.first -= is_negative
        return is_negative

    def _adds_cents(self, cents: Number) -> bool:
        """Joins "5 dollars and 20 cents" into one amount."""
        if not self.found or cents.unit not in ("cent", "pence"):
            return False
        whole = self.found[-1]
        gap = self.tokens.skip(whole.end, self.language.conjunctions)
        if gap != cents.first or whole.prefixed or not is_money(whole.units, self.language):
            return False
        whole.value, whole.end = whole.value + cents.value / 100, cents.end
        return True


def _is_range(tokens: Tokens, left: Number, right: Number) -> bool:
    """Says whether two numbers are the ends of "$3-5 million" or "between 10 and 15%"."""
    words, language = tokens.words, tokens.language
    if left.units and right.units and left.units != right.units:
        return False
    if right.prefixed and not left.prefixed:
        return False  # "rose 3 to $5 million"
    if left.is_plain and is_year(words[left.numeral]):
        if right.scale > 1 or not left.value < right.value < 5 * left.value:
            return False  # "rose in 2026 to 5%"
    elif left.is_plain and words[left.first - 1] in language.months:
        return False
    articles = language.definite if right.unit == "%" else ()  # "entre el 3 y el 5 %"
    between = words[left.end + (left.scale > 1 and words[left.end] == ".") : right.first]
    links = [word for word in between if word != "-" and word not in articles]
    if len(links) != 1:
        return between == ["-"]
    if links[0] in language.conjunctions:
        return words[tokens.skip(left.first - 1, articles, step=-1)] in language.range_openers
    return links[0] in language.range_words


def _share_in_range(tokens: Tokens, left: Number, right: Number) -> None:
    """Gives both ends of a range the scale and the unit."""
    lacks_scale = left.scale == 1 < right.scale and (left.prefixed or not left.units)
    # "From 800 to 1.2 million" starts at 800.
    if lacks_scale and abs(left.value) < 10 * abs(right.value) / right.scale:
        left.also = tuple((left.value, unit) for _, unit in right.also if unit)
        left.multiply(right.scale)
    # "$3m to 5 charities", and "$3m through 2027".
    is_other = right.scale == 1 and (
        tokens.is_word(right.end) or is_year(tokens.words[right.numeral])
    )
    if not left.units:
        left.units, left.tail = right.units, right.tail
    elif left.prefixed and (tokens.is_hyphen(left.end) or not is_other):
        right.units = left.units
