"""Every number in a text, with its sign and unit."""

import re
from itertools import pairwise

from grader.matching.dates import read_clock
from grader.matching.language import Codes, Number, Phrases, Tokens, is_unspaced, is_year
from grader.matching.numerals import (
    has_leading_point,
    is_unread_scale,
    read_amount,
    read_scale,
    read_slashed,
)
from grader.matching.units import UnitMention, is_money, money_or_weight, read_prefix, read_unit

_CITATION = r"""(?xi)(?=[\[(【<^\ue200])(?:
      【[^【】\n]{0,40}†[^【】\n]{0,200}】 | 【\d{1,3}】 | \ue200[^\ue201\n]{1,200}\ue201
    | \[\^?(?:\d{1,3}|\d\d?(?:[ ]?[-,;:][ ]?\^?\d\d?){1,20})\] | \[\^[\w-]{1,40}\]
    | (?<!\d)\^\d{1,3}\^ | \[oaicite:\d+\](?:\{index=\d+\})?
    | [\[(][^\[\]()\n]{1,60},[ ]pp?\.[ ]?\d[-\d]{0,9}[\])]
    | <sup>[^<\n]{1,40}</sup>
    )"""
_BRACKETED = r"[\[(【][^\[\]()【】\n\d]{0,30}\d[^\[\]()【】\n]{0,50}[\])】]"
_OPENING = re.compile(r"[\[(【<^\ue200]")
_IN_REFERENCE = frozenset(".,:;#_-)]】")
_UNIT_LETTERS = "XCFVWL"  # times, degrees, volts, watts, litres
_MARKER = re.compile(r"\d\d? ?(?:\)|\.(?!\d))(?! ?(?:\n|$))")  # "1." or "1)"
_INLINE_MARKER = re.compile(r"(?<=[ (])\d\)")


def citations(tokens: Tokens) -> set[int]:
    """Returns the tokens of marks such as "[2, 5]", "【6:1†source】" and "(p. 12)"."""
    if not _OPENING.search(tokens.text):
        return set()
    bracketed = (place for place in tokens.find_all(_BRACKETED) if _is_reference(tokens, place))
    return set().union(*tokens.find_all(_CITATION), *bracketed)


def _is_reference(tokens: Tokens, place: range) -> bool:
    """Says whether brackets hold only places in a source. "(12 pages)" is a count."""
    language, index, is_named = tokens.language, place.start + 1, False
    small = _IN_REFERENCE | language.reference_links | language.conjunctions
    while index < place.stop:
        if (name := language.references.at(tokens, index)) and not tokens.is_digits(index - 1):
            index, is_named = name[1], True
        elif tokens.is_digits(index) or tokens.words[index] in small:
            index += 1
        else:
            return False
    return is_named


def label_end(tokens: Tokens, index: int, earliest: int) -> int | None:
    """Finds where the label ends that these digits are part of. It starts from `earliest` on."""
    if name := tokens.language.names.at(tokens, index) or read_clock(tokens, index):
        return name[1]
    if (
        _ends_name(tokens, index, earliest)
        or _opens_name(tokens, index)
        or _is_marker(tokens, index)
    ):
        return index + 1
    return None


def _ends_name(tokens: Tokens, index: int, earliest: int) -> bool:
    """Says whether the digits end a name, as in "A320" and "COVID-19"."""
    hyphenated = tokens.is_hyphen(index - 1)
    before = index - 1 - hyphenated
    word = tokens.words[before]
    if not tokens.joined(index) or before < earliest or word in tokens.language.number_prefixes:
        return False
    # A script without capitals puts no space before a number.
    is_name = tokens.is_capitalised(before) if hyphenated else word.islower() or word == "_"
    return is_name or word in tokens.language.rank_prefixes


def _opens_name(tokens: Tokens, index: int) -> bool:
    """Says whether the digits open a name, as in "5G" and "10-K"."""
    language, hyphenated = tokens.language, tokens.is_hyphen(index + 1)
    after = index + 1 + hyphenated
    letter = tokens.written[after]
    if len(letter) != 1 or not letter.isupper() or not tokens.joined(after):
        return False
    if hyphenated or (tokens.joined(after + 1) and tokens.is_digits(after + 1)):
        return True
    is_money = language.symbols.at(tokens, after) or language.symbols.at(tokens, after + 1)
    is_scale = letter.lower() in language.scale_letters and letter != "G"
    return not (is_money or is_scale or letter in _UNIT_LETTERS)


def _is_marker(tokens: Tokens, index: int) -> bool:
    """Says whether the digits number a list's item."""
    if not tokens.match(_MARKER, index):
        return False
    if tokens.match(_INLINE_MARKER, index):
        near = tokens.text[max(0, tokens.starts[index] - 1000) : tokens.starts[index] + 1000]
        if re.search(r"\b1\) ", near) and re.search(r"\b2\) ", near):
            return True
    return tokens.words[tokens.skip(index - 1, ("#", "(", ">"), 6, step=-1)] in ("", "\n")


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


_TOKENS_BEFORE = 12
_BREAKS = frozenset("\n.,;|。、")


def is_a_fall(tokens: Tokens, number: Number) -> bool:
    """Says whether a number is the size of a fall, or a loss. "Fell to 3%" is neither."""
    words, language = tokens.words, tokens.language
    last = tokens.skip(number.first - 1, language.hedges, 2, step=-1)
    link = last - 2 if words[last - 1] in language.articles else last  # "by an annualised 2%"
    before = tokens.skip(last, language.fall_links, 3, step=-1)
    before -= words[before].endswith("ly")
    after = tokens.skip(number.tail, language.fall_links | language.particles, 2)
    return bool(
        language.falls.before(tokens, before + 1)
        or language.falls_after.at(tokens, after)
        or (words[last] in language.articles and language.falls.at(tokens, after))
        or (words[link] in language.fall_links and _is_said_before(tokens, link, language.falls))
        or is_a_loss(tokens, number)
    )


def is_a_loss(tokens: Tokens, number: Number) -> bool:
    """Says whether an amount is called a loss: "the loss widened to $40m", "$40m in losses"."""
    language = tokens.language
    for heading in map(language.tokens, number.headings):
        if any(language.losses.find_all(heading)):
            return not any(language.gains.find_all(heading))  # "Profit (loss)"
    links = language.fall_links | language.heading_leads | language.particles
    after = tokens.skip(number.tail, links, 4)
    has_article = tokens.words[number.first - 1] in language.articles
    if has_article and tokens.is_hyphen(after + 1):
        after = tokens.skip(after + 3, links, 2)  # "a $7m full-year net loss"
    return not language.gains.at(tokens, after) and bool(
        language.losses.at(tokens, after)
        or (has_article and tokens.is_word(after) and language.losses.at(tokens, after + 1))
        or _is_said_before(tokens, number.first - 1, language.losses)
    )


def _is_said_before(tokens: Tokens, last: int, sought: Phrases[bool]) -> bool:
    """Walks back through a clause to a sought word, unless something else is measured first."""
    words, language = tokens.words, tokens.language
    is_loss = sought is language.losses
    stops = _BREAKS | language.conjunctions | language.contrasts
    for index in range(last, max(-1, last - _TOKENS_BEFORE), -1):
        word, before = words[index], words[index - 1]
        if sought.at(tokens, index):
            return True
        is_restated = word == "," and words[index + 1] in language.alternatives
        is_verb = word in language.verbs or word.endswith(language.verb_endings)
        is_figure = tokens.is_digits(index) and not (
            is_year(word) or before in language.part_letters
        )
        if (
            (word in stops and not is_restated)
            or language.clause_words.at(tokens, index)
            or ((is_loss or before in language.loss_bases) and language.gains.at(tokens, index))
            or (is_verb and word not in language.loss_links)
            or (is_figure and not is_loss)
        ):
            break
    return False
