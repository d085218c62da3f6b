"""Undoes some words of a recorded request in the source files that the edit wrote them in."""

from collections.abc import Sequence

from grader.core.paths import source_language
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import Tree
from grader.recorder.source_lines import plain_words
from grader.sources.edit import FileEdit, unified_diff
from grader.sources.prompt_parts import UndoablePart, as_saved
from grader.sources.segments import Segment, SegmentedEdit
from grader.sources.source_segments import SegmentedSource


def source_patch(parts: Sequence[UndoablePart], base: Tree, head: Tree) -> str | None:
    """Gives none unless each part is one edit of the source, with the same words on both sides."""
    by_file: dict[str, list[Segment]] = {}
    for part in parts:
        if not (isinstance(part.change, Segment) and (path := part.shown.path)):
            return None
        by_file.setdefault(path, []).append(part.change)
    diffs = []
    for path, changes in by_file.items():
        if not base.is_file(path):
            return None
        edit = FileEdit(path, read_text(base, path), read_text(head, path))
        if (undone := _undone(edit, changes)) is None:
            return None
        texts = (as_saved(text, head.read(path)) for text in (edit.head, undone))
        diffs.append(unified_diff(path, *texts))
    return "".join(diffs) or None


def _undone(edit: FileEdit, changes: Sequence[Segment]) -> str | None:
    language = source_language(edit.path)
    file = SegmentedSource(edit) if language else SegmentedEdit(edit)
    twins = [[each for each in file.segments if _words(each) == _words(one)] for one in changes]
    if any(len(each) != 1 for each in twins):
        return None
    text = file.text([each[0] for each in twins])
    if language:
        from grader.inputs.prompts.code.syntax import language_named

        if language_named(language).parse(text, edit.path).raw.has_error:
            return None
    return text


def _words(segment: Segment) -> tuple[list[str], list[str]]:
    return plain_words(segment.base), plain_words(segment.head)
