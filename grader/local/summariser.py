"""Gathers the requests to a summariser that runs in this process."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from grader.core.errors import CallError, StopError
from grader.core.request import Reply, Request
from grader.core.stored import digest
from grader.local import runtime
from grader.models.meter import Meter

DEFAULT_MODEL = ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951")
_GATHER_SECONDS = 0.05
_LARGEST_BATCH = 16


def local_endpoint(name: str) -> str:
    """Names the weights for cache keys, as `local` or a folder's name can hide a change."""
    try:
        return f"local ({runtime.resolve(name, DEFAULT_MODEL).snapshot})"
    except StopError:
        return "local"  # the first request says what is wrong


@dataclass
class _Batch:
    """Requests with equal parameters, which the thread that came first answers together."""

    requests: list[Request] = field(default_factory=list)
    answers: Future[list[Reply | CallError]] = field(default_factory=Future)


class LocalChat:
    """A local model for many threads, whose requests it gathers into batches."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._lock = threading.Lock()
        self._waiting: dict[str, _Batch] = {}

    def complete(self, request: Request) -> Reply:
        self._meter.start_request()
        self._note_ignored(request)
        key = digest({**request.body, "messages": None})
        with self._lock:
            batch = self._waiting.get(key)
            if batch is None or len(batch.requests) == _LARGEST_BATCH:
                batch = self._waiting[key] = _Batch()
            place = len(batch.requests)
            batch.requests.append(request)
        if place == 0:
            try:
                batch.answers.set_result(self._answer(request, key, batch))
            except BaseException as error:  # raised again in each thread of the batch
                self._close(key, batch)
                batch.answers.set_exception(error)
        if isinstance(answer := batch.answers.result()[place], CallError):
            raise answer
        return answer

    def _note_ignored(self, request: Request) -> None:
        for name in ("reasoning_effort", "verbosity", "response_format", "tools"):
            if name in request.body:
                self._meter.warn(
                    f"{request.body['model']} cannot apply {name}, so it was left out."
                )

    def _answer(self, request: Request, key: str, batch: _Batch) -> list[Reply | CallError]:
        model = runtime.resolve(request.body["model"], DEFAULT_MODEL)
        runtime.require_extra()
        with runtime.LOCK:
            self._meter.check_running()
            from grader.local.generation import LocalGenerator

            generator = LocalGenerator(model, self._meter)
            _gather(batch)
            return generator.answer(self._close(key, batch))

    def _close(self, key: str, batch: _Batch) -> list[Request]:
        """Lets no more requests join, and gives those that did."""
        with self._lock:
            if self._waiting.get(key) is batch:
                del self._waiting[key]
            return batch.requests


def _gather(batch: _Batch) -> None:
    """Waits while requests keep joining: they come together, but not at one instant."""
    size = 0
    while size < len(batch.requests) < _LARGEST_BATCH:
        size = len(batch.requests)
        time.sleep(_GATHER_SECONDS)
