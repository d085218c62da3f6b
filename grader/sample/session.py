"""One run's models, cache and budget: turns a variant and a case into graded samples."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from grader.core.calls import Call
from grader.core.cases import Case
from grader.core.chat import ChatRequest, Completion, Repair
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.hashing import digest
from grader.core.notes import ParameterRefused
from grader.core.options import Metrics, Price
from grader.core.progress import Progress
from grader.core.redaction import redact
from grader.core.results import ModelInfo, Sample, Usage
from grader.core.settings import Settings
from grader.grade.judges import open_judge
from grader.grade.summary import grade_summary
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
from grader.sample.cache import CacheEntry, open_cache
from grader.sample.judging import CachedJudge
from grader.sample.paid_calls import PaidCalls
from grader.sample.sampler import Draw, Sampler
from grader.sample.shortcut import Quickly, Shortcut, Witnessed
from grader.sample.slots import RequestSlots
from grader.sample.stored_summaries import is_blank, is_lasting, records_repairs, restored, stored
from grader.sample.variations import variation

if TYPE_CHECKING:
    from grader.models.recorder.recorder import Recorder

# A worker that grades, or waits for the verdict on an identical summary, holds no request slot.
_WORKERS_A_SLOT = 2

_Receipts = dict[tuple[str, int], CacheEntry]  # by question and index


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
        self.rejected: dict[tuple[Variant, str], str] = {}  # by document id, with the cause
        self._secrets = settings.secrets()
        self._progress = progress
        self.clients = Clients(settings, self.meter)
        self._means = Means(settings, self.clients, self.meter.budget, self.recorder)
        self._recorder: Recorder | None = None
        self._receipts: dict[tuple[Variant, Case], _Receipts] = defaultdict(dict)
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

    def drawer(
        self,
        variant: Variant,
        case: Case,
        judge_name: str | None,
        varies: bool,
        metrics: Metrics | None = None,
        first: int = 0,
    ) -> Draw:
        """Makes a way to draw graded samples.

        The `first` samples are of the exact document. Only they get metrics, since resampling
        picks documents by their outcome. With `varies`, the others are of its variations.
        """
        judge = self.judge(judge_name) if judge_name else None
        summariser, exact = self.summariser(variant), variant.request(case)
        exact_question, receipts = variant.question(exact), self._receipts[variant, case]

        def text_at(index: int) -> str:
            text = case.fixture.text
            return variation(text, index) if varies and index >= first else text

        def witness(index: int) -> Witnessed:
            request = variant.request(case.with_text(text_at(index)))
            asked = (variant.question(request), index)
            entry = self.answers.get(
                summariser.name, asked, lambda: ask(request, index), is_lasting
            )
            return Witnessed(text_at(index), restored(entry))

        shortcut = None
        if variant.writer.is_recorded:
            shortcut = Shortcut(witness, self.recorder().replay, first if varies else None)

        def ask(
            request: ChatRequest, index: int, quickly: Quickly | None = None
        ) -> tuple[object, str]:
            if index or not self.leads(variant, first):
                answer = (quickly and quickly()) or summariser.summarise(request, index)
                return self._to_store(answer)
            assert summariser.several
            others = [(exact_question, later) for later in range(1, first)]
            others = [e for e in others if self.answers.lacks(summariser.name, e, is_lasting)]
            answer = summariser.several(request, 1 + len(others))
            for question, other in zip(others, answer.others, strict=False):
                with suppress(CallError):
                    self.answers.put(summariser.name, question, self._to_store(other), is_lasting)
            return self._to_store(answer)

        def draw(index: int) -> Sample:
            request, question = exact, exact_question
            if varies and index >= first:
                request = variant.request(case.with_text(text_at(index)))
                question = variant.question(request)
            varied = "" if question == exact_question else question[:16]
            if cause := self.rejected.get((variant, case.fixture.id)):
                return Sample(index=index, variation=varied, error=cause)
            try:
                asked = (question, index)
                quickly = shortcut.prepare(text_at(index), index) if shortcut else None
                entry = self.answers.get(
                    summariser.name, asked, lambda: ask(request, index, quickly), is_lasting
                )
            except UnusableModelError as error:
                self.unusable[variant].append(error)
                raise
            except CallError as error:
                if isinstance(error, RequestRejectedError):
                    self.rejected[variant, case.fixture.id] = str(error)
                return Sample(index=index, variation=varied, error=str(error))
            receipts[asked] = entry
            answer = restored(entry)
            if is_blank(answer) and not summariser.fails_by_itself:
                return Sample(index=index, variation=varied, error="the answer is empty")
            for repair in answer.repairs:
                self.meter.notes.add(ParameterRefused(summariser.name.name, repair.name))
            sample = grade_summary(index, answer, case, judge, metrics if index < first else None)
            return sample.model_copy(update={"variation": varied}) if varied else sample

        return draw

    def repairs(self, variant: Variant, case: Case) -> dict[str, Repair]:
        """Gives what the model refused of this document's requests, by name."""
        entries = self._receipts[variant, case].values()
        return {each.name: each for entry in entries for each in restored(entry).repairs}

    def renew_unrecorded(self, variant: Variant, case: Case) -> bool:
        """Has the cached answers asked for again that do not say what the model refused."""
        receipts = self._receipts[variant, case]
        unrecorded = [asked for asked, entry in receipts.items() if not records_repairs(entry)]
        for question in unrecorded:
            self.answers.renew(self.summariser(variant).name, question)
        return bool(unrecorded)

    def leads(self, variant: Variant, first: int) -> bool:
        """Tells whether the request for sample 0 also asks for the other first samples."""
        is_seeded = variant.model.seed is not None  # each seed needs a request of its own
        return first > 1 and not is_seeded and self.summariser(variant).several is not None

    def _to_store(self, answer: Completion) -> tuple[object, str]:
        if answer.finish == "refusal" and not answer.text.strip():
            raise CallError("the model refused to summarise this document")
        return stored(replace(answer, text=redact(answer.text, self._secrets))), answer.snapshot

    def calls(self, variant: Variant, case: Case) -> dict[int, tuple[Call, ...]]:
        """Gives the recorded calls behind each sample that has been drawn, by its index."""
        entries = self._receipts[variant, case].items()
        return {index: calls for (_, index), e in entries if (calls := restored(e).calls)}

    def has_older_base(self, base: Variant, head: Variant, case: Case) -> bool:
        return bool(self._older(base, head, case))

    def renew_base(self, base: Variant, head: Variant, case: Case) -> None:
        """Has base asked again for the answers that it gave before head gave any."""
        for call in self._older_calls(base, head, case):
            self.paid_calls.renew(call.receipt)
        for question in self._older(base, head, case):
            self.answers.renew(self.summariser(base).name, question)

    def _older(self, base: Variant, head: Variant, case: Case) -> list[object]:
        if base.writer.is_recorded:
            older, calls = (
                {e.receipt for e in self._older_calls(base, head, case)},
                self.calls(base, case),
            )
            asked = self._receipts[base, case]
            return [each for each in asked if older & {call.receipt for call in calls[each[1]]}]
        since = min((entry.run for entry in self._receipts[head, case].values()), default=0)
        return [asked for asked, entry in self._receipts[base, case].items() if entry.run < since]

    def _older_calls(self, base: Variant, head: Variant, case: Case) -> list[Call]:
        """Leaves out the calls that both sides share, which cannot set them apart."""
        old, new = (
            {call.receipt: call for calls in self.calls(side, case).values() for call in calls}
            for side in (base, head)
        )
        since = min((call.run for name, call in new.items() if name not in old), default=0)
        return [call for name, call in old.items() if name not in new and call.run < since]

    def discard(self, variant: Variant, case: Case, snapshots: Collection[str]) -> None:
        """Takes the answers of these snapshots out of the cache."""
        for question, entry in self._receipts[variant, case].items():
            if entry.snapshot in snapshots:
                self.answers.discard(self.summariser(variant).name, question)

    def cached_summaries(
        self, variant: Variant, case: Case, count: int, exact: int
    ) -> Iterator[tuple[str, str | None]]:
        """Yields a name for each sample's request, and its answer if that is cached. Those after
        the `exact` ones are of variations.
        """
        name, question = self.summariser(variant).name, variant.question(variant.request(case))
        for index in range(count):
            if index >= exact:
                varied = case.with_text(variation(case.fixture.text, index))
                question = variant.question(variant.request(varied))
            entry = self.answers.peek(name, (question, index))
            yield (
                digest(name, question, index),
                restored(entry).text if entry and is_lasting(entry) else None,
            )

    def model_info(self, variant: Variant, suite: SuitePlan) -> ModelInfo:
        asked, parameters = self.summariser(variant).name, variant.model.settings()
        price = self.prices([suite]).get(str(parameters.pop("name", "")))
        snapshots = self.answers.snapshots.of(asked)
        return ModelInfo(name=asked.name, parameters=parameters, price=price, snapshots=snapshots)

    def prices(self, suites: Sequence[SuitePlan]) -> dict[str, Price]:
        """Gives the prices in the config, and the list prices of the suites' other models."""
        variants = (each for suite in suites for each in (suite.base, suite.head) if each)
        asked = {self.summariser(each).name for each in variants if each.model.name}
        asked |= {ModelName(self.judge(s.judge).endpoint, s.judge) for s in suites if s.judge}
        given = {name: each for s in suites for name, each in s.declared.options.prices.items()}
        listed = {name: list_price(name, at) for at, name in asked if name not in given}
        return {name: price for name, price in listed.items() if price} | given

    def usage(self, suites: Sequence[SuitePlan]) -> Usage:
        tokens = self.meter.tokens
        return Usage(
            calls=self.meter.budget.calls,
            cached_calls=self.answers.cached_calls + self.paid_calls.cached_calls,
            input_tokens=tokens.input.total(),
            output_tokens=tokens.output.total(),
            cost=tokens.cost(self.prices(suites)),
        )
