"""What is sent to a model and what comes back, and how prompts and models are named."""

import dataclasses
import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from pydantic.alias_generators import to_camel

from grader.core import paths
from grader.core.stored import Stored

Api = Literal["chat", "responses", "anthropic", "gemini", "interactions", "ollama", "bedrock"]
NAMED_APIS = ("chat", "responses", "azure", "anthropic", "gemini", "ollama", "bedrock")  # by users
Role = Literal["system", "developer", "user", "assistant"]


@dataclass(frozen=True)
class Message:
    role: Role
    content: str


@dataclass(frozen=True)
class ModelSpec:
    """A model and its parameters. What is None is not sent."""

    name: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    top_p: float | None = None
    seed: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    stop: tuple[str, ...] | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None
    api: str | None = None

    @classmethod
    def named(cls, name: str | None) -> "ModelSpec":
        """Reads a name that may start with its API, as in `anthropic:claude-haiku-4-5`."""
        api, _, rest = (name or "").partition(":")
        return cls(rest, api=api) if rest and api in NAMED_APIS else cls(name)

    def settings(self) -> dict[str, object]:
        """Gives the fields that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, fallback: "ModelSpec") -> "ModelSpec":
        """Fills what this model leaves unset from the fallback."""
        return dataclasses.replace(fallback, **self.settings())  # type: ignore[arg-type]


def setting_name(name: str) -> str:
    """Spells a field of `ModelSpec` as the config does, and any other setting as its file does."""
    if name == "name":
        return "model"
    return to_camel(name) if name in vars(ModelSpec()) else name


class Route(NamedTuple):
    """Where the application sends a request."""

    name: str = "chat"  # a row of `models/apis.toml`
    host: str = ""  # the address that its code names. Nothing is sent there on the code's word.


_MAKERS = {
    "azure": "azure",
    "bedrock": "bedrock",
    "anthropic|claude": "anthropic",
    "google|gemini|genai|vertex|^models$": "gemini",
    "ollama": "ollama",
    "openai|^$": "chat",
}
_HOSTS = {
    "groq": "https://api.groq.com/openai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "together": "https://api.together.xyz/v1",
    "deepseek": "https://api.deepseek.com",
    "mistral": "https://api.mistral.ai/v1",
    "xai": "https://api.x.ai/v1",
}


def route_of(maker: str) -> Route:
    """Reads a provider as libraries name it. One that is not known needs an address to be given."""
    word = maker.lower()
    if api := next((api for sign, api in _MAKERS.items() if re.search(sign, word)), None):
        return Route(api)
    return Route("chat", next((host for name, host in _HOSTS.items() if name in word), word))


class OwnCall(NamedTuple):
    """What the application's code sends, which is never repaired."""

    body: Mapping[str, Any]  # in the form of its own API
    stands_for: Mapping[str, Any]  # the fields of Chat Completions that say the same
    beyond: Mapping[str, object]  # by name, the parameters that those fields leave out


@dataclass(frozen=True)
class Request:
    """An API's name and that API's own JSON body. It holds no address and no key.

    Unless it is `verbatim`, it is in the form of Chat Completions, which a gateway takes, and the
    client puts it into the form of its `route`.
    """

    api: Api
    body: Mapping[str, Any]
    provider: str = "openai"  # whose endpoint takes it; "judge" for the judge's own
    path: str = "/chat/completions"  # with any query, below the endpoint's address
    headers: Mapping[str, str] = field(default_factory=dict)  # those that change the answer
    verbatim: bool = False  # nothing is added or repaired
    route: Route = field(default_factory=Route)
    own: OwnCall | None = None


def chat_request(
    model: ModelSpec,
    messages: Iterable[Message],
    options: Mapping[str, object] | None = None,
    provider: str = "openai",
) -> Request:
    """Makes a request for the model's API. `options` are further fields, such as `tools`."""
    settings = ModelSpec.named(model.name).over(model).settings()
    route = Route(str(settings.pop("api", "chat")))
    body = {"model": settings.pop("name", None), **settings, **(options or {})}
    sent = [{"role": message.role, "content": message.content} for message in messages]
    return Request("chat", body | {"messages": sent}, provider, route=route)


class Origin(NamedTuple):
    """Who answers: a model at an endpoint, a service or a program. Its cache goes by this name."""

    endpoint: str
    name: str


class Spent(NamedTuple):
    """What one answer would take if it were asked for alone. Zero is "not known"."""

    read: int = 0  # tokens
    written: int = 0
    seconds: float = 0


class Repair(NamedTuple):
    """A part of a request that the model refused, so that the answer was got without it."""

    name: str  # of a parameter, a response format or a role
    cause: str
    is_mistake: bool  # no endpoint would take it as it is written


class Call(NamedTuple):
    """One model call of a recorded program."""

    request: Request
    answer: str
    key: str = ""  # of its answer in the cache
    paid_at: float = 0.0  # when the run that paid for it began
    tokens: tuple[int, int] | None = None  # read and written, where the provider says


class Reply(Stored):
    """One answer of a model, a service or a program."""

    text: str
    snapshot: str = ""  # the exact model that answered, where the server says
    finish: Literal["stop", "length", "refusal"] = "stop"
    repairs: tuple[Repair, ...] = ()
    thinks: bool = False  # its text had a block of thoughts, which has been taken out
    is_input_cut: bool = False  # the server seems to have read only part of the request
    spent: Spent = Spent()
    calls: tuple[Call, ...] = ()  # through which a recorded program came to it


def is_local(model: str) -> bool:
    """Tells whether the model runs in this process, with no key."""
    return model == "local" or model.startswith("local:")


class Part(NamedTuple):
    role: str  # or `call` for the code that sends the others, which go by its expressions
    reference: str  # a path, perhaps with a #selector


class Composition(str):
    """One request that is kept in several places. As text, it is its name in reports."""

    parts: tuple[Part, ...]

    def __new__(cls, parts: Iterable[Part]) -> Self:
        parts = tuple(parts)
        name = super().__new__(cls, " + ".join(f"{role}: {place}" for role, place in parts))
        name.parts = parts
        return name

    def __getnewargs__(self) -> tuple[tuple[Part, ...]]:  # type: ignore[override]
        return (self.parts,)


def places(reference: str) -> list[str]:
    """Lists each path, with its #selector, that a reference names."""
    if isinstance(reference, Composition):
        return [part.reference for part in reference.parts]
    return [reference]


def files_of(reference: str) -> list[str]:
    return [paths.split_selector(place)[0] for place in places(reference)]


def with_places(reference: str, change: Callable[[str], str]) -> str:
    """Applies a change to each place of the reference."""
    if isinstance(reference, Composition):
        return Composition(Part(role, change(place)) for role, place in reference.parts)
    return change(reference)


EXAMPLE_MODEL = "gpt-5.4-mini"

_SHUTDOWNS = {
    "2026-10-23": r"gpt-3\.5-turbo|gpt-4(-turbo)?|gpt-4\.1-nano|o1|o[34]-mini|gpt-4o-2024-05-13",
    "2026-11-30": r"claude-sonnet-4-5",
    "2026-12-01": r"gemini-2\.5-(flash|pro)",
    "2026-12-11": r"gpt-5(-mini|-nano)?|o3",
    "2027-01-14": r"gpt-4(o|\.1)(-mini)?",
    "2027-01-22": r"claude-opus-4-5",
    "2027-04-01": r"gpt-5\.1|gpt-5\.4-nano|gpt-5\.3-codex",
    "2027-05-07": r"gemini-3\.1-flash-lite",
}
_NOTICE = datetime.timedelta(days=90)
# A date, a numbered release or a digest.
_PINNED = r"\d{4}-\d\d-\d\d|\d\d-\d{4}$|[-_@:.](\d{8}|\d{4}|\d{3})(?![a-z\d])|[@:][a-f\d]{12}"
# Recent hosted models, and families with open weights.
_NEVER_DATED = (
    r"gpt-(5\.4$|5\.[6-9]|[6-9]|oss)|claude-[a-z]+-(4[-.][6-9]|[5-9])|gemini-(2\.5|[3-9])"
    r"|llama|qwen|gemma|deepseek|\bphi|\bglm|kimi"
)


def shutdown_date(name: str) -> str | None:
    """Gives the day that its maker has announced for the end of this model."""
    form = r"(\w+[:/])?({})(-\d{{4}}-?\d\d-?\d\d)?"
    ends = (day for day, names in _SHUTDOWNS.items() if re.fullmatch(form.format(names), name))
    return next(ends, None)


def ending_soon(name: str, today: datetime.date) -> str | None:
    """Gives the day of the model's end, if that is past or within 90 days."""
    day = shutdown_date(name)
    return day if day and day <= str(today + _NOTICE) else None


def could_be_pinned(name: str) -> bool:
    """Tells whether the name has no date, although the model may have a name with one."""
    return not re.search(f"{_PINNED}|{_NEVER_DATED}", name.lower())
