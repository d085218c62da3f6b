"""Chat models behind an OpenAI-compatible endpoint."""

import itertools
import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from grader.core.chat import ChatRequest, Completion, Repair
from grader.core.errors import BudgetSpentError, StopError, UnusableModelError
from grader.core.notes import DocumentsCut
from grader.core.redaction import redact
from grader.models import api_parameters, web
from grader.models.api_errors import ApiError
from grader.models.api_reply import read_completion, was_cut
from grader.models.choices import with_other_choices
from grader.models.headers import EndpointHeaders, ambient_lines, ambient_names
from grader.models.meter import Meter
from grader.models.retry import Retrier, TransientError

if TYPE_CHECKING:
    import openai

_BUSY = (429, 503, 529)
_FAULTS_TO_DROP_N = 3


class _RefusedError(Exception):
    """The model refused one part of the request, and may take the rest."""

    def __init__(self, repair: Repair) -> None:
        self.repair = repair


class ApiChat:
    """Asks one endpoint with one key. Advice names its options with `prefix`: "" or "judge-"."""

    def __init__(
        self,
        url: str,
        find_key: Callable[[], str],
        meter: Meter,
        retrier: Retrier,
        *,
        secrets: Sequence[str] = (),
        prefix: str = "",
        find_headers: Callable[[], EndpointHeaders] = lambda: EndpointHeaders({}),
    ) -> None:
        self.address = web.public_address(url)
        self._url = url
        self._find_key = find_key
        self._find_headers = find_headers
        self._headers: dict[str, Any] = {}
        self._meter = meter
        self._retrier = retrier
        self._secrets = [*secrets, *ambient_lines(), *web.url_secrets(url)]
        self._prefix = prefix
        self._lock = threading.Lock()
        self._client: openai.OpenAI | None = None
        # By the model and the request's profile, and then by the name of what was refused.
        self._refused: dict[tuple[str, str], dict[str, Repair]] = {}
        self._fatal: StopError | None = None
        # Others take max_tokens, or refuse it aloud; Ollama ignores the newer name in silence.
        is_openai = (urlsplit(url).hostname or "").endswith((".openai.com", ".openai.azure.com"))
        self._limit_first = "max_completion_tokens" if is_openai else "max_tokens"

    def complete(self, request: ChatRequest) -> Completion:
        if self._fatal:
            raise type(self._fatal)(*self._fatal.args)
        client = self._connect()
        model = request.model.name or ""
        profile = (model, api_parameters.profile(request))
        while True:
            try:
                return self._send(client, request, self._refused.get(profile, {}))
            except _RefusedError as refusal:
                self._adapt(profile, refusal.repair)
            except (UnusableModelError, BudgetSpentError):
                raise
            except StopError as error:
                self._fatal = error
                raise

    def dropped(self, model_name: str) -> frozenset[str]:
        """Names what this model has refused so far, such as "temperature"."""
        with self._lock:
            refusals = [names for (name, _), names in self._refused.items() if name == model_name]
        return frozenset().union(*refusals)

    def _adapt(self, profile: tuple[str, str], repair: Repair) -> None:
        with self._lock:
            before = self._refused.get(profile, {})
            after = self._refused[profile] = {repair.name: repair} | before
        if after != before and repair.name != "n":
            note = api_parameters.refusal_note(profile[0], repair.name, after.keys())
            self._meter.notes.add(note)

    def _send(
        self, client: "openai.OpenAI", request: ChatRequest, refused: dict[str, Repair]
    ) -> Completion:
        body = api_parameters.build_body(request, refused.keys(), self._limit_first)
        repairs = tuple(v for k, v in refused.items() if not api_parameters.is_own_choice(k))
        payload = json.dumps(body, default=dict).encode()

        faults = itertools.count(1)

        def attempt() -> Completion:
            start = time.monotonic()
            answer = self._post(client, payload)
            data = answer.json() if answer.status == 200 else None
            if completion := read_completion(data, request, self._meter):
                if is_cut := was_cut(data, request):
                    self._meter.notes.add(DocumentsCut(request.model.name or ""))
                snapshot = redact(completion.snapshot, self._secrets)
                first = replace(completion, snapshot=snapshot, repairs=repairs, is_input_cut=is_cut)
                return with_other_choices(first, data, request, time.monotonic() - start)
            failure = self._failure(answer, body)
            # Some servers meet `n` with a plain server error, or with no choice at all.
            is_fault = isinstance(failure, TransientError) and answer.status not in _BUSY
            if "n" in body and is_fault and next(faults) >= _FAULTS_TO_DROP_N:
                raise _RefusedError(Repair("n", str(failure), False))
            raise failure

        return self._retrier.call(attempt, payload, model=repr(request.model))

    def _failure(self, answer: web.Answer, body: dict[str, Any]) -> Exception:
        error = ApiError.of(answer, self._secrets)
        if answer.status == 200 and not _reports_an_error(answer):
            return TransientError("its answer is not a chat completion")
        if error.is_failed_generation:
            return TransientError(str(error))
        if api_parameters.may_refuse_choices(error, body):
            return _RefusedError(api_parameters.repair(error, "n"))
        if name := api_parameters.culprit(error, body):
            if api_parameters.is_bad_value(error, name):
                return UnusableModelError(
                    f"{body['model']} refuses the value of {name} ({error}); change it"
                )
            return _RefusedError(api_parameters.repair(error, name))
        return error.explain(self.address, body["model"], self._prefix)

    def _post(self, client: "openai.OpenAI", payload: bytes) -> web.Answer:
        """Posts raw bytes, as the typed call imports hundreds of classes and checks nothing."""
        import httpx2
        import openai

        try:
            response = client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                content=payload,
                options={"headers": self._headers},
                stream=True,
            )
            return web.Answer.read(response)
        except openai.APIStatusError as error:
            return web.Answer.read(error.response)
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIError) else None
            raise web.network_fault(cause or error, self._secrets) from None

    def _connect(self) -> "openai.OpenAI":
        with self._lock:
            if self._client is None:
                self._client = self._new_client(self._find_key())
            return self._client

    def _new_client(self, key: str) -> "openai.OpenAI":
        if not (key.isascii() and key.isprintable()):
            raise StopError(
                f"{self._prefix}api-key holds a line break or a character that no key has; "
                "copy it again"
            )
        self._secrets.append(key)
        import httpx2
        import openai

        own, inherits = self._find_headers()
        unwanted = dict.fromkeys(() if inherits else ambient_names(), openai.omit)
        key_again = {} if inherits else {"authorization": f"Bearer {key}"}
        self._headers = {**unwanted, **key_again, **own}
        parts = urlsplit(self._url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        try:
            return openai.OpenAI(
                api_key=key,
                base_url=parts._replace(path=path, query="", fragment="").geturl(),
                default_query=dict(parse_qsl(parts.query)),
                # A secret header must not follow a redirect to another server.
                http_client=openai.DefaultHttpxClient(follow_redirects=False) if own else None,
                max_retries=0,
                timeout=openai.Timeout(web.READ_SECONDS, connect=web.CONNECT_SECONDS),
            )
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            raise web.unusable(f"{self._prefix}base-url", error, self._secrets) from None


def _reports_an_error(answer: web.Answer) -> bool:
    data = answer.json()
    return any(web.dig(data, *place, "error") for place in ((), (0,), ("choices", 0)))
