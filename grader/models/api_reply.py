"""Reads a chat completion, which the openai package passes on unchecked."""

import json
import re

from grader.core.chat import ChatRequest, Completion
from grader.core.errors import CallError, RequestRejectedError
from grader.core.notes import LimitSpentOnReasoning
from grader.core.reasoning import without_reasoning
from grader.models.meter import Meter
from grader.models.retry import TransientError
from grader.models.web import dig, well_formed

_SMALLEST_CONTEXT = 500  # a count below this is a server's placeholder, not a cut
_WINDOWS = [2**power for power in range(11, 19)]
_KEPT_TOKENS = 16  # of the start of a prompt that is cut
_ROUGH_TOKEN = r"[A-Za-z\u00c0-\u052f]+|\d{1,3}|\S"
_BROKEN_OFF = ("abort", "aborted", "cancelled", "timeout", "insufficient_system_resource")
_OUT_OF_ROOM = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_WITHHELD = ("content_filter", "safety", "recitation", "prohibited_content", "guardrail")


def read_completion(data: object, request: ChatRequest, meter: Meter) -> Completion | None:
    """Returns None if the data is not a completion, but counts its tokens all the same."""
    model = request.model.name or ""
    message = dig(data, "choices", 0, "message")
    finish = str(dig(data, "choices", 0, "finish_reason")).lower()
    if isinstance(message, dict) or dig(data, "usage"):
        _count_tokens(data, request, meter)
    if finish.startswith(_WITHHELD):
        raise RequestRejectedError(f"a content filter withheld the answer of {model}")
    if finish in _BROKEN_OFF:
        raise TransientError(f"its answer was broken off: {finish}")
    if not isinstance(message, dict) or finish == "error":
        return None
    served = dig(data, "model")
    snapshot = well_formed(served) if isinstance(served, str) else ""
    content = _text(message.get("content"), "text")
    refusal = _text(message.get("refusal") or _parts(message.get("content")), "refusal")
    if finish == "refusal" or (refusal and not content):
        return Completion(refusal or content or "", snapshot, "refusal")
    text = without_reasoning(content or "")
    # Beside a call that the prompt offered, the text only announces it.
    if (request.tool_settings or not text) and (arguments := _arguments(message)):
        text = arguments
    if finish in _OUT_OF_ROOM:
        if not text.strip():
            meter.notes.add(LimitSpentOnReasoning(model))
        return Completion(text, snapshot, "length")
    if not text and (message.get("tool_calls") or message.get("function_call")):
        raise CallError(f"{model} answered with a tool call that has no arguments")
    if content is not None and not text.strip() and not dig(data, "error"):
        raise TransientError("its answer is empty")
    return Completion(text, snapshot) if text.strip() else None


def _arguments(message: object) -> str:
    """Gives the arguments of a tool call as JSON, and those of several calls as an array."""
    calls = [dig(each, "function") for each in _parts(dig(message, "tool_calls"))]
    given = (dig(call, "arguments") for call in calls or [dig(message, "function_call")])
    texts = [
        each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
        for each in given
        if each
    ]
    return well_formed(f"[{', '.join(texts)}]" if len(texts) > 1 else "".join(texts))


def _parts(content: object) -> list[object]:
    return content if isinstance(content, list) else []


def _text(content: object, key: str) -> str | None:
    """Reads content that is a string, or a list of parts with their text under this key."""
    if isinstance(content, str):
        return well_formed(content)
    spoken = (
        part for part in _parts(content) if dig(part, "type") not in ("thinking", "reasoning")
    )
    texts = [text for part in spoken if isinstance(text := dig(part, key), str)]
    return well_formed("".join(texts)) if texts else None


def _count_tokens(data: object, request: ChatRequest, meter: Meter) -> None:
    meter.tokens.add(request.model.name or "", *tokens_used(data))


def tokens_used(data: object) -> tuple[int, int]:
    """Gives the tokens read and written. Some providers count reasoning in the total alone."""
    read = _used(data, "prompt_tokens")
    return read, max(_used(data, "completion_tokens"), _used(data, "total_tokens") - read)


def _used(data: object, kind: str) -> int:
    return count if isinstance(count := dig(data, "usage", kind), int) and count > 0 else 0


def was_cut(data: object, request: ChatRequest) -> bool:
    """Hardly any text has fewer tokens than words, or fills a window to the token by chance."""
    read, text = _used(data, "prompt_tokens"), " ".join(each.content for each in request.messages)
    if read < _SMALLEST_CONTEXT:
        return False
    if any(0 <= read - window // 2 <= _KEPT_TOKENS for window in _WINDOWS):  # as Ollama cuts
        return len(re.findall(_ROUGH_TOKEN, text)) > 1.2 * read or read in _WINDOWS[:3]
    return read < 0.8 * len(text.split())
