"""promptfoo's tests, and their assertions as facts."""

import csv
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from grader.authoring.promptfoo.config import (
    DATA_SUFFIXES,
    FILE,
    Entry,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
    refuse_reference,
    substituted,
)
from grader.config.documents import read_document
from grader.config.fixtures import parse_fact
from grader.config.formats import SHEET_SUFFIXES, YAML_SUFFIXES
from grader.config.nodes import quoted
from grader.config.tables import json_lines, table_rows
from grader.config.text import read_text
from grader.core import limits
from grader.core.errors import InputError
from grader.core.facts import ClaimFact
from grader.core.text import one_line, shorten
from grader.matching.match import match_fact
from grader.matching.scan import parse_number, parse_period, scan
from grader.prompts.settings import merged
from grader.prompts.template import MISSING, look_up

_CARRIED = r"(not-)?(?:(i)?contains(-all|-any)?|(regex)|(llm-rubric|grade))"
_CELL = r"(?s)([a-z][a-z\d-]*)(?:\([\d.]+\))?:(.*)"
_RUBRIC_OPENING = (
    r"(?i)(?:(?:the )?(?:summary|output|response|answer|it) )?(?:(?:should|must|does|do) ?)?"
    r"(?P<denied>not |n't |never )?(?:mention|state|say|note|explain|claim)s? "
    r"(?(denied)(?:that |(?!to ))|that )(?=\S)"
)
_LONGEST_LABEL = 60


class ImportedTest(NamedTuple):
    """One test, with all that it takes from the default one."""

    place: str = ""  # as messages name it
    description: str = ""
    variables: Entry = {}
    assertions: Sequence[object] = ()
    files: Mapping[str, str] = {}  # of each variable that is a file's text


def facts_of(test: ImportedTest, document: str, source: PromptfooConfig) -> dict[str, list[Entry]]:
    """Gives `mustKeep` and `mustNotContain`, with labels that differ."""
    distinct: dict[str, tuple[str, Entry]] = {}
    for item in test.assertions:
        with source.carrying(test.place):
            facts = _facts(as_mapping(item, "an assertion"), test.variables, document, source)
            distinct |= {str(fact): fact for fact in facts}
    found: dict[str, list[Entry]] = {}
    labels = set[str]()
    for key, entry in distinct.values():
        label = shorten(one_line(str(entry["label"])), _LONGEST_LABEL)
        labels.add(label := f"{label} ({len(labels) + 1})" if label in labels else label)
        found.setdefault(key, []).append(entry | {"label": label})
    return found


def _facts(
    assertion: Entry, variables: Entry, document: str, source: PromptfooConfig
) -> Iterator[tuple[str, Entry]]:
    keys = str(assertion.get("$ref")).removeprefix("#/").split("/")
    if isinstance(template := look_up(source.keys, keys), dict):
        assertion = template
    refuse_reference(assertion)
    kind = str(assertion.get("type"))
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
        line = one_line(substituted(value, variables))
        cells = next(csv.reader([line], skipinitialspace=True, escapechar="\\"), [])
        value = list(filter(None, map(str.strip, cells)))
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


def read_tests(source: PromptfooConfig) -> tuple[list[ImportedTest], object]:
    """Gives each test once for each combination of its listed values, and the default's grader."""
    default, grader, found = ImportedTest(), None, list[ImportedTest]()
    with source.carrying("defaultTest"):
        for item in source.items(source.keys.get("defaultTest")):
            default = _test(as_mapping(item, "it"), default, "defaultTest", source)
            grader = look_up(item, ["options", "provider"])
    lone = [Entry()] if default.variables or default.assertions else []
    for number, item in enumerate(as_list(source.keys.get("tests") or lone), 1):
        with source.carrying(place := f"test {number}"):
            tests = _in_files(item, source) if isinstance(item, str) else [(place, item, "")]
            for own, written, file in tests:
                with source.carrying(own):
                    test = _test(as_mapping(written, "a test"), default, own, source, file)
                    found += _expanded(test, source, limits.MAX_FIXTURES - len(found))
    return found, None if grader is MISSING else grader


def _in_files(reference: str, source: PromptfooConfig) -> Iterator[tuple[str, object, str]]:
    """Yields each test between its place and its file."""
    for path in source.files(reference):
        tests: dict[str, object]
        if path.lower().endswith(SHEET_SUFFIXES):
            rows = table_rows(source.tree.read(path), path)
            tests = {
                f"{path}:{row.line}": {k: row.cells[k].text for k in row.cells} for row in rows
            }
        elif path.lower().endswith(".jsonl"):
            lines = json_lines(read_text(source.tree, path), path)
            tests = {f"{path}:{line}": test for line, test in lines}
        else:
            items = enumerate(as_list(source.data(path)), 1)
            tests = {f"test {number} of {path}": item for number, item in items}
        if not tests:
            source.omitted["holds no test"].append(path)
        yield from ((place, _long_form(test), path) for place, test in tests.items())


def _long_form(row: object) -> object:
    """Reads a test, which in its short form has variables and keys such as `__expected`."""
    if not isinstance(row, dict) or row.keys() & {"vars", "assert"}:
        return row
    cells = (str(row[key]) for key in row if key.startswith("__expected"))
    parts = (re.fullmatch(_CELL, cell) or ("", "equals", "") for cell in cells)
    return {
        **{key[2:]: row[key] for key in row if re.match("__(?!expected|metadata|metric)", key)},
        "vars": {key: row[key] for key in row if not key.startswith("__")},
        "assert": [{"type": part[1], "value": part[2].strip()} for part in parts],
    }


def _test(
    test: Entry, default: ImportedTest, place: str, source: PromptfooConfig, file: str = ""
) -> ImportedTest:
    """Records the keys that are left behind, and reads `vars` that are kept in files."""
    source.omit_keys(place, test, "description", "vars", "assert", "options", "metadata")
    source.omit_keys(place, as_mapping(test.get("options"), "'options'"), "provider")
    parts = (as_mapping(part, "'vars'") for part in source.items(test.get("vars"), file))
    assertions = [*default.assertions, *as_list(test.get("assert"))]
    description = str(test.get("description") or "")
    return ImportedTest(place, description, merged([default.variables, *parts]), assertions)


def _expanded(test: ImportedTest, source: PromptfooConfig, room: int) -> Iterator[ImportedTest]:
    for value in (test.variables, *test.variables.values()):
        refuse_reference(value)
    choices = [list(_choices(value, source)) for value in test.variables.values()]
    if math.prod(map(len, choices)) > room:
        raise NotCarriedError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents")
    for combination in itertools.product(*choices):
        chosen = dict(zip(test.variables, combination, strict=True))
        plain = {name: value for name, (value, _) in chosen.items()}
        variables = {
            name: substituted(value, plain) if isinstance(value, str) else value
            for name, value in plain.items()
        }
        files = {name: path for name, (was, path) in chosen.items() if was == variables[name]}
        yield test._replace(variables=variables, files=files)


def _choices(value: object, source: PromptfooConfig) -> Iterator[tuple[object, str]]:
    """Yields each value that a variable takes, with its file if it is that file's text."""
    is_several = isinstance(value, list) and value and isinstance(value[0], str)
    for item in as_list(value) if is_several else [value]:
        if not (isinstance(item, str) and re.match(f"{FILE}|package:", item)):
            yield item, ""
            continue
        for path in source.files(item):
            if path.endswith(YAML_SUFFIXES):
                yield json.dumps(source.data(path), ensure_ascii=False, separators=(",", ":")), ""
            else:
                yield read_document(source.tree.read(path), path).text, path
