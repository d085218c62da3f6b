"""Who and what a document is about: its names, and failing those its commonest terms."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from grader.matching.vocabulary import words
from grader.tools.authoring.suggest.article import Article, ProposedFact

_LEGAL_FORMS = frozenset({"inc", "ltd", "plc", "llc", "corp", "co", "gmbh", "ag", "sa", "group"})
_CODE = r"\b[A-Z]{2,5}-?\d{2,6}\b"  # a product or a reference: KX-200
_SHORT_WORD = 5  # letters; a shorter one may be part of another word
_LONGEST_NAME = 4  # words; a longer run is a heading
_MARKS = frozenset(':"|])')  # after which a capital means nothing
_MOST_TERMS = 8

_Name = tuple[str, ...]


def propose_names(article: Article) -> Iterator[ProposedFact]:
    mentions: defaultdict[_Name, list[int]] = defaultdict(list)
    for first, name in _runs(article):
        mentions[name].append(first)
    alone = Counter({name[0]: len(places) for name, places in mentions.items() if not name[1:]})
    taken: set[str] = set()
    for name in sorted(mentions, key=lambda name: (not name[1:], -len(mentions[name]))):
        sought = _shortened(name, alone, article)
        if taken.isdisjoint(sought):
            taken.update(sought)
            places = mentions[name] + (mentions.get(sought, []) if sought != name else [])
            weight = 0.75 if name[1:] else 0.6
            score, first = weight * _score(article, places), mentions[name][0]
            # "Texas Tribune" once and "Texas" often is a text about Texas.
            is_its_own = sought == name[:1] and alone[name[0]] > 2 * len(mentions[name])
            label = " ".join(sought if is_its_own else name)
            yield article.propose(
                label, name_entry(" ".join(sought)), first, first + len(name), score
            )
    yield from _codes(article)


def _shortened(name: _Name, alone: Counter[str], article: Article) -> _Name:
    """Shortens a name as a summary may: as its document does, or without a company's trade."""
    if name[1:] and article.cues["trades"].fullmatch(name[-1]):
        return name[:-1] if name[2:] or len(name[0]) >= _SHORT_WORD else name
    if alone[name[-1]]:
        return name[-1:]
    return name[:1] if len(name) == 2 and alone[name[0]] else name


def _runs(article: Article) -> Iterator[tuple[int, _Name]]:
    """Finds the runs of capitalised words that seem to be names, each with its first token."""
    tokens, cues = article.tokens, article.cues
    openers = {tokens.touched(span)[0] for span in article.spans}
    openers |= {index + 1 for index, word in enumerate(tokens.words) if word in _MARKS}
    counts = Counter(tokens.written)
    inside = {word for index, word in enumerate(tokens.written) if index not in openers}

    def may_name(index: int) -> bool:
        word = tokens.written[index]
        if not (word[:1].isupper() and article.is_noun(word)) or word.lower() in _LEGAL_FORMS:
            return False
        is_code = word.isupper() and tokens.is_digits(index + 1 + tokens.is_hyphen(index + 1))
        is_listed = cues["generic"].fullmatch(word) or cues["titles"].fullmatch(word)
        if is_code or is_listed or word in article.language.currency_codes:
            return False
        if index not in openers:
            return True
        # A sentence's first word has a capital anyway.
        if counts[word.lower()] or word in inside:
            return not counts[word.lower()]
        if (following := tokens.written[index + 1]) == ":" or article.language.compounds:
            return False
        return following.istitle() or counts[word] > 1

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
    return tokens.words[end] in _LEGAL_FORMS or before in ("in", "aus") or is_titled or is_bare_pair


def _codes(article: Article) -> Iterator[ProposedFact]:
    places: defaultdict[str, list[range]] = defaultdict(list)
    for found in re.finditer(_CODE, article.text):
        is_money = found[0][:3] in article.language.currency_codes
        if not is_money and not article.cues["generic"].fullmatch(found[0]):
            places[found[0]].append(article.tokens.touched(found.span()))
    for code, ranges in places.items():
        pattern = re.sub(r"(?<=[A-Z])-?(?=\d)", "[- ]?", code)
        score = 0.9 * _score(article, [place.start for place in ranges])
        entry: dict[str, object] = {"kind": "regex", "pattern": pattern}
        yield article.propose(code, entry, ranges[0].start, ranges[0].stop, score)


def propose_terms(article: Article) -> Iterator[ProposedFact]:
    """Proposes the commonest nouns, for a document with too few values and names."""
    nouns = Counter(word for word in words(article.text) if len(word) > 3 and article.is_noun(word))
    for word, _ in nouns.most_common(_MOST_TERMS):
        yield ProposedFact(word, name_entry(word), article.tag, word)


def _score(article: Article, places: list[int]) -> float:
    best = max(article.weights[article.sentence_at(place)] for place in places)
    return best * (0.7 + 0.4 * math.log(min(len(places), 8)))


def name_entry(name: str) -> dict[str, object]:
    pattern = " ".join(map(re.escape, name.split()))
    return {"kind": "regex", "pattern": pattern if len(name) >= _SHORT_WORD else rf"\b{pattern}\b"}
