"""The parts of the change to one recorded request, and that request with some of them undone."""

import dataclasses
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from grader.core.cases import Case
from grader.core.escaping import clip
from grader.core.request import Origin, Reply, Request
from grader.core.results import EditPart, Place
from grader.core.stored import digest
from grader.models.apis import (
    TEXT_FIELDS,
    JsonPath,
    model_of,
    parameter_name,
    parameters_of,
    texts_of,
    with_values,
)
from grader.recorder.chains import Step, partner, written_value
from grader.recorder.losses import Loss
from grader.recorder.masking import HOLE
from grader.recorder.source_lines import SourceLines
from grader.recorder.source_patch import source_patch
from grader.sample.session import Session
from grader.sources.edit import FileEdit
from grader.sources.program import ProgramSource
from grader.sources.prompt_parts import MAX_PARTS, QUOTED_CHARS, UndoablePart
from grader.sources.segments import Segment, SegmentedEdit
from grader.sources.source import Source

_MESSAGES = "messages"


class _Replay(ProgramSource):
    """One call of a program, made without the program. Its answer is graded as the summary."""

    runs_code = False

    def __init__(self, program: Source, call: Request, request: Callable[[str], Request]) -> None:
        super().__init__(program.suite, program.context)
        self._call, self._request = call, request

    def question(self, case: Case) -> str:
        return digest(self._request(case.fixture.text))

    def origin(self, session: Session) -> Origin:
        return session.client.origin(model_of(self._call), self._call.provider)

    def ask(self, session: Session, case: Case, index: int, count: int) -> Sequence[Reply]:
        return session.client.complete(self._request(case.fixture.text))


class CallEdit:
    """Whatever is undone, the call is given what it was given at head."""

    def __init__(
        self,
        program: Source,
        base: Step,
        head: Step,
        total: int,
        document: str,
        source: SourceLines,
    ) -> None:
        self._base, self._head, self._document = base, head, document
        self._where = f"in call {head.number} of {total}"
        self._program, self._source = program, source
        shapes = [[text[:2] for text in texts_of(each.request)] for each in (base, head)]
        self._is_reshaped = shapes[0] != shapes[1]
        pairs = () if self._is_reshaped else zip(base.texts, head.texts, strict=True)
        self._texts = [SegmentedEdit(FileEdit("", a.template, b.template)) for a, b in pairs]
        old, new = parameters_of(base.request), parameters_of(head.request)
        self._settings = {str(at): at for at in {**old, **new} if old.get(at) != new.get(at)}
        self._parts = [*self._text_parts(), *self._setting_parts()]

    @property
    def parts(self) -> list[EditPart]:
        return [part.shown for part in self._parts]

    @property
    def needs_trials(self) -> bool:
        """Even an only part is tried, since the program's code may have changed beside it."""
        return 0 < len(self._parts) <= MAX_PARTS

    def _chosen(self, mask: int) -> list[UndoablePart]:
        return [part for position, part in enumerate(self._parts) if mask >> position & 1]

    def patch(self, mask: int) -> str | None:
        return source_patch(self._chosen(mask), self._source.base, self._source.head)

    def undoing(self, mask: int) -> Source:
        changes = [part.change for part in self._chosen(mask)]
        return _Replay(self._program, self._head.request, lambda text: self._sent(changes, text))

    def _sent(self, undone: Sequence[Segment | str], document: str) -> Request:
        base, head = self._base, self._head
        request, templates = head.request, [text.template for text in head.texts]
        if _MESSAGES in undone:
            body = {name: value for name, value in request.body.items() if name not in TEXT_FIELDS}
            body |= {
                name: value for name, value in base.request.body.items() if name in TEXT_FIELDS
            }
            request, templates = (
                dataclasses.replace(request, body=body),
                [t.template for t in base.texts],
            )
        elif not self._is_reshaped:
            segments = {each for each in undone if isinstance(each, Segment)}
            templates = [each.text(segments) for each in self._texts]
        unused = [*head.values, *base.values]

        def fill(hole: re.Match[str]) -> str:
            value = next((each for each in unused if each[0] == hole[0]), (hole[0], hole[0]))
            unused[:] = [each for each in unused if each is not value] + [value]
            if document == self._document:
                return value[1]
            # A variation of the document ends in white space of its own, which a part gets too.
            is_as_written = value[1] == self._document.strip()
            return document if is_as_written else value[1] + document[len(document.rstrip()) :]

        values: dict[JsonPath, object] = {
            text.path: HOLE.sub(fill, template)
            for text, template in zip(texts_of(request), templates, strict=True)
        }
        for name, path in self._settings.items():
            values |= {path: parameters_of(base.request).get(path)} if name in undone else {}
        return with_values(request, values)

    def _text_parts(self) -> Iterator[UndoablePart]:
        if self._is_reshaped:
            yield UndoablePart(self._part("the change of its list of messages", None), _MESSAGES)
        for segment in (segment for text in self._texts for segment in text.segments):
            source = self._source
            quotable = source.quotable(segment.head or segment.base)
            words = textwrap.shorten(quotable, QUOTED_CHARS, placeholder="…")
            place = (
                source.of_added(segment.head) if segment.head else source.of_removed(segment.base)
            )
            action = "" if segment.head else "the removal of "
            yield UndoablePart(self._part(f"{action}'{words}'", place), segment)

    def _setting_parts(self) -> Iterator[UndoablePart]:
        for key, path in self._settings.items():
            name = parameter_name(path)
            old, new = (parameters_of(each.request).get(path) for each in (self._base, self._head))
            before, after = (
                "unset"
                if e is None
                else clip(written_value(path, e, self._source.quotable), QUOTED_CHARS)
                for e in (old, new)
            )
            what = f"the change of {name} from {before} to {after}"
            yield UndoablePart(self._part(what, self._source.of_setting(name, new)), key)

    def _part(self, what: str, place: Place | None) -> EditPart:
        if place is None:
            return EditPart(description=f"{what} {self._where}")
        description = f"{what} {self._where}, at line {place.line} of {place.path}"
        return EditPart(description=description, path=place.path, line=place.line)


def call_edit(program: Source, loss: Loss, document: str, source: SourceLines) -> CallEdit | str:
    """Gives the change to the call that lost a fact, or the reason why there is none to undo."""
    if (step := loss.step) is None:
        return "no model call lost it, so there is none to replay"
    old = partner(step, loss.head, loss.base)
    apis = {(each.request.provider, each.request.api) for each in (old, step) if each}
    if old is None or len(apis) > 1:
        return f"base makes no call like call {step.number}, or sends it to another API"
    edit = CallEdit(program, old, step, len(loss.head), document, source)
    return (
        edit
        if edit.parts
        else (
            f"the words and parameters of call {step.number} are as at base, and "
            "only what it is given differs"
        )
    )
