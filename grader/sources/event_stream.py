"""Joins the pieces of a summary that a service sends as server-sent events."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

from grader.core.errors import RequestRejectedError
from grader.models.retry import TransientError
from grader.models.transport import LAST_EVENT, Response, dig, excerpt, parse_json, server_events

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


def is_event_stream(response: Response) -> bool:
    declared = "text/event-stream" in response.headers.get("content-type", "").lower()
    return declared or bool(re.match(r"\s*(?:event:.*\n)?data:.*\n\r?\n", response.text))


def streamed_summary(response: Response, field: Sequence[str], secrets: Sequence[str]) -> str:
    """Reads `field` of each event, or else the field in which such streams usually have text."""
    pieces = _pieces(response.text, field, secrets)
    texts = [
        (kind, text) for (kind, _), parts in pieces.items() if (text := _joined(parts).strip())
    ]
    likeliest = {text for kind, text in texts if re.search(_PIECE, kind)}
    if len(found := likeliest or {text for _, text in texts}) != 1:
        raise RequestRejectedError(
            f"the answer is a stream of events with {'several texts' if texts else 'no text'}; "
            "set target-field to the field of an event that holds a piece of the summary"
        )
    return found.pop()


def _pieces(
    stream: str, field: Sequence[str], secrets: Sequence[str]
) -> dict[tuple[str, str], list[str]]:
    """Sorts the pieces of text by their event's kind and their field, so that no two texts mix."""
    events = server_events(stream)
    parsed = [(name, data, parse_json(data)) for name, data in events if data.strip() != LAST_EVENT]
    structured = {name for name, _, value in parsed if isinstance(value, dict)}
    unquoted = {name for name, _, value in parsed if not isinstance(value, str)}
    fields = [field] if field else [path.split(".") for path in _USUAL_FIELDS]
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, data, value in parsed:
        kind = f"{name} {next(filter(None, (dig(value, key) for key in _KIND_KEYS)), '')}"
        if "error" in kind or dig(value, "error"):
            raise TransientError(f"the stream ended in an error: {excerpt(data, secrets)}")
        if re.search(_ASIDE, kind, re.IGNORECASE):
            continue
        for path in fields if isinstance(value, dict) else ():
            if isinstance(text := dig(value, *path), str):
                if dig(value, *path[:-1], "thought") is not True:  # Gemini's mark
                    pieces[kind, ".".join(path)].append(text)
                break
        if not field and name not in structured:
            pieces[kind, ""].append(data if name in unquoted else str(value))
    return pieces


def _joined(pieces: list[str]) -> str:
    """Some streams send all the text so far in each event, and some send it again at the end."""
    pieces = list(filter(None, pieces))
    grows = all(later.startswith(earlier) for earlier, later in itertools.pairwise(pieces))
    if pieces and (grows or pieces[-1].strip() == "".join(pieces[:-1]).strip()):
        return pieces[-1]
    return "".join(pieces)
