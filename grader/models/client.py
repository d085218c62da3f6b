"""Asks a model: sends a request to its provider, and reads the answers from the reply."""

import itertools
import json
import os
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from grader import addons
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.reasoning import without_reasoning
from grader.core.request import Origin, Repair, Reply, Request, Spent, is_local
from grader.core.settings import Access
from grader.core.text import redact
from grader.models import repairs
from grader.models.apis import Output, ReplyChoice, model_of, read_output, texts_of
from grader.models.meter import Meter
from grader.models.providers import PROVIDERS, Account, ApiError, judge_account, open_accounts
from grader.models.retry import Policy, TransientError
from grader.models.transport import Response, public_address

_BUSY = (429, 503, 529)
_FAULTS_TO_DROP_N = 3
_COPIES_TO_DROP_N = 3

_SMALLEST_CONTEXT = 500  # a count below this is a server's placeholder, not a cut
_WINDOWS = [2**power for power in range(11, 19)]
_KEPT_TOKENS = 16  # of the start of a prompt that is cut
_ROUGH_TOKEN = r"[A-Za-z\u00c0-\u052f]+|\d{1,3}|\S"
_BROKEN_OFF = ("abort", "aborted", "cancelled", "timeout", "insufficient_system_resource")
_OUT_OF_ROOM = (
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
)
_WITHHELD = ("content_filter", "safety", "recitation", "prohibited_content", "guardrail")


class _RefusedError(Exception):
    """The model refused one part of the request, and may take the rest."""

    def __init__(self, repair: Repair) -> None:
        self.repair = repair


class Client:
    """The models of one run, for any thread. A run that asks none needs no key."""

    def __init__(self, settings: Access, meter: Meter, policy: Policy | None = None) -> None:
        self.meter = meter
        self.accounts = open_accounts(settings, os.environ, meter, policy)
        self.secrets = self.accounts["openai"].endpoint.secrets
        self._settings, self._policy = settings, policy
        self._lock = threading.Lock()
        self._summarisers: set[str] = set()
        # By the request's profile, and then by the name of what was refused.
        self._refused: dict[str, dict[str, Repair]] = {}
        # Replies with several answers, by model and by whether all were copies.
        self._batches: Counter[tuple[str, bool]] = Counter()

    def origin(self, model: str, provider: str = "openai") -> Origin:
        """Names a model for the cache and for its price."""
        if provider != "judge":
            self._summarisers.add(model)
        if is_local(model):
            return Origin(addons.local_models().local_endpoint(model), model)
        if provider == "judge":  # its account waits until every summariser has been named
            url = self._settings.judge_base_url or self.accounts["openai"].endpoint.url
            return Origin(public_address(url), model)
        return Origin(self.accounts[provider].endpoint.address, model)

    def complete(self, request: Request, count: int = 1) -> list[Reply]:
        """Gives one answer, and up to `count` in all where the server gives several at once.

        Raises CallError if this call failed, and StopError if every call would.
        """
        model = model_of(request)
        if is_local(model):
            return [self._local.complete(request)]
        if self._batches[model, True] >= _COPIES_TO_DROP_N and not self._batches[model, False]:
            count = 1
        profile = "" if request.verbatim else request.provider + repairs.profile(request.body)
        while True:
            try:
                replies = self._send(request, count, self._refused.get(profile, {}))
                return self._without_copies(request, replies)
            except _RefusedError as refusal:
                self._adapt(profile, model, refusal.repair)

    def close(self) -> None:
        for account in (*self.accounts.values(), self._judge):
            account.endpoint.close()

    @cached_property
    def _judge(self) -> Account:
        settings, models = self._settings, self._summarisers
        has_own_server = self.accounts["openai"].endpoint.url != PROVIDERS[0].address
        is_used = not all(map(is_local, models)) if models else has_own_server
        is_used = is_used and not settings.has_target
        return judge_account(settings, self.accounts["openai"], is_used, self.meter, self._policy)

    @cached_property
    def _local(self) -> Any:
        return addons.local_models().LocalChat(self.meter)

    def _adapt(self, profile: str, model: str, repair: Repair) -> None:
        with self._lock:
            before = self._refused.get(profile, {})
            after = self._refused[profile] = {repair.name: repair} | before
        if after != before and repair.name != "n":
            self.meter.warn(repairs.refusal_warning(model, repair.name, after.keys()))

    def _without_copies(self, request: Request, replies: list[Reply]) -> list[Reply]:
        """Keeps one answer where a server meets `n` by copying it."""
        first = replies[0]
        is_sampled = request.body.get("temperature") != 0 or any(
            repair.name == "temperature" for repair in first.repairs
        )
        if not (replies[1:] and is_sampled):
            return replies
        are_copies = all(reply.text == first.text for reply in replies)
        self._batches[model_of(request), are_copies] += 1
        return [first] if are_copies else replies

    def _send(self, request: Request, count: int, refused: dict[str, Repair]) -> list[Reply]:
        account = self._judge if request.provider == "judge" else self.accounts[request.provider]
        model, body = model_of(request), request.body
        if not request.verbatim:
            body = {**body, "n": count} if count > 1 else body
            body = repairs.repaired(body, refused.keys(), _limit_name(account))
        made = tuple(repair for name, repair in refused.items() if not repairs.is_own_choice(name))
        faults, start = itertools.count(1), time.monotonic()

        def read(response: Response) -> list[Reply]:
            output = read_output(request.api, response.text if response.status == 200 else "")
            if output.choices or output.tokens:
                origin = Origin(account.endpoint.address, model)
                self.meter.tokens.add(origin, *(output.tokens or (0, 0)))
            if replies := self._replies(request, output, count, time.monotonic() - start):
                return [reply.replace(repairs=made) for reply in replies]
            error = ApiError.of(response, self.secrets)
            if response.status == 200 and not output.reports_error:
                cause = "is empty" if output.choices else "is not a model's reply"
                failure: Exception = TransientError(f"its answer {cause}")
            elif error.is_failed_generation:
                failure = TransientError(str(error))
            else:
                refusal = None if request.verbatim else _refusal(error, body)
                failure = refusal or error.explain(account, model)
            # Some servers meet `n` with a plain server error, or with no choice at all.
            is_fault = isinstance(failure, TransientError) and response.status not in _BUSY
            if count > 1 and "n" in body and is_fault and next(faults) >= _FAULTS_TO_DROP_N:
                raise _RefusedError(Repair("n", str(failure), False))
            raise failure

        headers = {**request.headers, **account.headers}
        payload = json.dumps(body, default=dict).encode()
        step = f"{model} {body.get('reasoning_effort')} {request.body.get('max_tokens')}"
        return account.endpoint.send(request.path, headers, payload, read, step)

    def _replies(self, request: Request, output: Output, count: int, seconds: float) -> list[Reply]:
        """Gives the usable answers, each with what it would have cost by itself."""
        if not (output.choices and (first := self._reply(request, output.choices[0]))):
            return []
        replies = [first]
        for choice in output.choices[1:count]:
            # One that fails is asked for again alone, and fails aloud then.
            with suppress(CallError, TransientError):
                replies += filter(None, [self._reply(request, choice)])
        read, written = output.tokens or (0, 0)
        if is_cut := _was_cut(read, request):
            self.meter.warn(
                f"{model_of(request)} read far fewer tokens than it was sent, so its server seems "
                "to cut long documents; raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )
        length = sum(len(reply.text) for reply in replies) or 1
        return [
            reply.replace(
                text=redact(reply.text, self.secrets),
                snapshot=redact(output.snapshot, self.secrets),
                is_input_cut=is_cut,
                spent=Spent(read, round(written * len(reply.text) / length), round(seconds, 3)),
            )
            for reply in replies
        ]

    def _reply(self, request: Request, choice: ReplyChoice) -> Reply | None:
        """Gives what a reader would get of one choice, or None if it holds no answer."""
        model, finish = model_of(request), choice.finish
        if finish.startswith(_WITHHELD):
            raise RequestRejectedError(f"a content filter withheld the answer of {model}")
        if finish in _BROKEN_OFF:
            raise TransientError(f"its answer was broken off: {finish}")
        if finish == "refusal" or (choice.refusal and not choice.content):
            return Reply(text=choice.refusal or choice.content, finish="refusal")
        text = without_reasoning(choice.content)
        # Beside a call that the prompt offered, the text only announces it.
        if choice.arguments and ("tools" in request.body or not text):
            text = choice.arguments
        if finish in _OUT_OF_ROOM:
            if not text.strip():
                self.meter.warn(
                    f"{model} spent its token limit on reasoning and gave an empty answer; raise "
                    "maxTokens or lower reasoningEffort."
                )
            return Reply(text=text, finish="length")
        if not text and finish in ("tool_calls", "function_call"):
            raise CallError(f"{model} answered with a tool call that has no arguments")
        return Reply(text=text) if text.strip() and finish != "error" else None


def _limit_name(account: Account) -> str:
    """Others take max_tokens, or refuse it aloud; Ollama ignores the newer name in silence."""
    host = urlsplit(account.endpoint.url).hostname or ""
    is_openai = host.endswith((".openai.com", ".openai.azure.com"))
    return "max_completion_tokens" if is_openai else "max_tokens"


def _refusal(error: ApiError, body: repairs.Body) -> Exception | None:
    """Gives the error to raise where the model objects to one part of the request."""
    if repairs.may_refuse_choices(error, body):
        return _RefusedError(repairs.repair(error, "n"))
    if not (name := repairs.culprit(error, body)):
        return None
    if repairs.is_bad_value(error, name):
        return UnusableModelError(
            f"{body['model']} refuses the value of {name} ({error}); change it"
        )
    return _RefusedError(repairs.repair(error, name))


def _was_cut(read: int, request: Request) -> bool:
    """Tells whether the server read only part of a request.

    Hardly any text has fewer tokens than words, or fills a window to the token by chance.
    """
    text = " ".join(sent.text for sent in texts_of(request))
    if read < _SMALLEST_CONTEXT:
        return False
    if any(0 <= read - window // 2 <= _KEPT_TOKENS for window in _WINDOWS):  # as Ollama cuts
        return len(re.findall(_ROUGH_TOKEN, text)) > 1.2 * read or read in _WINDOWS[:3]
    return read < 0.8 * len(text.split())
