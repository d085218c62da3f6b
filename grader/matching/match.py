"""Whether a summary keeps a number, a date or a pattern, and why not."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from grader.core.escaping import shorten
from grader.core.facts import DateFact, MatchedFact, NumberFact, RegexFact
from grader.core.limits import MAX_PATTERN_SECONDS
from grader.core.per_document import per_document
from grader.core.verdicts import Span, Verdict
from grader.matching.dates import days_in_digits, within
from grader.matching.links import find_in_links
from grader.matching.mentions import NO_YEAR, Date, Mention, Number
from grader.matching.near_misses import Slip, date_slip, number_slip
from grader.matching.negation import Cue
from grader.matching.patterns import PatternSearch, closest_words
from grader.matching.quantities import counts, wanted_units
from grader.matching.reading import sentence_spans
from grader.matching.scan import Scan, scan
from grader.matching.signs import is_a_fall, is_a_loss
from grader.matching.unsupported import known_values
from grader.matching.vocabulary import stems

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
        return _match_number(scanned, fact, source)
    if isinstance(fact, DateFact):
        return _match_date(scanned, fact, source)
    try:
        return find_in_links(summary, fact) or _match_pattern(scanned, fact, source)
    except TimeoutError:
        return Verdict(None, f"the pattern took more than {MAX_PATTERN_SECONDS:g} s; simplify it")


def _verdict(
    scanned: Scan, span: Span, fault: str | None = None, cue: Cue | None = None
) -> Verdict:
    """Quotes a span of the reading. It keeps the fact unless it has a fault or a negation."""
    words = " ".join(scanned.tokens.text[slice(*span)].split())
    reason = f"found {shorten(words, _LONGEST_QUOTE)}{fault or ''}"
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
    size = abs(fact.value)
    close = scanned.numerals_sized(size - fact.tolerance, size + fact.tolerance)
    stated = (
        number for number in close if _states(scanned, number, fact) and scanned.is_number(number)
    )
    # Dates are read only where a number is close enough to matter.
    slips = (
        (slip, number)
        for number in scanned.numerals
        if (slip := number_slip(number, fact, scanned.language)) and scanned.is_number(number)
    )
    return _match_value(scanned, fact, stated, slips, source)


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
