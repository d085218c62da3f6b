"""Decides whether a run may go on: within its limits of requests and time, and until it ends."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from grader.core.errors import BudgetSpentError, StopError

_HAS_ALARM = hasattr(signal, "setitimer")  # Windows has none


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupts whatever comes before a run's first request, once its time is up.

    From that request on, the `RunBudget` stops the run in order, so that it can still report.
    """
    if seconds is None or not _HAS_ALARM:
        yield
        return

    def interrupt(*_: object) -> None:
        raise TimeIsUp(seconds)

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    except TimeIsUp:
        raise _out_of_time(seconds) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class TimeIsUp(BaseException):
    """Passes through every reader that takes any `Exception` for a fault of its file."""


def _out_of_time(seconds: float) -> BudgetSpentError:
    return BudgetSpentError(f"the time limit of {seconds:g} s ran out; raise timeout")


class RunBudget:
    """Every model and target of a run shares one, from any thread."""

    def __init__(self, max_requests: int | None = None, timeout: float | None = None) -> None:
        self.calls = 0
        self._max_requests = max_requests
        self._timeout = timeout
        left = signal.getitimer(signal.ITIMER_REAL)[0] if timeout and _HAS_ALARM else 0
        self._deadline = time.monotonic() + (left or timeout or math.inf)
        self._has_ended = False
        self._lock = threading.Lock()

    def end(self) -> None:
        """Makes every call, wait and retry give up with a StopError."""
        self._has_ended = True

    def check_not_ended(self) -> None:
        if self._has_ended:
            raise StopError("the run was stopped")

    def check_running(self) -> None:
        """Raises if the run has ended or its time is up. Whatever waits must call this often."""
        self.check_not_ended()
        if self._timeout and time.monotonic() >= self._deadline:
            raise _out_of_time(self._timeout)

    def start_request(self) -> None:
        """Counts a request, or raises if none is left. A retry counts too."""
        self.check_running()
        if self._timeout and _HAS_ALARM:
            signal.setitimer(signal.ITIMER_REAL, 0)
        with self._lock:
            if self._max_requests is not None and self.calls >= self._max_requests:
                raise BudgetSpentError(
                    f"the limit of {self._max_requests} requests was reached; raise max-requests"
                )
            self.calls += 1


class UncountedBudget(RunBudget):
    """Ends with the run's budget, and takes none of its requests. A recorded program has one."""

    def __init__(self, budget: RunBudget) -> None:
        super().__init__()
        self._budget = budget

    def check_not_ended(self) -> None:
        self._budget.check_not_ended()

    def check_running(self) -> None:
        self._budget.check_running()
