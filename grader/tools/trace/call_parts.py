"""The parts of the change to one recorded request, and that request with some of them undone."""

import dataclasses
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from grader.core.calls import Sent
from grader.core.cases import Case
from grader.core.chat import ChatRequest, Message, ModelSpec
from grader.core.escaping import clip
from grader.core.hashing import digest
from grader.core.notes import CallIsNew, CallUnchanged, NoCallToBlame, Note
from grader.core.results import EditPart, Place
from grader.models.recorder.asking import TEXT_FIELDS, Asking, JsonPath, parameter_name
from grader.models.writer import Writer
from grader.plan.edit import FileEdit
from grader.tools.trace.chains import Step, partner, written_value
from grader.tools.trace.losses import Loss
from grader.tools.trace.masking import HOLE
from grader.tools.trace.parts import MAX_PARTS, QUOTED_CHARS, UndoablePart
from grader.tools.trace.segments import Segment, SegmentedEdit
from grader.tools.trace.source_lines import SourceLines
from grader.tools.trace.source_patch import source_patch

_MESSAGES = "messages"


@dataclass(frozen=True, eq=False)
class ReplayVariant:
    """One call of a program, made without the program. Its answer is graded as the summary."""

    sent: Callable[[Case], Sent]
    writer = Writer("replay", "")
    model = ModelSpec()
    prompted = None

    def request(self, case: Case) -> ChatRequest:
        text = json.dumps(dataclasses.asdict(self.sent(case)))
        return ChatRequest(self.model, (Message("user", text),))

    def question(self, request: ChatRequest) -> str:
        return digest(request)


class CallEdit:
    """Whatever is undone, the call is given what it was given at head."""

    def __init__(
        self, base: Step, head: Step, total: int, document: str, source: SourceLines
    ) -> None:
        self._base, self._head, self._document = base, head, document
        self._where = f"in call {head.number} of {total}"
        self._source = source
        shapes = [[text[:2] for text in each.asking.texts] for each in (base, head)]
        self._is_reshaped = shapes[0] != shapes[1]
        pairs = () if self._is_reshaped else zip(base.texts, head.texts, strict=True)
        self._texts = [SegmentedEdit(FileEdit("", a.template, b.template)) for a, b in pairs]
        old, new = base.asking.parameters, head.asking.parameters
        self._settings = {str(at): at for at in {**old, **new} if old.get(at) != new.get(at)}
        self.parts = [*self._text_parts(), *self._setting_parts()]

    @property
    def needs_trials(self) -> bool:
        """Even an only part is tried, since the program's code may have changed beside it."""
        return 0 < len(self.parts) <= MAX_PARTS

    def chosen(self, mask: int) -> list[UndoablePart]:
        return [part for position, part in enumerate(self.parts) if mask >> position & 1]

    def patch(self, mask: int) -> str | None:
        return source_patch(self.chosen(mask), self._source.base, self._source.head)

    def undoing(self, mask: int, case: Case) -> ReplayVariant:
        changes = [part.change for part in self.chosen(mask)]
        return ReplayVariant(lambda varied: self._sent(changes, varied.fixture.text))

    def _sent(self, undone: Sequence[Segment | str], document: str) -> Sent:
        base, head = self._base, self._head
        asking, templates = head.asking, [each.template for each in head.texts]
        if _MESSAGES in undone:
            body = {name: each for name, each in asking.body.items() if name not in TEXT_FIELDS}
            body |= {name: each for name, each in base.asking.body.items() if name in TEXT_FIELDS}
            sent = dataclasses.replace(asking.sent, body=json.dumps(body))
            asking, templates = Asking(sent, asking.dialect, body), [t.template for t in base.texts]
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
            for text, template in zip(asking.texts, templates, strict=True)
        }
        for name, path in self._settings.items():
            values |= {path: base.asking.parameters.get(path)} if name in undone else {}
        return asking.changed(values)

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
            old, new = (each.asking.parameters.get(path) for each in (self._base, self._head))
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


def call_edit(loss: Loss, document: str, source: SourceLines) -> CallEdit | Note:
    """Gives the change to the call that lost a fact, or the reason why there is none to undo."""
    if (step := loss.step) is None:
        return NoCallToBlame()
    old = partner(step, loss.head, loss.base)
    apis = {(each.asking.sent.provider, each.asking.dialect) for each in (old, step) if each}
    if old is None or len(apis) > 1:
        return CallIsNew(step.number)
    edit = CallEdit(old, step, len(loss.head), document, source)
    return edit if edit.parts else CallUnchanged(step.number)
