"""The report step: builds the report once, from what the other steps returned."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grader.core.notes import LostAt, Remark
from grader.core.results import Estimate, JudgeInfo, ModelInfo, Outcome, Usage
from grader.gate.decision import Decision, Decline, DocumentDecision, RowDecision
from grader.plan.notes import OwnChange
from grader.plan.plan import Plan
from grader.plan.suite import Outline
from grader.report.evidence import evidence_for
from grader.report.model import (
    Blame,
    Document,
    Failure,
    Report,
    Row,
    Suite,
    SuiteChange,
    TrendPoint,
)
from grader.report.sentences import sentence, sentences
from grader.report.sentences.gate import row_failure

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "error", "pass")
_ROW_RESULTS = ("base", "head", "status", "blocking", "unconfirmed", "unsettled", "p_value")


class Trend(NamedTuple):
    points: list[TrendPoint]  # oldest first
    broken: str | None  # why head cannot be compared with the last


@dataclass(frozen=True)
class SuiteRun:
    """What a run made of one suite. A dry run, and one with no key, has no decision."""

    outline: Outline
    model: ModelInfo | None = None
    base_model: ModelInfo | None = None
    judge: JudgeInfo | None = None
    decision: Decision | None = None
    trends: Mapping[RowDecision, Trend] = field(default_factory=dict)
    warnings: Sequence[Remark] = ()  # of the history, which go after the gate's
    lost_at: Mapping[RowDecision, LostAt] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """What carrying out a plan gave."""

    suites: Sequence[SuiteRun] = ()
    blames: Mapping[RowDecision, Blame] = field(default_factory=dict)
    warnings: Sequence[Remark] = ()
    errors: Sequence[str] = ()
    missing_key: bool = False
    usage: Usage = field(default_factory=Usage)
    estimate: Estimate | None = None


def build_report(
    plan: Plan, run: Run, *, is_dry: bool = False, may_lack_key: bool = False, **about: Any
) -> Report:
    """Builds the report. `about` holds the fields that name the run, such as its commits."""
    ran = {each.outline.id: each for each in run.suites}
    outlines: list[Outline] = [*plan.suites, *plan.settled]
    suites = [suite_of(ran.get(each.id) or SuiteRun(each), run) for each in outlines]
    verdict = overall_verdict(suites, run.errors, plan.unguarded.blocks)
    if (is_dry and verdict == "pass") or (run.missing_key and may_lack_key and verdict != "fail"):
        verdict = "skipped"
    return Report(
        verdict=verdict,
        suites=suites,
        fingerprint=plan.fingerprint,
        changes=_changes(plan.changes),
        warnings=sentences([*plan.warnings, *run.warnings]),
        errors=list(run.errors),
        missing_key=run.missing_key,
        usage=run.usage,
        estimate=run.estimate,
        unguarded=plan.unguarded.places,
        unguarded_config=plan.unguarded.config,
        unsearched=plan.unguarded.unread,
        unguarded_blocks=plan.unguarded.blocks,
        untested_configs=list(plan.untested_configs),
        **about,
    )


def overall_verdict(suites: Iterable[Suite], errors: Sequence[str], is_blocked: bool) -> Outcome:
    """A blocking failure outranks an error, and an error outranks a pass."""
    outcomes = {suite.verdict for suite in suites} | ({"error"} if errors else set())
    outcomes |= {"fail"} if is_blocked else set()
    return next((each for each in _WORST_FIRST if each in outcomes), "skipped")


def suite_of(own: SuiteRun, run: Run = Run()) -> Suite:
    outline, decision = own.outline, own.decision
    fields = {each.name: getattr(outline, each.name) for each in dataclasses.fields(Outline)}
    del fields["is_gone"]
    fields |= {
        "verdict": _verdict_without_samples(outline, run),
        "reasons": sentences(outline.reasons),
        "changes": _changes(outline.changes),
        "errors": sentences(outline.errors),
        "warnings": sentences(
            [*outline.warnings, *(decision.warnings if decision else ()), *own.warnings]
        ),
        "metrics": [],
        "targets": outline.metrics.targets,
    }
    fields |= decided_fields(decision, run.blames, own.trends, own.lost_at) if decision else {}
    return Suite(**fields, model=own.model, base_model=own.base_model, judge=own.judge)


def _verdict_without_samples(outline: Outline, run: Run) -> Outcome:
    was_stopped = bool(run.errors) and outline.state in ("changed", "new")
    if outline.errors or was_stopped:
        return "error"
    return "pass" if outline.is_gone else "skipped"


def decided_fields(
    decision: Decision,
    blames: Mapping[RowDecision, Blame],
    trends: Mapping[RowDecision, Trend],
    lost_at: Mapping[RowDecision, LostAt],
) -> dict[str, Any]:
    """Gives the fields of a `Suite` that follow from the gate's decision, but for warnings."""
    failures = [
        Failure(
            kind="removed" if row.removed else "fact",
            message=row_failure(row),
            document=row.document,
            label=row.criterion.label,
        )
        for row in decision.rows
        if row.blocking
    ]
    failures += (
        Failure(kind="aggregate", message=sentence(each), label=each.label)
        if isinstance(each, Decline)
        else Failure(kind="metric", message=sentence(each), label=each.metric.name)
        for each in decision.totals
    )
    return {
        "verdict": decision.verdict,
        "failures": failures,
        "documents": [_document(each, blames, trends, lost_at) for each in decision.documents],
        "metrics": list(decision.metrics),
        "errors": sentences(decision.errors),
    }


def _document(
    decided: DocumentDecision,
    blames: Mapping[RowDecision, Blame],
    trends: Mapping[RowDecision, Trend],
    lost_at: Mapping[RowDecision, LostAt],
) -> Document:
    def row(position: int, result: RowDecision) -> Row:
        # The criterion of a stored row brings its blame and its trend along.
        fields = dict(result.criterion) | {name: getattr(result, name) for name in _ROW_RESULTS}
        fields["evidence"] = evidence_for(decided.drawn, position)
        if result in blames:
            fields["blame"] = blames[result]
        if step := lost_at.get(result):
            fields["lost_at"], fields["lost_at_message"] = step.call, sentence(step)
        if result in trends:
            fields["trend"], fields["trend_broken"] = trends[result]
        return Row(**fields)

    rows = [row(position, result) for position, result in enumerate(decided.rows)]
    results = {"facts": rows, "metrics": decided.metrics, "errors": sentences(decided.errors)}
    return Document.model_validate(vars(decided.drawn) | results)


def _changes(changes: Iterable[OwnChange]) -> list[SuiteChange]:
    return [SuiteChange(subject=s, action=a, message=sentence(note)) for s, a, note in changes]
