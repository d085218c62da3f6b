"""Whether a summary keeps a number, a date or a pattern, and why not.

Each function ranks a mention as a slip for the fact, the likeliest lowest, or returns None.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

from grader.core.facts import DateFact, MatchedFact, NumberFact, Period, RegexFact, Span, Verdict
from grader.core.limits import MAX_PATTERN_SECONDS
from grader.core.per_document import per_document
from grader.core.text import shorten
from grader.matching.dates import days_in_digits, within
from grader.matching.language import NO_YEAR, Date, Language, Mention, Number
from grader.matching.negation import Cue
from grader.matching.numbers import is_a_fall, is_a_loss
from grader.matching.patterns import PatternSearch, closest_words, find_in_links
from grader.matching.reading import sentence_spans
from grader.matching.scan import Scan, scan
from grader.matching.ties import like_figures, tied_figures
from grader.matching.units import counts, wanted_units
from grader.matching.unsupported import known_values
from grader.matching.vocabulary import stem, stems, words


class Slip(NamedTuple):
    """How a mention differs from a fact."""

    rank: int
    remark: str = ""
    is_sure: bool = False  # otherwise it is another fact, if the document has this value too
    gap: Decimal = Decimal(0)


def number_slip(number: Number, fact: NumberFact, language: Language) -> Slip | None:
    """Takes another unit or sign first, then the same digits, then a close value."""
    value, wanted = abs(number.value), abs(fact.value)
    gap = abs(value - wanted)
    if gap <= fact.tolerance:
        lacks_unit = fact.unit and not number.units and abs(number.value - fact.value) == gap
        return Slip(0, f", but not in {fact.unit}" if lacks_unit else "", True, gap)
    same_unit = fact.unit and wanted_units(fact.unit, language).intersection(number.units)
    digits = value.normalize().as_tuple().digits
    if digits == wanted.normalize().as_tuple().digits and (same_unit or len(digits) > 1):
        return Slip(1, gap=gap)
    if gap <= wanted / 4 and (same_unit or not (fact.unit and number.units)):
        return Slip(2, gap=gap)
    return Slip(3, gap=gap) if same_unit and wanted / 2 <= value <= wanted * 2 else None


def date_slip(date: Date, wanted: Period) -> Slip | None:
    period = date.period
    fits = within(replace(period, year=wanted.year), wanted)
    wants_year = wanted == Period(wanted.year)
    if date.ambiguous and within(Period(period.year, period.day, period.month), wanted):
        return Slip(0, f", which reads as {period}", is_sure=True)
    if wanted.year and not period.year:
        return Slip(1, ", with no year", is_sure=True) if fits and not wants_year else None
    if within(wanted, period):
        return Slip(5 if date.is_year else 2, ", which is less exact", not date.is_year)
    if fits and not date.is_year:
        return Slip(3)
    if (wanted.day and not period.day) or (date.is_year and not wants_year):
        return None  # "Q3 2027" is no slip for 4 March 2027
    if period.year == wanted.year:
        return Slip(4 if period.month == wanted.month else 6)
    return Slip(7) if abs(period.year - wanted.year) == 1 else None


_NOT_FOUND = Verdict(False, "not found")
_LONGEST_QUOTE = 80


class SourceDocument(NamedTuple):
    """The document that was summarised."""

    text: str
    language: str


def match_fact(
    summary: str, fact: MatchedFact, language: str = "en", source: SourceDocument | None = None
) -> Verdict:
    """Says whether the summary keeps the fact, which takes one mention that is not negated.

    With the `source`, a name is also lost where the summary negates what the document says of it,
    and a reason quotes none of the document's other values as a slip in this one.
    """
    scanned = scan(summary, language)
    if isinstance(fact, NumberFact):
        return _with_ties(_match_number(scanned, fact, source), scanned, fact)
    if isinstance(fact, DateFact):
        return _with_ties(_match_date(scanned, fact, source), scanned, fact)
    try:
        return find_in_links(summary, fact) or _match_pattern(scanned, fact, source)
    except TimeoutError:
        return Verdict(None, f"the pattern took more than {MAX_PATTERN_SECONDS:g} s; simplify it")


def stating_figures(scanned: Scan, fact: NumberFact | DateFact) -> Sequence[Number | Date]:
    """Lists a text's numbers or dates that state a value, whether negated or not."""
    if isinstance(fact, DateFact):
        wanted = fact.value
        return [
            date
            for date in scanned.dates
            if wanted.year or not date.is_year
            if within(date.period if wanted.year else replace(date.period, year=NO_YEAR), wanted)
        ]
    size = abs(fact.value)
    close = scanned.numerals_sized(size - fact.tolerance, size + fact.tolerance)
    return [n for n in close if _states(scanned, n, fact) and scanned.is_number(n)]


def _with_ties(verdict: Verdict, scanned: Scan, fact: NumberFact | DateFact) -> Verdict:
    """Takes a value away where its subject's words go with another figure, and none with it."""
    if not (verdict.kept and fact.beside and (stating := stating_figures(scanned, fact))):
        return verdict
    tied = tied_figures(scanned, [*like_figures(scanned, stating[0]), *stating])
    subject = (word for words_of in map(words, fact.beside) for word in words_of)
    given = [(word, figure) for word in subject for figure in tied.get(stem(word), ())]
    if not given or any(figure in stating for _, figure in given):
        return verdict
    word, other = given[0]
    fault = f" beside '{word}', and {verdict.evidence} only elsewhere"
    return _verdict(scanned, scanned.tokens.span(other.first, other.end), fault)


def _verdict(
    scanned: Scan, span: Span, fault: str | None = None, cue: Cue | None = None
) -> Verdict:
    """Quotes a span of the reading. It keeps the fact unless it has a fault or a negation."""
    quote = " ".join(scanned.tokens.text[slice(*span)].split())
    reason = f"found {shorten(quote, _LONGEST_QUOTE)}{fault or ''}"
    if cue:
        reason = f"negated: '{scanned.negations.quote(cue, scanned.tokens.touched(span))}'"
    original = scanned.reading.original_span(*span)
    return Verdict(fault is None and not cue, reason, scanned.original[slice(*original)], original)


def _best(scanned: Scan, mentions: Iterable[tuple[Span, Cue | None]]) -> Verdict | None:
    """Quotes the first mention that is not negated, or else the first that is."""
    negated = None
    for span, cue in mentions:
        if not cue:
            return _verdict(scanned, span)
        if negated is None:
            negated = _verdict(scanned, span, cue=cue)
    return negated


def _match_value(
    scanned: Scan,
    fact: MatchedFact,
    stated: Iterable[Mention],
    slips: Iterable[tuple[Slip | None, Number | Date]],
    source: SourceDocument | None,
) -> Verdict:
    """Quotes a mention that states a value, or else the likeliest slip for it."""
    span = scanned.tokens.span
    mentions = (
        (
            span(found.first, found.end),
            scanned.negations.of_value(found.places) if fact.negation else None,
        )
        for found in stated
    )
    if (verdict := _best(scanned, mentions)) is not None:
        return verdict
    ranked = sorted(
        ((slip, found) for slip, found in slips if slip),
        key=lambda pair: (pair[0].rank, pair[0].gap),
    )
    for slip, found in ranked:
        if slip.is_sure or not (source and known_values(*source).has_exactly(found)):
            return _verdict(scanned, span(found.first, found.end), slip.remark)
    return _NOT_FOUND


def _match_number(scanned: Scan, fact: NumberFact, source: SourceDocument | None) -> Verdict:
    # Dates are read only where a number is close enough to matter.
    slips = (
        (slip, number)
        for number in scanned.numerals
        if (slip := number_slip(number, fact, scanned.language)) and scanned.is_number(number)
    )
    return _match_value(scanned, fact, stating_figures(scanned, fact), slips, source)


def _states(scanned: Scan, number: Number, fact: NumberFact) -> bool:
    tokens = scanned.tokens
    for value, unit in number.measures():
        # "A loss of $(65) million" says it twice.
        if value * fact.value < 0 and (is_a_fall if value > 0 else is_a_loss)(tokens, number):
            value = -value
        if abs(value - fact.value) > fact.tolerance:
            continue
        if not fact.unit:
            is_in_unit = not unit
        elif unit:
            is_in_unit = unit in wanted_units(fact.unit, tokens.language)
        else:
            is_in_unit = counts(tokens, number, fact.unit)
        if is_in_unit:
            return True
    return False


def _match_date(scanned: Scan, fact: DateFact, source: SourceDocument | None) -> Verdict:
    wanted, dates = fact.value, scanned.dates
    if not wanted.year:
        dates = [
            replace(date, period=replace(date.period, year=NO_YEAR))
            for date in dates
            if not date.is_year
        ]
        dates += days_in_digits(scanned.tokens)
    days = [date for date in dates if within(date.period, wanted)]
    if not (wanted.time and days):
        slips = ((date_slip(date, wanted), date) for date in dates)
        return _match_value(scanned, fact, days, slips, source)
    times = [(day, *found) for day in days for found in scanned.times_of(day)]
    stated = (both for _, time, both in times if time == wanted.time)
    day, remark = (
        (times[0][0], f", but at {times[0][1]}") if times else (days[0], ", with no time of day")
    )
    return _match_value(scanned, fact, stated, [(Slip(0, remark, is_sure=True), day)], source)


def _match_pattern(scanned: Scan, fact: RegexFact, source: SourceDocument | None) -> Verdict:
    search = PatternSearch(fact, scanned.tokens.text)
    mentions = (
        (span, _pattern_cue(scanned, fact, search, span, source) if fact.negation else None)
        for span in search.spans()
    )
    if (verdict := _best(scanned, mentions)) is not None:
        return verdict
    near = closest_words(fact, scanned.tokens)
    return _verdict(scanned, near, " only") if near else _NOT_FOUND


def _pattern_cue(
    scanned: Scan, fact: RegexFact, search: PatternSearch, span: Span, source: SourceDocument | None
) -> Cue | None:
    """Finds the negation that takes a match away. One that the pattern asks for does not, but one
    that a wildcard swallowed does.
    """
    tokens, negations = scanned.tokens, scanned.negations
    if affix := negations.affix(span):
        return affix
    place = tokens.touched(span)
    inside = negations.inside(place)
    if any(search.needs(span, tokens.span(cue.first, cue.end)) for cue in inside):
        return None
    ends = (place[:1], place[-1:]) if inside else ()
    swallowed = (cue for end in ends for cue in negations.of_phrase(end) if cue in inside)
    # A capital that may only open a sentence makes a name if the pattern has it too.
    before, first, last = (
        tokens.written[index] for index in (place.start - 1, place.start, place[-1])
    )
    is_name = not (tokens.language.capital_nouns or last.islower() or first[0].islower())
    is_name = is_name and (first[0] in fact.pattern or before.islower())
    phrase = tokens.between(place.start, place.stop)
    reversals = (
        cue for cue, verb in negations.verbs_of(place) if source and _affirms(source, phrase, verb)
    )
    return next(chain(swallowed, negations.of_phrase(place, is_name), reversals), None)


def _affirms(source: SourceDocument, phrase: str, verb: str) -> bool:
    """Says whether the document has a verb beside a phrase, and neither beside a negation."""
    both = stems(f"{phrase} {verb}")
    found = {text: said for text, said in _stemmed_sentences(source.text).items() if both & said}
    is_said = bool(stems(verb)) and any(map(both.issubset, found.values()))
    return is_said and not any(scan(text, source.language).has_negation for text in found)


@per_document
def _stemmed_sentences(document: str) -> dict[str, frozenset[str]]:
    sentences = (document[start:end] for start, end in sentence_spans(document))
    return {sentence: stems(sentence) for sentence in sentences}
