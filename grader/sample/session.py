"""One run's models, cache and budget: turns a variant and a case into graded samples."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from grader.core.chat import ChatRequest, Completion
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.hashing import digest
from grader.core.options import Metrics
from grader.core.progress import Progress
from grader.core.redaction import redact
from grader.core.settings import Settings
from grader.grade.judges import open_judge
from grader.grade.summary import grade_summary
from grader.inputs.revisions.git import Git
from grader.models.clients import Clients
from grader.models.meter import Meter
from grader.plan.cases import Case
from grader.plan.variants import PromptVariant, TargetVariant, Variant
from grader.report.model import ModelInfo, Sample
from grader.sample.answers import Answers, Source
from grader.sample.cache import open_cache
from grader.sample.judging import CachedJudge
from grader.sample.sampler import Draw, Sampler

if TYPE_CHECKING:
    from grader.models.targets import CommandTarget, HttpTarget

# A worker that grades, or waits for the verdict on an identical summary, holds no request slot.
_WORKERS_A_SLOT = 2


class Session:
    """Use it as a context manager: leaving it ends every request and program that it started."""

    def __init__(self, settings: Settings, git: Git | None, progress: Progress) -> None:
        self.meter = Meter(settings.max_requests, settings.timeout)
        cache = None if settings.no_cache else open_cache(settings.cache_dir, git, self.meter.note)
        self.answers = Answers(cache, settings.concurrency)
        workers = settings.concurrency * _WORKERS_A_SLOT if settings.concurrency > 1 else 1
        self.sampler = Sampler(workers, progress)
        self.unusable: dict[Variant, str] = {}  # with the cause
        self.rejected: dict[tuple[Variant, str], str] = {}  # by document id, with the cause
        self._settings = settings
        self._secrets = settings.secrets()
        self._progress = progress
        self._clients = Clients(settings, self.meter)
        self._judges: dict[str, CachedJudge] = {}
        self._targets: dict[TargetVariant, HttpTarget | CommandTarget] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self._clients.stop()
        for target in self._targets.values():
            target.close()
        self._progress.close()

    def judge(self, name: str) -> CachedJudge:
        if name not in self._judges:
            judge = open_judge(name, self._clients, self.meter)
            self._judges[name] = CachedJudge(judge, self.answers)
        return self._judges[name]

    def drawer(
        self,
        variant: Variant,
        case: Case,
        judge_name: str | None,
        metrics: Metrics | None = None,
        measured: int = 0,
    ) -> Draw:
        """Only the first `measured` samples get metrics: resampling picks documents by outcome."""
        judge = self.judge(judge_name) if judge_name else None
        source, question, summarise = self._question(variant, case)

        def ask(index: int) -> tuple[object, str]:
            answer = summarise(index)
            if answer.finish == "refusal" and not answer.text.strip():
                raise CallError("the model refused to summarise this document")
            return [redact(answer.text, self._secrets), answer.finish], answer.snapshot

        def draw(index: int) -> Sample:
            if cause := self.rejected.get((variant, case.fixture.id)):
                return Sample(index=index, error=cause)
            try:
                text, finish = self.answers.get(source, (question, index), lambda: ask(index)).value
            except UnusableModelError as error:
                self.unusable[variant] = str(error)
                raise
            except CallError as error:
                if isinstance(error, RequestRejectedError):
                    self.rejected[variant, case.fixture.id] = str(error)
                return Sample(index=index, error=str(error))
            sample = grade_summary(index, text, case, judge, metrics if index < measured else None)
            sample.truncated = finish == "length"
            return sample

        return draw

    def cached_summaries(
        self, variant: Variant, case: Case, count: int
    ) -> Iterator[tuple[str, str | None]]:
        """For each of the first samples, a name for its request, and its answer if it is cached."""
        source, question, _ = self._question(variant, case)
        for index in range(count):
            entry = self.answers.peek(source, (question, index))
            yield digest(source, question, index), entry and entry.value[0]

    def model_info(self, variant: Variant) -> ModelInfo:
        source = self._source(variant)
        parameters = variant.model.settings() if isinstance(variant, PromptVariant) else {}
        parameters.pop("name", None)
        snapshots = self.answers.snapshots(source)
        return ModelInfo(name=source.name, parameters=parameters, snapshots=snapshots)

    def _question(
        self, variant: Variant, case: Case
    ) -> tuple[Source, str, Callable[[int], Completion]]:
        """Who is asked, a hash of all that changes the answer, and how to ask."""
        source, document = self._source(variant), case.fixture.text
        if isinstance(variant, TargetVariant):
            target = self._target(variant)
            question = digest(variant.revision, variant.folder, document)
            return source, question, lambda _: target.summarise(document)
        chat, request = self._clients.summariser(source.name), variant.request(case)
        return source, digest(request), lambda index: chat.complete(_seeded(request, index))

    def _source(self, variant: Variant) -> Source:
        if isinstance(variant, TargetVariant):
            return Source(variant.kind, self._target(variant).identity)
        name = variant.model.name or ""
        return Source(self._clients.summariser_endpoint(name), name)

    def _target(self, variant: TargetVariant) -> "HttpTarget | CommandTarget":
        from grader.models.targets import CommandTarget, HttpTarget

        if variant not in self._targets:
            self._targets[variant] = (
                HttpTarget(variant.address, self._settings, self.meter)
                if variant.kind == "url"
                else CommandTarget(variant.address, variant.tree, variant.folder, self.meter)
            )
        return self._targets[variant]


def _seeded(request: ChatRequest, index: int) -> ChatRequest:
    """One seed for all samples would make them copies of each other."""
    if request.model.seed is None:
        return request
    model = dataclasses.replace(request.model, seed=request.model.seed + index)
    return dataclasses.replace(request, model=model)
