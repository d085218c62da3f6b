"""Whether a summary keeps a number, a date or a pattern, and why not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

from grader.core.facts import DateFact, MatchedFact, NumberFact, Period, RegexFact, Span, Verdict
from grader.core.limits import MAX_PATTERN_SECONDS
from grader.core.per_document import per_document
from grader.core.text import shorten
from grader.matching.dates import days_in_digits, within
from grader.matching.language import NO_YEAR, Date, Mention, Number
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
    """A mention that a lost value may have become. The likeliest has the lowest rank and gap."""

    found: Number | Date
    rank: int
    gap: Decimal | int = 0
    remark: str = ""
    is_sure: bool = False  # otherwise it is another fact, if the document has this value too


def _number_slips(scanned: Scan, fact: NumberFact) -> Iterator[Slip]:
    """Takes another unit or sign first, then the same digits, then a close value."""
    wanted, units = abs(fact.value), wanted_units(fact.unit or "", scanned.language)
    for number in scanned.numbers:
        value, same_unit = abs(number.value), units.intersection(number.units)
        gap, digits = abs(value - wanted), value.normalize().as_tuple().digits
        if gap <= fact.tolerance:
            lacks_unit = fact.unit and not number.units and abs(number.value - fact.value) == gap
            yield Slip(number, 0, gap, f", but not in {fact.unit}" if lacks_unit else "", True)
        elif digits == wanted.normalize().as_tuple().digits and (same_unit or len(digits) > 1):
            yield Slip(number, 1, gap)
        elif (same_unit and wanted / 2 <= value <= wanted * 2) or (
            gap <= wanted / 4 and not (fact.unit and number.units)
        ):
            yield Slip(number, 2, gap)


def _date_slips(dates: Iterable[Date], wanted: Period) -> Iterator[Slip]:
    """Takes a misread date first, then one that is less exact, then another that is as exact."""
    wants_year = wanted == Period(wanted.year)
    for date in dates:
        period = date.period
        fits = within(replace(period, year=wanted.year), wanted) and not wants_year
        is_as_exact = date.is_year == wants_year and (period.day or not wanted.day)
        if date.ambiguous and within(Period(period.year, period.day, period.month), wanted):
            yield Slip(date, 0, remark=f", which reads as {period}", is_sure=True)
        elif wanted.year and not period.year and fits:
            yield Slip(date, 1, remark=", with no year", is_sure=True)
        elif within(wanted, period):
            yield Slip(date, 5 if date.is_year else 2, 0, ", which is less exact", not date.is_year)
        elif fits or (is_as_exact and abs(period.year - wanted.year) <= 1):
            yield Slip(date, 3 if fits else 6, abs(period.year - wanted.year))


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
    if not isinstance(fact, RegexFact):
        return _match_value(scanned, fact, source)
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


def _match_value(
    scanned: Scan, fact: NumberFact | DateFact, source: SourceDocument | None
) -> Verdict:
    """Quotes a mention that states a value, or else the likeliest slip for it."""
    stated: Sequence[Mention]
    if isinstance(fact, DateFact):
        stated, slips = _dates_stating(scanned, fact.value)
    else:
        stated, slips = stating_figures(scanned, fact), _number_slips(scanned, fact)
    mentions = (
        (_span(scanned, found), scanned.negations.of_value(found.places) if fact.negation else None)
        for found in stated
    )
    if (verdict := _best(scanned, mentions)) is not None:
        return _with_ties(verdict, scanned, fact) if verdict.kept and fact.beside else verdict
    for slip in sorted(slips, key=lambda slip: (slip.rank, slip.gap)):
        if slip.is_sure or not (source and known_values(*source).has_exactly(slip.found)):
            return _verdict(scanned, _span(scanned, slip.found), slip.remark)
    return _NOT_FOUND


def _span(scanned: Scan, found: Mention) -> Span:
    return scanned.tokens.span(found.first, found.end)


def _with_ties(verdict: Verdict, scanned: Scan, fact: NumberFact | DateFact) -> Verdict:
    """Takes a value away where its subject's words go with another figure, and none with it."""
    if not (stating := stating_figures(scanned, fact)):
        return verdict
    tied = tied_figures(scanned, [*like_figures(scanned, stating[0]), *stating])
    subject = words(" ".join(fact.beside))
    given = [(word, figure) for word in subject for figure in tied.get(stem(word), ())]
    if not given or any(figure in stating for _, figure in given):
        return verdict
    word, other = given[0]
    fault = f" beside '{word}', and {verdict.evidence} only elsewhere"
    return _verdict(scanned, _span(scanned, other), fault)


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


def _dates_stating(scanned: Scan, wanted: Period) -> tuple[Sequence[Mention], Iterable[Slip]]:
    """Gives the mentions of a date, with its time of day if it has one, and the slips for it."""
    dates = scanned.dates
    if not wanted.year:
        dates = [
            replace(date, period=replace(date.period, year=NO_YEAR))
            for date in dates
            if not date.is_year
        ]
        dates += days_in_digits(scanned.tokens)
    days = [date for date in dates if within(date.period, wanted)]
    if not (wanted.time and days):
        return days, _date_slips(dates, wanted)
    times = [found for day in days for found in scanned.times_of(day)]
    remark = f", but at {times[0][0]}" if times else ", with no time of day"
    stated = [both for time, both in times if time == wanted.time]
    return stated, [Slip(days[0], 0, remark=remark, is_sure=True)]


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
    ends = negations.of_phrase(place[:1]) + negations.of_phrase(place[-1:])
    swallowed = (cue for cue in ends if cue in inside)
    # A capital that may only open a sentence makes a name if the pattern has it too.
    first, last = tokens.written[place.start][0], tokens.written[place[-1]]
    is_name = not (tokens.language.capital_nouns or last.islower() or first.islower())
    is_name = is_name and (first in fact.pattern or tokens.written[place.start - 1].islower())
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
