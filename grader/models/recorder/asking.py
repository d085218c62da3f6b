"""Reads the texts and parameters of a request for text, in any provider's form."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from grader.core.calls import Sent

Dialect = Literal["chat", "responses", "anthropic", "gemini", "ollama"]
JsonPath = tuple[str | int, ...]

_DIALECTS: Mapping[Dialect, str] = {
    "chat": r"/completions$",
    "responses": r"/responses$",
    "anthropic": r"^(/v1)?/messages$",
    "gemini": r":(streamG|g)enerateContent$",
    "ollama": r"/api/(chat|generate)$",
}
_STATELESS = r"(?i)(embed|embeddings|embedcontents?|moderations|rerank|count_?tokens)$"
_MODEL_IN_PATH = r"(?<=/models/)[^/:]+|(?<=/deployments/)[^/]+"
# The fields that hold texts, in the order in which a model reads them, with their role.
TEXT_FIELDS = {
    **dict.fromkeys(
        ("system", "instructions", "systemInstruction", "system_instruction"), "system"
    ),
    **dict.fromkeys(("messages", "input", "contents", "prompt"), "user"),
}
_OPENING_CHARS = 80
_TEXT_KEYS = ("content", "text", "parts", "output")
_PARAMETER_GROUPS = ("generationConfig", "generation_config", "options")


class SentText(NamedTuple):
    path: JsonPath
    role: str
    text: str


@dataclass(frozen=True)
class Asking:
    sent: Sent
    dialect: Dialect
    body: Mapping[str, Any]

    @classmethod
    def of(cls, sent: Sent) -> "Asking | None":
        """Returns None for any other request, such as one for embeddings."""
        path = sent.target.partition("?")[0]
        dialect = next((name for name, end in _DIALECTS.items() if re.search(end, path)), None)
        body = _json_object(sent) if dialect and sent.method == "POST" else None
        return cls(sent, dialect, body) if dialect and body and TEXT_FIELDS.keys() & body else None

    @property
    def texts(self) -> list[SentText]:
        return [
            text
            for name, role in TEXT_FIELDS.items()
            for text in _texts(self.body.get(name), (name,), role)
        ]

    @property
    def parameters(self) -> dict[JsonPath, object]:
        """Gives all but the texts. A model that is named in the address has the empty path."""
        named = re.search(_MODEL_IN_PATH, self.sent.target)
        found: dict[JsonPath, object] = {(): named[0]} if named else {}
        for name, value in self.body.items():
            if name in _PARAMETER_GROUPS and isinstance(value, dict):
                found |= {(name, key): each for key, each in value.items()}
            elif name not in TEXT_FIELDS:
                found[name,] = value
        return found

    @property
    def opening(self) -> str:
        """Gives its parameters and first words, by which the steps of a chain mostly differ."""
        return f"{self.parameters} {''.join(each.text for each in self.texts)[:_OPENING_CHARS]}"

    def changed(self, values: Mapping[JsonPath, object]) -> Sent:
        """Gives the request with other values at these paths. None takes a value out."""
        body, target = json.loads(self.sent.body), self.sent.target
        for path, value in values.items():
            if not path:
                target = re.sub(_MODEL_IN_PATH, str(value).replace("\\", ""), target)
                continue
            holder = body
            for step in path[:-1]:
                holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder[step]
            holder[path[-1]] = value
            if value is None:
                del holder[path[-1]]
        return replace(self.sent, target=target, body=json.dumps(body))


def parameter_name(path: JsonPath) -> str:
    return str(path[-1]) if path else "model"


def model_of(sent: Sent) -> str:
    named = re.search(_MODEL_IN_PATH, sent.target)
    return named[0] if named else str((_json_object(sent) or {}).get("model") or sent.provider)


def is_repeatable(sent: Sent) -> bool:
    """Tells whether a stored answer will do. It will not for one that makes or reads a file."""
    path = sent.target.partition("?")[0]
    return sent.method == "POST" and bool(re.search(_STATELESS, path) or Asking.of(sent))


def gist(sent: Sent) -> object:
    """Gives what two requests share if they differ only in how their JSON is spaced or escaped."""
    body = _json_object(sent)
    return replace(sent, body=json.dumps(body)) if body else sent


def _json_object(sent: Sent) -> dict[str, Any] | None:
    try:
        body = json.loads(sent.body)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None


def _texts(value: object, path: JsonPath, role: str) -> Iterator[SentText]:
    if isinstance(value, str):
        yield SentText(path, role, value)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _texts(item, (*path, position), role)
    elif isinstance(value, dict):
        # Gemini's SDK gives its system instruction the role "user".
        role = role if role == "system" else str(value.get("role") or role)
        for key in _TEXT_KEYS:
            yield from _texts(value.get(key), (*path, key), role)
