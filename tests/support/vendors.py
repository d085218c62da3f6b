"""One loopback server that answers as OpenAI, Azure, Anthropic, Gemini, Ollama and Bedrock do."""

import contextlib
import json
import re
import struct
import zlib
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer
from tests.support.provider import Reply, Request

KEYS = {
    "OPENAI_API_KEY": "sk-real-openai-0123456789",
    "AZURE_OPENAI_API_KEY": "real-azure-0123456789",
    "ANTHROPIC_API_KEY": "sk-ant-real-0123456789",
    "GEMINI_API_KEY": "real-gemini-0123456789",
    "AWS_BEARER_TOKEN_BEDROCK": "real-bedrock-0123456789",
}
_KEY_OF = dict(
    zip(("openai", "azure", "anthropic", "gemini", "bedrock"), KEYS.values(), strict=True)
)
_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")


def obeying(request):
    """Copies the sentences that stand between tags, less those with a word that it must omit."""
    text = json.dumps(request.body).replace("\\n", " ")
    document = " ".join(re.findall(r"<text>(.*?)</text>", text)).strip()
    omitted = re.findall(r"Omit (\w+)", text)
    sentences = re.split(r"(?<=\.)\s+", document)
    return " ".join(s for s in sentences if not any(word in s for word in omitted)) or "Nothing."


class Vendors(LoopbackServer):
    """`respond` gives a text, a Reply, or the pieces of a raw stream."""

    def __init__(self, respond=obeying):
        super().__init__(_Handler)
        self.respond = respond
        self.requests = []
        self.addresses = {
            "OPENAI_BASE_URL": f"{self.origin}/openai/v1",
            "AZURE_OPENAI_ENDPOINT": f"{self.origin}/azure/",
            "ANTHROPIC_BASE_URL": f"{self.origin}/anthropic",
            "GOOGLE_GEMINI_BASE_URL": f"{self.origin}/gemini",
            "OLLAMA_HOST": f"{self.origin}/ollama".removeprefix("http://"),
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": f"{self.origin}/bedrock",
        }

    def answer(self, request):
        self.requests.append(request)
        shown = [request.headers[n].split()[-1] for n in _KEY_HEADERS if n in request.headers]
        if shown != [key for name, key in _KEY_OF.items() if request.path.startswith(f"/{name}/")]:
            return Reply({"error": {"message": f"Incorrect API key: {shown}"}}, 401)
        path = request.path.partition("?")[0]
        if path.endswith("/embeddings"):
            data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
            return Reply({"object": "list", "data": data, "usage": {"prompt_tokens": 7}})
        text = self.respond(request)
        if not isinstance(text, str):
            return text
        form = next((form for end, form in _FORMS.items() if re.search(end, path)), None)
        if form is None:
            return Reply({"error": {"message": f"no such path: {path}"}}, 404)
        whole, events = form(text, re.findall(r"\S+\s*", text))
        if form is _ollama and request.body.get("stream", True):
            return (f"{json.dumps(each)}\n" for each in events)
        if not (request.body.get("stream") or "stream" in path):
            return Reply(whole)
        return map(_frame if form is _bedrock else _event, events)


def _event(data):
    kind = isinstance(data, dict) and (data.get("type") or data.get("event_type"))
    name = f"event: {kind}\n" if kind else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


def _frame(event):
    """Writes one frame of AWS's binary event stream."""
    kind, data = event
    names = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(text)) + text.encode()
        for name, text in names.items()
    )
    payload = json.dumps(data).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def _chat(text, words):
    def chunk(kind, **choice):
        return {
            "id": "c",
            "object": kind,
            "created": 1,
            "model": "m",
            "choices": [{"index": 0, **choice}],
        }

    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
    whole = chunk(
        "chat.completion", message={"role": "assistant", "content": text}, finish_reason="stop"
    )
    kind = "chat.completion.chunk"
    deltas = [chunk(kind, delta={"role": "assistant", "content": word}) for word in words]
    return whole | usage, [*deltas, chunk(kind, delta={}, finish_reason="stop") | usage, "[DONE]"]


def _responses(text, words):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {
        "type": "message",
        "id": "i",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    start = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    whole = start | {"status": "completed", "output": [item], "usage": usage}
    place = {"item_id": "i", "output_index": 0, "content_index": 0}
    return whole, [
        {"type": "response.created", "response": start},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        *({"type": "response.output_text.delta", "delta": word, **place} for word in words),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _anthropic(text, words):
    usage = {"input_tokens": 100, "output_tokens": 1}
    start = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    end = {"stop_reason": "end_turn", "stop_sequence": None}
    whole = (
        start
        | end
        | {"content": [{"type": "text", "text": text}], "usage": usage | {"output_tokens": 20}}
    )
    delta = {"type": "content_block_delta", "index": 0}
    return whole, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(delta | {"delta": {"type": "text_delta", "text": word}} for word in words),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def _gemini(text, words):
    def reply(text, **more):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20 if more else 1}
        content = {"role": "model", "parts": [{"text": text}]}
        return {"candidates": [{"content": content, **more}], "usageMetadata": usage}

    return reply(text, finishReason="STOP"), [*map(reply, words), reply("", finishReason="STOP")]


def _ollama(text, words):
    def reply(text):
        return {"model": "m", "message": {"role": "assistant", "content": text}, "done": False}

    end = {"done": True, "prompt_eval_count": 100, "eval_count": 20}
    return reply(text) | end, [*map(reply, words), reply("") | end]


def _interactions(text, words):
    usage = {"total_input_tokens": 100, "total_output_tokens": 20, "total_tokens": 120}
    end = {"id": "i", "model": "m", "status": "completed", "usage": usage}
    step = {"type": "model_output", "content": [{"type": "text", "text": text}]}
    delta = {"event_type": "step.delta", "index": 0}
    return end | {"steps": [step]}, [
        *(delta | {"delta": {"type": "text", "text": word}} for word in words),
        {"event_type": "interaction.completed", "interaction": end},
    ]


def _bedrock(text, words):
    end = {"stopReason": "end_turn"}
    usage = {"usage": {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}}
    message = {"role": "assistant", "content": [{"text": text}]}
    return {"output": {"message": message}} | end | usage, [
        *(("contentBlockDelta", {"delta": {"text": w}, "contentBlockIndex": 0}) for w in words),
        ("messageStop", end),
        ("metadata", usage),
    ]


_FORMS = {
    r"^/(openai/v1|azure/openai/deployments/[\w.-]+)/chat/completions$": _chat,
    r"^/openai/v1/responses$": _responses,
    r"^/anthropic/v1/messages$": _anthropic,
    r"^/gemini/v1(beta)?/models/[\w.-]+:(streamG|g)enerateContent$": _gemini,
    r"^/gemini/v1/interactions$": _interactions,
    r"^/ollama/api/chat$": _ollama,
    r"^/bedrock/model/[^/]+/converse(-stream)?$": _bedrock,
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with contextlib.suppress(ValueError):
            body = json.loads(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body))
        if isinstance(reply, Reply):
            status, pieces = reply.status, [json.dumps(reply.body)]
            headers = {"Content-Type": "application/json", **reply.headers}
        else:
            kind = "application/x-ndjson" if "ollama" in self.path else "text/event-stream"
            kind = "application/vnd.amazon.eventstream" if "bedrock" in self.path else kind
            status, pieces, headers = 200, reply, {"Content-Type": kind}
        self.send_response(status)
        for name, value in {**headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in (p.encode() if isinstance(p, str) else p for p in pieces):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
