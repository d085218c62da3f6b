"""A loopback server that speaks the Chat Completions API and answers as a test tells it to."""

import json
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


@dataclass
class Reply:
    """A raw answer. A dict or list is sent as JSON. `drop` closes the connection instead."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drop: bool = False


@dataclass
class Request:
    path: str
    headers: dict
    body: object

    @property
    def text(self):
        """All the messages, joined."""
        return "\n".join(message["content"] for message in self.body["messages"])


def completion(content, model="test-model-2026-01-01", finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    choices = [{"index": 0, "finish_reason": finish, **choice}]
    return Reply({"object": "chat.completion", "model": model, "choices": choices, "usage": usage})


def with_choices(text):
    """A server that honours `n`, where `text` gives each choice."""

    def respond(request):
        body = completion("").body
        body["choices"] = [
            completion(text(request)).body["choices"][0] for _ in range(request.body.get("n", 1))
        ]
        return Reply(body)

    return respond


def api_error(status, message, code=None, param=None, **headers):
    body = {"error": {"message": message, "type": "error", "code": code, "param": param}}
    return Reply(body, status, {name.replace("_", "-"): str(v) for name, v in headers.items()})


class Provider(LoopbackServer):
    """Set `respond` to a function from a Request to a Reply, a text, or a dict sent as JSON text.

    By default it answers with the last message, so that a summary is its whole document.
    """

    key = "sk-test-0123456789abcdefghij"

    def __init__(self, respond=None, latency=0):
        super().__init__(_Handler)
        self.respond = respond or (lambda request: request.body["messages"][-1]["content"])
        self.latency = latency
        self.requests = []
        self.url = f"{self.origin}/v1"

    def answer(self, request):
        self.requests.append(request)
        answer = self.respond(request)
        if isinstance(answer, Reply):
            return answer
        content = answer if isinstance(answer, str) else json.dumps(answer)
        return completion(content, model=request.body["model"])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # clients are killed and time out on purpose

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            body = json.loads(raw)
        except ValueError:
            body = raw
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, body))
        time.sleep(self.server.latency + reply.delay)
        if reply.drop:
            self.close_connection = True
            return
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in {"Content-Type": kind, **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
