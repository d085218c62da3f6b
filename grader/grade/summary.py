"""Grades one summary on every row of its case, and measures it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from grader.core.errors import CallError, StopError
from grader.core.facts import Fixture, Groundedness, Verdict
from grader.core.lists import unique
from grader.core.request import Reply
from grader.core.results import BLOCKING_ROLES, Case, Check, Sample
from grader.core.settings import Metrics
from grader.grade.facts import AskClaim, grade_fact
from grader.grade.judge import Judge, batches
from grader.grade.metrics import format_problem, free_metrics, is_echo
from grader.grade.parts import measured_part
from grader.grade.shape import ordered_sentences
from grader.matching.match import SourceDocument
from grader.matching.reading import MappedText
from grader.matching.unsupported import unsupported_values
from grader.models.apis import SentText

_Answer = TypeVar("_Answer")
_SHORT_VALUE = 200  # characters
_NO_JUDGE = Verdict(None, "no judge")


def grade_summary(
    index: int,
    answer: Reply,
    case: Case,
    judge: Judge | None,
    metrics: Metrics | None,
    variation: str = "",
    variables: Mapping[str, object] = {},
    prompt: Sequence[SentText] = (),
) -> Sample:
    """Grades a summary. Without `metrics` only the rows are graded, as for a resample."""
    fixture, reply = case.fixture, answer.text
    part = measured_part(reply, fixture.answer)
    shown = part or MappedText(reply)
    summary, language = shown.text, fixture.graded_language
    named = metrics.targets if metrics else {}
    grounded: Groundedness | Verdict = _NO_JUDGE
    asks_grounded = "faithfulness" in named or any(check.fact is None for check in case.checks)
    if judge and asks_grounded:
        grounded = _try(lambda: judge.grade_groundedness(fixture.text, summary, fixture.language))
    of_facts = iter(grade_checks(reply, [c for c in case.checks if c.fact], fixture, judge))
    verdicts = [
        next(of_facts) if check.fact else shown.placed(_grounded_verdict(grounded, check.threshold))
        for check in case.checks
    ]
    judged = grounded if isinstance(grounded, Groundedness) else None
    # A short variable, such as today's date, is input too. A long one may be an example.
    given = (str(value) for value in {**variables, **fixture.vars}.values())
    short = (value for value in given if len(value) <= _SHORT_VALUE)
    known = "\n\n".join([fixture.text, *short, *ordered_sentences(prompt, summary)])
    unsupported = unsupported_values(known, summary, fixture.language, language)
    values: dict[str, float | None] = {}
    if metrics is not None:
        values = {**free_metrics(summary, fixture, metrics), **_coverage(case.checks, verdicts)}
        values["figures"] = float(not unsupported)
        if "format" in values and part is None:
            values["format"] = 0.0
        elif metrics.style == "json" and not any(
            named_part and named_part.tag for named_part in fixture.answer
        ):
            values["format"] = float(  # the reply is the JSON, and the words are those of its part
                not format_problem(reply, Metrics(style="json"))
                and not format_problem(summary, Metrics(max_words=metrics.max_words))
            )
        if asks_grounded:
            values["grounded"] = judged.score if judged else None
            values["faithfulness"] = float(not judged.hallucinated_claims) if judged else None
    answers: dict[str, object] = {"faithfulness": grounded}
    if judge and "coherence" in named:
        answers["coherence"] = rating = _try(lambda: judge.rate_coherence(fixture.text, summary))
        values["coherence"] = None if isinstance(rating, Verdict) else rating.score
    errors = [
        f"{name}: {said.reason}"
        for name, said in answers.items()
        if name in named and isinstance(said, Verdict) and not said.stopped
    ]
    return Sample(
        index=index,
        text=reply,
        variation=variation,
        calls=answer.calls,
        snapshot=answer.snapshot,
        input_tokens=answer.spent.read,
        output_tokens=answer.spent.written,
        seconds=answer.spent.seconds,
        truncated=answer.finish == "length",
        refuses=answer.finish == "refusal",
        thinks=answer.thinks,
        echoes=is_echo(summary, fixture.text),
        verdicts=verdicts,
        metrics=values,
        metric_errors=errors,
        invented=list(map(shown.placed, judged.passages if judged else [])),
        unsupported_values=list(map(shown.placed, unsupported)),
    )


def grade_checks(
    reply: str, checks: Sequence[Check], fixture: Fixture, judge: Judge | None
) -> list[Verdict]:
    """Grades the rows of facts. A forbidden fact is "kept" where the summary is clean of it.

    Claims are asked together, and alone again where the answer would count against a blocking row.
    """
    source = SourceDocument(fixture.text, fixture.language)
    sought: defaultdict[str, list[str]] = defaultdict(list)  # claims, by the part that is read
    together: dict[tuple[str, str], Verdict | None] = {}

    def grade(check: Check, ask: AskClaim) -> Verdict:
        assert check.fact
        forbidden = check.role == "forbidden"
        return grade_fact(reply, check.fact, check.language, ask, forbidden, fixture.answer, source)

    def note(text: str, claim: str) -> Verdict:
        sought[text].append(claim)
        return _NO_JUDGE

    def alone(text: str, claim: str) -> Verdict:
        return _try(lambda: judge.check_claim(text, claim)) if judge else _NO_JUDGE

    def answered(text: str, claim: str) -> Verdict:
        verdict = together.get((text, claim))
        return alone(text, claim) if verdict is None else verdict

    def settled(check: Check) -> Verdict:
        verdict = grade(check, answered)
        is_doubted = check.needs_judge and verdict.kept is False and check.role in BLOCKING_ROLES
        return grade(check, alone) if is_doubted and together else verdict

    for check in checks:
        if check.needs_judge:
            grade(check, note)
    for text, claims in sought.items():
        for batch in batches(unique(claims), judge) if judge and text.strip() else ():
            if judge and batch[1:]:
                answer = _try(functools.partial(judge.check_claims, text, batch))
                for at, claim in enumerate(batch):
                    together[text, claim] = answer if isinstance(answer, Verdict) else answer[at]
    return list(map(settled, checks))


def _try(ask: Callable[[], _Answer]) -> _Answer | Verdict:
    """Gives the answer or the reason why there is none, so that the other rows still count."""
    try:
        return ask()
    except (CallError, StopError) as error:
        return Verdict(None, str(error), stopped=isinstance(error, StopError))


def _grounded_verdict(grounded: Groundedness | Verdict, threshold: float) -> Verdict:
    if isinstance(grounded, Verdict):
        return grounded
    reason = f"scored {grounded.score:.2f}"
    if grounded.score > threshold or grounded.score == 1:
        return Verdict(True, reason)
    first = grounded.passages[0] if grounded.passages else None
    reason = f"{reason}: {grounded.reasoning}"
    return Verdict(False, reason, first.text, first.span) if first else Verdict(False, reason)


def _coverage(checks: tuple[Check, ...], verdicts: list[Verdict]) -> dict[str, float | None]:
    kept = [
        verdict.kept
        for check, verdict in zip(checks, verdicts, strict=True)
        if check.role == "key" or (check.role == "must-keep" and check.change != "removed")
    ]
    if not kept:
        return {}
    return {"coverage": None if None in kept else kept.count(True) / len(kept)}
