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
