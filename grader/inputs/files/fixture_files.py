"""Which files of a fixtures folder are fixtures, and the values that they hold."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field

from grader import addons
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.inputs.files import CONFIG_NAMES, values
from grader.inputs.files.file_vars import named_files
from grader.inputs.files.nodes import Builder, Node, leaves
from grader.inputs.files.record import entry
from grader.inputs.files.structured import (
    JSON_SUFFIXES,
    SHEET_SUFFIXES,
    TABLE_SUFFIXES,
    YAML_SUFFIXES,
    only_value,
    read_values,
)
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
        sources = [self.source_path(name) for name in self._texts("source")]
        folder = posixpath.dirname(self.path)
        return sources + [
            path for text in self._texts("vars") for path in named_files(text, folder)
        ]

    def _texts(self, key: str) -> list[str]:
        written = leaves([found.plain() for node in self.nodes if (found := entry(node, key))])
        return [text.strip() for text in written if isinstance(text, str)]


def find_files(tree: Tree, reference: str, exclude: Collection[str]) -> list[FixtureFile]:
    """Returns the parsed files. One that cannot be parsed has problems in its builder."""
    pattern, selector = paths.split_selector(reference)
    pattern = paths.join("", pattern)
    found = glob_through_links(tree, pattern)
    folder = posixpath.dirname(pattern)
    if found != [pattern]:
        is_folder = found and found[0].startswith(f"{pattern}/")
        folder = pattern if is_folder else paths.fixed_folder(pattern)
        found = [path for path in found if _may_be_fixture(path, folder, pattern)]
    if not selector and not pattern.lower().endswith(".py"):
        prompts = {_real_path(tree, paths.split_selector(path)[0]) for path in exclude}
        found = [path for path in found if _real_path(tree, path) not in prompts]
    if len(found) > 2 * limits.MAX_FIXTURES:  # each may have a JSON or YAML source
        raise too_many_fixtures(reference)
    tree.preload(found)
    files, size = [], 0
    for path in found:
        file = FixtureFile(Builder(path), posixpath.splitext(path[len(folder) :].lstrip("/"))[0])
        try:
            if (nodes := _read(tree, file.builder, pattern.lower(), selector)) is None:
                continue
            file.nodes = [item for node in nodes for item in values.one_or_more(node)]
            file.is_list = file.nodes != nodes[:1] or path.lower().endswith(TABLE_SUFFIXES)
            if not file.nodes:
                file.builder.report("holds no fixture", None)
        except InputError as error:
            file.builder.problems = list(error.problems)
        files.append(file)
        if (size := size + sum(node.size for node in file.nodes)) > _MOST_VALUES:
            raise InputError.at(reference, f"expands to more than {_MOST_VALUES:,} values in all")
    return _without_sources(tree, files)


def too_many_fixtures(reference: str) -> InputError:
    return InputError.at(reference, f"has more than the limit of {limits.MAX_FIXTURES:,} fixtures")


def _may_be_fixture(path: str, folder: str, pattern: str) -> bool:
    *folders, name = parts = path[len(folder) :].lstrip("/").lower().split("/")
    if name in CONFIG_NAMES or name.endswith(".schema.json") or "node_modules" in folders:
        return False
    if any(part.startswith((".", "~$")) for part in parts):  # what editors and macOS leave behind
        return False
    return name.endswith(_SUFFIXES if pattern.lower().endswith(".py") else _IN_A_FOLDER)


def _read(tree: Tree, builder: Builder, pattern: str, selector: str | None) -> list[Node] | None:
    """Gives the file's values, or None for a table or a log that lies beside the fixtures."""
    path, name = builder.path, builder.path.lower()
    if not name.endswith(_SUFFIXES):
        cause = "is not a fixture file; a fixture is JSON or YAML, and names this as its 'source'"
        raise builder.error(cause, None)
    if name.endswith(SHEET_SUFFIXES):
        from grader.inputs.files.fixture_tables import fixture_rows

        return fixture_rows(tree.read(path), builder, is_named=pattern.endswith(SHEET_SUFFIXES))
    if name.endswith(".jsonl") and not pattern.endswith(".jsonl"):
        from grader.inputs.files.fixture_tables import mentions_facts

        if (tree.size(path) or 0) > limits.MAX_EXPORT_BYTES:  # larger than any set of fixtures
            return None
        start = tree.read(path, limits.MAX_EXPORT_BYTES)[: limits.MAX_FILE_BYTES]
        if not mentions_facts(start, _JSON_KEY):
            return None
    if name.endswith(".py"):
        return [addons.code_prompts().read_constant(tree, builder, selector or _USUAL_CONSTANT)]
    nodes = read_values(read_text(tree, path), builder)
    return [builder.select(only_value(nodes, builder), selector.split("."))] if selector else nodes


def _without_sources(tree: Tree, files: list[FixtureFile]) -> list[FixtureFile]:
    def unnamed_by(others: list[FixtureFile]) -> list[FixtureFile]:
        named = {
            _real_path(tree, path)
            for file in others
            for path in file.sources()
            if path.lower().endswith(_SUFFIXES)
        }
        return [file for file in files if not named or _real_path(tree, file.path) not in named]

    # Only a file that stays can make another a document, so files that name each other all stay.
    return unnamed_by(unnamed_by(files))


def _real_path(tree: Tree, path: str) -> str:
    try:
        return tree.resolve(path)
    except InputError:  # reported when the file is read
        return path
