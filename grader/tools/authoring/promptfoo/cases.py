"""promptfoo's tests, from wherever they are kept, each with one value for each variable."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.core import limits
from grader.inputs.files.documents import read_document
from grader.inputs.files.structured import SHEET_SUFFIXES
from grader.inputs.files.tables import json_lines, table_rows
from grader.inputs.files.text import read_text
from grader.tools.authoring.promptfoo.assertions import Entry, from_cell
from grader.tools.authoring.promptfoo.origin import (
    FILE,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
    substituted,
)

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
