"""Writing files for people to edit, without ever replacing one."""

from pathlib import Path

from grader.core.errors import InputError
from grader.tools.authoring.located import near_path


def create_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError.at(near_path(path), f"cannot be written: {error.strerror}") from None
