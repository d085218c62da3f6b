"""promptfoo's tests, from wherever they are kept, each with one value for each variable."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.core import limits
from grader.inputs.files.documents import read_document
from grader.inputs.files.structured import SHEET_SUFFIXES
from grader.inputs.files.tables import json_lines, table_rows
from grader.inputs.files.text import read_text
from grader.tools.authoring.promptfoo.assertions import from_cell
from grader.tools.authoring.promptfoo.origin import (
    FILE,
    NotCarriedError,
    Origin,
    as_list,
    as_mapping,
    substituted,
)

_Test = dict[str, object]
_KEYS = ("description", "vars", "assert", "options", "metadata")
_OPTIONS = ("provider", "disableVarExpansion", "disableDefaultAsserts", "runSerially")


@dataclass(frozen=True)
class ImportedTest:
    place: str  # as messages name it
    description: str
    variables: Mapping[str, object]
    sources: Mapping[str, str]  # the file of each variable that is the text of one
    assertions: list[object]


def read_default(written: object, origin: Origin) -> _Test:
    with origin.carrying("defaultTest"):
        if isinstance(written, str):
            written = origin.data(origin.files(written)[0])
        return _checked(as_mapping(written, "it"), "defaultTest", "", origin)
    return {}


def read_tests(config: _Test, default: _Test, origin: Origin) -> list[ImportedTest]:
    """Gives each test once for each combination of its listed values, as promptfoo runs it."""
    is_a_test = (default.get("vars") or default.get("assert")) and not config.get("scenarios")
    wanted: list[_Test] = [{}] if is_a_test else []
    groups = [(default, config.get("tests") or wanted, "test")]
    for number, item in enumerate(as_list(config.get("scenarios")), 1):
        with origin.carrying(place := f"scenario {number}"):
            scenario = as_mapping(item, "a scenario")
            for _, _, shared in _written(scenario.get("config") or [{}], place, origin):
                merged = _merged(default, _checked(shared, place, "", origin))
                groups.append((merged, scenario.get("tests") or [{}], f"{place}, test"))
    found: list[ImportedTest] = []
    for shared, written, noun in groups:
        for place, file, test in _written(written, noun, origin):
            with origin.carrying(place):
                whole = _merged(shared, _checked(test, place, file, origin))
                found += _expanded(whole, place, file, origin, limits.MAX_FIXTURES - len(found))
    return found


def _written(written: object, noun: str, origin: Origin) -> list[tuple[str, str, _Test]]:
    """Lists each test with its place and its file."""
    found = []
    for number, item in enumerate(as_list(written), 1):
        with origin.carrying(place := f"{noun} {number}"):
            if isinstance(item, dict) and "path" in item:
                item = item["path"]
            if not isinstance(item, str):
                found.append((place, origin.path, as_mapping(item, "a test")))
                continue
            for path in origin.files(item):
                if not (tests := [(at, path, test) for at, test in _in_file(path, origin)]):
                    origin.omit(path, "holds no test")
                found += tests
    return found


def _in_file(path: str, origin: Origin) -> Iterator[tuple[str, _Test]]:
    if path.lower().endswith(SHEET_SUFFIXES):
        for row in table_rows(origin.tree.read(path), path):
            yield f"{path}:{row.line}", _of_row({key: c.text for key, c in row.cells.items()})
        return
    if path.lower().endswith(".jsonl"):
        tests = [
            (f"{path}:{n}", each) for n, each in json_lines(read_text(origin.tree, path), path)
        ]
    else:
        items = enumerate(as_list(origin.data(path)), 1)
        tests = [(f"test {n} of {path}", as_mapping(each, "a test")) for n, each in items]
    for place, test in tests:
        yield place, test if test.keys() & {"vars", "assert"} else _of_row(test)


def _of_row(row: Mapping[str, object]) -> _Test:
    expected = [key for key in row if key.startswith("__expected")]
    special = (key for key in row if key.startswith("__") and key not in expected)
    return {
        **{key[2:]: row[key] for key in special if not key.startswith(("__metadata", "__metric"))},
        "vars": {key: value for key, value in row.items() if not key.startswith("__")},
        "assert": [from_cell(str(row[key])) for key in expected],
    }


def _checked(test: _Test, place: str, file: str, origin: Origin) -> _Test:
    """Records the keys that are left behind, and reads `vars` that are kept in files."""
    origin.omit_keys(place, test, _KEYS)
    origin.omit_keys(place, as_mapping(test.get("options"), "'options'"), _OPTIONS)
    variables: _Test = {}
    for item in as_list(test.get("vars")):
        parts = map(origin.data, origin.files(item, file)) if isinstance(item, str) else [item]
        for part in parts:
            variables |= as_mapping(part, "'vars'")
    return {**test, "vars": variables}


def _merged(shared: _Test, own: _Test) -> _Test:
    def both(key: str) -> _Test:
        return as_mapping(shared.get(key), key) | as_mapping(own.get(key), key)

    inherited = [] if both("options").get("disableDefaultAsserts") else shared.get("assert")
    return {
        "description": own.get("description"),
        "vars": both("vars"),
        "options": both("options"),
        "assert": [*as_list(inherited), *as_list(own.get("assert"))],
    }


def _expanded(test: _Test, place: str, file: str, origin: Origin, room: int) -> list[ImportedTest]:
    expands = not as_mapping(test["options"], "'options'").get("disableVarExpansion")
    choices = {
        name: list(_choices(value, expands, file, origin))
        for name, value in as_mapping(test["vars"], "'vars'").items()
    }
    if math.prod(map(len, choices.values())) > room:
        raise NotCarriedError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents")
    found = []
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        plain = {name: value for name, (value, _) in chosen.items()}
        variables = {
            name: substituted(value, plain) if isinstance(value, str) else value
            for name, value in plain.items()
        }
        sources = {n: path for n, (was, path) in chosen.items() if path and was == variables[n]}
        description = str(test["description"] or "")
        found.append(ImportedTest(place, description, variables, sources, as_list(test["assert"])))
    return found


def _choices(
    value: object, expands: bool, file: str, origin: Origin
) -> Iterator[tuple[object, str | None]]:
    """Yields each value that a variable takes, with its file if it is that file's text."""
    is_several = expands and isinstance(value, list) and value and isinstance(value[0], str)
    for each in as_list(value) if is_several else [value]:
        if not (isinstance(each, str) and re.match(f"{FILE}|package:", each)):
            yield each, None
            continue
        for path in origin.files(each, file):
            if path.lower().endswith((".yml", ".yaml")):
                yield json.dumps(origin.data(path), ensure_ascii=False, separators=(",", ":")), None
            else:
                yield read_document(origin.tree.read(path), path).text, path
