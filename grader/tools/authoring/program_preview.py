"""Starts a recorded program to see its requests, and answers them from the cache or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.calls import Requests
from grader.core.errors import CallError
from grader.core.notes import LaterCallsUnknown, Note, ProgramNotShown, RequestsUnknown
from grader.core.progress import Progress
from grader.core.settings import Settings
from grader.inputs.revisions.pair import Revisions
from grader.models.recorder.asking import Asking, model_of, parameter_name
from grader.plan.head_suites import head_suites
from grader.plan.suite import Planning
from grader.plan.target_changes import head_target
from grader.report.sentences import sentence
from grader.sample.session import Session
from grader.tools.authoring.preview import shown_fixtures


@dataclass(frozen=True)
class CallPreview:
    suite: str
    command: str
    document: str
    number: int  # from 1
    asking: Asking
    warnings: list[str]

    @property
    def model(self) -> str:
        return model_of(self.asking.sent)

    @property
    def parameters(self) -> dict[str, object]:
        named = {parameter_name(path): value for path, value in self.asking.parameters.items()}
        return {name: value for name, value in named.items() if name != "model"}

    def values(self) -> dict[str, object]:
        return {
            "suite": self.suite,
            "prompt": self.command,
            "document": self.document,
            "call": self.number,
            "model": self.model,
            "messages": [{"role": each.role, "content": each.text} for each in self.asking.texts],
            "parameters": self.parameters,
            "documentVar": None,
            "uncovered": [],
            "warnings": self.warnings,
        }


def call_previews(
    settings: Settings, revisions: Revisions, suite_id: str | None, document: str | None
) -> Iterator[CallPreview | Note]:
    """Yields the calls of each suite that has a program, or else why they cannot be shown."""
    for name, (head, suite) in head_suites(settings, revisions).items():
        if suite.prompt or suite_id not in (None, name):
            continue
        if not suite.options.record or (suite.command and not settings.allow_commands):
            yield ProgramNotShown(name, is_recorded=bool(suite.options.record))
            continue
        context = Planning(settings, revisions, None, head, head.config_file or "", strict=False)
        offline = settings.model_copy(update={"max_requests": 0})
        with Session(offline, revisions.git, Progress()) as session:
            program = session.summariser(head_target(suite, context))
            assert program.requests
            for fixture in shown_fixtures(head, suite):
                if document not in (None, fixture.id):
                    continue
                try:
                    asked = program.requests(fixture.text)
                except CallError as error:
                    yield RequestsUnknown(name, fixture.id, str(error))
                else:
                    yield from _numbered(name, program.name.name, fixture.id, asked)


def _numbered(suite: str, command: str, document: str, asked: Requests) -> Iterator[CallPreview]:
    for number, asking in enumerate(filter(None, map(Asking.of, asked.sent)), 1):
        is_cut = number == len(asked.sent) and not asked.is_whole
        warnings = [sentence(LaterCallsUnknown())] if is_cut else []
        yield CallPreview(suite, command, document, number, asking, warnings)
