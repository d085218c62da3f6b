"""What a run has to tell its reader, as values. `report/sentences/` turns each into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, dataclass_transform

from grader.core.errors import Problem
from grader.core.results import Count


@dataclass_transform(frozen_default=True)
class Note:
    """The base of every note. Each subclass is a dataclass of the facts to be told."""

    def __init_subclass__(cls) -> None:
        # Each generated method slows every start, so the rest are shared and mypy checks freezing.
        dataclass(eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))


Remark = Note | Problem | str  # a str is the message of an error, which has its own words


class NoBase(Note):
    cause: str
    documents: Sequence[str] = ()  # none where no document has a base


class SnapshotReplaced(Note):
    model: str
    outdated: Sequence[str]
    current: Sequence[str]


class ModelChanged(Note):
    """Fresh summaries of base lack what its cached ones kept."""

    model: str
    rows: Sequence[tuple[str, str]]  # document and label; none for a loss across the suite


class ShardSnapshotsDiffer(Note):
    snapshots: Sequence[str]


class ScheduledRun(Note):
    pass


class NothingOnRecord(Note):
    pass


class ModelUpdated(Note):
    model: str
    before: Sequence[str]
    now: Sequence[str]


class SilentUpdate(Note):
    pass


class SlowSlide(Note):
    document: str
    label: str
    head: Count
    best: Count
    commit: str


class CauseFound(Note):
    kind: Literal["one", "together", "each", "none"]
    parts: Sequence[str]
    label: str
    is_forbidden: bool
    is_partial: bool
    head: Count
    undone: Count


class NoCauseFound(Note):
    label: str
    parts: int
    summaries: int


class SearchCutShort(Note):
    pass


class CauseNotSought(Note):
    because: Remark


class ExplainBudgetSpent(Note):
    requests: int


class TooManyParts(Note):
    most: int


class ParameterRefused(Note):
    model: str
    name: str  # of a parameter, a response format or a role


class TokenLimitRefused(Note):
    model: str
    name: str
    instead: str | None


class ParameterIgnored(Note):
    model: str
    name: str


class LimitSpentOnReasoning(Note):
    model: str


class DocumentsCut(Note):
    model: str


class EnglishOnlyJudge(Note):
    pass


class CacheUnwritable(Note):
    folder: str
    cause: str | None


class CacheCommitted(Note):
    folder: str


class LostAt(Note):
    label: str
    call: int  # 0 before any call, a call's number, or one more than the last
    calls: int
    last_kept: int  # the last call whose answer has the fact


class SameRequests(Note):
    outputs_differ: bool


class UsageUnreported(Note):
    model: str


class RecordOfOtherCode(Note):
    commit: str


class ProgramNotShown(Note):
    suite: str
    is_recorded: bool


class RequestsUnknown(Note):
    suite: str
    document: str
    cause: str


class LaterCallsUnknown(Note):
    pass


class CallsUnknown(Note):
    pass


class NotRecorded(Note):
    is_program: bool  # or else a service


class NoCallToBlame(Note):
    pass


class CallIsNew(Note):
    call: int


class CallUnchanged(Note):
    call: int
