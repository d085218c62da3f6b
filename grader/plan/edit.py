"""How the head's prompt differs from the base's, for people to read."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from grader.files.text import read_text
from grader.models.chat import ModelSpec
from grader.plan.variants import PromptVariant


class FileEdit(NamedTuple):
    path: str  # at head
    base: str
    head: str


def file_edits(base: PromptVariant | None, head: PromptVariant) -> Iterator[FileEdit]:
    """The prompt file and its includes, where their text differs."""
    for path in head.prompt.files:
        before = ""
        if base and (path == head.prompt.path or path in base.prompt.files):
            before = read_text(base.tree, base.prompt.path if path == head.prompt.path else path)
        if before != (after := read_text(head.tree, path)):
            yield FileEdit(path, before, after)


def unified_diff(path: str, before: str | None, after: str) -> str:
    """In the form that `git apply` takes. With no `before`, it makes the file."""
    names = "/dev/null" if before is None else f"a/{path}", f"b/{path}"
    lines = difflib.unified_diff(split_lines(before or ""), split_lines(after), *names)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def split_lines(text: str) -> list[str]:
    """As git counts lines: `str.splitlines` also breaks at form feeds and the like."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def first_changed_line(edit: FileEdit) -> int:
    before, after = split_lines(edit.base), split_lines(edit.head)
    same = next((n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
    return max(1, min(len(after), (min(len(before), len(after)) if same is None else same) + 1))


def parameter_edits(base: ModelSpec, head: ModelSpec) -> dict[str, str]:
    """A phrase such as "temperature 0.2 → 0.9" for each field that differs."""
    before, after = base.settings(), head.settings()
    return {
        name: f"{'model' if name == 'name' else to_camel(name)} "
        f"{before.get(name, 'unset')} → {after.get(name, 'unset')}"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }
