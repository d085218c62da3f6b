"""The history format: one JSON object a line. Every release must go on reading version 1."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import AwareDatetime, NonNegativeInt, ValidationError

from grader.core.errors import InputError, Problem
from grader.core.results import Count, Report, Suite
from grader.core.stored import Stored, digest
from grader.inputs.files.text import decode_with_nuls
from grader.inputs.revisions.pair import Revisions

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

    @property
    def count(self) -> Count:
        return Count(kept=self.kept, samples=self.samples)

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
        """A run and its re-run share this hash. A scheduled one differs by day and by falls."""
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
            fell=row.status in ("lost", "unstable") and not row.unconfirmed,
        )
        for document in suite.documents
        for row in document.facts
        if not (document.removed or row.change == "removed")
        if row.status != "error" and row.head.samples
    ]


def parse(data: bytes, path: str) -> Parsed:
    """A damaged line costs that record alone. A file with no good line is not a history."""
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
