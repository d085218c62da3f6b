"""The options of a suite and of a run, each declared once.

`Settings` holds them all. A step asks only for its group: `RunScope`, `Access` or `Spending`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
)

from grader.core import limits
from grader.core.errors import MustkeepError
from grader.core.stored import Stored

GateName = Literal["regression", "strict", "report"]
Blocking = Literal["block", "report"]
NO_JUDGE = "none"  # in place of a judge's name
UnguardedMode = Literal["warn", "fail", "ignore"]
MetricName = Literal[
    "grounded", "faithfulness", "coherence", "coverage", "compression", "format", "figures"
]
USUAL_COVERAGE = 0.7
Style = Literal["bullets", "executive", "paragraph", "headline", "json"]


@dataclass(frozen=True)
class Target:
    """The range in which a metric's mean must lie. With no bound it is shown and does not gate."""

    low: float | None = None
    high: float | None = None

    @property
    def gates(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def bounds(self) -> str:
        """Puts a target that gates into words."""
        if self.high is None:
            return f"at least {self.low:g}"
        return f"at most {self.high:g}" if self.low is None else f"{self.low:g} to {self.high:g}"

    def miss(self, value: float) -> float:
        """Returns how far the value lies outside the range, or 0 if it is inside."""
        below = self.low - value if self.low is not None else 0.0
        above = value - self.high if self.high is not None else 0.0
        return round(max(below, above, 0.0), 9)


@dataclass(frozen=True)
class Metrics:
    """The metrics that a suite names. A gating `format` has the target 1: every sample."""

    targets: Mapping[MetricName, Target] = field(default_factory=dict)
    style: Style | None = None
    max_words: int | None = None


@dataclass(frozen=True)
class Price:
    """The cost of a million tokens."""

    input: float
    output: float


_Mark = TypeVar("_Mark")


@dataclass(frozen=True)
class Flag:
    """An option's flag. Secrets have none, as other users can read a command line."""

    metavar: str | None  # None for a switch
    help: str
    multiple: bool = False


class ReproducedFlag(Flag):
    """A flag that is part of the report's command for repeating the run."""


@dataclass(frozen=True)
class FromEnvironment:
    """The variable that is read where an option is not given."""

    variable: str


class Sampling(Stored):
    """The gate's settings, and the size of the whole plan that its thresholds allow for."""

    gate: GateName = "regression"
    samples: int = 5
    max_samples: int = 40
    variations: bool = False  # whether samples after the first see other white space
    shape: Blocking = "block"
    figures: Blocking | None = None  # in release 1.0's shards, the metric's target decides
    rows: int = 0
    suites: int = 1
    drift: bool = Field(default=False, exclude=True)  # only a fall from the record blocks


class Shard(NamedTuple):
    number: int  # from 1
    total: int


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// address")


def _one_path_a_line(value: object) -> object:
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return value


def _number_of_total(value: object) -> Shard:
    written = re.fullmatch(r"(\d+)\s*/\s*(\d+)", str(value))
    if not written or not 1 <= int(written[1]) <= int(written[2]):
        raise ValueError("must be I/N with I from 1 to N, such as 2/4")
    return Shard(int(written[1]), int(written[2]))


_Url = Annotated[str, AfterValidator(_web_address)]
_SampleCount = Annotated[int, Field(ge=1, le=limits.MAX_SAMPLES)]


class _Group(BaseModel):
    """A group of options, in which None means "not given"."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Suites(_Group):
    """The options of suites. One that is named as a key of the config overrides its value."""

    config: Annotated[
        str | None, ReproducedFlag("FILE", "The config file, if not the nearest mustkeep.yml.")
    ] = None
    prompt: Annotated[
        str | None,
        ReproducedFlag("PATH", "The prompt file, or a glob; file#name selects within a file."),
    ] = None
    fixtures: Annotated[
        str | None, ReproducedFlag("PATH", "The fixtures' folder, file or glob.")
    ] = None
    document_var: Annotated[
        str | None, ReproducedFlag("NAME", "The template variable that takes the document.")
    ] = None
    model: Annotated[
        str | None, ReproducedFlag("NAME", "The summariser, for both sides; 'local' needs no key.")
    ] = None
    temperature: Annotated[
        float | None, Field(ge=0, le=2), ReproducedFlag("T", "Its temperature, for both sides.")
    ] = None
    judge: Annotated[
        str | None, ReproducedFlag("NAME", "The model that judges claims and metrics, or 'local'.")
    ] = None
    samples: Annotated[
        _SampleCount | None,
        ReproducedFlag("N", "Summaries of each document to start with.  [default: 5]"),
    ] = None
    max_samples: Annotated[
        _SampleCount | None,
        ReproducedFlag("N", "The most that resampling may draw.  [default: 40]"),
    ] = None
    gate: Annotated[GateName | None, ReproducedFlag("GATE", "regression, strict or report.")] = None
    accept: Annotated[bool, Flag(None, "Pass a red check, and say so in the report.")] = False


class _Endpoints(_Group):
    """The models' addresses and keys. No report has an address, as it may hold credentials."""

    base_url: Annotated[
        _Url | None,
        Flag("URL", "An OpenAI-compatible endpoint.  [default: $OPENAI_BASE_URL]"),
        FromEnvironment("OPENAI_BASE_URL"),
    ] = None
    api_key: Annotated[SecretStr | None, FromEnvironment("OPENAI_API_KEY")] = None
    api_header: Annotated[SecretStr | None, FromEnvironment("MUSTKEEP_API_HEADER")] = None
    judge_base_url: Annotated[
        _Url | None, Flag("URL", "The judge's endpoint, if it is another.")
    ] = None
    judge_api_key: Annotated[SecretStr | None, FromEnvironment("MUSTKEEP_JUDGE_API_KEY")] = None
    judge_api_header: Annotated[SecretStr | None, FromEnvironment("MUSTKEEP_JUDGE_API_HEADER")] = (
        None
    )
    on_missing_key: Annotated[
        Literal["error", "skip"], Flag("error|skip", "What a needed model call without a key does.")
    ] = "error"


class _Targets(_Group):
    target_url: Annotated[
        _Url | None, Flag("URL", "An HTTP service that summarises, in place of a prompt.")
    ] = None
    base_target_url: Annotated[
        _Url | None, Flag("URL", "The same service at the base revision.")
    ] = None
    target_body: Annotated[
        str | None, Flag("JSON", 'Its request body; "{{document}}" stands for the document.')
    ] = None
    target_query: Annotated[str | None, Flag("A=B&C=D", "Its query parameters.")] = None
    target_field: Annotated[
        str | None, Flag("PATH", "The summary's field in its answer.  [default: summary]")
    ] = None
    target_header: Annotated[SecretStr | None, FromEnvironment("MUSTKEEP_TARGET_HEADER")] = None
    target_command: Annotated[
        str | None, ReproducedFlag("COMMAND", "A program that summarises standard input.")
    ] = None
    allow_commands: Annotated[
        bool, ReproducedFlag(None, "Run the programs that the config names with `command`.")
    ] = False
    record: Annotated[
        bool, ReproducedFlag(None, "Record the program's model calls, and trace a lost fact.")
    ] = False
    watch: Annotated[
        tuple[str, ...],
        BeforeValidator(_one_path_a_line),
        Flag("PATH", "Run a target only when this path changed. May be repeated.", multiple=True),
    ] = ()

    @property
    def has_target(self) -> bool:
        """Whether a service or a program writes the summaries, not a prompt."""
        return bool(self.target_url or self.target_command)


class RunScope(_Targets, _Suites):
    """The options that say what to test."""


class Access(_Targets, _Endpoints):
    """The options that say how to reach models and targets."""

    def secrets(self) -> list[str]:
        """Lists the values that must appear in no output."""
        return [
            value.get_secret_value() for _, value in self if isinstance(value, SecretStr) and value
        ]


class Spending(_Group):
    """The options that say how much work a run may do."""

    concurrency: Annotated[
        int, Field(ge=1, le=limits.MAX_CONCURRENCY), Flag("N", "Requests at a time.  [default: 16]")
    ] = 16
    cache_dir: Annotated[
        Path | None, Flag("FOLDER", "Where answers are kept.  [default: ~/.cache/mustkeep]")
    ] = None
    no_cache: Annotated[bool, Flag(None, "Neither read nor write the cache.")] = False
    dry_run: Annotated[bool, Flag(None, "Print the planned calls and tokens, and make none.")] = (
        False
    )
    max_requests: Annotated[
        int | None,
        Field(ge=0),
        Flag("N", "Stop after this many requests, and report what there is."),
    ] = None
    timeout: Annotated[
        float | None,
        Field(gt=0),
        Flag("SECONDS", "Stop after this long, and report what there is."),
    ] = None
    shard: Annotated[
        Shard | None,
        BeforeValidator(_number_of_total),
        Flag("I/N", "Run one of N parts; join their --json files with `merge`."),
    ] = None
    explain: Annotated[
        bool, Flag(None, "Find the part of the edit that costs each failing fact.")
    ] = False
    explain_budget: Annotated[
        int, Field(ge=0), Flag("N", "The most requests that --explain may add.  [default: 300]")
    ] = 300


class Settings(Spending, Access, RunScope):
    @classmethod
    def parse(cls, given: Mapping[str, object], environment: Mapping[str, str]) -> "Settings":
        """Reads flags or inputs, where a blank value counts as not given."""
        values: dict[str, object] = {}
        inherited = [(name, environment.get(mark.variable)) for name, mark in VARIABLES.items()]
        for name, raw in (*inherited, *given.items()):
            value = raw.strip() if isinstance(raw, str) else raw
            if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
                raise MustkeepError(f"{hyphenated(name)}: is not valid UTF-8")
            if value not in (None, ""):
                values[name] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            causes = (
                f"{hyphenated(str(fault['loc'][0]))}: "
                + fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
                for fault in error.errors()
            )
            raise MustkeepError("\n".join(causes)) from None


def hyphenated(name: str) -> str:
    return name.replace("_", "-")


def _marked(kind: type[_Mark]) -> dict[str, _Mark]:
    fields = Settings.model_fields.items()
    return {
        name: mark
        for name, declared in fields
        for mark in declared.metadata
        if isinstance(mark, kind)
    }


FLAGS = _marked(Flag)
VARIABLES = _marked(FromEnvironment)
REPRODUCED = tuple(_marked(ReproducedFlag))
SECRETS = [
    name for name in VARIABLES if SecretStr in get_args(Settings.model_fields[name].annotation)
]
