"""Which files of a fixtures folder are fixtures, and the values that they hold."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.file_vars import named_files
from grader.inputs.files.fixture_tables import OtherTableError, fixture_rows, mentions_facts
from grader.inputs.files.nodes import Builder, Node
from grader.inputs.files.python_reader import read_python
from grader.inputs.files.record import entry
from grader.inputs.files.structured import JSON_SUFFIXES, YAML_SUFFIXES, only_value, read_values
from grader.inputs.files.tables import SHEET_SUFFIXES, TABLE_SUFFIXES
from grader.inputs.files.text import read_text
from grader.inputs.revisions.linked import glob_through_links
from grader.inputs.revisions.tree import Tree

_IN_A_FOLDER = (*JSON_SUFFIXES, *YAML_SUFFIXES, ".jsonl", *SHEET_SUFFIXES)
_SUFFIXES = (*_IN_A_FOLDER, ".py")
_JSON_KEY = r'"([\w -]+)"\s*:'
_USUAL_CONSTANT = "EVAL_SET"
_MOST_VALUES = 10 * limits.MAX_NODES  # of all the files together


@dataclass
class FixtureFile:
    builder: Builder
    stem: str  # its path below the fixtures folder, without the suffix
    nodes: list[Node] = field(default_factory=list)
    is_list: bool = False

    @property
    def path(self) -> str:
        return self.builder.path

    def source_path(self, source: str) -> str:
        return paths.join(posixpath.dirname(self.path), source)

    def sources(self) -> list[str]:
        """Returns the files that hold its documents and the text of its variables."""
        written = (text.strip() for node in self.nodes for text in _texts(entry(node, "source")))
        texts = (text for node in self.nodes for text in _texts(entry(node, "vars")))
        named = (path for text in texts for path in named_files(text, posixpath.dirname(self.path)))
        return [*(self.source_path(source) for source in written if source), *named]


def _texts(node: Node | None) -> Iterator[str]:
    value = node.value if node else None
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)
    elif node and node.text:
        yield node.text


def find_files(tree: Tree, reference: str, exclude: Collection[str]) -> list[FixtureFile]:
    """Returns the parsed files. One that cannot be parsed has no nodes, and problems in its
    builder.
    """
    pattern, selector = paths.split_selector(reference)
    pattern = paths.join("", pattern)
    found = glob_through_links(tree, pattern)
    folder = _folder(pattern, found)
    if found != [pattern]:
        found = [path for path in found if _may_be_fixture(path, folder, pattern)]
        found = [path for path in found if not _is_log(tree, path, pattern)]
    if not selector and not pattern.lower().endswith(".py"):
        prompts = _real_paths(tree, (paths.split_selector(path)[0] for path in exclude))
        found = [path for path in found if not prompts or _real_path(tree, path) not in prompts]
    if len(found) > 2 * limits.MAX_FIXTURES:  # each may have a JSON or YAML source
        raise too_many_fixtures(reference)
    tree.preload(found)
    files, size = [], 0
    for path in found:
        try:
            file = _parse(tree, path, folder, selector, pattern.lower().endswith(SHEET_SUFFIXES))
        except OtherTableError:
            continue
        files.append(file)
        if (size := size + sum(node.size for node in file.nodes)) > _MOST_VALUES:
            raise InputError.at(reference, f"expands to more than {_MOST_VALUES:,} values in all")
    return _without_sources(tree, files)


def too_many_fixtures(reference: str) -> InputError:
    return InputError.at(reference, f"has more than the limit of {limits.MAX_FIXTURES:,} fixtures")


def _folder(pattern: str, found: list[str]) -> str:
    if found == [pattern]:
        return posixpath.dirname(pattern)
    is_folder = found and found[0].startswith(f"{pattern}/")
    return pattern if is_folder else paths.fixed_folder(pattern)


def _may_be_fixture(path: str, folder: str, pattern: str) -> bool:
    *folders, name = parts = path[len(folder) :].lstrip("/").lower().split("/")
    if name in CONFIG_NAMES or name.endswith(".schema.json") or "node_modules" in folders:
        return False
    if any(part.startswith((".", "~$")) for part in parts):  # what editors and macOS leave behind
        return False
    asked_for = [".py"] * pattern.lower().endswith(".py")
    return name.endswith((*_IN_A_FOLDER, *asked_for))


def _is_log(tree: Tree, path: str, pattern: str) -> bool:
    """Tells whether this is a `.jsonl` file that was not asked for, and that lists no fact."""
    if not path.lower().endswith(".jsonl") or pattern.lower().endswith(".jsonl"):
        return False
    try:
        data = tree.read(path, limits.MAX_EXPORT_BYTES)
    except InputError:  # larger than any set of fixtures
        return True
    return not mentions_facts(data[: limits.MAX_FILE_BYTES], _JSON_KEY)


def _parse(tree: Tree, path: str, folder: str, selector: str | None, is_named: bool) -> FixtureFile:
    file = FixtureFile(Builder(path), posixpath.splitext(path[len(folder) :].lstrip("/"))[0])
    try:
        nodes = _values(tree, file.builder, selector, is_named)
    except OtherTableError:
        raise
    except InputError as error:
        file.builder.problems = list(error.problems)
        return file
    file.is_list = len(nodes) > 1 or path.lower().endswith(TABLE_SUFFIXES)
    for node in nodes:
        file.is_list |= isinstance(node.value, list)
        file.nodes += node.value if isinstance(node.value, list) else [node]
    if not file.nodes:
        file.builder.report("holds no fixture", None)
    return file


def _values(tree: Tree, builder: Builder, selector: str | None, is_named: bool) -> list[Node]:
    name = builder.path.lower()
    if not name.endswith(_SUFFIXES):
        cause = "is not a fixture file; a fixture is JSON or YAML, and names this as its 'source'"
        raise builder.error(cause, None)
    if name.endswith(SHEET_SUFFIXES):
        return fixture_rows(tree.read(builder.path), builder, is_named=is_named)
    text = read_text(tree, builder.path)
    if name.endswith(".py"):
        return [read_python(text, builder, selector or _USUAL_CONSTANT)]
    nodes = read_values(text, builder)
    return [builder.select(only_value(nodes, builder), selector.split("."))] if selector else nodes


def _without_sources(tree: Tree, files: list[FixtureFile]) -> list[FixtureFile]:
    def sources(among: Iterable[FixtureFile]) -> set[str]:
        named = (path for file in among for path in file.sources())
        return _real_paths(tree, (path for path in named if path.lower().endswith(_SUFFIXES)))

    if not (named := sources(files)):
        return files
    real = {file.path: _real_path(tree, file.path) for file in files}
    # Only a file that stays can make another a document, so files that name each other all stay.
    documents = sources(file for file in files if real[file.path] not in named)
    return [file for file in files if real[file.path] not in documents]


def _real_paths(tree: Tree, given: Iterable[str]) -> set[str]:
    return {_real_path(tree, path) for path in given}


def _real_path(tree: Tree, path: str) -> str:
    try:
        return tree.resolve(path)
    except InputError:  # reported when the file is read
        return path
