"""One run's models, cache and threads, and the judges that answer through them."""

import functools
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter

from grader.core.facts import Coherence, Groundedness, Verdict
from grader.core.progress import Progress
from grader.core.request import ModelSpec, Origin, Reply, Request
from grader.core.results import JudgeInfo, Usage
from grader.core.settings import Price, Settings
from grader.core.stored import stored_digest
from grader.grade.judge import Judge, open_judge
from grader.grade.questions import CLAIMS_VERSION
from grader.models.apis import model_of
from grader.models.client import Client
from grader.models.meter import Meter, list_price
from grader.revisions.pair import Revisions
from grader.sample.cache import Answer, Cache, safe_folder


class _Closable(Protocol):
    def close(self) -> None: ...


_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Resource = TypeVar("_Resource", bound=_Closable)
_Judgement = TypeVar("_Judgement", Verdict, list[Verdict | None], Groundedness, Coherence)

# A worker that grades, or waits for the verdict on an identical summary, holds no request slot.
_WORKERS_A_SLOT = 2
_MOST_REFRESHES = 3


class Session:
    """One run's models, cache and threads. Leaving it ends every request and program."""

    def __init__(
        self,
        settings: Settings,
        revisions: Revisions | None = None,
        progress: Progress | None = None,
    ) -> None:
        """With no `revisions`, as for a command that only judges, nothing is stored."""
        self.settings, self.progress = settings, progress or Progress()
        self.meter = Meter(settings)
        self.client = Client(settings, self.meter)
        self.prices: dict[str, Price] = {}  # that the suites give, by model
        self.announced: Counter[Hashable] = Counter()  # samples in the progress, by request
        folder = None
        if revisions and not settings.no_cache:
            folder = safe_folder(settings.cache_dir, revisions.git, self.meter)
        self.cache = Cache(folder, self.meter)
        workers = settings.concurrency * _WORKERS_A_SLOT if settings.concurrency > 1 else 1
        self.workers = ThreadPoolExecutor(workers)  # each draws one sample, and waits for no other
        self._tasks = ThreadPoolExecutor(settings.concurrency)
        self._lock = threading.RLock()
        self._resources: dict[Hashable, Any] = {}
        self.judges: dict[str, CachedJudge] = {}
        self._is_priced = False
        self._cleanup = ExitStack()
        self._cleanup.callback(self.client.close)
        self._cleanup.callback(self.cache.prune)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.meter.end()
        for pool in (self._tasks, self.workers):
            pool.shutdown(wait=False, cancel_futures=True)
        self._cleanup.close()
        self.progress.close()

    def map(self, task: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        """Does a task for several items at a time. A task may draw samples, but not map again."""
        return list(self._tasks.map(task, items))

    def with_current_snapshots(self, work: Callable[[], _Result]) -> _Result:
        """Repeats the work until none of its answers is from a snapshot that has been replaced.

        Nothing is paid for twice, as the cache remembers this run's answers.
        """
        for _ in range(_MOST_REFRESHES):
            result = work()
            if not self.cache.forget_outdated():
                return result
        return work()

    def resource(self, key: Hashable, make: Callable[[], _Resource]) -> _Resource:
        """Gives what a source keeps open for the length of the run, such as a program's copy."""
        with self._lock:
            if key not in self._resources:
                self._resources[key] = make()
                self._cleanup.callback(self._resources[key].close)
            resource: _Resource = self._resources[key]
            return resource

    def judge(self, name: str) -> "CachedJudge":
        with self._lock:
            if name not in self.judges:
                self.judges[name] = CachedJudge(open_judge(name, self.client), self.cache)
            return self.judges[name]

    def complete(self, request: Request) -> Reply:
        """Gives a model's answer to a request that is neither a sample nor a judge's question."""

        def ask() -> Answer:
            [reply] = self.client.complete(request)
            return Answer(reply.model_dump(), reply.snapshot)

        origin = self.client.origin(model_of(request), request.provider, request.route)
        return Reply.model_validate(self.cache.get(origin, request, ask).value)

    def price(self, origin: Origin) -> Price | None:
        price = self.prices.get(origin.name)
        # Ollama charges nothing by the token, wherever it runs.
        if origin.endpoint != self.client.accounts["ollama"].endpoint.address:
            price = price or list_price(origin.name, origin.endpoint)
        self._is_priced |= price is not None
        return price

    def usage(self) -> Usage:
        tokens = self.meter.tokens
        cost = tokens.cost(self.price)
        return Usage(
            calls=self.meter.calls,
            cached_calls=self.cache.hits,
            input_tokens=tokens.input.total(),
            output_tokens=tokens.output.total(),
            cost=cost if self._is_priced else None,
        )


class CachedJudge:
    """A judge whose answers are paid for once: identical summaries are judged a single time."""

    def __init__(self, judge: Judge, cache: Cache) -> None:
        self.name = judge.name
        self.prompt_version = judge.prompt_version
        self.claims_at_once = judge.claims_at_once
        self.temperature = judge.temperature
        self.warnings = judge.warnings
        self.expect_language = judge.expect_language
        self._judge, self._cache = judge, cache

    @property
    def origin(self) -> Origin:
        return self._judge.origin

    def check_claim(self, summary: str, claim: str) -> Verdict:
        return self._get(Verdict, self._judge.check_claim, summary, claim)

    def check_claims(self, summary: str, claims: Sequence[str]) -> list[Verdict | None]:
        return self._get(list[Verdict | None], self._judge.check_claims, summary, claims)

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        return self._get(Groundedness, self._judge.grade_groundedness, document, summary, language)

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        return self._get(Coherence, self._judge.rate_coherence, document, summary)

    def is_cached(self, method: str, *texts: object) -> bool:
        return self._cache.has(self.origin, self._question(method, texts))

    def info(self) -> JudgeInfo:
        name, snapshots = ModelSpec.named(self.name).name, self._cache.snapshots(self.origin)
        return JudgeInfo(
            name=name or self.name,
            snapshots=snapshots,
            temperature=self.temperature,
            prompt_version=self.prompt_version,
            identity=stored_digest(name, snapshots, self.temperature, self.prompt_version),
        )

    def _question(self, method: str, texts: object) -> object:
        together = CLAIMS_VERSION if method == "check_claims" else ""
        return self.prompt_version + together, method, texts

    def _get(
        self, kind: type[_Judgement], method: Callable[..., _Judgement], *texts: object
    ) -> _Judgement:
        def ask() -> Answer:
            judgement = method(*texts)
            parts = judgement if isinstance(judgement, list) else [judgement]
            snapshot = next((part.snapshot for part in parts if part is not None), "")
            # A model may refuse temperature 0. A run from the cache learns that from the entry.
            return Answer(
                [_adapter(kind).dump_python(judgement), self._judge.temperature], snapshot
            )

        question = self._question(method.__name__, texts)
        fields, temperature = self._cache.get(self.origin, question, ask).value
        if temperature is None:
            self.temperature = None
        judgement: _Judgement = _adapter(kind).validate_python(fields)
        return judgement


_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)
