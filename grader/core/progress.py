"""Shows how far a run has come: in one line on a terminal, and now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable
from typing import TextIO

from grader.core.text import for_log

_TERMINAL_SECONDS, _LOG_SECONDS = 0.1, 10.0  # between two lines
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """A count of work from many threads. The total may grow, as resampling finds more to do."""

    def __init__(
        self, stream: TextIO | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._stream, self._clock = stream or sys.stderr, clock
        self._is_terminal = self._stream.isatty()
        self._lock = threading.Lock()
        self._done = self._total = 0
        self.stage("")

    def stage(self, name: str, most: int = 0) -> None:
        """Names the work that follows. If it is found bit by bit, `most` is all that it may be."""
        self._name, self._ceiling = name and f"{name}: ", self._total + most
        self._done_before, self._staged_at = self._done, self._clock()

    def add(self, count: int) -> None:
        """Adds to the work that is to be done."""
        with self._lock:
            if not self._total:
                self._started_at = self._staged_at = self._shown_at = self._clock()
            self._total += count
            if count and self._is_terminal:
                self._show()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            pause = _TERMINAL_SECONDS if self._is_terminal else _LOG_SECONDS
            if self._clock() - self._shown_at >= pause:
                self._show()

    def say(self, text: str, end: str = "\n") -> None:
        start = _CLEAR_LINE if self._is_terminal else ""
        print(start + for_log(text), end=end, file=self._stream, flush=True)

    def close(self) -> None:
        """Ends this stretch of work. A later `add` starts a new one."""
        if self._total:
            taken = _duration(self._clock() - self._started_at)
            self.say(f"{self._done}/{self._total} done in {taken}")
        self._done = self._total = 0
        self.stage("")

    def _show(self) -> None:
        """Reckons the time that is left from the pace of this stage alone."""
        self._shown_at, total = self._clock(), max(self._total, self._ceiling)
        text = f"{self._name}{self._done}/{total} done"
        if done := self._done - self._done_before:
            left = _duration((self._shown_at - self._staged_at) / done * (total - self._done))
            text += f", {'at most' if total > self._total else 'about'} {left} left"
        if self._done < total:
            self.say(text, "" if self._is_terminal else "\n")


def _duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
