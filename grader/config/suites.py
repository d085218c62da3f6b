"""Finds and loads configs, and lists the suites that they declare."""

import dataclasses
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from grader.config import CONFIG_NAMES
from grader.config.file_vars import linked
from grader.config.fixture_record import check_labels
from grader.config.formats import only_value, read_values
from grader.config.nodes import Builder, Node, duplicate
from grader.config.options import CONFIG, DECIDERS, Config, SuiteOptions
from grader.config.record import RecordPlace, Values, line_of
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.facts import Fact
from grader.core.request import Composition, ModelSpec, files_of, places, with_places
from grader.core.settings import RunScope
from grader.revisions.pair import Revisions
from grader.revisions.tree import CommitTree, Tree, glob_through_links


def find_config(tree: Tree, folder: str) -> str | None:
    """Finds the config file in the folder, or in the nearest folder above it."""
    for above in paths.folders_above(paths.join(folder, CONFIG_NAMES[0])):
        found = list(filter(tree.is_file, (paths.join(above, name) for name in CONFIG_NAMES)))
        if len(found) > 1:
            raise InputError.at(found[0], f"{found[1]} is there too; keep one of them")
        if found:
            return found[0]
    return None


def load_config(tree: Tree, path: str) -> Config:
    """Paths in the file are relative to its folder, and come back from the repository's root."""
    builder = Builder(path)
    node = only_value(read_values(read_text(tree, path), builder), builder)
    values = {} if node.value is None else CONFIG.read(node, RecordPlace(builder))
    defaults = _options(values, SuiteOptions(), node, builder, tree)
    suites = []
    id_lines: dict[str, int | None] = {}
    for own, item in values.get("suites", ()):
        suites.append(options := _options(own, defaults, item, builder, tree))
        if options.id in id_lines:
            builder.report(duplicate("suite id", options.id, id_lines[options.id]), item.line)
        elif options.id:
            id_lines[options.id] = item.line
    if not suites and (defaults.prompt or defaults.command or any(defaults.tested_on)):
        suites = [defaults]
    builder.raise_problems()
    top = {key: values[key] for key in values.keys() & {"unguarded", "untested", "ignore_configs"}}
    return Config(defaults, tuple(suites), folder=posixpath.dirname(path), **top)


def _joined(above: tuple[Fact, ...], own: tuple[Fact, ...], path: str) -> tuple[Fact, ...]:
    added = (dataclasses.replace(fact, config_path=path) for fact in own if fact not in above)
    return (*above, *added)


def _options(
    values: Values, above: SuiteOptions, node: Node, builder: Builder, tree: Tree
) -> SuiteOptions:
    """Gives a suite the top level's options. Most keys that it sets replace theirs whole."""

    def report(key: str, cause: str) -> None:
        builder.report(cause, line_of(node, key))

    given = {name: values[name] for name in values.keys() & DECIDERS.keys()}
    own = SuiteOptions(**given)
    given |= {
        "id": own.id or values.get("name"),
        "model": own.model.over(above.model),
        "vars": {**above.vars, **linked(own.vars, tree, builder.path, partial(report, "vars"))},
        "prices": {**above.prices, **own.prices},
        "must_keep": _joined(above.must_keep, own.must_keep, builder.path),
        "must_not_contain": _joined(above.must_not_contain, own.must_not_contain, builder.path),
    }
    if own.prompt or own.command:
        given |= {"prompt": own.prompt, "command": own.command}
    if (shown := own.metrics and own.metrics.targets.get("figures")) and not shown.gates:
        given.setdefault("figures", "report")
    options = above.replace(**given)
    if own.prompt and own.command:
        report("command", "a suite has a 'prompt' or a 'command', not both")
    if own.id and "name" in values:
        report("name", "'id' and 'name' mean the same; keep one")
    check_labels((*options.must_keep, *options.must_not_contain), RecordPlace(builder))
    least, most = options.samples, options.max_samples
    if least and most and most < least and (own.samples or own.max_samples):
        key = "maxSamples" if own.max_samples else "samples"
        report(key, f"'maxSamples' ({most}) is below 'samples' ({least})")
    return options


# Installed packages, and workflows, which often have a config's name.
_UNSEEN = r"/(?:node_modules|site-packages|\.venv|\.git)/|/\.\w+/workflows/[^/]+$"


def configs_below(tree: Tree, folder: str, revisions: Revisions) -> list[str]:
    """Lists all but those of installed packages, and those that git ignores."""
    if isinstance(tree, CommitTree):
        files: Iterable[str] = (entry.path for entry in tree.listing)
    elif revisions.git:
        files = revisions.git.fields("ls-files", "-zco", "--exclude-standard")
    else:
        files = tree.own_files()
    prefix, endings = folder and f"{folder}/", tuple(f"/{name}" for name in CONFIG_NAMES)
    found = {
        path
        for path in files
        if path.startswith(prefix) and path.endswith(endings, len(prefix))
        if not re.search(_UNSEEN, f"/{path}")
        if isinstance(tree, CommitTree) or os.path.lexists(revisions.root / path)
    }
    return sorted(found)


def is_vendored(path: str, folder: str) -> bool:
    return not {"vendor", "third_party", "third-party"}.isdisjoint(path[len(folder) :].split("/"))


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
    given = {
        name: value for name, value in settings if name in DECIDERS and value not in (None, ())
    }
    named = dataclasses.replace(ModelSpec.named(settings.model), temperature=settings.temperature)
    given |= {
        "prompt": options.prompt,
        "record": settings.record or options.record,
        "model": named.over(options.model),
    }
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
    def declare(written: SuiteOptions, prompt: str | None = None, *program: str) -> Declared:
        return Declared(prompt, written, with_flags(written, settings, revisions), *program)

    # For a prompt or fixtures that only a flag names.
    fallback = config.suites[0] if len(config.suites) == 1 else config.defaults
    if settings.has_target:
        wanted = [fallback] if settings.fixtures else config.suites or [config.defaults]
        return list(map(declare, {suite.tested_on: suite for suite in wanted}.values()))
    listed = [
        declare(suite, prompt)
        for suite in config.suites
        if suite.prompt
        for prompt in expand(tree, suite.prompt)
    ]
    if settings.prompt:
        return [
            chosen
            for prompt in expand(tree, revisions.locate(settings.prompt))
            for chosen in [suite for suite in listed if suite.prompt == prompt]
            or [declare(fallback, prompt)]
        ]
    commands = (declare(s, None, s.command, config.folder) for s in config.suites if s.command)
    return [*listed, *commands]


def prompt_patterns(config: Config, settings: RunScope, revisions: Revisions) -> list[str]:
    if settings.prompt:
        return [revisions.locate(settings.prompt)]
    return [options.prompt for options in config.suites if options.prompt]


def expand(tree: Tree, pattern: str) -> Iterator[str]:
    if isinstance(pattern, Composition):  # its parts are no globs
        yield from [pattern] if any(map(tree.is_file, files_of(pattern))) else []
        return
    path = paths.split_selector(pattern)[0]
    # A glob from the root reaches every theme and library that a repository links in.
    for file in glob_through_links(tree, path, is_lenient=not paths.fixed_folder(path)):
        if file == path or not posixpath.basename(file).startswith("."):
            yield file + pattern.removeprefix(path)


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
        path = paths.split_selector(place)[0]
        return renames.get(path, path) + place.removeprefix(path)

    return with_places(reference, moved)


def suite_ids(suites: Sequence[Declared], config_file: str) -> list[str]:
    """Names each suite by its `id` or its prompt, with as much detail as tells them apart."""
    choices = [list(_names(suite)) for suite in suites]
    counts = Counter(name for names in choices for name in enumerate(names))
    ids = []
    for suite, names in zip(suites, choices, strict=True):
        if not (unique := [name for level, name in enumerate(names) if counts[level, name] == 1]):
            cause = f"two suites test {suite.prompt or 'a command'} on the same fixtures"
            raise InputError.at(config_file, f"{cause}; give each an id")
        ids.append(unique[0])
    return ids


def _names(suite: Declared) -> Iterator[str]:
    path, selector = paths.split_selector(places(suite.prompt or TARGET_ID)[0])
    name = posixpath.basename(path)
    stem = (name.split(".")[0] or name) + (f"#{selector}" if selector else "")
    given, whole = suite.written.id, suite.prompt or TARGET_ID
    yield given or stem
    yield f"{given}/{stem}" if given else whole
    data = suite.options.fixtures or ", ".join(entry.path for entry in suite.options.documents)
    yield f"{given + '/' if given else ''}{whole} on {data}"
    yield f"{whole} on {data} with {suite.written.model.name}"
