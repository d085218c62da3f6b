"""The parts of a prompt edit, and the source that results from undoing some of them."""

import dataclasses
from collections.abc import Collection

from grader.core.cases import Case
from grader.core.errors import InputError
from grader.core.references import files_of
from grader.core.results import EditPart
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import PatchedTree
from grader.sources.edit import file_edits, parameter_edits, unified_diff
from grader.sources.prompt import PromptSource
from grader.sources.segments import SegmentedEdit
from grader.sources.source import MAX_PARTS, Undoable

_VARS = "vars"


class PromptEdit(Undoable):
    """The edit of a prompt. A change is a segment of a file, or the name of a config's setting."""

    def __init__(self, base: PromptSource, head: PromptSource, case: Case) -> None:
        self._base, self._head, self._case = base, head, case
        edits = file_edits(base, head, [case])
        self._files = list(map(SegmentedEdit, edits))
        self._code = {edit.path for edit in edits if edit.is_source}
        self.parts = {}
        for file in self._files:
            place = "" if file.path == head.prompt.path else f" of {file.path}"
            for segment in file.segments:
                action = "" if segment.head else "the removal at "
                words = file.quote(segment.head or segment.base)
                description = f"{action}line {segment.line}{place}, '{words}'"
                self.parts[segment] = EditPart(
                    description=description, path=file.path, line=segment.line
                )
        # Settings in front matter count among the file's lines.
        configured = parameter_edits(base.options.model, head.options.model)
        for name, change in parameter_edits(base.model, head.model).items():
            if name in configured:
                self.parts[name] = EditPart(description=f"the change of {change}")
        if base.options.vars != head.options.vars:
            self.parts[_VARS] = EditPart(description="the change of vars")
        if len(self.parts) <= MAX_PARTS:
            self.parts = {key: part for key, part in self.parts.items() if self._matters(key)}

    @property
    def needs_trials(self) -> bool:
        """No trial is needed where undoing the only part gives base, whose rate is known."""
        if len(self.parts) > 1:
            return True
        undone = self._code and self.undoing(self.parts)
        return bool(undone and self._gist(undone) != self._gist(self._base))

    def undoing(self, changes: Collection[object]) -> PromptSource | None:
        """Gives None for an invalid prompt, such as one with half an `{% if %}`."""
        base, head, cases = self._base, self._head, [self._case]
        dropped = {*base.files(cases)} - {*head.files(cases), *files_of(base.reference)}
        files = {path: base.tree.read(path) for path in dropped if not head.tree.is_file(path)}
        files |= {file.path: file.text(changes).encode() for file in self._files}
        restored = {name: value for name, value in vars(base.model).items() if name in changes}
        suite = head.suite.with_options(
            model=dataclasses.replace(head.options.model, **restored),
            vars=(base if _VARS in changes else head).options.vars,
        )
        try:
            source = PromptSource(suite, head.context._replace(tree=PatchedTree(head.tree, files)))
            source.request(self._case)
        except InputError:
            return None
        return None if source.needs_model or self._breaks_code(source) else source

    def patch(self, changes: Collection[object]) -> str:
        tree, undone = self._head.tree, self.undoing(changes) or self._base
        diffs = [file.patch(changes, tree) for file in self._files]
        for path in undone.files([self._case]):
            # An include that the edit deleted.
            if not tree.is_file(path) and path not in files_of(undone.reference):
                diffs.append(unified_diff(path, None, read_text(undone.tree, path)))
        return "".join(diffs)

    def _matters(self, change: object) -> bool:
        """A comment changes nothing that is sent, and code that would not run cannot be tried."""
        if undone := self.undoing([change]):
            return undone.question(self._case) != self._head.question(self._case)
        return self.parts[change].path not in self._code

    def _gist(self, source: PromptSource) -> object:
        messages = source.messages(self._case)
        return source.model, [(message.role, message.content.split()) for message in messages]

    def _breaks_code(self, source: PromptSource) -> bool:
        """A syntax error outside the prompt only warns, and a name left undefined is a new hole."""
        if not self._code:
            return False
        holes = {side.document_hole(self._case) for side in (self._base, self._head)}
        warns = len(source.prompt.warnings) > len(self._head.prompt.warnings)
        return warns or source.document_hole(self._case) not in holes
