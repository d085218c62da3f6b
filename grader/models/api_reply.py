"""Reads a chat completion, which the openai package passes on unchecked."""

import json
import re

from grader.core.chat import ChatRequest, Completion
from grader.core.errors import CallError, RequestRejectedError
from grader.core.notes import DocumentsCut, LimitSpentOnReasoning
from grader.models.meter import Meter
from grader.models.web import dig, well_formed

_SMALLEST_CONTEXT = 500  # a count below this is a server's placeholder, not a cut
_CUT_SIZES = (2048, 4096, 8192)  # Ollama's default context windows


def read_completion(data: object, request: ChatRequest, meter: Meter) -> Completion | None:
    """Returns None if the data is not a completion, but counts its tokens all the same."""
    model = request.model.name or ""
    message = dig(data, "choices", 0, "message")
    finish = str(dig(data, "choices", 0, "finish_reason")).lower()
    if isinstance(message, dict) or dig(data, "usage"):
        _count_tokens(data, request, meter)
    if finish.startswith("content_filter"):
        raise RequestRejectedError(f"a content filter withheld the answer of {model}")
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
        content = text = arguments
    if finish in ("length", "max_tokens"):
        if not text.strip():
            meter.notes.add(LimitSpentOnReasoning(model))
        return Completion(text, snapshot, "length")
    if not text and (message.get("tool_calls") or message.get("function_call")):
        raise CallError(f"{model} answered with a tool call that has no arguments")
    return None if content is None else Completion(text, snapshot)


def without_reasoning(text: str) -> str:
    """Removes the thoughts that some servers leave at the start of an answer."""
    if opened := re.match(r"\s*<(think|thinking|thought)>", text):
        return text.partition(f"</{opened[1]}>")[2].lstrip()
    # Some chat templates write the opening tag themselves, so only the closing one comes back.
    thoughts, closed, answer = text.partition("</think>\n")
    return answer.lstrip() if closed and "<think>" not in thoughts else text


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
    read, written = (
        count if isinstance(count := dig(data, "usage", name), int) and count > 0 else 0
        for name in ("prompt_tokens", "completion_tokens")
    )
    meter.tokens.add(request.model.name or "", read, written)
    if read >= _SMALLEST_CONTEXT and _was_cut(request, read):
        meter.notes.add(DocumentsCut(request.model.name or ""))


def _was_cut(request: ChatRequest, tokens_read: int) -> bool:
    """Hardly any text has fewer tokens than words, or fills a window to the token by chance."""
    words = sum(len(message.content.split()) for message in request.messages)
    return tokens_read < 0.8 * words or tokens_read in _CUT_SIZES
