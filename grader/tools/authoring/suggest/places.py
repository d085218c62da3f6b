"""Where each document's draft goes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from grader.core import paths
from grader.core.errors import InputError, MustkeepError
from grader.inputs.files.structured import JSON_SUFFIXES, TABLE_SUFFIXES, YAML_SUFFIXES
from grader.tools.authoring.located import Located

_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)


def destinations(documents: list[str], output: str | None) -> list[tuple[Path | None, list[str]]]:
    """Gives each file to write with its documents. None is standard output."""
    if output == "-" or (output is None and documents == ["-"]):
        return [(None, documents)]
    if output and output.lower().endswith(_SUFFIXES) and not Path(output).is_dir():
        return [(Path(output).absolute(), documents)]
    if "-" in documents:
        raise MustkeepError("standard input has no name; give --output a .yml file, or -")
    folder = output and Path(output).absolute()
    return [
        ((folder or _usual_folder(document)) / f"{document.stem}.yml", [str(document)])
        for document in map(Path, documents)
    ]


def existing_twin(file: Path, documents: Sequence[str] = ()) -> Path | None:
    """Finds a file that is there already, or that would give its fixture the same id."""
    if os.path.lexists(file):
        return file
    own = {Path(document).absolute() for document in documents}
    twins = (file.with_suffix(suffix) for suffix in _SUFFIXES)
    return next((twin for twin in twins if twin.exists() and twin not in own), None)


def _usual_folder(document: Path) -> Path:
    """Returns the fixtures' folder, if the nearest config has just one; else the document's own."""
    beside = document.absolute().parent
    for place in map(Located.at, (beside, Path.cwd())):
        with suppress(InputError):
            if named := {suite.fixtures for suite in place.config.suites}:
                if len(named) == 1 and (folder := folder_for_new(named.pop() or "")):
                    return (
                        beside
                        if beside.is_relative_to(place.tree.root / folder)
                        else place.tree.root / folder
                    )
                break
    return beside


def folder_for_new(fixtures: str) -> str | None:
    """Returns the folder in which a new YAML file would join these fixtures, if there is one."""
    folder = paths.fixed_folder(fixtures)
    is_file = paths.split_selector(folder)[0].lower().endswith((*_SUFFIXES, ".py", *TABLE_SUFFIXES))
    return None if is_file or not paths.matches(fixtures, f"{folder}/new.yml") else folder
