"""Joins the pieces of a summary that a service sends as server-sent events."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from grader.core.errors import RequestRejectedError
from grader.models import transport
from grader.models.retry import TransientError

_USUAL_FIELDS = (
    *("summary", "choices.0.delta.content", "choices.0.text", "candidates.0.content.parts.0.text"),
    *("delta.text", "delta.content", "delta", "textDelta", "token.text", "token"),
    *("message.content", "content", "text", "chunk", "response", "answer"),
)
_ASIDE = (
    r"reason|think|thought|tool|function|status|progress|ping|heartbeat|source|meta|usage|start"
)
_PIECE = r"delta|token|chunk|^message ?$"
_KIND_KEYS = ("type", "event", "kind")
_END = "[DONE]"


def is_event_stream(response: transport.Response) -> bool:
    declared = "text/event-stream" in response.headers.get("content-type", "").lower()
    return declared or bool(re.match(r"\s*(?:event:.*\n)?data:.*\n\r?\n", response.text))


def streamed_summary(
    response: transport.Response, field: Sequence[str], secrets: Sequence[str]
) -> str:
    """Reads `field` of each event, or else the field in which such streams usually have text."""
    pieces = _pieces(list(_events(response)), field, secrets)
    texts = [(kind, text) for (kind, _), each in pieces.items() if (text := _joined(each).strip())]
    likeliest = {text for kind, text in texts if re.search(_PIECE, kind)}
    if len(found := likeliest or {text for _, text in texts}) != 1:
        raise RequestRejectedError(
            f"the answer is a stream of events with {'several texts' if texts else 'no text'}; "
            "set target-field to the field of an event that holds a piece of the summary"
        )
    return found.pop()


def _pieces(
    events: Sequence[tuple[str, str]], field: Sequence[str], secrets: Sequence[str]
) -> dict[tuple[str, str], list[str]]:
    """Sorts the pieces of text by their event's kind and their field, so that no two texts mix."""
    parsed = [(name, data, _json(data)) for name, data in events]
    structured = {name for name, _, value in parsed if isinstance(value, dict)}
    unquoted = {name for name, _, value in parsed if not isinstance(value, str)}
    fields = [field] if field else [each.split(".") for each in _USUAL_FIELDS]
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, data, value in parsed:
        kind = f"{name} {next(filter(None, (transport.dig(value, key) for key in _KIND_KEYS)), '')}"
        if "error" in kind or transport.dig(value, "error"):
            raise TransientError(
                f"the stream ended in an error: {transport.excerpt(data, secrets)}"
            )
        if re.search(_ASIDE, kind, re.IGNORECASE):
            continue
        for path in fields if isinstance(value, dict) else ():
            if isinstance(text := transport.dig(value, *path), str):
                if transport.dig(value, *path[:-1], "thought") is not True:  # Gemini's mark
                    pieces[kind, ".".join(path)].append(text)
                break
        if not field and name not in structured:
            pieces[kind, ""].append(data if name in unquoted else str(value))
    return pieces


def _events(response: transport.Response) -> Iterator[tuple[str, str]]:
    import httpx2

    # The empty line ends a last event that the server left open.
    content, headers = f"{response.text}\n\n".encode(), {"content-type": "text/event-stream"}
    request = httpx2.Request("POST", "/")
    stream = httpx2.Response(200, headers=headers, content=content, request=request)
    for event in httpx2.EventSource(stream):
        if event.data.strip() != _END:
            yield event.event, event.data


def _json(data: str) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _joined(pieces: list[str]) -> str:
    """Some streams send all the text so far in each event, and some send it again at the end."""
    pieces = list(filter(None, pieces))
    grows = all(later.startswith(earlier) for earlier, later in itertools.pairwise(pieces))
    if pieces and (grows or pieces[-1].strip() == "".join(pieces[:-1]).strip()):
        return pieces[-1]
    return "".join(pieces)
