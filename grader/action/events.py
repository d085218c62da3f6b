"""The runner's variables, and the event that started the job."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError, model_validator

from grader.action.github import Label, PullRequest, Repository, Resource, Sha, User
from grader.core.errors import MustkeepError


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


class MergeGroup(Resource):
    base_sha: Sha
    head_sha: Sha
    head_ref: str = ""
    base_ref: str | None = None


class Payload(Resource):
    action: str | None = None
    pull_request: PullRequest | None = None
    label: Label = Label()
    sender: User = User()
    merge_group: MergeGroup | None = None
    ref: str | None = None
    before: Sha | None = None
    after: Sha | None = None
    repository: Repository = Repository()
    inputs: dict[str, object] = {}  # of a manual run

    @model_validator(mode="before")
    @classmethod
    def _number_the_pull_request(cls, data: object) -> object:
        """An event states the number twice, and either will do."""
        if isinstance(data, dict) and isinstance(pull := data.get("pull_request"), dict):
            return data | {"pull_request": {"number": data.get("number")} | pull}
        return data


@dataclass(frozen=True)
class PullEvent:
    """A pull request. In a manual run it comes from the API, and the job is not its check."""

    pull: PullRequest
    manual: bool = False
    merge: str | None = None  # GitHub's test merge, where the job runs on it
    label: str = ""  # that this event gave
    sender: str = ""

    @property
    def head(self) -> str:
        return self.pull.head.sha

    def gives(self, label: str) -> bool:
        return self.label.casefold() == label


@dataclass(frozen=True)
class Queue:
    """Pull requests in a merge queue."""

    base: str  # the entry ahead, or else the target branch
    head: str
    ref: str
    target: str | None  # the branch that the queue merges into


@dataclass(frozen=True)
class Push:
    before: str | None  # None for a new branch
    head: str | None  # None for a deleted one
    ref: str
    default_branch: str | None

    @property
    def on_default_branch(self) -> bool:
        return self.ref == f"refs/heads/{self.default_branch}"


@dataclass(frozen=True)
class Snapshot:
    """One commit, on a schedule or by hand."""

    scheduled: bool
    default_branch: str | None


Event = PullEvent | Queue | Push | Snapshot


def read_payload(file: Path | None) -> Payload:
    if file is None:
        raise MustkeepError(
            "GITHUB_EVENT_PATH is not set; outside GitHub Actions, run `mustkeep compare`"
        )
    try:
        return Payload.model_validate_json(file.read_bytes())
    except OSError as error:
        raise MustkeepError(f"{file}: the event cannot be read: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        raise MustkeepError(f"{file}: not an event that GitHub sends: {cause}") from None


def interpret(runner: Runner, payload: Payload) -> Event:
    """What the payload leaves out is taken from the runner's variables."""
    default_branch = payload.repository.default_branch
    if payload.pull_request:
        merge = None if runner.event_name == "pull_request_target" else runner.sha or "HEAD"
        label = payload.label.name if payload.action == "labeled" else ""
        return PullEvent(
            payload.pull_request, merge=merge, label=label, sender=payload.sender.login
        )
    if group := payload.merge_group:
        ref = group.head_ref or runner.ref
        named = re.search(r"gh-readonly-queue/(.+)/pr-\d+-", ref)
        target = group.base_ref or (named[1] if named else default_branch)
        branch = target and target.removeprefix("refs/heads/")
        return Queue(group.base_sha, group.head_sha, ref, branch)
    if runner.event_name == "push" and (after := payload.after or runner.sha):
        ref = payload.ref or runner.ref
        return Push(_commit(payload.before), _commit(after), ref, default_branch)
    if runner.event_name in ("schedule", "workflow_dispatch"):
        return Snapshot(runner.event_name == "schedule", default_branch)
    raise MustkeepError(
        f"this '{runner.event_name}' event names nothing to test; run on pull_request, "
        "merge_group, push, schedule or workflow_dispatch, or give the pull-request input"
    )


def _commit(sha: str | None) -> str | None:
    return sha if sha and sha.strip("0") else None
