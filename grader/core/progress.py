"""Shows how far a run has come, as a bar on a terminal or an occasional line in a log."""

import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TextIO

from grader.core.text import for_log

if TYPE_CHECKING:
    from tqdm import tqdm

LOG_INTERVAL_SECONDS = 10.0
_BAR_FORMAT = "{desc} {percentage:3.0f}% |{bar:20}| {n}/{total}, {elapsed} gone, {remaining} left"


class _Stage(NamedTuple):
    """A step of the run, whose time left is reckoned from its own pace."""

    name: str = ""
    ceiling: int = 0  # of the total
    done_before: int = 0
    started_at: float = 0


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
        self._stage = _Stage()

    def stage(self, name: str, most: int = 0) -> None:
        """Names the work that follows. If it is found bit by bit, `most` is all that it may be."""
        with self._lock:
            self._stage = _Stage(name, self._total + most, self._done, self._clock())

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
                self._bar.total = max(self._total, self._stage.ceiling)
                self._bar.set_description_str(self._stage.name, refresh=False)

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
            self._stage = _Stage()

    def _start(self) -> None:
        self._started_at = self._logged_at = self._clock()
        if self._stream.isatty():
            from tqdm import tqdm

            # Answers come in bursts, so time left is reckoned on the whole run's average.
            self._bar = tqdm(
                desc=self._stage.name,
                total=self._total,
                file=self._stream,
                bar_format=_BAR_FORMAT,
                leave=False,
                miniters=1,
                smoothing=0,
            )

    def _log_counts(self) -> None:
        self._logged_at = self._clock()
        name, ceiling, done_before, started_at = self._stage
        total = max(self._total, ceiling)
        if remaining := total - self._done:
            taken = self._logged_at - max(started_at, self._started_at)
            left = _duration(taken / (self._done - done_before) * remaining)
            how = "at most" if ceiling > self._total else "about"
            counts = f"{self._done}/{total} done, {how} {left} left"
            self._write(f"{name}: {counts}" if name else counts)

    def _write(self, text: str) -> None:
        self._stream.write(for_log(text) + "\n")
        self._stream.flush()


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
