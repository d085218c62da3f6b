"""A document's amounts and dates as facts, each with a weight and a label."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from grader.authoring.article import Article, ProposedFact, at_word_start
from grader.authoring.lint import flaw_of
from grader.authoring.wording import is_verb
from grader.core.errors import InputError
from grader.core.facts import Fixture
from grader.core.results import RowRole
from grader.matching.dates import within
from grader.matching.language import Date, Number
from grader.matching.scan import parse_number
from grader.matching.units import is_money
from grader.matching.vocabulary import stem

_SHARES = ("%", "pp", "bp")
_TIMES = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")
# Times, scores, ratios, references and telephone numbers.
_NO_QUANTITY_BEFORE = r"(?:\w[:/-]|#|\d[ x]|\bone in )$"
_NO_QUANTITY_AFTER = r"[:/ -]\d|(?:st|nd|rd|th)\b"
_BEFORE_A_NOUN = {"new", "more", "other", "neue", "neuen"}
_LONGEST_HEADING = 30  # characters
_SUBJECT_REACH = 5  # tokens
_CUE_REACH = 90.0  # characters
_FURTHER_AFTER = 2.5  # a word after a value counts as this many times further away


def propose_values(article: Article) -> Iterator[ProposedFact]:
    """Proposes each value once, from its weightiest mention. Repeats add to its score."""
    years = {date.first for date in article.scan.dates if date.is_year}
    mentions: defaultdict[object, list[ProposedFact]] = defaultdict(list)
    for number in article.scan.numbers:
        if number.numeral not in years and (proposal := _number(article, number)):
            mentions[number.value, number.units[:1]].append(proposal)
    exact = {date.period for date in article.scan.dates if date.period.year}
    latest = max((period.year for period in exact), default=0)
    for date in article.scan.dates:
        period = date.period
        is_covered = any(
            other != period and within(other, replace(period, year=period.year or other.year))
            for other in exact
        )
        if (period.year or period.day) and not (is_covered or date.ambiguous or date.impossible):
            mentions[period].append(_date(article, date, latest))
    for found in mentions.values():
        best = by_score(found)[0]
        yield replace(best, score=best.score * (1 + 0.3 * math.log(len(found))))


def _number(article: Article, number: Number) -> ProposedFact | None:
    before, after = article.around(number.places)
    is_one = number.is_plain and number.value == 1
    if is_one or re.search(_NO_QUANTITY_BEFORE, before) or re.match(_NO_QUANTITY_AFTER, after):
        return None
    weight, label = _reading(article, number, before, after)
    # A figure of a table or of JSON is named by its row and column, without their units.
    headings = (re.sub(r"\(.*", "", heading).strip() for heading in reversed(number.headings))
    if field := " ".join(name for name in headings if 0 < len(name) <= _LONGEST_HEADING):
        weight, label = weight * (1 if number.is_plain else 1.5), field.lower()
    if abs(number.value) < 10 and weight < 0.8:
        weight *= 0.25 if number.value <= 2 else 0.6
    amount = {"value": int(number.value)} if label == "age" else _amount(number, article)
    return _proposal(article, number, label, weight, kind="number", **amount)


def _reading(article: Article, number: Number, before: str, after: str) -> tuple[float, str]:
    """Says how much a number of this sort matters, and what it is called."""
    unit, counted = number.unit, _counted(article, number)
    if is_money(number.units, article.language):
        return 1.0, _label(article, "amount", before, after)
    if unit in _SHARES:
        if counted and article.tokens.words[number.tail] in article.language.links:
            return 0.85, f"{article.cues.entries['share']} {after.split()[0]} {counted}"
        return 0.85, _label(article, "share", before, after)
    if re.match(r"[ -]+old\b", after) or (before[-2:], after[:1], unit) == (", ", ",", None):
        return 0.3, "age"
    if unit in _TIMES:
        return 0.55, article.cues.entries["duration"]
    if unit:
        return 0.55, f"{counted or 'measure'} in {unit}"
    if counted:
        return 0.55 + 0.08 * min(4, math.log10(max(1, abs(float(number.value))))), counted
    return 0.25, str(number.value)


def _amount(number: Number, article: Article) -> dict[str, object]:
    """Writes an amount as the document does, where that reads back the same."""
    written, value = article.tokens.between(number.first, number.end), number.value
    unit = number.unit
    with suppress(ValueError):
        is_figure = not number.is_plain and any(map(str.isdecimal, written))
        if is_figure and parse_number(written, article.tag) == (value, unit):
            return {"value": written}
    plain = int(value) if value == int(value) else float(value)
    return {"value": plain, "unit": unit} if unit else {"value": plain}


def _counted(article: Article, number: Number) -> str:
    """Returns the thing that follows a number: "dock workers"."""
    start = article.tokens.skip(number.tail, article.language.links | _BEFORE_A_NOUN, 2)
    nouns = []
    for word in article.tokens.written[start : start + 2]:
        if not (article.is_noun(word) or word == "people"):
            break
        nouns.append(word)
        if word.endswith(("s", "people")) or (article.language.compounds and word.istitle()):
            break
    return " ".join(nouns)


def _date(article: Article, date: Date, latest_year: int) -> ProposedFact:
    weight = 0.5
    if year := date.period.year:
        weight = (0.4 if date.is_year else 0.85) * (1 if year >= latest_year - 1 else 0.6)
    label = _label(article, "date", *article.around(date.places))
    return _proposal(article, date, label, weight, kind="date", value=str(date.period))


def _proposal(
    article: Article, found: Number | Date, label: str, weight: float, **entry: object
) -> ProposedFact:
    if article.cues["former"].search(article.around(found.places)[0]):
        weight *= 0.5
    if article.scan.negations.of_value(found.places):
        weight *= 0.1
    label = _telling(label, article, found.first, found.end)
    return article.propose(label, [found.places], weight, **entry)


def _label(article: Article, sort: str, before: str, after: str) -> str:
    """Gives what the nearest telling word suggests, or else the word for this sort of value."""
    choices = [(_CUE_REACH, math.inf, str(article.cues.entries[sort]))]
    for label, pattern in article.cues.entries[f"{sort}s"].items():
        for found in at_word_start(pattern).finditer(f"{before}0{after}"):
            ahead = (found.start() - len(before)) * _FURTHER_AFTER
            # To the end of the word, so that "guidance for revenue" is as near as "revenue".
            behind = len(before[found.end() :].partition(" ")[2])
            choices.append((ahead if ahead > 0 else behind, found.start(), label))
    return min(choices)[2]


def _telling(label: str, article: Article, start: int, end: int) -> str:
    """Mends a label that tells little: to "renewal value", or else to the value's own words."""
    tokens = article.tokens
    sorts = [article.cues.entries[sort] for sort in ("date", "amount", "share", "duration")]
    if label in (*sorts, "value", "cost", "price") and (subject := _subject(article, start)):
        return label if stem(subject) == stem(label) else f"{subject} {label}"
    label, _, unit = label.partition(" in ")  # which is among its own words
    if label.split()[0] in tokens.written[end : end + 3]:  # it is what the figure counts
        return f"{tokens.between(start, end)} {label}"
    if label not in (*sorts, "age") and not (label[0].isdigit() or unit):
        return label
    named = tokens.skip(start - 1, ",", step=-1)
    is_named = label not in sorts and end == start + 1 and tokens.is_capitalised(named)
    return tokens.between(named if is_named else start, end)


def _subject(article: Article, figure: int) -> str:
    """Gives the noun with which a figure's sentence opens, as in "The yearly renewal is"."""
    tokens, first = article.tokens, article.tokens.sentence(figure).start
    start = end = first + article.opens_noun(first + 1)
    while end < figure and article.is_noun(tokens.words[end]):
        end += 1
    is_plain = start < end and tokens.written[end - 1][1:].islower() and (start > first)
    is_near = figure - end <= _SUBJECT_REACH and is_verb(tokens.words[end], article.language)
    return tokens.words[end - 1] if is_plain and is_near else ""


def by_score(proposals: Iterable[ProposedFact]) -> list[ProposedFact]:
    return sorted(proposals, key=lambda proposal: -proposal.score)


def sound(
    proposals: Iterable[ProposedFact], document: Fixture, role: RowRole = "must-keep"
) -> Iterator[ProposedFact]:
    """Yields each fact once, if the loader accepts it and the linter finds no fault with it."""
    seen, plain = set(), Fixture(id=document.id, text=document.text, language=document.language)
    for proposal in proposals:
        with suppress(InputError):
            sought = proposal.fact.sought().casefold()
            if sought not in seen and not flaw_of(proposal.fact, role, plain):
                seen.add(sought)
                yield proposal
