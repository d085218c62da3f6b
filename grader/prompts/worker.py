"""A second process that runs Jinja, Handlebars and Go templates within limits.

One step of a template, such as `9 ** (9 ** 9)`, can outlast any limit, and a thread cannot be
stopped. The system can stop a process, and the next template then starts a new one.
"""

import atexit
import faulthandler
import functools
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import IO, cast

from grader.core import limits
from grader.core.errors import InputError, Problem
from grader.prompts.template import Budget, Template, Values, too_large

if sys.platform == "linux":
    import resource

# The worker imports from where this process does, and never from the folder that it runs in.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_OUT_OF_TIME = 1 if sys.platform == "win32" else -signal.SIGPROF  # the worker's exit code
_BYTES_PER_CHARACTER = 16  # a template may hold a few copies of its output

_Renderer = Callable[[Values], Iterable[str]]
_Compiler = Callable[[], _Renderer]
_Reply = tuple[list[str], tuple[Problem, ...], float]  # the output, what is wrong, the time spent


class _Worker:
    """Starts the process when it is first needed, and lets one thread at a time use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def run(self, engine: bytes, values: Values | None, budget: Budget) -> list[str]:
        """Renders with a pickled `_Compiler` or, without values, only compiles."""
        with self._lock:
            try:
                pieces, problems, seconds = self._exchange((engine, values, budget))
            except (OSError, EOFError, pickle.UnpicklingError):
                code = self._stop()
                slow = f"runs longer than the limit of {limits.MAX_TEMPLATE_SECONDS:g} seconds"
                cause = slow if code == _OUT_OF_TIME else f"stopped with the exit code {code}"
                raise InputError.at(budget.path, f"the template {cause}") from None
            except BaseException:
                self._stop()  # or its answer would go to the next request
                raise
        if problems:
            raise InputError(problems)
        budget.seconds = max(budget.seconds - seconds, 1e-6)  # 0 would turn the timer off
        return budget.collect(pieces)

    def _exchange(self, request: object) -> _Reply:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl-C reaches this process alone
        )
        _send(request, cast(IO[bytes], self._process.stdin))
        return cast(_Reply, pickle.load(cast(IO[bytes], self._process.stdout)))

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return process.wait()


_WORKER = _Worker()


class WorkerTemplate(Template):
    """A template that the second process compiles and renders."""

    def compile(self, compiler: _Compiler, path: str) -> None:
        self._engine = pickle.dumps(compiler)
        _WORKER.run(self._engine, None, Budget(path, 0))

    def render(self, values: Values, budget: Budget) -> list[str]:
        return _WORKER.run(self._engine, dict(values), budget)


def serve() -> None:
    """Answers requests in the worker, until the process that started it closes its input."""
    with suppress(EOFError):
        while True:
            _send(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)


@lru_cache(maxsize=256)
def _compiler(engine: bytes) -> _Compiler:
    return functools.cache(pickle.loads(engine))


def _answer(engine: bytes, values: Values | None, budget: Budget) -> _Reply:
    compiler = _compiler(engine)  # whose imports are not the template's time
    started = time.process_time()
    try:
        with _limited(budget):
            render = compiler()
            pieces = [] if values is None else budget.collect(render(values))
    except MemoryError:
        return [], too_large(budget.path).problems, 0
    except InputError as error:
        return [], error.problems, 0
    return pieces, (), time.process_time() - started


@contextmanager
def _limited(budget: Budget) -> Iterator[None]:
    """Ends this process after the time, and on Linux makes it fail to take more than the memory."""
    with ExitStack() as undo:
        if sys.platform == "win32":
            faulthandler.dump_traceback_later(budget.seconds, exit=True)
            undo.callback(faulthandler.cancel_dump_traceback_later)
        else:
            signal.setitimer(signal.ITIMER_PROF, budget.seconds)
            undo.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        if sys.platform == "linux":
            memory = limits.MAX_TEMPLATE_BYTES + _BYTES_PER_CHARACTER * budget.chars
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or memory < soft:
                resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
                undo.callback(resource.setrlimit, resource.RLIMIT_DATA, (soft, hard))
        yield


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
