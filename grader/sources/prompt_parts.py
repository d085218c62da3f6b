"""Cuts an edit into parts that can each be undone, and writes the patch for that.

The signs between sentences stay whole, so that what is undone in code still leaves code.
"""

import codecs
import dataclasses
import itertools
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from os.path import commonprefix

from grader.config.text import read_text
from grader.core.errors import InputError
from grader.core.request import files_of
from grader.core.results import Case, EditPart
from grader.revisions.tree import PatchedTree, Tree
from grader.sources.edit import FileEdit, align, file_edits, parameter_edits, unified_diff
from grader.sources.prompt import PromptSource
from grader.sources.source import MAX_PARTS, Undoable

QUOTED_CHARS = 90
# A line end, also an escaped one; the space after a sentence; or one of these quotes.
_BREAK = r"(?m)(\\n|\n|(?:(?<=[^\d\s][.!?])|(?<=\d\d[.!?]))[ \t]|{})"
_IN_CODE = _BREAK.format(r"""(?<!\\)(?:["`]|(?<!\w)'|'(?!\w))""")  # but for apostrophes
_IN_PROSE = _BREAK.format(r"""(?<=[:=] )["']+|["']+,?$""")  # around a value, as in YAML

_Change = tuple[str, str]  # at base and at head


@dataclass(frozen=True, eq=False)
class Segment:
    """Text that base and head disagree on. Either side may be empty."""

    base: str
    head: str
    line: int  # in the head's file; for a removal, where it stood


class SegmentedEdit:
    """The edit of one text, as its `segments` and what stays between them."""

    def __init__(self, edit: FileEdit) -> None:
        self.path, self.head = edit.path, edit.head
        self._is_prose = not (edit.is_source or ".json" in edit.path)
        self._pieces: list[str | Segment] = []
        line, last_line = 1, edit.head.rstrip().count("\n") + 1
        for old, new in self._changes(edit.base, edit.head):
            lead, *sentences = self._split(new)
            start = min(last_line, line + (lead.count("\n") if sentences else 0))
            self._pieces.append(new if old.split() == new.split() else Segment(old, new, start))
            line += new.count("\n")
        self.segments = [piece for piece in self._pieces if isinstance(piece, Segment)]

    def text(self, undone: Collection[object]) -> str:
        text = ""
        for piece in self._pieces:
            if isinstance(piece, str):
                text += piece
            elif piece not in undone:
                text += piece.head
            elif self._is_prose and not piece.base and piece.head.endswith("\n"):
                text = re.sub(r"(?<=\S) *\Z", "\n", text)  # a line that it ended keeps its end
            else:
                text += piece.base
        return text

    def patch(self, undone: Collection[object], tree: Tree) -> str:
        """Writes the diff, with the line ends and byte order mark without which none applies."""
        saved = tree.read(self.path)
        mark = "\ufeff" if saved.startswith(codecs.BOM_UTF8) else ""
        ending = "\r\n" if b"\r\n" in saved else "\n"
        texts = (mark + text.replace("\n", ending) for text in (self.head, self.text(undone)))
        return unified_diff(self.path, *texts)

    def quote(self, text: str) -> str:
        """Shortens a segment's text for a message. A single sentence loses the signs around it."""
        sentences = self._split(text)[1::2]
        words = sentences[0] if len(sentences) == 1 else text
        return textwrap.shorten(words.removeprefix("- "), QUOTED_CHARS, placeholder="…")

    def _split(self, text: str) -> list[str]:
        """Splits a text so that sentences are at odd positions and what joins them at even ones."""
        pieces = [""]
        for position, piece in enumerate(re.split(_IN_PROSE if self._is_prose else _IN_CODE, text)):
            if position % 2 or not re.search(r"\w", piece):
                pieces[-1] += piece
            else:
                before, sentence, after = piece.partition(piece.strip())
                pieces[-1] += before
                pieces += [sentence, after]
        return pieces

    def _changes(self, base: str, head: str) -> Iterator[_Change]:
        """Yields both texts in full, as pairs of pieces."""
        old, new = self._split(base), self._split(head)
        old_start = new_start = old_end = new_end = 0
        for before, after in align(old[1::2], new[1::2]):
            if before and after:
                yield from self._gap(old[old_start : old_end + 1], new[new_start : new_end + 1])
                yield before, after
                old_start, new_start = old_end + 2, new_end + 2
            old_end += 2 if before else 0
            new_end += 2 if after else 0
        yield from self._gap(old[old_start:], new[new_start:])

    def _gap(self, old: list[str], new: list[str]) -> Iterator[_Change]:
        """Pairs up what lies between two sentences that both sides have."""
        signs = "".join(old[::2] + new[::2])
        quotes_pair_up = self._is_prose or not any(signs.count(q) % 2 for q in '"`')
        if len(old) < len(new) and quotes_pair_up:
            yield from self._insertion(old[0], new)
        elif len(old) < len(new):  # as when a prompt moves into code: only the words can go
            yield from (("" if at % 2 else piece, piece) for at, piece in enumerate(new))
        elif len(new) < len(old) and quotes_pair_up:
            yield from ((long, short) for short, long in self._insertion(new[0], old))
        else:
            yield "".join(old), "".join(new)

    def _insertion(self, short: str, long: list[str]) -> Iterator[_Change]:
        """Pairs `short` with `long`, which has sentences where `short` has none."""
        opening = commonprefix([short, long[0]])  # noqa: RUF071 (these are no paths)
        closing = commonprefix([short[len(opening) :][::-1], long[-1][::-1]])[::-1]  # noqa: RUF071
        rest = short[len(opening) : len(short) - len(closing)]
        run = [long[0].removeprefix(opening), *long[1:-1], long[-1].removesuffix(closing)]
        yield opening, opening
        yield from [(rest, "".join(run))] if rest else (("", unit) for unit in self._units(run))
        yield closing, closing

    def _units(self, run: list[str]) -> list[str]:
        """Splits a run of added sentences, each with the signs that join it to the next.

        Code splits only at signs like those around the run, so that an added message stays one.
        """
        lead, tail = run[0], run[-1]
        units = [lead + run[1]]
        for signs, sentence in itertools.zip_longest(run[2::2], run[3::2], fillvalue=""):
            if self._is_prose:
                splits, ending = signs[-1:].isspace(), signs.rstrip()
            else:
                repeats = "".join(signs.split()) == "".join((tail + lead).split())
                splits, ending = repeats and (not lead or signs.startswith(tail)), tail
            if sentence and splits:
                cut = len(ending if lead else signs)
                units[-1] += signs[:cut]
                units.append(signs[cut:] + sentence)
            else:
                units[-1] += signs + sentence
        return units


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
