"""The model calls of a recorded program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Sent:
    """A request as the program sent it, without any key."""

    provider: str
    target: str  # the path and query, below the provider's address
    body: str  # bytes that are not UTF-8 are lone surrogates
    headers: Mapping[str, str] = field(default_factory=dict)  # those that change the answer
    method: str = "POST"


@dataclass(frozen=True)
class Call:
    """A request for text, and the text that came back."""

    sent: Sent
    answer: str
    receipt: str = ""  # the name of its answer in the cache
    run: float = 0.0  # when the run that paid for it began
    tokens: Sequence[int] = ()  # read and written, where the provider says

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Call":
        return cls(**{**stored, "sent": Sent(**stored["sent"])})


class Requests(NamedTuple):
    """The requests for text that a program makes for one document."""

    sent: Sequence[Sent]
    is_whole: bool  # false where one got no answer, so that those after it are not known
