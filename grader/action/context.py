"""The Action's inputs, and the values that every part of one run shares."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.action.events import Event, Runner
from grader.action.github import GitHub
from grader.action.job import Annotation, RunnerJob, Workspace
from grader.action.publish import Grant, Poster
from grader.core import paths
from grader.core.errors import MustkeepError
from grader.core.results import Report
from grader.core.settings import SECRETS, VARIABLES, Settings, hyphenated
from grader.core.text import redact
from grader.models.providers import KEY_VARIABLES

REPORT_FORMATS = ("json", "markdown", "html", "junit")
_SECRET_INPUTS = (*map(hyphenated, SECRETS), "github-token")
_SECRET_VARIABLES = (
    *(VARIABLES[name].variable for name in SECRETS),
    *KEY_VARIABLES,
    "GITHUB_TOKEN",
)


class Inputs:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = dict(environment)
        self._given = {
            name.removeprefix("INPUT_").lower().replace("_", "-"): value.strip()
            for name, value in environment.items()
            if name.startswith("INPUT_") and value.strip()
        }
        self.token = self._given.get("github-token") or environment.get("GITHUB_TOKEN", "").strip()
        self.poster = Poster.of(self._given, lambda text: redact(text, self.secrets))
        self.merge = self._given.get("merge")
        self.is_shard = "shard" in self._given and not self.merge
        self.pull_request = self._given.get("pull-request", "")
        self.history_branch = self._given.get("history-branch", "mustkeep-history")
        self.working_directory = paths.join("", self._given.get("working-directory", ""))
        self.report_files = {
            name: self._given[name] for name in REPORT_FORMATS if name in self._given
        }

    @property
    def secrets(self) -> list[str]:
        values = [self._given.get(name, "") for name in _SECRET_INPUTS]
        values += (self._environment.get(name, "").strip() for name in _SECRET_VARIABLES)
        return [value for value in values if value]

    @property
    def history(self) -> bool:
        text = self._given.get("history", "false")
        if text.lower() not in ("true", "false"):
            raise MustkeepError(f"history: must be true or false, not '{text}'")
        return text.lower() == "true"

    def settings(self, folder: Path, temp: Path | None) -> Settings:
        """`folder` is where a relative cache folder starts; `temp` holds the default one."""
        given: dict[str, object] = {"explain": True}
        for field in Settings.model_fields:
            if (name := hyphenated(field)) in self._given:
                given[field] = self._given[name]
        if cache := self._given.get("cache-dir") or self._environment.get("MUSTKEEP_CACHE_DIR"):
            given["cache_dir"] = folder / Path(cache).expanduser()
        elif temp:
            given["cache_dir"] = temp / "mustkeep-cache"
        if self.merge and "shard" in given:
            raise MustkeepError("shard and merge belong in different jobs; give one of them")
        return Settings.parse(given, self._environment)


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
