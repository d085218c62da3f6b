"""The history's format, and each fact's rates over time."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, Field, NonNegativeInt, ValidationError

from grader.config.text import decode_with_nuls
from grader.core.errors import InputError, Problem
from grader.core.results import Count, Report, Suite
from grader.core.stored import Stored, digest, stored_digest
from grader.gate.statistics import compare_counts
from grader.revisions.pair import Revisions

VERSION = 1


@dataclass(frozen=True, slots=True)  # a model would take ten times the memory
class RecordedFact:
    document: str
    label: str
    kind: str
    definition: str
    sent: str  # a hash of the request for its document
    kept: NonNegativeInt
    samples: NonNegativeInt
    fell: bool = False  # the run showed it to be worse than its base
    # Of a fact that the run chose, as a fixture writes it.
    entry: Annotated[dict[str, object] | None, Field(exclude_if=operator.not_)] = None

    @property
    def count(self) -> Count:
        return Count(self.kept, self.samples)

    def __post_init__(self) -> None:
        if not self.samples or self.kept > self.samples:
            raise ValueError("impossible counts")


class _Versioned(Stored):
    version: int


class RunRecord(_Versioned):
    """One suite in one run. It holds no summary and no document."""

    commit: str
    uncommitted: bool = False  # the work tree differed from the commit
    committed: AwareDatetime
    date: AwareDatetime
    scheduled: bool = False
    suite: str
    former_suite: str | None = None  # its id before this commit renamed its prompt
    prompt: str
    prompt_hash: str
    model: str
    snapshots: list[str]
    judge: str | None  # its identity
    facts: list[RecordedFact]

    @property
    def identity(self) -> str:
        """Gives a hash that a re-run shares. A scheduled run's differs by day and by falls."""
        day = (self.date.date(), [fact.fell for fact in self.facts]) if self.scheduled else None
        tested = [(fact.document, fact.label, fact.definition) for fact in self.facts]
        models = (self.snapshots, self.judge)
        return digest(self.suite, self.commit, self.prompt_hash, models, tested, day)


class Parsed(NamedTuple):
    records: list[RunRecord]  # oldest first
    skipped: list[Problem]


def records_of(report: Report, revisions: Revisions) -> list[RunRecord]:
    """Makes a record for each measured suite, without the rows that could not be judged."""
    if report.shard or report.partial or report.estimate:
        return []
    now = datetime.now(UTC).replace(microsecond=0)
    git = revisions.git
    commit = report.head or (git and git.commit("HEAD")) or ""
    committed = now
    if git and commit:
        committed = datetime.fromtimestamp(int(git.text("log", "-1", "--format=%ct", commit)), UTC)
    edited = set(git.changed(commit, None)) if git and commit and not report.head else set()
    return [
        RunRecord(
            version=VERSION,
            commit=commit,
            uncommitted=not commit or not edited.isdisjoint(suite.files),
            committed=committed,
            date=now,
            scheduled=report.drift,
            suite=suite.id,
            former_suite=suite.base_id,
            prompt=suite.prompt,
            prompt_hash=suite.prompt_hash,
            model=suite.model.name,
            snapshots=suite.model.snapshots,
            judge=suite.judge.identity if suite.judge else None,
            facts=facts,
        )
        for suite in report.suites
        if suite.model and (facts := _facts(suite))
    ]


def _facts(suite: Suite) -> list[RecordedFact]:
    return [
        RecordedFact(
            document=document.id,
            label=row.label,
            kind=row.kind,
            definition=row.definition,
            sent=document.sent,
            kept=row.head.kept,
            samples=row.head.samples,
            fell=row.has_dropped and not row.unconfirmed,
            entry=row.entry,
        )
        for document in suite.documents
        for row in document.facts
        if not (document.removed or row.change == "removed")
        if row.status != "error" and row.head.samples and row.kind != "shape"
    ]


def parse(data: bytes, path: str) -> Parsed:
    """Reads a history. A damaged line costs its record alone, but some line must be good."""
    records: dict[str, RunRecord] = {}
    skipped, zeroed = [], []
    lines = re.finditer(r".*\n?", decode_with_nuls(data, path))
    del data  # a long history is not held twice
    for number, line in enumerate(lines, 1):
        parts = re.split("\0+", line[0])  # a record may follow them
        if parts[1:]:
            zeroed.append(Problem(path, "has NUL bytes, as a crash leaves", number))
        for part in filter(str.strip, parts):
            try:
                if (version := _Versioned.from_json(part).version) == VERSION:
                    record = RunRecord.from_json(part)
                    records.setdefault(record.identity, record)
                else:
                    cause = f"has history format {version}, which needs a newer mustkeep"
                    skipped.append(Problem(path, cause, number))
            except ValidationError:
                skipped.append(Problem(path, "is not a mustkeep history record", number))
    if skipped and not records:
        raise InputError(skipped[:1])
    # Racing jobs can finish out of order.
    ordered = sorted(records.values(), key=lambda record: (record.committed, record.date))
    return Parsed(ordered, skipped + zeroed)


def addition(data: bytes, path: str, records: Iterable[RunRecord]) -> bytes:
    """Returns what to append to a history so that it holds these records once."""
    known = {record.identity for record in parse(data, path).records}
    new = [record for record in records if record.identity not in known]
    lines = "".join(record.model_dump_json(by_alias=True) + "\n" for record in new).encode()
    torn = lines and data and not data.endswith(b"\n")
    return b"\n" + lines if torn else lines


_JUDGED_KINDS = ("claim", "grounded")


class Key(NamedTuple):
    suite: str
    document: str
    label: str


class HistoryPoint(NamedTuple):
    record: RunRecord
    fact: RecordedFact
    broken: str | None  # why it cannot be compared with the point before
    fell: bool

    def ran_other_code(self, prompt_hash: str) -> bool:
        """Tells whether it is of a service or a program, at another revision than that hash."""
        # Such a suite has no request to hash, and hashes its address or command in that place.
        is_target = self.fact.sent == stored_digest(self.record.prompt)
        return is_target and self.record.prompt_hash != prompt_hash


AllSeries = Mapping[Key, list[HistoryPoint]]


def all_series(records: Iterable[RunRecord]) -> dict[Key, list[HistoryPoint]]:
    """Groups the records by fact, under each suite's latest id, so that renames break nothing."""
    series: dict[Key, list[HistoryPoint]] = defaultdict(list)
    levels: dict[Key, Count] = {}  # the pooled rate since it last moved
    for record in records:
        for fact in record.facts:
            key = Key(record.suite, fact.document, fact.label)
            former = key._replace(suite=record.former_suite or record.suite)
            if key not in series and former in series:
                series[key], levels[key] = series.pop(former), levels[former]
            points = series[key]
            broken = break_after(points[-1], fact.definition, record.judge) if points else None
            level, count = levels.get(key, Count()), fact.count
            move = compare_counts(level, count) if points and not broken else None
            fell = move == "worse" or (fact.fell and not broken)
            steady = move == "unclear" and not fell
            levels[key] = level + count if steady else count
            points.append(HistoryPoint(record, fact, broken, fell))
    return dict(series)


def series_of(series: AllSeries, suite: Suite, document: str, label: str) -> list[HistoryPoint]:
    names = (Key(name, document, label) for name in (suite.id, suite.base_id) if name)
    return next((series[key] for key in names if key in series), [])


def break_after(point: HistoryPoint, definition: str, judge: str | None) -> str | None:
    """Says why a later measurement is not of the same thing, if it is not."""
    if point.fact.definition != definition:
        return "the fact's definition or its document changed"
    if point.fact.kind in _JUDGED_KINDS and point.record.judge != judge:
        return "the judge changed"
    return None


def since_last_step(points: Sequence[HistoryPoint]) -> Sequence[HistoryPoint]:
    """Returns the latest points that have no break and no known fall between them."""
    steps = [position for position, point in enumerate(points) if point.broken or point.fact.fell]
    return points[max(steps, default=0) :]
