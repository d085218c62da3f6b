"""A language's words, a text's tokens, and the numbers and dates among them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import ChainMap
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, compress, count, repeat, takewhile
from typing import Any, Generic, TypeVar, get_args, get_origin

from grader.core.facts import Period, Span
from grader.matching.reading import sentence_ends
from grader.matching.vocabulary import WORDS_FOLDER, word_file

Codes = tuple[str, ...]  # all that a unit may mean, the likeliest first
Measure = tuple[Decimal, str | None]

ONE = Decimal(1)
NO_YEAR = 0
FRACTION_SIGNS = frozenset("¼½¾⅓⅔⅕⅛⅜⅝⅞")
YEARS = frozenset(map(str, range(1000, 2200)))
# The length of each unit of time. A year is twelve months of thirty days.
MINUTES = {
    "minutes": 1,
    "hours": 60,
    "days": 1440,
    "weeks": 10_080,
    "months": 43_200,
    "years": 518_400,
    "decades": 5_184_000,
}
# A power of ten, and the units in which that gives the same measure.
_CONVERSIONS = {
    "bp": (-2, ["pp"]),
    "pp": (2, ["bp"]),
    "cent": (-2, ["USD", "EUR"]),
    "pence": (-2, ["GBP"]),
}


@dataclass
class Mention:
    """The tokens from `first` up to `end`."""

    first: int
    end: int

    @property
    def places(self) -> range:
        return range(self.first, self.end)


@dataclass
class Number(Mention):
    """A number among the tokens."""

    value: Decimal
    scale: Decimal
    numeral: int  # the token of its first digit or number word
    prefixed: bool
    units: Codes = ()
    tail: int = 0  # the token after it, or after the range that it opens
    also: tuple[Measure, ...] = ()  # other readings: "5m" in metres, "3/4" as 0.75
    headings: tuple[str, ...] = ()  # of its cell or JSON value, which may name what it counts

    @property
    def unit(self) -> str | None:
        """The likeliest of its units."""
        return self.units[0] if self.units else None

    @property
    def is_plain(self) -> bool:
        return not self.units and self.scale == 1

    def multiply(self, scale: Decimal) -> None:
        self.value *= scale
        self.scale *= scale

    def measures(self) -> Iterator[Measure]:
        """Yields every value and unit that this number states."""
        yield self.value, None
        for unit in self.units:
            yield self.value, unit
            if unit in _CONVERSIONS:
                power, others = _CONVERSIONS[unit]
                yield from ((self.value.scaleb(power), other) for other in others)
        yield from self.also


@dataclass
class Date(Mention):
    """A date among the tokens. Its period's year may be NO_YEAR."""

    period: Period
    ambiguous: bool = False  # day and month could change places
    impossible: bool = False  # its month has no such day, so only the month is given

    @property
    def is_year(self) -> bool:
        return self.period == Period(self.period.year)

    @property
    def hides_numbers(self) -> bool:
        """Says whether its numerals count nothing. Those of "2000" and of French "sept" may."""
        period = self.period
        return bool(period.day or (period.year and (period.month or len(self.places) > 1)))


def is_year(word: str) -> bool:
    return word in YEARS


T = TypeVar("T")

# These scripts go by the character: they have no spaces or, as Korean, join words to numbers.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Python counts superscripts and fractions as letters, and not the vowel signs of these scripts.
_LETTER = rf"[^\W\d_¹²³¼-¾⁰-⁹⅓-⅞{UNSPACED}]"
_VOWEL_SIGN = "[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0dff]"
_WORD = rf"{_LETTER}++(?:{_VOWEL_SIGN}++{_LETTER}*+)*+"
# For a text with no other script, this is twice as fast, and far quicker to compile.
_LATIN_WORD = "[A-Za-zªµºμÀ-ÖØ-öø-ɏ]++"
_OTHER_SCRIPT = re.compile(r"[^\W\x00-ɏμ]|[\u0300-\u036f]")
_MARGIN = 12


def _split(text: str, whole: str = "") -> list[str]:
    """Returns gaps and tokens by turns."""
    word = _WORD if not text.isascii() and _OTHER_SCRIPT.search(text) else _LATIN_WORD
    return re.split(rf"({whole}{word}(?:'[tT]\b)?|\d+(?:[.,']\d+)*|[^ ])", text)


def cut(phrase: str) -> list[str]:
    is_token = len(phrase) == 1 or (phrase.isascii() and phrase.isalpha())
    return [phrase] if is_token else _split(phrase)[1::2]


class Tokens:
    """A text's tokens in parallel lists, padded so that a scanner may look past either end."""

    def __init__(self, text: str, language: "Language") -> None:
        parts = _split(text, language.whole_words)
        offsets = list(accumulate(map(len, parts)))
        self.text, self.language = text, language
        self.count = len(parts) // 2
        self.written = parts[1::2] + [""] * _MARGIN
        self.words = list(map(str.lower, self.written))
        if "İ" in text:  # Python lowers it to an "i" and a second dot
            self.words = [word.replace("i\u0307", "i") for word in self.words]
        self.starts = offsets[:-1:2] + [len(text) + 1] * _MARGIN
        self.ends = offsets[1::2] + [len(text) + 2] * _MARGIN

    def places_of(self, words: Container[str]) -> list[int]:
        """Returns the tokens that are among these words, in order."""
        return list(compress(count(), map(words.__contains__, self.words)))

    def joined(self, index: int) -> bool:
        """Says whether no space parts this token from the one before."""
        return self.starts[index] == self.ends[index - 1]

    def is_digits(self, index: int) -> bool:
        return "0" <= self.words[index] < ":"  # a reading has no other digits

    def is_word(self, index: int) -> bool:
        return self.words[index][:1].isalpha()

    def is_capitalised(self, index: int) -> bool:
        return self.written[index][:1].isupper()

    def is_hyphen(self, index: int) -> bool:
        """Says whether a token is a dash with no space on either side."""
        return self.words[index] == "-" and self.joined(index) and self.joined(index + 1)

    def skip(self, index: int, words: Container[str], most: int = 1, step: int = 1) -> int:
        """Returns the first index from here whose token is not one of `words`."""
        for _ in range(most):
            if self.words[index] not in words:
                break
            index += step
        return index

    def match(self, pattern: re.Pattern[str], index: int) -> re.Match[str] | None:
        """Matches the text as it is written, from the start of a token."""
        return pattern.match(self.text, self.starts[index])

    def find_all(self, pattern: str) -> list[range]:
        """Returns the tokens of each match in the text."""
        return [self.touched(found.span()) for found in re.finditer(pattern, self.text)]

    def span(self, first: int, end: int) -> Span:
        return self.starts[first], self.ends[end - 1]

    def between(self, first: int, end: int) -> str:
        return self.text[slice(*self.span(first, end))]

    def touched(self, span: Span) -> range:
        """Returns the tokens that a span of the text touches."""
        first = bisect_right(self.ends, span[0], hi=self.count)
        return range(first, max(first + 1, self.after(span[1])))

    def after(self, offset: int) -> int:
        """Returns the first token that starts at or after an offset."""
        return bisect_left(self.starts, offset, hi=self.count)

    @cached_property
    def sentence_starts(self) -> list[int]:
        """The first token of each sentence, and the end of the last."""
        return [0, *map(self.after, sentence_ends(self.text)), self.count + 1]

    def sentence(self, index: int) -> range:
        """Returns the tokens of the sentence that holds this one."""
        place = bisect_right(self.sentence_starts, index)
        return range(*self.sentence_starts[place - 1 : place + 1])


class Phrases(Generic[T]):
    """Phrases with their meanings. A hyphen in the text may stand for a space."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self.openers: dict[Any, Any] = {}  # a trie of words; the key None holds the meaning
        for phrase, meaning in entries:
            node = self.openers
            for word in cut(phrase):
                node = node.setdefault(word, {})
            node.setdefault(None, meaning)

    def at(self, tokens: Tokens, index: int) -> tuple[T, int] | None:
        """Returns the meaning and the end of the longest phrase that starts at a token."""
        words, found = tokens.words, None
        node = self.openers.get(words[index])
        while node:
            index += 1
            if None in node:
                found = node[None], index
            if words[index] == "-" and "-" not in node:
                index += 1
            node = node.get(words[index])
        return found

    def find_all(self, tokens: Tokens) -> Iterator[tuple[T, int, int]]:
        """Yields the meaning, the start and the end of each phrase in a text."""
        done = 0
        for index in tokens.places_of(self.openers):
            if index >= done and (found := self.at(tokens, index)):
                meaning, done = found
                yield meaning, index, done

    def before(self, tokens: Tokens, end: int, longest: int = 4) -> tuple[T, int] | None:
        """Returns the meaning and the start of the longest phrase that ends just before a token."""
        for first in range(max(0, end - longest), end) if self.openers else ():
            found = self.at(tokens, first)
            if found and found[1] == end:
                return found[0], first
        return None


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(f"[{UNSPACED}]", word))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


_SHORTEST_SCALE = 5  # letters: a shorter one opens too many other words
_LONGEST_ENDING = 4
_MILLIONAIRE = "[aeiouáäéеиа]{1,2}[rр]|ير"  # the ending of "milyoner" or "miljonär"


def restore_listed_forms(tokens: Tokens) -> None:
    """Gives its listed form to a scale after digits and to a month before a year, and takes a
    joined "and" or "with" off a word of a figure.
    """
    words, language = tokens.words, tokens.language
    for index in filter(tokens.is_digits, range(tokens.count)):
        words[index + 1] = _scale(words[index + 1], language.scales)
        if language.inflects_months and is_year(words[index]):
            words[index - 1] = _month(words[index - 1], language.months)
    if language.clitics:
        known = {*language.scales, *language.months, *language.named_numbers}
        for index, word in enumerate(words):
            stems = map(word.removeprefix, ("", *language.clitics))
            words[index] = next(filter(known.__contains__, stems), word)


def _scale(word: str, scales: Collection[str]) -> str:
    shortest = max(_SHORTEST_SCALE, len(word) - _LONGEST_ENDING)
    for length in range(len(word), shortest - 1, -1):
        if word[:length] in scales and not re.match(_MILLIONAIRE, word[length:]):
            return word[:length]
    return word


def _month(word: str, months: Collection[str]) -> str:
    """Finds the month that differs from a word only in a vowel at its end, or in a short ending."""
    for month in months if word not in months else ():
        shared = sum(takewhile(bool, map(str.__eq__, word, month)))
        changes_vowel = shared == len(word) - 1 == len(month) - 1 >= 2 and month[-1] in "aeiаяй"
        if changes_vowel or shared >= max(5, len(month) - 3, len(word) - 3):
            return month
    return word


Words = frozenset[str]


class Language:
    """A language's settings and word lists, which the data files explain.

    Each is read from the entry of its own name, as the type that is declared here.
    """

    compounds: bool
    myriads: bool
    syllable_numerals: bool
    drops_last_scale: bool
    m_is_million: bool
    inflects_months: bool
    dotted_ordinals: bool
    era_offset: int
    late_negation: bool
    capital_nouns: bool

    number_words: Words
    number_joiners: Words
    decimal_words: Words
    articles: Words
    lone_scales: Words
    vague: Words
    added_fractions: Phrases[Decimal]
    leading_fractions: dict[str, Decimal]
    group_joiners: Words
    half_suffixes: Words
    links: Words
    minus: Words
    not_minus: Words
    falls: Phrases[bool]
    falls_after: Phrases[bool]
    particles: Words
    fall_links: Words
    losses: Phrases[bool]
    gains: Phrases[bool]
    loss_bases: Words
    loss_links: Words
    plurals: Words
    hedges: Words
    value_leads: Words
    range_words: Words
    range_openers: Words
    number_prefixes: Words
    lengths: Phrases[bool]
    not_lengths: Phrases[bool]
    length_nouns: Words
    names: Phrases[bool]
    references: Phrases[bool]
    reference_links: Words
    rank_prefixes: Words
    respellings: dict[str, str]
    named_numbers: dict[str, Decimal]
    fractions: dict[str, int]
    scales: dict[str, Decimal]
    leading_scales: dict[str, Decimal]
    not_numbers: Phrases[bool]
    noun_endings: Words
    counters: Phrases[bool]
    scale_letters: dict[str, Decimal]

    weak_units: Words
    dotted_symbols: Words
    symbols: Phrases[Codes]
    units: Phrases[Codes]
    scaled_units: dict[str, Codes]
    cased_units: dict[str, Codes]
    per_words: Words
    denominators: dict[str, str]
    weight_words: Words
    money_words: Words
    unit_fields: Words
    counting_leads: Words
    quantity_fields: Words
    name_fields: Words
    value_fields: Words
    comparisons: Words
    slimming: Words
    uncounted: Words
    rate_nouns: Words
    exceptions: Words
    heading_units: dict[str, Codes]
    heading_leads: Words
    heading_scales: dict[str, Decimal]
    leading_units: Phrases[Codes]
    places: Phrases[Codes]

    months: dict[str, int]
    ordinals: Phrases[int]
    doubtful_months: Words
    clock_words: Phrases[str]
    led_clock_words: Phrases[str]
    hour_leads: Phrases[str]
    weekdays: dict[str, int]
    days_on: Phrases[int]
    years_on: Phrases[int]
    decade_endings: Words
    centuries: Words
    year_spans: Words
    clock_leads: Phrases[bool]
    named_hours: dict[str, int]
    short_months: Words
    quarters: Phrases[int]
    year_marks: Phrases[bool]
    ordinal_suffixes: Words
    date_words: Phrases[str]
    part_letters: dict[str, str]

    cues: Phrases[str]
    cue_openers: Words
    limits: Phrases[bool]
    privatives: Words
    modals: Words
    clause_words: Phrases[bool]
    conditions: Words
    contrasts: Words
    relatives: Words
    conjunctions: Words
    alternatives: Words
    auxiliaries: Words
    adverbs: Words
    verbs: Words
    pronouns: Words
    definite: Words
    prepositions: Words
    complements: Words
    asides: Words
    list_openers: Words
    carriers: Words
    correlatives: Words
    finding_leads: Words
    passives: Words
    happenings: Words
    infinitive_marks: Words
    affirming: Words
    negative_suffixes: Words
    negative_prefixes: Words
    pending: Words
    outcomes: Words
    answer_headings: Words
    finding_headings: Words
    presence_words: Words
    test_results: Words
    tests: Words
    value_nouns: Words

    def __init__(self, code: str, region: str) -> None:
        names = [code, f"cldr/{code}"] if re.fullmatch("[a-z]{2,3}", code) else []
        files = [word_file(name) for name in names if (WORDS_FOLDER / f"{name}.toml").is_file()]
        self._files = [*files, word_file("common")]
        self._entries = entries = ChainMap(*self._files)
        self.code, self.supported = code, bool(files)
        self.name: str = entries.get("name", code)
        self.has_negation = "cues" in entries
        self.is_generated = len(files) > self.has_negation
        self.verb_endings = tuple(self.listed("verb_endings"))
        self.clitics = self.listed("clitics")
        self.currencies = {
            name: tuple(codes.split()) for name, codes in entries["currencies"].items()
        }
        self.currency_codes = frozenset(chain(*self.currencies.values()))
        self.home_currency: str | None = entries["home_currencies"].get(region)
        self.month_first = region in entries.get("month_first_regions", ())
        has_comma = entries.get("decimal_mark") == ","
        if not files:
            has_comma = code in word_file("cldr/_index")["decimal_comma"]
        self.decimal_mark = (
            "," if has_comma != (region in entries.get("other_mark_regions", ())) else "."
        )

    def _load(self, name: str, declared: Any) -> object:
        if not (container := get_origin(declared)):
            return declared(self._entries.get(name, 0))
        if container is frozenset:
            return frozenset(self.listed(name))
        kind = get_args(declared)[-1]
        entries = self.table(name, (lambda key: tuple(key.split())) if kind == Codes else kind)
        # Of a phrase's several meanings, the first is taken.
        return Phrases(entries) if container is Phrases else dict(reversed(entries))

    def table(self, name: str, meaning_of: Callable[[str], T]) -> list[tuple[str, T]]:
        """Returns each phrase of a table with its meaning, which is the key that lists it."""
        found: list[tuple[str, T]] = []
        for file in self._files:
            entry = file.get(name, {})
            for key, phrases in ({name: entry} if isinstance(entry, str) else entry).items():
                found += zip(self._spellings(phrases), repeat(meaning_of(key)))
        return found

    def listed(self, *names: str) -> list[str]:
        return [phrase for name in names for phrase, _ in self.table(name, str)]

    def _spellings(self, phrases: str) -> Iterator[str]:
        for phrase in filter(None, map(str.strip, phrases.split(","))):
            plain = without_accents(phrase) if len(phrase) > 1 else phrase  # "à" is not "a"
            for spelling in {phrase, plain}:
                if "~" in spelling[1:]:  # by itself it is the sign for "about"
                    yield from (spelling.replace("~", end) for end in self._entries["endings"])
                else:
                    yield spelling

    def tokens(self, text: str) -> Tokens:
        """Cuts a text so that each month and scale is one token, in the form that is listed."""
        tokens = Tokens(text, self)
        if self.is_generated:
            restore_listed_forms(tokens)
        return tokens

    def has_verb_ending(self, word: str) -> bool:
        """Says whether a word, as it is written, ends as a verb does. "Hundred" does not."""
        is_long = len(word) > 4 and not word.endswith(("eed", "hundred"))
        return is_long and word.endswith(self.verb_endings) and word.islower()

    @cached_property
    def whole_words(self) -> str:
        """The start of a pattern that makes one token of such words as "tháng 3" and "ล้าน"."""
        if not self.is_generated:
            return ""
        words = self.listed("months", "scales", "leading_scales", "minus")
        long = sorted((word for word in words if len(cut(word)) > 1), key=len, reverse=True)
        return "".join(f"(?i:{re.escape(word)}){_end_of(word)}|" for word in long)

    @cached_property
    def currency_nouns(self) -> Phrases[str]:
        names = ((form, name) for name in self.currencies for form in (name, f"{name}s"))
        return Phrases([*self.table("currency_names", str), *names])

    @cached_property
    def unit_openers(self) -> Words:
        tables = self.symbols, self.units, self.places, self.currency_nouns
        words = *self.scaled_units, *map(str.lower, self.cased_units)
        return frozenset(words).union(*(table.openers for table in tables))

    @cached_property
    def date_anchors(self) -> Words:
        """The words of which every worded date has one."""
        nouns = self.table("date_words", ("quarter", "half", "fiscal").__contains__)
        last_words = (noun.split()[-1] for noun, is_anchor in nouns if is_anchor)
        return YEARS.union(self.months, self.part_letters, last_words)

    @cached_property
    def date_vocabulary(self) -> Words:
        lists = "date_words", "year_marks", "quarters", "ordinals", "ordinal_suffixes"
        return self.date_anchors.union(*map(cut, self.listed(*lists)))

    @cached_property
    def compound_part(self) -> str:
        """A pattern of the parts of a number, in a language that runs its words together."""
        words = self.number_words or {*self.named_numbers, *self.articles}
        parts = {*words, *self.number_joiners, *self.lone_scales, *self.half_suffixes}
        return "|".join(sorted(parts, key=len, reverse=True))

    @cached_property
    def compound_number(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.compound_part}){{1,16}}")

    @cached_property
    def number_openers(self) -> Words:
        lists = (
            "number_words",
            "articles",
            "lone_scales",
            "named_numbers",
            "fractions",
            "respellings",
        )
        scales = self.scales if self.syllable_numerals else filter(str.isnumeric, self.scales)
        return FRACTION_SIGNS.union(self.listed(*lists), scales)  # "百万"

    @cached_property
    def bare_articles(self) -> Words:
        """The articles that are no number words too, as "a" is not and "un" is."""
        return self.articles.difference(self.number_words, self.named_numbers, self.respellings)


# A list is built when it is first used, which keeps the first match quick.
for _name, _declared in Language.__annotations__.items():
    _attribute = cached_property(partial(Language._load, name=_name, declared=_declared))
    _attribute.__set_name__(Language, _name)
    setattr(Language, _name, _attribute)


def _end_of(word: str) -> str:
    if word[-1].isdecimal():
        return r"(?!\d)"
    return "" if is_unspaced(word[-1]) else r"(?![^\W\d])"


@lru_cache(maxsize=64)
def load_language(tag: str) -> Language:
    """Returns the language of a tag such as `en`, `EN`, `de-CH` or `pt_BR`, or of a name."""
    code, *subtags = re.split(r"[-_]", tag.strip().lower().partition(".")[0] or "en")
    code = word_file("common")["language_names"].get(code, code)
    if len(code) > 3:
        code = word_file("cldr/_index")["language_names"].get(code, code)
    return Language(code, next((subtag for subtag in subtags if len(subtag) in (2, 3)), ""))


def language_warning(language: str) -> str | None:
    """Says what goes unmatched in a language that lacks some or all of the word lists."""
    known = load_language(language)
    if known.has_negation:
        return None
    if known.supported:
        is_read = known.number_words or known.named_numbers
        unread = "" if is_read else ", and numbers that are spelt out are not read"
        return (
            f"language '{language}' has no negation rules: a summary that denies a number, date or "
            f"phrase still keeps it, so use a claim where that matters{unread}"
        )
    return (
        f"language '{language}' has no word list: patterns, digits, currency symbols and codes, "
        "and numeric dates are matched, but not number words, scale words, month names or negation"
    )
