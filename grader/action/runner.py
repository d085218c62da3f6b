"""The runner's variables for this job. Reading them cannot fail, so a failure can be reported."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Runner:
    event_name: str
    event_file: Path | None
    repository: str
    sha: str
    ref: str
    workflow: str  # the path of the running workflow's file
    run: int
    attempt: int
    api_url: str
    server_url: str
    workspace: Path
    temp: Path | None
    output_file: Path | None
    summary_file: Path | None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Runner":
        def text(name: str) -> str:
            return environment.get(name, "")

        def path(name: str) -> Path | None:
            return Path(text(name)) if text(name) else None

        def number(name: str, default: int) -> int:
            return int(text(name)) if text(name).isdecimal() else default

        repository = text("GITHUB_REPOSITORY")
        return cls(
            event_name=text("GITHUB_EVENT_NAME"),
            event_file=path("GITHUB_EVENT_PATH"),
            repository=repository,
            sha=text("GITHUB_SHA"),
            ref=text("GITHUB_REF"),
            workflow=text("GITHUB_WORKFLOW_REF").partition("@")[0].removeprefix(f"{repository}/"),
            run=number("GITHUB_RUN_ID", 0),
            attempt=number("GITHUB_RUN_ATTEMPT", 1),
            api_url=text("GITHUB_API_URL").rstrip("/") or "https://api.github.com",
            server_url=text("GITHUB_SERVER_URL").rstrip("/") or "https://github.com",
            workspace=(path("GITHUB_WORKSPACE") or Path.cwd()).resolve(),
            temp=path("RUNNER_TEMP"),
            output_file=path("GITHUB_OUTPUT"),
            summary_file=path("GITHUB_STEP_SUMMARY"),
        )

    @property
    def run_url(self) -> str | None:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run}" if self.run else None
