"""A path that the user names, in a repository or anywhere else on disk."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from grader.core import paths
from grader.core.errors import InputError, Problem
from grader.core.facts import Fixture
from grader.core.paths import near_path
from grader.core.references import files_of
from grader.inputs.files.config import find_config
from grader.inputs.files.config_records import Config, SuiteOptions
from grader.inputs.files.declared import expand, read_config
from grader.inputs.files.fixtures import load_fixtures
from grader.inputs.revisions.git import Git
from grader.inputs.revisions.tree import WorkTree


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
