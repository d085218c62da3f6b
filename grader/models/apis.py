"""What each API's requests and replies look like: their texts, parameters and tokens."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from grader.core.request import Api, Request
from grader.models.transport import LAST_EVENT, dig, parse_json, server_events, well_formed

JsonPath = tuple[str | int, ...]

_MODEL_IN_PATH = r"(?<=/models/)[^/:]+|(?<=/deployments/)[^/]+"
# The fields that hold texts, in the order in which a model reads them, with their role.
TEXT_FIELDS = {
    **dict.fromkeys(
        ("system", "instructions", "systemInstruction", "system_instruction"), "system"
    ),
    **dict.fromkeys(("messages", "input", "contents", "prompt"), "user"),
}
_TEXT_KEYS = ("content", "text", "parts", "output")
_PARAMETER_GROUPS = ("generationConfig", "generation_config", "options")


_HOLDERS: Sequence[JsonPath] = ((), ("response",), ("message",))
_READ: Sequence[JsonPath] = (
    *(("usage", name) for name in ("prompt_tokens", "input_tokens")),
    *(("usage", f"cache_{name}_input_tokens") for name in ("creation", "read")),
    ("usageMetadata", "promptTokenCount"),
    ("prompt_eval_count",),
)
_WRITTEN: Sequence[JsonPath] = (
    *(("usage", name) for name in ("completion_tokens", "output_tokens")),
    *(("usageMetadata", name) for name in ("candidatesTokenCount", "thoughtsTokenCount")),
    ("eval_count",),
)
_LAST_EVENTS = ("response.completed", "response.incomplete", "message_stop")


class SentText(NamedTuple):
    path: JsonPath
    role: str
    text: str


def texts_of(request: Request) -> list[SentText]:
    return [
        text
        for name, role in TEXT_FIELDS.items()
        for text in _texts(request.body.get(name), (name,), role)
    ]


def parameters_of(request: Request) -> dict[JsonPath, object]:
    """Gives all but the texts. A model that is named in the address has the empty path."""
    named = re.search(_MODEL_IN_PATH, request.path)
    found: dict[JsonPath, object] = {(): named[0]} if named else {}
    for name, value in request.body.items():
        if name in _PARAMETER_GROUPS and isinstance(value, dict):
            found |= {(name, key): inner for key, inner in value.items()}
        elif name not in TEXT_FIELDS:
            found[name,] = value
    return found


def parameter_name(path: JsonPath) -> str:
    return str(path[-1]) if path else "model"


def model_of(request: Request) -> str:
    named = re.search(_MODEL_IN_PATH, request.path)
    return named[0] if named else str(request.body.get("model") or "")


def with_values(request: Request, values: Mapping[JsonPath, object]) -> Request:
    """Gives the request with other values at these paths. None takes a value out."""
    body: Any = copy.deepcopy(request.body)
    target = request.path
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
    return replace(request, path=target, body=body)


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


class Choice(NamedTuple):
    """One answer of a reply, as the provider gave it."""

    content: str
    arguments: str  # of its tool call as JSON, or of several calls as an array
    refusal: str
    finish: str  # the provider's word, in lower case


class Output(NamedTuple):
    """All that a reply holds, streamed or not."""

    choices: Sequence[Choice]
    snapshot: str
    tokens: tuple[int, int] | None  # read and written; None where the provider does not say
    has_ended: bool  # whether it holds the mark with which a stream ends
    reports_error: bool


class _Piece(NamedTuple):
    kind: Literal["content", "arguments", "refusal", "finish"]
    value: object
    choice: int = 0


def read_output(api: Api | None, body: str) -> Output:
    """Reads a reply. With no `api`, as for embeddings, it has no choices."""
    events = _events(body)
    pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kind, value, choice in (p for event in events if api for p in _READERS[api](event)):
        if kind == "arguments" and value and isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False)
        if isinstance(value, str):
            pieces[choice][kind].append(well_formed(value))
    choices = [_choice(own) for own in pieces.values()]
    read, written = (sum(_last_count(events, at) for at in paths) for paths in (_READ, _WRITTEN))
    # Some providers count reasoning in the total alone.
    written = max(written, _last_count(events, ("usage", "total_tokens")) - read)
    served = (_last(events, (name,), str) for name in ("model", "modelVersion"))
    return Output(
        choices,
        snapshot=well_formed(next(filter(None, served), "")),
        tokens=(read, written) if read or written else None,
        has_ended=any(choice.finish for choice in choices)
        or any(event == LAST_EVENT or dig(event, "type") in _LAST_EVENTS for event in events),
        reports_error=any(map(_is_error, events)),
    )


def _choice(pieces: Mapping[str, list[str]]) -> Choice:
    calls = [call for call in pieces["arguments"] if call]
    are_several = calls[1:] and all(re.fullmatch(r"(?s)\{.*\}", call) for call in calls)
    arguments = f"[{', '.join(calls)}]" if are_several else "".join(calls)
    finish = "".join(pieces["finish"][-1:]).lower()
    return Choice("".join(pieces["content"]), arguments, "".join(pieces["refusal"]), finish)


def _events(body: str) -> list[object]:
    """Reads one JSON value, a list of them, one a line, or server-sent events."""
    if (whole := parse_json(body)) is not None:
        return whole if isinstance(whole, list) else [whole]
    lines = [data for _, data in server_events(body)] or body.split("\n")
    return [line if line == LAST_EVENT else parse_json(line) for line in lines]


def _is_error(event: object) -> bool:
    is_failure = dig(event, "type") in ("error", "response.failed")
    return is_failure or bool(dig(event, "error") or dig(event, "choices", 0, "error"))


def _last(events: Sequence[object], path: JsonPath, kind: type) -> Any:
    values = (dig(event, *holder, *path) for event in reversed(events) for holder in _HOLDERS)
    return next((value for value in values if value and isinstance(value, kind)), None)


def _last_count(events: Sequence[object], path: JsonPath) -> int:
    return max(0, int(_last(events, path, int) or 0))


def _items(value: object, *path: str | int) -> list[object]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def _message(message: object, choice: int = 0) -> Iterator[_Piece]:
    yield _Piece("content", dig(message, "content"), choice)
    yield _Piece("refusal", dig(message, "refusal"), choice)
    for part in _items(message, "content"):
        if dig(part, "type") not in ("thinking", "reasoning"):
            yield _Piece("content", dig(part, "text"), choice)
            yield _Piece("refusal", dig(part, "refusal"), choice)
    calls = [dig(call, "function") for call in _items(message, "tool_calls")]
    for call in calls or [dig(message, "function_call")]:
        yield _Piece("arguments", dig(call, "arguments"), choice)


def _chat(event: object) -> Iterator[_Piece]:
    for position, choice in enumerate(_items(event, "choices")):
        # A stream sends one choice at a time, and some servers give every choice the index 0.
        index = dig(choice, "index")
        number = position or (index if isinstance(index, int) else 0)
        yield _Piece("content", dig(choice, "text"), number)
        yield from _message(dig(choice, "message") or dig(choice, "delta"), number)
        yield _Piece("finish", dig(choice, "finish_reason"), number)


def _responses(event: object) -> Iterator[_Piece]:
    response = dig(event, "response") or event
    for item in _items(response, "output"):
        if dig(item, "type") != "reasoning":
            yield from _message(item)
            yield _Piece("arguments", dig(item, "arguments"))
    yield _Piece("finish", dig(response, "incomplete_details", "reason"))


def _anthropic(event: object) -> Iterator[_Piece]:
    for block in (*_items(event, "content"), dig(event, "content_block"), dig(event, "delta")):
        yield _Piece("content", dig(block, "text"))
        yield _Piece("arguments", dig(block, "partial_json") or dig(block, "input"))
    yield _Piece("finish", dig(event, "stop_reason") or dig(event, "delta", "stop_reason"))


def _gemini(event: object) -> Iterator[_Piece]:
    for part in _items(event, "candidates", 0, "content", "parts"):
        if not dig(part, "thought"):
            yield _Piece("content", dig(part, "text"))
            yield _Piece("arguments", dig(part, "functionCall", "args"))
    yield _Piece("finish", dig(event, "candidates", 0, "finishReason"))
    yield _Piece("finish", dig(event, "promptFeedback", "blockReason"))


def _ollama(event: object) -> Iterator[_Piece]:
    yield _Piece("content", dig(event, "response"))
    yield from _message(dig(event, "message"))
    yield _Piece("finish", dig(event, "done") and (dig(event, "done_reason") or "stop"))


_READERS: Mapping[Api, Callable[[object], Iterator[_Piece]]] = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}
