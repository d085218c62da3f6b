"""Paths that the user names, and where a new fixture goes."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from grader.config.fixtures import load_fixtures
from grader.config.formats import JSON_SUFFIXES, TABLE_SUFFIXES, YAML_SUFFIXES
from grader.config.options import Config, SuiteOptions
from grader.config.suites import expand, find_config, read_config
from grader.core import paths
from grader.core.errors import InputError, MustkeepError, Problem
from grader.core.facts import Fixture
from grader.core.paths import near_path
from grader.core.request import files_of
from grader.revisions.git import Git
from grader.revisions.tree import WorkTree


@dataclass(frozen=True)
class Located:
    tree: WorkTree  # its repository; with none, the whole disk
    reference: str  # from the tree's root, with its #selector

    @classmethod
    def at(cls, given: str | os.PathLike[str]) -> "Located":
        name, selector = paths.split_selector(os.fspath(given))
        path = Path(name).absolute()
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        git = Git.find(path if path.is_dir() else path.parent)
        root = git.root if git else Path(path.anchor)
        reference = paths.join("", path.relative_to(root).as_posix())
        return cls(WorkTree(root), f"{reference}#{selector}" if selector else reference)

    @property
    def path(self) -> str:
        return paths.split_selector(self.reference)[0]

    @cached_property
    def config_file(self) -> str | None:
        """Finds the nearest config file."""
        is_file = self.tree.is_file(self.path)
        return find_config(self.tree, posixpath.dirname(self.path) if is_file else self.path)

    @cached_property
    def config(self) -> Config:
        return read_config(self.tree, self.config_file)

    @cached_property
    def prompts(self) -> list[str]:
        """Lists the files of the prompts that the nearest config names."""
        patterns = (suite.prompt for suite in self.config.suites if suite.prompt)
        found = (prompt for pattern in patterns for prompt in expand(self.tree, pattern))
        return [file for prompt in found for file in files_of(prompt)]

    @property
    def options(self) -> SuiteOptions:
        """Returns the options of the suite whose fixtures lie here, or else the defaults."""
        for suite in self.config.suites:
            if suite.fixtures is not None:
                folder = paths.split_selector(suite.fixtures)[0]
                if paths.matches(folder, self.path) or paths.fixed_folder(folder) == self.path:
                    return suite
        return self.config.defaults

    def fixtures(self) -> list[Fixture]:
        language = self.options.language or "en"
        found = load_fixtures(
            self.tree,
            self.reference,
            exclude=self.prompts,
            language=language,
            suite=self.options.suite_wide,
        )
        if not found:
            exists = (self.tree.root / self.path).exists()
            cause = "no fixture file is there" if exists else "no such file"
            raise InputError.at(self.reference or ".", cause)
        return found

    def shown(self, problem: Problem) -> Problem:
        """Gives a problem outside a repository the path that the user would write."""
        root = self.tree.root
        return (
            replace(problem, path=near_path(root / problem.path))
            if root == root.parent
            else problem
        )

    @contextmanager
    def showing_paths(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(map(self.shown, error.problems)) from None


_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)


def destinations(documents: list[str], output: str | None) -> list[tuple[Path | None, list[str]]]:
    """Gives each file to write with its documents. None is standard output."""
    if output == "-" or (output is None and documents == ["-"]):
        return [(None, documents)]
    if output and output.lower().endswith(_SUFFIXES) and not Path(output).is_dir():
        return [(Path(output).absolute(), documents)]
    if "-" in documents:
        raise MustkeepError("standard input has no name; give --output a .yml file, or -")
    folder = output and Path(output).absolute()
    return [
        ((folder or _usual_folder(document)) / f"{document.stem}.yml", [str(document)])
        for document in map(Path, documents)
    ]


def existing_twin(file: Path, documents: Sequence[str] = ()) -> Path | None:
    """Finds a file besides the documents that is there already, and has the same id."""
    own = {Path(document).absolute() for document in documents}
    twins = map(file.with_suffix, _SUFFIXES)
    return next((twin for twin in twins if os.path.lexists(twin) and twin not in own), None)


def _usual_folder(document: Path) -> Path:
    """Returns the fixtures' folder, if the nearest config has just one; else the document's own."""
    beside = document.absolute().parent
    with suppress(InputError):
        place = Located.at(beside)
        place = place if place.config.suites else Located.at(Path.cwd())
        named = {suite.fixtures or "" for suite in place.config.suites}
        if len(named) == 1 and (folder := folder_for_new(named.pop())):
            usual = place.tree.root / folder
            return beside if beside.is_relative_to(usual) else usual
    return beside


def folder_for_new(fixtures: str) -> str | None:
    """Returns the folder in which a new YAML file would join these fixtures, if there is one."""
    folder = paths.fixed_folder(fixtures)
    is_file = paths.split_selector(folder)[0].lower().endswith((*_SUFFIXES, ".py", *TABLE_SUFFIXES))
    return None if is_file or not paths.matches(fixtures, f"{folder}/new.yml") else folder
