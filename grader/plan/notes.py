"""What the plan has to tell: why a suite runs, and what a pull request does to its own test."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.core.cases import Check
from grader.core.errors import Problem
from grader.core.notes import Note
from grader.core.results import ChangeAction, ChangeSubject


class OwnChange(NamedTuple):
    """Something that the pull request changes about its own test."""

    subject: ChangeSubject
    action: ChangeAction
    note: Note


class FileChanged(Note):
    path: str


class ParameterChanged(Note):
    name: str
    before: object
    after: object


class VariablesChanged(Note):
    pass


class FixturesChanged(Note):
    pass


class NewSuite(Note):
    pass


class AlwaysRuns(Note):
    pass


class Untested(Note):
    change: ParameterChanged


class HiddenByFlag(Untested):
    pass


class HiddenByConfig(Untested):
    pass


class NeverSent(Untested):
    pass


class DocumentVarChanged(Note):
    before: str
    after: str | None  # None for a message of its own


class BaseFixturesUnread(Note):
    problem: Problem


class RemovedFactsUnchecked(Note):
    problem: Problem


class NothingBlocks(Note):
    pass


class OnlyKeyFacts(Note):
    pass


class SuiteRemoved(Note):
    id: str


class ConfigAddedOrRemoved(Note):
    file: str
    action: ChangeAction


class ConfigMoved(Note):
    before: str
    after: str


class ConfigHidden(Note):
    file: str
    by: str


class ConfigsLeftOut(Note):
    files: Sequence[str]


class SummariserChanged(Note):
    """A suite's command is edited, or takes the place of a prompt, or gives way to one."""

    before: str
    after: str


class LockFilesDiffer(Note):
    paths: Sequence[str]


class PromptMoved(Note):
    before: str
    after: str


class FixtureAddedOrRemoved(Note):
    id: str
    action: ChangeAction
    labels: Sequence[str]


class FixtureEdited(Note):
    id: str
    parts: Sequence[str]
    former_id: str


class FactAddedOrRemoved(Note):
    document: str | None  # None for a fact of the whole suite
    action: ChangeAction
    check: Check


class SettingChanged(Note):
    name: str
    before: object
    after: object


class JudgeChanged(SettingChanged):
    pass


class AnswerChanged(SettingChanged):
    pass


class MetricChanged(SettingChanged):
    pass


class FirstSettings(Note):
    file: str
    settings: Sequence[tuple[str, object]]
