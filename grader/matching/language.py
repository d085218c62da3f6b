"""A language's words, from `words/CODE.toml`, `words/cldr/CODE.toml` and `words/common.toml`.

Each list is built when it is first used, which keeps the first match quick.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from grader.matching.date_pieces import Piece
from grader.matching.inflections import drop_clitics, restore_listed_forms
from grader.matching.mentions import FRACTION_SIGNS, YEARS
from grader.matching.tokens import Phrases, Tokens, cut, token_pattern, without_accents

T = TypeVar("T")

_FOLDER = Path(__file__).with_name("words")


@cache
def _file(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def _own_files(code: str) -> list[dict[str, Any]]:
    if not re.fullmatch("[a-z]{2,3}", code):
        return []
    names = code, f"cldr/{code}"
    return [_file(name) for name in names if (_FOLDER / f"{name}.toml").is_file()]


@cache
def every_scale_word() -> frozenset[str]:
    """Returns the words that are a scale in some language, and hardly anything else in any."""
    return frozenset(_file("cldr/_index")["scale_words"].split(", "))


def _loaded(load: "Callable[[Language, str], T]") -> "cached_property[T]":
    """Makes an attribute that loads the list or table of its own name, when it is first used."""
    attribute: cached_property[T] = cached_property(
        lambda language: load(language, str(attribute.attrname))
    )
    return attribute


def _words() -> "cached_property[frozenset[str]]":
    return _loaded(lambda language, name: frozenset(language.listed(name)))


def _phrases() -> "cached_property[Phrases[bool]]":
    return _loaded(lambda language, name: Phrases((text, True) for text in language.listed(name)))


def _meanings(kind: Callable[[str], T]) -> "cached_property[dict[str, T]]":
    """Of a phrase's several meanings, the first is taken."""
    return _loaded(lambda language, name: dict(reversed(list(language.table(name, kind)))))


def _phrase_meanings(kind: Callable[[str], T]) -> "cached_property[Phrases[T]]":
    return _loaded(lambda language, name: Phrases(language.table(name, kind)))


def _codes(key: str) -> tuple[str, ...]:
    return tuple(key.split())


def _piece(key: str) -> Piece:
    return Piece[key.upper()]


class Language:
    """Holds a language's word lists. The data files say what each list is for."""

    number_words = _words()
    number_joiners = _words()
    decimal_words = _words()
    articles = _words()
    lone_scales = _words()
    vague = _words()
    added_fractions = _phrase_meanings(Decimal)
    leading_fractions = _meanings(Decimal)
    group_joiners = _words()
    half_suffixes = _words()
    links = _words()
    minus = _words()
    not_minus = _words()
    falls = _phrases()
    falls_after = _phrases()
    particles = _words()
    fall_links = _words()
    losses = _phrases()
    gains = _phrases()
    loss_bases = _words()
    loss_links = _words()
    plurals = _words()
    hedges = _words()
    value_leads = _words()
    range_words = _words()
    range_openers = _words()
    number_prefixes = _words()
    lengths = _phrases()
    not_lengths = _phrases()
    length_nouns = _words()
    names = _phrases()
    references = _phrases()
    reference_links = _words()
    rank_prefixes = _words()
    respellings = _meanings(str)
    named_numbers = _meanings(Decimal)
    fractions = _meanings(int)
    scales = _meanings(Decimal)
    leading_scales = _meanings(Decimal)
    not_numbers = _phrases()
    noun_endings = _words()
    counters = _phrases()
    scale_letters = _meanings(Decimal)

    weak_units = _words()
    symbols = _phrase_meanings(_codes)
    units = _phrase_meanings(_codes)
    scaled_units = _meanings(_codes)
    cased_units = _meanings(_codes)
    per_words = _words()
    denominators = _meanings(str)
    weight_words = _words()
    money_words = _words()
    unit_fields = _words()
    counting_leads = _words()
    quantity_fields = _words()
    name_fields = _words()
    value_fields = _words()
    comparisons = _words()
    slimming = _words()
    uncounted = _words()
    rate_nouns = _words()
    exceptions = _words()
    heading_units = _meanings(_codes)
    heading_leads = _words()
    heading_scales = _meanings(Decimal)
    leading_units = _phrase_meanings(_codes)
    places = _phrase_meanings(_codes)

    months = _meanings(int)
    ordinals = _phrase_meanings(int)
    doubtful_months = _words()
    clock_words = _phrase_meanings(str)
    led_clock_words = _phrase_meanings(str)
    hour_leads = _phrase_meanings(str)
    weekdays = _meanings(int)
    days_on = _phrase_meanings(int)
    years_on = _phrase_meanings(int)
    decade_endings = _words()
    centuries = _words()
    year_spans = _words()
    clock_leads = _phrases()
    named_hours = _meanings(int)
    short_months = _words()
    quarters = _phrase_meanings(int)
    year_marks = _phrases()
    ordinal_suffixes = _words()
    date_words = _phrase_meanings(_piece)
    part_letters = _meanings(_piece)

    cues = _phrase_meanings(str)
    cue_openers = _words()
    limits = _phrases()
    privatives = _words()
    modals = _words()
    clause_words = _phrases()
    conditions = _words()
    contrasts = _words()
    relatives = _words()
    conjunctions = _words()
    alternatives = _words()
    auxiliaries = _words()
    adverbs = _words()
    verbs = _words()
    pronouns = _words()
    definite = _words()
    prepositions = _words()
    complements = _words()
    asides = _words()
    list_openers = _words()
    carriers = _words()
    correlatives = _words()
    finding_leads = _words()
    passives = _words()
    happenings = _words()
    infinitive_marks = _words()
    affirming = _words()
    negative_suffixes = _words()
    negative_prefixes = _words()
    pending = _words()
    outcomes = _words()
    answer_headings = _words()
    finding_headings = _words()
    presence_words = _words()
    test_results = _words()
    tests = _words()
    value_nouns = _words()

    def __init__(self, code: str, region: str) -> None:
        common = _file("common")
        self.code = code
        files = _own_files(code)
        own = {key: value for file in reversed(files) for key, value in file.items()}
        self._sources = (*files, common)
        self.supported = bool(files)
        self.has_negation = "cues" in own
        self.is_generated = len(files) > self.has_negation
        self.myriads: bool = own.get("myriads", False)
        self.syllable_numerals: bool = own.get("syllable_numerals", False)
        self.drops_last_scale: bool = own.get("drops_last_scale", False)
        self.inflects_months: bool = own.get("inflects_months", False)
        self.era_offset: int = own.get("era_offset", 0)
        self._endings: list[str] = own.get("endings", ["", "s"])
        self.name: str = own.get("name", code)
        self.compounds: bool = own.get("compounds", False)
        self.dotted_ordinals: bool = own.get("dotted_ordinals", False)
        self.late_negation: bool = own.get("late_negation", False)
        self.capital_nouns: bool = own.get("capital_nouns", False)
        self.m_is_million: bool = own.get("m_is_million", False)
        self.verb_endings = tuple(self.listed("verb_endings"))
        self._clitics = tuple(self.listed("clitics"))
        self.home_currency: str | None = common["home_currencies"].get(region)

        has_comma = (own.get("decimal_mark") == ",") != (
            region in own.get("other_mark_regions", ())
        )
        has_comma = has_comma or (not files and code in _file("cldr/_index")["decimal_comma"])
        self.decimal_mark = "," if has_comma else "."
        self.month_first = region in own.get("month_first_regions", ())

    def tokens(self, text: str) -> Tokens:
        """Cuts a text so that each month and scale is one token, in the form that is listed."""
        if not self.is_generated:
            return Tokens(text)
        tokens = Tokens(text, self._token)
        restore_listed_forms(tokens, self.scales, self.months if self.inflects_months else {})
        if self._clitics:
            drop_clitics(tokens, self._clitics, self._figure_words)
        return tokens

    @cached_property
    def _figure_words(self) -> frozenset[str]:
        return frozenset([*self.scales, *self.months, *self.named_numbers])

    @cached_property
    def _token(self) -> re.Pattern[str]:
        return token_pattern([*self.months, *self.scales, *self.leading_scales, *self.minus])

    def listed(self, name: str) -> Iterator[str]:
        for source in self._sources:
            yield from self._expanded(source.get(name, ""))

    def table(self, name: str, kind: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        """Yields each phrase of a table, with the key that it is listed under."""
        for source in self._sources:
            for key, phrases in source.get(name, {}).items():
                meaning = kind(key)
                yield from ((phrase, meaning) for phrase in self._expanded(phrases))

    def _expanded(self, phrases: str) -> Iterator[str]:
        for phrase in filter(None, map(str.strip, phrases.split(","))):
            plain = without_accents(phrase) if len(phrase) > 1 else phrase  # "à" is not "a"
            for spelling in (phrase,) if plain == phrase else (phrase, plain):
                if "~" in spelling[1:]:  # by itself it is the sign for "about"
                    yield from (spelling.replace("~", ending) for ending in self._endings)
                else:
                    yield spelling

    @cached_property
    def currencies(self) -> dict[str, tuple[str, ...]]:
        """Returns the ISO codes that share each name."""
        return {name: _codes(codes) for name, codes in _file("common")["currencies"].items()}

    @cached_property
    def currency_codes(self) -> frozenset[str]:
        return frozenset(code for codes in self.currencies.values() for code in codes)

    @cached_property
    def currency_nouns(self) -> Phrases[str]:
        names = ((form, name) for name in self.currencies for form in (name, f"{name}s"))
        return Phrases([*self.table("currency_names", str), *names])

    @cached_property
    def unit_openers(self) -> frozenset[str]:
        tables = self.symbols, self.units, self.places, self.currency_nouns
        words = *self.scaled_units, *map(str.lower, self.cased_units)
        return frozenset(words).union(*(table.openers for table in tables))

    @cached_property
    def clock_openers(self) -> frozenset[str]:
        tables = self.clock_words, self.led_clock_words, self.hour_leads
        return frozenset().union(*(table.openers for table in tables))

    @cached_property
    def date_anchors(self) -> frozenset[str]:
        """Lists the words of which every worded date has one, unless it has a year."""
        kinds = Piece.QUARTER, Piece.HALF, Piece.FISCAL
        nouns = (phrase for phrase, kind in self.table("date_words", _piece) if kind in kinds)
        return frozenset([*self.months, *self.part_letters, *(noun.split()[-1] for noun in nouns)])

    @cached_property
    def date_anchors_and_years(self) -> frozenset[str]:
        return self.date_anchors | YEARS

    @cached_property
    def date_vocabulary(self) -> frozenset[str]:
        phrases = (phrase for phrase, _ in self.table("date_words", str))
        words = (word for phrase in phrases for word in cut(phrase))
        others = *self.listed("year_marks"), *(each for each, _ in self.table("quarters", int))
        return self.date_anchors.union(
            words, self.ordinals.openers, self.ordinal_suffixes, *map(cut, others)
        )

    @cached_property
    def compound_number(self) -> re.Pattern[str]:
        """Matches a word that is made of number words, in a language that runs them together."""
        return re.compile(f"(?:{self.compound_part.pattern}){{1,16}}")

    @cached_property
    def compound_part(self) -> re.Pattern[str]:
        words = self.number_words or {*self.named_numbers, *self.articles}
        parts = {*words, *self.number_joiners, *self.lone_scales, *self.half_suffixes}
        return re.compile("|".join(sorted(parts, key=len, reverse=True)))

    @cached_property
    def number_openers(self) -> frozenset[str]:
        lists = self.number_words, self.articles, self.lone_scales
        words = self.named_numbers, self.fractions, self.respellings
        scales = self.scales if self.syllable_numerals else filter(str.isnumeric, self.scales)
        return FRACTION_SIGNS.union(*lists, *words, scales)  # "百万"

    @cached_property
    def bare_articles(self) -> frozenset[str]:
        """Lists the articles that are no number words too, as "a" is not and "un" is."""
        return self.articles.difference(self.number_words, self.named_numbers, self.respellings)


@lru_cache(maxsize=64)
def load_language(tag: str) -> Language:
    """Returns the language of a tag such as `en`, `EN`, `de-CH` or `pt_BR`, or of a name."""
    code, *subtags = re.split(r"[-_]", tag.strip().lower().partition(".")[0] or "en")
    code = _file("common")["language_names"].get(code, code)
    if len(code) > 3:
        code = _file("cldr/_index")["language_names"].get(code, code)
    region = next((each for each in subtags if len(each) in (2, 3)), "")
    return Language(code, region)


def language_name(code: str) -> str:
    """Gives a language's name in English, or else its code."""
    names = _file("common")["language_names"] | _file("cldr/_index")["language_names"]
    own = (name for name, known in names.items() if known == code)
    return str(next(own, "")).title() or code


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
