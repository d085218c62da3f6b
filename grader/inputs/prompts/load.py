"""Loads the prompt that a reference names, with the reader for its file's suffix."""

import posixpath

from grader import addons
from grader.core import paths
from grader.core.errors import InputError
from grader.core.references import Composition
from grader.inputs.files.structured import JSON_SUFFIXES, YAML_SUFFIXES
from grader.inputs.prompts.composition import compose
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.prompt_files import read_data_file, read_text_file
from grader.inputs.revisions.tree import Tree


def load_prompt(tree: Tree, reference: str) -> Prompt:
    """Loads the prompt at a path, perhaps with a #selector, and every file that it includes."""
    if isinstance(reference, Composition):
        return compose([(role, load_prompt(tree, place)) for role, place in reference.parts])
    path, selector = paths.split_selector(reference)
    suffix = posixpath.splitext(path)[1].lower()
    if suffix[1:] in paths.OTHER_CODE.split("|"):
        cause = "is source code in a language that prompts cannot be read from"
        raise InputError.at(path, f"{cause}; give the prompt a file, or use --target-command")
    read = read_data_file if suffix in (*JSON_SUFFIXES, *YAML_SUFFIXES, ".toml") else read_text_file
    if paths.source_language(path):
        read = addons.code_prompts().load_from_source
    try:
        return read(tree, path, selector)
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to read") from None
