"""Whether a summary keeps a number, a date or a pattern, and why not."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from grader.core.facts import DateFact, MatchedFact, NumberFact, RegexFact
from grader.core.limits import MAX_PATTERN_SECONDS
from grader.core.per_document import per_document
from grader.core.verdicts import Span, Verdict
from grader.matching.dates import within
from grader.matching.links import find_in_links
from grader.matching.mentions import Date, Number
from grader.matching.near_misses import IsInDocument, nearest_date, nearest_number
from grader.matching.negation import Cue
from grader.matching.patterns import PatternSearch, closest_words
from grader.matching.quantities import has_unit
from grader.matching.reading import sentence_spans
from grader.matching.scan import Scan, scan
from grader.matching.signs import is_a_fall, is_a_loss
from grader.matching.unsupported import known_values
from grader.matching.vocabulary import stems
from grader.matching.yearless import dates_without_year

_NOT_FOUND = Verdict(False, "not found")
_LONGEST_QUOTE = 80


class SourceDocument(NamedTuple):
    """The document that was summarised."""

    text: str
    language: str


class Negated(NamedTuple):
    """A fact that a text mentions only to deny it."""

    denial: str  # the words that show it, such as "did not acquire"
    evidence: str
    span: Span


def match_fact(
    summary: str, fact: MatchedFact, language: str = "en", source: SourceDocument | None = None
) -> Verdict:
    """Says whether the summary keeps the fact, which takes one mention that is not negated.

    With the `source`, a name is also lost where the summary negates what the document says of it,
    and a reason quotes none of the document's other values as a slip in this one.
    """
    found = find_fact(summary, fact, language, source)
    if isinstance(found, Negated):
        return Verdict(False, f"negated: '{found.denial}'", found.evidence, found.span)
    return found


def find_fact(
    summary: str, fact: MatchedFact, language: str, source: SourceDocument | None = None
) -> Verdict | Negated:
    """Does what `match_fact` does, but tells a denied fact from a missing one by its type."""
    scanned = scan(summary, language)

    def is_in_document(found: Number | Date) -> bool:
        return source is not None and known_values(*source).has_exactly(found)

    if isinstance(fact, NumberFact):
        return _match_number(scanned, fact, is_in_document)
    if isinstance(fact, DateFact):
        return _match_date(scanned, fact, is_in_document)
    try:
        return find_in_links(summary, fact) or _match_pattern(scanned, fact, source)
    except TimeoutError:
        return Verdict(None, f"the pattern took more than {MAX_PATTERN_SECONDS:g} s; simplify it")


def _found(scanned: Scan, span: Span, *, kept: bool, remark: str = "") -> Verdict:
    words = " ".join(scanned.reading.text[span[0] : span[1]].split())
    if len(words) > _LONGEST_QUOTE:
        words = words[: _LONGEST_QUOTE - 1] + "…"
    original = scanned.reading.original_span(*span)
    return Verdict(kept, f"found {words}{remark}", scanned.quote(original), original)


def _negated(scanned: Scan, span: Span, cue: Cue) -> Negated:
    words = scanned.negations.quote(cue, scanned.tokens.touched(span))
    original = scanned.reading.original_span(*span)
    return Negated(
        scanned.tokens.between(words.start, words.stop), scanned.quote(original), original
    )


def _best_mention(
    scanned: Scan, mentions: Iterable[Number | Date], fact: MatchedFact
) -> Verdict | Negated | None:
    """Returns the first mention that is not negated, or else the first that is."""
    negated = None
    for mention in mentions:
        span = scanned.tokens.span(mention.first, mention.end)
        cues = fact.negation and scanned.negations.of_value(range(mention.first, mention.end))
        if not cues:
            return _found(scanned, span, kept=True)
        if negated is None:
            negated = _negated(scanned, span, cues[0])
    return negated


def _match_number(
    scanned: Scan, fact: NumberFact, is_in_document: IsInDocument
) -> Verdict | Negated:
    size = abs(fact.value)
    close = scanned.numerals_sized(size - fact.tolerance, size + fact.tolerance)
    stated = (number for number in close if _states(scanned, number, fact))
    numbers = (each for each in stated if scanned.is_number(each))
    if (verdict := _best_mention(scanned, numbers, fact)) is not None:
        return verdict
    return _near_miss(scanned, nearest_number(scanned, fact, is_in_document))


def _near_miss(scanned: Scan, near: tuple[Number | Date, str] | None) -> Verdict:
    if near is None:
        return _NOT_FOUND
    span = scanned.tokens.span(near[0].first, near[0].end)
    return _found(scanned, span, kept=False, remark=near[1])


def _states(scanned: Scan, number: Number, fact: NumberFact) -> bool:
    for value, unit in number.measures():
        if fact.value < 0 < value and is_a_fall(scanned.tokens, number, scanned.language):
            value = -value
        elif value < 0 < fact.value and is_a_loss(scanned.tokens, number, scanned.language):
            value = -value  # "a loss of $(65) million" says it twice
        if abs(value - fact.value) > fact.tolerance:
            continue
        if has_unit(scanned, number, unit, fact.unit) if fact.unit else unit is None:
            return True
    return False


def _match_date(scanned: Scan, fact: DateFact, is_in_document: IsInDocument) -> Verdict | Negated:
    dates = scanned.dates if fact.value.year else dates_without_year(scanned)
    stated = (date for date in dates if within(date.period, fact.value))
    if fact.value.time and (on_the_day := list(stated)):
        return _match_time(scanned, on_the_day, fact)
    if (verdict := _best_mention(scanned, stated, fact)) is not None:
        return verdict
    return _near_miss(scanned, nearest_date(dates, fact.value, is_in_document))


def _match_time(scanned: Scan, days: list[Date], fact: DateFact) -> Verdict | Negated:
    times = [(day, clock) for day in days for clock in scanned.times_of(day)]
    stated = (
        replace(day, first=min(day.first, clock.first), end=max(day.end, clock.end))
        for day, clock in times
        if f"{clock.time:%H:%M}" == fact.value.time
    )
    if (verdict := _best_mention(scanned, stated, fact)) is not None:
        return verdict
    day = times[0][0] if times else days[0]
    remark = f", but at {times[0][1].time:%H:%M}" if times else ", with no time of day"
    return _found(scanned, scanned.tokens.span(day.first, day.end), kept=False, remark=remark)


def _match_pattern(
    scanned: Scan, fact: RegexFact, source: SourceDocument | None
) -> Verdict | Negated:
    search, negated = PatternSearch(fact, scanned.reading.text), None
    for span in search.spans():
        cue = _pattern_cue(scanned, fact, search, span, source) if fact.negation else None
        if not cue:
            return _found(scanned, span, kept=True)
        if negated is None:
            negated = _negated(scanned, span, cue)
    if negated is not None:
        return negated
    near = closest_words(fact, scanned.tokens)
    return _found(scanned, near, kept=False, remark=" only") if near else _NOT_FOUND


def _pattern_cue(
    scanned: Scan, fact: RegexFact, search: PatternSearch, span: Span, source: SourceDocument | None
) -> Cue | None:
    """Finds the negation that takes a match away. One that the pattern asks for does not, but one
    that a wildcard swallowed does.
    """
    place, negations = scanned.tokens.touched(span), scanned.negations
    if affix := negations.affix(span):
        return affix
    inside = negations.inside(place)
    if any(search.needs(span, scanned.tokens.span(cue.first, cue.end)) for cue in inside):
        return None
    ends = range(place[0], place[0] + 1), range(place[-1], place.stop)
    swallowed = [cue for end in ends for cue in negations.of_phrase(end) if cue in inside]
    denials = swallowed + negations.of_phrase(place, _is_name(scanned, fact, place))
    phrase = scanned.tokens.between(place.start, place.stop)
    reversals = (
        cue for cue, verb in negations.verbs_of(place) if source and _affirms(source, phrase, verb)
    )
    return next(chain(denials, reversals), None)


def _affirms(source: SourceDocument, phrase: str, verb: str) -> bool:
    """Says whether the document has a verb beside a phrase, and neither beside a negation."""
    both = stems(f"{phrase} {verb}")
    found = [pair for pair in _stemmed_sentences(source.text) if both & pair[1]]
    is_said = stems(verb) and any(both <= said for _, said in found)
    return bool(is_said) and not any(scan(text, source.language).has_negation for text, _ in found)


@per_document
def _stemmed_sentences(document: str) -> list[tuple[str, frozenset[str]]]:
    sentences = (document[start:end] for start, end in sentence_spans(document))
    return [(sentence, stems(sentence)) for sentence in sentences]


def _is_name(scanned: Scan, fact: RegexFact, place: range) -> bool:
    """Says whether a match is a name. A capital that may only open a sentence counts if the
    pattern has it too.
    """
    written = scanned.tokens.written
    if scanned.language.capital_nouns or written[place[-1]].islower():
        return False
    initial = written[place.start][0]
    return not initial.islower() and (initial in fact.pattern or written[place.start - 1].islower())
