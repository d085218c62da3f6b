"""Draws graded samples, of a document and of its variations."""

import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from grader.core import limits
from grader.core.errors import (
    CallError,
    MustkeepError,
    RequestRejectedError,
    StopError,
    UnusableModelError,
)
from grader.core.facts import Shape
from grader.core.per_document import per_document
from grader.core.reasoning import reasoning_spans, without_reasoning
from grader.core.request import Reply, Request
from grader.core.results import Case, Sample
from grader.core.settings import Metrics
from grader.core.text import redact
from grader.grade.metrics import language_of
from grader.grade.shape import SentAnswer, grade_shape
from grader.grade.summary import grade_summary
from grader.matching.reading import sentence_ends
from grader.models.apis import SentText, texts_of
from grader.models.repairs import refusal_warning
from grader.sample.cache import Answer, Entry
from grader.sample.session import Session
from grader.sources.source import Source

CHOOSING_SAMPLES = 5
_GAPS_WIDENED = 4
_FENCE = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)"
# Signs of a table, code, JSON, markup, or values with separators.
_NOT_PROSE = r"""[|\t{}`=]|^ {2}|":|[,;]["A-Za-z]|</?\w+[ >]|\S {2,}\S|;$|^\s*[\["].*[\]",]$"""


def variation(document: str, index: int) -> str:
    """Adds white space at the ends, and between a few sentences or paragraphs.

    The result depends only on the arguments, so the cache, shards and both sides agree on it.
    """
    dice, gaps = random.Random(index), _gaps(document)
    # Only `random` gives the same numbers in every version of Python.
    chosen = {gaps[int(dice.random() * len(gaps))] for _ in range(_GAPS_WIDENED if gaps else 0)}
    for position, space in sorted(chosen, reverse=True):
        document = document[:position] + space * (1 + int(dice.random() * 2)) + document[position:]
    # The end spells the index, so that no two variations are the same.
    ending = f"{index + 1:b}".replace("1", "\n").replace("0", " ")
    return "\n" * int(dice.random() * 3) + document + ending


@per_document
def _gaps(document: str) -> list[tuple[int, str]]:
    """Finds the places in prose that hold white space already, each with the kind to add."""
    if document.lstrip().startswith(("{", "[{", '["', "[\n", "<")):
        return []
    hidden = re.sub(_FENCE, lambda fence: "`" * len(fence[0]), document)
    gaps: list[tuple[int, str]] = []
    previous = None  # the end of the last line of prose
    for line in re.finditer(r".*\S.*", hidden):
        if re.search(_NOT_PROSE, line[0]):
            previous = None
            continue
        if previous is not None and hidden.count("\n", previous, line.start()) > 1:
            gaps.append((previous, "\n"))
        ends = (end for end in sentence_ends(line[0]) if end < len(line[0].rstrip()))
        gaps += ((line.start() + end, " ") for end in ends if " " in line[0][end - 1 : end + 1])
        previous = line.end()
    return gaps


Question = tuple[str, int]  # the hash of a request, and the sample's index


class Series:
    """One source's samples of one document, in the order of their index.

    The `first` samples are of the exact document. Only they get metrics, since resampling picks
    documents by their outcome. With `varies`, the others are of its variations.
    """

    def __init__(
        self,
        session: Session,
        source: Source,
        case: Case,
        judge: str | None = None,
        varies: bool = False,
        first: int = 0,
        metrics: Metrics | None = None,
        offset: int = 0,
    ) -> None:
        # Shapes come last among a case's checks. They are graded here, where the prompt is known.
        self.shapes = [check.shape for check in case.checks if check.shape]
        if self.shapes:
            case = replace(case, checks=case.checks[: -len(self.shapes)])
        self.session, self.source, self.case = session, source, case
        self.origin = source.origin(session)
        self.samples: list[Sample] = []
        self.answers: list[tuple[Entry, Reply]] = []  # behind the samples, in any order
        self.failure: MustkeepError | None = None  # why no further sample can be had
        self._judge = session.judge(judge) if judge else None
        self._varies, self._first, self._metrics = varies, first, metrics
        self._offset = offset  # of its indexes, so that it shares no answer with another series
        self._exact = source.question(case)
        self._announced: set[int] = set()

    @classmethod
    def for_choosing(cls, session: Session, source: Source, case: Case, varies: bool) -> "Series":
        """Starts the samples from which a document's facts are chosen, and which no gate tests."""
        fixture = replace(case.learns_from or case.fixture, vars=case.fixture.vars)
        own = replace(case, fixture=fixture, checks=())
        return cls(session, source, own, None, varies, CHOOSING_SAMPLES, offset=limits.MAX_SAMPLES)

    def written(self) -> list[SentAnswer]:
        """Gives each summary with the prompt that it answers."""
        return [self._sent(sample) for sample in self.samples if not sample.error]

    def name_languages(self) -> None:
        self.samples = [
            sample.replace(language=language_of(sample, self.case.fixture))
            for sample in self.samples
        ]

    def _sent(self, sample: Sample) -> SentAnswer:
        return SentAnswer(sample, self.case.fixture, self._prompt(sample))

    def _prompt(self, answer: Sample | Reply) -> tuple[SentText, ...]:
        """Gives a request's texts without its document: for a program, those of its first call."""
        request = answer.calls[0].request if answer.calls else self.request
        return tuple(
            sent._replace(text=part)
            for sent in (texts_of(request) if request else ())
            for part in sent.text.split(self.case.fixture.text.strip() or "\0")
        )

    def add_shapes(self, shapes: Sequence[Shape]) -> None:
        """Grades the samples so far, and all later ones, on these shapes too."""
        self.shapes += shapes
        self.samples = [self._with_shapes(sample, shapes) for sample in self.samples]

    @cached_property
    def request(self) -> Request | None:
        return self.source.request(self.case)

    def _with_shapes(self, sample: Sample, shapes: Sequence[Shape]) -> Sample:
        if sample.error or not shapes:
            return sample
        answer = self._sent(sample)
        verdicts = [grade_shape(shape, answer) for shape in shapes]
        return sample.replace(verdicts=sample.verdicts + verdicts)

    def announce(self, count: int) -> None:
        """Adds samples to the progress. Those that the run has drawn before cost nothing."""
        announced, key = self.session.announced, (self.origin, self._exact, self._offset)
        new = range(announced[key], count)
        announced[key] += len(new)
        self._announced.update(new)
        self.session.progress.add(len(new))

    def batches(self, count: int) -> list[range]:
        """Groups the first samples that are still to draw by the request that can bring them."""
        indexes, size = range(len(self.samples), min(count, self._first)), self.source.batch_size
        return [indexes[at : at + size] for at in range(0, len(indexes), size) if size > 1]

    def question(self, index: int) -> Question:
        case = self._case(index)
        question = self._exact if case is self.case else self.source.question(case)
        return question, self._offset + index

    def fetch(self, batch: range) -> None:
        """Asks in one request for those of these samples that the cache lacks."""
        cache = self.session.cache
        if lacking := [n for n in batch if not cache.has(self.origin, self.question(n))]:
            try:
                self._entry(lacking[0], along=lacking[1:])
            except (RequestRejectedError, UnusableModelError) as error:
                self.failure = error
            except (CallError, StopError):
                pass  # each is asked for again alone, and fails aloud then

    def sample(self, index: int) -> Sample | None:
        """Gives one graded sample, or None if the run has stopped."""
        sample = self._graded(index)
        if sample and index in self._announced:
            self.session.progress.advance()
        return sample

    def _graded(self, index: int) -> Sample | None:
        question = self.question(index)[0]
        varied = "" if question == self._exact else question[:16]
        try:
            self.session.meter.check_running()  # even a cached answer takes time to grade
            if self.failure and not self.session.cache.has(self.origin, self.question(index)):
                raise self.failure
            entry = self._entry(index)
        except (CallError, StopError) as error:
            if isinstance(error, RequestRejectedError | UnusableModelError):
                self.failure = error
            if isinstance(error, StopError):
                return None
            return Sample(index=index, variation=varied, error=str(error))
        reply = Reply.model_validate(entry.value)
        self.answers.append((entry, reply))
        if _is_blank(reply) and not self.source.runs_code:
            return Sample(index=index, variation=varied, error="the answer is empty")
        for repair in reply.repairs:
            self.session.meter.warn(refusal_warning(self.origin.name, repair.name))
        metrics = self._metrics if index < self._first else None
        variables = self.source.suite.options.vars
        sample = grade_summary(
            index, reply, self.case, self._judge, metrics, varied, variables, self._prompt(reply)
        )
        return self._with_shapes(sample, self.shapes)

    def _case(self, index: int) -> Case:
        # It is varied when it is needed, as keeping it would hold a copy of every document.
        if self._varies and index >= self._first:
            return self.case.with_text(variation(self.case.fixture.text, self._offset + index))
        return self.case

    def _entry(self, index: int, along: Sequence[int] = ()) -> Entry:
        session = self.session

        def replies() -> Sequence[Reply]:
            return self.source.ask(session, self._case(index), self._offset + index, 1 + len(along))

        def ask() -> Answer:
            try:
                first, *others = replies()
            except (RequestRejectedError, UnusableModelError):
                # Filters and gateways refuse one request now and then, and answer its twin.
                first, *others = replies()
            for number, other in zip(along, others, strict=False):
                with suppress(CallError):  # it is asked for again alone, and fails aloud then
                    session.cache.put(self.origin, self.question(number), self._answer(other))
            return self._answer(first)

        return session.cache.get(self.origin, self.question(index), ask, self.source.runs_code)

    def _answer(self, reply: Reply) -> Answer:
        if reply.finish == "refusal" and not reply.text.strip():
            raise CallError("the model refused to summarise this document")
        text = redact(reply.text, self.session.client.secrets)
        reply = reply.replace(
            text=without_reasoning(text), thinks=reply.thinks or bool(reasoning_spans(text))
        )
        is_lasting = not (_is_blank(reply) or reply.is_input_cut)
        return Answer(reply.model_dump(), reply.snapshot, is_lasting)


def _is_blank(reply: Reply) -> bool:
    """An answer that the token limit left empty is what users get, and so is not blank."""
    return reply.finish != "length" and not reply.text.strip()


def draw(group: Sequence[Series], count: int) -> bool:
    """Grows each series to `count` samples, all at once. Tells whether the run let them.

    A batch's request goes first: it brings the other samples along, or warms the provider's cache
    for them.
    """
    for series in group:
        series.announce(count)

    submit = group[0].session.workers.submit
    batches = [submit(series.fetch, batch) for series in group for batch in series.batches(count)]
    for batch in batches:
        batch.result()
    drawing = [
        (series, submit(series.sample, index))
        for series in group
        for index in range(len(series.samples), count)
    ]
    for series, future in drawing:
        series.samples += filter(None, [future.result()])
    return all(future.result() for _, future in drawing)


def draw_all(groups: Sequence[Sequence[Series]], counts: Sequence[int]) -> list[bool]:
    """Draws for several documents at a time, so that each one's requests stay together."""
    jobs = list(zip(groups, counts, strict=True))
    for group, count in jobs:
        for series in group:
            series.announce(count)
    return groups[0][0].session.map(lambda job: draw(*job), jobs) if groups else []
