"""The runner's variables for this job."""

from collections.abc import Mapping
from pathlib import Path

from grader.action.publish.resources import Resource


class Runner(Resource):
    """The variables by their names, in lower case and without `GITHUB_`.

    https://docs.github.com/en/actions/reference/workflows-and-actions/variables
    """

    event_name: str = ""
    event_path: Path | None = None
    repository: str = ""
    sha: str = ""
    ref: str = ""
    workflow_ref: str = ""
    run_id: int = 0
    run_attempt: int = 1
    api_url: str = "https://api.github.com"
    server_url: str = "https://github.com"
    workspace: Path = Path()
    runner_temp: Path | None = None
    output: Path | None = None
    step_summary: Path | None = None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Runner":
        return cls.model_validate(
            {
                name.removeprefix("GITHUB_").lower(): value.rstrip("/") or None
                for name, value in environment.items()
                if name.startswith(("GITHUB_", "RUNNER_"))
            }
        )

    @property
    def workflow_file(self) -> str:
        return self.workflow_ref.partition("@")[0].removeprefix(f"{self.repository}/")

    @property
    def run_url(self) -> str | None:
        url = f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"
        return url if self.run_id else None
