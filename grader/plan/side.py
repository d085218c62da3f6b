"""The configs that a run tests, their suites at each revision, and which of those are one."""

import difflib
import operator
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from grader import addons
from grader.config import CONFIG_NAMES
from grader.config.document_sets import with_documents
from grader.config.file_vars import files_in
from grader.config.fixtures import load_fixtures
from grader.config.options import Config, SuiteOptions
from grader.config.suites import (
    Declared,
    config_path,
    configs_below,
    declared_suites,
    expand,
    find_config,
    is_vendored,
    load_config,
    read_config,
    renamed,
)
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.facts import Fixture
from grader.core.paths import is_source_file
from grader.core.request import ModelSpec, places
from grader.core.results import ChangeAction, SuiteChange
from grader.core.settings import RunScope
from grader.prompts import load_prompt
from grader.revisions.pair import Revisions
from grader.revisions.tree import PatchedTree, Tree
from grader.sources.prompt import cached_prompt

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
        config = paths.from_folder(self.file, revisions.folder)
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
    files = {project.file: project.base_file for project in projects if project.file}
    if not (files and revisions.base):
        return
    nearest = find_config(revisions.head, revisions.folder)
    for file, before in files.items():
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


@dataclass(eq=False)
class Side:
    """One revision's config, suites and fixtures.

    `config_file` is None where the revision has none, and `config` then stands in for it.
    """

    tree: Tree
    config_file: str | None
    config: Config
    suites: Sequence[Declared]
    patched: Tree | None = None  # has the fixtures, where they are made to follow the code
    _fixtures: dict[object, list[Fixture]] = field(default_factory=dict, init=False)

    def fixtures(self, reference: str | None, options: SuiteOptions) -> list[Fixture]:
        """Gives the fixtures at this reference, and then the documents of these options."""
        language, wide = options.language or "en", options.suite_wide
        key = reference, options.documents, options.language, wide
        if key not in self._fixtures and (reference is not None or options.documents):
            tree, exclude, fixtures = self.patched or self.tree, self._not_fixtures, []
            if reference is not None:
                fixtures = load_fixtures(
                    tree, reference, exclude=exclude, language=language, suite=wide
                )
            if options.documents:
                fixtures = with_documents(fixtures, tree, options, exclude)
            self._fixtures[key] = fixtures
        return self._fixtures.get(key, [])

    @cached_property
    def _not_fixtures(self) -> set[str]:
        """Lists this revision's prompts and config. Head's list could hide a fixture of base."""
        files = {self.config_file, *(path for suite in self.suites for path in suite.paths)}
        files.update(path for suite in self.suites for path in files_in(suite.options.vars))
        for reference in filter(None, (suite.prompt for suite in self.suites)):
            with suppress(InputError):  # the suite that needs it will say so
                files.update(cached_prompt(self.tree, reference).files)
        return set(filter(None, files))


def head_side(settings: RunScope, revisions: Revisions) -> Side:
    tree = revisions.head
    file = config_path(tree, settings, revisions)
    config = read_config(tree, file)
    return Side(tree, file, config, declared_suites(tree, config, settings, revisions))


def followed_side(
    base: Side, head: Side, settings: RunScope, revisions: Revisions
) -> tuple[Side, SuiteChange | None]:
    """Gives head as it would be if its config had kept up with its code, and the patch for that."""
    if settings.prompt or settings.has_target or not (head.config_file and revisions.changed_paths):
        return head, None
    edited = []
    for suite in base.suites:
        with suppress(InputError):
            files = cached_prompt(base.tree, suite.prompt).files if suite.prompt else ()
            edited += [suite] if {*files} & {*revisions.changed_paths} else []
    if not edited:
        return head, None
    files, change = addons.code_following().follow(edited, base, head, revisions)
    if not change:
        return head, None
    patched = PatchedTree(head.tree, files)
    config = read_config(patched, head.config_file)
    suites = declared_suites(head.tree, config, settings, revisions)
    return replace(head, config=config, suites=suites, patched=patched), change


def base_side(
    settings: RunScope, revisions: Revisions, head: Side, project: ConfigFiles | None = None
) -> Side | None:
    tree = revisions.base
    if tree is None:
        return None
    if project and project.file:
        file = project.base_file
    elif (file := config_path(tree, settings, revisions)) is None and head.config_file:
        moved_from = revisions.renames.get(head.config_file, "")
        file = moved_from if moved_from.endswith((".yml", ".yaml")) else None
    if file:
        config = read_config(tree, file)
    elif settings.prompt and settings.fixtures:  # base ran on flags, without head's parameters
        config = _without_models(head.config)
    else:
        config = head.config
    return Side(tree, file, config, declared_suites(tree, config, settings, revisions))


def _without_models(config: Config) -> Config:
    defaults, *suites = (
        options.replace(model=ModelSpec()) for options in (config.defaults, *config.suites)
    )
    return replace(config, defaults=defaults, suites=tuple(suites))


SuitePair = tuple[Declared | None, Declared | None]  # one suite at base and at head
_Test = Callable[[Declared, Declared], bool]
RENAME_SIMILARITY = 0.5  # git's own threshold


def pair_suites(
    base: Sequence[Declared], head: Sequence[Declared], revisions: Revisions
) -> list[SuitePair]:
    """Pairs head's suites with their base forms, and then lists those that only base has."""

    def moved(old: Declared, new: Declared) -> bool:
        return new.prompt is not None and old.prompt == renamed(new.prompt, revisions.renames)

    def has_id(_: Declared, new: Declared) -> bool:
        """An id on a glob is shared by all its prompts, and names none of them."""
        return new.written.id is not None and new.written.prompt == new.prompt

    def shares_place(old: Declared, new: Declared) -> bool:
        """A composition gains, loses or moves a part."""
        return bool(old.prompt and new.prompt and {*places(old.prompt)} & {*places(new.prompt)})

    def repointed(old: Declared, new: Declared) -> bool:
        """The config now names another file, or git cannot see the rename yet."""
        named = old.written.prompt == old.prompt and new.written.prompt == new.prompt
        return named or _similar(old, new, revisions)

    same_prompt, same_fixtures = _same("prompt", "command"), _same("options.tested_on")
    same_id = _same("written.id")
    rounds: list[list[_Test]] = [
        [same_prompt, same_fixtures, same_id, _same("written.model")],
        [same_prompt, same_fixtures, same_id, _same("written.model.name")],
        [same_prompt, same_fixtures, same_id],
        [same_prompt, same_fixtures],
        [same_prompt],
        [moved, same_fixtures],
        [moved],
        [same_fixtures, same_id, has_id],
        [same_fixtures, shares_place],
        [same_fixtures, repointed, _same_selectors],
        [same_fixtures, repointed],
        [same_id, has_id],
        [shares_place],
    ]
    left, found = list(base), {}
    for tests in rounds:
        for new in head:
            fitting = (old for old in left if all(test(old, new) for test in tests))
            if new not in found and (old := next(fitting, None)):
                found[new] = old
                left.remove(old)
    pairs: list[SuitePair] = [(found.get(new), new) for new in head]
    return pairs + [(old, None) for old in left]


def _same(*attributes: str) -> _Test:
    value = operator.attrgetter(*attributes)
    return lambda old, new: value(old) == value(new)


def unlisted_base(new: Declared, revisions: Revisions) -> Declared | None:
    """Makes a base for a suite that base does not declare, if base has its prompt."""
    if revisions.base is None or new.prompt is None:
        return None
    if any(expand(revisions.base, new.prompt)):  # only the suite is new, with all its fixtures
        return new.with_options(fixtures=None, documents=())
    former = renamed(new.prompt, revisions.renames)
    return replace(new, prompt=former) if any(expand(revisions.base, former)) else None


def surviving_prompt(old: Declared, revisions: Revisions) -> str | None:
    """Finds where head keeps the prompt of a suite that it does not declare."""
    if old.prompt is None:
        return None
    new_paths = {before: after for after, before in revisions.renames.items()}
    references = (old.prompt, renamed(old.prompt, new_paths))
    left = (
        reference
        for reference in references
        if all(_is_at_head(at, revisions) for at in places(reference))
    )
    return next(left, None)


def adds_a_file(revisions: Revisions) -> bool:
    """Tells whether head adds a file, to which a prompt may have moved in any form."""
    base, changed = revisions.base, revisions.changed_paths
    return any(base and not base.is_file(path) and revisions.head.is_file(path) for path in changed)


def _is_at_head(reference: str, revisions: Revisions) -> bool:
    path, selector = paths.split_selector(reference)
    if not revisions.head.is_file(path):
        return False
    if is_source_file(path) and not re.fullmatch(r".+\.py#\w+", reference):
        try:  # a word such as "system" is in any source file
            load_prompt(revisions.head, reference)
        except InputError:
            return False
        return True
    name = re.escape(selector.rpartition(".")[2]) if selector else None
    return name is None or bool(re.search(rf"\b{name}\b", read_text(revisions.head, path)))


def _same_selectors(*suites: Declared) -> bool:
    old, new = ([paths.split_selector(at)[1] for at in places(s.prompt or "")] for s in suites)
    return old == new


def _similar(old: Declared, new: Declared, revisions: Revisions) -> bool:
    if not (revisions.base and old.path and new.path) or revisions.head.is_file(old.path):
        return False
    if not _same_selectors(old, new) or not revisions.head.is_file(new.path):
        return False
    words = revisions.base.read(old.path).split(), revisions.head.read(new.path).split()
    matcher = difflib.SequenceMatcher(None, *words)
    return matcher.quick_ratio() >= RENAME_SIMILARITY and matcher.ratio() >= RENAME_SIMILARITY
