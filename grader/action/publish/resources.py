"""The parts of GitHub's objects that mustkeep reads. Events and the API share these shapes."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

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
    login: str


class Label(Resource):
    name: str


class Repository(Resource):
    full_name: str | None = None
    default_branch: str | None = None


class Head(Resource):
    sha: Sha
    ref: str = ""
    repo: Repository | None = None  # None once a fork is deleted


class Base(Resource):
    """The base branch, which is needed only where there is no test merge."""

    sha: Sha | None = None
    ref: str = ""


class PullRequest(Resource):
    number: int
    head: Head
    base: Base = Base()
    user: User | None = None
    labels: list[Label] | None = None  # None where GitHub does not say
    merged_at: str | None = None

    def is_from(self, repository: str) -> bool:
        source = self.head.repo and self.head.repo.full_name
        return bool(source) and str(source).casefold() == repository.casefold()

    @property
    def is_from_dependabot(self) -> bool:
        return self.user is not None and self.user.login == "dependabot[bot]"

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name for label in self.labels or [])


class Comment(Resource):
    id: int
    body: str | None = None
    user: User | None = None  # None for a deleted account
    updated_at: AwareDatetime | None = None


class IssueEvent(Resource):
    id: int = 0
    event: str
    created_at: AwareDatetime
    actor: User | None = None
    label: Label | None = None


class App(Resource):
    slug: str = ""


class CheckOutput(Resource):
    summary: str | None = None


class CheckRun(Resource):
    id: int
    external_id: str | None = None
    app: App | None = None
    output: CheckOutput | None = None


class WorkflowRun(Resource):
    event: str
    head_sha: Sha
    created_at: AwareDatetime
    head_repository: Repository | None = None
