"""How the head's prompt differs from the base's, for people to read."""

import difflib
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.core.cases import Case
from grader.core.paths import is_source_file
from grader.core.references import files_of
from grader.core.request import ModelSpec, setting_name
from grader.inputs.files.text import read_text
from grader.inputs.prompts.template import LineSpan
from grader.inputs.revisions.tree import Tree
from grader.sources.prompt import PromptSource
from grader.sources.source_edits import PromptLines, with_base_prompt

_CLOSING = "\"'`),;+\\ \t\n"


class ParameterChange(NamedTuple):
    name: str
    before: object
    after: object

    def __str__(self) -> str:
        before, after = ("unset" if value is None else value for value in self[1:])
        return f"{setting_name(self.name)} {before} → {after}"


class FileEdit(NamedTuple):
    path: str  # at head
    base: str
    head: str
    is_source: bool = False  # `base` is head's file with only the prompt's edit undone


def file_edits(
    base: PromptSource | None, head: PromptSource, cases: Sequence[Case]
) -> list[FileEdit]:
    """Finds the files of the prompt whose text differs between base and head."""
    old, new = _lines_by_file(base, cases) if base else {}, _lines_by_file(head, cases)
    earlier, files = base.files(cases) if base else [], head.files(cases)
    left = [path for path in earlier if path not in files]
    before = {path: path for path in files if path in earlier}
    if base:
        mains = files_of(base.reference), files_of(head.reference)
        for olds, news in (mains, (base.var_files(cases), head.var_files(cases))):
            moves = [at for at in news if at not in before], [at for at in olds if at in left]
            before |= zip(*moves, strict=False)
    # Whole files are compared where neither side is code.
    whole = [at for at in files if at not in new and before.get(at) not in old]
    texts = {at: read_text(base.tree, before[at]) for at in whole if base and at in before}
    if among_code := [at for at in files if at not in whole]:
        sources = {*old, *(before[at] for at in among_code if at in before)}
        texts |= with_base_prompt(
            [
                old.get(at) or _prompt_lines(base.tree, at)
                for at in earlier
                if base and at in sources
            ],
            [new.get(at) or _prompt_lines(head.tree, at) for at in among_code],
        )
    edits = (FileEdit(at, texts.get(at, ""), read_text(head.tree, at), at in new) for at in files)
    return [edit for edit in map(_ending_alike, edits) if edit.base != edit.head]


def _lines_by_file(source: PromptSource, cases: Sequence[Case]) -> dict[str, PromptLines]:
    """Gives the prompt's lines in each source file. A file that only re-exports has none."""
    spans = source.lines(cases).covered
    return {
        path: _prompt_lines(source.tree, path, [span for span in spans if span.path == path])
        for path in source.prompt.files
        if any(span.path == path for span in spans) or (spans and is_source_file(path))
    }


def _prompt_lines(tree: Tree, path: str, spans: Sequence[LineSpan] | None = None) -> PromptLines:
    lines = split_lines(read_text(tree, path).removesuffix("\n") + "\n")
    ranges = [range(len(lines))] if spans is None else [range(s.first - 1, s.last) for s in spans]
    return PromptLines(path, lines, sorted({n for span in ranges for n in span if n < len(lines)}))


def _ending_alike(edit: FileEdit) -> FileEdit:
    """Takes back the line end that `_prompt_lines` adds to a file which has none."""
    if edit.is_source and not edit.head.endswith("\n"):
        return edit._replace(base=edit.base.removesuffix("\n"))
    return edit


def unified_diff(path: str, before: str | None, after: str) -> str:
    """Writes a patch for `git apply`. With no `before`, the patch makes the file."""
    names = "/dev/null" if before is None else f"a/{path}", f"b/{path}"
    lines = difflib.unified_diff(split_lines(before or ""), split_lines(after), *names)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def split_lines(text: str) -> list[str]:
    """Splits lines as git does. `str.splitlines` also breaks at form feeds and the like."""
    return re.findall(r".*\n|.+", text)


def first_changed_line(edit: FileEdit) -> int:
    before, after = split_lines(edit.base), split_lines(edit.head)
    if edit.is_source:  # a line that only hands its closing quote to the next is not the edit
        old, new = ([line.rstrip(_CLOSING) for line in side] for side in (before, after))
        before, after = (before, after) if old == new else (old, new)
    same = os.path.commonprefix([before, after])  # noqa: RUF071 (these are no paths)
    return max(1, min(len(after), len(same) + 1))


def parameter_edits(base: ModelSpec, head: ModelSpec) -> dict[str, ParameterChange]:
    before, after = base.settings(), head.settings()
    return {
        name: ParameterChange(name, before.get(name), after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }
