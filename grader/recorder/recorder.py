"""Stands between a program and its providers: lends it keys, and forwards and keeps its calls."""

import asyncio
import contextlib
import itertools
import json
import os
import re
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

import uvicorn

from grader.core.errors import CallError, MustkeepError, StopError
from grader.core.request import Api, Call, Origin, Request
from grader.core.stored import digest
from grader.core.text import redact
from grader.models.apis import TEXT_FIELDS, model_of, parameters_of, read_output, texts_of
from grader.models.providers import PROVIDERS, Account, ApiError
from grader.models.retry import TransientError
from grader.models.transport import Response, parse_json
from grader.sample.cache import Answer
from grader.sample.session import Session

_SHORTEST_SOUGHT_KEY = 8  # a placeholder such as "none" could be part of any value
_WITHHELD = ("OPENAI_ADMIN_KEY", "ANTHROPIC_IDENTITY_TOKEN")
_AWS_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
WHICH_VARIABLE = ", ".join(
    f"{provider.address_variables[0]} for {provider.title}" for provider in PROVIDERS
)


class StandIns:
    """The stand-in keys of one run: one for each real key, which goes to its provider alone."""

    def __init__(self, accounts: Mapping[str, Account], token: str) -> None:
        self._accounts, self._token = accounts, token
        self._keys = [key for account in accounts.values() for key in account.keys.values()]

    def of(self, key: str | None) -> str:
        return f"sk-mustkeep-{self._token}-{self._keys.index(key) + 1 if key in self._keys else 0}"

    def variables(self, origin: str, environment: Mapping[str, str]) -> dict[str, str | None]:
        """Gives what to lay over the program's environment. None takes a variable away."""
        changed: dict[str, str | None] = dict.fromkeys(_WITHHELD)
        for name, value in environment.items():
            for secret in self._accounts["openai"].endpoint.secrets:
                if len(secret) >= _SHORTEST_SOUGHT_KEY and secret in value:
                    changed[name] = value = value.replace(secret, self.of(secret))
        for account in self._accounts.values():
            provider = account.provider
            if provider.name == "bedrock" and not account.keys:
                continue  # its calls are signed with the program's own credentials, and pass by
            address = (
                f"{origin}/{provider.name}{provider.suffix}" if self._offers(account) else None
            )
            changed |= dict.fromkeys(provider.address_variables, address)
            changed[provider.headers_variable] = None  # the recorder adds them
            changed |= {name: self.of(key) for name, key in account.keys.items()}
            # A program may choose its provider by the keys that it finds, so none is made up
            # beside a real one. With no key at all it still has to get as far as its first call.
            if address and account.needs_key and not self._keys:
                changed[provider.key_variables[0]] = self.of(None)
        if self._accounts["bedrock"].keys:
            # boto3 sends an API key only over TLS. So the program signs, and the recorder puts the
            # key in the signature's place.
            changed["AWS_BEARER_TOKEN_BEDROCK"] = None
            if not environment.keys() & {"AWS_ACCESS_KEY_ID", "AWS_PROFILE"}:
                changed |= dict.fromkeys(_AWS_CREDENTIALS, self.of(None))
        for name in ("NO_PROXY", "no_proxy"):
            hosts = environment.get(name) or environment.get(name.swapcase())
            changed[name] = hosts if hosts == "*" else ",".join(filter(None, (hosts, "127.0.0.1")))
        return changed

    def _offers(self, account: Account) -> bool:
        """Azure's clients in Node and LangChain refuse to start beside OpenAI's address."""
        if account.provider.name == "openai" and self._accounts["azure"].keys:
            return bool(account.keys)
        return bool(account.endpoint.url)


_Event = Mapping[str, Any]
_STOP_SECONDS = 2.0


class Incoming(NamedTuple):
    method: str
    path: str  # as it was written, with its escapes
    query: str
    headers: Mapping[str, str]
    body: bytes


class Outgoing:
    """A reply, passed on as it is written. What a client no longer waits for is dropped."""

    def __init__(self, put: Callable[[_Event | None], object]) -> None:
        self.has_started = False
        self._put = put

    def start(self, status: int, headers: Mapping[str, str]) -> None:
        self.has_started = True
        lines = [(name.encode(), text.encode(errors="replace")) for name, text in headers.items()]
        self._put({"type": "http.response.start", "status": status, "headers": lines})

    def write(self, data: bytes) -> None:
        self._put({"type": "http.response.body", "body": data, "more_body": True})

    def end(self) -> None:
        self._put({"type": "http.response.body"})


class LoopbackHttp:
    """The server. A reply that the function does not end is broken off, as the provider's was."""

    def __init__(self, handle: Callable[[Incoming, Outgoing], None]) -> None:
        self._handle = handle
        try:
            # Without the protocol's number, asyncio leaves small writes to wait for each other.
            listener = socket.socket(proto=socket.IPPROTO_TCP)
            listener.bind(("127.0.0.1", 0))
            listener.listen()
        except OSError as error:
            raise StopError(f"the recorder cannot listen on loopback: {error}") from None
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            workers=1,
            timeout_keep_alive=600,  # longer than any client's, so that none finds it just closed
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(_STOP_SECONDS)

    async def _serve(
        self,
        scope: _Event,
        receive: Callable[[], Awaitable[_Event]],
        send: Callable[[_Event], Awaitable[None]],
    ) -> None:
        body, part = bytearray(), await receive()
        while part.get("more_body"):
            body += part["body"]
            part = await receive()
        if part["type"] != "http.request":
            return
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        path, query = (scope[name].decode("latin-1") for name in ("raw_path", "query_string"))
        request = Incoming(scope["method"], path, query, headers, bytes(body + part["body"]))
        loop, events = asyncio.get_running_loop(), asyncio.Queue[_Event | None]()

        def put(event: _Event | None) -> None:
            with contextlib.suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(events.put_nowait, event)

        def work() -> None:
            try:
                self._handle(request, Outgoing(put))
            finally:
                put(None)

        threading.Thread(target=work, daemon=True).start()
        while event := await events.get():
            await send(event)


_PATHS: Mapping[Api, str] = {
    "chat": r"/completions$",
    "responses": r"/responses$",
    "anthropic": r"^(/v1)?/messages$|^/model/.*anthropic.*/invoke$",
    "interactions": r"/interactions$",
    "bedrock": r"/converse(-stream)?$",
    "gemini": r":(streamG|g)enerateContent$",
    "ollama": r"/api/(chat|generate)$",
}
_STATELESS = r"(?i)(embed|embeddings|embedcontents?|moderations|rerank|count_?tokens)$"
_STREAMS = ("text/event-stream", "application/x-ndjson", "application/vnd.amazon.eventstream")
_OPENING_CHARS = 80
_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
_DECIDING_HEADERS = r"anthropic-(version|beta)|openai-beta|content-(type|encoding)"
_OWN_HEADERS = (
    r"host|connection|keep-alive|content-length|transfer-encoding|accept-encoding|te|upgrade"
    r"|expect|proxy-.*|(x-)?forwarded.*|x-amz-(date|security-token|content-sha256)"
)
_POLL_SECONDS = 0.05


class WireReply(NamedTuple):
    """A provider's reply, as the program gets it."""

    status: int
    content_type: str
    body: str  # without any real key; bytes that are not UTF-8 are lone surrogates

    def send(self, outgoing: Outgoing) -> None:
        # The recorder has made every retry that is worth making.
        headers = {"content-type": self.content_type, "x-should-retry": "false"}
        outgoing.start(self.status, headers)
        outgoing.write(self.body.encode(errors="surrogateescape"))


class DeclinedError(CallError):
    """The provider turned one request down. The program gets that reply, and may cope with it."""

    def __init__(self, message: str, reply: WireReply) -> None:
        super().__init__(message)
        self.reply = reply


class BrokenStreamError(CallError):
    """The program has had part of a reply, so only running it again can retry the call."""


class _Outbound(NamedTuple):
    """What a program sends, on its way to the provider."""

    account: Account
    method: str
    path: str
    headers: Mapping[str, str]  # with the real key
    body: bytes
    model: str
    request: Request | None  # where it asks for text, and not for embeddings or a file
    is_repeatable: bool  # a stored answer will do, as it will not where a file is made or read


@dataclass(eq=False)
class ProgramRun:
    """One run of the program."""

    index: int  # of its sample
    stand_ins: StandIns
    environment: Mapping[str, str | None]
    asked: list[Request] = field(default_factory=list)  # its requests for text, as they came in
    answered: dict[int, Call] = field(default_factory=dict)  # by place in `asked`
    faults: list[MustkeepError] = field(default_factory=list)  # that are not the program's own
    declined: list[CallError] = field(default_factory=list)
    seen: Counter[str] = field(default_factory=Counter)
    open_calls: int = 0

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple(call for _, call in sorted(self.answered.items()))


class Recorder:
    """A proxy for the providers. It listens from the first run of a program until it is closed."""

    def __init__(self, session: Session) -> None:
        self._meter, self._cache = session.meter, session.cache
        self._accounts = session.client.accounts
        self._changed = threading.Condition()
        self._server: LoopbackHttp | None = None
        self._runs: dict[str, ProgramRun] = {}  # by the secret in their address

    def close(self) -> None:
        with self._changed:
            server, self._server = self._server, None
        if server:
            server.close()

    @contextmanager
    def record(self, index: int) -> Iterator[ProgramRun]:
        """Gives one run of a program an address and keys of its own."""
        secret, stand_ins = secrets.token_hex(12), StandIns(self._accounts, secrets.token_hex(12))
        with self._changed:
            self._meter.check_running()
            server = self._server = self._server or LoopbackHttp(self._handle)
        variables = stand_ins.variables(f"{server.origin}/{secret}", os.environ)
        run = self._runs[secret] = ProgramRun(index, stand_ins, variables)
        try:
            yield run
            with self._changed:  # a program may end on the last word of a stream
                while not self._changed.wait_for(lambda: not run.open_calls, _POLL_SECONDS):
                    self._meter.check_running()
        finally:
            del self._runs[secret]

    def _handle(self, request: Incoming, outgoing: Outgoing) -> None:
        found = re.fullmatch(r"/(\w+)/(\w+)(/.*)", request.path)
        run = self._runs.get(found[1]) if found else None
        account = self._accounts.get(found[2]) if found else None
        if not (found and run and account) or ".." in re.split(r"[/\\]", unquote(found[3])):
            _own_error(401, "this address belongs to no run of the program").send(outgoing)
            return outgoing.end()
        with self._changed:
            run.open_calls += 1
        try:
            self._exchange(run, _outbound(run, account, found[3], request), outgoing)
        except DeclinedError as error:
            run.declined.append(error)
            error.reply.send(outgoing)
        except MustkeepError as error:
            run.faults.append(error)
            if outgoing.has_started:
                return None
            _own_error(400, str(error)).send(outgoing)
        finally:
            with self._changed:
                run.open_calls -= 1
                self._changed.notify_all()
        return outgoing.end()

    def _exchange(self, run: ProgramRun, sent: _Outbound, outgoing: Outgoing) -> None:
        request, origin = sent.request, Origin(sent.account.endpoint.address, "")
        identity = digest(request or (sent.path, sent.body))
        with self._changed:
            run.seen[identity] += 1  # so that two equal calls of one run stay two
            question, place = (identity, run.index, run.seen[identity]), len(run.asked)
            run.asked += filter(None, [request])
        if sent.is_repeatable:
            entry = self._cache.get(origin, question, lambda: Answer(self._forward(sent, outgoing)))
            reply = WireReply(*entry.value)
            if request:
                output = read_output(request.api, reply.body)
                text = "".join(choice.content + choice.arguments for choice in output.choices[:1])
                run.answered[place] = Call(request, text, entry.key, entry.paid_at, output.tokens)
        else:  # it makes or reads something, such as a file
            with self._meter.slot():
                reply = self._forward(sent, outgoing)
        if not outgoing.has_started:
            reply.send(outgoing)

    def _forward(self, sent: _Outbound, outgoing: Outgoing) -> WireReply:
        """Gives the whole reply. A stream also goes to `outgoing` as it arrives."""
        account, request, model = sent.account, sent.request, sent.model
        account.require_key()

        def read(response: Response) -> tuple[WireReply, Iterator[str]]:
            """Waits for a whole reply, or for the first line of a stream."""
            lines = _lines(response, account)
            reply = WireReply(response.status, response.headers.get("content-type", ""), "")
            if reply.status < 300 and reply.content_type.startswith(_STREAMS):
                return reply, itertools.chain([next(lines)], lines)
            reply = reply._replace(body="".join(lines))
            if reply.status >= 300 or (request and _is_no_answer(reply)):
                whole = Response(
                    reply.status, response.headers, [reply.body.encode(errors="replace")]
                )
                raise _failure(ApiError.of(whole, account.endpoint.secrets), account, model, reply)
            return reply, iter(())

        # A chain's slow step must not seem to hang, and be paid for again, beside its quick ones.
        step = sent.path + (_opening(request) if request else "")
        reply, stream = account.endpoint.send(
            sent.path, sent.headers, sent.body, read, step, sent.method
        )
        if is_stream := reply.content_type.startswith(_STREAMS):
            outgoing.start(reply.status, {"content-type": reply.content_type})
            pieces = []
            try:
                for piece in stream:
                    pieces.append(piece)
                    outgoing.write(piece.encode(errors="surrogateescape"))
            except TransientError as error:
                raise BrokenStreamError(f"the stream from {model} broke off: {error}") from None
            reply = reply._replace(body="".join(pieces))
        output = read_output(request.api if request else None, reply.body)
        if output.tokens and sent.is_repeatable:
            self._meter.tokens.add(Origin(account.endpoint.address, model), *output.tokens)
        elif request and output.has_ended:
            self._meter.warn(
                f"{model} reported no usage for some calls, as for a stream without include_usage, "
                "so the token counts and the cost are too low."
            )
        if request and is_stream and (output.reports_error or not output.has_ended):
            raise BrokenStreamError(f"the stream from {model} broke off before its end")
        return reply


def _outbound(run: ProgramRun, account: Account, path: str, request: Incoming) -> _Outbound:
    """Gives the request with the real key in place of its stand-in."""
    provider = account.provider
    headers = {n: v for n, v in request.headers.items() if not re.fullmatch(_OWN_HEADERS, n)}
    query = []
    for pair in filter(None, request.query.split("&")):
        if pair.startswith("key="):
            headers[provider.key_header] = pair.removeprefix("key=")
        else:
            query.append(pair)
    shown = {name: headers.pop(name) for name in _KEY_HEADERS if name in headers}
    real = {run.stand_ins.of(key): key for key in account.keys.values()}
    credentials = {
        name: value.replace(stand_in, key)
        for name, value in shown.items()
        for stand_in, key in real.items()
        if stand_in in value.split()
    }
    if provider.name == "bedrock" and real:
        credentials = account.headers
    if real and not credentials and account.needs_key:
        cause = (
            f"the program called {provider.title} without the stand-in key; it must "
            f"take its key from {next(iter(account.keys))}"
        )
        raise DeclinedError(cause, _own_error(401, cause))
    path = "/" + path.removeprefix(provider.suffix).removeprefix("/")
    if provider.name == "anthropic":  # SDKs disagree on which side has the version
        path = "/v1" + path.removeprefix("/v1")
    elif provider.name == "gemini" and path.startswith("/models/"):
        path = f"/v1beta{path}"
    target = f"{path}?{'&'.join(query)}" if query else path
    api = next((api for api, ending in _PATHS.items() if re.search(ending, path)), None)
    body, is_post = parse_json(request.body), request.method == "POST"
    body = body if isinstance(body, dict) else {}
    deciding = {n: value for n, value in headers.items() if re.fullmatch(_DECIDING_HEADERS, n)}
    call = Request(api or "chat", body, provider.name, target, deciding, verbatim=True)
    asks_for_text = bool(api and is_post and TEXT_FIELDS.keys() & body)
    return _Outbound(
        account,
        request.method,
        target,
        headers | credentials | account.added_headers,
        request.body,
        model_of(call) or provider.name,
        call if asks_for_text else None,
        is_repeatable=asks_for_text or bool(is_post and re.search(_STATELESS, path)),
    )


def _opening(request: Request) -> str:
    """Gives its parameters and first words, by which the steps of a chain mostly differ."""
    words = "".join(sent.text for sent in texts_of(request))
    return f"{parameters_of(request)} {words[:_OPENING_CHARS]}"


def _lines(response: Response, account: Account) -> Iterator[str]:
    """Yields whole lines, so that no key that a server echoes can slip through in halves."""
    held = b""
    for chunk in response.chunks:
        lines, end, held = (held + chunk).rpartition(b"\n")
        if end:
            yield redact((lines + end).decode(errors="surrogateescape"), account.endpoint.secrets)
    yield redact(held.decode(errors="surrogateescape"), account.endpoint.secrets)


def _is_no_answer(reply: WireReply) -> bool:
    """A gateway may answer 200 with an error, or with a page."""
    return not reply.body.lstrip().startswith(("{", "[", "data:", "event:")) or (
        read_output(None, reply.body).reports_error
    )


def _failure(error: ApiError, account: Account, model: str, reply: WireReply) -> Exception:
    explained = error.explain(account, model)
    if isinstance(explained, TransientError) or error.refuses_the_key or error.is_out_of_quota():
        return explained
    return DeclinedError(f"{account.endpoint.address} declined the program's call ({error})", reply)


def _own_error(status: int, message: str) -> WireReply:
    error = {"type": "mustkeep_recorder", "code": status, "message": f"mustkeep: {message}"}
    return WireReply(status, "application/json", json.dumps({"type": "error", "error": error}))
