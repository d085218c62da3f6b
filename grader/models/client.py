"""Asks a model: sends a request to its provider, and reads the answers from the reply."""

import itertools
import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from grader import addons
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.core.reasoning import without_reasoning
from grader.core.request import (
    ModelSpec,
    Origin,
    Repair,
    Reply,
    Request,
    Route,
    Spent,
    is_local,
    route_of,
)
from grader.core.settings import Access
from grader.core.text import redact
from grader.models import repairs
from grader.models.apis import (
    Output,
    ReplyChoice,
    model_of,
    parameter_name,
    parameters_of,
    read_output,
    texts_of,
)
from grader.models.dialects import dialect_of, overlaid
from grader.models.meter import Meter
from grader.models.providers import Account, ApiError, account_for, judge_account, open_accounts
from grader.models.retry import TransientError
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
    "incomplete",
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

    def __init__(self, settings: Access, meter: Meter) -> None:
        self.meter = meter
        self.accounts = open_accounts(settings, os.environ, meter)
        self.secrets = self.accounts["openai"].endpoint.secrets
        self._settings = settings
        self._lock = threading.Lock()
        self._summarisers: dict[tuple[str, Route], None] = {}
        self._judges: dict[str, Account] = {}  # by route
        # By the request's profile, and then by the name of what was refused.
        self._refused: dict[str, dict[str, Repair]] = {}
        # Replies with several answers, by model and by whether all were copies.
        self._batches: Counter[tuple[str, bool]] = Counter()

    def origin(self, model: str, provider: str = "openai", route: Route | None = None) -> Origin:
        """Names a model for the cache and for its price."""
        named = ModelSpec.named(model)
        model, route = named.name or "", route or Route(named.api or "chat")
        if provider == "openai":
            self._summarisers[model, route] = None
        if is_local(model):
            return Origin(addons.local_models().local_endpoint(model), model)
        if provider == "judge" and self._settings.judge_base_url:
            # Its account waits until every summariser has been named.
            return Origin(public_address(self._settings.judge_base_url), model)
        is_routed = provider in ("openai", "judge")
        account = account_for(route.name, self.accounts) if is_routed else self.accounts[provider]
        return Origin(account.endpoint.address, model)

    def outgoing(
        self, request: Request, count: int = 1, refused: Set[str] = frozenset()
    ) -> Request:
        """Gives the request as its provider, or the gateway that stands in for it, is sent it."""
        if request.verbatim or is_local(model_of(request)):
            return request
        account, dialect = self._account(request), dialect_of(request.route.name)
        own, refused = request.own, {*refused, *self._lacking(request)}
        if repairs.OWN_API in refused:
            dialect, own = dialect_of("chat"), None
        elif dialect.provider != account.provider.name:
            dialect = dialect_of("chat")  # a gateway takes Azure's body at its own path
        body = {k: v for k, v in request.body.items() if not own or own.stands_for.get(k) != v}
        if count > 1 and dialect.api == "chat" and not (own and "n" in own.body):
            body["n"] = count
        limit_name = _limit_name(account) if dialect.api == "chat" else "max_tokens"
        body = repairs.repaired(body, refused, limit_name)
        maker, _, name = model_of(request).partition("/")
        is_own = account.provider.name != "openai" and route_of(maker).name == account.provider.name
        body["model"] = name if name and is_own else model_of(request)  # as in gemini/NAME
        conversation = dialect.conversation(body.pop("messages"))
        added = dialect.body([*body.items(), *([] if own else conversation)])
        whole = overlaid(dialect.defaults, own.body if own else {})
        if own and own.stands_for.get("name") != model_of(request):
            whole.pop("@model", None)  # another model is not at the code's Azure deployment
        return dialect.request(overlaid(whole, added), body["model"])

    def complete(self, request: Request, count: int = 1) -> list[Reply]:
        """Gives one answer, and up to `count` in all where the server gives several at once.

        Raises CallError if this call failed, and StopError if every call would.
        """
        model = model_of(request)
        if is_local(model):
            return [self._local.complete(request)]
        if self._batches[model, True] >= _COPIES_TO_DROP_N and not self._batches[model, False]:
            count = 1
        if request.provider != "judge" and not request.verbatim:
            # One side is not paid for while the other has no key.
            for name, route in [(model, request.route), *self._summarisers]:
                if not is_local(name):
                    account_for(route.name, self.accounts).require(route)
        profile = "" if request.verbatim else repairs.profile(request)
        while True:
            try:
                refused = self._lacking(request) | self._refused.get(profile, {})
                replies = self._send(request, count, refused)
                return self._without_copies(request, replies)
            except _RefusedError as refusal:
                self._adapt(profile, model, refusal.repair)

    def close(self) -> None:
        for account in (*self.accounts.values(), *self._judges.values()):
            account.endpoint.close()

    def _account(self, request: Request) -> Account:
        if request.verbatim:
            return self.accounts[request.provider]
        settings, route = self._settings, request.route.name
        if request.provider != "judge":
            return account_for(route, self.accounts)
        if route not in self._judges:
            main = account_for("chat" if settings.judge_base_url else route, self.accounts)
            hosted = (used for name, used in list(self._summarisers) if not is_local(name))
            is_used = any(account_for(used.name, self.accounts) is main for used in hosted)
            is_used = (
                is_used if self._summarisers else main.has_address
            ) and not settings.has_target
            judge = judge_account(settings, main, is_used, self.meter)
            self._judges.setdefault(route, judge)
        return self._judges[route]

    def _lacking(self, request: Request) -> dict[str, Repair]:
        """Gives the repairs that are known without asking."""
        if request.verbatim:
            return {}
        dialect = dialect_of(request.route.name)
        is_elsewhere = request.provider == "judge" and self._settings.judge_base_url
        if is_elsewhere or self._account(request).provider.name != dialect.provider:
            names = [] if dialect.api == "chat" else [repairs.OWN_API]
        else:
            given = _repairable(request)
            given += ["json_object"] if "json_schema" in given else []  # to which it steps down
            names = [name for name in dialect.lacks.split() if name in given]
        return {name: Repair(name, "its API has no such setting", False) for name in names}

    @cached_property
    def _local(self) -> Any:
        return addons.local_models().LocalChat(self.meter)

    def _adapt(self, profile: str, model: str, repair: Repair) -> None:
        with self._lock:
            before = self._refused.get(profile, {})
            after = self._refused[profile] = {repair.name: repair} | before
        if after != before and repair.name not in ("n", repairs.OWN_API):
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
        account, model = self._account(request), model_of(request)
        sent = self.outgoing(request, count, refused.keys())
        has_added_n = count > 1 and sent.body.get("n") == count
        made = repairs.noticeable(refused)
        faults, start = itertools.count(1), time.monotonic()

        def read(response: Response) -> list[Reply]:
            output = read_output(sent.api, response.text if response.status == 200 else "")
            if output.choices or output.tokens:
                origin = Origin(account.endpoint.address, model)
                self.meter.tokens.add(origin, *(output.tokens or (0, 0)))
            if sent.body.get("stream") and output.choices and not output.has_ended:
                raise TransientError("its stream broke off")
            if replies := self._replies(sent, output, count, time.monotonic() - start):
                return [reply.replace(repairs=made) for reply in replies]
            error = ApiError.of(response, self.secrets)
            if response.status == 200 and not output.reports_error:
                cause = "is empty" if output.choices else "is not a model's reply"
                failure: Exception = TransientError(f"its answer {cause}")
            elif error.is_failed_generation:
                failure = TransientError(str(error))
            else:
                refusal = None if request.verbatim else _refusal(error, request, sent, refused)
                failure = refusal or error.explain(account, model)
            # Some servers meet `n` with a plain server error, or with no choice at all.
            is_fault = isinstance(failure, TransientError) and response.status not in _BUSY
            if has_added_n and is_fault and next(faults) >= _FAULTS_TO_DROP_N:
                raise _RefusedError(Repair("n", str(failure), False))
            raise failure

        headers = {**sent.headers, **account.headers}
        payload = json.dumps(sent.body, default=dict).encode()
        step = f"{model} {request.body.get('reasoning_effort')} {request.body.get('max_tokens')}"
        step += str(request.own and request.own.beyond)
        return account.endpoint.send(sent.path, headers, payload, read, step)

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
        thinks = text != choice.content
        # Beside a call that the prompt offered, the text only announces it.
        if choice.arguments and (request.body.keys() & {"tools", "toolConfig"} or not text):
            text, thinks = choice.arguments, False
        if finish in _OUT_OF_ROOM:
            if not text.strip():
                self.meter.warn(
                    f"{model} spent its token limit on reasoning and gave an empty answer; raise "
                    "maxTokens or lower reasoningEffort."
                )
            return Reply(text=text, finish="length", thinks=thinks)
        if not text and finish in ("tool_calls", "function_call", "tool_use"):
            raise CallError(f"{model} answered with a tool call that has no arguments")
        return Reply(text=text, thinks=thinks) if text.strip() and finish != "error" else None


def _limit_name(account: Account) -> str:
    """Others take max_tokens, or refuse it aloud; Ollama ignores the newer name in silence."""
    host = urlsplit(account.endpoint.url).hostname or ""
    is_openai = host.endswith((".openai.com", ".openai.azure.com"))
    return "max_completion_tokens" if is_openai else "max_tokens"


def _repairable(request: Request) -> list[str]:
    """Names what the config, the front matter or mustkeep itself puts into a request."""
    if not request.own:
        return [*repairs.parts(request.body), *repairs.roles(request.body)]
    return [
        name
        for name in vars(ModelSpec())
        if request.body.get(name) != request.own.stands_for.get(name)
    ]


def _refusal(
    error: ApiError, request: Request, sent: Request, refused: Mapping[str, Repair]
) -> Exception | None:
    """Gives the error to raise where the model objects to one part of the request."""
    model, own = model_of(request), request.own
    if sent.api == "responses" and error.lacks_the_api(model):
        return _RefusedError(repairs.repair(error, repairs.OWN_API))
    if repairs.OWN_API in refused:
        own, request = None, replace(request, own=None)
    if sent.api == "chat" and not own:
        free = [*repairs.parts(sent.body), *repairs.roles(sent.body)]
    else:
        body = repairs.repaired(request.body, refused.keys())
        free = [name for name in _repairable(replace(request, body=body)) if name not in refused]
        free += ["n"] if "n" in sent.body and not (own and "n" in own.body) else []
    fixed = [parameter_name(path) for path in parameters_of(sent) if own]
    name = repairs.culprit(error, [*free, *(name for name in fixed if name != "model")])
    if "n" in free and repairs.may_refuse_choices(error, name):
        return _RefusedError(repairs.repair(error, "n"))
    if name and name not in free:
        return UnusableModelError(
            f"{model} refuses the application's own request over {name} ({error}), so it would "
            "fail in production too; mend or remove that argument"
        )
    if name and repairs.is_bad_value(error, name):
        return UnusableModelError(f"{model} refuses the value of {name} ({error}); change it")
    return _RefusedError(repairs.repair(error, name)) if name else None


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
