"""GitHub's objects, and the only place that calls its API.

PyGithub's own retries repeat a POST, which duplicates comments, and can sleep for an hour, and
its objects fetch behind the caller's back. So this uses its requester, and retries by itself.
"""

import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from time import monotonic, sleep, time
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from grader.core.errors import MustkeepError

if TYPE_CHECKING:
    from github import GithubException
    from github.Requester import Requester


# Commits are handed to git, so nothing else may pass for one.
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


class Resource(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: object) -> object:
        if isinstance(data, dict):
            return {name: value for name, value in data.items() if value is not None}
        return data


class User(Resource):
    login: str = "ghost"  # as GitHub shows a deleted account


class Label(Resource):
    name: str = ""


class Repository(Resource):
    full_name: str = ""
    default_branch: str | None = None


class Head(Resource):
    sha: Sha
    ref: str = ""
    repo: Repository = Repository()  # nameless once a fork is deleted


class Base(Resource):
    """The base branch, which is needed only where there is no test merge."""

    sha: Sha | None = None
    ref: str = ""


class PullRequest(Resource):
    number: int
    head: Head
    base: Base = Base()
    user: User = User()
    labels: list[Label] | None = None  # None where GitHub does not say
    merged_at: str | None = None

    def is_from(self, repository: str) -> bool:
        return bool(repository) and self.head.repo.full_name.casefold() == repository.casefold()

    @property
    def is_from_dependabot(self) -> bool:
        return self.user.login == "dependabot[bot]"

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name for label in self.labels or [])


class Comment(Resource):
    id: int
    body: str = ""
    user: User = User()
    updated_at: AwareDatetime | None = None
    path: str = ""  # of a review comment
    line: int = 0  # none once its lines have changed


class ChangedFile(Resource):
    filename: str
    patch: str = ""  # none where it is binary or large


class IssueEvent(Resource):
    id: int = 0
    event: str
    created_at: AwareDatetime
    actor: User = User()
    label: Label = Label()


class App(Resource):
    slug: str = "github-actions"


class CheckOutput(Resource):
    summary: str = ""


class CheckRun(Resource):
    id: int
    external_id: str = ""
    app: App = App()
    output: CheckOutput = CheckOutput()


class WorkflowRun(Resource):
    event: str
    head_sha: Sha
    created_at: AwareDatetime
    head_repository: Repository = Repository()


WORKFLOW_BOT = "github-actions[bot]"
_PAUSES = (0.25, 0.5, 1.0)  # before each further attempt
_PATIENCE = 90.0  # seconds that a whole run may lose to failed requests and waiting
_RATE_LIMIT_WAIT = 60.0  # GitHub's advice where no header says how long

_Value = TypeVar("_Value")
_Resource = TypeVar("_Resource", bound=Resource)


class GitHubError(MustkeepError):
    """A request failed. With `wait`, it may succeed after that many seconds."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait

    @property
    def refused(self) -> bool:
        """Tells whether the token lacks the permission."""
        return self.status in (403, 404) and self.wait is None


class GitHub:
    """One repository. Every method raises GitHubError, and nothing else, when GitHub fails."""

    def __init__(self, api_url: str, repository: str, token: str) -> None:
        self.repository = repository
        self._api_url = api_url
        self._repo = f"/repos/{repository}"
        self._token = token
        self._patience = _PATIENCE

    def pull_request(self, number: int) -> PullRequest:
        return _parse(PullRequest, self._get(f"{self._repo}/pulls/{number}")[1])

    def pull_requests_with(self, commit: str) -> list[PullRequest]:
        return self._list(PullRequest, f"commits/{commit}/pulls")

    def issue_events(self, number: int) -> list[IssueEvent]:
        return self._list(IssueEvent, f"issues/{number}/events")

    def workflow_runs(self, branch: str, before: datetime) -> list[WorkflowRun]:
        """Lists the branch's last hundred runs before that time."""
        created = f"<{before.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        query = {"branch": branch, "created": created}
        return self._list(WorkflowRun, "actions/runs", query, key="workflow_runs", pages=1)

    def check_runs(self, commit: str, name: str) -> list[CheckRun]:
        query = {"check_name": name, "filter": "all"}
        return self._list(CheckRun, f"commits/{commit}/check-runs", query, key="check_runs")

    def create_check_run(self, fields: Mapping[str, object]) -> None:
        # Safe to repeat: of check runs with one name, GitHub shows the last.
        self.retrying(lambda: self._request("POST", f"{self._repo}/check-runs", body=fields))

    def comments(self, number: int) -> list[Comment]:
        return self._list(Comment, f"issues/{number}/comments")

    def create_comment(self, number: int, text: str) -> Comment:
        """Tries only once, as a request that failed may still have created the comment."""
        path = f"{self._repo}/issues/{number}/comments"
        return _parse(Comment, self._request("POST", path, body={"body": text})[1])

    def edit_comment(self, id: int, text: str) -> None:
        """Tries only once, as a newer run may have written by the next attempt."""
        self._request("PATCH", f"{self._repo}/issues/comments/{id}", body={"body": text})

    def delete_comment(self, id: int, kind: Literal["issues", "pulls"] = "issues") -> None:
        self.retrying(lambda: self._request("DELETE", f"{self._repo}/{kind}/comments/{id}"))

    def pull_files(self, number: int) -> list[ChangedFile]:
        return self._list(ChangedFile, f"pulls/{number}/files")

    def review_comments(self, number: int) -> list[Comment]:
        return self._list(Comment, f"pulls/{number}/comments")

    def create_review_comment(self, number: int, fields: Mapping[str, object]) -> None:
        self._request("POST", f"{self._repo}/pulls/{number}/comments", body=fields)

    @cached_property
    def login(self) -> str:
        """Finds whose token this is. An app's token may not ask for /user, but GraphQL tells."""
        try:
            return _parse(User, self._get("/user")[1]).login
        except GitHubError as error:
            if not error.refused:
                raise
        with suppress(GitHubError, KeyError, TypeError):
            query = {"query": "{ viewer { login } }"}
            answer = self._request("POST", self._requester.graphql_url, body=query)[1]
            return _parse(User, answer["data"]["viewer"]).login.removesuffix("[bot]") + "[bot]"
        return WORKFLOW_BOT

    def is_own(self, comment: Comment) -> bool:
        return comment.user.login == WORKFLOW_BOT or comment.user.login == self.login

    def retrying(self, attempt: Callable[[], _Value]) -> _Value:
        """Repeats the attempt through outages and short rate limits."""
        for pause in _PAUSES:
            try:
                return attempt()
            except GitHubError as error:
                if error.wait is None or (wait := max(pause, error.wait)) > self._patience:
                    raise
                self._patience -= wait
                sleep(wait)
        return attempt()

    def _list(
        self,
        kind: type[_Resource],
        path: str,
        query: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        pages: int | None = None,
    ) -> list[_Resource]:
        found: list[_Resource] = []
        for page in itertools.count(1):
            paging = {"per_page": 100, "page": page}
            headers, data = self._get(f"{self._repo}/{path}", {**(query or {}), **paging})
            items = data.get(key) if key and isinstance(data, dict) else data
            if not isinstance(items, list):
                raise GitHubError(f"GitHub's answer for {path} is not a list")
            found += (_parse(kind, item) for item in items)
            if not items or page == pages or 'rel="next"' not in headers.get("link", ""):
                break
        return found

    def _get(self, path: str, query: dict[str, object] | None = None) -> tuple[dict[str, str], Any]:
        try:
            return self.retrying(lambda: self._request("GET", path, query))
        except GitHubError as error:
            # These attempts are spent; a caller that retries must not multiply them.
            if error.wait is not None:
                raise GitHubError(str(error)) from None
            raise

    def _request(
        self, verb: str, path: str, query: dict[str, object] | None = None, body: object = None
    ) -> tuple[dict[str, str], Any]:
        if not self._token:
            raise GitHubError("the github-token input is empty")
        if self._patience <= 0:
            raise GitHubError("GitHub does not answer")
        from github import GithubException

        started = monotonic()
        try:
            return self._requester.requestJsonAndCheck(verb, path, query, input=body)
        except GithubException as error:
            failure = _failure(error)
        # Connection errors, broken JSON, and PyGithub's complaints about an address or redirect.
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            failure = GitHubError(f"no usable answer from GitHub ({type(error).__name__})", wait=0)
        self._patience -= monotonic() - started
        raise failure

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth, Github

        return Github(
            auth=Auth.Token(self._token),
            base_url=self._api_url,
            user_agent="mustkeep",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester


def _parse(kind: type[_Resource], data: object) -> _Resource:
    try:
        return kind.model_validate(data)
    except ValidationError:
        raise GitHubError(f"GitHub's answer is not a {kind.__name__}") from None


def _failure(error: "GithubException") -> GitHubError:
    said = str(error.data.get("message", "")) if isinstance(error.data, dict) else ""
    message = f"GitHub answered {error.status} {' '.join(said.split())[:200]}".strip()
    headers = error.headers or {}
    wait = None
    # https://docs.github.com/en/rest/using-the-rest-api/rate-limits-for-the-rest-api
    if error.status in (403, 429):
        if str(headers.get("retry-after", "")).isdigit():
            wait = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            reset = str(headers.get("x-ratelimit-reset", ""))
            wait = max(int(reset) - time(), 0) + 1 if reset.isdigit() else _RATE_LIMIT_WAIT
        elif error.status == 429 or "rate limit" in said.lower():
            wait = _RATE_LIMIT_WAIT
    elif error.status >= 500:
        wait = 0
    return GitHubError(message, error.status, wait)
