"""Serves HTTP on loopback, and hands each request to a blocking function in a thread of its own."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

import uvicorn

from grader.core.errors import StopError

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
