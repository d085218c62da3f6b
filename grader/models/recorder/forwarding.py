"""Sends a program's request to the real provider, within the run's budget and with its retries."""

import itertools
import threading
from collections.abc import Iterator, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import NamedTuple

import httpx2

from grader.core import limits
from grader.core.calls import Sent
from grader.core.errors import CallError, MissingKeyError, StopError
from grader.core.hashing import digest
from grader.core.notes import UsageUnreported
from grader.core.redaction import redact
from grader.models import web
from grader.models.api_errors import ApiError
from grader.models.meter import Meter
from grader.models.recorder.asking import Asking, is_repeatable, model_of
from grader.models.recorder.providers import Upstream, Upstreams
from grader.models.recorder.replies import read_reply
from grader.models.recorder.server import Outgoing
from grader.models.retry import Retrier, TransientError

_STREAMS = ("text/event-stream", "application/x-ndjson")


class WireReply(NamedTuple):
    status: int
    content_type: str
    body: str  # without any real key; bytes that are not UTF-8 are lone surrogates

    def send(self, outgoing: Outgoing) -> None:
        # The recorder has made every retry that is worth making.
        headers = {"content-type": self.content_type, "x-should-retry": "false"}
        outgoing.start(self.status, headers)
        outgoing.write(to_bytes(self.body))


class DeclinedError(CallError):
    """The provider turned one request down. The program gets that reply, and may cope with it."""

    def __init__(self, message: str, reply: WireReply) -> None:
        super().__init__(message)
        self.reply = reply


class BrokenStreamError(CallError):
    """The program has had part of a reply, so only running it again can retry the call."""


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Forwarder:
    def __init__(self, upstreams: Upstreams, meter: Meter) -> None:
        self.models: set[tuple[str, str]] = set()  # that have used tokens, with their provider
        self._upstreams = upstreams
        self._meter = meter
        self._retriers = {
            name: Retrier(each.public_address, meter.budget)
            for name, each in upstreams.by_name.items()
        }
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None

    def close(self) -> None:
        if self._client:
            self._client.close()

    def forward(
        self, sent: Sent, headers: Mapping[str, str], outgoing: Outgoing | None
    ) -> WireReply:
        """Returns the whole reply. A stream also goes to `outgoing` as it arrives."""
        upstream, asking = self._upstreams.by_name[sent.provider], Asking.of(sent)
        if upstream.needs_key and not upstream.keys:
            raise MissingKeyError(
                f"no key for {upstream.public_address}, which the program calls; set "
                f"{upstream.vendor.key_variables[0]} (to any text, if the server needs none)"
            )
        payload, model = to_bytes(sent.body), model_of(sent)
        # A chain's slow step must not seem to hang, and be paid for again, beside its quick ones.
        step = digest(sent.target, asking.opening) if asking else sent.target
        status, kind, pieces = self._retriers[sent.provider].call(
            lambda: self._attempt(upstream, sent, headers, asking is not None), payload, step
        )
        is_stream, body = kind.startswith(_STREAMS), []
        if outgoing and is_stream:
            outgoing.start(status, {"content-type": kind})
        try:
            for piece in pieces:
                body.append(piece)
                if outgoing and is_stream:
                    outgoing.write(to_bytes(piece))
        except TransientError as error:
            raise BrokenStreamError(f"the stream from {model} broke off: {error}") from None
        reply = WireReply(status, kind, "".join(body))
        read = read_reply(reply.body, asking.dialect if asking else None)
        if read.tokens and is_repeatable(sent):
            self._meter.tokens.add(model, *read.tokens)
            self.models.add((model, sent.provider))
        elif asking and read.has_ended:
            self._meter.notes.add(UsageUnreported(model))
        if asking and is_stream and (read.reports_error or not read.has_ended):
            raise BrokenStreamError(f"the stream from {model} broke off before its end")
        return reply

    def _attempt(
        self, upstream: Upstream, sent: Sent, headers: Mapping[str, str], asks_for_text: bool
    ) -> tuple[int, str, Iterator[str]]:
        """Waits for a whole reply, or for the first line of a stream."""
        client, secrets = self._connect(), self._upstreams.secrets
        try:
            url, body = upstream.url(sent.target), to_bytes(sent.body)
            request = client.build_request(
                sent.method, url, headers={**headers, **upstream.headers}, content=body
            )
            response = client.send(request, stream=True)
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, ValueError):
            raise CallError(
                f"the address, key or headers for {upstream.vendor.title} hold a character that "
                "cannot be sent"
            ) from None
        except (httpx2.HTTPError, OSError, RuntimeError) as error:
            raise web.network_fault(error, secrets) from None
        status, kind = response.status_code, response.headers.get("content-type", "")
        pieces = self._pieces(response)
        if status < 300 and kind.startswith(_STREAMS):
            return status, kind, itertools.chain([next(pieces)], pieces)
        reply = WireReply(status, kind, "".join(pieces))
        if status >= 300 or (asks_for_text and _is_no_answer(reply)):
            answer = web.Answer(status, response.headers, to_bytes(reply.body))
            raise _failure(ApiError.of(answer, secrets), upstream, model_of(sent), reply)
        return status, kind, iter([reply.body])

    def _pieces(self, response: httpx2.Response) -> Iterator[str]:
        """Yields whole lines, so that no key that a server echoes can slip through in halves."""
        secrets, held, size = self._upstreams.secrets, b"", 0
        try:
            for chunk in response.iter_bytes():
                self._meter.budget.check_running()
                if (size := size + len(chunk)) > limits.MAX_REPLY_BYTES:
                    raise CallError(f"the answer is larger than {limits.MAX_REPLY_BYTES >> 20} MB")
                lines, end, held = (held + chunk).rpartition(b"\n")
                if end:
                    yield redact(to_text(lines + end), secrets)
            yield redact(to_text(held), secrets)
        except (httpx2.HTTPError, OSError) as error:
            raise web.network_fault(error, secrets) from None
        finally:
            response.close()

    def _connect(self) -> httpx2.Client:
        with self._lock:
            try:
                self._client = self._client or httpx2.Client(
                    timeout=httpx2.Timeout(web.READ_SECONDS, connect=web.CONNECT_SECONDS),
                    limits=httpx2.Limits(max_connections=None),
                    cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
                )
            except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
                cause = web.excerpt(str(error), self._upstreams.secrets)
                raise StopError(f"a proxy or certificate setting is unusable: {cause}") from None
            return self._client


def _is_no_answer(reply: WireReply) -> bool:
    """A gateway may answer 200 with an error, or with a page."""
    return not reply.body.lstrip().startswith(("{", "[", "data:", "event:")) or (
        read_reply(reply.body, None).reports_error
    )


def _failure(error: ApiError, upstream: Upstream, model: str, reply: WireReply) -> Exception:
    address, vendor = upstream.public_address, upstream.vendor
    explained = error.explain(address, model, "")
    if isinstance(explained, TransientError):
        return explained
    if error.refuses_the_key:
        return StopError(
            f"{address} refused the key ({error}); check {vendor.key_variables[0]}, and that "
            f"{vendor.address_variables[0]} is the provider that issued it"
        )
    if error.is_out_of_quota():
        return explained
    return DeclinedError(f"{address} declined the program's call ({error})", reply)
