"""One run's models, cache and budget."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.core.cases import Case
from grader.core.errors import RequestRejectedError, UnusableModelError
from grader.core.options import Price
from grader.core.progress import Progress
from grader.core.results import ModelInfo, Usage
from grader.core.settings import Settings
from grader.grade.judges import open_judge
from grader.inputs.revisions.git import Git
from grader.models.budget import RunBudget
from grader.models.clients import Clients
from grader.models.meter import Meter
from grader.models.prices import list_price
from grader.models.summarisers import KINDS, Means, ModelName, Summariser
from grader.models.writer import Writer
from grader.plan.suite import SuitePlan
from grader.plan.variants import Variant
from grader.sample.answers import Answers
from grader.sample.cache import open_cache
from grader.sample.judging import CachedJudge
from grader.sample.paid_calls import PaidCalls
from grader.sample.receipts import Receipts
from grader.sample.sampler import Sampler
from grader.sample.slots import RequestSlots

if TYPE_CHECKING:
    from grader.models.recorder.recorder import Recorder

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
        self.answers = Answers(cache, self.slots, settings.secrets())
        self.paid_calls = PaidCalls(cache, settings.concurrency)
        workers = settings.concurrency * _WORKERS_A_SLOT if settings.concurrency > 1 else 1
        self.sampler = Sampler(workers, progress)
        self.unusable: dict[Variant, list[UnusableModelError]] = defaultdict(list)
        self.rejected: dict[tuple[Variant, str], RequestRejectedError] = {}  # by document id
        self.secrets = settings.secrets()
        self._progress = progress
        self.clients = Clients(settings, self.meter)
        self._means = Means(settings, self.clients, self.meter.budget, self.recorder)
        self._recorder: Recorder | None = None
        self._receipts: dict[tuple[Variant, Case], Receipts] = {}
        self._judges: dict[str, CachedJudge] = {}
        self._summarisers: dict[Writer, Summariser] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.meter.budget.end()
        for summariser in self._summarisers.values():
            summariser.close()
        if self._recorder:
            self._recorder.close()
        self._progress.close()

    def recorder(self) -> "Recorder":
        # Its HTTP server is loaded only for a suite that is recorded.
        from grader.models.recorder.providers import Upstreams
        from grader.models.recorder.recorder import Recorder

        if self._recorder is None:
            upstreams = Upstreams(self._means.settings, os.environ)
            self._recorder = Recorder(upstreams, self.meter, self.paid_calls.pay)
        return self._recorder

    def judge(self, name: str) -> CachedJudge:
        if name not in self._judges:
            judge = open_judge(name, self.clients, self.meter)
            self._judges[name] = CachedJudge(judge, self.answers)
        return self._judges[name]

    def summariser(self, variant: Variant) -> Summariser:
        if (writer := variant.writer) not in self._summarisers:
            self._summarisers[writer] = KINDS[writer.kind](writer, self._means)
        return self._summarisers[writer]

    def receipts(self, variant: Variant, case: Case) -> Receipts:
        if (variant, case) not in self._receipts:
            source = self.summariser(variant).name
            self._receipts[variant, case] = Receipts(source, self.answers, self.paid_calls)
        return self._receipts[variant, case]

    def model_info(self, variant: Variant, suite: SuitePlan) -> ModelInfo:
        if variant.writer.is_recorded and (info := self._recorded_models(variant, suite)):
            return info
        asked, parameters = self.summariser(variant).name, variant.model.settings()
        price = self.prices([suite]).get(str(parameters.pop("name", "")))
        snapshots = self.answers.snapshots.of(asked)
        return ModelInfo(
            name=asked.name,
            kind="model" if variant.prompted else "program" if variant.writer.tree else "service",
            parameters=parameters,
            price=price,
            snapshots=snapshots,
        )

    def prices(self, suites: Sequence[SuitePlan]) -> dict[str, Price]:
        """Gives the prices in the config, and the list prices of the suites' other models."""
        variants = (each for suite in suites for each in (suite.base, suite.head) if each)
        asked = {self.summariser(each).name for each in variants if each.model.name}
        asked |= {ModelName(self.judge(s.judge).endpoint, s.judge) for s in suites if s.judge}
        given = {name: each for s in suites for name, each in s.declared.options.prices.items()}
        listed = {name: list_price(name, at) for at, name in asked if name not in given}
        recorded = self._recorder.prices() if self._recorder else {}
        return recorded | {name: price for name, price in listed.items() if price} | given

    def usage(self, suites: Sequence[SuitePlan]) -> Usage:
        tokens = self.meter.tokens
        return Usage(
            calls=self.meter.budget.calls,
            cached_calls=self.answers.cached_calls + self.paid_calls.cached_calls,
            input_tokens=tokens.input.total(),
            output_tokens=tokens.output.total(),
            cost=tokens.cost(self.prices(suites)),
        )

    def _recorded_models(self, variant: Variant, suite: SuitePlan) -> ModelInfo | None:
        """Names the models that a program called. Only a single one has a price."""
        from grader.models.recorder.asking import model_of

        runs = (
            run for case in suite.cases for run in self.receipts(variant, case).calls().values()
        )
        requests = {model_of(call.sent): call.sent for run in runs for call in run}
        prices = self.recorder().prices(requests.values()) | dict(suite.declared.options.prices)
        name = ", ".join(sorted(requests))
        return ModelInfo(name=name, parameters={}, price=prices.get(name)) if name else None
