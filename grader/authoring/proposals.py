"""A document's amounts, dates and names, ranked, and the choice among them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from grader.authoring.article import Article, ProposedFact
from grader.authoring.lint import lint_fixtures
from grader.authoring.wording import is_verb
from grader.core.errors import InputError
from grader.core.facts import Fixture
from grader.matching.dates import within
from grader.matching.language import Date, Number
from grader.matching.scan import parse_number
from grader.matching.units import is_money
from grader.matching.vocabulary import stem, words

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
        best = max(found, key=lambda proposal: proposal.score)
        yield replace(best, score=best.score * (1 + 0.3 * math.log(len(found))))


def _number(article: Article, number: Number) -> ProposedFact | None:
    before, after = article.around(number.first, number.end)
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
    return _proposal(article, number, label, {"kind": "number", **amount}, weight)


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
    label = _label(article, "date", *article.around(date.first, date.end))
    return _proposal(article, date, label, {"kind": "date", "value": str(date.period)}, weight)


def _proposal(
    article: Article,
    found: Number | Date,
    label: str,
    entry: dict[str, object],
    weight: float,
) -> ProposedFact:
    sentence = article.sentence_at(found.first)
    if article.cues["former"].search(article.around(found.first, found.end)[0]):
        weight *= 0.5
    if article.scan.negations.of_value(found.places):
        weight *= 0.1
    score = weight * article.weights[sentence]
    return replace(article.propose(label, entry, found.first, found.end, score), sentence=sentence)


def _label(article: Article, sort: str, before: str, after: str) -> str:
    """Gives what the nearest telling word suggests, or else the word for this sort of value."""
    choices = [(_CUE_REACH, math.inf, str(article.cues.entries[sort]))]
    for label, found in article.cues.labels(f"{sort}s", f"{before}0{after}"):
        ahead = found.start() - len(before)
        # To the end of the word, so that "guidance for revenue" is as near as "revenue".
        behind = len(before[found.end() :].partition(" ")[2])
        choices.append((ahead * _FURTHER_AFTER if ahead > 0 else behind, found.start(), label))
    return min(choices)[2]


def with_subject(value: ProposedFact, article: Article) -> ProposedFact:
    """Mends a label that tells little: to "renewal value", or else to the value's own words."""
    tokens, label, place = article.tokens, value.label, value.place or range(0)
    sorts = [article.cues.entries[sort] for sort in ("date", "amount", "share", "duration")]
    if label in (*sorts, "value", "cost", "price") and (subject := _subject(article, place.start)):
        return value if stem(subject) == stem(label) else replace(value, label=f"{subject} {label}")
    start, end = place.start, place.stop
    label = label.partition(" in ")[0]  # its unit is among its own words
    if label.split()[0] in tokens.written[end : end + 3]:  # it is what the figure counts
        return replace(value, label=f"{tokens.between(start, end)} {label}")
    if label in (*sorts, "age") or label[0].isdigit() or label != value.label:
        named = tokens.skip(start - 1, ",", step=-1)
        if label not in sorts and end == start + 1 and tokens.is_capitalised(named):
            start = named
        return replace(value, label=tokens.between(start, end))
    return value


def _subject(article: Article, figure: int) -> str:
    """Gives the noun with which a figure's sentence opens, as in "The yearly renewal is"."""
    tokens, first = article.tokens, article.tokens.sentence(figure).start
    start = end = first + article.opens_noun(first + 1)
    while end < figure and article.is_noun(tokens.words[end]):
        end += 1
    is_plain = start < end and tokens.written[end - 1][1:].islower() and (start > first)
    is_near = figure - end <= _SUBJECT_REACH and is_verb(tokens.words[end], article.language)
    return tokens.words[end - 1] if is_plain and is_near else ""


LEGAL_FORMS = frozenset({"inc", "ltd", "plc", "llc", "corp", "co", "gmbh", "ag", "sa", "group"})
_CODE = r"\b[A-Z]{2,5}-?\d{2,6}\b"  # a product or a reference: KX-200
_SHORT_WORD = 5  # letters; a shorter one may be part of another word
_LONGEST_NAME = 4  # words; a longer run is a heading
_MARKS = frozenset(':"|])')  # after which a capital means nothing
_MOST_TERMS = 8

_Name = tuple[str, ...]


def propose_names(article: Article) -> Iterator[ProposedFact]:
    mentions: defaultdict[_Name, list[int]] = defaultdict(list)
    for first, name in name_runs(article):
        mentions[name].append(first)
    alone = Counter({name[0]: len(places) for name, places in mentions.items() if not name[1:]})
    taken: set[str] = set()
    for name in sorted(mentions, key=lambda name: (not name[1:], -len(mentions[name]))):
        sought = _shortened(name, alone, article)
        if taken.isdisjoint(sought):
            taken.update(sought)
            places = mentions[name] + (mentions.get(sought, []) if sought != name else [])
            weight = 0.75 if name[1:] else 0.6
            score, first = weight * mention_score(article, places), mentions[name][0]
            # "Texas Tribune" once and "Texas" often is a text about Texas.
            is_its_own = sought == name[:1] and alone[name[0]] > 2 * len(mentions[name])
            label = " ".join(sought if is_its_own else name)
            yield article.propose(
                label, name_entry(" ".join(sought)), first, first + len(name), score
            )
    yield from propose_codes(article)


def _shortened(name: _Name, alone: Counter[str], article: Article) -> _Name:
    """Shortens a name as a summary may: as its document does, or without a company's trade."""
    if name[1:] and article.cues["trades"].fullmatch(name[-1]):
        return name[:-1] if name[2:] or len(name[0]) >= _SHORT_WORD else name
    if alone[name[-1]]:
        return name[-1:]
    return name[:1] if len(name) == 2 and alone[name[0]] else name


def name_runs(article: Article, known: Container[str] = ()) -> Iterator[tuple[int, _Name]]:
    """Finds the runs of capitalised words that seem to be names, each with its first token.

    The `known` words are names even at the start of a sentence.
    """
    tokens, cues = article.tokens, article.cues
    openers = {tokens.touched(span)[0] for span in article.spans}
    openers |= {index + 1 for index, word in enumerate(tokens.words) if word in _MARKS}
    counts = Counter(tokens.written)
    inside = {word for index, word in enumerate(tokens.written) if index not in openers}

    def may_name(index: int) -> bool:
        word = tokens.written[index]
        if not (word[:1].isupper() and article.is_noun(word)) or word.lower() in LEGAL_FORMS:
            return False
        is_code = word.isupper() and tokens.is_digits(index + 1 + tokens.is_hyphen(index + 1))
        is_listed = cues["generic"].fullmatch(word) or cues["titles"].fullmatch(word)
        if is_code or is_listed or word in article.language.currency_codes:
            return False
        if index not in openers or word in known:
            return True
        # A sentence's first word has a capital anyway.
        if counts[word.lower()] or word in inside:
            return not counts[word.lower()]
        if (following := tokens.written[index + 1]) == ":" or article.language.compounds:
            return False
        acts = cues["acts"].match(article.text, tokens.starts[index + 1]) and word[-1] != "s"
        return following.istitle() or counts[word] > 1 or bool(acts)

    first = 0
    while first < tokens.count:
        start = end = first + 1 if tokens.written[first] == "New" else first
        while may_name(end):
            end += 1
        if 0 < end - start <= _LONGEST_NAME and _is_proper(article, first, end):
            yield first, tuple(tokens.written[first:end])
        first = end + 1


def _is_proper(article: Article, first: int, end: int) -> bool:
    """Says whether a run is a name. German capitalises every noun, so it needs more signs."""
    tokens = article.tokens
    if tokens.is_hyphen(end) and not tokens.is_capitalised(end + 1):
        return False
    if not article.language.compounds:
        return True
    before = tokens.words[first - 1]
    is_titled = bool(article.cues["titles"].fullmatch(before))
    is_bare_pair = end - first > 1 and not tokens.is_digits(first - 1)
    return tokens.words[end] in LEGAL_FORMS or before in ("in", "aus") or is_titled or is_bare_pair


def propose_codes(article: Article) -> Iterator[ProposedFact]:
    places: defaultdict[str, list[range]] = defaultdict(list)
    for found in re.finditer(_CODE, article.text):
        is_money = found[0][:3] in article.language.currency_codes
        if not is_money and not article.cues["generic"].fullmatch(found[0]):
            places[found[0]].append(article.tokens.touched(found.span()))
    for code, ranges in places.items():
        pattern = re.sub(r"(?<=[A-Z])-?(?=\d)", "[- ]?", code)
        score = 0.9 * mention_score(article, [place.start for place in ranges])
        entry: dict[str, object] = {"kind": "regex", "pattern": pattern}
        yield article.propose(code, entry, ranges[0].start, ranges[0].stop, score)


def propose_terms(article: Article) -> Iterator[ProposedFact]:
    """Proposes the commonest nouns, for a document with too few values and names."""
    nouns = Counter(word for word in words(article.text) if len(word) > 3 and article.is_noun(word))
    for word, _ in nouns.most_common(_MOST_TERMS):
        yield ProposedFact(word, name_entry(word), article.tag, word)


def mention_score(article: Article, places: list[int]) -> float:
    best = max(article.weights[article.sentence_at(place)] for place in places)
    return best * (0.7 + 0.4 * math.log(min(len(places), 8)))


def name_entry(name: str) -> dict[str, object]:
    pattern = " ".join(map(re.escape, name.split()))
    return {"kind": "regex", "pattern": pattern if len(name) >= _SHORT_WORD else rf"\b{pattern}\b"}


_MOST_FACTS = 8
_MOST_NAMES = 2  # further ones are mostly asides, which an idle edit may drop
_SAME_SENTENCE = 0.9  # each fact already taken from a sentence makes its next count for less
_MOST_WEIGHED = 60


def ranked(article: Article) -> list[ProposedFact]:
    """Lists the amounts, dates and names of a text, the weightiest first."""
    uses = Counter[int | None]()
    spread = []
    for proposal in by_score([*propose_values(article), *propose_names(article)])[:_MOST_WEIGHED]:
        score = proposal.score * _SAME_SENTENCE ** uses[proposal.sentence]
        spread.append(replace(proposal, score=score))
        if proposal.sentence is not None:
            uses[proposal.sentence] += 1
    return by_score(spread)


def by_score(proposals: Iterable[ProposedFact]) -> list[ProposedFact]:
    return sorted(proposals, key=lambda proposal: -proposal.score)


def sound(
    proposals: Iterable[ProposedFact], document: Fixture, forbidden: bool = False
) -> Iterator[ProposedFact]:
    """Yields each fact once, if the loader accepts it and the linter finds no fault with it."""
    seen, plain = set(), Fixture(id=document.id, text=document.text, language=document.language)
    for proposal in proposals:
        with suppress(InputError):
            sought, facts = proposal.fact.sought().casefold(), (proposal.fact,)
            trial = (
                replace(plain, must_not_contain=facts)
                if forbidden
                else replace(plain, must_keep=facts)
            )
            if sought not in seen and not lint_fixtures([trial]):
                seen.add(sought)
                yield proposal


def choose(proposals: Sequence[ProposedFact]) -> list[ProposedFact]:
    """Takes the claims, and before them as many of the first other facts as there is room for."""
    claims = [proposal for proposal in proposals if proposal.fact.kind == "claim"]
    names = [proposal for proposal in proposals if proposal.fact.kind == "regex"]
    matched = [proposal for proposal in proposals if proposal not in claims + names[_MOST_NAMES:]]
    return matched[: _MOST_FACTS - len(claims)] + claims
