"""Gives each run of a program an address and keys of its own, and keeps the calls that it makes."""

import json
import re
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from grader.core.calls import Call, Sent
from grader.core.errors import CallError, MustkeepError
from grader.core.hashing import digest
from grader.core.options import Price
from grader.models.meter import Meter
from grader.models.prices import list_price
from grader.models.recorder.asking import Asking, gist, is_repeatable, model_of
from grader.models.recorder.forwarding import DeclinedError, Forwarder, WireReply, to_text
from grader.models.recorder.providers import Upstream, Upstreams
from grader.models.recorder.replies import read_reply
from grader.models.recorder.server import Incoming, LoopbackHttp, Outgoing

# Gives the answer of that name, which it may have to ask for, and when it was paid for.
# An answer with no name is not kept.
Pay = Callable[[str | None, Callable[[], object]], tuple[Any, float]]

_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
_DECIDING_HEADERS = r"anthropic-(version|beta)|openai-beta|content-(type|encoding)"
_OWN_HEADERS = (
    r"host|connection|keep-alive|content-length|transfer-encoding|accept-encoding|te|upgrade"
    r"|expect|proxy-.*|(x-)?forwarded.*"
)
_POLL_SECONDS = 0.05


@dataclass(eq=False)
class Take:
    """One run of the program."""

    index: int  # of its sample
    token: str  # the secret in its stand-in keys
    environment: Mapping[str, str | None]
    asked: list[Sent] = field(default_factory=list)  # its requests for text, as they came in
    answered: dict[int, Call] = field(default_factory=dict)  # by place in `asked`
    faults: list[MustkeepError] = field(default_factory=list)  # that are not the program's own
    declined: list[CallError] = field(default_factory=list)
    seen: Counter[str] = field(default_factory=Counter)
    open_calls: int = 0

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple(call for _, call in sorted(self.answered.items()))


class Recorder:
    """Listens from the first run of a program until it is closed."""

    def __init__(self, upstreams: Upstreams, meter: Meter, pay: Pay) -> None:
        self.upstreams = upstreams
        self.identity = digest([each.public_address for each in upstreams.by_name.values()])
        self._budget = meter.budget
        self._forwarder = Forwarder(upstreams, meter)
        self._pay = pay
        self._changed = threading.Condition()
        self._server: LoopbackHttp | None = None
        self._takes: dict[str, Take] = {}  # by the secret in their address

    def prices(self, calls: Iterable[Sent] = ()) -> dict[str, Price]:
        """Gives the list prices of the models that were paid, and of those in these calls."""
        models = {*self._forwarder.models, *((model_of(each), each.provider) for each in calls)}
        listed = {
            model: list_price(model, self.upstreams.by_name[provider].public_address)
            for model, provider in sorted(models)
            if provider != "ollama"  # which charges nothing by the token, wherever it runs
        }
        return {model: price for model, price in listed.items() if price}

    def close(self) -> None:
        """End the budget first."""
        with self._changed:
            server, self._server = self._server, None
        if server:
            server.close()
        self._forwarder.close()

    @contextmanager
    def take(self, index: int) -> Iterator[Take]:
        door, token = secrets.token_hex(12), secrets.token_hex(12)
        with self._changed:
            self._budget.check_not_ended()
            server = self._server = self._server or LoopbackHttp(self._handle)
        take = Take(index, token, self.upstreams.variables(f"{server.origin}/{door}", token))
        self._takes[door] = take
        try:
            yield take
            with self._changed:  # a program may end on the last word of a stream
                while not self._changed.wait_for(lambda: not take.open_calls, _POLL_SECONDS):
                    self._budget.check_running()
        finally:
            del self._takes[door]

    def replay(self, sent: Sent, index: int) -> Call:
        """Makes a program's call without the program."""
        upstream = self.upstreams.by_name[sent.provider]
        credentials = {}
        for variable, key in list(upstream.keys.items())[:1]:
            is_bearer = variable.endswith("_TOKEN") or upstream.vendor.key_header == "authorization"
            header = "authorization" if is_bearer else upstream.vendor.key_header
            credentials[header] = f"Bearer {key}" if is_bearer else key
        receipt = digest(self._identity(sent), index, 1)
        reply, run = self._fetch(receipt, sent, {**sent.headers, **credentials}, None)
        return _call(sent, reply, receipt, run)

    def _handle(self, request: Incoming, outgoing: Outgoing) -> None:
        found = re.fullmatch(r"/(\w+)/(\w+)(/.*)", request.path)
        take = self._takes.get(found[1]) if found else None
        upstream = self.upstreams.by_name.get(found[2]) if found else None
        if not (found and take and upstream) or ".." in re.split(r"[/\\]", unquote(found[3])):
            _own_error(401, "this address belongs to no run of the program").send(outgoing)
            return outgoing.end()
        with self._changed:
            take.open_calls += 1
        try:
            self._exchange(take, upstream, found[3], request, outgoing)
        except DeclinedError as error:
            take.declined.append(error)
            error.reply.send(outgoing)
        except MustkeepError as error:
            take.faults.append(error)
            if outgoing.has_started:
                return None
            _own_error(400, str(error)).send(outgoing)
        finally:
            with self._changed:
                take.open_calls -= 1
                self._changed.notify_all()
        return outgoing.end()

    def _exchange(
        self, take: Take, upstream: Upstream, path: str, request: Incoming, outgoing: Outgoing
    ) -> None:
        sent, headers = self._prepared(take, upstream, path, request)
        identity, is_asking = self._identity(sent), Asking.of(sent) is not None
        with self._changed:
            take.seen[identity] += 1  # so that two equal calls of one run stay two
            receipt, place = digest(identity, take.index, take.seen[identity]), len(take.asked)
            take.asked += [sent] * is_asking
        reply, run = self._fetch(receipt if is_repeatable(sent) else None, sent, headers, outgoing)
        if is_asking:
            take.answered[place] = _call(sent, reply, receipt, run)
        if not outgoing.has_started:
            reply.send(outgoing)

    def _identity(self, sent: Sent) -> str:
        return digest(self.upstreams.by_name[sent.provider].public_address, gist(sent))

    def _fetch(
        self, receipt: str | None, sent: Sent, headers: Mapping[str, str], to: Outgoing | None
    ) -> tuple[WireReply, float]:
        stored, run = self._pay(receipt, lambda: self._forwarder.forward(sent, headers, to))
        return WireReply(*stored), run

    def _prepared(
        self, take: Take, upstream: Upstream, path: str, request: Incoming
    ) -> tuple[Sent, dict[str, str]]:
        """Gives the request without any key, and its headers with the real one."""
        headers = {n: v for n, v in request.headers.items() if not re.fullmatch(_OWN_HEADERS, n)}
        query = []
        for pair in filter(None, request.query.split("&")):
            if pair.startswith("key="):
                headers[upstream.vendor.key_header] = pair.removeprefix("key=")
            else:
                query.append(pair)
        shown = {name: headers.pop(name) for name in _KEY_HEADERS if name in headers}
        real = {self.upstreams.stand_in(take.token, key): key for key in upstream.keys.values()}
        credentials = {
            name: value.replace(stand_in, key)
            for name, value in shown.items()
            for stand_in, key in real.items()
            if stand_in in value.split()
        }
        if real and not credentials and upstream.needs_key:
            cause = (
                f"the program called {upstream.vendor.title} without the stand-in key; it must "
                f"take its key from {next(iter(upstream.keys))}"
            )
            raise DeclinedError(cause, _own_error(401, cause))
        target = path.removeprefix(upstream.vendor.suffix) or "/"
        sent = Sent(
            upstream.vendor.name,
            "/" + target.removeprefix("/") + "?" * bool(query) + "&".join(query),
            to_text(request.body),
            {n: v for n, v in headers.items() if re.fullmatch(_DECIDING_HEADERS, n)},
            request.method,
        )
        return sent, headers | credentials


def _call(sent: Sent, reply: WireReply, receipt: str, run: float) -> Call:
    asking = Asking.of(sent)
    read = read_reply(reply.body, asking.dialect if asking else None)
    return Call(sent, read.text, receipt, run, read.tokens or ())


def _own_error(status: int, message: str) -> WireReply:
    error = {"type": "mustkeep_recorder", "code": status, "message": f"mustkeep: {message}"}
    return WireReply(status, "application/json", json.dumps({"type": "error", "error": error}))
