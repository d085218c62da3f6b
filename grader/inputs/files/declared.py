"""The suites that one revision declares, with flags and inputs laid over its config."""

import dataclasses
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grader.core import paths
from grader.core.errors import InputError
from grader.core.references import Composition, files_of, places, with_places
from grader.core.request import ModelSpec
from grader.core.settings import RunScope
from grader.inputs.files.config import find_config, load_config
from grader.inputs.files.config_records import Config, SuiteOptions
from grader.inputs.revisions.linked import glob_through_links
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree

TARGET_ID = "target"
USUAL_CONFIG = "mustkeep.yml"


@dataclass(frozen=True, eq=False)
class Declared:
    """Pairs one prompt with one set of fixtures and their options."""

    prompt: str | None  # with its #selector; None where a target writes the summaries
    written: SuiteOptions  # as the config has it
    options: SuiteOptions  # with the flags applied
    command: str | None = None  # the config's, unless a flag names another summariser
    folder: str = ""  # in which that command runs

    def with_options(self, **changes: object) -> "Declared":
        return dataclasses.replace(self, options=self.options.replace(**changes))

    @property
    def path(self) -> str | None:
        return self.paths[0] if self.prompt else None

    @property
    def paths(self) -> list[str]:
        return files_of(self.prompt) if self.prompt else []


def config_path(tree: Tree, settings: RunScope, revisions: Revisions) -> str | None:
    if settings.config is None:
        return find_config(tree, revisions.folder)
    path = revisions.locate(settings.config)
    return path if tree.is_file(path) else None


def read_config(tree: Tree, path: str | None) -> Config:
    return load_config(tree, path) if path else Config()


def with_flags(options: SuiteOptions, settings: RunScope, revisions: Revisions) -> SuiteOptions:
    """Lets each flag override the suite's option of the same name. `--prompt` selects instead."""
    given: dict[str, Any] = {
        name: value for name, value in settings if name in vars(options) and value not in (None, ())
    }
    given["prompt"] = options.prompt
    given["record"] = settings.record or options.record
    given["model"] = ModelSpec(settings.model, settings.temperature).over(options.model)
    if settings.fixtures:
        given["fixtures"] = revisions.locate(settings.fixtures)
    if settings.watch:
        given["watch"] = tuple(map(revisions.locate, settings.watch))
    if options.samples and settings.max_samples:
        given.setdefault("samples", min(options.samples, settings.max_samples))
    return options.replace(**given)


def declared_suites(
    tree: Tree, config: Config, settings: RunScope, revisions: Revisions
) -> list[Declared]:
    def declare(prompt: str | None, written: SuiteOptions) -> Declared:
        return Declared(prompt, written, with_flags(written, settings, revisions))

    if settings.has_target:
        wanted = [_fallback(config)] if settings.fixtures else config.suites or [config.defaults]
        return [
            declare(None, suite) for suite in {suite.fixtures: suite for suite in wanted}.values()
        ]
    listed = [
        (prompt, options)
        for options in config.suites
        if options.prompt
        for prompt in expand(tree, options.prompt)
    ]
    if settings.prompt:
        listed = [
            chosen
            for prompt in expand(tree, revisions.locate(settings.prompt))
            for chosen in [pair for pair in listed if pair[0] == prompt]
            or [(prompt, _fallback(config))]
        ]
    programs = [
        dataclasses.replace(declare(None, suite), command=suite.command, folder=config.folder)
        for suite in config.suites
        if suite.command and not settings.prompt
    ]
    return [*(declare(prompt, options) for prompt, options in listed), *programs]


def prompt_patterns(config: Config, settings: RunScope, revisions: Revisions) -> list[str]:
    if settings.prompt:
        return [revisions.locate(settings.prompt)]
    return [options.prompt for options in config.suites if options.prompt]


def expand(tree: Tree, pattern: str) -> Iterator[str]:
    if isinstance(pattern, Composition):  # its parts are no globs
        yield from [pattern] if any(map(tree.is_file, files_of(pattern))) else []
        return
    path, selector = paths.split_selector(pattern)
    # A glob from the root reaches every theme and library that a repository links in.
    for file in glob_through_links(tree, path, is_lenient=not paths.fixed_folder(path)):
        if file == path or not posixpath.basename(file).startswith("."):
            yield f"{file}#{selector}" if selector else file


def refuse_unread_links(pattern: str, revisions: Revisions) -> None:
    """Raises InputError where head changes a submodule that may hold a match and cannot be read."""
    path = paths.split_selector(pattern)[0]
    if isinstance(pattern, Composition) or paths.fixed_folder(path) or not paths.is_glob(path):
        return
    changed = [at for at in revisions.changed_paths if paths.may_match_below(path, at)]
    for link in sorted({*changed} & {*revisions.head.links_below("")}) if changed else ():
        revisions.head.below(link)


def renamed(reference: str, renames: Mapping[str, str]) -> str:
    def moved(place: str) -> str:
        path, selector = paths.split_selector(place)
        return renames.get(path, path) + (f"#{selector}" if selector else "")

    return with_places(reference, moved)


def suite_ids(suites: Sequence[Declared], config_file: str) -> list[str]:
    """Names each suite by its `id` or its prompt, with as much detail as tells them apart."""
    choices = [list(_names(suite)) for suite in suites]
    ids = []
    for level, names in enumerate(choices):
        others = choices[:level] + choices[level + 1 :]
        unique = (name for n, name in enumerate(names) if all(name != other[n] for other in others))
        if (name := next(unique, None)) is None:
            tested = suites[level].prompt or "a command"
            cause = f"two suites test {tested} on the same fixtures; give each an id"
            raise InputError.at(config_file, cause)
        ids.append(name)
    return ids


def _names(suite: Declared) -> Iterator[str]:
    path, selector = paths.split_selector(places(suite.prompt or TARGET_ID)[0])
    name = posixpath.basename(path)
    stem = (name.split(".")[0] or name) + (f"#{selector}" if selector else "")
    given, whole = suite.written.id, suite.prompt or TARGET_ID
    yield given or stem
    yield f"{given}/{stem}" if given else whole
    yield f"{given + '/' if given else ''}{whole} on {suite.options.fixtures}"
    yield f"{whole} on {suite.options.fixtures} with {suite.written.model.name}"


def _fallback(config: Config) -> SuiteOptions:
    """Chooses the options for a prompt that only a flag names."""
    return config.suites[0] if len(config.suites) == 1 else config.defaults
