"""The names and key terms of a summary, each with a pattern for every fair way to write it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

from grader.authoring.article import Article, ProposedFact
from grader.core.lists import unique
from grader.matching.vocabulary import stem

_LEGAL_FORMS = frozenset({"inc", "ltd", "plc", "llc", "corp", "co", "gmbh", "ag", "sa", "group"})
_CODE = r"\b[A-Z]{2,5}-?\d{2,6}\b"  # a product or a reference: KX-200
_LONGEST_NAME = 4  # words; a longer run is a heading
_MARKS = frozenset(':"|])')  # after which a capital means nothing
_LINKS = r"(?: (?:of|the|against|for|on|de|del|la|van|von|der|al|bin|&))+ |[-'’]|-\w{1,3}-"
_LONGEST_STEM = 5  # letters; a word as long may go on, as "Yemen" does in "Yemeni"
_MOST_OWN = 20  # of the document's names; the summaries add theirs
_ENDINGS = r"(?:ians?|ans?|ese|ish|is?|s)$"


def propose_names(document: Article, summaries: Sequence[Article]) -> Iterator[ProposedFact]:
    """Proposes the document's codes and chief names, and those of its summaries that it has."""
    for code in unique(re.findall(_CODE, document.text)):
        is_money = code[:3] in document.language.currency_codes
        if not (is_money or document.cues["generic"].fullmatch(code)):
            pattern = re.sub(r"(?<=[A-Z])-?(?=\d)", "[- ]?", code)
            yield _mentioned(document, code, pattern, document.tokens.find_all(pattern), 0.9)
    chief = [name for name, _ in Counter(_names(document, document.text)).most_common(_MOST_OWN)]
    known = {word for name in chief for word in name.split()}
    said = (name for summary in summaries for name in set(_names(summary, document.text, known)))
    # A surname alone stands for the document's first name and surname.
    whole = {w: name for name in reversed(chief) if len(name.split()) == 2 for w in name.split()}
    found = Counter(name if _as_place(name, document) else whole.get(name, name) for name in said)
    # A summary's heading is no name: only a name has its capital in the document.
    has_capitals = not document.text.islower()
    proper = {w.lower() for w in document.tokens.written if not (has_capitals and w.islower())}
    common = {
        word
        for text in (document, *summaries)
        if not text.text.islower()
        for word in text.tokens.written
        if word.islower()
    }
    taken: set[str] = set()
    for name in [*sorted(found, key=lambda name: (-found[name] * len(name.split()), name)), *chief]:
        label, forms = _as_place(name, document) or _as_name(name, document, proper, common)
        is_taken = [form.startswith(tuple(taken)) for form in forms]
        if all(is_taken) or (any(is_taken) and name not in found):
            continue
        taken.update(forms)
        pattern = "|".join(forms)
        if places := document.tokens.find_all(f"(?i){pattern}"):
            yield _mentioned(document, label, pattern, places, 0.75)


def _names(summary: Article, document: str, known: Container[str] = ()) -> list[str]:
    """Finds the names, and joins those that the document has as one: "Bank of England"."""
    spans: list[tuple[int, int]] = []
    for run in _name_runs(summary, known):
        start, end = summary.tokens.span(*run)
        is_linked = spans and re.fullmatch(_LINKS, summary.text[spans[-1][1] : start], re.I)
        # After two words, "of" leads to a person's town or firm.
        is_open = is_linked and " " not in summary.text[slice(*spans[-1])]
        if is_open and summary.text[spans[-1][0] : end] in document:
            start = spans.pop()[0]
        spans.append((start, end))
    dotted = re.findall(r"\b(?:[A-Z]\.){2,}", summary.text)
    return [*(summary.text[start:end] for start, end in spans), *dotted]


def _name_runs(article: Article, known: Container[str]) -> Iterator[tuple[int, int]]:
    """Finds the runs of capitalised words that seem to be names: each first token, and its end.

    The `known` words are names even at the start of a sentence.
    """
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
            yield first, end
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


def _as_place(name: str, document: Article) -> tuple[str, list[str]] | None:
    """Gives a country's forms, but none where the document only has it as a nationality."""
    for place in document.cues.entries["places"].split(","):
        nouns, adjectives = (side.strip().split("/") for side in place.split(":"))
        if {name.replace(".", ""), name.removesuffix("s")} & {*nouns, *adjectives}:
            is_named = re.search(rf"(?i)(?:{'|'.join(map(_form, nouns))})\b", document.text)
            return nouns[0], _distinct(map(_form, nouns + adjectives)) if is_named else []
    return None


def _as_name(
    name: str, document: Article, proper: set[str], common: set[str]
) -> tuple[str, list[str]]:
    """Gives each word that tells the name by itself, with its initials or what they stand for."""
    words = [word for word in re.findall(r"\w+", name) if word[0].isupper()]
    own = [word for word in words if word.lower() in proper and len(word) > 1]
    broad = [w for w in own if any(document.cues[cue].fullmatch(w) for cue in ("broad", "trades"))]
    telling = [w for w in own if w.lower() not in common | _LEGAL_FORMS and w not in broad]
    initials = "".join(word[0] for word in words)
    has_initials = words[1:] and ((words[2:] and broad) or initials in document.tokens.written)
    if not telling and own == words and words[1:]:
        telling = [name]
    if telling and has_initials:
        telling.append(initials)
    if name.isupper() and name.isalpha():
        spelt = r" (?:[a-z]{2,3} )?".join(f"{letter}[a-z]+" for letter in name)
        telling += re.findall(rf"\b{spelt}", document.text)[:1]
    # "Tibet" serves for "Tibetan", where the document has both.
    roots = (re.sub(_ENDINGS, "", word) for word in telling)
    telling += [root for root in roots if len(root) >= _LONGEST_STEM and root.lower() in proper]
    return name if own == words else " ".join(own), _distinct(map(_form, telling))


def _form(written: str) -> str:
    if written.isupper() and written.isalpha() and len(written) < _LONGEST_STEM:
        return r"\b(?-i:{})\b".format(r"\.?".join(written))  # "US" is not "us"
    escaped = " ".join(map(re.escape, written.split()))
    return rf"\b{escaped}\b" if len(written) < _LONGEST_STEM else escaped


def _distinct(forms: Iterator[str]) -> list[str]:
    """Leaves out a form that a shorter one matches too."""
    every = unique(forms)
    return [a for a in every if not any(a != b and a.startswith(b) for b in every)]


def propose_terms(document: Article, summaries: Sequence[Article]) -> Iterator[ProposedFact]:
    """Proposes the nouns that the document dwells on, or gives as a cause: "peanuts"."""
    places = defaultdict(list)
    shared = set.intersection(*({stem(w) for w in s.tokens.written if w} for s in summaries))
    for index, word in enumerate(document.tokens.written):
        is_term = word.islower() and len(word) >= _LONGEST_STEM and stem(word) in shared
        if is_term and document.is_noun(word) and not document.cues["vague"].fullmatch(word):
            places[stem(word)].append(range(index, index + 1))
    for found in places.values():
        is_cause = any(document.cues["cause"].search(document.around(at)[0]) for at in found)
        if is_cause or any(document.opens_noun(at.start) for at in found[1:]):
            word, weight = document.tokens.written[found[0].start], 0.5 * math.sqrt(1 + is_cause)
            root = re.sub(r"(?:ies|es|[esy])$", "", word)
            yield _mentioned(document, word, rf"\b{root}", found, weight, negation=False)


def _mentioned(
    article: Article, label: str, pattern: str, places: list[range], weight: float, **more: object
) -> ProposedFact:
    weight *= 0.7 + 0.4 * math.log(min(len(places), 8))
    return article.propose(label, places, weight, kind="regex", pattern=pattern, **more)
