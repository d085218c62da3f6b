"""Draws one side's graded samples of one document."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from grader.core.cases import Case
from grader.core.chat import ChatRequest, Completion
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.hashing import digest
from grader.core.notes import ParameterRefused
from grader.core.options import Metrics
from grader.core.redaction import redact
from grader.core.results import Sample
from grader.grade.summary import grade_summary
from grader.models.choices import MOST_CHOICES
from grader.plan.variants import Variant
from grader.sample.cache import CacheEntry
from grader.sample.receipts import Asked
from grader.sample.session import Session
from grader.sample.stored_summaries import is_blank, is_lasting, restored, stored
from grader.sample.variations import variation


class Drawer:
    """Call it with a sample's index.

    The `first` samples are of the exact document. Only they get metrics, since resampling picks
    documents by their outcome. With `varies`, the others are of its variations.
    """

    def __init__(
        self,
        session: Session,
        variant: Variant,
        case: Case,
        judge: str | None,
        varies: bool,
        metrics: Metrics | None = None,
        first: int = 0,
    ) -> None:
        self._session, self._variant, self._case = session, variant, case
        self._varies, self._metrics, self._first = varies, metrics, first
        self._judge = session.judge(judge) if judge else None
        self._summariser = session.summariser(variant)
        self._receipts = session.receipts(variant, case)
        self._exact = variant.question(variant.request(case))

    @cached_property
    def batches(self) -> list[range]:
        """Groups the first samples by the request that can ask for them together."""
        is_seeded = self._variant.model.seed is not None  # each seed needs a request of its own
        if is_seeded or self._summariser.several is None:
            return []
        first = range(self._first)
        return [first[start : start + MOST_CHOICES] for start in first[::MOST_CHOICES]]

    def __call__(self, index: int) -> Sample:
        session, side = self._session, (self._variant, self._case.fixture.id)
        session.slots.check(session.meter.budget.check_running)  # grading takes time too
        asked = self._asked(index)
        varied = "" if asked[0] == self._exact else asked[0][:16]
        if cause := session.rejected.get(side):
            return Sample(index=index, variation=varied, error=str(cause))
        try:
            entry = self._receipts.entries[asked] = self._entry(asked)
        except UnusableModelError as error:
            session.unusable[self._variant].append(error)
            raise
        except CallError as error:
            if isinstance(error, RequestRejectedError):
                session.rejected[side] = error
            return Sample(index=index, variation=varied, error=str(error))
        answer = restored(entry)
        if is_blank(answer) and not self._summariser.fails_by_itself:
            return Sample(index=index, variation=varied, error="the answer is empty")
        for repair in answer.repairs:
            session.meter.notes.add(ParameterRefused(self._summariser.name.name, repair.name))
        metrics = self._metrics if index < self._first else None
        sample = grade_summary(index, answer, self._case, self._judge, metrics)
        return sample.model_copy(update={"variation": varied}) if varied else sample

    def cached(self, count: int) -> Iterator[tuple[str, str | None]]:
        """Yields a name for each sample's request, and its answer if that is cached."""
        source = self._summariser.name
        for asked in map(self._asked, range(count)):
            entry = self._session.answers.peek(source, asked)
            yield (
                digest(source, asked),
                restored(entry).text if entry and is_lasting(entry) else None,
            )

    def _is_varied(self, index: int) -> bool:
        return self._varies and index >= self._first

    def _text(self, index: int) -> str:
        text = self._case.fixture.text
        return variation(text, index) if self._is_varied(index) else text

    def _request(self, index: int) -> ChatRequest:
        # It is rendered when it is needed, as keeping it would hold a copy of every document.
        return self._variant.request(self._case.with_text(self._text(index)))

    def _asked(self, index: int) -> Asked:
        is_varied = self._is_varied(index)
        return self._variant.question(self._request(index)) if is_varied else self._exact, index

    def _entry(self, asked: Asked) -> CacheEntry:
        later = next((each[1:] for each in self.batches if each[0] == asked[1]), range(0))
        entry, was_asked = self._answer(asked, later)
        # A run with fewer samples has left the start of this batch in the cache.
        if not was_asked and later[1:] and self._lacks(later[-1]):
            start = next(filter(self._lacks, later), later[-1])
            with suppress(CallError):  # it is asked for again alone, and fails aloud then
                self._answer(self._asked(start), range(start + 1, later.stop))
        return entry

    def _lacks(self, index: int) -> bool:
        return self._session.answers.lacks(self._summariser.name, self._asked(index), is_lasting)

    def _answer(self, asked: Asked, along: Sequence[int]) -> tuple[CacheEntry, bool]:
        """Gives the answer, and whether this call had to ask for it."""
        was_asked = False

        def ask() -> tuple[object, str]:
            nonlocal was_asked
            was_asked = True
            # Filters and gateways refuse one request now and then, and answer its twin.
            with suppress(RequestRejectedError, UnusableModelError):
                return self._to_store(self._summarise(asked[1], along))
            return self._to_store(self._summarise(asked[1], along))

        return self._session.answers.get(self._summariser.name, asked, ask, is_lasting), was_asked

    def _summarise(self, index: int, along: Sequence[int]) -> Completion:
        source, several = self._summariser.name, self._summariser.several
        if not (several and along):
            return self._summariser.summarise(self._request(index), index)
        answers = self._session.answers
        wanted = [self._asked(each) for each in along if self._lacks(each)]
        answer = several(self._request(index), 1 + len(wanted))
        for asked, other in zip(wanted, answer.others, strict=False):
            with suppress(CallError):  # it is asked for again alone, and fails aloud then
                answers.put(source, asked, self._to_store(other), is_lasting)
        return answer

    def _to_store(self, answer: Completion) -> tuple[object, str]:
        if answer.finish == "refusal" and not answer.text.strip():
            raise CallError("the model refused to summarise this document")
        text = redact(answer.text, self._session.secrets)
        return stored(replace(answer, text=text)), answer.snapshot
