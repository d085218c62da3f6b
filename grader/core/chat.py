"""What is sent to a chat model and what comes back, whoever serves it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from grader.core.calls import Call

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

    def settings(self) -> dict[str, object]:
        """Gives the fields that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, fallback: "ModelSpec") -> "ModelSpec":
        """Fills what this model leaves unset from the fallback."""
        return dataclasses.replace(fallback, **self.settings())  # type: ignore[arg-type]


@dataclass(frozen=True)
class ChatRequest:
    model: ModelSpec
    messages: tuple[Message, ...]
    response_format: Mapping[str, object] | None = None  # as the Chat Completions API takes it
    tool_settings: Mapping[str, object] | None = None  # its `tools` and `tool_choice`
    choices: int = 1  # how many answers to ask for; a server may give fewer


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


@dataclass(frozen=True)
class Completion:
    text: str
    snapshot: str = ""  # the exact model that answered, where the server says
    finish: Literal["stop", "length", "refusal"] = "stop"
    repairs: tuple[Repair, ...] = ()
    is_input_cut: bool = False  # the server seems to have read only part of the request
    spent: Spent = dataclasses.field(default=Spent(), compare=False)
    others: tuple["Completion", ...] = ()  # further answers to the same request
    calls: tuple[Call, ...] = ()  # through which a recorded program came to it


class Chat(Protocol):
    """A source of completions, safe to call from many threads."""

    def complete(self, request: ChatRequest) -> Completion:
        """Raises CallError if this call failed, and StopError if every call would."""


def is_local(model: str) -> bool:
    """Tells whether the model runs in this process, with no key."""
    return model == "local" or model.startswith("local:")
