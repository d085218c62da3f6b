"""The parts of a prompt edit, and the variant that results from undoing some of them."""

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
from grader.inputs.prompts import load_prompt
from grader.inputs.revisions.tree import PatchedTree
from grader.plan.edit import file_edits, parameter_edits, unified_diff
from grader.plan.variants import PromptVariant
from grader.report.sentences import sentence
from grader.tools.trace.segments import Segment, SegmentedEdit
from grader.tools.trace.source_segments import SegmentedSource, words_of

MAX_PARTS = 200
QUOTED_CHARS = 90
_VARS = "vars"


class UndoablePart(NamedTuple):
    shown: EditPart
    change: Segment | str  # text of a file, or the name of a setting in the config


class PromptEdit:
    """A prompt edit, cut into parts that can be undone. A set of them is a bit mask."""

    def __init__(self, base: PromptVariant, head: PromptVariant, case: Case) -> None:
        self._base, self._head = base, head
        self._case = case
        self._files: list[SegmentedEdit | SegmentedSource] = [
            SegmentedSource(edit) if edit.is_source else SegmentedEdit(edit)
            for edit in file_edits(base, head, [case])
        ]
        self._code = {file.path for file in self._files if isinstance(file, SegmentedSource)}
        self._variants: dict[int, PromptVariant | None] = {}
        self.parts = [*self._text_parts(), *self._setting_parts()]
        if len(self.parts) <= MAX_PARTS:
            # A comment, or other code in the same file, changes nothing that is sent.
            sent = head.request(case)
            effects = [(part, self._build([part], case)) for part in self.parts]
            # Nor can code that would not run be tried, or offered as a patch.
            self.parts = [
                part
                for part, undone in effects
                if (undone.request(case) != sent if undone else part.shown.path not in self._code)
            ]

    @property
    def needs_trials(self) -> bool:
        """No trial is needed where undoing the only part gives base, whose rate is known."""
        if len(self.parts) != 1:
            return 1 < len(self.parts) <= MAX_PARTS
        if not self._code:
            return False
        undone = self.undoing(1, self._case)
        return undone is not None and self._gist(undone) != self._gist(self._base)

    def _gist(self, variant: PromptVariant) -> object:
        messages = variant.request(self._case).messages
        return variant.model, [(each.role, each.content.split()) for each in messages]

    def chosen(self, mask: int) -> list[UndoablePart]:
        return [part for position, part in enumerate(self.parts) if mask >> position & 1]

    def undoing(self, mask: int, case: Case) -> PromptVariant | None:
        """Undoes the parts. It returns None for an invalid prompt, such as half an `{% if %}`."""
        if mask not in self._variants:
            self._variants[mask] = self._build(self.chosen(mask), case)
        return self._variants[mask]

    def patch(self, mask: int) -> str | None:
        """Returns the diff that turns head into the variant with these parts undone."""
        segments, head = _segments(self.chosen(mask)), self._head
        diffs = []
        for file in self._files:
            saved = head.tree.read(file.path)
            texts = (as_saved(text, saved) for text in (file.head, file.text(segments)))
            diffs.append(unified_diff(file.path, *texts))
        undone = self.undoing(mask, self._case) or self._base
        for path in undone.files([self._case]):
            # An include that the edit deleted.
            if not head.tree.is_file(path) and path not in files_of(undone.reference):
                diffs.append(unified_diff(path, None, read_text(undone.tree, path)))
        return "".join(diffs) or None

    def _build(self, parts: Sequence[UndoablePart], case: Case) -> PromptVariant | None:
        base, head, segments = self._base, self._head, _segments(parts)
        dropped = set(base.files([case])) - {*head.files([case]), *files_of(base.reference)}
        files = {at: base.tree.read(at) for at in dropped if not head.tree.is_file(at)}
        files |= {file.path: file.text(segments).encode() for file in self._files}
        settings = {part.change for part in parts if isinstance(part.change, str)}
        restored = {name: getattr(base.model, name) for name in settings - {_VARS}}
        options = dataclasses.replace(
            head.options,
            model=dataclasses.replace(head.options.model, **restored),
            vars=(base if _VARS in settings else head).options.vars,
        )
        tree = PatchedTree(head.tree, files)
        try:
            prompt = load_prompt(tree, head.reference)
            variant = PromptVariant(tree, head.reference, prompt, options)
            variant.request(case)
        except InputError:
            return None
        return variant if variant.model.name and not self._breaks_code(variant) else None

    def _breaks_code(self, variant: PromptVariant) -> bool:
        """A syntax error outside the prompt only warns, and a name left undefined is a new hole."""
        if not self._code:
            return False
        holes = {each.document_hole(self._case) for each in (self._base, self._head)}
        warns = len(variant.prompt.warnings) > len(self._head.prompt.warnings)
        return warns or variant.document_hole(self._case) not in holes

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
                yield UndoablePart(EditPart(description=f"the change of {sentence(change)}"), name)
        if base.options.vars != head.options.vars:
            yield UndoablePart(EditPart(description="the change of vars"), _VARS)


def as_saved(text: str, saved: bytes) -> str:
    """Restores the file's own line ends and byte order mark, without which no patch applies."""
    mark = "\ufeff" if saved.startswith(codecs.BOM_UTF8) else ""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in saved else text)


def _segments(parts: Sequence[UndoablePart]) -> set[Segment]:
    return {part.change for part in parts if isinstance(part.change, Segment)}
