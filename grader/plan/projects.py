"""Which configs a run tests: the nearest one, or else all below the current folder."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from grader.core import paths
from grader.core.errors import InputError
from grader.core.results import ChangeAction, SuiteChange
from grader.core.settings import RunScope
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.config import find_config, load_config
from grader.inputs.files.nested_configs import configs_below, is_vendored
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree

_Scope = TypeVar("_Scope", bound=RunScope)


@dataclass(frozen=True)
class ConfigFiles:
    """One config at both revisions. With no `file`, the flags or the nearest config decide."""

    file: str | None = None  # at head, or at base if head deletes it
    base_file: str | None = None

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file or "")

    def scope(self, settings: _Scope, revisions: Revisions) -> _Scope:
        """Gives the settings of a run of this config alone."""
        if self.file is None:
            return settings
        config = posixpath.relpath(f"/{self.file}", f"/{revisions.folder}")
        return settings.model_copy(update={"config": config})

    def followed(self, revisions: Revisions) -> Revisions:
        """Lets a config's files move with it, however much they are edited on the way."""
        if self.base_file in (None, self.file):
            return revisions
        return replace(revisions, moved=(posixpath.dirname(self.base_file or ""), self.folder))


def find_projects(settings: RunScope, revisions: Revisions) -> list[ConfigFiles]:
    """Takes what either revision tests, so that a pull request cannot hide a config."""
    if settings.config or settings.prompt or settings.has_target:
        return [ConfigFiles()]
    base, head = revisions.base, revisions.head
    at_base: list[str] = []
    with suppress(InputError):  # the plan says that there is no base
        at_base = _tested(base, revisions) if base else []
    at_head = _tested(head, revisions)
    if all(
        paths.matches(posixpath.dirname(file), revisions.folder) for file in (*at_base, *at_head)
    ):
        return [ConfigFiles()]
    gone = [file for file in at_base if not head.is_file(file)]
    projects = []
    for file in sorted({*at_base, *at_head} - {*gone}):
        find_config(head, posixpath.dirname(file))  # refuses a config under both names
        origin = file if base and base.is_file(file) else _origin(file, gone, revisions)
        gone = [other for other in gone if other != origin]
        projects.append(ConfigFiles(file, origin))
    return projects + [ConfigFiles(file, file) for file in gone]


def _tested(tree: Tree, revisions: Revisions) -> list[str]:
    if nearest := find_config(tree, revisions.folder):
        return [nearest]
    return [
        file
        for file in configs_below(tree, revisions.folder, revisions)
        if not (is_vendored(file, revisions.folder) or _is_for_target(tree, file))
    ]


def _is_for_target(tree: Tree, file: str) -> bool:
    """Tells whether the config has only fixtures, for a summariser that a flag must name."""
    with suppress(InputError):  # the plan says what is wrong with it
        suites = load_config(tree, file).suites
        return bool(suites) and not any(suite.prompt or suite.command for suite in suites)
    return False


def _origin(file: str, gone: Collection[str], revisions: Revisions) -> str | None:
    """Finds where a config was, by the files that moved with it: git confuses equal configs."""
    if not gone:
        return None
    folder, by_folder = posixpath.dirname(file), {posixpath.dirname(other): other for other in gone}
    if folder in by_folder:
        return by_folder[folder]
    sources = Counter(
        old.removesuffix(new[len(folder) :]).rstrip("/")
        for new, old in revisions.renames.items()
        if paths.matches(folder, new) and not new.endswith(CONFIG_NAMES)
    )
    if known := [by_folder[source] for source, _ in sources.most_common() if source in by_folder]:
        return known[0]
    old = revisions.renames.get(file, "")
    outer, inner = sorted((folder, posixpath.dirname(old)), key=len)
    return old if old in gone and paths.matches(outer, inner) else None


def project_changes(projects: Sequence[ConfigFiles], revisions: Revisions) -> Iterator[SuiteChange]:
    """Finds the configs that head adds, removes or moves, or hides under another."""
    files = [project.file for project in projects if project.file]
    if not (files and revisions.base):
        return
    nearest = find_config(revisions.head, revisions.folder)
    for file, before in zip(files, (project.base_file for project in projects), strict=True):
        if not revisions.head.is_file(file):
            yield suite_change("removed", f"The config {file} is removed.")
        elif nearest and file != nearest:
            yield suite_change(
                "removed", f"Later runs will use {nearest} alone, and no longer {file}."
            )
        elif before is None:
            yield suite_change("added", f"The config {file} is added.")
        elif before != file:
            yield suite_change("changed", f"The config {before} moves to {file}.")


def suite_change(action: ChangeAction, message: str) -> SuiteChange:
    return SuiteChange(subject="suite", action=action, message=message)


def distinct_ids(files: Sequence[str], ids: Sequence[Sequence[str]]) -> list[list[str]]:
    """Puts its config's folder before each id that several of these configs use."""
    uses = Counter(name for own in ids for name in own)
    named = [
        [posixpath.join(posixpath.dirname(file), name) if uses[name] > 1 else name for name in own]
        for file, own in zip(files, ids, strict=True)
    ]
    uses = Counter(name for own in named for name in own)
    for file, own in zip(files, named, strict=True):
        if name := next((name for name in own if uses[name] > 1), None):
            cause = f"another config has a suite {name} too; give one of them another id"
            raise InputError.at(file, cause)
    return named
