"""Where each document's draft goes, and how the draft names its document."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from grader.core import paths
from grader.core.errors import InputError, MustkeepError
from grader.inputs.files.structured import JSON_SUFFIXES, TABLE_SUFFIXES, YAML_SUFFIXES
from grader.inputs.revisions.git import Git
from grader.tools.authoring.located import Located

STANDARD = "-"
_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)


def destinations(documents: Sequence[str], output: str | None) -> dict[Path | None, list[str]]:
    """Returns the documents of each file to write. None is standard output."""
    documents = list(dict.fromkeys(documents))
    if output == STANDARD or (output is None and documents == [STANDARD]):
        return {None: documents}
    if output and output.lower().endswith(_SUFFIXES) and not Path(output).is_dir():
        return {Path(output).absolute(): documents}
    if STANDARD in documents:
        raise MustkeepError("standard input has no name; give --output a .yml file, or -")
    files: dict[Path | None, list[str]] = {}
    for document in map(Path, documents):
        folder = Path(output).absolute() if output else _usual_folder(document)
        file = folder / f"{document.stem}.yml"
        if file in files or file == document.absolute():
            file = folder / f"{document.stem}-{document.suffix[1:] or len(files)}.yml"
        while file in files:
            file = file.with_stem(f"{file.stem}-{len(files)}")
        files[file] = [str(document)]
    return files


def rival(file: Path, documents: Sequence[str]) -> Path | None:
    """Finds a file that is there already, or that would give its fixture the same id."""
    if os.path.lexists(file):
        return file
    own = {Path(document).absolute() for document in documents}
    twins = (file.with_suffix(suffix) for suffix in _SUFFIXES)
    return next((twin for twin in twins if twin.exists() and twin not in own), None)


def source_from(file: Path | None, document: str) -> str | None:
    """Returns the document's path from the fixture file, or None where its text must go inline."""
    if file is None or document == STANDARD or not Path(document).is_file():
        return None
    folder, real = file.parent.resolve(), Path(document).resolve()
    git = Git.find(folder)
    root = git.root if git else Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    return Path(os.path.relpath(real, folder)).as_posix() if real.is_relative_to(root) else None


def _usual_folder(document: Path) -> Path:
    """Returns the fixtures' folder, if the nearest config has just one; else the document's own."""
    beside = document.absolute().parent
    for start in (beside, Path.cwd()):
        with suppress(InputError):
            place = Located.at(start)
            named = {each.fixtures for each in place.config.suites if each.fixtures is not None}
            folders = {
                place.tree.root / folder for folder in filter(None, map(folder_for_new, named))
            }
            if any(beside.resolve().is_relative_to(folder) for folder in folders):
                return beside
            if named:
                return folders.pop() if len(folders) == len(named) == 1 else beside
    return beside


def folder_for_new(fixtures: str) -> str | None:
    """Returns the folder in which a new YAML file would join these fixtures, if there is one."""
    folder = paths.fixed_folder(fixtures)
    is_file = paths.split_selector(folder)[0].lower().endswith((*_SUFFIXES, ".py", *TABLE_SUFFIXES))
    return None if is_file or not paths.matches(fixtures, f"{folder}/new.yml") else folder
