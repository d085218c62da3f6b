"""Writing files for people to edit, without ever replacing one."""

import math
from pathlib import Path

import yaml

from grader.core.errors import InputError
from grader.tools.authoring.located import near_path


def create_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError.at(near_path(path), f"cannot be written: {error.strerror}") from None


def yaml_value(value: object) -> str:
    """On one line, and quoted only where it must be."""
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return listed.strip()[1:-1]


def yaml_block(key: str, text: str) -> str:
    """A key with a long text, as a literal block where YAML allows one."""
    has_odd_breaks = any(mark in text for mark in "\x85\u2028\u2029")  # a block would lose them
    block = yaml.safe_dump(text, default_style='"' if has_odd_breaks else "|", allow_unicode=True)
    return f"{key}: " + block.removesuffix("\n...\n" if text.endswith("\n\n") else "\n")
