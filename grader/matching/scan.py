"""One text, read once for all its facts, and values as people write them in fixtures."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property, lru_cache

from grader.core.facts import Period, Span
from grader.matching.dates import clocks, scan_dates
from grader.matching.fields import complete_from_fields
from grader.matching.language import Codes, Date, Language, Measure, Mention, Number, load_language
from grader.matching.negation import Negations
from grader.matching.numbers import scan_numbers
from grader.matching.numerals import is_unread_scale
from grader.matching.reading import read
from grader.matching.units import named_unit

_LAST_YEAR = 2999
# A time in the next field of a form or of JSON: "Time: 2 pm".
_TIME_LINE = r"\n?(?:[-*•] )?(?:[^\W\d]+(?: [^\W\d]+)?: ?)?\d\d?(?::\d\d| ?[aApP]\.?[mM])"


class Scan:
    """What was found in one text. Each part is worked out on first use."""

    def __init__(self, text: str, language: Language) -> None:
        self.original, self.language = text, language
        self.reading = read(text)
        self.tokens = language.tokens(self.reading.text)

    @cached_property
    def numerals(self) -> list[Number]:
        """The numbers, including those that are the days and years of dates."""
        numbers = scan_numbers(self.tokens)
        complete_from_fields(numbers, self.tokens, self.reading, self.original)
        return numbers

    @cached_property
    def numbers(self) -> list[Number]:
        return list(filter(self.is_number, self.numerals))

    def numerals_sized(self, least: Decimal, most: Decimal) -> list[Number]:
        """Lists, in the text's order, the numerals that may state a size between these two."""
        sizes = self._sizes
        found = sizes[bisect_left(sizes, (least, 0)) : bisect_right(sizes, (most, len(sizes)))]
        return [self.numerals[place] for place in sorted({place for _, place in found})]

    @cached_property
    def _sizes(self) -> list[tuple[Decimal, int]]:
        numerals = enumerate(self.numerals)
        return sorted((abs(value), at) for at, number in numerals for value, _ in number.measures())

    @cached_property
    def dates(self) -> list[Date]:
        return scan_dates(self.tokens, self.numerals)

    @cached_property
    def negations(self) -> Negations:
        return Negations(self.tokens)

    @property
    def has_negation(self) -> bool:
        return bool(self.negations.inside(range(self.tokens.count)))

    @cached_property
    def _in_dates(self) -> set[int]:
        return {index for date in self.dates if date.hides_numbers for index in date.places}

    def is_number(self, numeral: Number) -> bool:
        """Says whether it is no part of a date. A lone year may be a count too."""
        is_amount = numeral.prefixed or numeral.value > _LAST_YEAR
        return is_amount or numeral.numeral not in self._in_dates

    def times_of(self, day: Date) -> Iterator[tuple[str, Mention]]:
        """Yields each time in a day's sentence that no other day is nearer to, and the tokens of
        both together.
        """
        tokens, places = self.tokens, self.tokens.sentence(day.first)
        if places.stop < tokens.count and tokens.match(re.compile(_TIME_LINE), places.stop):
            places = range(places.start, tokens.sentence(places.stop).stop)
        days = [date for date in self.dates if date.period.day and date.first in places]
        for time, first, end in clocks(tokens, places):
            own, *others = (max(date.first - end, first - date.end) for date in (day, *days))
            if own <= min(others):
                yield time, Mention(min(first, day.first), max(end, day.end))

    def span(self, found: Mention) -> Span:
        """Returns where a mention stands in the text as it was written."""
        return self.reading.original_span(*self.tokens.span(found.first, found.end))


# A scan takes many times its text's memory, so the longer the texts, the fewer are remembered.
_CACHES = {
    characters: lru_cache(maxsize=texts)(Scan)
    for characters, texts in ((5_000, 48), (50_000, 32), (math.inf, 2))
}


@lru_cache(maxsize=1)  # a summary's facts are checked one after another
def scan(text: str, language: str = "en") -> Scan:
    cached = next(cache for most, cache in _CACHES.items() if len(text) <= most)
    return cached(text, load_language(language))


_SCIENTIFIC = r"[-+]?\d{1,28}(?:\.\d{0,28})?[eE][-+]?\d\d?"
_ZONE = r"\.? ?(?:Z|UTC|GMT)?(?:[-+]\d\d?(?::?\d\d)?)?"
_NOUN = r"\.? *(?<=[. ])([^\W\d_]{2,}(?:[ -][^\W\d_]+){0,2})"


def parse_number(text: str, language: str = "en") -> Measure:
    """Returns the value and unit of "$4.2bn", "4,200", "12.5%" or "450 jobs"."""
    text, own = text.strip(), load_language(language)
    if re.fullmatch(_SCIENTIFIC, text):
        return Decimal(text), None
    if own.decimal_mark == "," and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        decimal = re.sub(",?0+$", "", text) if text.endswith("0") else f"{text}0"
        raise ValueError(
            f"'{text}' is ambiguous in {own.name}; write {text.replace(',', '')} or {decimal}"
        )
    written = re.sub(r"^\+|(?<=^[-−–]) +|(?<=\d)_(?=\d{3})", "", text)
    for tried in (own, load_language("en")):
        # After a colon, brackets make an amount negative and "1." opens no list.
        scanned = Scan(f": {written}", tried)
        numbers, tokens = scanned.numbers, scanned.tokens
        if len(numbers) > 1:
            raise ValueError(
                f"'{text}' holds more than one number; give each its own fact, or use a tolerance"
            )
        if not numbers and is_unread_scale(tokens, 2):
            raise ValueError(
                f"'{text}' holds a word that is no scale in {own.name}; write the digits"
            )
        if numbers and (number := numbers[0]).first == 1:
            rest = tokens.text[tokens.ends[number.end - 1] :]
            may_be_metres = "m" in dict(number.also).values()
            if may_be_metres or rest.strip().lower() in tried.scale_letters:
                raise ValueError(f"'{text}' is ambiguous; write the scale or the unit in full")
            if not rest.strip(". "):
                return number.value, number.unit and _one_unit(number.units, text, tried)
            if not number.units and (noun := re.fullmatch(_NOUN, rest)):
                _refuse_misspelt_scale(noun[1], text, tried)
                return number.value, noun[1]
        if re.search(r"\d[.,]\d{3}", written):
            break  # English would read the separator otherwise
    raise ValueError(f"'{text}' is not a number; write one like 4200, 4.2e9, '$4.2bn' or '12.5%'")


def _refuse_misspelt_scale(noun: str, text: str, language: Language) -> None:
    scales, word = {*language.scales, *load_language("en").scales}, noun.split()[0].lower()
    long_scales = [scale for scale in scales if len(scale) > 5]
    if word in scales or get_close_matches(word, long_scales, cutoff=0.85):
        raise ValueError(f"'{word}' in '{text}' is no scale in {language.name}; write the digits")


def _one_unit(codes: Codes, text: str, language: Language) -> str:
    currencies = [code for code in codes if code in language.currency_codes]
    if len(currencies) > 1 and "USD" not in currencies:
        *others, last = currencies
        raise ValueError(f"'{text}' could mean {', '.join(others)} or {last}; use the code")
    return codes[0]


def normalise_unit(text: str) -> str:
    """Gives a unit its code: "€" and "euros" become EUR. An unknown noun stays as it is."""
    name, english = read(text).text.strip(), load_language("en")
    if "|" in name:
        return "|".join(map(normalise_unit, name.split("|")))
    if name.upper() in english.currency_codes:
        return name.upper()
    if codes := named_unit(name, english):
        return _one_unit(codes, name, english)
    if not any(map(str.isalpha, name)) or name[0].isdecimal():
        raise ValueError(f"'{text}' is not a unit; write one like USD, % or km")
    words = re.findall(r"\w+", name.lower())
    is_money = re.search(r"[$€£¥]", name) or english.currency_codes.intersection(name.split())
    if english.scales.keys() & words or (is_money and english.scale_letters.keys() & words):
        raise ValueError(f"the unit '{text}' holds a scale; put that in the value, as in 4.2e9")
    return name


def parse_period(text: str, language: str = "en") -> Period:
    """Returns the period of "2027-09-30", "30 September 2027", "Q3 2027" or "2027"."""
    text = text.strip()
    for tried in map(load_language, (language, "en")):
        day, time = _day_and_time(text, tried)
        scanned = Scan(day, tried)
        if not scanned.dates:
            continue
        (date, *others), tokens = scanned.dates, scanned.tokens
        period = date.period
        if re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", text):
            return period  # "2011-12" is December here
        if others:
            raise ValueError(f"'{text}' holds more than one date; give each its own fact")
        # Only a weekday, "the" or a comma may stand beside it.
        taken = {*date.places, *tokens.places_of((",", "."))}
        small = tried.date_words.find_all(tokens)
        taken.update(first for kind, first, _ in small if kind in ("of", "fiscal", "weekday"))
        if len(taken) < tokens.count:
            continue
        if date.ambiguous and tried.month_first:
            other = Period(period.year, period.day, period.month)
            raise ValueError(f"'{text}' is ambiguous; write {period} or {other}")
        if date.impossible or (time and not period.day):
            break
        return replace(period, time=time)
    raise ValueError(
        f"'{text}' is not a date; write one like 2027-09-30, 2027-09, 2027-Q3, 2027-H1 or 2027"
    )


def _day_and_time(text: str, language: Language) -> tuple[str, str | None]:
    """Parts "1 June 2027 at 2 pm" into the day and "14:00". A zone's offset is dropped."""
    tokens = language.tokens(read(text).text)
    time, first, end = next(clocks(tokens, range(tokens.count)), (None, 0, 0))
    if not time or not re.fullmatch(_ZONE, tokens.text[tokens.ends[end - 1] :]):
        return text, None
    lead = language.clock_leads.before(tokens, first)
    return tokens.text[: tokens.starts[lead[1] if lead else first]], time
