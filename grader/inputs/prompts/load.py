"""Loads the prompt that a reference names, with the reader for its file's suffix."""

import posixpath
from collections.abc import Callable
from functools import partial

from grader.core import paths
from grader.core.errors import InputError
from grader.core.references import Composition
from grader.inputs.files.structured import JSON_SUFFIXES, parse_json, parse_yaml
from grader.inputs.prompts.composition import compose
from grader.inputs.prompts.front_matter import parse_toml
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.prompt_files import read_data_file, read_text_file
from grader.inputs.revisions.tree import Tree


def _read_source_code(tree: Tree, path: str, selector: str | None) -> Prompt:
    from grader.inputs.prompts.code.load import load_from_source  # it imports tree-sitter

    return load_from_source(tree, path, selector)


def _refuse_source_code(tree: Tree, path: str, selector: str | None) -> Prompt:
    cause = "is source code in a language that prompts cannot be read from"
    raise InputError.at(path, f"{cause}; give the prompt a file, or use --target-command")


# A file with any other suffix is read as text.
_READERS: dict[str, Callable[[Tree, str, str | None], Prompt]] = {
    **dict.fromkeys(JSON_SUFFIXES, partial(read_data_file, parse_json)),
    **dict.fromkeys((".yaml", ".yml"), partial(read_data_file, parse_yaml)),
    ".toml": partial(read_data_file, parse_toml),
    **{f".{suffix}": _read_source_code for suffix in paths.LANGUAGES},
    **{f".{suffix}": _refuse_source_code for suffix in paths.OTHER_CODE.split("|")},
}


def load_prompt(tree: Tree, reference: str) -> Prompt:
    """Loads the prompt at a path, perhaps with a #selector, and every file that it includes."""
    if isinstance(reference, Composition):
        return compose([(role, load_prompt(tree, place)) for role, place in reference.parts])
    path, selector = paths.split_selector(reference)
    read = _READERS.get(posixpath.splitext(path)[1].lower(), read_text_file)
    try:
        return read(tree, path, selector)
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to read") from None
