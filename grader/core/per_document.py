"""Work on a whole document, done once for all of its summaries."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

_Result = TypeVar("_Result")
_DOCUMENTS = 256  # far more than are sampled at one time


def per_document(work: Callable[..., _Result]) -> Callable[..., _Result]:
    """Remembers results. Summaries arrive together, so threads wait for the first that asks."""
    remembered, lock = functools.lru_cache(_DOCUMENTS)(work), threading.Lock()

    @functools.wraps(work)
    def once(*arguments: Hashable) -> _Result:
        with lock:
            return remembered(*arguments)

    return once
