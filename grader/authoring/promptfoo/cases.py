"""promptfoo's tests, and their assertions as facts."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from grader.authoring.promptfoo.config import (
    DATA_SUFFIXES,
    FILE,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
    substituted,
)
from grader.config.documents import read_document
from grader.config.fixtures import parse_fact
from grader.config.formats import SHEET_SUFFIXES
from grader.config.nodes import quoted
from grader.config.tables import json_lines, table_rows
from grader.config.text import read_text
from grader.core import limits
from grader.core.errors import InputError
from grader.core.facts import ClaimFact
from grader.core.text import one_line, shorten
from grader.matching.match import match_fact
from grader.matching.scan import parse_number, parse_period, scan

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


_KEYS = ("description", "vars", "assert", "options", "metadata")
_OPTIONS = ("provider", "disableVarExpansion", "disableDefaultAsserts", "runSerially")


@dataclass(frozen=True)
class ImportedTest:
    """One test, with all that it takes from the default one."""

    place: str = ""  # as messages name it
    description: str = ""
    variables: Entry = field(default_factory=dict)
    options: Entry = field(default_factory=dict)
    assertions: Sequence[object] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # of each variable that is a file's text


def read_default(written: object, source: PromptfooConfig) -> ImportedTest:
    with source.carrying("defaultTest"):
        if isinstance(written, str):
            written = source.data(source.files(written)[0])
        return _test(as_mapping(written), ImportedTest(), "defaultTest", "", source)
    return ImportedTest()


def read_tests(
    written: object, default: ImportedTest, source: PromptfooConfig
) -> list[ImportedTest]:
    """Gives each test once for each combination of its listed values, as promptfoo runs it."""
    found: list[ImportedTest] = []

    def add(place: str, test: Entry, file: str = "") -> None:
        with source.carrying(place):
            whole = _test(test, default, place, file, source)
            found.extend(_expanded(whole, file, source, limits.MAX_FIXTURES - len(found)))

    if not written and (default.variables or default.assertions):
        written = [{}]
    for number, item in enumerate(as_list(written), 1):
        with source.carrying(place := f"test {number}"):
            if not isinstance(item, str):
                add(place, as_mapping(item, "a test"))
                continue
            for path in source.files(item):
                if not (tests := _in_file(path, source)):
                    source.omit(path, "holds no test")
                for place, test in tests.items():
                    add(place, test, path)
    return found


def _test(
    test: Entry, default: ImportedTest, place: str, file: str, source: PromptfooConfig
) -> ImportedTest:
    """Records the keys that are left behind, and reads `vars` that are kept in files."""
    options = as_mapping(test.get("options"), "'options'")
    source.omit_keys(place, test, _KEYS)
    source.omit_keys(place, options, _OPTIONS)
    variables, options = dict(default.variables), default.options | options
    for item in as_list(test.get("vars")):
        for part in map(source.data, source.files(item, file)) if isinstance(item, str) else [item]:
            variables |= as_mapping(part, "'vars'")
    inherited = () if options.get("disableDefaultAsserts") else default.assertions
    assertions = [*inherited, *as_list(test.get("assert"))]
    return ImportedTest(place, str(test.get("description") or ""), variables, options, assertions)


def _expanded(
    test: ImportedTest, file: str, source: PromptfooConfig, room: int
) -> Iterator[ImportedTest]:
    expands = not test.options.get("disableVarExpansion")
    choices = [list(_choices(value, expands, file, source)) for value in test.variables.values()]
    if math.prod(map(len, choices)) > room:
        raise NotCarriedError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents")
    for combination in itertools.product(*choices):
        chosen = dict(zip(test.variables, combination, strict=True))
        plain = {name: value for name, (value, _) in chosen.items()}
        variables = {
            name: substituted(value, plain) if isinstance(value, str) else value
            for name, value in plain.items()
        }
        files = {
            name: path for name, (was, path) in chosen.items() if path and was == variables[name]
        }
        yield replace(test, variables=variables, files=files)


def _in_file(path: str, source: PromptfooConfig) -> dict[str, Entry]:
    """Gives a file's tests by their places."""
    rows: Iterable[tuple[int, object]]
    if path.lower().endswith(SHEET_SUFFIXES):
        table = table_rows(source.tree.read(path), path)
        rows = ((row.line, {key: cell.text for key, cell in row.cells.items()}) for row in table)
    elif path.lower().endswith(".jsonl"):
        rows = json_lines(read_text(source.tree, path), path)
    else:
        items = enumerate(as_list(source.data(path)), 1)
        return {f"test {number} of {path}": _of_row(item) for number, item in items}
    return {f"{path}:{line}": _of_row(row) for line, row in rows}


def _of_row(written: object) -> Entry:
    """Reads a test, which in its short form has variables and keys such as `__expected`."""
    row = as_mapping(written, "a test")
    if row.keys() & {"vars", "assert"}:
        return row
    return {
        **{key[2:]: row[key] for key in row if re.match("__(?!expected|metadata|metric)", key)},
        "vars": {key: row[key] for key in row if not key.startswith("__")},
        "assert": [from_cell(str(row[key])) for key in row if key.startswith("__expected")],
    }


def _choices(
    value: object, expands: bool, file: str, source: PromptfooConfig
) -> Iterator[tuple[object, str | None]]:
    """Yields each value that a variable takes, with its file if it is that file's text."""
    is_several = expands and isinstance(value, list) and value and isinstance(value[0], str)
    for item in as_list(value) if is_several else [value]:
        if not (isinstance(item, str) and re.match(f"{FILE}|package:", item)):
            yield item, None
            continue
        for path in source.files(item, file):
            if path.lower().endswith((".yml", ".yaml")):
                yield json.dumps(source.data(path), ensure_ascii=False, separators=(",", ":")), None
            else:
                yield read_document(source.tree.read(path), path).text, path
