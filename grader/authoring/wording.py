"""What the wording of a claim shows: that it says two things, or only gives a value."""

import re
from functools import lru_cache

from grader.config.formats import yaml_value
from grader.core.facts import Span
from grader.matching.language import Language, Tokens, load_language
from grader.matching.reading import sentence_spans
from grader.matching.scan import scan
from grader.matching.vocabulary import FILLERS, words

_MOST_WORDS_BESIDE_A_VALUE = 4  # "Halden Logistics will pay the council $1.8bn"
_NAME = r"[A-Z][\w&'-]*(?: [A-Z][\w&'-]*){0,3}"
_ONLY_A_NAME = (
    rf"(?:The (?:[a-z]+ ){{1,2}}(?:is|was) )?({_NAME})\.?",
    rf"({_NAME}) (?:is|was) the [a-z]+\.?",
)
_JOINERS = frozenset({"while", "whereas"})


@lru_cache(maxsize=8)
def small_words(language: Language) -> frozenset[str]:
    """Returns the words that carry a sentence's grammar and name nothing."""
    names = (
        "articles definite prepositions auxiliaries pronouns conjunctions alternatives relatives "
        "conditions contrasts hedges adverbs"
    )
    listed = frozenset(language.listed(*names.split()))
    return listed | FILLERS if language.code == "en" else listed


def is_verb(word: str, language: Language) -> bool:
    """Says whether a word, as it is written, is a verb. It misses many present forms."""
    return word in language.auxiliaries or word in language.verbs or language.has_verb_ending(word)


def second_statement(claim: str, language: str) -> str | None:
    """Returns the rest of the claim from where it seems to start another."""
    sentences = [span for span in sentence_spans(claim) if " " in claim[slice(*span)]]
    if len(sentences) > 1 and claim[sentences[1][0]].isupper():
        return claim[sentences[1][0] :]
    known = load_language(language)
    tokens = Tokens(claim, known)
    joiners = (known.conjunctions - {"&"}) | known.contrasts | _JOINERS
    for index, word in enumerate(tokens.words[: tokens.count - 1]):
        if word == ";" and index > 1:
            return claim[tokens.starts[index + 1] :]
        if word in joiners and not tokens.joined(index):
            before = _clause(tokens, range(index - 1, -1, -1), known)
            after = _clause(tokens, range(index + 1, tokens.count), known)
            is_range = any(tokens.words[place] in known.range_openers for place in before)
            if not is_range and all(_has_verb(tokens, clause, known) for clause in (before, after)):
                return claim[tokens.starts[index] :]
    return None


def _clause(tokens: Tokens, places: range, language: Language) -> range:
    """Cuts the places short at the edge of a subordinate clause."""
    edges = (language.relatives - language.definite) | language.conditions  # German "der" is both
    for count, index in enumerate(places):
        if tokens.words[index] in edges or (count and language.clause_words.at(tokens, index)):
            return places[:count]
    return places


def _has_verb(tokens: Tokens, places: range, language: Language) -> bool:
    determiners = language.definite | language.articles
    for index in places:
        word, before = tokens.written[index], tokens.words[index - 1]
        if before in determiners or before in language.prepositions or before == "-":
            continue
        # In English, a word with an object after it: "closes the plant".
        takes_object = language.code == "en" and tokens.words[index + 1] in determiners
        is_plain = word.isalpha() and word.islower() and word not in small_words(language)
        if is_verb(word, language) or (takes_object and is_plain and not word.endswith("ing")):
            return True
    return False


def free_alternative(claim: str, language: str) -> str | None:
    """Returns the facts, as a fixture writes them, that check the substance of a bare claim."""
    for shape in _ONLY_A_NAME:
        if name := re.fullmatch(shape, claim):
            return yaml_value({"phrase": name[1]})
    values: dict[Span, str] = {}
    scanned = scan(claim, language)
    for number in scanned.numbers:
        start, end = span = scanned.span(number)
        # Some figures only name something, as in "phase 3" or "a 30-day trial".
        is_figure = number.value >= 10 and any(map(str.isdecimal, claim[start:end]))
        if (number.unit or is_figure) and not claim.startswith("-", end):
            unit = f", unit: {yaml_value(number.unit)}" if number.unit else ""
            values[span] = f"{{kind: number, value: {number.value.normalize():f}{unit}}}"
    for date in (date for date in scanned.dates if date.period.year):
        values.pop(span := scanned.span(date), None)
        if not claim[slice(*span)].isdecimal():  # a year alone is seldom what a claim is about
            values[span] = f"{{kind: date, value: {date.period}}}"
    rest, known = claim, load_language(language)
    for start, end in sorted(values, reverse=True):
        rest = f"{rest[:start]} {rest[end:]}"
    said = words(rest)
    is_qualified = known.conditions.intersection(said) or scanned.has_negation
    substance = [word for word in said if word not in small_words(known)]
    if is_qualified or len(substance) > _MOST_WORDS_BESIDE_A_VALUE:
        return None
    return " and ".join(values.values()) or None
