"""Decides whether a run may go on: within its limits of requests and time, and until it ends."""

import threading
import time

from grader.core.errors import BudgetSpentError, StopError


class RunBudget:
    """Every model and target of a run shares one, from any thread."""

    def __init__(self, max_requests: int | None = None, timeout: float | None = None) -> None:
        self.calls = 0
        self._max_requests = max_requests
        self._timeout = timeout
        self._started = time.monotonic()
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
        if self._timeout is not None and time.monotonic() - self._started >= self._timeout:
            raise BudgetSpentError(f"the time limit of {self._timeout:g} s ran out; raise timeout")

    def start_request(self) -> None:
        """Counts a request, or raises if none is left. A retry counts too."""
        self.check_running()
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
