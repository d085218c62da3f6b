"""What a run may spend and has spent: requests, time, tokens and their list price."""

import functools
import ipaddress
import math
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from grader.core.errors import BudgetSpentError, StopError
from grader.core.request import Origin, is_local
from grader.core.settings import Price, Spending

_HAS_ALARM = hasattr(signal, "setitimer")  # Windows has none


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupts whatever comes before a run's first request, once its time is up.

    From that request on, the `Meter` stops the run in order, so that it can still report.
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
    """The end of the time limit. It is no `Exception`, which readers take for a file's fault."""


def _out_of_time(seconds: float) -> BudgetSpentError:
    return BudgetSpentError(f"the time limit of {seconds:g} s ran out; raise timeout")


class TokenCounts:
    """Tokens by model, counted from any thread."""

    def __init__(self) -> None:
        self.input: Counter[Origin] = Counter()
        self.output: Counter[Origin] = Counter()
        self._lock = threading.Lock()

    def add(self, model: Origin, read: int, written: int) -> None:
        with self._lock:
            self.input[model] += read
            self.output[model] += written

    def cost(self, price_of: Callable[[Origin], Price | None]) -> float | None:
        """Gives None unless every model has a price and a count, as a partial sum would mislead."""
        total = 0.0
        for model, read in self.input.items():
            if not (read and (price := price_of(model))):
                return None
            total += (read * price.input + self.output[model] * price.output) / 1e6
        return total


class Meter:
    """One run's limits and counts, which all its threads share."""

    def __init__(self, limits: Spending | None = None) -> None:
        self._limits = limits = limits or Spending()
        self.calls = 0
        self.tokens = TokenCounts()
        self.stopped: StopError | None = None  # why no further request may start
        self._warnings: dict[str, None] = {}
        left = signal.getitimer(signal.ITIMER_REAL)[0] if limits.timeout and _HAS_ALARM else 0
        self._deadline = time.monotonic() + (left or limits.timeout or math.inf)
        self._has_ended = False
        self._lock = threading.Lock()
        # A program holds its slot while it waits for its own requests, so it cannot take theirs.
        self._requests = threading.Semaphore(limits.concurrency)
        self._programs = threading.Semaphore(limits.concurrency)

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, {}
        return list(warnings)

    @contextmanager
    def slot(self, is_program: bool = False) -> Iterator[None]:
        """Holds one of the places that `concurrency` allows. A StopError in it stops the run."""
        with self._programs if is_program else self._requests:
            if self.stopped:
                raise StopError(str(self.stopped))
            try:
                yield
            except StopError as error:
                self.stopped = self.stopped or error
                raise

    def start_request(self) -> None:
        """Counts a request, or raises if none is left. A retry counts too."""
        self.check_running()
        if self._limits.timeout and _HAS_ALARM:
            signal.setitimer(signal.ITIMER_REAL, 0)
        with self._lock:
            if (most := self._limits.max_requests) is not None and self.calls >= most:
                raise BudgetSpentError(
                    f"the limit of {most} requests was reached; raise max-requests"
                )
            self.calls += 1

    def check_running(self) -> None:
        """Raises if the run has ended or its time is up. Whatever waits must call this often."""
        if self._has_ended:
            raise StopError("the run was stopped")
        if self._limits.timeout and time.monotonic() >= self._deadline:
            error = _out_of_time(self._limits.timeout)
            self.stopped = self.stopped or error
            raise error

    def end(self) -> None:
        """Makes every call, wait and retry give up with a StopError."""
        self._has_ended = True


_TOKENS = 1_000  # a usual request, which is in the lowest tier of any price that has tiers
# Models whose weights are not public, for which a server of one's own can only be a gateway.
_ONLY_HOSTED = r"(?i)\b(gpt-\d|o\d\b|claude|gemini|grok-[3-9])"


@functools.cache
def list_price(model: str, endpoint: str) -> Price | None:
    """Gives None for a model that the table lacks, or holds at no price."""
    if is_local(model) or (_is_own_server(endpoint) and not re.search(_ONLY_HOSTED, model)):
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_TOKENS, output_tokens=_TOKENS)
    for name, seller in _sellers(model, endpoint):
        with suppress(LookupError):
            found = calc_price(usage, name, **seller)  # type: ignore[call-overload]
            read, written = (
                float(price * 1_000_000 / _TOKENS)
                for price in (found.input_price, found.output_price)
            )
            return Price(read, written) if read or written else None
    return None


def _is_own_server(endpoint: str) -> bool:
    host = urlsplit(endpoint.partition(" ")[0]).hostname or ""
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def _sellers(model: str, endpoint: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Tries the endpoint's own price, and then, as behind a gateway, that of the model's maker."""
    yield model, {"provider_api_url": endpoint}
    yield model, {}
    yield model, {"provider_id": "aws"}  # whose names differ from their makers'
    maker, _, name = model.rpartition("/")
    if maker:
        yield name, {"provider_id": maker}
