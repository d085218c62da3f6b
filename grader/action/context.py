"""The values that every part of one run of the Action shares."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.action.events import Event
from grader.action.inputs import Inputs
from grader.action.publish.github import GitHub
from grader.action.publish.job import RunnerJob
from grader.action.publish.stamp import Grant
from grader.action.runner import Runner
from grader.action.workspace import Workspace
from grader.core.errors import Problem
from grader.core.results import Report

Spot = tuple[str | None, int | None]  # a file and a line


@dataclass(frozen=True)
class Context:
    runner: Runner
    inputs: Inputs
    github: GitHub
    job: RunnerJob
    workspace: Workspace

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Context":
        runner, inputs = Runner.read(environment), Inputs(environment)
        return cls(
            runner,
            inputs,
            GitHub(runner.api_url, runner.repository, inputs.token),
            RunnerJob(sys.stdout, inputs.secrets, runner.output_file, runner.summary_file),
            Workspace(runner.workspace, inputs.working_directory),
        )


@dataclass(frozen=True)
class Result:
    report: Report
    event: Event | None = None  # None where it could not be read
    problems: tuple[Problem, ...] = ()  # the report's errors, with their files and lines
    grant: Grant | None = None
    packed: str = ""  # the report before any label, for a job without a key to adopt
    places: Mapping[Spot, Spot] = field(default_factory=dict)  # of the test merge, in head
    news: bool = True  # worth a comment where there is none yet
