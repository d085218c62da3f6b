"""A language's words, from `words/CODE.toml`, `words/cldr/CODE.toml` and `words/common.toml`."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import chain, repeat
from typing import Any, get_args, get_origin

from grader.matching.inflections import restore_listed_forms
from grader.matching.mentions import FRACTION_SIGNS, YEARS, Codes
from grader.matching.tokens import Phrases, T, Tokens, cut, is_unspaced, without_accents
from grader.matching.vocabulary import WORDS_FOLDER, word_file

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
        self.clitics = tuple(self.listed("clitics"))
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
    def clock_openers(self) -> Words:
        return self._words_of("clock_words", "led_clock_words", "hour_leads", most=1)

    @cached_property
    def date_anchors(self) -> Words:
        """The words of which every worded date has one."""
        nouns = self.table("date_words", ("quarter", "half", "fiscal").__contains__)
        last_words = (noun.split()[-1] for noun, is_anchor in nouns if is_anchor)
        return YEARS.union(self.months, self.part_letters, last_words)

    @cached_property
    def period_openers(self) -> Words:
        """The first words of the nouns for a quarter and a half."""
        nouns = self.table("date_words", ("quarter", "half").__contains__)
        return frozenset(cut(noun)[0] for noun, is_period in nouns if is_period)

    @cached_property
    def date_vocabulary(self) -> Words:
        lists = "date_words", "year_marks", "quarters", "ordinals", "ordinal_suffixes"
        return self.date_anchors | self._words_of(*lists)

    def _words_of(self, *names: str, most: int | None = None) -> Words:
        return frozenset(word for phrase in self.listed(*names) for word in cut(phrase)[:most])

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
