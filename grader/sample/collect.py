"""The sample step: as many samples as the gate wants, on terms that are fair to both sides."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from grader.core.errors import TooLongError, UnusableModelError
from grader.core.request import Repair
from grader.core.results import Case, Check, Count, Document, Row, RowRole, Sample, Suite
from grader.core.settings import Style
from grader.core.text import listed
from grader.gate.rows import count_row
from grader.gate.statistics import compare_counts
from grader.gate.suite import decide, has_no_facts, is_widespread, samples_wanted
from grader.grade.metrics import share_words
from grader.grade.shape import shapes_to_test
from grader.matching.language import load_language
from grader.matching.vocabulary import words
from grader.models.apis import parameters_of, texts_of
from grader.models.repairs import OWN_API
from grader.plan.suite import SuitePlan, no_base
from grader.sample.draw import Series, draw, draw_all
from grader.sample.session import Session
from grader.sources.source import Source

_LARGE_FALL = 0.6
_FEWEST_SAMPLES = 3  # with fewer, two snapshots that share the load may fall one to a side
_TESTS = 5  # makes a lopsided share rare by chance, as there is one test in every run


def is_troubled(document: Document, suite: Suite) -> bool:
    """Tells whether the document has a part in a failure or a warning, or only base is blind."""
    base, head = document.sides
    if keeps_nothing(document, base) and not keeps_nothing(document, head):
        return True
    fell = any(metric.fell for metric in suite.metrics)
    return fell or _fails_as_a_whole(suite) or any(map(_fell, document.facts))


def keeps_nothing(document: Document, samples: Sequence[Sample]) -> bool:
    """Tells whether one side's answers lack every fact, as a proxy's error text does."""
    facts = [n for n, row in enumerate(document.facts) if row.role == "must-keep"]
    return bool(samples and facts) and not any(count_row(samples, n).kept for n in facts)


def _fails_as_a_whole(suite: Suite) -> bool:
    return any(failure.document is None for failure in suite.failures)


def _fell(row: Row) -> bool:
    is_bad = row.blocking or row.has_dropped
    return row.status == "brittle" or (is_bad and row.fall > 0)


def stale_keys(base: Series, head: Series) -> set[str]:
    """Finds base's cached answers that were given in an earlier run than any of head's.

    For a recorded program those are its calls, less those that both sides share.
    """
    old, new = (
        {paid.key: paid.paid_at for entry, reply in side.answers for paid in reply.calls or [entry]}
        for side in (base, head)
    )
    since = min((paid_at for key, paid_at in new.items() if key not in old), default=0)
    stale = {key for key, paid_at in old.items() if key not in new and paid_at < since}
    runs = (entry.key for entry, reply in base.answers if any(c.key in stale for c in reply.calls))
    return stale | set(runs)


def model_change(model: str, cached: Suite, fresh: Suite) -> str | None:
    """Says that the model has changed, if fresh samples of base lack what its cached ones kept."""
    gone = [
        f"`{row.label}` in {before.id}"
        for before, after in zip(cached.documents, fresh.documents, strict=True)
        for position, row in enumerate(before.facts)
        if row.kind != "shape"  # the two may differ in these
        if _fell(row) and _base_rate(before, position) - _base_rate(after, position) >= _LARGE_FALL
    ]
    if not (gone or (_fails_as_a_whole(cached) and fresh.verdict == "pass")):
        return None
    return (
        f"The model {model} has changed under the same name: base's cached summaries kept "
        f"{listed(gone, most=3) or 'more facts'}, and fresh ones from the same prompt do not. Head "
        "was compared with the fresh ones. Pin a snapshot, or see with `mustkeep run` what the "
        "prompt now loses."
    )


def _base_rate(document: Document, position: int) -> float:
    exact = [sample for sample in document.base_samples or [] if not sample.variation]
    count = count_row(exact, position)
    return count.rate if count.samples else 1.0


def other_models(asked: str, documents: Sequence[Document]) -> set[str]:
    """Finds the snapshots that cannot be compared, where both sides asked for one model.

    Snapshots that share the load of both sides count as one model, as some providers have it.
    """
    paired = [document.sides for document in documents if document.base_samples is not None]
    base, head = (
        Counter(sample.snapshot for sides in paired for sample in sides[side] if sample.snapshot)
        for side in (0, 1)
    )
    seen, name = {*base, *head}, asked.rpartition("/")[2].removesuffix("-latest")
    version = rf"(?i)(?:.*[/.])?{re.escape(name)}(?:[-@:_]v?\d.*)?"
    if (own := {snapshot for snapshot in seen if re.fullmatch(version, snapshot)}) and own != seen:
        return seen - own
    if own:  # the bare name does not say which of its versions answered
        del base[asked], head[asked]
    if min(base.total(), head.total()) >= _FEWEST_SAMPLES and base.keys().isdisjoint(head):
        return {*base, *head}

    def is_lopsided(snapshot: str) -> bool:
        first, second = (Count(kept=side[snapshot], samples=side.total()) for side in (base, head))
        return compare_counts(first, second, _TESTS) != "unclear"

    return set(filter(is_lopsided, {*base, *head}))


def without_answers_of(
    samples: Sequence[Sample], others: Collection[str], asked: str
) -> list[Sample]:
    """Turns the samples of those snapshots into errors, so that nothing is concluded from them."""
    return [
        _failed(
            sample,
            f"both sides asked for {asked}, but only some answers came from {sample.snapshot}, as "
            "when a gateway falls back to another model; those were not compared or cached, so "
            "run again",
        )
        if sample.snapshot in others
        else sample
        for sample in samples
    ]


def as_production_gets(head: Series, base: Series | None) -> list[Sample]:
    """Gives head's samples, or errors where a repair hides how head differs from base.

    With no base to compare with, only a plain mistake counts: the endpoint may be a stand-in.
    """
    if not (repairs := {repair for repair in _repairs(head) if repair.name != OWN_API}):
        return head.samples
    own = [repair for repair in repairs if repair.is_mistake]
    if base:
        before, after = _settings(base), _settings(head)
        names = (repair.name for repair in _repairs(base))
        shared = {name for name in names if before.get(name) == after.get(name)}
        own = [repair for repair in repairs if repair.name not in shared]
    if not own:
        return head.samples
    name, cause, _ = min(own)
    error = (
        f"the model refuses head's own request over {name} ({cause}), so the application's "
        "would fail too; mend or remove that setting"
    )
    return [_failed(sample, error) for sample in head.samples]


def hidden_by_gateway(head: Series, base: Series) -> list[str]:
    """Names what head changes that a side's Chat Completions form could not carry."""
    old, new = base.request, head.request
    if not (old and new and OWN_API in {repair.name for repair in _repairs(base) | _repairs(head)}):
        return []
    before, after = (request.own.beyond if request.own else {} for request in (old, new))
    names = [f"`{name}`" for name in {**before, **after} if before.get(name) != after.get(name)]
    return names or (["this change"] if old.body == new.body and old.own != new.own else [])


def _settings(series: Series) -> dict[str, object]:
    """Gives all that a side asks for but its messages, in a gateway's form and in its own."""
    if not (request := series.request):
        return {}
    sent = parameters_of(series.session.client.outgoing(request))
    return {**request.body, "messages": None, OWN_API: sent}


def _repairs(series: Series) -> set[Repair]:
    return {repair for _, reply in series.answers for repair in reply.repairs}


def _failed(sample: Sample, error: str) -> Sample:
    return Sample(index=sample.index, variation=sample.variation, error=error)


def _words(series: Series) -> Counter[str]:
    """Counts the words with which one side asks for a shape: in its request, and in its config."""
    options, fixture = series.source.suite.options, series.case.fixture
    calls = next((sample.calls for sample in series.samples if sample.calls), ())
    requests = [series.request, *(call.request for call in calls)]
    said = [str(options.answer or ""), *(fact.at or "" for fact in options.must_keep)]
    for request in filter(None, requests):
        said += (sent.text.replace(fixture.text.strip(), "") for sent in texts_of(request))
        said.append(str(list(parameters_of(request).values())))
    if options.summary_language:
        said.append(load_language(options.summary_language).name)
    return Counter(words(" ".join(said)))


def _style(source: Source) -> Style | None:
    metrics = source.suite.options.metrics
    return metrics.style if metrics else None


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
    asked: Collection[str] = (),
) -> list[Suite]:
    """Gives each suite with its samples, after confirming what fails against a fresh base.

    A shard does not have the `whole` of a suite, so it cannot tell that all of it has failed. A
    partial run may be `asked` about some labels alone.
    """
    suites = [_Sampler(plan, session, recorded) for plan in plans]

    def settle() -> None:
        session.with_current_snapshots(lambda: _draw(suites, session, whole, asked))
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


def _draw(
    suites: Sequence["_Sampler"], session: Session, whole: bool, asked: Collection[str]
) -> None:
    """Draws the first samples everywhere, and then more where head looks worse."""
    documents = [(suite, sides) for suite in suites for sides in suite.restart()]
    counts = [suite.plan.sampling.samples for suite, _ in documents]
    session.progress.stage("Summarising")
    drawn = draw_all([sides.series for _, sides in documents], counts)
    documents = [(suite, suite.with_shapes(sides)) for suite, sides in documents]
    widespread = {
        suite: whole and is_widespread(suite.documents(), suite.plan.sampling) for suite in suites
    }

    def wanted(suite: _Sampler, sides: _Sides) -> int:
        count = samples_wanted(sides.drawn(), suite.plan.sampling, widespread[suite], asked)
        return count if count > len(sides.head.samples) else 0

    def resample(job: tuple[_Sampler, _Sides]) -> None:
        while (count := wanted(*job)) and draw(job[1].series, count):
            pass

    doubts = [job for job, is_all in zip(documents, drawn, strict=True) if is_all and wanted(*job)]
    most = sum(
        suite.plan.sampling.max_samples - len(series.samples)
        for suite, sides in doubts
        for series in sides.series
    )
    session.progress.stage("Confirming", most)
    session.map(resample, doubts)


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
            learns=fixture.learns,
            unchosen=case.unchosen,
        )
        if self._base and case not in self._baseless:
            return _Sides(document, Series(self._session, self._base, case, *grading), head)
        return _Sides(self._with_earlier_counts(case, document, plan.outline), None, head)

    def with_shapes(self, sides: _Sides) -> _Sides:
        """Adds a row for each shape of base's first answers that one of either side lacks."""
        document, base, head = sides
        written = [[own for own in series.samples if not own.error] for series in sides.series]
        if base is None or not all(written):
            return sides
        # Shared words spare a usual run the tables of the detector.
        if not share_words(written[0], written[1], head.case.fixture):
            base.name_languages()
            head.name_languages()
        shapes = shapes_to_test(base.written(), head.written(), _words(head) - _words(base))
        if _style(head.source) not in (_style(base.source), None, "json"):
            shapes = [shape for shape in shapes if shape.label != "json"]
        for series in sides.series:
            series.add_shapes(shapes)
        role: RowRole = "shape" if self.plan.sampling.shape == "block" else "shown"
        if shapes:
            rows = head.case.with_checks(Check(None, role, shape=shape) for shape in shapes).rows()
            self._sides[head.case] = sides._replace(document=document.replace(facts=rows))
        return self._sides[head.case]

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
        base, meter = self._base, self._session.meter
        pairs = [(sides.base, sides.head) for sides in self._sides.values() if sides.base]
        if base is None or any(isinstance(new.failure, UnusableModelError) for _, new in pairs):
            return False
        unusable = [old.failure for old, _ in pairs if isinstance(old.failure, UnusableModelError)]
        if unusable and (base.runs_code or _settings(pairs[0][0]) != _settings(pairs[0][1])):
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
            stale_keys(sides.base, sides.head) if sides.base else set()
            for sides in self._sides.values()
        ]
        if self._session.meter.stopped or not any(stale):
            return None
        suite = decide(self.suite(self.documents()))
        pairs = zip(suite.documents, stale, strict=True)
        keys = [key for document, own in pairs if is_troubled(document, suite) for key in own]
        for key in keys:
            self._session.cache.renew(key)
        return suite if keys else None

    def result(self, doubted: Suite | None) -> Suite:
        session, documents = self._session, self.documents()
        origin, others = self.plan.head.origin(session), set[str]()
        if self._base and doubted:
            change = model_change(origin.name, doubted, decide(self.suite(documents)))
            self._warnings += filter(None, [change])
        if self._base and self._base.origin(session) == origin:
            others = other_models(origin.name, documents)
        # Answers of another model, or of an outage, would mislead later runs too.
        is_blind = self._is_blind(documents)
        for series in (series for sides in self._sides.values() for series in sides.series):
            for entry, _ in series.answers:
                if is_blind or entry.snapshot in others:
                    session.cache.discard(entry.key)
        suite = self.suite(list(self._comparable(others, origin.name)))
        pairs = ((sides.head, sides.base) for sides in self._sides.values() if sides.base)
        if hidden := next(filter(None, (hidden_by_gateway(*pair) for pair in pairs)), None):
            reason = f"The gateway gets Chat Completions, which cannot carry {listed(hidden)}."
            return suite.with_untested(suite.changed_file or "", suite.changed_line or 1, reason)
        return suite

    def _is_blind(self, documents: Sequence[Document]) -> bool:
        tested = [document for document in documents if document.has_must_keep]
        return (bool(tested) or all(map(has_no_facts, documents))) and all(
            keeps_nothing(document, side) for document in tested for side in document.sides
        )

    def _comparable(self, others: set[str], model: str) -> Iterator[Document]:
        judged = self.suite([])  # only now is it known which judge's records can be compared
        for case, (document, base, head) in self._sides.items():
            if base is None:
                document = self._with_earlier_counts(case, document, judged)
            after = as_production_gets(head, base)
            yield document.replace(
                base_samples=base and without_answers_of(base.samples, others, model),
                head_samples=without_answers_of(after, others, model),
            )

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
