"""Joins the samples of several runners into the report of a single run."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from grader.core.errors import InputError, MustkeepError
from grader.core.lists import unique
from grader.core.results import Report, Suite, Usage, overall_verdict
from grader.gate.suite import decide

_Item = TypeVar("_Item")


def merge_reports(paths: Sequence[Path]) -> Report:
    shards = _complete_set(paths)
    errors = _union(shard.errors for shard in shards)
    suites, dealt = [], 0
    for parts in zip(*(shard.suites for shard in shards), strict=True):
        first = dealt % len(parts)
        dealt += sum(len(part.documents) for part in parts)
        suites.append(_joined(parts[0], [*parts[first:], *parts[:first]]))
    lacked_keys = all(shard.missing_key and shard.verdict == "skipped" for shard in shards)
    is_untested = any(shard.untested_blocks for shard in shards)
    verdict = overall_verdict(suites, bool(errors) or is_untested, shards[0].unguarded_blocks)
    return shards[0].replace(
        verdict="skipped" if lacked_keys and not is_untested else verdict,
        suites=suites,
        warnings=_union(shard.warnings for shard in shards),
        errors=errors,
        untested=_union(shard.untested for shard in shards),
        untested_blocks=is_untested,
        missing_key=any(shard.missing_key for shard in shards),
        usage=_total_usage([shard.usage for shard in shards]),
        shard=None,
        accepted=None,
    )


def _read_report(path: Path) -> Report:
    try:
        return Report.from_json(path.read_bytes())
    except OSError as error:
        raise InputError.at(str(path), f"cannot be read: {error.strerror}") from None
    except ValidationError:
        raise InputError.at(str(path), "is not a report written by mustkeep --json") from None


def _complete_set(paths: Sequence[Path]) -> list[Report]:
    found: dict[int, Report] = {}
    plans = set()
    for path in paths:
        report = _read_report(path)
        if (shard := report.shard) is None or report.estimate:
            cause = report.errors[0] if report.errors else "write it with --shard I/N --json FILE"
            raise InputError.at(str(path), f"holds no shard's samples: {cause}")
        plans.add((total := shard.total, shard.plan))
        if len(plans) > 1:
            raise InputError.at(str(path), f"is from another plan than {paths[0]}")
        if found.setdefault(shard.number, report) is not report:
            raise InputError.at(str(path), f"repeats shard {shard.number}/{total}")
    numbers = range(1, total + 1)
    if missing := [f"{number}/{total}" for number in numbers if number not in found]:
        raise MustkeepError(f"shard {', '.join(missing)} is missing; run it again, then merge")
    return [found[number] for number in numbers]


def _joined(suite: Suite, parts: Sequence[Suite]) -> Suite:
    """Joins one suite's parts, which start with the shard that had its first document."""
    drew = [part for part in parts if part.documents]
    warnings = _union(part.warnings for part in parts)
    fields: dict[str, object] = {"errors": _union(part.errors for part in parts)}
    for role in ("model", "base_model", "judge"):
        infos = [info for part in drew if (info := getattr(part, role))]
        answered = [info for info in infos if info.snapshots]
        fields[role] = next(iter(answered or infos), None)
        if answered and not set.intersection(*(set(info.snapshots) for info in answered)):
            snapshots = ", ".join(_union(info.snapshots for info in answered))
            warnings.append(f"The shards were answered by different snapshots: {snapshots}.")
    suite = suite.replace(**fields, warnings=warnings)
    if not drew:
        return suite
    rounds = itertools.zip_longest(*(part.documents for part in parts))
    documents = [document for turn in rounds for document in turn if document]
    diff = max((part.diff for part in drew), key=len)
    return decide(suite.replace(documents=documents, state=drew[0].state, diff=diff))


def _total_usage(parts: Sequence[Usage]) -> Usage:
    columns = {name: [getattr(part, name) for part in parts] for name in Usage.model_fields}
    return Usage(**{name: sum(values) for name, values in columns.items() if None not in values})


def _union(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    return unique(itertools.chain(*lists))
