"""Turns a document's file into the text that is summarised."""

from collections.abc import Callable
from pathlib import PurePath

from grader.inputs.files.text import decode

# A reader takes a file's bytes and its name, and raises InputError where it cannot read them.
READERS: dict[str, Callable[[bytes, str], str]] = {".txt": decode, ".md": decode}


def document_text(data: bytes, path: str) -> str:
    """Chooses the reader by suffix. A file with any other suffix is read as plain text."""
    return READERS.get(PurePath(path).suffix.lower(), decode)(data, path)
