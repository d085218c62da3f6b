"""Calls a service, and reads the summary from its answer or its stream of events."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import parse_qsl, urlencode, urlsplit

from grader.core.errors import MustkeepError, RequestRejectedError, StopError
from grader.core.request import Reply
from grader.core.settings import Access
from grader.models import transport
from grader.models.meter import Meter
from grader.models.providers import ApiError
from grader.models.retry import TransientError
from grader.models.transport import LAST_EVENT, Response, dig, excerpt, parse_json, server_events

_USUAL_FIELDS = (
    *("summary", "choices.0.delta.content", "choices.0.text", "candidates.0.content.parts.0.text"),
    *("delta.text", "delta.content", "delta", "textDelta", "token.text", "token"),
    *("message.content", "content", "text", "chunk", "response", "answer"),
)
_ASIDE = (
    r"reason|think|thought|tool|function|status|progress|ping|heartbeat|source|meta|usage|start"
)
_PIECE = r"delta|token|chunk|^message ?$"
_KIND_KEYS = ("type", "event", "kind")


def is_event_stream(response: Response) -> bool:
    declared = "text/event-stream" in response.headers.get("content-type", "").lower()
    return declared or bool(re.match(r"\s*(?:event:.*\n)?data:.*\n\r?\n", response.text))


def streamed_summary(response: Response, field: Sequence[str], secrets: Sequence[str]) -> str:
    """Reads `field` of each event, or else the field in which such streams usually have text."""
    pieces = _pieces(response.text, field, secrets)
    texts = [
        (kind, text) for (kind, _), parts in pieces.items() if (text := _joined(parts).strip())
    ]
    likeliest = {text for kind, text in texts if re.search(_PIECE, kind)}
    if len(found := likeliest or {text for _, text in texts}) != 1:
        raise RequestRejectedError(
            f"the answer is a stream of events with {'several texts' if texts else 'no text'}; "
            "set target-field to the field of an event that holds a piece of the summary"
        )
    return found.pop()


def _pieces(
    stream: str, field: Sequence[str], secrets: Sequence[str]
) -> dict[tuple[str, str], list[str]]:
    """Sorts the pieces of text by their event's kind and their field, so that no two texts mix."""
    events = server_events(stream)
    parsed = [(name, data, parse_json(data)) for name, data in events if data.strip() != LAST_EVENT]
    structured = {name for name, _, value in parsed if isinstance(value, dict)}
    unquoted = {name for name, _, value in parsed if not isinstance(value, str)}
    fields = [field] if field else [path.split(".") for path in _USUAL_FIELDS]
    pieces: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, data, value in parsed:
        kind = f"{name} {next(filter(None, (dig(value, key) for key in _KIND_KEYS)), '')}"
        if "error" in kind or dig(value, "error"):
            raise TransientError(f"the stream ended in an error: {excerpt(data, secrets)}")
        if re.search(_ASIDE, kind, re.IGNORECASE):
            continue
        for path in fields if isinstance(value, dict) else ():
            if isinstance(text := dig(value, *path), str):
                if dig(value, *path[:-1], "thought") is not True:  # Gemini's mark
                    pieces[kind, ".".join(path)].append(text)
                break
        if not field and name not in structured:
            pieces[kind, ""].append(data if name in unquoted else str(value))
    return pieces


def _joined(pieces: list[str]) -> str:
    """Some streams send all the text so far in each event, and some send it again at the end."""
    pieces = list(filter(None, pieces))
    grows = all(later.startswith(earlier) for earlier, later in itertools.pairwise(pieces))
    if pieces and (grows or pieces[-1].strip() == "".join(pieces[:-1]).strip()):
        return pieces[-1]
    return "".join(pieces)


_DOCUMENT = r"\{\{ *document *\}\}"
_DEFAULT_BODY = '{"text": "{{document}}"}'
_WHOLE_ANSWER = "."


class ServiceClient:
    """The client of one service's address."""

    def __init__(self, url: str, settings: Access, meter: Meter) -> None:
        asked = _with_query(url, settings.target_query or "")
        self._template = _parse_body(settings.target_body or _DEFAULT_BODY)
        self._field = settings.target_field or "summary"
        self._given_path = re.findall(r"[^.\[\]]+", settings.target_field or "")
        headers = transport.parse_headers(settings.target_header, "target-header")
        self._headers = {"content-type": "application/json"} | headers
        # A server that echoes a credential leaves out the header's name, and often "Bearer".
        secrets = [*settings.secrets(), *(value.split()[-1] for value in headers.values())]
        self._endpoint = transport.Endpoint(asked, "target-url", meter, secrets)
        self._secrets, self.close = self._endpoint.secrets, self._endpoint.close
        self._name = transport.public_address(url.partition("?")[0])
        self.identity = transport.public_address(asked, settings.target_body, settings.target_field)

    def summarise(self, document: str) -> Reply:
        escaped = json.dumps(document)[1:-1]
        payload = re.sub(_DOCUMENT, lambda _: escaped, self._template).encode()
        text = self._endpoint.send("", self._headers, payload, self._read)
        return Reply(text=transport.well_formed(text))

    def _read(self, response: transport.Response) -> str:
        if not 200 <= response.status < 300:
            raise self._failure(response)
        if is_event_stream(response):
            return streamed_summary(response, self._given_path, self._secrets)
        data = transport.parse_json(response.text)
        if self._field == _WHOLE_ANSWER:
            return data if isinstance(data, str) else response.text
        # A service may give its summary as a list of points, or as a structure.
        value = transport.dig(data, *self._given_path or [self._field])
        if isinstance(value, list) and all(isinstance(point, str) for point in value):
            return "\n".join(f"- {point}" if len(value) > 1 else point for point in value)
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, str):
            return value
        # Retried: a proxy's error page looks no different from a wrong target-field.
        found = "is not a JSON object that has it"
        if data and isinstance(data, dict):
            found = f"has {transport.excerpt(', '.join(data), self._secrets)}"
        raise TransientError(f"no text at target-field '{self._field}'; the answer {found}")

    def _failure(self, response: transport.Response) -> Exception:
        error = ApiError.of(response, self._secrets)
        if response.is_transient:
            return response.transient_error(str(error))
        if response.status in (401, 402, 403, 407):
            return StopError(f"{self._name} refused access ({error}); check target-header")
        if response.status < 400:
            onward = transport.excerpt(
                response.headers.get("location", "").partition("?")[0], self._secrets
            )
            return StopError(f"{self._name} redirects to {onward}; give the final address")
        if response.status in (404, 405, 410):
            return StopError(f"{self._name} takes no POST request ({error}); check the address")
        advice = "" if error.is_about_the_document else "; check target-body and target-query"
        return RequestRejectedError(f"{self._name} rejected the request ({error}){advice}")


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
