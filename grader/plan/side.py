"""The suites and fixtures of one revision, each read once however many suites share it."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from grader.core.errors import InputError
from grader.core.facts import Fixture, SuiteWide
from grader.core.request import ModelSpec
from grader.core.settings import RunScope
from grader.inputs.files import declared
from grader.inputs.files.config_records import Config, SuiteOptions
from grader.inputs.files.declared import Declared
from grader.inputs.files.file_vars import files_in
from grader.inputs.files.fixtures import load_fixtures
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.plan.projects import ConfigFiles
from grader.sources.prompt import cached_prompt


class Side:
    """One revision's config, suites and fixtures.

    `config_file` is None where the revision has none, and `config` then stands in for it.
    """

    def __init__(
        self, tree: Tree, config_file: str | None, config: Config, suites: Sequence[Declared]
    ) -> None:
        self.tree = tree
        self.config_file = config_file
        self.config = config
        self.suites = suites
        self._fixtures: dict[tuple[str, str, SuiteWide], list[Fixture]] = {}

    def fixtures(self, reference: str | None, options: SuiteOptions) -> list[Fixture]:
        if reference is None:
            return []
        key = reference, options.language or "en", options.suite_wide
        if key not in self._fixtures:
            self._fixtures[key] = load_fixtures(
                self.tree, reference, exclude=self._not_fixtures, language=key[1], suite=key[2]
            )
        return self._fixtures[key]

    @cached_property
    def _not_fixtures(self) -> set[str]:
        """Lists this revision's prompts and config. Head's list could hide a fixture of base."""
        files = {self.config_file, *(path for suite in self.suites for path in suite.paths)}
        files.update(path for suite in self.suites for path in files_in(suite.options.vars))
        for reference in filter(None, (suite.prompt for suite in self.suites)):
            with contextlib.suppress(InputError):  # the suite that needs it will say so
                files.update(cached_prompt(self.tree, reference).files)
        return set(filter(None, files))


def head_side(settings: RunScope, revisions: Revisions) -> Side:
    tree = revisions.head
    file = declared.config_path(tree, settings, revisions)
    config = declared.read_config(tree, file)
    return Side(tree, file, config, declared.declared_suites(tree, config, settings, revisions))


def base_side(
    settings: RunScope, revisions: Revisions, head: Side, project: ConfigFiles | None = None
) -> Side | None:
    tree = revisions.base
    if tree is None:
        return None
    if project and project.file:
        file = project.base_file
    elif (file := declared.config_path(tree, settings, revisions)) is None and head.config_file:
        moved_from = revisions.renames.get(head.config_file, "")
        file = moved_from if moved_from.endswith((".yml", ".yaml")) else None
    if file:
        config = declared.read_config(tree, file)
    elif settings.prompt and settings.fixtures:  # base ran on flags, without head's parameters
        config = _without_models(head.config)
    else:
        config = head.config
    return Side(tree, file, config, declared.declared_suites(tree, config, settings, revisions))


def _without_models(config: Config) -> Config:
    defaults, *suites = (
        options.replace(model=ModelSpec()) for options in (config.defaults, *config.suites)
    )
    return replace(config, defaults=defaults, suites=tuple(suites))
