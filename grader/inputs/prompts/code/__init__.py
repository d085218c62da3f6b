"""Reads prompts out of source code, which is parsed and never run."""

from grader.core.paths import source_language


def is_source_file(path: str) -> bool:
    return source_language(path) is not None
