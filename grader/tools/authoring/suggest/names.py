"""Who and what a document is about: its names, and failing those its commonest terms."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from grader.matching.vocabulary import stem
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
    for first, name in _Runs(article):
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
            yield _proposal(article, label, name_pattern(sought), first, len(name), score)
    yield from _codes(article)


def _shortened(name: _Name, alone: Counter[str], article: Article) -> _Name:
    """Shortens a name as a summary may: as its document does, or without a company's trade."""
    if name[1:] and article.cues.is_one_of("trades", name[-1]):
        return name[:-1] if name[2:] or len(name[0]) >= _SHORT_WORD else name
    if alone[name[-1]]:
        return name[-1:]
    return name[:1] if len(name) == 2 and alone[name[0]] else name


class _Runs:
    """Finds the runs of capitalised words that seem to be names, each with its first token."""

    def __init__(self, article: Article) -> None:
        self._article, tokens = article, article.tokens
        self._openers = {tokens.touched(span)[0] for span in article.spans}
        self._openers |= {n + 1 for n, word in enumerate(tokens.words) if word in _MARKS}
        self._counts = Counter(tokens.written)
        self._inside = {word for n, word in enumerate(tokens.written) if n not in self._openers}

    def __iter__(self) -> Iterator[tuple[int, _Name]]:
        tokens, first = self._article.tokens, 0
        while first < tokens.count:
            start = end = first + (tokens.written[first] == "New")
            while self._may_name(end) and (end not in self._openers or self._opens_name(end)):
                end += 1
            if 0 < end - start <= _LONGEST_NAME and _is_proper(self._article, first, end):
                yield first, tuple(tokens.written[first:end])
            first = end + 1

    def _may_name(self, index: int) -> bool:
        article, tokens = self._article, self._article.tokens
        word = tokens.written[index]
        if not (word[:1].isupper() and article.is_noun(word)) or word.lower() in _LEGAL_FORMS:
            return False
        is_code = word.isupper() and tokens.is_digits(index + 1 + tokens.is_hyphen(index + 1))
        is_listed = any(article.cues.is_one_of(each, word) for each in ("generic", "titles"))
        return not (is_code or is_listed or word in article.language.currency_codes)

    def _opens_name(self, index: int) -> bool:
        """Says whether a sentence's first word, which has a capital anyway, starts a name."""
        word, following = self._article.tokens.written[index : index + 2]
        if self._counts[word.lower()] or word in self._inside:
            return not self._counts[word.lower()]
        if self._article.language.compounds or following == ":":
            return False
        return following.istitle() or self._counts[word] > 1


def _is_proper(article: Article, first: int, end: int) -> bool:
    """Says whether a run is a name. German capitalises every noun, so it needs more to
    show that.
    """
    tokens = article.tokens
    if tokens.is_hyphen(end) and not tokens.is_capitalised(end + 1):
        return False
    if not article.language.compounds:
        return True
    before = tokens.words[first - 1]
    is_titled = article.cues.is_one_of("titles", before)
    is_bare_pair = end - first > 1 and not tokens.is_digits(first - 1)
    return tokens.words[end] in _LEGAL_FORMS or before in ("in", "aus") or is_titled or is_bare_pair


def _codes(article: Article) -> Iterator[ProposedFact]:
    places: defaultdict[str, list[range]] = defaultdict(list)
    for found in re.finditer(_CODE, article.text):
        is_money = found[0][:3] in article.language.currency_codes
        if not is_money and not article.cues.is_one_of("generic", found[0]):
            places[found[0]].append(article.tokens.touched(found.span()))
    for code, ranges in places.items():
        pattern = re.sub(r"(?<=[A-Z])-?(?=\d)", "[- ]?", code)
        score = 0.9 * _score(article, [each.start for each in ranges])
        yield _proposal(article, code, pattern, ranges[0].start, len(ranges[0]), score)


def propose_terms(article: Article) -> Iterator[ProposedFact]:
    """Proposes the commonest nouns, for a document with too few values and names."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for index, word in enumerate(article.tokens.written):
        if 3 < len(word) < 25 and article.is_noun(word) and not word.endswith(("ly", "ing")):
            places[stem(word.lower())].append(index)
    scores = {key: _score(article, each) * math.sqrt(len(each)) for key, each in places.items()}
    for key in sorted(scores, key=lambda key: -scores[key])[:_MOST_TERMS]:
        first = min(places[key], key=lambda index: len(article.tokens.words[index]))
        word = article.tokens.words[first]
        yield _proposal(article, word, name_pattern((word,), whole=False), first, 1, scores[key])


def _score(article: Article, places: list[int]) -> float:
    best = max(article.weights[article.sentence_at(place)] for place in places)
    return best * (0.7 + 0.4 * math.log(min(len(places), 8)))


def name_pattern(name: _Name, *, whole: bool = True) -> str:
    text = r" ".join(map(re.escape, name))
    return text if len(text) >= _SHORT_WORD else rf"\b{text}" + r"\b" * whole


def _proposal(
    article: Article, label: str, pattern: str, first: int, length: int, score: float
) -> ProposedFact:
    entry: dict[str, object] = {"kind": "regex", "pattern": pattern}
    return ProposedFact((label,), entry, article.excerpt(first, first + length), score)
