"""What a run would send, for `--dry-run`. Tokens are reckoned from length, with no tokenizer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from grader.core.facts import MOST_CLAIMS, ClaimFact
from grader.core.lists import unique
from grader.core.results import Case, Estimate
from grader.grade.judge import batches
from grader.models.apis import texts_of
from grader.models.meter import TokenCounts
from grader.plan.suite import SuitePlan
from grader.sample.draw import CHOOSING_SAMPLES, Series
from grader.sample.session import CachedJudge, Session

_CHARS_A_TOKEN = 4
_SUMMARY_TOKENS = 200
_JUDGE_PROMPT_TOKENS = 350
_JUDGE_ANSWER_TOKENS = 100
_UNKNOWN_CLAIMS = ("",) * MOST_CLAIMS  # that a run is yet to choose


def estimate(
    suites: Sequence[SuitePlan], session: Session, *, every_sample: bool = False
) -> Estimate:
    """Counts the first samples, or with `every_sample` all that resampling could draw."""
    counter = _Counter(session)
    for suite in suites:
        session.prices |= suite.declared.options.prices
        sampling = suite.sampling
        for case in suite.cases:
            if case.learns_from:
                counter.add_choice(suite, case)
            for source in suite.sources(case):
                series = Series(session, source, case, None, sampling.variations, sampling.samples)
                counter.add(
                    suite, series, sampling.max_samples if every_sample else sampling.samples
                )
    calls, tokens = counter.calls, counter.tokens
    is_priced = any(session.price(suite.head.origin(session)) for suite in suites)
    return Estimate(
        summaries=calls["summary"],
        judge_calls=calls["judge"],
        cached_calls=calls["cached"],
        input_tokens=tokens.input.total(),
        output_tokens=tokens.output.total(),
        max_calls=calls["summary"] + calls["judge"] + calls["resampling"],
        cost=tokens.cost(session.price) if is_priced else None,
        requests=calls["request"],
        input_tokens_without_n=counter.tokens_without_n.input.total(),
        cost_without_n=counter.tokens_without_n.cost(session.price) if is_priced else None,
    )


class _Counter:
    def __init__(self, session: Session) -> None:
        self.calls: Counter[str] = Counter()
        self.tokens = TokenCounts()
        self.tokens_without_n = TokenCounts()
        self._session = session
        self._seen: set[object] = set()

    def add(self, suite: SuitePlan, series: Series, count: int) -> None:
        leaders = {index: batch[0] for batch in series.batches(count) for index in batch}
        requests: set[int] = set()
        for index in range(count):
            question = series.origin, series.question(index)
            if question in self._seen:
                return  # both sides send the same
            self._seen.add(question)
            if entry := self._session.cache.peek(*question):
                self.calls["cached"] += 1
            else:
                request = leaders.get(index, index)
                self._add_summary(series, comes_along=request in requests)
                requests.add(request)
            if suite.judge:
                summary, judge = entry and entry.value["text"], self._session.judge(suite.judge)
                self._add_judging(judge, _questions(suite, series.case, summary, judge), summary)
        resamples = 0 if suite.sampling.gate == "strict" else suite.sampling.max_samples - count
        judged_rows = sum(check.needs_judge for check in series.case.checks)
        judged_rows += bool(suite.judge and series.case.learns_from)
        self.calls["resampling"] += resamples * (1 + judged_rows)

    def add_choice(self, suite: SuitePlan, case: Case) -> None:
        """Counts the samples that choose a document's facts, and the most that its claims take."""
        series = Series.for_choosing(self._session, suite.sources(case)[0], case, varies=False)
        before, resampling = self.calls["summary"], self.calls["resampling"]
        self.add(replace(suite, judge=None), series, CHOOSING_SAMPLES)
        self.calls["resampling"] = resampling
        if suite.judge and self.calls["summary"] > before:
            reading = [("choose", case.fixture.text)] * 2  # to propose claims, and to check them
            proving = [("check_claims", "", _UNKNOWN_CLAIMS)] * (CHOOSING_SAMPLES + MOST_CLAIMS)
            self._add_judging(self._session.judge(suite.judge), reading + proving, None)

    def _add_summary(self, series: Series, comes_along: bool) -> None:
        request = series.request
        if request and comes_along:  # only Chat Completions has `n`
            comes_along = self._session.client.outgoing(request).api == "chat"
        self.calls["summary"] += 1
        self.calls["request"] += not comes_along
        if request:
            sent = _tokens(*(text.text for text in texts_of(request)))
            written = min(_SUMMARY_TOKENS, series.source.model.max_tokens or _SUMMARY_TOKENS)
            self.tokens.add(series.origin, 0 if comes_along else sent, written)
            self.tokens_without_n.add(series.origin, sent, written)

    def _add_judging(
        self, judge: CachedJudge, questions: Iterable[tuple[Any, ...]], summary: str | None
    ) -> None:
        for question in questions:
            if summary is not None:
                if (judge.name, question) in self._seen:
                    continue
                self._seen.add((judge.name, question))
                if judge.is_cached(*question):
                    self.calls["cached"] += 1
                    continue
            self.calls["judge"] += 1
            answers = len(question[2]) if question[0] == "check_claims" else 1
            sent = (
                _JUDGE_PROMPT_TOKENS
                + _tokens(*map(str, question[1:]))
                + (0 if summary else _SUMMARY_TOKENS)
            )
            for tokens in (self.tokens, self.tokens_without_n):
                tokens.add(judge.origin, sent, _JUDGE_ANSWER_TOKENS * answers)


def _questions(
    suite: SuitePlan, case: Case, known: str | None, judge: CachedJudge
) -> Iterator[tuple[Any, ...]]:
    """Yields the judge's methods that one first sample calls, each with its arguments."""
    fixture, summary = case.fixture, known or ""
    claims = (check.fact.text for check in case.checks if isinstance(check.fact, ClaimFact))
    if case.learns_from:
        yield "check_claims", summary, _UNKNOWN_CLAIMS
    for batch in batches(unique(claims), judge):
        yield ("check_claims", summary, batch) if batch[1:] else ("check_claim", summary, batch[0])
    if {"grounded", "faithfulness"} & set(suite.metrics.targets):
        yield "grade_groundedness", fixture.text, summary, fixture.language
    if "coherence" in suite.metrics.targets:
        yield "rate_coherence", fixture.text, summary


def _tokens(*texts: str) -> int:
    return sum(map(len, texts)) // _CHARS_A_TOKEN
