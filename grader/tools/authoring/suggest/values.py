"""A document's amounts and dates, ranked and labelled."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from grader.matching import parse_number
from grader.matching.dates import within
from grader.matching.mentions import Date, Number
from grader.matching.units import is_money
from grader.tools.authoring.suggest.article import Article, ProposedFact

_SHARES = ("%", "pp", "bp")
_TIMES = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")
# Times, scores, ratios, references and telephone numbers.
_NO_QUANTITY_BEFORE = r"(?:\w[:/-]|#|\d[ x]|\bone in )$"
_NO_QUANTITY_AFTER = r"[:/ -]\d|(?:st|nd|rd|th)\b"
_LONGEST_HEADING = 30  # characters
_CUE_REACH = 90  # characters
_FURTHER_AFTER = 2.5  # a word after a value counts as this many times further away


def propose_values(article: Article) -> Iterator[ProposedFact]:
    """Proposes each value once, from its weightiest mention. Repeats add to its score."""
    years = {date.first for date in article.scan.dates if date.is_year}
    numbers = (each for each in article.scan.numbers if each.numeral not in years)
    mentions: defaultdict[object, list[ProposedFact]] = defaultdict(list)
    for number in numbers:
        if proposal := _number(article, number):
            mentions[number.value, number.units[:1]].append(proposal)
    exact = {date.period for date in article.scan.dates if date.period.year}
    for date in article.scan.dates:
        period = date.period
        is_covered = any(
            other != period
            and within(other, period if period.year else replace(period, year=other.year))
            for other in exact
        )
        if not is_covered and (proposal := _date(article, date)):
            mentions[period].append(proposal)
    for found in mentions.values():
        best = max(found, key=lambda each: each.score)
        general = {article.cues.word(name) for name in ("amount", "share", "date")}
        labels = min((best, *found), key=lambda each: each.labels[0] in general).labels
        yield replace(best, labels=labels, score=best.score * (1 + 0.3 * math.log(len(found))))


def _number(article: Article, number: Number) -> ProposedFact | None:
    before, after = article.around(number.first, number.end)
    if re.search(_NO_QUANTITY_BEFORE, before) or re.match(_NO_QUANTITY_AFTER, after):
        return None
    weight, labels = _reading(article, number, before, after)
    if name := _field_name(number):
        weight, labels = weight * (1 if number.is_plain else 1.5), [name, *labels]
    if not labels or (number.is_plain and number.value == 1):
        return None
    if abs(number.value) < 10 and weight < 0.8:
        weight *= 0.25 if number.value <= 2 else 0.6
    written = article.tokens.between(number.first, number.end)
    entry = {"kind": "number", **_amount(written, number, article)}
    return _proposal(article, number, labels, entry, weight)


def _field_name(number: Number) -> str:
    """Names a figure of a table or of JSON by its row and column, without their units."""
    names = (re.sub(r"\(.*", "", each).strip() for each in reversed(number.headings))
    return " ".join(each for each in names if each and len(each) <= _LONGEST_HEADING).lower()


def _reading(article: Article, number: Number, before: str, after: str) -> tuple[float, list[str]]:
    """Says how much a number of this sort matters, and what it might be called."""
    unit, counted = next(iter(number.units), None), _counted(article, number)
    subjects = _subjects(article, before)
    if is_money(number.units, article.language):
        return 1.0, _labels(article, "amounts", "amount", before, after)
    if unit in _SHARES:
        is_part = counted and article.tokens.words[number.tail] in article.language.links
        whole = [f"{article.cues.word('share')} {after.split()[0]} {counted}"] if is_part else []
        return 0.85, [*whole, *_labels(article, "shares", "share", before, after)]
    if re.match(r"[ -]+old\b", after) or (before[-2:], after[:1], unit) == (", ", ",", None):
        return 0.3, ["age"]
    if unit:
        measure = (
            article.cues.word("duration") if unit in _TIMES else f"{counted or 'measure'} in {unit}"
        )
        named = [f"{subject} {measure}" for subject in subjects]
        is_of_subject = article.tokens.words[number.first - 1] in article.language.links
        return 0.55, [*named[:is_of_subject], measure, *named]
    if counted:
        size = min(4, math.log10(max(1, abs(float(number.value)))))
        return 0.55 + 0.08 * size, [counted, *(f"{counted} ({each})" for each in subjects)]
    return 0.25, subjects


def _amount(written: str, number: Number, article: Article) -> dict[str, object]:
    """Writes an amount as the document does, where that reads back the same."""
    unit = next(iter(number.units), None)
    is_figure = not number.is_plain and any(map(str.isdecimal, written))
    with suppress(ValueError):
        if is_figure and parse_number(written, article.tag) == (number.value, unit):
            return {"value": written}
    return {"value": _plain(number.value), **({"unit": unit} if unit else {})}


def _plain(value: Decimal) -> int | float:
    return int(value) if value == value.to_integral_value() else float(value)


def _counted(article: Article, number: Number) -> str:
    """Returns the thing that follows a number: "dock workers"."""
    tokens, nouns = article.tokens, list[str]()
    index = tokens.skip(number.tail, article.language.links, 1)
    for place in range(index, index + 4):
        word = tokens.written[place]
        if article.is_noun(word) or word.lower() == "people":
            nouns.append(word)
            if (
                len(nouns) == 2
                or word.endswith(("s", "people"))
                or (article.language.compounds and word.istitle())
            ):
                break
        elif nouns or word.lower() not in ("new", "more", "other", "neue", "neuen"):
            break
    return " ".join(nouns)


def _date(article: Article, date: Date) -> ProposedFact | None:
    period = date.period
    if date.ambiguous or date.impossible or not (period.year or period.day):
        return None
    labels = _labels(article, "dates", "date", *article.around(date.first, date.end))
    if period.year:
        entry: dict[str, object] = {"kind": "date", "value": str(period)}
        latest = max(each.period.year for each in article.scan.dates)
        weight = (0.4 if date.is_year else 0.85) * (1 if period.year >= latest - 1 else 0.6)
        return _proposal(article, date, labels, entry, weight)
    return _proposal(article, date, labels, {"kind": "date", "value": str(period)}, 0.5)


def _proposal(
    article: Article,
    found: Number | Date,
    labels: list[str],
    entry: dict[str, object],
    weight: float,
) -> ProposedFact:
    sentence = article.sentence_at(found.first)
    if article.cues.ends_with("former", article.around(found.first, found.end)[0]):
        weight *= 0.5
    if article.scan.negations.of_value(range(found.first, found.end)):
        weight *= 0.1
    score = weight * article.weights[sentence]
    return ProposedFact(
        tuple(labels), entry, article.excerpt(found.first, found.end), score, sentence
    )


def _labels(article: Article, table: str, general: str, before: str, after: str) -> list[str]:
    """Returns what the nearest telling words suggest, then the nearest nouns."""
    text = f"{before}0{after}"
    distances = []
    for label, found in article.cues.labels(table, text):
        ahead = found.start() - len(before)
        # To the end of the word, so that "guidance for revenue" is as near as "revenue".
        behind = len(before[found.end() :].partition(" ")[2])
        if (gap := ahead * _FURTHER_AFTER if ahead > 0 else behind) <= _CUE_REACH:
            distances.append((gap, found.start(), label))
    cued = list(dict.fromkeys(label for *_, label in sorted(distances)))
    word, subjects = article.cues.word(general), _subjects(article, before, after)
    if not cued:
        return [word, *(f"{subject} {word}" for subject in subjects)]
    others = (each for each in subjects if each.lower()[:4] not in cued[0].lower())
    return [cued[0], *(f"{subject} {cued[0]}" for subject in others), *cued[1:]]


def _subjects(article: Article, before: str, after: str = "") -> list[str]:
    """Returns the nouns nearest a value. One after an article is surely a noun, so those come
    first.
    """
    said = re.findall(r"[^\W_]+", before)[-12:]
    known = article.language
    determiners = known.definite | known.articles
    heads = []
    for index, word in enumerate(said):
        ends_phrase = index + 1 == len(said) or not article.is_noun(said[index + 1])
        if article.is_noun(word) and ends_phrase:
            is_sure = not determiners.isdisjoint(map(str.lower, said[max(0, index - 2) : index]))
            heads.append((index + 3 * is_sure, word))
    following = [word for word in re.findall(r"[^\W_]+", after)[:4] if article.is_noun(word)]
    nouns = [*(word for _, word in sorted(heads, reverse=True)), *following]
    return [word if known.compounds else word.lower() for word in nouns[:3]]
