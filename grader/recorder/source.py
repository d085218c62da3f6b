"""A program whose model calls are recorded. A run that was not recorded never counts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from grader.config.suites import Declared
from grader.core.errors import CallError, StopError
from grader.core.request import Origin, Reply, Spent
from grader.core.results import Case, Document, Edit, ModelInfo, Sample, Suite
from grader.core.stored import digest
from grader.sources.source import Preview, Source, SourceContext, Suspect
from grader.sources.target import ProgramSource

if TYPE_CHECKING:  # a run with no such suite loads only this module of the recorder
    from grader.recorder.recorder import ProgramRun
    from grader.recorder.trace import Tracer
    from grader.sample.session import Session

_MOST_RUNS = 3


class RecordedSource(ProgramSource):
    """A program that runs behind the recorder."""

    _tracer: "Tracer"

    @classmethod
    def open(cls, suite: Declared, context: SourceContext) -> Self | None:
        return super().open(suite, context) if suite.options.record else None

    def origin(self, session: "Session") -> Origin:
        if session.settings.dry_run:
            session.meter.warn(
                "A dry run does not start the program, so each of its runs is counted as one call "
                "with no tokens. Its real calls may be more, or already cached."
            )
        addresses = [account.endpoint.address for account in session.client.accounts.values()]
        return Origin(digest(addresses), self.program(session).identity)

    def ask(self, session: "Session", case: Case, index: int, count: int) -> Sequence[Reply]:
        from grader.recorder.recorder import BrokenStreamError

        for _ in range(_MOST_RUNS):
            run, outcome = self._run(session, case, index)
            if not run.faults or not all(isinstance(f, BrokenStreamError) for f in run.faults):
                break
        # What a program prints after an outage, such as an apology, says nothing about the edit.
        if run.faults:
            raise next(
                (fault for fault in run.faults if isinstance(fault, StopError)), run.faults[0]
            )
        has_failed = isinstance(outcome, CallError)
        if run.declined and (has_failed or not run.calls):
            raise CallError(str(run.declined[-1]))
        if not (run.calls or run.asked):
            raise _unrecorded(outcome)
        if isinstance(outcome, CallError):
            raise outcome
        if not run.calls:
            raise CallError("the program ended before its model call was answered")
        counts = [call.tokens for call in run.calls if call.tokens]
        spent = Spent()
        if len(counts) == len(run.calls):
            spent = Spent(*map(sum, zip(*counts, strict=True)))
        return [outcome.replace(calls=run.calls, spent=spent)]

    def info(self, session: "Session", samples: Sequence[Sample]) -> ModelInfo:
        """Names the models that it called. Only a single one has a price."""
        from grader.models.apis import model_of

        requests = (call.request for sample in samples for call in sample.calls)
        called = {model_of(request) or request.provider: request.provider for request in requests}
        if not called:
            return super().info(session, samples)
        prices = [session.price(session.client.origin(*model)) for model in called.items()]
        return ModelInfo(name=", ".join(sorted(called)), price=None if prices[1:] else prices[0])

    def preview(self, session: "Session", case: Case) -> Sequence[Preview]:
        """Starts the program, and gives its requests up to the first that the cache lacks."""
        if self.suite.command and not session.settings.allow_commands:
            raise CallError("its program must run to show them; pass --allow-commands")
        run, outcome = self._run(session, case, 0)
        if run.faults and not run.asked:
            raise CallError(
                "the program first needs an answer that is not cached, as for embeddings"
            )
        if not run.asked:
            raise run.declined[0] if run.declined else _unrecorded(outcome)
        unknown = (
            "This call has no cached answer, so any that depend on it are not "
            "shown until after a run."
        )
        return [
            Preview(
                request,
                Edit(
                    prompt=self.origin(session).name,
                    warnings=[] if place in run.answered else [unknown],
                ),
                call=place + 1,
            )
            for place, request in enumerate(run.asked)
        ]

    def trace(self, suite: Suite, cases: Sequence[Case], session: "Session", whole: bool) -> Suite:
        from grader.recorder.trace import Tracer

        self._tracer = Tracer(self, suite, cases, session)
        return self._tracer.traced(whole)

    def suspects(self, base: Source, case: Case, document: Document) -> Iterator[Suspect]:
        return self._tracer.suspects(case, document)

    def _run(
        self, session: "Session", case: Case, index: int
    ) -> tuple["ProgramRun", Reply | CallError]:
        from grader.recorder.recorder import Recorder

        try:
            with session.resource(Recorder, lambda: Recorder(session)).record(index) as run:
                return run, self.program(session).summarise(case.fixture.text, run.environment)
        except CallError as error:
            return run, error


def _unrecorded(outcome: Reply | CallError) -> CallError:
    from grader.recorder.recorder import WHICH_VARIABLE

    start = f"{str(outcome).rstrip('.')}. It" if isinstance(outcome, CallError) else "the program"
    return CallError(
        f"{start} made no model call through the recorder; its SDK must take its address from "
        f"the environment: {WHICH_VARIABLE}"
    )
