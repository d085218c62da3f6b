"""Finding and loading `mustkeep.yml`."""

import dataclasses
import functools
import posixpath
from typing import Any

from grader.core import paths
from grader.core.errors import InputError
from grader.core.facts import Fact
from grader.inputs.files import CONFIG_NAMES
from grader.inputs.files.config_records import Config, ConfigRecord, SuiteOptions
from grader.inputs.files.fact_records import check_labels
from grader.inputs.files.file_vars import linked
from grader.inputs.files.nodes import Builder, Node, duplicate
from grader.inputs.files.record import RecordPlace, line_of
from grader.inputs.files.structured import only_value, read_values
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import Tree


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
    record = None if node.value is None else ConfigRecord.read(node, RecordPlace(builder))
    config = _config(record, node, builder, tree) if record else Config()
    builder.problems.sort(key=lambda problem: problem.line or 0)
    builder.raise_problems()
    return config


def _config(record: ConfigRecord, node: Node, builder: Builder, tree: Tree) -> Config:
    defaults = _options(record, Config().defaults, node, builder, tree)
    suites = []
    id_lines: dict[str, int | None] = {}
    for suite, item in record.suites:
        suites.append(options := _options(suite, defaults, item, builder, tree))
        if options.id in id_lines:
            builder.report(duplicate("suite id", options.id, id_lines[options.id]), item.line)
        elif options.id:
            id_lines[options.id] = item.line
    if not record.suites and (defaults.prompt or defaults.command or defaults.fixtures):
        suites = [defaults]
    folder = posixpath.dirname(builder.path)
    unguarded = record.unguarded or "warn"
    return Config(defaults, tuple(suites), unguarded, folder, record.ignore_configs or ())


def _joined(above: tuple[Fact, ...], own: tuple[Fact, ...], path: str) -> tuple[Fact, ...]:
    added = (dataclasses.replace(fact, config_path=path) for fact in own if fact not in above)
    return (*above, *added)


def _options(
    record: SuiteOptions, above: SuiteOptions, node: Node, builder: Builder, tree: Tree
) -> SuiteOptions:
    report = functools.partial(builder.report, line=line_of(node, "vars"))
    merged: dict[str, Any] = {
        "id": record.id or record.name,
        "name": None,
        "description": None,
        "model": record.model.over(above.model),
        "vars": {**above.vars, **linked(record.vars, tree, builder.path, report)},
        "prices": {**above.prices, **record.prices},
        "must_keep": _joined(above.must_keep, record.must_keep, builder.path),
        "must_not_contain": _joined(above.must_not_contain, record.must_not_contain, builder.path),
    }
    if record.prompt and record.command:
        builder.report("a suite has a 'prompt' or a 'command', not both", line_of(node, "command"))
    elif record.prompt or record.command:
        merged |= {"prompt": record.prompt, "command": record.command and record.command.strip()}
    # Any other key that a suite sets replaces the top level's.
    given = record.model_fields_set & vars(above).keys()
    own = {name: value for name, value in record if name in given and value is not None}
    options = above.replace(**own | merged)
    if record.id and record.name:
        builder.report("'id' and 'name' mean the same; keep one", line_of(node, "name"))
    if record.must_keep or record.must_not_contain:
        check_labels((*options.must_keep, *options.must_not_contain), RecordPlace(builder))
    least, most = options.samples, options.max_samples
    if least and most and most < least and (record.samples or record.max_samples):
        line = line_of(node, "maxSamples" if record.max_samples else "samples")
        builder.report(f"'maxSamples' ({most}) is below 'samples' ({least})", line)
    return options
