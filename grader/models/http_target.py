"""Calls a service that takes a document in a POST request and answers with its summary."""

import json
import re
import threading
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode, urlsplit

from grader.core.chat import Completion
from grader.core.errors import MustkeepError, RequestRejectedError, StopError
from grader.core.settings import Access
from grader.models import web
from grader.models.api_errors import ApiError
from grader.models.budget import RunBudget
from grader.models.event_stream import is_event_stream, streamed_summary
from grader.models.headers import parse_headers
from grader.models.retry import Policy, Retrier, TransientError

if TYPE_CHECKING:
    import httpx2

_DOCUMENT = r"\{\{ *document *\}\}"
_DEFAULT_BODY = '{"text": "{{document}}"}'
_WHOLE_ANSWER = "."
_MOST_REDIRECTS = 5


class HttpTarget:
    def __init__(
        self, url: str, settings: Access, budget: RunBudget, policy: Policy | None = None
    ) -> None:
        self._url = _with_query(url, settings.target_query or "")
        self._template = _parse_body(settings.target_body or _DEFAULT_BODY)
        self._field = settings.target_field or "summary"
        self._given_path = re.findall(r"[^.\[\]]+", settings.target_field or "")
        self._headers = parse_headers(settings.target_header, "target-header")
        # A server that echoes a credential leaves out the header's name, and often "Bearer".
        tokens = [value.split()[-1] for value in self._headers.values()]
        self._secrets = [*settings.secrets(), *tokens, *web.url_secrets(self._url)]
        self._name = web.public_address(url.partition("?")[0])
        self.identity = web.public_address(self._url, settings.target_body, settings.target_field)
        self._retrier = Retrier(self._name, budget, policy)
        self._lock = threading.Lock()
        self._client: httpx2.Client | None = None

    def summarise(self, document: str) -> Completion:
        try:
            client = self._connect()
        except (ImportError, OSError, ValueError) as error:
            raise web.unusable("target-url", error, self._secrets) from None
        escaped = json.dumps(document)[1:-1]
        payload = re.sub(_DOCUMENT, lambda _: escaped, self._template).encode()
        return self._retrier.call(lambda: self._read(self._post(client, payload)), payload)

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()

    def _connect(self) -> "httpx2.Client":
        import httpx2

        with self._lock:
            if self._client is None:
                self._client = httpx2.Client(
                    headers={"content-type": "application/json"} | self._headers,
                    timeout=httpx2.Timeout(web.READ_SECONDS, connect=web.CONNECT_SECONDS),
                    limits=httpx2.Limits(max_connections=None),
                )
            return self._client

    def _post(self, client: "httpx2.Client", payload: bytes) -> web.Answer:
        import httpx2

        try:
            request = client.build_request("POST", self._url, content=payload)
            for _ in range(_MOST_REDIRECTS):
                response = client.send(request, stream=True)
                answer, onward = web.Answer.read(response), response.next_request
                # The header is a secret, and must not follow a redirect to another server.
                if not onward or onward.method != "POST" or _origin(onward) != _origin(request):
                    break
                request = onward
            return answer
        except httpx2.InvalidURL:
            raise StopError(f"{self._name} is not a usable address; check target-url") from None
        except (httpx2.HTTPError, OSError) as error:
            raise web.network_fault(error, self._secrets) from None

    def _read(self, answer: web.Answer) -> Completion:
        if not 200 <= answer.status < 300:
            raise self._failure(answer)
        if is_event_stream(answer):
            streamed = streamed_summary(answer, self._given_path, self._secrets)
            return Completion(web.well_formed(streamed))
        data = answer.json()
        if self._field == _WHOLE_ANSWER:
            return Completion(web.well_formed(data if isinstance(data, str) else answer.text))
        summary = _as_text(web.dig(data, *self._given_path or [self._field]))
        if summary is None:
            # Retried: a proxy's error page looks no different from a wrong target-field.
            has = web.excerpt(", ".join(data), self._secrets) if isinstance(data, dict) else ""
            found = f"has {has}" if has else "is not a JSON object that has it"
            raise TransientError(f"no text at target-field '{self._field}'; the answer {found}")
        return Completion(web.well_formed(summary))

    def _failure(self, answer: web.Answer) -> Exception:
        error = ApiError.of(answer, self._secrets)
        if answer.is_transient:
            return answer.transient_error(str(error))
        if answer.status in (401, 402, 403, 407):
            return StopError(f"{self._name} refused access ({error}); check target-header")
        if answer.status < 400:
            onward = web.excerpt(
                answer.headers.get("location", "").partition("?")[0], self._secrets
            )
            return StopError(f"{self._name} redirects to {onward}; give the final address")
        if answer.status in (404, 405, 410):
            return StopError(f"{self._name} takes no POST request ({error}); check the address")
        advice = "" if error.is_about_the_document else "; check target-body and target-query"
        return RequestRejectedError(f"{self._name} rejected the request ({error}){advice}")


def _origin(request: "httpx2.Request") -> tuple[str, bytes]:
    return request.url.scheme, request.url.netloc


def _with_query(url: str, query: str) -> str:
    parts = urlsplit(url)
    try:
        added = parse_qsl(query.lstrip("?"), keep_blank_values=True, strict_parsing=True)
    except ValueError:
        raise MustkeepError("target-query: must be like name=value&other=value") from None
    return parts._replace(query="&".join(filter(None, (parts.query, urlencode(added))))).geturl()


def _parse_body(template: str) -> str:
    """Returns the template as JSON in which the placeholder stands only inside strings."""
    if not re.search(_DOCUMENT, template):
        raise MustkeepError(f"target-body: must hold {{{{document}}}}, as in {_DEFAULT_BODY}")
    # A shell or YAML easily swallows the quotes around the placeholder.
    string_or_bare = rf'("(?:[^"\\]|\\.)*")|{_DOCUMENT}'
    quoted = re.sub(string_or_bare, lambda found: found[1] or '"{{document}}"', template)
    try:
        return json.dumps(json.loads(quoted))
    except (ValueError, RecursionError) as error:
        raise MustkeepError(f"target-body: is not JSON: {error}") from None


def _as_text(value: object) -> str | None:
    """A service may give its summary as a list of points, or as a structure."""
    if isinstance(value, list) and all(isinstance(point, str) for point in value):
        return "\n".join(f"- {point}" if len(value) > 1 else point for point in value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value if isinstance(value, str) else None
