"""What each API's requests and replies look like: their texts, parameters and tokens."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import UnionType
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from grader.core.request import Api, Request
from grader.models.dialects import dialect_of
from grader.models.transport import LAST_EVENT, dig, parse_json, server_events, well_formed

JsonPath = tuple[str | int, ...]

_MODEL_IN_PATH = r"(?<=/models/)[^/:]+|(?<=/deployments/)[^/]+|(?<=^/model/)[^/]+"
# The fields that hold texts, in the order in which a model reads them, with their role.
TEXT_FIELDS = {
    **dict.fromkeys(
        ("system", "instructions", "systemInstruction", "system_instruction"), "system"
    ),
    **dict.fromkeys(("messages", "input", "contents", "prompt"), "user"),
}
_TEXT_KEYS = ("content", "text", "parts", "output")
_PARAMETER_GROUPS = ("generationConfig", "generation_config", "options", "inferenceConfig")

# The counts that add up to the tokens read, and to those written.
_READ = (
    "usage.prompt_tokens usage.input_tokens usage.cache_creation_input_tokens "
    "usage.cache_read_input_tokens usageMetadata.promptTokenCount prompt_eval_count "
    "usage.inputTokens usage.cacheReadInputTokens usage.total_input_tokens"
)
_WRITTEN = (
    "usage.completion_tokens usage.output_tokens usageMetadata.candidatesTokenCount "
    "usageMetadata.thoughtsTokenCount eval_count usage.outputTokens usage.total_output_tokens"
)
_LAST_EVENTS = (
    "response.completed",
    "response.incomplete",
    "message_stop",
    "interaction.completed",
)
_NO_ANSWER = ("thinking", "reasoning", "thought", "user_input")  # types of a reply's parts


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
    found: dict[JsonPath, object] = {(): unquote(named[0])} if named else {}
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
    return unquote(named[0]) if named else str(request.body.get("model") or "")


def with_values(request: Request, values: Mapping[JsonPath, object]) -> Request:
    """Gives the request with other values at these paths. None takes a value out."""
    body: Any = copy.deepcopy(request.body)
    target = request.path
    for path, value in values.items():
        if not path:
            target = re.sub(_MODEL_IN_PATH, quote(str(value), ""), target)
            continue
        holder = body
        for step in path[:-1]:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder[step]
        holder[path[-1]] = value
        if value is None:
            del holder[path[-1]]
    return replace(request, path=target, body=body)


def read_logged(body: Mapping[str, Any]) -> Request:
    """Reads a logged body, and tells its API by its keys. Some APIs' bodies name no model."""
    signs: dict[Api, object] = {
        "gemini": "contents" in body,
        "interactions": body.keys() & {"system_instruction", "generation_config"},
        "responses": "input" in body,
        "bedrock": body.keys() & {"modelId", "inferenceConfig"} or "model" not in body,
        "ollama": body.keys() & {"options", "prompt", "think", "format", "keep_alive"},
        "anthropic": "system" in body or str(body.get("model")).startswith("claude"),
    }
    api: Api = next((api for api, is_shown in signs.items() if is_shown), "chat")
    return Request(api, {"model": body.get("modelId"), **body}, verbatim=True)


def _texts(value: object, path: JsonPath, role: str) -> Iterator[SentText]:
    if isinstance(value, str):
        yield SentText(path, role, value)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _texts(item, (*path, position), role)
    elif isinstance(value, dict):
        # Gemini's SDK gives its system instruction the role "user".
        role = role if role == "system" else str(value.get("role") or role)
        role = "assistant" if role == "model" else role
        for key in _TEXT_KEYS:
            yield from _texts(value.get(key), (*path, key), role)


class ReplyChoice(NamedTuple):
    """One answer of a reply, as the provider gave it."""

    content: str
    arguments: str  # of its tool call as JSON, or of several calls as an array
    refusal: str
    finish: str  # the provider's word, in lower case


class Output(NamedTuple):
    """All that a reply holds, streamed or not."""

    choices: Sequence[ReplyChoice]
    snapshot: str
    tokens: tuple[int, int] | None  # read and written; None where the provider does not say
    has_ended: bool  # whether it holds the mark with which a stream ends
    reports_error: bool


def read_output(api: Api | None, body: str) -> Output:
    """Reads a reply. With no `api`, as for embeddings, it has no choices."""
    events = _events(body)
    # An event of a stream may hold the whole reply so far.
    wholes = [
        whole
        for event in events
        for whole in (event, *(dig(event, key) for key in ("response", "message", "interaction")))
        if isinstance(whole, dict)
    ]
    sources = _chat_choices(events) if api == "chat" else [wholes if api == "responses" else events]
    choices = [choice for source in sources if api and (choice := _choice(api, source))]

    def count(paths: str) -> int:
        found = (_found(wholes, path, int) for path in paths.split())
        return sum(max(0, *counts) for counts in found if counts)

    # Some providers count reasoning in the total alone.
    read = count(_READ)
    written = max(count(_WRITTEN), count("usage.total_tokens") - read)
    return Output(
        choices,
        snapshot=well_formed(next(filter(None, _found(wholes, "model modelVersion", str)), "")),
        tokens=(read, written) if read or written else None,
        has_ended=any(choice.finish for choice in choices) or any(map(_is_last, events)),
        reports_error=any(map(_is_error, events)),
    )


def _chat_choices(events: Sequence[object]) -> list[list[object]]:
    """Gives the pieces of each choice."""
    pieces: dict[object, list[object]] = defaultdict(list)
    for event in events:
        for position, choice in enumerate(_found([event], "choices.*", dict)):
            # A stream sends one choice at a time, and some servers give every choice the index 0.
            number = position or next(iter(_found([choice], "index", int)), 0)
            pieces[number].append({"message": choice.get("delta")} | choice)
    return list(pieces.values())


def _choice(api: Api, pieces: Sequence[object]) -> ReplyChoice | None:
    paths = dialect_of(api).reply
    content, refusal, finish = (
        _found(pieces, paths.get(name, ""), str) for name in ("content", "refusal", "finish")
    )
    calls = [
        call if isinstance(call, str) else json.dumps(call, ensure_ascii=False)
        for call in _found(pieces, paths["arguments"], str | dict)
        if call
    ]
    if calls[1:] and all(re.fullmatch(r"(?s)\{.*\}", call) for call in calls):
        calls = [f"[{', '.join(calls)}]"]  # several whole calls, and not the pieces of one
    fields = content, calls, refusal, [word.lower() for word in finish[-1:]]
    return ReplyChoice(*(well_formed("".join(texts)) for texts in fields)) if any(fields) else None


def _found(values: Sequence[object], paths: str, kind: type | UnionType) -> list[Any]:
    """Lists what each value has of this kind at any of the dotted paths, but for thoughts."""

    def walk(value: object, steps: list[str]) -> Iterator[object]:
        if value is None or dig(value, "thought") is True or dig(value, "type") in _NO_ANSWER:
            return
        if not steps:
            yield value
        elif steps[0] != "*":
            yield from walk(dig(value, steps[0]), steps[1:])
        elif isinstance(value, list):
            for item in value:
                yield from walk(item, steps[1:])

    found = (
        at for value in values for path in paths.split() for at in walk(value, path.split("."))
    )
    return [value for value in found if isinstance(value, kind)]


def _events(body: str) -> list[object]:
    """Reads one JSON value, a list of them, one a line, server-sent events, or AWS's frames."""
    if (whole := parse_json(body)) is not None:
        return whole if isinstance(whole, list) else [whole]
    lines = _frames(body) or [data for _, data in server_events(body)] or body.split("\n")
    return [line if line == LAST_EVENT else parse_json(line) for line in lines]


def _frames(body: str) -> list[str]:
    """Gives the payloads of a binary event stream, whose frames start with two lengths."""
    data, payloads = body.encode(errors="surrogateescape") if body[:1] == "\0" else b"", []
    while size := int.from_bytes(data[:4]):
        payloads.append(data[12 + int.from_bytes(data[4:8]) : size - 4].decode(errors="replace"))
        data = data[size:]
    return payloads


def _is_error(event: object) -> bool:
    is_failure = dig(event, "type") in ("error", "response.failed")
    return is_failure or bool(dig(event, "error") or dig(event, "choices", 0, "error"))


def _is_last(event: object) -> bool:
    kind = dig(event, "type") or dig(event, "event_type")
    return event == LAST_EVENT or kind in _LAST_EVENTS or dig(event, "done") is True
