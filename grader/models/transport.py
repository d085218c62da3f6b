"""The one way to an HTTP endpoint, for models, judges, services and recorded programs."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit
from weakref import WeakSet

from pydantic import SecretStr

from grader.core import limits
from grader.core.errors import CallError, StopError
from grader.core.stored import stored_digest
from grader.core.text import redact, shorten
from grader.models.meter import Meter
from grader.models.retry import Retrier, TransientError, Trouble

if TYPE_CHECKING:
    import httpx2

_Result = TypeVar("_Result")

_CONNECT_SECONDS = 10.0
_READ_SECONDS = 900.0  # only frees the socket: the Retrier decides when a call has hung
_MOST_REDIRECTS = 5
_EXCERPT_CHARS = 300
LAST_EVENT = "[DONE]"  # the data with which many streams end


@dataclass(frozen=True)
class Response:
    """An HTTP response. Its body is read when it is asked for, whole or in `chunks`."""

    status: int
    headers: Mapping[str, str]
    chunks: Iterable[bytes]

    @cached_property
    def text(self) -> str:
        is_binary = "amazon.eventstream" in self.headers.get("content-type", "")
        return b"".join(self.chunks).decode(
            "utf-8-sig", "surrogateescape" if is_binary else "replace"
        )

    def retry_after(self) -> float | None:
        """Returns the seconds that the headers ask a client to wait."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if re.fullmatch(r"\d+(\.\d+)?", value := self.headers.get(name, "").strip()):
                return float(value) * unit
        if not value:
            return None
        from email.utils import parsedate_to_datetime

        try:
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except (ValueError, OverflowError):
            return None

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 409, 425, 429) or self.status >= 500

    def transient_error(self, cause: str, wait: float | None = None) -> TransientError:
        asked = self.retry_after()
        kind: Trouble = "throttled" if self.status == 429 else "failed"
        return TransientError(cause, kind, wait if asked is None else asked)


class Endpoint:
    """One address. It connects at its first request, and retries within the run's limits."""

    def __init__(
        self,
        url: str,
        option: str,
        meter: Meter,
        secrets: Iterable[str] = (),
    ) -> None:
        """`option` names the setting that gave the address, for advice."""
        self.url, self.option = url, option
        self.address = public_address(url)
        self.secrets = [*secrets, *url_secrets(url)]
        self._meter = meter
        self._retrier = Retrier(public_address(url.partition("?")[0]), meter)
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None
        self._unanswered: WeakSet[httpx2.Request] = WeakSet()

    def send(
        self,
        path: str,
        headers: Mapping[str, str],
        payload: bytes,
        read: Callable[[Response], _Result],
        step: str = "",
        method: str = "POST",
    ) -> _Result:
        """Gives what `read` makes of the response, and sends again if that raises TransientError.

        Requests with the same `step` are expected to take about as long as each other.
        """
        client, url = self._connect(), self._below(path)

        def attempt() -> _Result:
            import httpx2

            try:
                request = client.build_request(method, url, headers=headers, content=payload)
                self._unanswered.add(request)
                response = _send_to_one_server(client, request)
            except (httpx2.InvalidURL, httpx2.LocalProtocolError, ValueError):
                raise StopError(
                    f"{self.option}, or its key or a header, holds a line break or a character "
                    "that cannot be sent; copy it again"
                ) from None
            except (httpx2.HTTPError, OSError, RuntimeError) as error:
                raise _network_fault(error, self.secrets) from None
            chunks = self._chunks(request, response)
            return read(Response(response.status_code, response.headers, chunks))

        return self._retrier.call(attempt, payload, step)

    def close(self) -> None:
        # A thread that still waits on a closed socket would hold the next pipe that gets its
        # number, and a later call of git would never end.
        if self._client and not self._unanswered:
            self._client.close()

    def _below(self, target: str) -> str:
        """Puts a path and its query below the address, so that none can name another host."""
        parts, (path, _, query) = urlsplit(self.url), target.partition("?")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise StopError(f"give mustkeep an http:// or https:// address in {self.option}")
        folder = parts.path.rstrip("/").removesuffix("/chat/completions") if path else parts.path
        if version := re.match(r"/v1\w*(?=/)", path):  # SDKs disagree on which side has it
            folder = folder.removesuffix(version[0])
        query = "&".join(filter(None, (parts.query, query)))
        return parts._replace(path=folder + path, query=query, fragment="").geturl()

    def _connect(self) -> "httpx2.Client":
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        import httpx2

        with self._lock:
            try:
                self._client = self._client or httpx2.Client(
                    timeout=httpx2.Timeout(_READ_SECONDS, connect=_CONNECT_SECONDS),
                    limits=httpx2.Limits(max_connections=None),
                    cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
                )
            except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
                raise StopError(
                    "a proxy or certificate setting (HTTPS_PROXY, ALL_PROXY, SSL_CERT_FILE) is "
                    f"unusable: {excerpt(str(error), self.secrets)}"
                ) from None
            return self._client

    def _chunks(self, request: "httpx2.Request", response: "httpx2.Response") -> Iterator[bytes]:
        import httpx2

        size = 0
        try:
            for chunk in response.iter_bytes():
                self._meter.check_running()
                if (size := size + len(chunk)) > limits.MAX_REPLY_BYTES:
                    raise CallError(f"the answer is larger than {limits.MAX_REPLY_BYTES >> 20} MB")
                yield chunk
        except (httpx2.HTTPError, OSError) as error:
            raise _network_fault(error, self.secrets) from None
        finally:
            response.close()
            self._unanswered.discard(request)


def _send_to_one_server(client: "httpx2.Client", request: "httpx2.Request") -> "httpx2.Response":
    """Follows only the redirects that stay on the server, since the headers hold secrets."""
    response = client.send(request, stream=True)
    for _ in range(_MOST_REDIRECTS):
        onward = response.next_request
        ways = {
            (sent.method, sent.url.scheme, sent.url.netloc) for sent in (request, onward) if sent
        }
        if not onward or len(ways) > 1:
            break
        response.close()
        response = client.send(onward, stream=True)
    return response


def _network_fault(error: BaseException, secrets: Iterable[str]) -> TransientError:
    import httpx2

    cause = excerpt(str(error), secrets) or type(error).__name__
    if _is_untrusted(error):
        cause += "; for a private certificate authority, set SSL_CERT_FILE to its PEM file"
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return TransientError(f"cannot connect: {cause}", "unreachable")
    return TransientError(f"the connection broke: {cause}")


def _is_untrusted(error: BaseException | None) -> bool:
    import ssl

    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def parse_headers(setting: SecretStr | None, option: str) -> dict[str, str]:
    headers = {}
    lines = setting.get_secret_value().splitlines() if setting else []
    for line in filter(None, map(str.strip, lines)):
        written = re.fullmatch(r"([\w!#$%&'*+.^`|~-]+) *: *([!-~][ -~]*)", line, re.ASCII)
        if not written:
            raise StopError(f"{option}: must be 'Name: value', in ASCII, one a line")
        headers[written[1].lower()] = written[2]
    return headers


def excerpt(text: str, secrets: Iterable[str]) -> str:
    """Shortens another party's words, after redacting them: a cut could split a key."""
    line = " ".join(redact(text, secrets).split())
    return well_formed(shorten(line, _EXCERPT_CHARS))


def well_formed(text: str) -> str:
    """JSON can carry half a surrogate pair, which could never be written to a file."""
    return text.encode(errors="replace").decode()


def parse_json(text: str | bytes) -> object:
    """Gives None where the text is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def server_events(text: str) -> list[tuple[str, str]]:
    """Gives the name and the data of each server-sent event."""
    import httpx2

    # The empty line ends a last event that the server left open.
    content, headers = well_formed(f"{text}\n\n"), {"content-type": "text/event-stream"}
    stream = httpx2.Response(200, headers=headers, text=content, request=httpx2.Request("GET", "/"))
    return [(event.event, event.data) for event in httpx2.EventSource(stream, None)]


def dig(value: object, *path: str | int) -> object:
    """Returns what lies at the path in a JSON value, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(str(step))
        elif isinstance(value, list) and re.fullmatch(r"[0-9]{1,9}", str(step)):
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return None
    return value


def public_address(url: str, *private: object) -> str:
    """Leaves out the password and query, and adds a hash of whatever else changes the answers."""
    parts = urlsplit(url)
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    if parts.query or any(private):
        return f"{address} ({stored_digest(parts.query, private, length=8)})"
    return address


def url_secrets(url: str) -> list[str]:
    """Lists the credentials that an address holds."""
    parts = urlsplit(url)
    private = r"key|token|secret|sig|pass|auth|^code$"
    values = [value for name, value in parse_qsl(parts.query) if re.search(private, name, re.I)]
    return [value for value in (unquote(parts.password or ""), *values) if value]
