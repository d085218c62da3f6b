"""The one settings model behind the command line's flags and the Action's inputs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from grader.core import limits
from grader.core.errors import MustkeepError
from grader.core.options import GateName

SampleCount = Annotated[int, Field(ge=1, le=limits.MAX_SAMPLES)]
_NOT_A_URL = "must be an http:// or https:// address"


class Shard(NamedTuple):
    number: int  # from 1
    total: int


class Settings(BaseModel):
    """A flag or input has its field's name, with hyphens. None means "not given"."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    config: str | None = None
    prompt: str | None = None
    fixtures: str | None = None
    document_var: str | None = None
    model: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    judge: str | None = None
    samples: SampleCount | None = None
    max_samples: SampleCount | None = None
    gate: GateName | None = None
    accept: bool = False

    base_url: str | None = None
    api_key: SecretStr | None = None
    judge_base_url: str | None = None
    judge_api_key: SecretStr | None = None
    on_missing_key: Literal["error", "skip"] = "error"

    target_url: str | None = None
    base_target_url: str | None = None
    target_body: str | None = None
    target_query: str | None = None
    target_field: str | None = None
    target_header: SecretStr | None = None
    target_command: str | None = None
    watch: tuple[str, ...] = ()

    concurrency: Annotated[int, Field(ge=1, le=limits.MAX_CONCURRENCY)] = 16
    cache_dir: Path | None = None
    no_cache: bool = False
    dry_run: bool = False
    max_requests: Annotated[int, Field(ge=0)] | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None  # seconds, for the whole run
    shard: Shard | None = None
    explain: bool = False
    explain_budget: Annotated[int, Field(ge=0)] = 300  # requests

    @classmethod
    def parse(cls, given: Mapping[str, object], environment: Mapping[str, str]) -> "Settings":
        """Settings from flags or inputs, where a blank value counts as not given."""
        values: dict[str, object] = {}
        from_environment = {
            "api_key": environment.get("OPENAI_API_KEY"),
            "base_url": environment.get("OPENAI_BASE_URL"),
            "judge_api_key": environment.get("MUSTKEEP_JUDGE_API_KEY"),
            "target_header": environment.get("MUSTKEEP_TARGET_HEADER"),
        }
        for name, raw in (*from_environment.items(), *given.items()):
            value = raw.strip() if isinstance(raw, str) else raw
            if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
                raise MustkeepError(f"{name.replace('_', '-')}: is not valid UTF-8")
            if value not in (None, ""):
                values[name] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            causes = (
                f"{str(each['loc'][0]).replace('_', '-')}: "
                + each["msg"].removeprefix("Value error, ").replace("Input should", "must")
                for each in error.errors()
            )
            raise MustkeepError("\n".join(causes)) from None

    @property
    def has_target(self) -> bool:
        """Whether a service or a program writes the summaries, not a prompt."""
        return bool(self.target_url or self.target_command)

    def secrets(self) -> list[str]:
        """Values that must appear in no output."""
        given = (self.api_key, self.judge_api_key, self.target_header)
        return [secret.get_secret_value() for secret in given if secret]

    @field_validator("base_url", "judge_base_url", "target_url", "base_target_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            raise ValueError(_NOT_A_URL) from None
        if not valid:
            raise ValueError(_NOT_A_URL)
        return url

    @field_validator("watch", mode="before")
    @classmethod
    def _one_path_a_line(cls, value: object) -> object:
        if isinstance(value, str):
            return [line.strip() for line in value.splitlines() if line.strip()]
        return value

    @field_validator("shard", mode="before")
    @classmethod
    def _number_of_total(cls, value: object) -> Shard:
        written = re.fullmatch(r"(\d+)\s*/\s*(\d+)", str(value))
        if not written or not 1 <= int(written[1]) <= int(written[2]):
            raise ValueError("must be I/N with I from 1 to N, such as 2/4")
        return Shard(int(written[1]), int(written[2]))
