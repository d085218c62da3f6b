"""Reads the text and the usage of a provider's reply, streamed or not."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.models.recorder.asking import Dialect, JsonPath
from grader.models.web import dig, well_formed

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
_FINISH: Sequence[JsonPath] = (
    ("choices", 0, "finish_reason"),
    ("stop_reason",),
    ("delta", "stop_reason"),
    ("candidates", 0, "finishReason"),
    ("promptFeedback", "blockReason"),
    ("done",),
)
_DONE = "[DONE]"


class ReadReply(NamedTuple):
    text: str
    tokens: tuple[int, int] | None  # read and written; None where the provider does not say
    has_ended: bool  # whether it holds the mark with which a stream ends
    reports_error: bool


def read_reply(body: str, dialect: Dialect | None) -> ReadReply:
    events = _events(body)
    pieces = (piece for event in events for piece in _PIECES[dialect](event)) if dialect else ()
    read, written = (sum(_last_count(events, at) for at in paths) for paths in (_READ, _WRITTEN))
    # Some providers count reasoning in the total alone.
    written = max(written, _last_count(events, ("usage", "total_tokens")) - read)
    return ReadReply(
        well_formed("".join(piece for piece in pieces if isinstance(piece, str))),
        (read, written) if read or written else None,
        any(map(_is_last, events)),
        any(dig(e, "error") or dig(e, "type") in ("error", "response.failed") for e in events),
    )


def _events(body: str) -> list[object]:
    """Reads one JSON value, a list of them, one a line, or server-sent events."""
    with contextlib.suppress(ValueError, RecursionError):
        whole = json.loads(body)
        return whole if isinstance(whole, list) else [whole]
    events: list[object] = []
    for line in body.split("\n"):
        data = line.removeprefix("data:").strip()
        with contextlib.suppress(ValueError, RecursionError):
            events.append(data if data == _DONE else json.loads(data))
    return events


def _is_last(event: object) -> bool:
    ends = dig(event, "type") in ("response.completed", "response.incomplete", "message_stop")
    return ends or event == _DONE or any(dig(event, *path) for path in _FINISH)


def _last_count(events: Sequence[object], path: JsonPath) -> int:
    counts = (dig(event, *holder, *path) for event in reversed(events) for holder in _HOLDERS)
    return next((count for count in counts if isinstance(count, int) and count > 0), 0)


def _items(value: object, *path: str | int) -> list[object]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def _json_text(value: object) -> object:
    """A tool's arguments count as the answer, as that is how many programs get structured text."""
    return json.dumps(value, ensure_ascii=False) if value and isinstance(value, dict) else value


def _message(message: object) -> Iterator[object]:
    yield dig(message, "content")
    yield from (dig(part, "text") for part in _items(message, "content"))
    for call in _items(message, "tool_calls"):
        yield _json_text(dig(call, "function", "arguments"))


def _chat(event: object) -> Iterator[object]:
    for choice in _items(event, "choices"):
        if not dig(choice, "index"):
            yield dig(choice, "text")
            yield from _message(dig(choice, "message") or dig(choice, "delta"))


def _responses(event: object) -> Iterator[object]:
    for item in _items(event, "output") or _items(event, "response", "output"):
        if dig(item, "type") != "reasoning":
            yield from _message(item)
            yield dig(item, "arguments")


def _anthropic(event: object) -> Iterator[object]:
    for block in (*_items(event, "content"), dig(event, "content_block"), dig(event, "delta")):
        yield dig(block, "text") or dig(block, "partial_json") or _json_text(dig(block, "input"))


def _gemini(event: object) -> Iterator[object]:
    for part in _items(event, "candidates", 0, "content", "parts"):
        if not dig(part, "thought"):
            yield dig(part, "text") or _json_text(dig(part, "functionCall", "args"))


def _ollama(event: object) -> Iterator[object]:
    yield dig(event, "response")
    yield from _message(dig(event, "message"))


_PIECES: Mapping[Dialect, Callable[[object], Iterator[object]]] = {
    "chat": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}
