"""Splits a plan across runners, and joins their samples into the report of a single run."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from grader.core.errors import InputError, MustkeepError
from grader.core.settings import Shard
from grader.plan.suite import SuitePlan
from grader.report.conclude import decide_suite, settle_verdict
from grader.report.model import Document, Report, ShardInfo, Suite, Usage
from grader.sample.collect import Work

_Item = TypeVar("_Item")


def share_of(suites: Sequence[SuitePlan], shard: Shard | None) -> Work:
    """Documents are dealt round like cards. The gate settles each without seeing the others."""
    number, total = shard or (1, 1)
    turn = itertools.cycle(range(1, total + 1))
    return {suite: [case for case in suite.cases if next(turn) == number] for suite in suites}


def leave_totals_to_merge(suite: Suite) -> None:
    """Tests on the whole suite would be wrong on a part of it."""
    suite.failures = [each for each in suite.failures if each.kind in ("fact", "removed")]
    if suite.verdict == "fail" and not suite.failures:
        suite.verdict = "error" if suite.errors else "pass"


def merge_reports(paths: Sequence[Path]) -> Report:
    shards = _complete_set(paths)
    report = shards[0].model_copy(update={"shard": None, "accepted": None})
    report.warnings = _union(shard.warnings for shard in shards)
    report.errors = _union(shard.errors for shard in shards)
    report.missing_key = any(shard.missing_key for shard in shards)
    report.usage = _total_usage([shard.usage for shard in shards])
    dealt = 0
    for parts in zip(*(shard.suites for shard in shards), strict=True):
        first = dealt % len(parts)
        dealt += sum(len(part.documents) for part in parts)
        _join(parts[0], [*parts[first:], *parts[:first]], report)
    settle_verdict(report)
    if all(shard.missing_key and shard.verdict == "skipped" for shard in shards):
        report.verdict = "skipped"
    return report


def read_report(path: Path) -> Report:
    try:
        return Report.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError.at(str(path), f"cannot be read: {error.strerror}") from None
    except ValidationError:
        raise InputError.at(str(path), "is not a report written by mustkeep --json") from None


def _complete_set(paths: Sequence[Path]) -> list[Report]:
    found: dict[int, Report] = {}
    first: ShardInfo | None = None
    for path in paths:
        report = read_report(path)
        if report.shard is None or report.estimate:
            cause = report.errors[0] if report.errors else "write it with --shard I/N --json FILE"
            raise InputError.at(str(path), f"holds no shard's samples: {cause}")
        first = first or report.shard
        if (report.shard.total, report.shard.plan) != (first.total, first.plan):
            raise InputError.at(str(path), f"is from another plan than {paths[0]}")
        if found.setdefault(report.shard.number, report) is not report:
            raise InputError.at(str(path), f"repeats shard {report.shard.number}/{first.total}")
    if first is None:
        raise MustkeepError("there is no shard report to merge")
    if missing := [f"{n}/{first.total}" for n in range(1, first.total + 1) if n not in found]:
        raise MustkeepError(f"shard {', '.join(missing)} is missing; run it again, then merge")
    return [found[number] for number in sorted(found)]


def _join(suite: Suite, parts: Sequence[Suite], report: Report) -> None:
    """`parts` start with the shard that was dealt this suite's first document."""
    rounds = itertools.zip_longest(*(part.documents for part in parts))
    documents: list[Document] = [each for hand in rounds for each in hand if each]
    suite.warnings = _union(part.warnings for part in parts)
    suite.errors = _union(part.errors for part in parts)
    drew = [part for part in parts if part.documents]
    for role in ("model", "base_model", "judge"):
        infos = [info for part in drew if (info := getattr(part, role))]
        answered = [info for info in infos if info.snapshots]
        setattr(suite, role, next(iter(answered or infos), None))
        if answered and not set.intersection(*(set(info.snapshots) for info in answered)):
            names = ", ".join(_union(info.snapshots for info in answered))
            suite.warnings.append(f"The shards were answered by different snapshots: {names}.")
    suite.state = drew[0].state if drew else suite.state
    suite.documents = documents
    if documents:
        decide_suite(suite, report.errors)


def _total_usage(parts: Sequence[Usage]) -> Usage:
    counts = {
        name: sum(getattr(part, name) for part in parts)
        for name in Usage.model_fields
        if name != "cost"
    }
    costs = [part.cost for part in parts if part.cost is not None]
    return Usage(**counts, cost=sum(costs) if len(costs) == len(parts) else None)


def _union(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    return list(dict.fromkeys(itertools.chain.from_iterable(lists)))
