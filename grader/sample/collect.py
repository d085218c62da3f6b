"""The sample step: from the suites of a plan to as many graded samples as the gate wants."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from grader.core.cases import Case
from grader.core.errors import TooLongError, UnusableModelError
from grader.core.results import Count, Document, Suite
from grader.gate.aggregates import is_widespread
from grader.gate.independence import count_row
from grader.gate.suite import decide, samples_wanted
from grader.grade.written_language import with_languages
from grader.plan.suite import SuitePlan, no_base
from grader.sample import fairness
from grader.sample.draw import Series, draw, draw_all
from grader.sample.session import Session

# Gives each row's count in the history.
Recorded = Callable[[Suite, Document], Sequence[Count | None]]


class _Sides(NamedTuple):
    """One document's rows, and the series that fill them."""

    document: Document
    base: Series | None
    head: Series

    @property
    def series(self) -> list[Series]:
        return [self.base, self.head] if self.base else [self.head]

    def drawn(self) -> Document:
        return self.document.replace(
            base_samples=self.base and self.base.samples, head_samples=self.head.samples
        )


def collect(
    plans: Sequence[SuitePlan],
    session: Session,
    recorded: Recorded | None = None,
    whole: bool = True,
) -> list[Suite]:
    """Gives each suite with its samples, after confirming what fails against a fresh base.

    A shard does not have the `whole` of a suite, so it cannot tell that all of it has failed.
    """
    suites = [_Sampler(plan, session, recorded) for plan in plans]

    def settle() -> None:
        session.with_current_snapshots(lambda: _draw(suites, session, whole))
        dropped = [suite.drop_broken_base() for suite in suites]
        if any(dropped):
            settle()

    settle()
    doubts = [suite.doubt_base() for suite in suites]
    if any(doubts):
        settle()
    return [suite.result(doubt) for suite, doubt in zip(suites, doubts, strict=True)]


def described(plan: SuitePlan, session: Session) -> Suite:
    """Gives a suite with its models and no samples, as for a dry run."""
    return _Sampler(plan, session, None).suite([])


def _draw(suites: Sequence["_Sampler"], session: Session, whole: bool) -> None:
    """Draws the first samples everywhere, and then more where head looks worse."""
    documents = [(suite, sides) for suite in suites for sides in suite.restart()]
    counts = [suite.plan.sampling.samples for suite, _ in documents]
    drawn = draw_all([sides.series for _, sides in documents], counts)
    widespread = {
        suite: whole and is_widespread(suite.documents(), suite.plan.sampling) for suite in suites
    }

    def resample(job: tuple[_Sampler, _Sides]) -> None:
        suite, sides = job
        while True:
            wanted = samples_wanted(sides.drawn(), suite.plan.sampling, widespread[suite])
            if wanted <= len(sides.head.samples) or not draw(sides.series, wanted):
                return

    session.map(resample, [job for job, is_drawn in zip(documents, drawn, strict=True) if is_drawn])


class _Sampler:
    """One suite while it is sampled. Its base may prove unable to run."""

    def __init__(self, plan: SuitePlan, session: Session, recorded: Recorded | None) -> None:
        self.plan, self._session, self._recorded = plan, session, recorded
        self._base, self._baseless = plan.base, set(plan.baseless)
        self._sides: dict[Case, _Sides] = {}
        self._cached: dict[Case, list[Count | None]] = {}  # base's counts, while it had answers
        self._warnings: list[str] = []
        session.prices |= plan.declared.options.prices
        for source in filter(None, (plan.base, plan.head)):
            source.origin(session)  # which tells the client whose key the judge may share

    def documents(self) -> list[Document]:
        return [sides.drawn() for sides in self._sides.values()]

    def restart(self) -> list[_Sides]:
        """Starts every document afresh. What was drawn before comes back from the cache."""
        for case, sides in self._sides.items():
            samples = sides.base.samples if sides.base else []
            counts = [count_row(samples, position) for position in range(len(case.checks))]
            if any(count.samples for count in counts):
                self._cached[case] = [count if count.samples else None for count in counts]
        self._sides = {case: self._start(case) for case in self.plan.cases}
        return list(self._sides.values())

    def _start(self, case: Case) -> _Sides:
        plan, fixture = self.plan, case.fixture
        grading = plan.judge, plan.sampling.variations, plan.sampling.samples, plan.metrics
        head = Series(self._session, plan.head, case, *grading)
        document = Document(
            id=fixture.id,
            path=fixture.path,
            sent=plan.head.stored_hash(case),
            facts=case.rows(),
            removed=case.removed,
        )
        if self._base and case not in self._baseless:
            return _Sides(document, Series(self._session, self._base, case, *grading), head)
        return _Sides(self._with_earlier_counts(case, document, plan.outline), None, head)

    def _with_earlier_counts(self, case: Case, document: Document, suite: Suite) -> Document:
        """Lets base's cached counts, or else those on record, stand in for its samples."""
        counts = (
            self._cached.get(case) or (self._recorded and self._recorded(suite, document)) or ()
        )
        return document.with_rows("base", dict(enumerate(counts)))

    def drop_broken_base(self) -> bool:
        """Drops a base that can never run, which would block its own repair. Tells if it did.

        That takes a cause in base itself. One that a filter or a gateway refuses was not measured.
        """
        base, head, meter = self._base, self.plan.head, self._session.meter
        pairs = [(sides.base, sides.head) for sides in self._sides.values() if sides.base]
        if base is None or any(isinstance(new.failure, UnusableModelError) for _, new in pairs):
            return False
        unusable = [old.failure for old, _ in pairs if isinstance(old.failure, UnusableModelError)]
        if unusable and (base.runs_code or base.model != head.model):
            if meter.stopped in unusable:
                meter.stopped = None
            self._base = None
            self._warnings.append(no_base(str(unusable[-1])))
            return True
        broken = [
            old
            for old, new in pairs
            if base.runs_code or isinstance(old.failure, TooLongError)
            if old.samples and all(sample.error for sample in old.samples)
            if new.samples and not any(sample.error for sample in new.samples)
        ]
        for old in broken:
            self._baseless.add(old.case)
            self._warnings.append(no_base(str(old.samples[0].error), [old.case.fixture.id]))
        return bool(broken)

    def doubt_base(self) -> Suite | None:
        """Has base asked again where head looks worse than answers from an earlier run.

        The provider may have changed the model since. Gives the decision that is in doubt, if any.
        """
        stale = [
            fairness.stale_keys(sides.base, sides.head) if sides.base else set()
            for sides in self._sides.values()
        ]
        if self._session.meter.stopped or not any(stale):
            return None
        suite = decide(self.suite(self.documents()))
        pairs = zip(suite.documents, stale, strict=True)
        keys = [
            key for document, own in pairs if fairness.is_troubled(document, suite) for key in own
        ]
        for key in keys:
            self._session.cache.renew(key)
        return suite if keys else None

    def result(self, doubted: Suite | None) -> Suite:
        session, documents = self._session, self.documents()
        origin, others = self.plan.head.origin(session), set[str]()
        if self._base and doubted:
            change = fairness.model_change(origin.name, doubted, decide(self.suite(documents)))
            self._warnings += filter(None, [change])
        if self._base and self._base.origin(session) == origin:
            others = fairness.other_models(origin.name, documents)
        # Answers of another model, or of an outage, would mislead later runs too.
        is_blind = self._is_blind(documents)
        for series in (series for sides in self._sides.values() for series in sides.series):
            for entry, _ in series.answers:
                if is_blind or entry.snapshot in others:
                    session.cache.discard(entry.key)
        return self.suite(list(self._comparable(others, origin.name)))

    def _is_blind(self, documents: Sequence[Document]) -> bool:
        tested = [
            document
            for document in documents
            if any(row.role == "must-keep" for row in document.facts)
        ]
        return bool(tested) and all(
            fairness.keeps_nothing(document, side) for document in tested for side in document.sides
        )

    def _comparable(self, others: set[str], model: str) -> Iterator[Document]:
        judged = self.suite([])  # only now is it known which judge's records can be compared
        for case, (document, base, head) in self._sides.items():
            if base is None:
                document = self._with_earlier_counts(case, document, judged)
            after = fairness.as_production_gets(head, base)
            document = document.replace(
                base_samples=base and fairness.without_answers_of(base.samples, others, model),
                head_samples=fairness.without_answers_of(after, others, model),
            )
            yield with_languages(document, case.fixture)

    def suite(self, documents: list[Document]) -> Suite:
        plan, session, outline = self.plan, self._session, self.plan.outline
        base = [sample for document in documents for sample in document.base_samples or ()]
        head = [sample for document in documents for sample in document.head_samples]
        return outline.replace(
            documents=documents,
            state=outline.state if self._base is plan.base else "new",
            model=plan.head.info(session, head),
            base_model=self._base and self._base.info(session, base),
            judge=plan.judge and session.judge(plan.judge).info(),
        ).with_warnings(*self._warnings)
