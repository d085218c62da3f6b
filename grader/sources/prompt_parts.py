"""The parts of a prompt edit, and the source that results from undoing some of them."""

import codecs
import dataclasses
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.core.cases import Case
from grader.core.errors import InputError
from grader.core.references import files_of
from grader.core.results import EditPart
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import PatchedTree
from grader.sources.edit import file_edits, parameter_edits, unified_diff
from grader.sources.prompt import PromptSource
from grader.sources.segments import Segment, SegmentedEdit
from grader.sources.source_segments import SegmentedSource, words_of

MAX_PARTS = 200
QUOTED_CHARS = 90
_VARS = "vars"


class UndoablePart(NamedTuple):
    shown: EditPart
    change: Segment | str  # text of a file, or the name of a setting in the config


class PromptEdit:
    """A prompt edit, cut into parts that can be undone. A set of them is a bit mask."""

    def __init__(self, base: PromptSource, head: PromptSource, case: Case) -> None:
        self._base, self._head = base, head
        self._case = case
        self._files: list[SegmentedEdit | SegmentedSource] = [
            SegmentedSource(edit) if edit.is_source else SegmentedEdit(edit)
            for edit in file_edits(base, head, [case])
        ]
        self._code = {file.path for file in self._files if isinstance(file, SegmentedSource)}
        self._sources: dict[int, PromptSource | None] = {}
        self._parts = [*self._text_parts(), *self._setting_parts()]
        if len(self._parts) <= MAX_PARTS:
            # A comment, or other code in the same file, changes nothing that is sent.
            sent = head.question(case)
            effects = [(part, self._build([part], case)) for part in self._parts]
            # Nor can code that would not run be tried, or offered as a patch.
            self._parts = [
                part
                for part, undone in effects
                if (undone.question(case) != sent if undone else part.shown.path not in self._code)
            ]

    @property
    def parts(self) -> list[EditPart]:
        return [part.shown for part in self._parts]

    @property
    def needs_trials(self) -> bool:
        """No trial is needed where undoing the only part gives base, whose rate is known."""
        if len(self._parts) != 1:
            return 1 < len(self._parts) <= MAX_PARTS
        if not self._code:
            return False
        undone = self.undoing(1)
        return undone is not None and self._gist(undone) != self._gist(self._base)

    def _gist(self, source: PromptSource) -> object:
        messages = source.messages(self._case)
        return source.model, [(each.role, each.content.split()) for each in messages]

    def _chosen(self, mask: int) -> list[UndoablePart]:
        return [part for position, part in enumerate(self._parts) if mask >> position & 1]

    def undoing(self, mask: int) -> PromptSource | None:
        """Undoes the parts. It returns None for an invalid prompt, such as half an `{% if %}`."""
        if mask not in self._sources:
            self._sources[mask] = self._build(self._chosen(mask), self._case)
        return self._sources[mask]

    def patch(self, mask: int) -> str | None:
        """Returns the diff that turns head into the source with these parts undone."""
        segments, head = _segments(self._chosen(mask)), self._head
        diffs = []
        for file in self._files:
            saved = head.tree.read(file.path)
            texts = (as_saved(text, saved) for text in (file.head, file.text(segments)))
            diffs.append(unified_diff(file.path, *texts))
        undone = self.undoing(mask) or self._base
        for path in undone.files([self._case]):
            # An include that the edit deleted.
            if not head.tree.is_file(path) and path not in files_of(undone.reference):
                diffs.append(unified_diff(path, None, read_text(undone.tree, path)))
        return "".join(diffs) or None

    def _build(self, parts: Sequence[UndoablePart], case: Case) -> PromptSource | None:
        base, head, segments = self._base, self._head, _segments(parts)
        dropped = set(base.files([case])) - {*head.files([case]), *files_of(base.reference)}
        files = {at: base.tree.read(at) for at in dropped if not head.tree.is_file(at)}
        files |= {file.path: file.text(segments).encode() for file in self._files}
        settings = {part.change for part in parts if isinstance(part.change, str)}
        restored = {name: getattr(base.model, name) for name in settings - {_VARS}}
        suite = head.suite.with_options(
            model=dataclasses.replace(head.options.model, **restored),
            vars=(base if _VARS in settings else head).options.vars,
        )
        try:
            source = PromptSource(suite, head.context._replace(tree=PatchedTree(head.tree, files)))
            source.request(case)
        except InputError:
            return None
        return source if source.model.name and not self._breaks_code(source) else None

    def _breaks_code(self, source: PromptSource) -> bool:
        """A syntax error outside the prompt only warns, and a name left undefined is a new hole."""
        if not self._code:
            return False
        holes = {each.document_hole(self._case) for each in (self._base, self._head)}
        warns = len(source.prompt.warnings) > len(self._head.prompt.warnings)
        return warns or source.document_hole(self._case) not in holes

    def _text_parts(self) -> Iterator[UndoablePart]:
        for file in self._files:
            place = "" if file.path == self._head.prompt.path else f" of {file.path}"
            for segment in file.segments:
                text = segment.head or segment.base
                text = words_of(text) if isinstance(file, SegmentedSource) else text
                words = textwrap.shorten(text, QUOTED_CHARS, placeholder="…")
                action = "" if segment.head else "the removal at "
                description = f"{action}line {segment.line}{place}, '{words}'"
                shown = EditPart(description=description, path=file.path, line=segment.line)
                yield UndoablePart(shown, segment)

    def _setting_parts(self) -> Iterator[UndoablePart]:
        """Yields the config's changed settings. Front matter counts among the file's lines."""
        base, head = self._base, self._head
        configured = parameter_edits(base.options.model, head.options.model)
        for name, change in parameter_edits(base.model, head.model).items():
            if name in configured:
                yield UndoablePart(EditPart(description=f"the change of {change}"), name)
        if base.options.vars != head.options.vars:
            yield UndoablePart(EditPart(description="the change of vars"), _VARS)


def as_saved(text: str, saved: bytes) -> str:
    """Restores the file's own line ends and byte order mark, without which no patch applies."""
    mark = "\ufeff" if saved.startswith(codecs.BOM_UTF8) else ""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in saved else text)


def _segments(parts: Sequence[UndoablePart]) -> set[Segment]:
    return {part.change for part in parts if isinstance(part.change, Segment)}
