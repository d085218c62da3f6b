"""The configs below a run's own that it does not test, which a green check would otherwise hide."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.config.options import SuiteOptions
from grader.config.suites import configs_below, expand, load_config
from grader.core import paths
from grader.core.errors import InputError
from grader.core.request import files_of
from grader.core.settings import RunScope
from grader.plan.suite import Planning
from grader.prompts import load_prompt
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree


class LeftOut(NamedTuple):
    files: Sequence[str] = ()
    edited: Sequence[str] = ()  # those that differ from base, or whose suites do


def find_left_out(
    settings: RunScope, revisions: Revisions, contexts: Sequence[Planning]
) -> LeftOut:
    configs = [(context.base or context.head).config for context in contexts]
    is_ignored = all(config.unguarded == "ignore" for config in configs)
    if settings.prompt or settings.has_target or is_ignored:
        return LeftOut()
    own = {context.config_file for context in contexts}
    folder = posixpath.dirname(contexts[0].config_file) if settings.config else revisions.folder
    own |= {
        context.base.config_file
        for context in contexts
        if context.base and context.base.config_file
    }
    tested = {(s.prompt, s.options.tested_on) for context in contexts for s in context.head.suites}
    ignored = [pattern for config in configs for pattern in config.ignore_configs]
    files: dict[str, bool] = {}
    for tree in filter(None, (revisions.base, revisions.head)):
        for file in {*configs_below(tree, folder, revisions)} - own:
            if paths.matches_any(ignored, file):
                continue
            suites = _suites(tree, file)
            if not _are_among(suites, tested, tree):
                files[file] = files.get(file) or _is_edited(file, suites, tree, revisions)
    return LeftOut(sorted(files), sorted(file for file, edited in files.items() if edited))


def _suites(tree: Tree, file: str) -> Sequence[SuiteOptions]:
    with suppress(InputError):  # it is named all the same
        return load_config(tree, file).suites
    return ()


def _are_among(suites: Sequence[SuiteOptions], tested: Collection[object], tree: Tree) -> bool:
    with suppress(InputError):
        return bool(suites) and all(
            suite.prompt
            and all((prompt, suite.tested_on) in tested for prompt in expand(tree, suite.prompt))
            for suite in suites
        )
    return False


def _is_edited(file: str, suites: Sequence[SuiteOptions], tree: Tree, revisions: Revisions) -> bool:
    patterns = {file, *(pattern for suite in suites for pattern in _read_by(suite, tree))}
    return any(paths.matches_any(patterns, path) for path in revisions.changed_paths)


def _read_by(suite: SuiteOptions, tree: Tree) -> Iterator[str]:
    yield from suite.watch
    yield from (entry.path for entry in suite.documents)
    if suite.fixtures:
        yield paths.split_selector(suite.fixtures)[0]
    if suite.prompt:
        yield from files_of(suite.prompt)
        with suppress(InputError):
            for prompt in expand(tree, suite.prompt):
                if not any(map(paths.source_language, files_of(prompt))):  # parsing code is slow
                    yield from load_prompt(tree, prompt).files
