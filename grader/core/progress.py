"""Shows how far a run has come, as a bar on a terminal or an occasional line in a log."""

import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, TextIO

from grader.core.text import for_log

if TYPE_CHECKING:
    from tqdm import tqdm

LOG_INTERVAL_SECONDS = 10.0
_BAR_FORMAT = "{percentage:3.0f}% |{bar:24}| {n_fmt}/{total_fmt}, {elapsed} gone, {remaining} left"


class Progress:
    """A count of work from many threads. The total may grow, as resampling finds more to do."""

    def __init__(
        self,
        stream: TextIO | None = None,
        quiet: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._stream = sys.stderr if stream is None else stream
        self._quiet = quiet
        self._clock = clock
        self._lock = threading.RLock()
        self._bar: tqdm[NoReturn] | None = None
        self._done = self._total = 0
        self._started_at = self._logged_at = 0.0

    def add(self, count: int) -> None:
        """Adds to the work that is to be done."""
        if self._quiet or count <= 0:
            return
        with self._lock:
            first = not self._total
            self._total += count
            if first:
                self._start()
            elif self._bar is not None:
                self._bar.total = self._total

    def advance(self, count: int = 1) -> None:
        with self._lock:
            count = min(count, self._total - self._done)
            self._done += count
            if self._bar is not None:
                self._bar.update(count)
            elif count and self._clock() - self._logged_at >= LOG_INTERVAL_SECONDS:
                self._log_counts()

    def say(self, text: str) -> None:
        """Prints a line, above the bar if there is one."""
        if self._quiet:
            return
        with self._lock:
            if self._bar is None:
                self._write(text)
            else:
                self._bar.write(for_log(text), file=self._stream)

    def close(self) -> None:
        """Ends this stretch of work. A later `add` starts a new one."""
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            elif self._total:
                taken = _duration(self._clock() - self._started_at)
                self._write(f"{self._done}/{self._total} done in {taken}")
            self._bar = None
            self._done = self._total = 0

    def _start(self) -> None:
        self._started_at = self._logged_at = self._clock()
        if self._stream.isatty():
            from tqdm import tqdm

            # Answers come in bursts, so time left is reckoned on the whole run's average.
            self._bar = tqdm(
                total=self._total,
                file=self._stream,
                bar_format=_BAR_FORMAT,
                leave=False,
                miniters=1,
                smoothing=0,
            )

    def _log_counts(self) -> None:
        self._logged_at = self._clock()
        if remaining := self._total - self._done:
            left = (self._logged_at - self._started_at) / self._done * remaining
            self._write(f"{self._done}/{self._total} done, about {_duration(left)} left")

    def _write(self, text: str) -> None:
        self._stream.write(for_log(text) + "\n")
        self._stream.flush()


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
