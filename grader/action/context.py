"""The values that every part of one run of the Action shares."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grader.action.events import Event
from grader.action.inputs import Inputs
from grader.action.publish.annotations import Annotation
from grader.action.publish.github import GitHub
from grader.action.publish.job import RunnerJob
from grader.action.publish.stamp import Grant
from grader.action.runner import Runner
from grader.action.workspace import Workspace
from grader.core.results import Report


@dataclass(frozen=True)
class JobContext:
    runner: Runner
    inputs: Inputs
    github: GitHub
    job: RunnerJob
    workspace: Workspace

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "JobContext":
        runner, inputs = Runner.read(environment), Inputs(environment)
        return cls(
            runner,
            inputs,
            GitHub(runner.api_url, runner.repository, inputs.token),
            RunnerJob(sys.stdout, inputs.secrets, runner.output, runner.step_summary),
            Workspace(runner.workspace.resolve(), inputs.working_directory),
        )


@dataclass(frozen=True)
class Result:
    """What a run has to publish."""

    report: Report  # with every secret hidden
    event: Event | None = None  # None where it could not be read
    annotations: Sequence[Annotation] = ()
    grant: Grant | None = None
    packed: str = ""  # the report before any label, for a job without a key to adopt
    news: bool = True  # worth a comment where there is none yet
