"""Handles addresses, raw answers and network faults for the API client and the HTTP target."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

from grader.core import limits
from grader.core.errors import CallError, StopError
from grader.core.escaping import clip
from grader.core.hashing import short_digest
from grader.core.redaction import redact
from grader.models.retry import TransientError, Trouble

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 10.0
READ_SECONDS = 900.0  # only frees the socket: the Retrier decides when a call has hung
_EXCERPT_CHARS = 300


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def read(cls, response: "httpx2.Response") -> "Answer":
        body = bytearray()
        try:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limits.MAX_REPLY_BYTES:
                    raise CallError(f"the answer is larger than {limits.MAX_REPLY_BYTES >> 20} MB")
        finally:
            response.close()
        return cls(response.status_code, response.headers, bytes(body))

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")

    def json(self) -> object:
        """Returns None where the body is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def retry_after(self) -> float | None:
        """Returns the seconds that the headers ask a client to wait."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            if re.fullmatch(r"\d+(\.\d+)?", value := self.headers.get(name, "").strip()):
                return float(value) * unit
        if not value:
            return None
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


def network_fault(error: BaseException, secrets: Iterable[str]) -> TransientError:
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


def unusable(option: str, error: Exception, secrets: Iterable[str]) -> StopError:
    """Explains why no client could be made."""
    return StopError(
        f"{option}, or a proxy or certificate setting (HTTPS_PROXY, ALL_PROXY, SSL_CERT_FILE), "
        f"is unusable: {excerpt(str(error), secrets)}"
    )


def excerpt(text: str, secrets: Iterable[str]) -> str:
    """Shortens another party's words, after redacting them: a cut could split a key."""
    line = " ".join(redact(text, list(secrets)).split())
    return well_formed(clip(line, _EXCERPT_CHARS))


def well_formed(text: str) -> str:
    """JSON can carry half a surrogate pair, which could never be written to a file."""
    return text.encode(errors="replace").decode()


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
        return f"{address} ({short_digest(parts.query, private)[:8]})"
    return address


def url_secrets(url: str) -> list[str]:
    """Lists the credentials that an address holds."""
    parts = urlsplit(url)
    private = r"key|token|secret|sig|pass|auth|^code$"
    values = [value for name, value in parse_qsl(parts.query) if re.search(private, name, re.I)]
    return [value for value in (unquote(parts.password or ""), *values) if value]
