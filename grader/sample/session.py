"""One run's models, cache and budget: turns a variant and a case into graded samples."""

from collections import defaultdict
from collections.abc import Iterator

from grader.core.cases import Case
from grader.core.chat import Completion
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.hashing import digest
from grader.core.options import Metrics
from grader.core.progress import Progress
from grader.core.redaction import redact
from grader.core.results import ModelInfo, Sample
from grader.core.settings import Settings
from grader.grade.judges import open_judge
from grader.grade.summary import grade_summary
from grader.inputs.revisions.git import Git
from grader.models.budget import RunBudget
from grader.models.clients import Clients
from grader.models.meter import Meter
from grader.models.summarisers import KINDS, Means, Summariser
from grader.models.writer import Writer
from grader.plan.variants import Variant
from grader.sample.answers import Answers
from grader.sample.cache import open_cache
from grader.sample.judging import CachedJudge
from grader.sample.sampler import Draw, Sampler
from grader.sample.slots import RequestSlots

# A worker that grades, or waits for the verdict on an identical summary, holds no request slot.
_WORKERS_A_SLOT = 2


class Session:
    """Use it as a context manager: leaving it ends every request and program that it started."""

    def __init__(
        self, settings: Settings, git: Git | None, progress: Progress, *, fresh: bool = False
    ) -> None:
        """A `fresh` session asks again for what the cache holds."""
        self.meter = Meter(RunBudget(settings.max_requests, settings.timeout))
        is_cached = not (fresh or settings.no_cache)
        cache = open_cache(settings.cache_dir, git, self.meter.notes.add) if is_cached else None
        self.slots = RequestSlots(settings.concurrency)
        self.answers = Answers(cache, self.slots)
        workers = settings.concurrency * _WORKERS_A_SLOT if settings.concurrency > 1 else 1
        self.sampler = Sampler(workers, progress)
        self.unusable: dict[Variant, list[UnusableModelError]] = defaultdict(list)
        self.rejected: dict[tuple[Variant, str], str] = {}  # by document id, with the cause
        self._secrets = settings.secrets()
        self._progress = progress
        self._means = Means(settings, Clients(settings, self.meter), self.meter.budget)
        self._judges: dict[str, CachedJudge] = {}
        self._summarisers: dict[Writer, Summariser] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.meter.budget.end()
        for summariser in self._summarisers.values():
            summariser.close()
        self._progress.close()

    def judge(self, name: str) -> CachedJudge:
        if name not in self._judges:
            judge = open_judge(name, self._means.clients, self.meter)
            self._judges[name] = CachedJudge(judge, self.answers)
        return self._judges[name]

    def summariser(self, variant: Variant) -> Summariser:
        if (writer := variant.writer) not in self._summarisers:
            self._summarisers[writer] = KINDS[writer.kind](writer, self._means)
        return self._summarisers[writer]

    def drawer(
        self,
        variant: Variant,
        case: Case,
        judge_name: str | None,
        metrics: Metrics | None = None,
        measured: int = 0,
    ) -> Draw:
        """Makes a way to draw graded samples. Only the first `measured` of them get metrics."""
        judge = self.judge(judge_name) if judge_name else None
        summariser, request = self.summariser(variant), variant.request(case)
        question = variant.question(request)

        def ask(index: int) -> tuple[object, str]:
            answer = summariser.summarise(request, index)
            if answer.finish == "refusal" and not answer.text.strip():
                raise CallError("the model refused to summarise this document")
            return [redact(answer.text, self._secrets), answer.finish], answer.snapshot

        def draw(index: int) -> Sample:
            if cause := self.rejected.get((variant, case.fixture.id)):
                return Sample(index=index, error=cause)
            try:
                entry = self.answers.get(summariser.name, (question, index), lambda: ask(index))
            except UnusableModelError as error:
                self.unusable[variant].append(error)
                raise
            except CallError as error:
                if isinstance(error, RequestRejectedError):
                    self.rejected[variant, case.fixture.id] = str(error)
                return Sample(index=index, error=str(error))
            answer = Completion(entry.value[0], entry.snapshot, entry.value[1])
            return grade_summary(index, answer, case, judge, metrics if index < measured else None)

        return draw

    def cached_summaries(
        self, variant: Variant, case: Case, count: int
    ) -> Iterator[tuple[str, str | None]]:
        """Yields a name for each first sample's request, and its answer if that is cached."""
        name, question = self.summariser(variant).name, variant.question(variant.request(case))
        for index in range(count):
            entry = self.answers.peek(name, (question, index))
            yield digest(name, question, index), entry and entry.value[0]

    def model_info(self, variant: Variant) -> ModelInfo:
        asked, parameters = self.summariser(variant).name, variant.model.settings()
        parameters.pop("name", None)
        snapshots = self.answers.snapshots.of(asked)
        return ModelInfo(name=asked.name, parameters=parameters, snapshots=snapshots)
