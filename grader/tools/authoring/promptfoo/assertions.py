"""promptfoo's assertions as facts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from grader.core import limits
from grader.core.errors import InputError
from grader.core.escaping import one_line, shorten
from grader.core.facts import ClaimFact
from grader.inputs.files.fixtures import parse_fact
from grader.inputs.files.nodes import quoted
from grader.inputs.files.text import read_text
from grader.matching.match import match_fact
from grader.matching.scan import scan
from grader.matching.values import parse_number, parse_period
from grader.tools.authoring.promptfoo.origin import (
    DATA_SUFFIXES,
    FILE,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
    substituted,
)

Entry = dict[str, object]  # a fact as a fixture file writes it

_CARRIED = r"(not-)?(?:(i)?contains(-all|-any)?|(regex)|(llm-rubric))"
_CELL = r"(?s)([a-z][a-z\d-]*)(?:\([\d.]+\))?:(.*)|((?:not-)?(?:is|contains)-[a-z-]+)"
_LISTED = r'"((?:\\.|""|[^"\\])+)"\s*(?=,|$)|([^,\s][^,]*)'  # in quotes, it may hold a comma
_OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript", "file": "code"}
_RUBRIC_OPENING = (
    r"(?i)(?:(?:the )?(?:summary|output|response|answer|it) )?(?:(?:should|must|does|do) ?)?"
    r"(?P<denied>not |n't |never )?(?:mention|state|say|note|explain|claim)s? "
    r"(?(denied)(?:that |(?!to ))|that )(?=\S)"
)
_LONGEST_LABEL = 60


def from_cell(text: str) -> Entry:
    """Reads the short form of an `__expected` cell, such as "contains: Halden"."""
    if not (parts := re.fullmatch(_CELL, text)):
        return {"type": "equals", "value": text}
    kind = parts[1] or parts[3]
    return {"type": _OLD_NAMES.get(kind, kind), "value": (parts[2] or "").strip()}


def facts_of(
    assertions: Sequence[object],
    variables: Entry,
    document: str,
    place: str,
    source: PromptfooConfig,
) -> dict[str, list[Entry]]:
    """Gives `mustKeep` and `mustNotContain`, with labels that differ."""
    distinct: dict[str, tuple[str, Entry]] = {}
    for item in _flattened(assertions):
        with source.carrying(place):
            facts = list(_facts(as_mapping(item, "an assertion"), variables, document, source))
            if len(distinct) + len(facts) > limits.MAX_FACTS:
                raise NotCarriedError(f"a fixture holds at most {limits.MAX_FACTS} facts")
            distinct |= {str(fact): fact for fact in facts}
    found: dict[str, list[Entry]] = {}
    labels = set[str]()
    for key, entry in distinct.values():
        label = shorten(one_line(str(entry["label"])), _LONGEST_LABEL)
        labels.add(label := f"{label} ({len(labels) + 1})" if label in labels else label)
        found.setdefault(key, []).append(entry | {"label": label})
    return found


def _flattened(assertions: Sequence[object]) -> Iterator[object]:
    for item in assertions:
        if isinstance(item, dict) and item.get("type") == "assert-set" and "threshold" not in item:
            yield from _flattened(as_list(item.get("assert")))
        else:
            yield item


def _facts(
    assertion: Entry, variables: Entry, document: str, source: PromptfooConfig
) -> Iterator[tuple[str, Entry]]:
    kind = str(assertion.get("type") or assertion.get("$ref") or "")
    if not (parts := re.fullmatch(_CARRIED, kind)):
        raise NotCarriedError(f"the assertion {quoted(kind)} has no equal here")
    if assertion.get("transform") or assertion.get("weight") == 0:
        raise NotCarriedError("an assertion with a 'transform', or a 'weight' of 0, is no fact")
    negated, (any_case, several, is_regex, is_rubric) = bool(parts[1]), parts.groups()[1:]
    texts = _texts(assertion.get("value"), bool(several), variables, source)
    patterns = [text if is_regex else _literal(text) for text in texts]
    patterns = patterns if any_case else list(map(_in_its_case, patterns))
    if is_rubric:
        claim = one_line(texts[0])
        if opening := re.match(_RUBRIC_OPENING, claim):
            claim, negated = claim[opening.end() :], negated != bool(opening["denied"])
        entries: list[Entry] = [{"label": claim, "kind": "claim", "text": claim}]
    elif is_regex:
        entries = [_pattern(texts[0], patterns[0])]
    elif texts[1:] and several == "-any" and not negated:
        entries = [_pattern(" or ".join(texts), "|".join(patterns))]
    elif texts[1:] and several == "-all" and negated:
        together = "".join(f"(?=.*?{pattern})" for pattern in patterns)
        entries = [_pattern(" with ".join(texts), rf"(?s)\A{together}.+")]
    else:
        pairs = zip(texts, patterns, strict=True)
        entries = [_value(text) or _pattern(text, pattern) for text, pattern in pairs]
    for entry in entries:
        fact = parse_fact(entry)
        # Where the document itself only denies the fact, so may a summary.
        if not (
            negated or isinstance(fact, ClaimFact) or match_fact(document, fact)
        ) and match_fact(document, replace(fact, negation=False)):
            entry["negation"] = False
        yield "mustNotContain" if negated else "mustKeep", entry


def _texts(value: object, several: bool, variables: Entry, source: PromptfooConfig) -> list[str]:
    if isinstance(value, str) and value.startswith(FILE):
        path = source.files(value)[0]
        is_data = path.endswith(DATA_SUFFIXES)
        value = source.data(path) if is_data else read_text(source.tree, path).strip()
    if several and isinstance(value, str):
        found = re.findall(_LISTED, substituted(value, variables))
        value = [re.sub(r'\\([\\"])|"(")', r"\1\2", inner) or bare.strip() for inner, bare in found]
    items = as_list(value) if several else [value]
    if not items or not all(isinstance(item, str | int | float) and item != "" for item in items):
        raise NotCarriedError("an assertion's 'value' is missing, or is not text")
    texts = [substituted(str(item), variables) for item in items]
    if any(re.search(r"\{\{.*\}\}|\{%", text) for text in texts):
        raise NotCarriedError("an assertion's 'value' is a template with more than plain variables")
    return texts


def _value(text: str) -> Entry | None:
    """Reads a text that is a date or a number and nothing more. "007" is rather a name."""
    text = text.strip()
    if not re.search(r"\d", text) or re.fullmatch(r"0\d+", text):
        return None
    entry: Entry = {"label": text, "kind": "date", "value": text}
    with suppress(ValueError):
        if 1900 <= parse_period(text).year <= 2100:
            return entry
    with suppress(ValueError, InputError):
        parse_number(text)
        if list(map(scan(text).span, scan(text).numbers)) == [(0, len(text))]:
            return entry | {"kind": "number"}
    return None


def _pattern(label: str, pattern: str) -> Entry:
    return {"label": label, "kind": "regex", "pattern": pattern}


def _literal(text: str) -> str:
    """Makes a pattern and not a phrase, since promptfoo also finds a text inside a word."""
    escaped = re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
    return re.sub(r"^\s+|\s+$|\s*\n\s*", r"\\s+", re.sub("^/", "[/]", escaped))


def _in_its_case(pattern: str) -> str:
    bare = re.sub(r"\\.", "", pattern)
    return pattern if bare.lower() == bare.upper() else f"(?-i:{pattern})"
