"""Limits the requests in flight, and lets none start once one has stopped the run."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from grader.core.errors import StopError


class RequestSlots:
    def __init__(self, concurrency: int) -> None:
        self.stopped: StopError | None = None
        self._free = threading.Semaphore(concurrency)

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._free:
            if self.stopped:
                raise StopError(str(self.stopped))
            try:
                yield
            except StopError as error:
                self.stopped = self.stopped or error
                raise

    def check(self, check_running: Callable[[], None]) -> None:
        try:
            check_running()
        except StopError as error:
            self.stopped = self.stopped or error
            raise

    def resume(self, after: Collection[StopError]) -> None:
        """Lets requests start again if one of these errors, now dealt with, stopped the run."""
        if self.stopped in after:
            self.stopped = None
