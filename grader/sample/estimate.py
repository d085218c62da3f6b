"""What a run would send, for `--dry-run`. Tokens are reckoned from length, with no tokenizer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from grader.core.cases import Case
from grader.core.facts import ClaimFact
from grader.core.results import Estimate
from grader.models.meter import TokenCounts
from grader.plan.suite import SuitePlan
from grader.plan.variants import Variant
from grader.sample.drawer import Drawer
from grader.sample.session import Session

_CHARS_A_TOKEN = 4
_SUMMARY_TOKENS = 200
_JUDGE_PROMPT_TOKENS = 350
_JUDGE_ANSWER_TOKENS = 100


def estimate(
    suites: Sequence[SuitePlan], session: Session, *, every_sample: bool = False
) -> Estimate:
    """Counts the first samples, or with `every_sample` all that resampling could draw."""
    tally = _Tally(session)
    for suite in suites:
        for case in suite.cases:
            for variant in filter(None, (suite.base_for(case), suite.head)):
                count = suite.sampling.max_samples if every_sample else suite.sampling.samples
                tally.add(suite, variant, case, count)
    calls, tokens, prices = tally.calls, tally.tokens, session.prices(suites)
    return Estimate(
        summaries=calls["summary"],
        judge_calls=calls["judge"],
        cached_calls=calls["cached"],
        input_tokens=tokens.input.total(),
        output_tokens=tokens.output.total(),
        max_calls=calls["summary"] + calls["judge"] + calls["resampling"],
        cost=tokens.cost(prices),
        requests=calls["request"],
        input_tokens_without_n=tally.tokens_without_n.input.total(),
        cost_without_n=tally.tokens_without_n.cost(prices),
    )


class _Tally:
    def __init__(self, session: Session) -> None:
        self.calls: Counter[str] = Counter()
        self.tokens = TokenCounts()
        self.tokens_without_n = TokenCounts()
        self._session = session
        self._seen: set[object] = set()

    def add(self, suite: SuitePlan, variant: Variant, case: Case, count: int) -> None:
        sampling = suite.sampling
        drawer = Drawer(
            self._session, variant, case, None, sampling.variations, first=sampling.samples
        )
        leaders = {index: batch[0] for batch in drawer.batches for index in batch}
        requests: set[int] = set()
        for index, (name, summary) in enumerate(drawer.cached(count)):
            if not self._is_new(name):
                return  # both sides send the same
            if summary is None:
                request = leaders.get(index, index)
                self._add_summary(variant, case, comes_along=request in requests)
                requests.add(request)
            else:
                self.calls["cached"] += 1
            if suite.judge:
                self._add_judging(suite.judge, list(_questions(suite, case, summary)), summary)
        resamples = 0 if sampling.gate == "strict" else sampling.max_samples - count
        judged_rows = sum(check.needs_judge for check in case.checks)
        self.calls["resampling"] += resamples * (1 + judged_rows)

    def _add_summary(self, variant: Variant, case: Case, comes_along: bool) -> None:
        self.calls["summary"] += 1
        self.calls["request"] += not comes_along
        if variant.model.name:
            sent = _tokens(*(message.content for message in variant.request(case).messages))
            written = min(_SUMMARY_TOKENS, variant.model.max_tokens or _SUMMARY_TOKENS)
            self.tokens.add(variant.model.name, 0 if comes_along else sent, written)
            self.tokens_without_n.add(variant.model.name, sent, written)

    def _add_judging(self, name: str, asked: list[tuple[str, ...]], summary: str | None) -> None:
        for question in asked:
            if summary is not None and not self._is_new((name, question)):
                continue
            if summary is not None and self._session.judge(name).is_cached(*question):
                self.calls["cached"] += 1
                continue
            self.calls["judge"] += 1
            sent = _JUDGE_PROMPT_TOKENS + _tokens(*question[1:]) + _SUMMARY_TOKENS * (not summary)
            for tokens in (self.tokens, self.tokens_without_n):
                tokens.add(name, sent, _JUDGE_ANSWER_TOKENS)

    def _is_new(self, request: object) -> bool:
        known = len(self._seen)
        self._seen.add(request)
        return len(self._seen) > known


def _questions(suite: SuitePlan, case: Case, known: str | None) -> Iterator[tuple[str, ...]]:
    """Yields the judge's methods that one first sample calls, each with its arguments."""
    fixture, summary = case.fixture, known or ""
    for check in case.checks:
        if isinstance(check.fact, ClaimFact):
            yield "check_claim", summary, check.fact.text
    if {"grounded", "faithfulness"} & set(suite.metrics.targets):
        yield "grade_groundedness", fixture.text, summary, fixture.language
    if "coherence" in suite.metrics.targets:
        yield "rate_coherence", fixture.text, summary


def _tokens(*texts: str) -> int:
    return sum(map(len, texts)) // _CHARS_A_TOKEN
