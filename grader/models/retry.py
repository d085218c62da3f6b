"""Gets an answer from an endpoint that fails, hangs or throttles, or finds that it is down.

A retry library sees one call at a time. `benchmarks/retries.py` measures what that costs.
"""

import queue
import random
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from grader.core.errors import CallError, StopError
from grader.models.meter import Meter

_T = TypeVar("_T")
Trouble = Literal["failed", "unreachable", "throttled", "silent"]

_POLL_SECONDS = 0.05
_LATENCY_FACTOR = 8  # how many times slower than the slow answers a call is before it has hung
_GROWTH_AFTER_A_HANG = 1.25
_GROWTH_WHEN_ALL_ARE_SLOW = 4.0
_STREAK_OF_AN_OUTAGE = 6
_PAYLOADS_OF_AN_OUTAGE = 3  # two could be one bad document, at base and at head


class TransientError(Exception):
    """One attempt failed, and another may succeed. The message is a phrase: "HTTP 502"."""

    def __init__(self, cause: str, kind: Trouble = "failed", wait: float | None = None) -> None:
        super().__init__(cause)
        self.kind = kind
        self.wait = wait  # seconds, where the server asked for them


@dataclass(frozen=True)
class Policy:
    """How often and how long to try. All times are in seconds."""

    attempts: int = 10  # with a fifth of all requests failing, one call in ten million is lost
    first_backoff: float = 0.1
    longest_backoff: float = 3.5
    longest_retry_after: float = 120.0
    shortest_timeout: float = 4.0
    blind_timeout: float = 60.0  # until a first answer shows how quick the model is
    longest_timeout: float = 600.0
    # How long an endpoint may do nothing but fail: before its first answer, and after it.
    patience: Mapping[Trouble, tuple[float, float]] = field(
        default_factory=lambda: {
            "unreachable": (1.5, 8.0),
            "failed": (4.0, 8.0),
            "throttled": (15.0, 90.0),
            "silent": (60.0, 60.0),
        }
    )


POLICY = Policy()


@dataclass
class _Streak:
    """The failures since the endpoint last answered."""

    since: float = field(default_factory=time.monotonic)
    failures: int = 0
    payloads: set[int] = field(default_factory=set)


@dataclass
class _Attempts(Generic[_T]):
    """The attempts at one request."""

    model: str
    payload: int  # a hash
    size: int
    attempts: int = 0
    throttles: int = 0
    timeouts: int = 0
    # The attempt's number, its seconds and its outcome.
    outcomes: "queue.SimpleQueue[tuple[int, float, _T | Exception]]" = field(
        default_factory=queue.SimpleQueue
    )


class Retrier:
    """The health of one endpoint, which all the threads that call it share.

    An attempt that seems to hang is not cut off: another starts beside it and the first answer
    wins, so a call that was only slow is never lost.
    """

    def __init__(self, name: str, meter: Meter) -> None:
        self._name, self._meter = name, meter
        self._lock = threading.Lock()
        self._outage: str | None = None  # why no further call is worth making
        self._paused_until = 0.0
        self._streak: _Streak | None = None
        self._hopeless: set[int] = set()
        self._answers: dict[str, deque[tuple[float, int]]] = defaultdict(lambda: deque(maxlen=100))

    def call(self, attempt: Callable[[], _T], payload: bytes, model: str = "") -> _T:
        """Repeats the attempt while it raises TransientError. Other errors pass through.

        Calls with the same `model` are expected to take about as long as each other.
        """
        call: _Attempts[_T] = _Attempts(model, hash(payload), len(payload))
        while True:
            self._wait_until(lambda: self._paused_until)
            self._meter.start_request()
            call.attempts += 1
            threading.Thread(target=_run, args=(attempt, call, call.attempts), daemon=True).start()
            try:
                return self._await(call)
            except TransientError as error:
                self._recover(call, error)

    def _await(self, call: _Attempts[_T]) -> _T:
        started = time.monotonic()
        while True:
            try:
                number, seconds, outcome = call.outcomes.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._check_running()
                # Worked out afresh each time: other calls show how quick the model is meanwhile.
                if (waited := time.monotonic() - started) > self._timeout(call):
                    raise TransientError(f"no answer within {waited:.0f} s", "silent") from None
                continue
            if not isinstance(outcome, Exception):
                with self._lock:
                    self._streak = None
                    self._answers[call.model].append((seconds, call.size))
                return outcome
            if number == call.attempts or not isinstance(outcome, TransientError):
                raise outcome

    def _timeout(self, call: _Attempts[_T]) -> float:
        with self._lock:
            answers = sorted(self._answers.get(call.model, ()))
            all_are_slow = self._streak and self._streak.failures >= _STREAK_OF_AN_OUTAGE
        allowed = POLICY.blind_timeout
        if answers:
            seconds, size = answers[len(answers) * 9 // 10]
            expected = seconds * max(1.0, call.size / max(size, 1)) ** 0.5
            allowed = max(POLICY.shortest_timeout, _LATENCY_FACTOR * expected)
        growth = _GROWTH_WHEN_ALL_ARE_SLOW if all_are_slow or not answers else _GROWTH_AFTER_A_HANG
        return min(POLICY.longest_timeout, allowed * growth**call.timeouts)

    def _recover(self, call: _Attempts[_T], error: TransientError) -> None:
        """Waits for the next attempt, or raises if there is to be none."""
        call.throttles += error.kind == "throttled"
        call.timeouts += error.kind == "silent"
        if reason := self._count_failure(call, error):
            self._outage = reason
            raise StopError(reason)
        failures = call.attempts - call.throttles
        # The other samples of a document that always fails need not prove it again.
        if failures >= (2 if call.payload in self._hopeless else POLICY.attempts):
            self._hopeless.add(call.payload)
            raise CallError(f"{self._name} failed this request {failures} times: {error}")
        resume = time.monotonic() + max(error.wait or 0.0, self._backoff(call))
        if error.wait is not None or error.kind == "throttled":
            with self._lock:
                self._paused_until = max(self._paused_until, resume)
        elif error.kind != "silent":
            self._wait_until(lambda: resume)

    def _backoff(self, call: _Attempts[_T]) -> float:
        doubled = POLICY.first_backoff * 2.0 ** min(call.attempts - 1, 20)
        return min(POLICY.longest_backoff, doubled) * random.uniform(0.5, 1)

    def _count_failure(self, call: _Attempts[_T], error: TransientError) -> str | None:
        """Counts the failure, and says why if it shows that no further call is worth making."""
        if error.wait and error.wait > POLICY.longest_retry_after:
            return f"{self._name} asks for a wait of {error.wait:.0f} s ({error}); try again later"
        with self._lock:
            streak = self._streak = self._streak or _Streak()
            streak.failures += 1
            streak.payloads.add(call.payload)
            is_down = self._is_down(streak, call, error.kind)
        if not is_down:
            return None
        if error.kind == "throttled":
            return (
                f"{self._name} keeps refusing requests ({error}); "
                "lower concurrency, or raise the account's rate limit"
            )
        return (
            f"{self._name} is not working ({error}); check the address and that the service is up"
        )

    def _is_down(self, streak: _Streak, call: _Attempts[_T], kind: Trouble) -> bool:
        has_answered = bool(self._answers)
        if time.monotonic() - streak.since < POLICY.patience[kind][has_answered]:
            return False
        if kind == "throttled":
            return call.throttles >= _STREAK_OF_AN_OUTAGE
        if kind == "silent" and call.model not in self._answers:
            return call.timeouts > 1
        is_one_document = (
            has_answered and kind != "unreachable" and len(streak.payloads) < _PAYLOADS_OF_AN_OUTAGE
        )
        return streak.failures >= _STREAK_OF_AN_OUTAGE and not is_one_document

    def _wait_until(self, moment: Callable[[], float]) -> None:
        self._check_running()
        while (left := moment() - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_SECONDS))
            self._check_running()

    def _check_running(self) -> None:
        if self._outage:
            raise StopError(self._outage)
        self._meter.check_running()


def _run(attempt: Callable[[], _T], call: _Attempts[_T], number: int) -> None:
    started = time.monotonic()
    outcome: _T | Exception
    try:
        outcome = attempt()
    except Exception as error:  # raised again in the caller's thread
        outcome = error
    call.outcomes.put((number, time.monotonic() - started, outcome))
