"""What a run learns from summaries: the facts of `documents`, and what else an edit changes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from grader.authoring.article import Article
from grader.authoring.chooser import RELIABLE, choose_facts
from grader.config.fixtures import parse_fact
from grader.core.errors import CallError, StopError, TooLongError, UnusableModelError
from grader.core.facts import Fixture
from grader.core.results import Case, Check, Document, Sample, Suite
from grader.gate.rows import without_copies
from grader.grade.parts import measured_part
from grader.matching.vocabulary import stem, stems
from grader.plan.suite import SuitePlan, own_judge
from grader.sample.draw import CHOOSING_SAMPLES, Series, draw
from grader.sample.session import Session
from grader.sources.source import Source

Entries = list[dict[str, object]]  # facts, as a fixture writes them
OnRecord = Callable[[SuitePlan, Case], Entries]


def with_learnt_facts(
    plans: Sequence[SuitePlan], session: Session, on_record: OnRecord | None = None
) -> list[SuitePlan]:
    """Gives each of `documents` the facts that base keeps, in samples that no gate will test.

    With no base that can run, the facts on record serve, or else those that head keeps.
    """
    return [_learnt(plan, session, on_record) for plan in plans]


def _learnt(plan: SuitePlan, session: Session, on_record: OnRecord | None) -> SuitePlan:
    learning = [case for case in plan.cases if case.learns_from]
    with_base = [case for case in learning if case not in plan.baseless]
    drawn = _drawn(plan, plan.base, with_base, session) if plan.base else {}
    if plan.base and any(isinstance(own.failure, UnusableModelError) for own in drawn.values()):
        session.meter.stopped = None  # the sample step tells of it
        if plan.judge and plan.judge == own_judge(plan.base):
            plan = replace(plan, judge=own_judge(plan.head))
    drawn = {case: series for case, series in drawn.items() if not _can_never_run(series)}
    rest = [case for case in learning if case not in drawn]
    recorded = {case: on_record(plan, case) for case in rest if on_record}
    drawn |= _drawn(plan, plan.head, [case for case in rest if not recorded.get(case)], session)

    def with_facts(case: Case) -> Case:
        try:
            return _with_facts(case, recorded.get(case) or _chosen(drawn[case], plan.judge))
        except (CallError, StopError) as error:
            return replace(case, learns_from=None, unchosen=f"no facts were chosen: {error}")

    learnt = dict(zip(learning, session.map(with_facts, learning), strict=True))
    return replace(
        plan,
        cases=[learnt.get(case, case) for case in plan.cases],
        baseless=frozenset(learnt.get(case, case) for case in plan.baseless),
    )


def _drawn(
    plan: SuitePlan, source: Source, cases: Sequence[Case], session: Session
) -> dict[Case, Series]:
    def drawn(case: Case) -> Series:
        series = Series.for_choosing(session, source, case, plan.sampling.variations)
        draw([series], CHOOSING_SAMPLES)
        # Copies of one answer show no wordings, and nothing of what white space would change.
        if plan.sampling.variations and 2 * len(without_copies(series.samples)) < CHOOSING_SAMPLES:
            draw([series], 2 * CHOOSING_SAMPLES)
        return series

    return dict(zip(cases, session.map(drawn, cases), strict=True))


def _can_never_run(series: Series) -> bool:
    crashes = series.source.runs_code and all(sample.error for sample in series.samples)
    return crashes or isinstance(series.failure, TooLongError | UnusableModelError)


def _chosen(series: Series, judge: str | None) -> Entries:
    session = series.session
    if len(series.samples) not in (CHOOSING_SAMPLES, 2 * CHOOSING_SAMPLES):
        raise StopError("the run had stopped")
    summaries = [(series.case.fixture, sample) for sample in series.samples]
    facts = choose_facts(summaries, judge, session).facts
    if not facts:  # the answers may be those of an outage, which must not last
        for entry, _ in series.answers:
            session.cache.discard(entry.key)
    return [{"label": fact.label, **fact.entry} for fact in facts]


def _with_facts(case: Case, entries: Entries) -> Case:
    """Adds the facts that the document's own do not seek already, each under a label of its own."""
    fixture, checks = case.learns_from or case.fixture, list(case.checks)
    written = {check.fact.sought() for check in checks if check.fact and check.role == "must-keep"}
    for entry in entries:
        fact = parse_fact(entry, fixture.language)
        if fact.label in {check.label for check in checks}:
            fact = replace(fact, label=f"{fact.label} ({fact.sought()})")
        if fact.sought() not in written:
            checks.append(Check(fact, "must-keep", fixture.graded_language, entry=entry))
    return replace(case, checks=tuple(checks), learns_from=None)


_MOST_SAID = 5
_MOST_WORDS = 8  # of one phrase
_FEWEST_SAMPLES = 3


def with_differences(suite: Suite, cases: Sequence[Case]) -> Suite:
    """Adds to each document what only one side's summaries reliably say, beyond its rows."""

    def compared(document: Document, case: Case) -> Document:
        base, head = (
            [sample for sample in side[: suite.sampling.samples] if not sample.error]
            for side in document.sides
        )
        if min(len(base), len(head)) < _FEWEST_SAMPLES:
            return document
        return document.replace(
            no_longer_said=_only_in(base, head, case.fixture, is_loss=True),
            newly_said=_only_in(head, base, case.fixture, is_loss=False),
        )

    return suite.replace(documents=list(map(compared, suite.documents, cases)))


def _only_in(
    own: Sequence[Sample], others: Sequence[Sample], fixture: Fixture, is_loss: bool
) -> list[str]:
    """Lists the phrases of one side's usual words that the other side never has.

    A loss must be of the document's words, as the summariser's own have many like them.
    """
    texts, other_texts = (
        [part.text for sample in side if (part := measured_part(sample.text, fixture.answer))]
        for side in (own, others)
    )
    uses = Counter(word for text in texts for word in stems(text))
    usual = {word for word, count in uses.items() if count >= RELIABLE * len(own)}
    guarded = (verdict.evidence for sample in own for verdict in sample.verdicts)
    usual -= stems(" ".join([*other_texts, *guarded]))
    if usual and is_loss:
        usual &= stems(fixture.text)
    if not usual:
        return []
    text = max(texts, key=lambda text: len(usual & stems(text)))
    phrases = _phrases(Article(text, fixture.graded_language), usual)
    return sorted(dict.fromkeys(phrases), key=lambda phrase: -len(stems(phrase)))[:_MOST_SAID]


def _phrases(summary: Article, wanted: set[str]) -> Iterator[str]:
    """Yields the runs of these words that hold a figure, a name or more than one word."""
    tokens, scanned = summary.tokens, summary.scan
    marked = [n for n in range(tokens.count) if stem(tokens.words[n]) in wanted]
    figures = [
        own.places for own in (*scanned.numbers, *scanned.dates) if set(own.places) & {*marked}
    ]
    in_figures = {index for places in figures for index in places}
    said = in_figures | {index for index in marked if summary.is_content(tokens.written[index])}

    def run_of(index: int) -> range | None:
        """A run goes on over small words, and ends with its sentence."""
        is_small = tokens.words[index] in summary.small_words or tokens.is_hyphen(index)
        return tokens.sentence(index) if index in said or is_small else None

    for sentence, run in groupby(range(tokens.count), run_of):
        if sentence and (found := [index for index in run if index in said][:_MOST_WORDS]):
            is_name = tokens.is_capitalised(found[0]) and found[0] > sentence.start
            if found[1:] or is_name or found[0] in in_figures:
                yield tokens.between(found[0], found[-1] + 1)
