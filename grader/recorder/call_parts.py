"""The parts of the change to one recorded request, and that request with some of them undone."""

import dataclasses
import re
from collections.abc import Callable, Collection, Sequence

from grader.core.cases import Case
from grader.core.escaping import shorten
from grader.core.paths import source_language
from grader.core.request import Origin, Reply, Request
from grader.core.results import EditPart, Place
from grader.core.stored import digest
from grader.inputs.files.text import read_text
from grader.models.apis import (
    TEXT_FIELDS,
    model_of,
    parameter_name,
    parameters_of,
    texts_of,
    with_values,
)
from grader.recorder.chains import Step, written_value
from grader.recorder.masking import HOLE
from grader.recorder.source_lines import SourceLines, plain_words
from grader.sample.session import Session
from grader.sources.edit import FileEdit
from grader.sources.program import ProgramSource
from grader.sources.segments import QUOTED_CHARS, Segment, SegmentedEdit
from grader.sources.source import Source, Undoable

_MESSAGES = "messages"


class _Replay(ProgramSource):
    """One call of a program, made without the program. Its answer is graded as the summary."""

    runs_code = False

    def __init__(self, program: Source, request: Callable[[str], Request]) -> None:
        super().__init__(program.suite, program.context)
        self._request = request  # for a document

    def question(self, case: Case) -> str:
        return digest(self._request(case.fixture.text))

    def origin(self, session: Session) -> Origin:
        request = self._request("")
        return session.client.origin(model_of(request), request.provider)

    def ask(self, session: Session, case: Case, index: int, count: int) -> Sequence[Reply]:
        return session.client.complete(self._request(case.fixture.text))


class CallEdit(Undoable):
    """The edit of one call. A change is a segment of a text, or the path of a parameter.

    Whatever is undone, the call is given what it was given at head. Even an only part is tried,
    since the program's code may have changed beside it.
    """

    def __init__(
        self, program: Source, base: Step, head: Step, total: int, document: str, lines: SourceLines
    ) -> None:
        self._program, self._base, self._head = program, base, head
        self._document, self._lines = document, lines
        self._texts: list[SegmentedEdit] = []
        self.parts = {}

        def add(change: object, what: str, place: Place | None = None) -> None:
            where = f", at line {place.line} of {place.path}" if place else ""
            description = f"{what} in call {head.number} of {total}{where}"
            self.parts[change] = EditPart(description=description, **dict(place or {}))

        shapes = [[text[:2] for text in texts_of(step.request)] for step in (base, head)]
        if shapes[0] != shapes[1]:
            add(_MESSAGES, "the change of its list of messages")
        else:
            pairs = zip(base.templates, head.templates, strict=True)
            self._texts = [SegmentedEdit(FileEdit("", *pair)) for pair in pairs]
        for text in self._texts:
            for segment in text.segments:
                words = segment.head or segment.base
                action = "" if segment.head else "the removal of "
                place = lines.of_words(words, is_added=bool(segment.head))
                add(segment, f"{action}'{text.quote(lines.quotable(words))}'", place)
        old, new = parameters_of(base.request), parameters_of(head.request)
        for path in old | new:
            if (values := [old.get(path), new.get(path)])[0] != values[1]:
                name = parameter_name(path)
                before, after = (
                    shorten(written_value(path, value, lines.quotable), QUOTED_CHARS)
                    for value in values
                )
                place = lines.of_setting(name, new.get(path))
                add(path, f"the change of {name} from {before} to {after}", place)

    def undoing(self, changes: Collection[object]) -> Source:
        return _Replay(self._program, lambda document: self._sent(changes, document))

    def patch(self, changes: Collection[object]) -> str:
        """Gives none unless each change is one edit of the source, with the same words."""
        base, head = self._lines.base, self._lines.head
        files: dict[str, SegmentedEdit] = {}
        undone: list[Segment] = []
        for change in changes:
            path = self.parts[change].path
            if not (isinstance(change, Segment) and path and base.is_file(path)):
                return ""
            texts = read_text(base, path), read_text(head, path)
            edit = SegmentedEdit(FileEdit(path, *texts, bool(source_language(path))))
            segments = files.setdefault(path, edit).segments
            if len(twins := [twin for twin in segments if _words(twin) == _words(change)]) != 1:
                return ""
            undone += twins
        if any(_is_broken(path, file.text(undone)) for path, file in files.items()):
            return ""
        return "".join(file.patch(undone, head) for file in files.values())

    def _sent(self, changes: Collection[object], document: str) -> Request:
        base, head = self._base, self._head
        request = head.request
        templates = [text.text(changes) for text in self._texts] or head.templates
        if _MESSAGES in changes:
            body = {name: value for name, value in request.body.items() if name not in TEXT_FIELDS}
            body |= {name: text for name, text in base.request.body.items() if name in TEXT_FIELDS}
            request, templates = dataclasses.replace(request, body=body), base.templates
        unused = [*head.values, *base.values]

        def fill(hole: re.Match[str]) -> str:
            value = next(value for value in [*unused, (hole[0], hole[0])] if value[0] == hole[0])
            unused.sort(key=lambda other: other is value)  # so that the next hole takes the next
            if document == self._document:
                return value[1]
            # A variation of the document ends in white space of its own, which a part gets too.
            is_as_written = value[1] == self._document.strip()
            return document if is_as_written else value[1] + document[len(document.rstrip()) :]

        old = parameters_of(base.request)
        values = {path: old.get(path) for path in changes if isinstance(path, tuple)}
        for text, template in zip(texts_of(request), templates, strict=True):
            values[text.path] = HOLE.sub(fill, template)
        return with_values(request, values)


def _words(segment: Segment) -> tuple[list[str], list[str]]:
    return plain_words(segment.base), plain_words(segment.head)


def _is_broken(path: str, text: str) -> bool:
    from grader.inputs.prompts.code.syntax import language_named

    language = source_language(path)
    return bool(language and language_named(language).parse(text, path).raw.has_error)
