"""The summariser that runs in this process."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from grader.core.chat import ChatRequest, Completion
from grader.core.errors import StopError
from grader.core.hashing import digest
from grader.models import local_runtime
from grader.models.meter import Meter

DEFAULT_MODEL = ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951")
_GATHER_SECONDS = 0.05
_LARGEST_BATCH = 16


def local_endpoint(name: str) -> str:
    """For cache keys: `local` or a folder's name stays the same when the weights change."""
    try:
        return f"local ({local_runtime.resolve(name, DEFAULT_MODEL).snapshot})"
    except StopError:
        return "local"  # the first request says what is wrong


@dataclass
class _Batch:
    """Identical requests, answered in one pass by the thread that came first."""

    size: int = 0
    outcome: list[Completion] | BaseException = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)


class LocalChat:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._lock = threading.Lock()
        self._waiting: dict[str, _Batch] = {}
        self._stopped = threading.Event()
        self._ignored: set[tuple[str, str]] = set()  # a model's name and a parameter

    def complete(self, request: ChatRequest) -> Completion:
        self._check_running()
        self._meter.start_request()
        self._note_ignored(request)
        key = digest(request)
        with self._lock:
            batch = self._waiting.get(key)
            if batch is None or batch.size == _LARGEST_BATCH:
                batch = self._waiting[key] = _Batch()
            place = batch.size
            batch.size += 1
        if place == 0:
            self._answer(request, batch, lambda: self._close(key, batch))
        batch.done.wait()
        if isinstance(batch.outcome, BaseException):
            raise batch.outcome
        return batch.outcome[place]

    def dropped(self, model_name: str) -> frozenset[str]:
        with self._lock:
            return frozenset(name for model, name in self._ignored if model == model_name)

    def stop(self) -> None:
        self._stopped.set()

    def _note_ignored(self, request: ChatRequest) -> None:
        model = request.model.name or "local"
        unusable = {
            "reasoning_effort": request.model.reasoning_effort,
            "response_format": request.response_format,
        }
        for name in (name for name, value in unusable.items() if value):
            self._meter.note(f"{model} cannot apply {name}, so it was left out.")
            with self._lock:
                self._ignored.add((model, name))

    def _answer(self, request: ChatRequest, batch: _Batch, close: Callable[[], int]) -> None:
        try:
            model = local_runtime.resolve(request.model.name or "local", DEFAULT_MODEL)
            local_runtime.require_extra()
            with local_runtime.LOCK:
                self._check_running()
                from grader.models.local_generation import Generator

                generator = Generator(model, self._meter, self._check_running)
                _gather(batch)
                batch.outcome = generator.sample(request, close())
        except BaseException as error:  # raised again in each thread of the batch
            close()
            batch.outcome = error
        finally:
            batch.done.set()

    def _close(self, key: str, batch: _Batch) -> int:
        """Lets no more requests join, and gives their number."""
        with self._lock:
            if self._waiting.get(key) is batch:
                del self._waiting[key]
            return batch.size

    def _check_running(self) -> None:
        if self._stopped.is_set():
            raise StopError("the run was stopped")
        self._meter.check_time()


def _gather(batch: _Batch) -> None:
    """Waits while requests keep joining: they come together, but not at one instant."""
    size = 0
    while size < batch.size < _LARGEST_BATCH:
        size = batch.size
        time.sleep(_GATHER_SECONDS)
