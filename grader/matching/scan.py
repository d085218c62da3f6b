"""One text, read once for all the facts that check it."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache

from grader.core.verdicts import Span
from grader.matching.clock import clocks
from grader.matching.dates import scan_dates
from grader.matching.fields import complete_from_fields
from grader.matching.language import Language, load_language
from grader.matching.mentions import Date, Mention, Number
from grader.matching.negation import Negations
from grader.matching.numbers import scan_numbers
from grader.matching.reading import read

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
